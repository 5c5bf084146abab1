// SPDX-License-Identifier: GPL-2.0
/* The same-node path. The suite "local" also runs most other tests over it. */
#include <netinet/in.h>

#include "lib/fixture.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define LEN scaled(LONG_LEN, 40000)

/*
 * These act on @from and see the effect on @to. That is one context's two ends of a
 * connection, or the same end twice while the other side does likewise.
 */
static void one_sided(weft_handle from, weft_handle to)
{
	struct area target = new_area(LEN + 8), copy = new_area(LEN);
	weft_handle remote, slice;
	uint64_t value;

	publish(&target, "target", ALL_RIGHTS);
	OK(weft_send(ctx, to, weft_ptr(&target.token, sizeof(target.token))));
	OK(weft_recv(ctx, from, weft_ptr(&copy.token, sizeof(copy.token)), NULL));
	OK(weft_import(ctx, from, &copy.token, &remote, NULL));
	OK(weft_slice(ctx, look_up(from, "target"), 8, LEN, 0, &slice));

	OK(weft_write(ctx, slice, 0, patterned(LEN, 1)));
	OK(weft_read(ctx, remote, 8, whole(&copy)));
	ASSERT_TRUE(has_pattern(copy.data, LEN, 1));
	OK(weft_swap(ctx, remote, 0, 8, 5, NULL));
	OK(weft_fetch_add(ctx, remote, 0, 4, 2, NULL));
	OK(weft_cas(ctx, remote, 0, 8, 7, 9, &value));
	ASSERT_EQ(7, value);
	OK(weft_write_imm(ctx, remote, 8, patterned(LEN, 2), 42));

	OK(weft_recv_imm(ctx, to, &value, NULL));
	ASSERT_EQ(42, value);
	ASSERT_EQ(9, target.data[0]);
	ASSERT_TRUE(has_pattern(target.data + 8, LEN, 2));
	OK(weft_revoke(ctx, target.grant));
	OK(weft_send(ctx, to, NOTHING));
	OK(weft_recv(ctx, from, NOTHING, NULL));
	FAILS(weft_write(ctx, slice, 0, whole(&copy)), WEFT_R_REVOKED);
}

static void two_sided(weft_handle from, weft_handle to)
{
	struct area in = new_area(LEN);
	const struct weft_buf halves[] = { area_part(&in, 0, 4097, true),
					   area_part(&in, 4097, LEN - 4097, false) };
	struct weft_message message;

	QUEUE(1, send_tag, from, patterned(LEN, 1), 1);
	QUEUE(1, send_tag, from, patterned(100, 2), 2);
	QUEUE(1, stream_send, from, patterned(LONG_LEN, 3));
	START(1, shutdown, from);
	OK(weft_probe_tag(ctx, WEFT_ANY, 2, EXACT, 0, &message));
	ASSERT_TRUE(message.source == to && message.len == 100);
	OK(weft_recv_tag(ctx, to, weft_vec(halves, 2), 1, EXACT, 0, NULL));
	ASSERT_TRUE(has_pattern(in.data, LEN, 1));
	expect_message(to, 100, 2);
	expect_stream(to, LONG_LEN, 3);
	START(2, stream_recv, to, whole(&in));
	ASSERT_EQ(WEFT_CQE_END, SUCCEEDS(2).flags);
	for (int i = 0; i < 4; i++)
		SUCCEEDS(1);
}

static void leases(weft_handle from, weft_handle to)
{
	struct weft_lease back;
	weft_handle lease;

	OK(weft_alloc(ctx, from, LEN, 0, 0, &lease));
	OK(weft_renew(ctx, lease, 0));
	OK(weft_write(ctx, lease, 0, patterned(LEN, 1)));
	OK(weft_hand_back(ctx, lease, 7));
	OK(weft_recv_lease(ctx, to, &back));
	ASSERT_TRUE(back.tag == 7 && has_pattern(back.data, LEN, 1));
	OK(weft_free_lease(ctx, &back));
}

static void every_operation(weft_handle from, weft_handle to, unsigned int path)
{
	ASSERT_EQ(path, path_of(from));
	ASSERT_EQ(path, path_of(to));
	OK(weft_lend(ctx, MIB, 10 * patience_ms(), NULL));
	one_sided(from, to);
	two_sided(from, to);
	leases(from, to);
}

