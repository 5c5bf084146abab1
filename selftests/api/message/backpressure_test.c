// SPDX-License-Identifier: GPL-2.0
/* A receiver that has no room: its window is used up, or its cgroup is full. */
#include "lib/fixture.h"
#include "lib/steps.h"

#define WINDOW (256 * KIB)
#define MAX_EAGER 8000
#define SENDS 1
#define BATCH 64

/* Side 0 sends. Message N has the tag N, and that pattern. */
static void start_sends(int count, size_t len)
{
	uint8_t *data = map_memory(count * len + 1);

	for (int i = 0; i < count; i++) {
		fill(data + i * len, len, i);
		QUEUE(SENDS, send_tag, ep, weft_ptr(data + i * len, len), i);
		if (i % 256 == 255)
			OK(weft_submit(ctx));
	}
	OK(weft_submit(ctx));
}

static void sends_succeed(int count)
{
	while (count--) {
		struct weft_cqe cqe = finish_any();

		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	}
}

static void receive(weft_handle source, uint64_t number, uint64_t mask, size_t len)
{
	static uint8_t data[2 * MAX_EAGER];
	struct weft_message message;

	OK(weft_recv_tag(ctx, source, weft_ptr(data, sizeof(data)), number, mask, 0, &message));
	ASSERT_EQ(number, message.tag);
	ASSERT_EQ(len, message.len);
	ASSERT_TRUE(has_pattern(data, len, number));
}

/* Messages 0 to @count - 1 come in order. Receiving in batches saves round trips. */
static void receive_rest(int count, size_t len)
{
	static uint8_t data[BATCH][2 * MAX_EAGER];

	for (int first = 0; first < count; first += BATCH) {
		int batch = count - first < BATCH ? count - first : BATCH;

		for (int i = 0; i < batch; i++)
			QUEUE(i, recv, ep, weft_ptr(data[i], sizeof(data[i])));
		for (int i = 0; i < batch; i++) {
			struct weft_cqe cqe = SUCCEEDS(i);

			ASSERT_EQ(first + i, cqe.tag);
			ASSERT_EQ(len, cqe.len);
			ASSERT_TRUE(has_pattern(data[i], len, first + i));
		}
	}
}

static void last_comes_first(int count, size_t len)
{
	if (!pair_rank()) {
		start_sends(count, len);
		sends_succeed(count);
		return;
	}
	receive(ep, count - 1, EXACT, len);
	receive(WEFT_ANY, count - 2, EXACT, len);
	receive_rest(count - 2, len);
}

NODE_TEST(last_message_can_be_received_first)
{
	REOPEN_WITH(.cq_entries = 8192);
	ep = connect_pair();
	last_comes_first(40, MAX_EAGER);
	last_comes_first(4200, 0);
	last_comes_first(scaled(6000, 1500), 200);
	/* More than there are credits for announcements */
	last_comes_first(scaled(1500, 1100), MAX_EAGER + 1);
}

/* Or a receiver that takes some, and then waits for the sender, would wait for ever. */
ENDPOINT_TEST(deferred_send_completes_once_there_is_room)
{
	const int count = WINDOW / MAX_EAGER + 8;

	if (!pair_rank()) {
		start_sends(count, MAX_EAGER);
		sends_succeed(count);
		renew_context();
		pair_barrier();
		return;
	}
	OK(weft_probe_tag(ctx, ep, count - 1, EXACT, 0, NULL));
	for (int i = 0; i < count / 2; i++)
		receive(ep, i, 0, MAX_EAGER);
	pair_barrier();
	for (int i = count / 2; i < count; i++)
		receive(ep, i, 0, MAX_EAGER);
}

ENDPOINT_TEST(receives_of_deferred_messages_complete_in_order)
{
	const int count = 200;
	uint8_t *data = map_memory(count * (size_t)MAX_EAGER);

	if (!pair_rank()) {
		start_sends(count, MAX_EAGER);
		sends_succeed(count);
		return;
	}
	OK(weft_probe_tag(ctx, ep, count - 1, EXACT, 0, NULL));
	for (int i = 0; i < count; i++) {
		QUEUE(i, recv, ep, weft_ptr(data + i * (size_t)MAX_EAGER, MAX_EAGER));
		if (i % 50 == 49)
			OK(weft_submit(ctx));
	}
	for (int i = 0; i < count; i++) {
		struct weft_cqe cqe = finish_any();

		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
		ASSERT_EQ(i, cqe.user_data);
		ASSERT_TRUE(has_pattern(data + i * (size_t)MAX_EAGER, MAX_EAGER, i));
	}
}

