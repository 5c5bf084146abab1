// SPDX-License-Identifier: GPL-2.0
/* One-sided reads and writes */
#include "lib/fixture.h"
#include "lib/steps.h"

static const struct shape {
	size_t len, local, remote;
} shapes[] = {
	{ 1, 0, 0 },
	{ 1, PAGE - 1, PAGE - 1 },
	{ 2, PAGE - 1, PAGE - 1 },
	{ 7, 3, 5 },
	{ 80, 1, 0 },
	{ 513, 0, 1 },
	{ PAGE - 1, 1, 2 },
	{ PAGE, 0, 0 },
	{ PAGE + 1, PAGE - 1, 17 },
	{ 9001, 100, 4000 },
	{ 64 * KIB, 0, 0 },
	{ 64 * KIB + 1, 4093, 1 },
	{ 256 * KIB + 1, 11, 2049 },
	{ 2 * MIB + PAGE + 3, 777, 3333 },
};

/* Shapes start one page in, which leaves room for the margin. */
#define ROOM (2 * MIB + 4 * PAGE)

static struct weft_buf part(const struct area *area, size_t offset, size_t len)
{
	return area_part(area, offset, len, !area->region);
}

/* Node 1 writes each shape to node 0, which checks it, and then reads it back. */
static void write_and_read_shapes(struct area local)
{
	struct area shared = share(ROOM, WEFT_READ | WEFT_WRITE);

	for (size_t i = 0; i < scaled(ARRAY_SIZE(shapes), ARRAY_SIZE(shapes) - 1); i++) {
		size_t len = shapes[i].len, here = PAGE + shapes[i].local;
		size_t there = PAGE + shapes[i].remote;

		if (!pair_rank()) {
			paint(shared.data + there, len);
			pair_barrier();
			pair_barrier();
			ASSERT_TRUE(has_landed(shared.data + there, len, i));
			pair_barrier();
			continue;
		}
		fill(local.data + here, len, i);
		pair_barrier();
		START(1, write, shared.remote, there, part(&local, here, len));
		ASSERT_EQ(len, SUCCEEDS(1).len);
		pair_barrier();
		paint(local.data + here, len);
		START(2, read, shared.remote, there, part(&local, here, len));
		ASSERT_EQ(len, SUCCEEDS(2).len);
		ASSERT_TRUE(has_landed(local.data + here, len, i));
		pair_barrier();
	}
}

ENDPOINT_TEST(regions_move_at_any_size_and_alignment)
{
	write_and_read_shapes(new_area(ROOM));
}

ENDPOINT_TEST(plain_pointers_move_at_any_size_and_alignment)
{
	write_and_read_shapes((struct area){ .data = map_memory(ROOM) });
	EVENTUALLY(pinned_bytes() == ROOM);
}

ENDPOINT_TEST(empty_transfers_succeed_even_at_the_end_of_a_grant)
{
	weft_handle remote = share(PAGE, ALL_RIGHTS).remote;
	uint64_t imm, len;

	OK(weft_write(ctx, remote, 0, NOTHING));
	OK(weft_read(ctx, remote, PAGE, NOTHING));
	OK(weft_write_imm(ctx, remote, PAGE, NOTHING, 42));
	OK(weft_recv_imm(ctx, ep, &imm, &len));
	ASSERT_EQ(42, imm);
	ASSERT_EQ(0, len);
}

ENDPOINT_TEST(immediate_data_arrives_after_its_write)
{
	struct area shared = share(ROOM, WEFT_WRITE);
	struct area local = new_area(ROOM);
	uint64_t imm, len;

	for (size_t i = 0; i < scaled(ARRAY_SIZE(shapes), ARRAY_SIZE(shapes) - 1); i++) {
		const struct shape *shape = &shapes[i];

		if (pair_rank()) {
			fill(local.data + shape->local, shape->len, i);
			OK(weft_write_imm(ctx, shared.remote, shape->remote,
					  part(&local, shape->local, shape->len), UINT64_MAX - i));
		} else {
			OK(weft_recv_imm(ctx, ep, &imm, &len));
			ASSERT_TRUE(has_pattern(shared.data + shape->remote, shape->len, i));
			ASSERT_EQ(UINT64_MAX - i, imm);
			ASSERT_EQ(shape->len, len);
		}
		pair_barrier();
	}
}

