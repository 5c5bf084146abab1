// SPDX-License-Identifier: GPL-2.0
/* Send and receive, eager and by rendezvous */
#include "lib/fixture.h"
#include "lib/steps.h"

ENDPOINT_TEST(messages_arrive_whole_at_every_size)
{
	const size_t eager = query().max_eager;
	const size_t sizes[] = {
		0,
		1,
		7,
		eager - 1,
		eager,
		eager + 1,
		8 * eager,
		8 * eager + 1,
		256 * KIB - 1,
		256 * KIB,
		256 * KIB + 1,
		scaled(9 * MIB, MIB) + 3,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		exchange(ep, sizes[i]);
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(messages_move_between_regions_at_odd_offsets)
{
	const size_t sizes[] = { 5000, LONG_LEN };
	struct area out = new_area(LONG_LEN + PAGE);
	struct area in = new_area(LONG_LEN + 2 * PAGE);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		fill(out.data + 4001, sizes[i], pair_rank());
		START(1, recv, ep, weft_in(in.region, 4095, LONG_LEN + 100));
		OK(weft_send(ctx, ep, weft_in(out.region, 4001, sizes[i])));
		ASSERT_EQ(sizes[i], SUCCEEDS(1).len);
		ASSERT_TRUE(has_pattern(in.data + 4095, sizes[i], !pair_rank()));
		ASSERT_EQ(0, in.data[4094] | in.data[4095 + sizes[i]]);
	}
}

#define MIXED_COUNT 40
#define MIXED_ROOM (16 * KIB)

/* Every third goes by rendezvous. */
static size_t mixed_len(int i)
{
	return i % 3 ? i * 100 : MIXED_ROOM - i;
}

static uint64_t mixed_tag(int i)
{
	return 0x8000000100000000 + i;
}

static void send_mixed(void)
{
	for (int i = 0; i < MIXED_COUNT; i++)
		QUEUE(i, send, ep, patterned(mixed_len(i), i))->tag = mixed_tag(i);
	OK(weft_submit(ctx));
}

static void receive_mixed(const struct area *in)
{
	for (int i = 0; i < MIXED_COUNT; i++)
		QUEUE(MIXED_COUNT + i, recv, ep, weft_in(in->region, i * MIXED_ROOM, MIXED_ROOM));
	OK(weft_submit(ctx));
}

static void check_mixed(const struct area *in)
{
	for (int i = 0; i < MIXED_COUNT; i++) {
		struct weft_cqe cqe = SUCCEEDS(MIXED_COUNT + i);

		ASSERT_EQ(mixed_tag(i), cqe.tag);
		ASSERT_EQ(mixed_len(i), cqe.len);
		ASSERT_TRUE(has_pattern(in->data + i * MIXED_ROOM, cqe.len, i));
		SUCCEEDS(i);
	}
}

ENDPOINT_TEST(messages_match_waiting_receives_in_order_with_their_tags)
{
	struct area in = new_area(MIXED_COUNT * MIXED_ROOM);

	receive_mixed(&in);
	pair_barrier();
	send_mixed();
	check_mixed(&in);
}

ENDPOINT_TEST(receives_match_waiting_messages_in_order_with_their_tags)
{
	struct area in = new_area(MIXED_COUNT * MIXED_ROOM);

	send_mixed();
	flush_link();
	receive_mixed(&in);
	check_mixed(&in);
}

/* The module reuses what it kept them in, for a longer one too. */
ENDPOINT_TEST(waiting_messages_of_growing_sizes_stay_whole)
{
	const size_t firsts[] = { 0, 4 * KIB - 256, query().max_eager - 255 };

	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		for (size_t from = firsts[i]; from < firsts[i] + 256; from += 128) {
			for (size_t len = from + 7; len < from + 128; len += 8)
				OK(weft_send(ctx, ep, patterned(len, len)));
			flush_link();
			for (size_t len = from + 7; len < from + 128; len += 8)
				expect_message(ep, len, len);
		}
	}
}

ENDPOINT_TEST(eager_send_frees_its_buffer_before_any_receive)
{
	uint8_t data[500];

	fill(data, sizeof(data), 1);
	OK(weft_send(ctx, ep, weft_ptr(data, sizeof(data))));
	fill(data, sizeof(data), 2);
	pair_barrier();
	expect_message(ep, sizeof(data), 1);
}

ENDPOINT_TEST(long_send_waits_for_its_receive)
{
	START(1, send, ep, patterned(LONG_LEN, 1));
	flush_link();
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	expect_message(ep, LONG_LEN, 1);
	SUCCEEDS(1);
}

