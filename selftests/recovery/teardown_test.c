// SPDX-License-Identifier: GPL-2.0
/* Whatever dies, every request ends once and nothing stays behind. */
#include "lib/clean.h"
#include "lib/fixture.h"
#include "lib/network.h"
#include "lib/raw.h"
#include "lib/steps.h"

/* What a busy guest may add to a timeout */
#define LATE_MS scaled(1500, 6000)
#define STREAM_LEN scaled(MIB, 64 * KIB)

enum {
	RECV_ID = 1,
	RECV_IMM_ID,
	WATCH_ID,
	SEND_ID
};

/* Requests that only the end of the endpoint completes */
static void start_waiting(void)
{
	QUEUE(RECV_ID, recv, ep, weft_ptr(map_memory(PAGE), PAGE));
	QUEUE(RECV_IMM_ID, recv_imm, ep);
	START(WATCH_ID, watch, ep);
}

/* All of them end for one cause, which names the peer and is given to later ones too. */
static struct weft_status waiting_ends(void)
{
	struct weft_status cause = finish(WATCH_ID).status;

	ASSERT_TRUE(names_peer(&cause));
	ENDS(RECV_ID, cause.reason, EITHER_EFFECT);
	ENDS(RECV_IMM_ID, cause.reason, EITHER_EFFECT);
	FAILS(weft_send(ctx, ep, NOTHING), cause.reason);
	return cause;
}

static void waiting_ends_with(int reason)
{
	struct weft_status cause = waiting_ends();

	STATUS_IS(&cause, reason, EITHER_EFFECT);
	if (reason == WEFT_R_PEER_TIMEOUT)
		ASSERT_LE(SHORT_TIMEOUT_MS, cause.detail[2]);
}

/* This side may learn that the other has given up before its own time is over. */
static void check_link_broke(struct weft_status cause)
{
	if (cause.reason != WEFT_R_PEER_TIMEOUT)
		STATUS_IS(&cause, WEFT_R_DISCONNECTED, EITHER_EFFECT);
}

static void queue_traffic(const struct area *area)
{
	for (int i = 0; i < 32; i++) {
		QUEUE(SEND_ID, write, area->remote, 0, whole(area));
		QUEUE(SEND_ID, read, area->remote, 0, whole(area));
	}
	OK(weft_submit(ctx));
}

static void die_amid_transfers(void)
{
	struct area area;

	ctx = new_context();
	ep = connect_pair();
	area = share(STREAM_LEN, ALL_RIGHTS);
	ASSERT_LT(clean_pages, pinned_pages());
	pair_barrier();
	queue_traffic(&area);
	SUCCEEDS(SEND_ID);
	raise(SIGKILL);
}

NODE_TEST(sigkill_amid_transfers_reaches_the_peer_and_unpins)
{
	struct weft_status status;
	struct area area;
	pid_t child;

	start_clean();
	if (pair_rank()) {
		child = spawn();
		if (!child)
			die_amid_transfers();
		ASSERT_EQ(128 + SIGKILL, child_status(child));
		/* With the peer's side of everything still open */
		EVENTUALLY(pinned_pages() <= clean_pages);
	} else {
		ep = connect_pair();
		area = share(STREAM_LEN, ALL_RIGHTS);
		start_waiting();
		status = stream_until_failure(WEFT_OP_WRITE, area.remote, whole(&area));
		STATUS_IS(&status, WEFT_R_PEER_EXITED, EITHER_EFFECT);
		waiting_ends_with(WEFT_R_PEER_EXITED);
	}
	end_clean();
}

static void die_amid_a_message(size_t len)
{
	struct area area;

	ctx = new_context();
	ep = connect_pair();
	area = new_area(len);
	area.data[0] = 1;
	START(SEND_ID, send, ep, whole(&area));
	/* The receiver has seen the first byte. */
	pair_barrier();
	raise(SIGKILL);
}

NODE_TEST(sigkill_amid_a_message_ends_its_receive)
{
	const size_t len = scaled(64 * MIB, 16 * MIB);
	struct weft_cqe cqe;
	struct area area;
	pid_t child;

	start_clean();
	if (pair_rank()) {
		child = spawn();
		if (!child)
			die_amid_a_message(len);
		ASSERT_EQ(128 + SIGKILL, child_status(child));
	} else {
		ep = connect_pair();
		area = new_area(len);
		START(RECV_ID, recv, ep, whole(&area));
		EVENTUALLY(__atomic_load_n(area.data, __ATOMIC_RELAXED));
		pair_barrier();
		cqe = finish(RECV_ID);
		memset(area.data, CANARY, len);
		/* A fast link may have beaten the signal. */
		if (cqe.status.error)
			STATUS_IS(&cqe.status, WEFT_R_PEER_EXITED, WEFT_MAYBE_EFFECT);
		FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_EXITED, EITHER_EFFECT);
		ASSERT_TRUE(all_bytes(area.data, len, CANARY));
	}
	end_clean();
}

