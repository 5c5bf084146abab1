// SPDX-License-Identifier: GPL-2.0
/* Plain pointers: memory that was never registered */
#include "lib/fixture.h"
#include "lib/steps.h"

#define TINY_LIMIT (64 * KIB)
#define DEFAULT_LIMIT scaled(8 * MIB, 512 * KIB)

/* Serves one round of use_pointer() from a region. */
static void serve_pointer(const struct area *area, size_t len)
{
	struct weft_buf buf = weft_in(area->region, 0, len);

	pair_barrier();
	ASSERT_TRUE(has_pattern(area->data, len, 1));
	pair_barrier();
	OK(weft_recv_imm(ctx, ep, NULL, NULL));
	ASSERT_TRUE(has_pattern(area->data, len, 2));
	pair_barrier();
	OK(weft_recv(ctx, ep, buf, NULL));
	OK(weft_send(ctx, ep, buf));
	OK(weft_stream_recv(ctx, ep, buf, WEFT_SQE_WAITALL, NULL));
	OK(weft_stream_send(ctx, ep, buf, NULL));
}

static void use_pointer(weft_handle remote, uint8_t *data, size_t len)
{
	struct weft_buf buf = weft_ptr(data, len);

	fill(data, len, 1);
	OK(weft_write(ctx, remote, 0, buf));
	pair_barrier();
	paint(data, len);
	OK(weft_read(ctx, remote, 0, buf));
	ASSERT_TRUE(has_landed(data, len, 1));
	pair_barrier();
	fill(data, len, 2);
	OK(weft_write_imm(ctx, remote, 0, buf, 0));
	pair_barrier();

	fill(data, len, 3);
	OK(weft_send(ctx, ep, buf));
	paint(data, len);
	OK(weft_recv(ctx, ep, buf, NULL));
	ASSERT_TRUE(has_landed(data, len, 3));

	fill(data, len, 4);
	OK(weft_stream_send(ctx, ep, buf, NULL));
	paint(data, len);
	OK(weft_stream_recv(ctx, ep, buf, WEFT_SQE_WAITALL, NULL));
	ASSERT_TRUE(has_landed(data, len, 4));
}

/* Node 1 is the user. The last size is the largest. */
static void every_operation(size_t limit, const size_t *sizes, size_t count)
{
	const size_t most = sizes[count - 1];
	weft_handle remote;
	struct area area;

	admit_other_users();
	if (!pair_rank()) {
		ep = connect_pair();
		area = new_area(most);
		offer(&area, 0, most, WEFT_READ | WEFT_WRITE);
		for (size_t i = 0; i < count; i++)
			serve_pointer(&area, sizes[i]);
		return;
	}
	become_user(limit);
	ep = connect_pair();
	remote = take();
	area.data = map_memory(most + 3 * PAGE);
	for (size_t i = 0; i < count; i++)
		use_pointer(remote, area.data + 2 * PAGE - 1 - i * 514, sizes[i]);
	EVENTUALLY(pinned_bytes() == 0);
}

NODE_TEST(user_moves_more_than_the_default_memlock_limit)
{
	const size_t sizes[] = { DEFAULT_LIMIT / 8 + 1, DEFAULT_LIMIT + PAGE + 3 };

	every_operation(DEFAULT_LIMIT, sizes, ARRAY_SIZE(sizes));
}

NODE_TEST(user_moves_any_size_under_a_tiny_memlock_limit)
{
	const size_t sizes[] = { 1, 2, PAGE + 1, 8001, TINY_LIMIT / 2, LONG_LEN + 3 };

	every_operation(TINY_LIMIT, sizes, ARRAY_SIZE(sizes));
}

#define CROSSING 12
#define PIECE 8191