ENDPOINT_TEST(deferred_sends_that_fail_leave_no_trace)
{
	const int kept = WINDOW / (MAX_EAGER + 64);

	if (!pair_rank())
		start_sends(kept + 5, MAX_EAGER);
	else
		OK(weft_probe_tag(ctx, ep, kept + 4, EXACT, 0, NULL));
	pair_barrier();
	if (!pair_rank()) {
		sends_succeed(kept);
		OK(weft_close(ctx, ep));
		for (int i = 0; i < 5; i++)
			ENDS(SENDS, WEFT_R_CLOSED, WEFT_NO_EFFECT);
		return;
	}
	FAILS(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED);
	for (int i = 0; i < kept; i++)
		receive(WEFT_ANY, i, 0, MAX_EAGER);
	FAILS(weft_probe_tag(ctx, WEFT_ANY, 0, 0, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
}

/* Side 1 dials, so on one node the link is charged to it too. */
static void connect_with_a_full_receiver(void)
{
	if (pair_rank())
		reopen_in_cgroup();
	else
		REOPEN_WITH(.cq_entries = 4096);
	ep = connect_pair();
	if (pair_rank())
		fill_cgroup();
	pair_barrier();
}

NODE_TEST(full_cgroup_loses_nothing_that_was_accepted)
{
	struct weft_buf stream = patterned(100 * KIB, 1);
	const int count = 50;

	connect_with_a_full_receiver();
	if (!pair_rank()) {
		start_sends(count, 4000);
		sends_succeed(count);
		OK(weft_stream_send(ctx, ep, stream, NULL));
		OK(weft_close(ctx, ep));
		return;
	}
	FAILS(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED);
	for (int i = 0; i < count; i++)
		receive(ep, i, 0, 4000);
	expect_stream(ep, stream.len, 1);
}

NODE_TEST(sender_waits_until_a_full_cgroup_has_room)
{
	const int count = 4000;

	connect_with_a_full_receiver();
	if (!pair_rank()) {
		start_sends(count, 1000);
		sends_succeed(count);
		return;
	}
	/* The messages that fit the window, and the announcements that have credits */
	OK(weft_probe_tag(ctx, ep, 1200, EXACT, 0, NULL));
	sleep_ms(500);
	FAILS(weft_probe_tag(ctx, ep, count - 1, EXACT, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
	free_cgroup();
	receive(ep, count - 1, EXACT, 1000);
	receive_rest(count - 1, 1000);
}

/* Or a process could leave its cgroup's limit behind, by sending to itself. */
NODE_TEST(overdraft_has_a_limit_and_is_repaid)
{
	struct weft_buf message = patterned(MAX_EAGER, 0);
	weft_handle endpoints[8];

	if (pair_rank())
		reopen_in_cgroup();
	for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++)
		endpoints[i] = connect_pair();
	if (pair_rank()) {
		set_parameter("user_overdraft_kib", 3 * WINDOW / KIB);
		fill_cgroup();
	}
	/* Each is within the limit by itself, and the rest together are not. */
	for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++) {
		pair_barrier();
		for (int n = 0; !pair_rank() && n < 30; n++)
			weft_send(ctx, endpoints[i], message);
		if (!pair_rank())
			weft_lookup(ctx, endpoints[i], "flush", NULL, NULL);
		pair_barrier();
		for (int n = 0; pair_rank() && i < 3 && n < 30; n++)
			receive(endpoints[i], 0, 0, MAX_EAGER);
	}
	if (pair_rank())
		FAILS(weft_watch(ctx, endpoints[ARRAY_SIZE(endpoints) - 1]), WEFT_R_NO_MEMORY);
	pair_barrier();
}

NODE_TEST(sender_that_has_gone_leaves_only_so_many_announcements)
{
	const int count = 1100, kept = 1024;

	if (!pair_rank()) {
		REOPEN_WITH(.cq_entries = 2048);
		ep = connect_pair();
		start_sends(count, MAX_EAGER + 1);
		pair_barrier();
		renew_context();
		return;
	}
	ep = connect_pair();
	OK(weft_probe_tag(ctx, ep, count - 1, EXACT, 0, NULL));
	pair_barrier();
	FAILS(weft_watch(ctx, ep), WEFT_R_PEER_EXITED);
	OK(weft_probe_tag(ctx, WEFT_ANY, kept - 1, EXACT, WEFT_SQE_NOWAIT, NULL));
	FAILS(weft_probe_tag(ctx, WEFT_ANY, kept, EXACT, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
}

TEST_HARNESS_MAIN
