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

#define MAX_CONTEXTS 4096
#define MAX_ENDPOINTS 65536
#define MAX_KEYS 65536
#define CROWDED "crowded"

static void listen_for_a_crowd(void)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = CROWDED,
					    .backlog = MAX_CONTEXTS);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);
}

/* Its file stays open. */
static void connect_tiny_context(const struct weft_address *address)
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
}

NODE_TEST(user_with_all_its_contexts_connected_crowds_out_no_other)
{
	const struct rlimit files = { 2 * MAX_CONTEXTS, 2 * MAX_CONTEXTS };
	struct weft_address address;
	pid_t greedy;

	MUST(!setrlimit(RLIMIT_NOFILE, &files));
	admit_other_users();
	listen_for_a_crowd();
	OK(weft_resolve(ctx, "localhost:" CROWDED, &address));
	greedy = spawn();
	if (!greedy) {
		drop_privileges(8 * MIB);
		for (int i = 0; i < MAX_CONTEXTS; i++)
			connect_tiny_context(&address);
		DETAILS_OF(REFUSED(open_device(), WEFT_IOC_SETUP, &ARG(weft_setup_arg),
				   WEFT_R_LIMIT),
			   WEFT_LIMIT_CONTEXTS, MAX_CONTEXTS);
		raise(SIGSTOP);
	}
	await_stop(greedy);
	ep = connect_pair();
	exchange(ep, LONG_LEN);
	OK(weft_listen(ctx, "roomy", NULL));
	OK(weft_connect(ctx, "localhost:roomy", NULL));
	kill(greedy, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(greedy));
}

/* Another context of this process, which listens for its peer. */
static struct weft *new_server(const char *service, weft_handle *listener)
{
	struct weft *server = new_context();

	OK(weft_listen(server, service, listener));
	return server;
}

SOLO_TEST(endpoints_end_at_their_limit)
{
	weft_handle listener;
	struct weft *server = new_server(CROWDED, &listener);

	for (int i = 0; i < MAX_ENDPOINTS; i++) {
		OK(weft_connect(ctx, "localhost:" CROWDED, &ep));
		OK(weft_accept(server, listener, NULL));
	}
	FAILS(weft_connect(ctx, "localhost:" CROWDED, NULL), WEFT_R_LIMIT);
	DETAILS(WEFT_LIMIT_ENDPOINTS, MAX_ENDPOINTS);
	ctx = new_context();
	OK(weft_connect(ctx, "localhost:" CROWDED, NULL));
}

static struct weft_token serve_a_page(const char *service)
{
	struct weft *own = ctx;
	struct area area;

	ctx = new_server(service, NULL);
	area = new_area(PAGE);
	OK(weft_grant(ctx, area.region, 0, PAGE, WEFT_READ, &area.grant, &area.token));
	ctx = own;
	return area.token;
}

SOLO_TEST(keys_of_one_context_crowd_out_none_of_another_on_the_link)
{
	struct weft_token crowded = serve_a_page(CROWDED), roomy = serve_a_page("roomy");
	weft_handle remote, other;

	OK(weft_connect(ctx, "localhost:" CROWDED, &ep));
	OK(weft_connect(ctx, "localhost:roomy", &other));
	for (int i = 0; i < MAX_KEYS; i++)
		OK(weft_import(ctx, ep, &crowded, &remote, NULL));
	FAILS(weft_import(ctx, ep, &crowded, NULL, NULL), WEFT_R_PEER_RESOURCES);
	OK(weft_import(ctx, other, &roomy, NULL, NULL));
	OK(weft_close(ctx, remote));
	OK(weft_import(ctx, ep, &crowded, NULL, NULL));
}

SOLO_TEST(handles_end_at_their_limit)
{
	unsigned int most = query().max_handles;
	struct area area = new_area(PAGE);

	for (unsigned int i = 1; i < most; i++)
		OK(weft_grant(ctx, area.region, 0, 1, WEFT_READ, &area.grant, &area.token));
	FAILS(weft_listen(ctx, CROWDED, NULL), WEFT_R_LIMIT);
	DETAILS(WEFT_LIMIT_HANDLES, most);
	OK(weft_close(ctx, area.grant));
	OK(weft_listen(ctx, CROWDED, NULL));
}

TEST_HARNESS_MAIN