/* Both sides ask for more than the limit at once, and receive in the reverse order. */
static void cross(size_t limit, size_t len)
{
	uint8_t *in = map_memory(CROSSING * len), *copies = map_memory(CROSSING * PIECE);
	struct weft_buf piece = patterned(PIECE, pair_rank());
	struct area shared;

	become_user(limit);
	ep = connect_pair();
	shared = share(2 * PIECE, WEFT_READ | WEFT_WRITE);
	fill(shared.data + PIECE, PIECE, 2);
	pair_barrier();
	for (int i = 0; i < CROSSING; i++) {
		QUEUE(1, send_tag, ep, patterned(len, i), i);
		QUEUE(1, write, shared.remote, 0, piece);
		QUEUE(1, read, shared.remote, PIECE, weft_ptr(copies + i * PIECE, PIECE));
	}
	for (int i = CROSSING - 1; i >= 0; i--)
		QUEUE(1, recv_tag, ep, weft_ptr(in + i * len, len), i, EXACT);
	for (int i = 0; i < 4 * CROSSING; i++) {
		SUCCEEDS(1);
		ASSERT_GE(limit, pinned_bytes());
	}
	pair_barrier();

	for (int i = 0; i < CROSSING; i++) {
		ASSERT_TRUE(has_pattern(in + i * len, len, i));
		ASSERT_TRUE(has_pattern(copies + i * PIECE, PIECE, 2));
	}
	ASSERT_TRUE(has_pattern(shared.data, PIECE, !pair_rank()));
	EVENTUALLY(pinned_bytes() == 4 * PAGE);
}

NODE_TEST(many_requests_cross_under_the_default_memlock_limit)
{
	cross(DEFAULT_LIMIT, DEFAULT_LIMIT / 10 + 1);
}

NODE_TEST(many_requests_cross_under_a_tiny_memlock_limit)
{
	cross(TINY_LIMIT, TINY_LIMIT + 1);
}