static void receive_too_small(size_t len)
{
	struct area in = new_area(len);
	struct weft_cqe cqe;

	/* Once with the receive there first, once with the message */
	START(1, recv, ep, weft_in(in.region, 0, len - 1));
	pair_barrier();
	START(2, send, ep, patterned(len, 1));
	cqe = ENDS(1, WEFT_R_TOO_SMALL, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, len, len - 1);
	FAILS(weft_recv(ctx, ep, NOTHING, NULL), WEFT_R_TOO_SMALL);
	DETAILS(len, 0);
	ASSERT_TRUE(all_bytes(in.data, len, 0));

	expect_message(ep, len, 1);
	SUCCEEDS(2);
	still_works();
}

ENDPOINT_TEST(short_buffer_keeps_an_eager_message)
{
	receive_too_small(100);
}

ENDPOINT_TEST(short_buffer_keeps_a_long_message)
{
	receive_too_small(LONG_LEN);
}

ENDPOINT_TEST(back_pressure_stalls_only_its_own_endpoint)
{
	/* Twice what an endpoint has credits for */
	const size_t len = query().max_eager, count = 512 * KIB / len;
	struct weft_cqe cqe;
	size_t sent = 0;

	for (size_t i = 0; pair_rank() && i < count; i++)
		START(1, send, ep, patterned(len, i));
	exchange(connect_pair(), LONG_LEN);
	for (; OK(weft_reap(ctx, &cqe, 1)); sent++)
		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	ASSERT_GT(count, sent);
	pair_barrier();

	for (size_t i = sent; i < count; i++) {
		if (pair_rank())
			SUCCEEDS(1);
		else
			expect_message(ep, len, i);
	}
}

static void outlive_sender(int reason)
{
	if (!pair_rank())
		FAILS_WITH(weft_watch(ctx, ep), reason, EITHER_EFFECT);
	for (int i = 0; i < 20; i++) {
		if (pair_rank())
			OK(weft_send(ctx, ep, patterned(4000, i)));
		else
			expect_message(ep, 4000, i);
	}
	if (!pair_rank())
		FAILS(weft_recv(ctx, ep, NOTHING, NULL), reason);
}

ENDPOINT_TEST(eager_messages_outlive_the_senders_endpoint)
{
	outlive_sender(WEFT_R_PEER_CLOSED);
	OK(weft_close(ctx, ep));
}

ENDPOINT_TEST(eager_messages_outlive_the_senders_context)
{
	outlive_sender(WEFT_R_PEER_EXITED);
	renew_context();
}