ENDPOINT_TEST(immediate_data_waits_in_order_and_takes_no_receive)
{
	/* More than an endpoint has credits for */
	const unsigned int count = 1100;
	struct area area = share(PAGE, WEFT_WRITE);
	uint64_t imm, len;

	if (pair_rank()) {
		for (unsigned int i = 0; i < count; i++) {
			START(1, write_imm, area.remote, 0, part(&area, 0, 1), i);
			if (i >= 100)
				SUCCEEDS(1);
		}
		pair_barrier();
		for (unsigned int i = 0; i < 100; i++)
			SUCCEEDS(1);
		return;
	}
	START(1, recv, ep, whole(&area));
	pair_barrier();
	for (unsigned int i = 0; i < count; i++) {
		OK(weft_recv_imm(ctx, ep, &imm, &len));
		ASSERT_EQ(i, imm);
	}
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

ENDPOINT_TEST(many_transfers_fly_both_ways_at_once)
{
	const size_t piece = 3001, count = scaled(250, 50), len = piece * count;
	struct area shared = share(2 * len, WEFT_READ | WEFT_WRITE);
	struct area local = new_area(2 * len);

	fill(local.data, len, pair_rank());
	fill(shared.data + len, len, 2 + pair_rank());
	pair_barrier();
	for (size_t at = 0; at < len; at += piece) {
		QUEUE(1, write, shared.remote, at, part(&local, at, piece));
		START(2, read, shared.remote, len + at, part(&local, len + at, piece));
	}
	for (size_t i = 0; i < 2 * count; i++)
		ASSERT_EQ(piece, finish_any().len);
	pair_barrier();
	ASSERT_TRUE(has_pattern(shared.data, len, !pair_rank()));
	ASSERT_TRUE(has_pattern(local.data + len, len, 2 + !pair_rank()));
}

ENDPOINT_TEST(fence_holds_requests_behind_a_long_write)
{
	const size_t len = scaled(4 * MIB, 512 * KIB);
	struct area shared = share(len, WEFT_READ | WEFT_WRITE);
	struct area local = new_area(len);
	uint64_t last = 0, written;

	if (!pair_rank()) {
		OK(weft_recv(ctx, ep, NOTHING, NULL));
		/* The end first, which is where a write still under way would show */
		ASSERT_NE(0, shared.data[len - 1]);
		ASSERT_TRUE(has_pattern(shared.data, len, 1));
		return;
	}
	fill(local.data, len, 1);
	QUEUE(1, write, shared.remote, 0, whole(&local));
	QUEUE(2, read, shared.remote, len - 8, weft_ptr(&last, 8))->flags = WEFT_SQE_FENCE;
	START(3, send, ep, NOTHING);
	written = SUCCEEDS(1).time;
	ASSERT_LE(written, SUCCEEDS(2).time);
	ASSERT_LE(written, SUCCEEDS(3).time);
	ASSERT_EQ(0, memcmp(&last, local.data + len - 8, 8));
}

ENDPOINT_TEST(request_behind_a_fence_can_be_cancelled)
{
	struct area area = share(64 * KIB, WEFT_WRITE);

	/* Nobody receives this, so it holds the fence. */
	QUEUE(1, send, ep, whole(&area));
	QUEUE(2, write, area.remote, 0, weft_ptr("x", 1))->flags = WEFT_SQE_FENCE;
	START(3, write, area.remote, 1, weft_ptr("y", 1));
	OK(weft_cancel(ctx, 2));
	ENDS(2, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	SUCCEEDS(3);
	pair_barrier();
	ASSERT_EQ(0, memcmp(area.data, "\0y", 2));
}

ENDPOINT_TEST(request_with_a_past_deadline_does_not_start)
{
	struct area area = share(PAGE, WEFT_WRITE);

	QUEUE(1, write, area.remote, 0, weft_ptr("x", 1))->deadline = 1;
	ENDS(1, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
	still_works();
	ASSERT_EQ(0, area.data[0]);
}

RDMA_ENDPOINT_TEST(cancelled_read_leaves_its_buffer_alone)
{
	const size_t len = scaled(16 * MIB, 5 * MIB);
	struct area shared = share(len, WEFT_READ);
	struct area local = new_area(len);
	bool cut = !pair_rank();

	/* It is more than the link's window. A cancel may come too late, but not every time. */
	for (int try = 0; try < 8 && !cut; try++) {
		struct weft_cqe cqe;

		START(1, read, shared.remote, 0, whole(&local));
		weft_cancel(ctx, 1);
		cqe = finish(1);
		memset(local.data, CANARY, len);
		cut = cqe.status.error;
		if (cut)
			STATUS_IS(&cqe.status, WEFT_R_CANCELLED, EITHER_EFFECT);
	}
	ASSERT_TRUE(cut);
	exchange(ep, 256 * KIB);
	ASSERT_TRUE(all_bytes(local.data, len, pair_rank() ? CANARY : 0));
}

#define STOPPED_LEN (100 * KIB)

static void stop_while_owning(void)
{
	struct area shared = new_area(2 * STOPPED_LEN + 8);
	struct area message = new_area(STOPPED_LEN);

	fill(shared.data, STOPPED_LEN, 1);
	publish(&shared, "stopped", ALL_RIGHTS);
	START(1, recv, ep, whole(&message));
	raise(SIGSTOP);
	SUCCEEDS(1);
	ASSERT_TRUE(has_pattern(message.data, STOPPED_LEN, 1));
	ASSERT_TRUE(has_pattern(shared.data + STOPPED_LEN, STOPPED_LEN, 1));
	ASSERT_EQ(5, shared.data[2 * STOPPED_LEN]);
}

static void use_stopped_owner(void)
{
	struct area local = new_area(STOPPED_LEN);
	weft_handle remote = look_up(ep, "stopped");

	OK(weft_read(ctx, remote, 0, whole(&local)));
	OK(weft_write(ctx, remote, STOPPED_LEN, whole(&local)));
	OK(weft_fetch_add(ctx, remote, 2 * STOPPED_LEN, 8, 5, NULL));
	OK(weft_send(ctx, ep, whole(&local)));
}

NODE_TEST(requests_progress_while_the_owner_is_stopped)
{
	while_stopped(stop_while_owning, use_stopped_owner);
}

/* siw completes a SEND ahead of an earlier READ, which must not count for that. */
ENDPOINT_TEST(read_among_messages_completes_only_with_its_data)
{
	struct area area = share(PAGE, WEFT_READ), sink = new_area(PAGE);
	const int rounds = 40, messages = 20;

	fill(area.data, PAGE, pair_rank());
	pair_barrier();
	for (int round = 0; round < rounds; round++) {
		memset(sink.data, CANARY, PAGE);
		QUEUE(1, read, area.remote, 0, whole(&sink));
		/* A packet each, so that one of them is signalled */
		for (int i = 0; i < messages; i++)
			START(2, send, ep, NOTHING);
		SUCCEEDS(1);
		ASSERT_TRUE(has_pattern(sink.data, PAGE, !pair_rank()));
		for (int i = 0; i < messages; i++) {
			SUCCEEDS(2);
			OK(weft_recv(ctx, ep, NOTHING, NULL));
		}
	}
}

TEST_HARNESS_MAIN