NODE_TEST(requests_that_wait_pin_nothing_and_hold_up_no_other)
{
	weft_handle idle;

	become_user(TINY_LIMIT);
	idle = connect_pair();
	ep = connect_pair();
	QUEUE(1, send_tag, idle, patterned(LONG_LEN, 1), 1);
	START(1, recv_tag, idle, weft_ptr(map_memory(64 * MIB), 64 * MIB), 2, EXACT);
	OK(weft_probe_tag(ctx, idle, 1, EXACT, 0, NULL));
	ASSERT_EQ(0, pinned_bytes());
	exchange(ep, 2 * TINY_LIMIT);
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

RDMA_NODE_TEST(only_copies_work_when_regions_take_the_whole_limit)
{
	struct weft_buf buf = patterned(8 * PAGE, 1);
	struct area shared, rest;

	become_user(TINY_LIMIT);
	ep = connect_pair();
	shared = share(buf.len, WEFT_WRITE);
	rest = new_area(TINY_LIMIT - buf.len);
	FAILS(weft_write(ctx, shared.remote, 0, buf), WEFT_R_MEMLOCK);
	exchange(ep, query().max_eager);
	OK(weft_stream_send(ctx, ep, buf, NULL));
	expect_stream(ep, buf.len, 1);

	OK(weft_close(ctx, rest.region));
	OK(weft_write(ctx, shared.remote, 0, buf));
	pair_barrier();
	ASSERT_TRUE(has_pattern(shared.data, buf.len, 1));
}

/* The buffers are untouched, so the kernel has to fault them in. */
static void stop_with_pointers_posted(void)
{
	uint8_t *in = map_memory(3 * LONG_LEN);

	QUEUE(1, recv, ep, weft_ptr(in, LONG_LEN));
	QUEUE(1, recv, ep, weft_ptr(in + LONG_LEN, LONG_LEN));
	QUEUE(1, stream_recv, ep, weft_ptr(in + 2 * LONG_LEN, LONG_LEN))->flags = WEFT_SQE_WAITALL;
	QUEUE(1, send, ep, patterned(LONG_LEN, 4));
	START(1, stream_send, ep, patterned(LONG_LEN, 5));
	raise(SIGSTOP);
	for (int i = 0; i < 5; i++)
		SUCCEEDS(1);
	ASSERT_TRUE(has_pattern(in, 100, 1));
	ASSERT_TRUE(has_pattern(in + LONG_LEN, LONG_LEN, 2));
	ASSERT_TRUE(has_pattern(in + 2 * LONG_LEN, LONG_LEN, 3));
	EVENTUALLY(pinned_bytes() == 0);
}

static void talk_to_stopped_process(void)
{
	OK(weft_send(ctx, ep, patterned(100, 1)));
	OK(weft_send(ctx, ep, patterned(LONG_LEN, 2)));
	OK(weft_stream_send(ctx, ep, patterned(LONG_LEN, 3), NULL));
	expect_message(ep, LONG_LEN, 4);
	expect_stream(ep, LONG_LEN, 5);
}

NODE_TEST(pointers_are_served_while_their_process_is_stopped)
{
	while_stopped(stop_with_pointers_posted, talk_to_stopped_process);
}

/* Too long for a preview, which is never pinned */
#define REMAP_LEN (64 * KIB)
#define REMAP_ROOM (2 * REMAP_LEN)

static void map_at(void *at, int flags)
{
	flags |= MAP_PRIVATE | MAP_ANONYMOUS;
	MUST(mmap(at, REMAP_ROOM, PROT_READ | PROT_WRITE, flags, -1, 0) == at);
}

static void by_munmap(void *at)
{
	MUST(!munmap(at, REMAP_ROOM));
	map_at(at, MAP_FIXED_NOREPLACE);
}

static void by_map_fixed(void *at)
{
	map_at(at, MAP_FIXED);
}

static void by_mremap(void *at)
{
	MUST(mremap(map_memory(REMAP_ROOM), REMAP_ROOM, REMAP_ROOM, MREMAP_MAYMOVE | MREMAP_FIXED,
		    at) == at);
}

static void by_madvise(void *at)
{
	MUST(!madvise(at, REMAP_ROOM, MADV_DONTNEED));
}

static void move_new_bytes(weft_handle remote, uint8_t *out, size_t len, uint64_t seed)
{
	uint8_t *in = out + REMAP_LEN;

	fill(out, len, seed);
	START(1, recv, ep, weft_ptr(in, len));
	OK(weft_send(ctx, ep, weft_ptr(out, len)));
	SUCCEEDS(1);
	ASSERT_TRUE(has_pattern(in, len, seed));

	fill(out, len, seed + 1);
	OK(weft_write(ctx, remote, 0, weft_ptr(out, len)));
	OK(weft_read(ctx, remote, 0, weft_ptr(in, len)));
	ASSERT_TRUE(has_pattern(in, len, seed + 1));
}

ENDPOINT_TEST(replaced_mapping_moves_its_new_bytes)
{
	void (*const replace[])(void *) = { by_munmap, by_map_fixed, by_mremap, by_madvise };
	const size_t sizes[] = { 100, REMAP_LEN };
	weft_handle remote = share(REMAP_LEN, WEFT_READ | WEFT_WRITE).remote;
	uint8_t *data = map_memory(REMAP_ROOM);
	uint64_t seed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		move_new_bytes(remote, data, sizes[i], seed += 2);
		for (size_t way = 0; way < ARRAY_SIZE(replace); way++) {
			replace[way](data);
			move_new_bytes(remote, data, sizes[i], seed += 2);
		}
	}
}

static void cannot_fill(weft_handle remote, struct weft_buf buf)
{
	FAILS(weft_read(ctx, remote, 0, buf), WEFT_R_FAULT);
	FAILS(weft_recv(ctx, ep, buf, NULL), WEFT_R_FAULT);
	FAILS(weft_stream_recv(ctx, ep, buf, 0, NULL), WEFT_R_FAULT);
}