static void exit_and_leave_the_file_open(void)
{
	weft_handle listener;

	ctx = new_context();
	ep = connect_pair();
	share(PAGE, ALL_RIGHTS);
	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	/* Not spawn(): this one must outlive its parent. The teardown ends it. */
	if (!fork())
		pause();
	_exit(0);
}

NODE_TEST(context_ends_with_its_owner_though_a_child_holds_the_file)
{
	weft_handle listener;
	pid_t owner;

	start_clean();
	if (pair_rank()) {
		owner = spawn();
		if (!owner)
			exit_and_leave_the_file_open();
		ASSERT_EQ(0, child_status(owner));
		OK(weft_listen(ctx, SERVICE, &listener));
	} else {
		ep = connect_pair();
		share(PAGE, ALL_RIGHTS);
		start_waiting();
		pair_barrier();
		waiting_ends_with(WEFT_R_PEER_EXITED);
	}
	end_clean();
}

/* Both nodes. Node 1 ends its context, whose file stays open, and node 0 sends after that. */
static void exit_with_the_file_held(void)
{
	uint8_t *posted = map_memory(PAGE);
	weft_handle listener;

	if (pair_rank()) {
		OK(weft_listen(ctx, SERVICE, &listener));
		START(RECV_ID, recv, ep, weft_ptr(posted, PAGE));
		renew_context();
		OK(weft_listen(ctx, SERVICE, &listener));
		OK(weft_close(ctx, listener));
		pair_barrier();
	} else {
		START(WATCH_ID, watch, ep);
		pair_barrier();
		/* It fails if the news has come already. */
		weft_send(ctx, ep, patterned(100, 1));
		ENDS(WATCH_ID, WEFT_R_PEER_EXITED, EITHER_EFFECT);
	}
	flush_link();
	ASSERT_TRUE(all_bytes(posted, PAGE, 0));
}

ENDPOINT_TEST(exit_ends_the_context_though_a_lease_is_mapped)
{
	struct weft_lease back;
	weft_handle lease;

	OK(weft_lend(ctx, PAGE, patience_ms(), NULL));
	pair_barrier();
	OK(weft_alloc(ctx, ep, PAGE, 0, 0, &lease));
	OK(weft_write(ctx, lease, 0, patterned(PAGE, pair_rank())));
	OK(weft_hand_back(ctx, lease, 0));
	OK(weft_recv_lease(ctx, ep, &back));
	pair_barrier();

	exit_with_the_file_held();
	ASSERT_TRUE(has_pattern(back.data, PAGE, !pair_rank()));
	MUST(!munmap(back.data, PAGE));
	if (pair_rank())
		EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(exit_ends_the_context_though_a_child_holds_the_file)
{
	pid_t holder = spawn();

	if (!holder) {
		pause();
		_exit(0);
	}
	exit_with_the_file_held();
	kill(holder, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(holder));
}

ENDPOINT_TEST(forked_child_cannot_end_the_context)
{
	pid_t child = spawn();

	if (!child) {
		REFUSED(weft_fd(ctx), WEFT_IOC_END, &ARG(weft_end_arg), WEFT_R_NOT_OWNER);
		weft_exit(ctx);
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));
	still_works();
}

