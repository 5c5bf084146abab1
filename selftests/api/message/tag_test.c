// SPDX-License-Identifier: GPL-2.0
/* Matching messages to receives, by tag and by source */
#include "lib/fixture.h"
#include "lib/steps.h"

/* The last message of a batch: probing for it shows that all have come. */
#define LAST 0xe0d

/* A message whose data is a number */
static void send_number(weft_handle endpoint, uint64_t tag, uint64_t number)
{
	OK(weft_send_tag(ctx, endpoint, weft_ptr(&number, sizeof(number)), tag, 0));
}

static uint64_t recv_number(weft_handle source, uint64_t tag, uint64_t mask)
{
	struct weft_message message;
	uint64_t number = 0;

	OK(weft_recv_tag(ctx, source, weft_ptr(&number, sizeof(number)), tag, mask, 0, &message));
	ASSERT_EQ(tag & mask, message.tag & mask);
	return number;
}

static void await_message(weft_handle source, uint64_t tag)
{
	OK(weft_probe_tag(ctx, source, tag, EXACT, 0, NULL));
}

static void nothing_matches(weft_handle source, uint64_t tag, uint64_t mask)
{
	FAILS(weft_probe_tag(ctx, source, tag, mask, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
	FAILS(weft_recv_tag(ctx, source, NOTHING, tag, mask, WEFT_SQE_NOWAIT, NULL),
	      WEFT_R_WOULD_WAIT);
}

ENDPOINT_TEST(receive_takes_the_first_message_that_agrees_in_its_mask)
{
	static const uint64_t tags[] = { 0x12, 1ULL << 63 | 0x12, 0x34, 0x12, 0x14, 0, LAST };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		send_number(ep, tags[i], i);
	await_message(ep, LAST);
	nothing_matches(ep, 1ULL << 32 | 0x12, EXACT);
	nothing_matches(ep, 0x50, 0xf0);

	EXPECT_EQ(5, recv_number(ep, 0, EXACT));
	/* Bits of the receive's tag outside its mask do not count. */
	EXPECT_EQ(2, recv_number(ep, 0xfff4, 0x0f));
	EXPECT_EQ(0, recv_number(ep, 0x12, EXACT));
	EXPECT_EQ(3, recv_number(ep, 0x12, EXACT));
	EXPECT_EQ(1, recv_number(ep, 0x99, 0));
	EXPECT_EQ(4, recv_number(WEFT_ANY, 0x14, EXACT));
	EXPECT_EQ(6, recv_number(WEFT_ANY, 0, 0));
	nothing_matches(WEFT_ANY, 0, 0);
}

/* Exact and masked, for one source and for any, in every rotation */
ENDPOINT_TEST(message_takes_the_first_receive_of_whatever_kind)
{
	uint64_t numbers[4];

	for (int first = 0; first < 4; first++) {
		QUEUE(9, recv_tag, ep, NOTHING, 8, EXACT);
		for (int i = 0; i < 4; i++) {
			int kind = (first + i) % 4;

			START(i, recv_tag, kind & 1 ? WEFT_ANY : ep, weft_ptr(numbers + i, 8), 7,
			      kind & 2 ? 0xf : EXACT);
		}
		pair_barrier();
		for (int i = 0; i < 4; i++)
			send_number(ep, 7, 10 * first + i);
		for (int i = 0; i < 4; i++) {
			ASSERT_EQ(ep, SUCCEEDS(i).source);
			ASSERT_EQ(10 * first + i, numbers[i]);
		}
		OK(weft_cancel(ctx, 9));
		ENDS(9, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	}
}

ENDPOINT_TEST(any_source_takes_messages_as_they_came_and_names_the_endpoint)
{
	const weft_handle from[] = { connect_pair(), ep, connect_pair() };
	struct weft_message message;

	for (size_t i = 0; i < ARRAY_SIZE(from); i++) {
		send_number(from[i], 1, i);
		await_message(from[i], 1);
		pair_barrier();
	}
	for (size_t i = 0; i < ARRAY_SIZE(from); i++) {
		OK(weft_probe_tag(ctx, WEFT_ANY, 1, EXACT, 0, &message));
		ASSERT_EQ(from[i], message.source);
		ASSERT_EQ(i, recv_number(WEFT_ANY, 1, i % 2 ? 1 : EXACT));
		nothing_matches(from[i], 0, 0);
	}
}

NODE_TEST(any_source_covers_an_endpoint_from_its_accept_and_survives_its_end)
{
	weft_handle listener;
	uint64_t number = 0;

	if (pair_rank()) {
		pair_barrier();
		OK(weft_connect(ctx, peer_service(SERVICE), &ep));
		send_number(ep, 1, 11);
		OK(weft_close(ctx, ep));
		/* A round trip behind the message */
		OK(weft_connect(ctx, peer_service(SERVICE), &ep));
		pair_barrier();
		pair_barrier();
		send_number(ep, 2, 22);
		return;
	}
	OK(weft_listen(ctx, SERVICE, &listener));
	QUEUE(1, recv_tag, WEFT_ANY, weft_ptr(&number, 8), 1, EXACT);
	START(2, recv_tag, WEFT_ANY, weft_ptr(&number, 8), 2, EXACT);
	pair_barrier();
	pair_barrier();
	ASSERT_FALSE(stray_completion());

	OK(weft_accept(ctx, listener, &ep));
	ASSERT_EQ(ep, SUCCEEDS(1).source);
	ASSERT_EQ(11, number);
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	OK(weft_close(ctx, ep));
	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	ASSERT_EQ(ep, SUCCEEDS(2).source);
	ASSERT_EQ(22, number);
}

ENDPOINT_TEST(any_source_takes_immediate_data_too)
{
	weft_handle remote = share(PAGE, WEFT_WRITE).remote;
	struct weft_cqe cqe;

	QUEUE(1, recv_imm, WEFT_ANY)->flags = WEFT_SQE_NOWAIT;
	ENDS(1, WEFT_R_WOULD_WAIT, WEFT_NO_EFFECT);
	pair_barrier();
	OK(weft_write_imm(ctx, remote, 0, weft_ptr("abc", 3), 42));
	START(1, recv_imm, WEFT_ANY);
	cqe = SUCCEEDS(1);
	ASSERT_TRUE(cqe.source == ep && cqe.value == 42 && cqe.len == 3);
}

ENDPOINT_TEST(probe_describes_a_message_and_leaves_it)
{
	const size_t sizes[] = { 0, 100, LONG_LEN };
	struct weft_message message;
	struct weft_cqe cqe;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		START(1, probe_tag, WEFT_ANY, 0x100, 0xf00);
		pair_barrier();
		START(2, send_tag, ep, patterned(sizes[i], i), 0x100 + i);
		cqe = SUCCEEDS(1);
		ASSERT_TRUE(cqe.source == ep && cqe.tag == 0x100 + i && cqe.len == sizes[i]);
		OK(weft_probe_tag(ctx, ep, 0, 0, WEFT_SQE_NOWAIT, &message));
		ASSERT_TRUE(message.tag == cqe.tag && message.len == cqe.len);
		OK(weft_recv_tag(ctx, ep, patterned(sizes[i], 9), 0, 0, WEFT_SQE_NOWAIT, &message));
		ASSERT_EQ(sizes[i], message.len);
		SUCCEEDS(2);
	}
}

ENDPOINT_TEST(synchronous_send_waits_for_its_receive_however_short)
{
	for (size_t len = 0; len <= 100; len += 100) {
		QUEUE(1, send_tag, ep, patterned(len, 1), 1)->flags = WEFT_SQE_SYNC;
		send_number(ep, LAST, 0);
		recv_number(ep, LAST, EXACT);
		await_message(ep, 1);
		flush_link();
		ASSERT_FALSE(stray_completion());
		pair_barrier();
		expect_message(ep, len, 1);
		ASSERT_EQ(len, SUCCEEDS(1).len);
	}
}

static void truncate_to(size_t room, size_t len, unsigned int send_flags)
{
	uint8_t *in = map_memory(room + 2 * PAGE) + PAGE;
	const size_t taken = room < len ? room : len;
	struct weft_message message;

	paint(in, room);
	QUEUE(1, send_tag, ep, patterned(len, len), 5)->flags = send_flags;
	OK(weft_recv_tag(ctx, ep, weft_ptr(in, room), 5, EXACT, WEFT_SQE_TRUNCATE, &message));
	ASSERT_EQ(taken, message.len);
	ASSERT_EQ(len, message.full_len);
	ASSERT_EQ(room < len ? WEFT_CQE_TRUNCATED : 0, message.flags);
	ASSERT_TRUE(has_landed(in, taken, len));
	ASSERT_EQ(len, SUCCEEDS(1).len);
	nothing_matches(ep, 0, 0);
	pair_barrier();
}

ENDPOINT_TEST(truncating_receive_takes_the_start_and_drops_the_rest)
{
	const size_t sizes[] = { 100, LONG_LEN };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		truncate_to(0, sizes[i], 0);
		truncate_to(33, sizes[i], 0);
		truncate_to(sizes[i] - 1, sizes[i], 0);
	}
	truncate_to(100, 100, 0);
	truncate_to(10000, 9000, 0);
	truncate_to(33, 100, WEFT_SQE_SYNC);
	truncate_to(0, 0, WEFT_SQE_SYNC);
}

ENDPOINT_TEST(message_too_long_for_one_receive_goes_to_the_next)
{
	uint64_t number = 0;

	QUEUE(1, recv_tag, ep, weft_ptr(&number, 7), 1, EXACT);
	START(2, recv_tag, WEFT_ANY, weft_ptr(&number, 8), 0, 0);
	pair_barrier();
	send_number(ep, 1, 42);
	ENDS(1, WEFT_R_TOO_SMALL, WEFT_NO_EFFECT);
	SUCCEEDS(2);
	ASSERT_EQ(42, number);
}

NODE_TEST(max_message_bounds_what_a_context_sends_and_nothing_else)
{
	const size_t most = pair_rank() ? 100 : 20000, peers = pair_rank() ? 20000 : 100;
	struct weft_buf over = patterned(most + 1, 1);

	REOPEN_WITH(.max_message = most);
	ep = connect_pair();
	FAILS(weft_send(ctx, ep, over), WEFT_R_TOO_LONG);
	DETAILS(most + 1, most);
	START(1, send, ep, patterned(most, 1));
	expect_message(ep, peers, 1);
	SUCCEEDS(1);
	OK(weft_stream_send(ctx, ep, over, NULL));
	expect_stream(ep, peers + 1, 1);
}

ENDPOINT_TEST(wildcard_requests_that_gave_up_consume_nothing)
{
	const weft_handle sources[] = { ep, WEFT_ANY };
	const uint64_t masks[] = { 0, 1, EXACT };
	uint64_t number = 0;

	for (int i = 0; i < 6; i++) {
		QUEUE(1, recv_tag, sources[i % 2], weft_ptr(&number, 8), 1, masks[i % 3]);
		QUEUE(1, probe_tag, sources[i % 2], 1, masks[i % 3]);
		QUEUE(2, recv_tag, sources[i % 2], weft_ptr(&number, 8), 1, masks[i % 3])
			->deadline = weft_deadline(100);
	}
	QUEUE(1, recv_imm, WEFT_ANY);
	START(1, recv_lease, WEFT_ANY);
	OK(weft_cancel(ctx, 1));
	for (int i = 0; i < 14; i++)
		ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	for (int i = 0; i < 6; i++)
		ENDS(2, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
	pair_barrier();
	send_number(ep, 1, 42);
	ASSERT_EQ(42, recv_number(WEFT_ANY, 0, 0));
	ASSERT_EQ(0, number);
}

ENDPOINT_TEST(unexpected_messages_hold_back_only_their_own_sender)
{
	/* Twice what an endpoint has credits for */
	const size_t len = query().max_eager, count = 512 * KIB / len;
	weft_handle other = connect_pair();
	struct weft_cqe cqe;
	size_t sent = 0;

	if (!pair_rank()) {
		await_message(ep, 1);
		ASSERT_EQ(42, recv_number(WEFT_ANY, 2, EXACT));
		send_number(other, 2, 43);
		pair_barrier();
		for (size_t i = 0; i < count; i++)
			expect_message(WEFT_ANY, len, i);
		return;
	}
	for (size_t i = 0; i < count; i++)
		START(1, send_tag, ep, patterned(len, i), 1);
	send_number(other, 2, 42);
	ASSERT_EQ(43, recv_number(other, 2, EXACT));
	for (; OK(weft_reap(ctx, &cqe, 1)); sent++)
		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	ASSERT_GT(count, sent);
	pair_barrier();
	for (; sent < count; sent++)
		SUCCEEDS(1);
}

ENDPOINT_TEST(receiver_that_passes_over_messages_keeps_its_sender_going)
{
	/* In the end, those passed over leave credits for just one more. */
	const size_t len = query().max_eager, passed = 256 * KIB / (len + 64) - 1;
	const size_t wanted = passed + 10;
	uint8_t *in = map_memory(len);

	if (pair_rank()) {
		for (size_t i = 0; i < wanted; i++) {
			if (i < passed)
				OK(weft_send_tag(ctx, ep, patterned(len, i), 1, 0));
			OK(weft_send_tag(ctx, ep, patterned(len, ~i), 2, 0));
		}
		return;
	}
	for (size_t i = 0; i < wanted; i++) {
		OK(weft_recv_tag(ctx, ep, weft_ptr(in, len), 2, EXACT, 0, NULL));
		ASSERT_TRUE(has_pattern(in, len, ~i));
	}
	for (size_t i = 0; i < passed; i++)
		expect_message(ep, len, i);
}

#define BATCH 200

/* Tags that differ only in their high bits */
static uint64_t nth_tag(uint64_t i)
{
	return i << 40 | 0xabc;
}

static void send_backwards(uint64_t *numbers, size_t count)
{
	for (size_t i = count; i--;) {
		numbers[i] = ~i;
		QUEUE(1, send_tag, ep, weft_ptr(numbers + i, 8), nth_tag(i));
		for (int j = 0; i % BATCH == 0 && j < BATCH; j++)
			ASSERT_EQ(8, finish_any().len);
	}
}

NODE_TEST(ten_thousand_exact_receives_match_in_reverse_order)
{
	const size_t count = scaled(10000, 1000);
	struct area area;
	uint64_t *numbers;

	REOPEN_WITH(.cq_entries = 16384);
	ep = connect_pair();
	area = new_area(count * 8);
	numbers = (uint64_t *)area.data;
	if (pair_rank()) {
		pair_barrier();
		send_backwards(numbers, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		QUEUE(i, recv_tag, i % 2 ? ep : WEFT_ANY, weft_in(area.region, i * 8, 8),
		      nth_tag(i), EXACT);
		if (i % BATCH == BATCH - 1)
			OK(weft_submit(ctx));
	}
	pair_barrier();
	for (size_t i = 0; i < count; i++) {
		struct weft_cqe cqe = finish_any();

		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
		ASSERT_EQ(nth_tag(cqe.user_data), cqe.tag);
	}
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(~i, numbers[i]);
}

TEST_HARNESS_MAIN