ENDPOINT_TEST(unmapped_buffer_is_refused_at_submission)
{
	struct area shared = share(LONG_LEN, ALL_RIGHTS);
	uint8_t *data = map_memory(LONG_LEN), *hole = data + LONG_LEN - 2 * PAGE;
	const struct weft_buf bad[] = {
		weft_ptr(NULL, 1),
		weft_ptr(hole - 1, 2),
		weft_ptr(data, LONG_LEN),
		weft_ptr((void *)-PAGE, 2 * PAGE),
	};

	memset(data, CANARY, LONG_LEN);
	MUST(!munmap(hole, PAGE));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		cannot_fill(shared.remote, bad[i]);
		FAILS(weft_write(ctx, shared.remote, 0, bad[i]), WEFT_R_FAULT);
		FAILS(weft_write_imm(ctx, shared.remote, 0, bad[i], 1), WEFT_R_FAULT);
		FAILS(weft_send(ctx, ep, bad[i]), WEFT_R_FAULT);
		FAILS(weft_stream_send(ctx, ep, bad[i], NULL), WEFT_R_FAULT);
	}
	OK(weft_write(ctx, shared.remote, 0, weft_ptr(hole, 0)));
	still_works();
	ASSERT_TRUE(all_bytes(shared.data, shared.len, 0));
}

ENDPOINT_TEST(read_only_buffer_can_be_sent_but_not_filled)
{
	struct area shared = share(10 * PAGE, ALL_RIGHTS);
	struct weft_buf buf = patterned(shared.len, 1);

	MUST(!mprotect((void *)(uintptr_t)buf.addr, buf.len, PROT_READ));
	cannot_fill(shared.remote, buf);
	QUEUE(1, write, shared.remote, 0, buf);
	QUEUE(1, send, ep, buf);
	START(1, stream_send, ep, buf);
	expect_message(ep, buf.len, 1);
	expect_stream(ep, buf.len, 1);
	for (int i = 0; i < 3; i++)
		SUCCEEDS(1);
	pair_barrier();
	ASSERT_TRUE(has_pattern(shared.data, buf.len, 1));
}

static void receive_into_unmapped(size_t len)
{
	uint8_t *data = map_memory(len);
	struct weft_status status;

	START(1, recv, ep, weft_ptr(data, len));
	MUST(!munmap(data, len));
	pair_barrier();
	status = ENDS(1, WEFT_R_FAULT, EITHER_EFFECT).status;
	pair_send(&status, sizeof(status));
	if (status.outcome == WEFT_NO_EFFECT)
		expect_message(ep, len, 1);
}

static void send_to_unmapped(size_t len)
{
	struct weft_status status;

	pair_barrier();
	START(1, send, ep, patterned(len, 1));
	pair_recv(&status, sizeof(status));
	if (status.outcome == WEFT_NO_EFFECT || len <= query().max_eager)
		SUCCEEDS(1);
	else
		ENDS(1, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
}

ENDPOINT_TEST(unmapping_fails_a_waiting_receive)
{
	void (*side)(size_t len) = pair_rank() ? send_to_unmapped : receive_into_unmapped;

	side(100);
	side(LONG_LEN);
	still_works();
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(unmapping_fails_a_waiting_send_and_its_receive)
{
	uint8_t *data = map_memory(LONG_LEN);

	if (pair_rank()) {
		START(1, send, ep, weft_ptr(data, LONG_LEN));
		MUST(!munmap(data, LONG_LEN));
		pair_barrier();
		ENDS(1, WEFT_R_FAULT, EITHER_EFFECT);
	} else {
		OK(weft_probe_tag(ctx, ep, 0, 0, 0, NULL));
		pair_barrier();
		FAILS_WITH(weft_recv(ctx, ep, weft_ptr(data, LONG_LEN), NULL),
			   WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
	}
	still_works();
	EVENTUALLY(pinned_bytes() == 0);
}

TEST_HARNESS_MAIN
