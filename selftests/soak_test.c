// SPDX-License-Identifier: GPL-2.0
/* Sizes and counts that take too long for every run */
#include <sys/resource.h>

#include "lib/churn.h"
#include "lib/fixture.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define HUGE_LEN (GIB + 5 * MIB + 123)

ENDPOINT_TEST(region_above_a_gibibyte_is_written_and_read_whole)
{
	struct area area = new_area(HUGE_LEN);
	weft_handle remote;

	if (!pair_rank()) {
		offer(&area, 0, HUGE_LEN, WEFT_READ | WEFT_WRITE);
		pair_barrier();
		ASSERT_TRUE(has_pattern(area.data, HUGE_LEN, 1));
		fill(area.data, HUGE_LEN, 2);
		pair_barrier();
		return;
	}
	remote = take();
	fill(area.data, HUGE_LEN, 1);
	START(1, write, remote, 0, whole(&area));
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(1).len);
	pair_barrier();
	pair_barrier();
	START(2, read, remote, 0, whole(&area));
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data, HUGE_LEN, 2));
}

ENDPOINT_TEST(message_above_a_gibibyte_arrives_whole)
{
	uint8_t *data = map_memory(HUGE_LEN);

	if (pair_rank()) {
		fill(data, HUGE_LEN, 1);
		START(1, send, ep, weft_ptr(data, HUGE_LEN));
	} else {
		START(1, recv, ep, weft_ptr(data, HUGE_LEN));
	}
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(1).len);
	ASSERT_TRUE(has_pattern(data, HUGE_LEN, 1));
}

NODE_TEST(user_moves_hundreds_of_times_the_memlock_limit_through_pointers)
{
	const size_t len = 200 * MIB + 123;

	become_user(MIB);
	ep = connect_pair();
	exchange(ep, len);
	START(1, stream_send, ep, patterned(len, 1));
	expect_stream(ep, len, 1);
	SUCCEEDS(1);
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(lease_above_a_gibibyte_comes_back_with_its_data)
{
	const size_t at = HUGE_LEN - LONG_LEN;
	struct weft_lease back;
	weft_handle lease;

	OK(weft_lend(ctx, 2 * GIB, patience_ms(), NULL));
	pair_barrier();
	OK(weft_alloc(ctx, ep, HUGE_LEN, 2 * MIB, 0, &lease));
	OK(weft_write(ctx, lease, at, patterned(LONG_LEN, 1)));
	OK(weft_hand_back(ctx, lease, 0));
	OK(weft_recv_lease(ctx, ep, &back));
	ASSERT_TRUE(all_bytes(back.data, at, 0));
	ASSERT_TRUE(has_pattern(back.data + at, LONG_LEN, 1));
	OK(weft_free_lease(ctx, &back));
}

NODE_TEST(long_registration_churn_leaves_nothing_behind)
{
	churn(scaled(300000, 10000));
}

NODE_TEST(long_context_churn_leaves_nothing_behind)
{
	long pages;

	drop_links();
	pages = pinned_pages();
	for (size_t round = 0; round < scaled(2000, 100); round++) {
		struct area area;

		ep = connect_from(round % 2);
		area = share(16 * PAGE, ALL_RIGHTS);
		exchange(ep, round * 997 % (64 * KIB));
		pair_barrier();
		/* Both ends go with this in flight, in whichever order. */
		START(1, write, area.remote, 0, whole(&area));
		renew_context();
		munmap(area.data, area.len);
		if (round % 100 == 99)
			drop_links();
	}
	drop_links();
	EVENTUALLY(pinned_bytes() == 0 && pinned_pages() <= pages);
}

#define MAX_LOOPS 4096
#define CROWDED "crowded"

/* Gives the file of a new context that has connected. */
static int connect_tiny_context(const struct weft_address *address)
{
	struct raw raw = raw_open(1, 1);
	struct weft_sqe sqe = {};
	struct weft_cqe cqe;

	weft_prep_connect(&sqe, address);
	raw_push(&raw, sqe);
	raw_enter(&raw, 1);
	cqe = raw_pop(&raw);
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	MUST(!munmap(raw.rings, raw.setup.map_size));
	return raw.fd;
}

NODE_TEST(same_node_contexts_at_their_limit_crowd_out_no_link)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = CROWDED,
					    .backlog = MAX_LOOPS);
	const struct rlimit files = { 2 * MAX_LOOPS, 2 * MAX_LOOPS };
	struct weft_address address;
	int last = -1;

	drop_links();
	MUST(!setrlimit(RLIMIT_NOFILE, &files));
	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);
	OK(weft_resolve(ctx, "localhost:" CROWDED, &address));
	for (int i = 0; i < MAX_LOOPS; i++)
		last = connect_tiny_context(&address);
	FAILS(weft_connect(ctx, "localhost:" CROWDED, NULL), WEFT_R_LIMIT);
	DETAILS(WEFT_LIMIT_LINKS, MAX_LOOPS);

	ep = connect_pair();
	exchange(ep, LONG_LEN);
	close(last);
	EVENTUALLY(!weft_connect(ctx, "localhost:" CROWDED, NULL));
}

TEST_HARNESS_MAIN