SAME_NODE_TEST(every_operation_works_between_two_processes)
{
	every_operation(ep, ep, WEFT_PATH_LOCAL);
}

/* With two CPUs the waiter spins, and is quick enough to see a completion half posted. */
SAME_NODE_TEST(wait_ends_with_all_its_completions_in_the_ring)
{
	size_t rounds = sysconf(_SC_NPROCESSORS_ONLN) > 1 ? scaled(100000, 300) : 300;
	struct area area = new_area(PAGE);
	struct weft_cqe cqes[2];

	for (size_t i = 0; i < rounds; i++) {
		QUEUE(1, recv, ep, weft_in(area.region, 0, 8));
		QUEUE(2, send, ep, weft_in(area.region, 8, 8));
		ASSERT_EQ(2, weft_wait(ctx, cqes, 2, 2, patience_ms()));
	}
}

SOLO_TEST(every_operation_works_within_one_context)
{
	struct ends ends = connect_self("localhost");

	every_operation(ends.dialled, ends.accepted, WEFT_PATH_LOCAL);
}

RDMA_SOLO_TEST(context_can_reach_its_own_node_through_the_device)
{
	struct ends ends;

	REOPEN_WITH(.flags = WEFT_SETUP_NO_LOCAL);
	ends = connect_self(pair_host(pair_rank()));
	every_operation(ends.accepted, ends.dialled, WEFT_PATH_RDMA);
}

SOLO_TEST(every_address_of_the_node_takes_the_same_node_path)
{
	struct weft_endpoint_arg info = ARG(weft_endpoint_arg);
	const char *const hosts[] = {
		"127.0.0.1",
		"[::1]",
		pair_host(pair_rank()),
		pair_rank() ? "[fd77::2]" : "[fd77::1]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct ends ends = connect_self(hosts[i]);

		ASSERT_EQ(WEFT_PATH_LOCAL, path_of(ends.dialled));
		OK(weft_query_endpoint(ctx, ends.accepted, &info));
		ASSERT_EQ(WEFT_PATH_LOCAL, info.path);
		ASSERT_EQ(0, memcmp(info.peer.ip, &in6addr_loopback, sizeof(info.peer.ip)));
	}
}

SOLO_TEST(listener_refuses_and_closes_connections_as_it_does_for_other_nodes)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE, .backlog = 1);
	struct weft *other = new_context();
	weft_handle refused;

	FAILS(weft_connect(ctx, "localhost:" SERVICE, &refused), WEFT_R_NO_SERVICE);
	ACCEPTED(weft_fd(other), WEFT_IOC_LISTEN, &listen);
	OK(weft_connect(ctx, "localhost:" SERVICE, &ep));
	FAILS(weft_connect(ctx, "localhost:" SERVICE, &refused), WEFT_R_BACKLOG);
	OK(weft_send(ctx, ep, patterned(100, 1)));
	ASSERT_EQ(0, weft_close(other, listen.handle));
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
}

SOLO_TEST(requests_that_gave_up_have_no_effect)
{
	struct ends ends = connect_self("localhost");
	struct area in = new_area(LEN);

	QUEUE(1, send, ends.dialled, patterned(LEN, 1));
	QUEUE(1, recv, ends.dialled, whole(&in));
	QUEUE(1, stream_recv, ends.dialled, whole(&in));
	QUEUE(2, send, ends.dialled, patterned(LEN, 2))->deadline = weft_deadline(50);
	ENDS(2, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
	OK(weft_cancel(ctx, 1));
	for (int i = 0; i < 3; i++)
		ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);

	OK(weft_send(ctx, ends.dialled, patterned(10, 3)));
	OK(weft_send(ctx, ends.accepted, patterned(10, 4)));
	expect_message(ends.accepted, 10, 3);
	expect_message(ends.dialled, 10, 4);
	ASSERT_TRUE(all_bytes(in.data, in.len, 0));
}