ENDPOINT_TEST(long_send_that_nobody_receives_can_be_cancelled)
{
	START(1, send, ep, patterned(scaled(8 * MIB, MIB), 1));
	flush_link();
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	FAILS(weft_cancel(ctx, 1), WEFT_R_NOT_FOUND);
	pair_barrier();
	exchange(ep, LONG_LEN);
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(long_send_that_nobody_receives_meets_its_deadline)
{
	uint64_t deadline = weft_deadline(100);

	QUEUE(1, send, ep, patterned(LONG_LEN, 1))->deadline = deadline;
	ASSERT_LE(deadline, ENDS(1, WEFT_R_DEADLINE, WEFT_NO_EFFECT).time);
	pair_barrier();
	still_works();
}

ENDPOINT_TEST(receive_that_gave_up_consumes_nothing)
{
	struct area in = new_area(PAGE);

	QUEUE(1, recv, ep, whole(&in))->deadline = weft_deadline(50);
	START(2, recv, ep, whole(&in));
	OK(weft_cancel(ctx, 2));
	ENDS(1, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
	ENDS(2, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	pair_barrier();
	still_works();
	ASSERT_TRUE(all_bytes(in.data, in.len, 0));
}

ENDPOINT_TEST(long_send_fails_when_the_peer_closes)
{
	if (pair_rank())
		START(1, send, ep, patterned(LONG_LEN, 1));
	flush_link();
	if (pair_rank())
		ENDS(1, WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	OK(weft_close(ctx, ep));
}

static void send_synchronously_and_close(weft_handle endpoint)
{
	QUEUE(1, send, endpoint, NOTHING)->flags = WEFT_SQE_SYNC;
	START(2, close, endpoint);
	SUCCEEDS(2);
	SUCCEEDS(1);
}

NODE_TEST(send_that_was_received_as_its_endpoint_closed_succeeds)
{
	for (int round = 0; round < 4; round++) {
		ep = connect_pair();
		if (pair_rank()) {
			pair_barrier();
			send_synchronously_and_close(ep);
		} else {
			START(1, recv, ep, NOTHING);
			pair_barrier();
			SUCCEEDS(1);
		}
	}
}

/* Node 1 sends and node 0 receives; one of them gives up on the way. */
struct interruption {
	int quitter;
	int reason;
	int timeout_ms;
	struct area area;
};

static void start_own_half(const struct area *area, uint64_t deadline)
{
	if (pair_rank())
		QUEUE(1, send, ep, whole(area))->deadline = deadline;
	else
		QUEUE(1, recv, ep, whole(area))->deadline = deadline;
	OK(weft_submit(ctx));
}

static void wait_until_moving(const struct area *area)
{
	uint64_t end = now_ms() + patience_ms();

	while (!pair_rank() && !__atomic_load_n(area->data, __ATOMIC_RELAXED)) {
		ASSERT_GT(end, now_ms());
		sleep_ms(1);
	}
	pair_barrier();
}

/* How the two halves ended must agree. Gives the other side's status. */
static struct weft_status give_up_once(struct interruption *how)
{
	bool cancel = how->reason == WEFT_R_CANCELLED;
	bool quits = pair_rank() == how->quitter;
	struct weft_status quit, other;

	if (!quits)
		start_own_half(&how->area, 0);
	pair_barrier();
	if (quits)
		start_own_half(&how->area, cancel ? 0 : weft_deadline(how->timeout_ms));
	if (cancel)
		wait_until_moving(&how->area);

	if (quits) {
		if (cancel)
			weft_cancel(ctx, 1);
		quit = finish(1).status;
	} else {
		pair_recv(&quit, sizeof(quit));
		if (quit.outcome == WEFT_NO_EFFECT)
			OK(weft_cancel(ctx, 1));
		other = finish(1).status;
	}
	if (!pair_rank())
		memset(how->area.data, 0, how->area.len);
	if (quits) {
		pair_send(&quit, sizeof(quit));
		pair_recv(&other, sizeof(other));
	} else {
		pair_send(&other, sizeof(other));
	}

	if (!quit.error) {
		STATUS_IS(&other, WEFT_OK, WEFT_DONE);
		how->timeout_ms = how->timeout_ms / 4 + 1;
	} else if (quit.outcome == WEFT_NO_EFFECT && !cancel) {
		STATUS_IS(&quit, how->reason, WEFT_NO_EFFECT);
		STATUS_IS(&other, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
		how->timeout_ms *= 2;
	} else {
		STATUS_IS(&quit, how->reason, WEFT_MAYBE_EFFECT);
		if (other.error)
			STATUS_IS(&other, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
	}
	return other;
}

static void give_up_midway(int quitter, int reason)
{
	/* Well above what a link lets a sender have under way */
	const size_t len = scaled(24 * MIB, 12 * MIB);
	struct interruption how = { quitter, reason, (int)scaled(40, 400), new_area(len) };
	bool midway = false;

	if (pair_rank())
		memset(how.area.data, CANARY, len);
	/* Too early and too late are both legal, so try until it is neither. */
	for (int try = 0; try < 10 && !midway; try++) {
		midway = give_up_once(&how).reason == WEFT_R_PEER_CANCELLED;
		exchange(ep, LONG_LEN);
		/* The receiver cleared its buffer on completion, and nothing came after. */
		ASSERT_TRUE(pair_rank() || all_bytes(how.area.data, len, 0));
	}
	ASSERT_TRUE(midway);
}

RDMA_ENDPOINT_TEST(sender_cancels_midway)
{
	give_up_midway(1, WEFT_R_CANCELLED);
}

RDMA_ENDPOINT_TEST(receiver_cancels_midway)
{
	give_up_midway(0, WEFT_R_CANCELLED);
}

RDMA_ENDPOINT_TEST(senders_deadline_passes_midway)
{
	give_up_midway(1, WEFT_R_DEADLINE);
}

RDMA_ENDPOINT_TEST(receivers_deadline_passes_midway)
{
	give_up_midway(0, WEFT_R_DEADLINE);
}

RDMA_ENDPOINT_TEST(cancelling_a_send_short_of_credits_frees_the_next)
{
	/* As many as leave credits for a short message, but not for another of these */
	const size_t len = query().max_eager, count = 256 * KIB / (len + 64);

	if (pair_rank()) {
		for (size_t i = 0; i < count; i++)
			OK(weft_send(ctx, ep, patterned(len, i)));
		START(1, send, ep, patterned(len, 0));
		START(2, send, ep, patterned(8, 1));
		ASSERT_FALSE(stray_completion());
		OK(weft_cancel(ctx, 1));
		ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
		SUCCEEDS(2);
	}
	pair_barrier();
	for (size_t i = 0; !pair_rank() && i <= count; i++)
		expect_message(ep, i < count ? len : 8, i < count ? i : 1);
}

RDMA_ENDPOINT_TEST(waiting_messages_are_charged_to_the_receivers_cgroup)
{
	const size_t len = query().max_eager, count = 30, endpoints = 8;
	long before;

	reopen_in_cgroup();
	before = cgroup_bytes();

	for (size_t i = 0; i < endpoints * count; i++) {
		if (i % count == 0)
			ep = connect_pair();
		OK(weft_send(ctx, ep, patterned(len, i)));
	}
	/* Half, because the kernel charges in batches. */
	EVENTUALLY(cgroup_bytes() - before > (long)(endpoints * count * len / 2));
}

TEST_HARNESS_MAIN