NODE_TEST(idle_link_lives_on_heartbeats)
{
	connect_with_short_timeout();
	START(WATCH_ID, watch, ep);
	sleep_ms(SHORT_TIMEOUT_MS * 5 / 2);
	still_works();
	OK(weft_cancel(ctx, WATCH_ID));
	ENDS(WATCH_ID, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	end_clean();
}

/* Node 0 makes node 1 fall silent, and has only receives waiting. */
static void silence_node1(const char *command, const char *undo)
{
	uint64_t limit;

	connect_with_short_timeout();
	share(PAGE, ALL_RIGHTS);
	start_waiting();
	pair_barrier();
	if (pair_rank()) {
		check_link_broke(waiting_ends());
	} else {
		undo_later("%s", undo);
		shell("%s", command);
		limit = now_ms() + SHORT_TIMEOUT_MS + LATE_MS;
		waiting_ends_with(WEFT_R_PEER_TIMEOUT);
		ASSERT_GT(limit, now_ms());
		undo_last();
	}
	end_clean();
}

NODE_TEST(frozen_peer_times_out_an_idle_receiver)
{
	silence_node1("vmctl freeze node1", "vmctl thaw node1");
}

NODE_TEST(pulled_cable_times_out_an_idle_receiver)
{
	silence_node1("vmctl cable node1 0 down", "vmctl cable node1 0 up");
}

NODE_TEST(frozen_peer_times_out_transfers_on_the_wire)
{
	struct area area;

	connect_with_short_timeout();
	area = share(STREAM_LEN, ALL_RIGHTS);
	start_waiting();
	pair_barrier();
	if (pair_rank()) {
		check_link_broke(waiting_ends());
	} else {
		undo_later("vmctl thaw node1");
		shell("vmctl freeze node1");
		queue_traffic(&area);
		for (int i = 0; i < 64; i++)
			ENDS(SEND_ID, WEFT_R_PEER_TIMEOUT, EITHER_EFFECT);
		waiting_ends_with(WEFT_R_PEER_TIMEOUT);
		undo_last();
	}
	end_clean();
}

NODE_TEST(link_that_takes_longer_than_the_timeout_to_drain_stays_up)
{
	const int writes = scaled(80, 64);
	struct area area;

	set_parameter_text("strategy", "throughput");
	set_parameter("window_kib", writes * STREAM_LEN / KIB);
	connect_with_short_timeout();
	area = share(STREAM_LEN, ALL_RIGHTS);
	for (int i = 0; pair_rank() && i < writes; i++)
		QUEUE(SEND_ID, write, area.remote, 0, whole(&area));
	for (int i = 0; pair_rank() && i < writes; i++)
		SUCCEEDS(SEND_ID);
	pair_barrier();
	still_works();
	end_clean();
}

static void remove_device_under_traffic(const struct area *area)
{
	struct weft_status status;
	char why[WEFT_ERROR_SIZE];
	weft_handle endpoint, listener;

	pair_barrier();
	queue_traffic(area);
	/* The removal does not wait for this context to let go. */
	cause_fault(DELETED_DEVICE, 0);
	for (int i = 0; i < 64; i++) {
		status = finish(SEND_ID).status;
		if (status.error)
			STATUS_IS(&status, WEFT_R_PEER_TIMEOUT, EITHER_EFFECT);
	}
	waiting_ends_with(WEFT_R_PEER_TIMEOUT);

	ASSERT_EQ(0, query().devices);
	ASSERT_EQ(-ENODEV, weft_probe(why, sizeof(why)));
	FAILS(weft_connect(ctx, peer_service(SERVICE), &endpoint), WEFT_R_NO_DEVICE);
	OK(weft_listen(ctx, SERVICE, &listener));
	undo_last();
	EVENTUALLY(!weft_probe(why, sizeof(why)));
}

NODE_TEST(device_that_stays_away_times_the_link_out_and_can_be_added_again)
{
	struct area area;

	connect_with_short_timeout();
	area = share(STREAM_LEN, ALL_RIGHTS);
	start_waiting();
	if (pair_rank()) {
		check_link_broke(stream_until_failure(WEFT_OP_WRITE, area.remote, whole(&area)));
		check_link_broke(waiting_ends());
	} else {
		remove_device_under_traffic(&area);
	}
	end_clean();
}

ENDPOINT_TEST(rmmod_is_refused_while_the_device_is_open)
{
	undo_later("modprobe weft");
	ASSERT_NE(0, shell_status("rmmod weft 2>/dev/null"));
	still_works();
}

NODE_TEST(rmmod_takes_a_lingering_link_down)
{
	char why[WEFT_ERROR_SIZE];

	connect_with_short_timeout();
	set_parameter("linger_ms", 600000);
	share(PAGE, ALL_RIGHTS);
	weft_exit(ctx);
	if (!pair_rank()) {
		ASSERT_LT(0, device_objects("qp"));
		undo_later("modprobe weft");
		/* A context's last worker may hold the module for a moment. */
		EVENTUALLY(!shell_status("rmmod weft 2>/dev/null"));
		ASSERT_EQ(0, device_objects("qp") + device_objects("pd") + device_objects("mr"));
		ASSERT_EQ(-ENOENT, weft_probe(why, sizeof(why)));
		undo_last();
	}
	/* On node 1 too, although it would have kept the link for minutes */
	EVENTUALLY(device_objects("qp") == 0);
	ctx = new_context();
	end_clean();
}

TEST_HARNESS_MAIN