SOLO_TEST(cancelled_read_leaves_its_buffer_alone)
{
	struct area target = new_area(scaled(16 * MIB, 2 * MIB));
	struct ends ends = connect_self("localhost");
	uint8_t *copy = map_memory(target.len);
	struct weft_status status;
	weft_handle remote;

	publish(&target, "target", WEFT_READ);
	remote = look_up(ends.dialled, "target");
	START(1, read, remote, 0, weft_ptr(copy, target.len));
	/* The copy may have been made already. */
	weft_cancel(ctx, 1);
	status = finish(1).status;
	memset(copy, CANARY, target.len);
	if (status.error)
		STATUS_IS(&status, WEFT_R_CANCELLED, EITHER_EFFECT);
	OK(weft_read(ctx, remote, 0, weft_ptr(map_memory(target.len), target.len)));
	ASSERT_TRUE(all_bytes(copy, target.len, CANARY));
}

SOLO_TEST(stream_of_gigabytes_between_regions_meets_its_deadline)
{
	static struct weft_buf list[WEFT_MAX_VECTOR];
	const struct weft_buf all = weft_vec(list, WEFT_MAX_VECTOR);
	struct ends ends = connect_self("localhost");
	struct area area = new_area(4 * MIB);
	uint64_t deadline, sent, received;
	struct weft_sqe *receive;

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = whole(&area);
	deadline = weft_deadline(scaled(100, 500));
	QUEUE(1, stream_send, ends.dialled, all)->deadline = deadline;
	receive = QUEUE(2, stream_recv, ends.accepted, all);
	receive->flags = WEFT_SQE_WAITALL;
	receive->deadline = deadline;
	sent = ENDS(1, WEFT_R_DEADLINE, EITHER_EFFECT).len;
	received = ENDS(2, WEFT_R_DEADLINE, EITHER_EFFECT).len;

	/* What the receive left is still there. */
	START(3, shutdown, ends.dialled);
	QUEUE(4, stream_recv, ends.accepted, whole(&area))->flags = WEFT_SQE_WAITALL;
	ASSERT_EQ(sent - received, SUCCEEDS(4).len);
	SUCCEEDS(3);
}

/* Leaves a grant, a lease, an eager message and a long one, and waits to be killed. */
static _Noreturn void be_the_victim(void)
{
	struct area area;
	weft_handle lease;

	ctx = new_context();
	OK(weft_connect(ctx, "localhost:" SERVICE, &ep));
	area = new_area(LEN);
	publish(&area, "victim", ALL_RIGHTS);
	OK(weft_alloc(ctx, ep, PAGE, 0, 0, &lease));
	QUEUE(1, send_tag, ep, patterned(LEN, 1), 1);
	OK(weft_send_tag(ctx, ep, patterned(100, 2), 2, 0));
	for (;;)
		pause();
}

SOLO_TEST(death_of_the_peer_ends_every_request_and_frees_its_leases)
{
	weft_handle listener, remote;
	uint64_t on_lease;
	pid_t victim;

	OK(weft_lend(ctx, MIB, 10 * patience_ms(), NULL));
	OK(weft_listen(ctx, SERVICE, &listener));
	victim = spawn();
	if (!victim)
		be_the_victim();
	OK(weft_accept(ctx, listener, &ep));
	OK(weft_probe_tag(ctx, ep, 2, EXACT, 0, NULL));
	remote = look_up(ep, "victim");
	QUEUE(1, watch, ep);
	QUEUE(1, recv_tag, ep, NOTHING, 3, EXACT);
	QUEUE(1, recv_imm, ep);
	QUEUE(1, recv_lease, ep);
	QUEUE(1, stream_recv, ep, patterned(10, 0));
	QUEUE(1, stream_send, ep, patterned(LONG_LEN, 0));
	START(1, send, ep, patterned(LEN, 0));

	kill(victim, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(victim));
	for (int i = 0; i < 7; i++)
		ENDS(1, WEFT_R_PEER_EXITED, EITHER_EFFECT);
	FAILS(weft_write(ctx, remote, 0, patterned(10, 0)), WEFT_R_PEER_EXITED);
	/* It uses up the long message, whose data went with the sender. */
	START(1, recv_tag, ep, patterned(LEN, 0), 1, EXACT);
	ENDS(1, WEFT_R_PEER_EXITED, WEFT_MAYBE_EFFECT);
	expect_message(ep, 100, 2);
	EVENTUALLY(!OK(weft_lend(ctx, MIB, 0, &on_lease)) && !on_lease);
	EVENTUALLY(pinned_bytes() == 0);
}

TEST_HARNESS_MAIN
