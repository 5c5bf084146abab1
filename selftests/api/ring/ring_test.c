// SPDX-License-Identifier: GPL-2.0
/* Submitting, reaping and every way to wait */
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "lib/fixture.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define SHORT_MS 50

static void push_nop(struct raw *raw, uint64_t id)
{
	raw_push(raw, (struct weft_sqe){ .opcode = WEFT_OP_NOP, .user_data = id });
}

static void pop_nop(struct raw *raw, uint64_t id)
{
	struct weft_cqe cqe = raw_pop(raw);

	ASSERT_EQ(id, cqe.user_data);
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
}

/* Request @id is an accept that nobody will ever satisfy. */
static void start_endless(uint64_t id)
{
	static weft_handle listener;

	if (!listener)
		OK(weft_listen(ctx, "nobody-calls", &listener));
	START(id, accept, listener);
}

static void cancel_endless(uint64_t id)
{
	OK(weft_cancel(ctx, id));
	ENDS(id, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

NODE_TEST(rings_wrap_around)
{
	struct raw raw = raw_open(4, 8);
	uint64_t id;

	/* Batches of three meet the ends of the rings at every phase. */
	for (id = 0; id < 99; id += 3) {
		for (int i = 0; i < 3; i++)
			push_nop(&raw, id + i);
		raw_enter(&raw, 3);
		for (int i = 0; i < 3; i++)
			pop_nop(&raw, id + i);
	}
	ASSERT_EQ(id, raw.rings->sq_head);
	ASSERT_EQ(id, raw.rings->cq_tail);
}

NODE_TEST(full_ring_holds_entries_back_until_there_is_room)
{
	struct weft_enter_arg enter = ARG(weft_enter_arg);
	struct raw raw = raw_open(4, 4);

	for (int id = 0; id < 4; id++)
		push_nop(&raw, id);
	raw_enter(&raw, 4);
	push_nop(&raw, 4);
	DETAILS_OF(REFUSED(raw.fd, WEFT_IOC_ENTER, &enter, WEFT_R_RING_FULL), 4, 0, 4);
	ASSERT_EQ(4, raw.rings->sq_head);

	pop_nop(&raw, 0);
	raw_enter(&raw, 4);
	for (int id = 1; id < 5; id++)
		pop_nop(&raw, id);
}

NODE_TEST(cancel_works_when_the_ring_is_full)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE);
	struct weft_enter_arg enter = ARG(weft_enter_arg);
	struct weft_sqe accept = { .opcode = WEFT_OP_ACCEPT };
	struct raw raw = raw_open(4, 4);
	struct weft_cqe cqe;

	ACCEPTED(raw.fd, WEFT_IOC_LISTEN, &listen);
	for (accept.handle = listen.handle; accept.user_data < 4; accept.user_data++)
		raw_push(&raw, accept);
	raw_enter(&raw, 0);
	push_nop(&raw, 4);
	DETAILS_OF(REFUSED(raw.fd, WEFT_IOC_ENTER, &enter, WEFT_R_RING_FULL), 4, 4, 0);

	ACCEPTED(raw.fd, WEFT_IOC_CANCEL, &ARG(weft_cancel_arg, .user_data = 2));
	raw_enter(&raw, 1);
	cqe = raw_pop(&raw);
	ASSERT_EQ(2, cqe.user_data);
	STATUS_IS(&cqe.status, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	raw_enter(&raw, 1);
	pop_nop(&raw, 4);
}

NODE_TEST(impossible_indices_are_refused)
{
	struct weft_enter_arg enter = ARG(weft_enter_arg);
	struct raw raw = raw_open(4, 8);

	raw.rings->sq_tail = 5;
	DETAILS_OF(REFUSED(raw.fd, WEFT_IOC_ENTER, &enter, WEFT_R_RING_INDEX), 0, 5, 4);
	raw.rings->sq_tail = UINT32_MAX;
	REFUSED(raw.fd, WEFT_IOC_ENTER, &enter, WEFT_R_RING_INDEX);
	raw.rings->sq_tail = 0;

	push_nop(&raw, 7);
	raw.rings->cq_head = 1;
	DETAILS_OF(REFUSED(raw.fd, WEFT_IOC_ENTER, &enter, WEFT_R_RING_INDEX), 1, 0, 8);
	raw.rings->cq_head = 0;
	raw_enter(&raw, 1);
	pop_nop(&raw, 7);
}

NODE_TEST(kernel_does_not_trust_its_own_indices_in_the_mapping)
{
	struct raw raw = raw_open(4, 4);

	raw.rings->sq_head = 12345;
	raw.rings->cq_tail = 54321;
	push_nop(&raw, 7);
	raw_enter(&raw, 1);
	ASSERT_EQ(1, raw.rings->sq_head);
	ASSERT_EQ(1, raw.rings->cq_tail);
	pop_nop(&raw, 7);
}

NODE_TEST(unknown_opcode_gets_a_completion)
{
	struct weft_cqe cqe;

	QUEUE(1, nop)->opcode = 200;
	START(2, nop);
	cqe = ENDS(1, WEFT_R_OPCODE, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, 200);
	ASSERT_EQ(200, cqe.opcode);
	SUCCEEDS(2);
}

static void field_must_be_zero(struct weft_sqe *sqe, size_t offset)
{
	struct weft_cqe cqe;

	((uint8_t *)sqe)[offset] = 1;
	OK(weft_submit(ctx));
	cqe = ENDS(1, WEFT_R_RESERVED, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, offset);
}

#define FIELD(name) offsetof(struct weft_sqe, name)

ENDPOINT_TEST(unused_and_reserved_fields_must_be_zero)
{
	static const size_t unused_by_nop[] = {
		FIELD(handle),	   FIELD(addr),	  FIELD(len),	   FIELD(region),
		FIELD(buf_flags),  FIELD(offset), FIELD(compare),  FIELD(tag),
		FIELD(tag_mask),   FIELD(value),  FIELD(out_addr), FIELD(out_len),
		FIELD(out_region), FIELD(root),	  FIELD(type),	   FIELD(reduction),
		FIELD(reserved),
	};
	weft_handle remote = share(PAGE, ALL_RIGHTS).remote;

	for (size_t i = 0; i < ARRAY_SIZE(unused_by_nop); i++)
		field_must_be_zero(QUEUE(1, nop), unused_by_nop[i]);
	field_must_be_zero(QUEUE(1, send, ep, NOTHING), FIELD(offset));
	field_must_be_zero(QUEUE(1, write, remote, 0, NOTHING), FIELD(value));
	field_must_be_zero(QUEUE(1, fetch_add, remote, 0, 8, 1), FIELD(compare));

	QUEUE(1, nop)->reserved = 1;
	OK(weft_submit(ctx));
	ENDS(1, WEFT_R_RESERVED, WEFT_NO_EFFECT);
	still_works();
}

NODE_TEST(priority_is_one_of_five)
{
	static const uint8_t unknown[] = { WEFT_PRIORITY_CRITICAL + 1, UINT8_MAX };
	struct weft_cqe cqe;

	for (int known = WEFT_PRIORITY_DEFAULT; known <= WEFT_PRIORITY_CRITICAL; known++) {
		QUEUE(1, nop)->priority = known;
		OK(weft_submit(ctx));
		SUCCEEDS(1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		QUEUE(1, nop)->priority = unknown[i];
		OK(weft_submit(ctx));
		cqe = ENDS(1, WEFT_R_VALUE, WEFT_NO_EFFECT);
		DETAILS_OF(&cqe.status, unknown[i], WEFT_PRIORITY_DEFAULT, WEFT_PRIORITY_CRITICAL);
	}
}

ENDPOINT_TEST(completion_says_what_where_and_when)
{
	uint64_t before = now_ns();
	struct weft_cqe cqe;

	START(0x0123456789abcdef, send, ep, weft_ptr("abc", 3));
	cqe = SUCCEEDS(0x0123456789abcdef);
	EXPECT_LE(before, cqe.time);
	EXPECT_GE(now_ns(), cqe.time);
	EXPECT_EQ(WEFT_OP_SEND, cqe.opcode);
	EXPECT_EQ(ep, cqe.source);
	EXPECT_EQ(3, cqe.len);
	EXPECT_EQ(0, cqe.flags | cqe.reserved0 | cqe.extra | cqe.reserved);
}

ENDPOINT_TEST(reaping_needs_no_system_call)
{
	int device = dup(weft_fd(ctx));
	struct weft_cqe cqe;
	char text[8] = "";

	START(1, recv, ep, weft_ptr(text, sizeof(text)));
	if (pair_rank()) {
		pair_barrier();
		OK(weft_send(ctx, ep, weft_ptr("late", 5)));
		cancel_endless(1);
		return;
	}
	/* From here on, no call on the library's descriptor reaches weft. */
	MUST(device >= 0 && dup2(open("/dev/null", O_RDWR), weft_fd(ctx)) >= 0);
	pair_barrier();
	EVENTUALLY(OK(weft_reap(ctx, &cqe, 1)));
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	ASSERT_STREQ("late", text);
}

static bool readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1 && wanted.revents & POLLIN;
}

NODE_TEST(file_is_readable_while_a_completion_is_unread)
{
	start_endless(1);
	ASSERT_FALSE(readable(weft_fd(ctx), 0));
	OK(weft_cancel(ctx, 1));
	ASSERT_TRUE(readable(weft_fd(ctx), patience_ms()));
	ASSERT_TRUE(readable(weft_fd(ctx), 0));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ASSERT_FALSE(readable(weft_fd(ctx), 0));
}

NODE_TEST(eventfd_is_signalled_until_it_is_removed)
{
	int fd = eventfd(0, 0);
	eventfd_t count;

	OK(weft_set_eventfd(ctx, fd));
	ASSERT_FALSE(readable(fd, 0));
	START(1, nop);
	ASSERT_TRUE(readable(fd, patience_ms()));
	SUCCEEDS(1);

	OK(weft_set_eventfd(ctx, -1));
	MUST(!eventfd_read(fd, &count));
	START(2, nop);
	SUCCEEDS(2);
	ASSERT_FALSE(readable(fd, 0));
}

/* Edge-triggered, so that no second look makes up for a lost wake-up */
static int epoll_on(int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

static void receive_through(int epoll)
{
	struct epoll_event event;
	struct weft_cqe cqe;

	START(1, recv, ep, NOTHING);
	do {
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, patience_ms()));
	} while (!OK(weft_reap(ctx, &cqe, 1)));
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
}

static void ping_pong_through(int fd)
{
	int epoll = epoll_on(fd);

	for (size_t turn = 0; turn < scaled(600, 100); turn++) {
		if (turn % 2 == pair_rank())
			OK(weft_send(ctx, ep, NOTHING));
		else
			receive_through(epoll);
	}
}

ENDPOINT_TEST(epoll_loses_no_wakeup)
{
	ping_pong_through(weft_fd(ctx));
}

ENDPOINT_TEST(eventfd_loses_no_wakeup)
{
	int fd = eventfd(0, 0);

	OK(weft_set_eventfd(ctx, fd));
	ping_pong_through(fd);
}

/*
 * The whole node's, interrupts included, as the timer's ticks sample it. A stall
 * of the host adds at most one tick; the scheduler's clocks would bill all of it.
 */
static long busy_ms(void)
{
	return file_number("/sys/fs/cgroup/cpu.stat", "usage_usec ") / 1000;
}

static long context_switches(void)
{
	return file_number("/proc/stat", "ctxt ");
}

#define LATE_MS 5000

ENDPOINT_TEST(waiting_in_epoll_costs_under_one_percent)
{
	/* The sanitizer kernel's own housekeeping costs more than that. */
	const long slack = scaled(1, 10);
	int epoll = epoll_on(weft_fd(ctx));
	long busy, switches;

	pair_barrier();
	if (pair_rank()) {
		sleep_ms(LATE_MS);
		OK(weft_send(ctx, ep, NOTHING));
		return;
	}
	switches = context_switches();
	busy = busy_ms();
	receive_through(epoll);
	ASSERT_GT(slack * LATE_MS / 100, busy_ms() - busy);
	/* Polling from a timer could hide between the ticks, but takes two switches each time. */
	ASSERT_GT(slack * LATE_MS / 5, context_switches() - switches);
}

static void ignore(int signal)
{
}

NODE_TEST(signal_interrupts_a_wait)
{
	struct weft_enter_arg enter = ARG(weft_enter_arg, .min_complete = 1,
					  .deadline = weft_deadline(patience_ms()));
	struct sigaction action = { .sa_handler = ignore };
	weft_handle listener, endpoint;
	struct weft_cqe cqe;
	pid_t child;

	MUST(!sigaction(SIGUSR1, &action, NULL));
	OK(weft_listen(ctx, SERVICE, &listener));
	start_endless(1);
	child = spawn();
	if (!child) {
		while (!kill(getppid(), SIGUSR1))
			sleep_ms(SHORT_MS);
		_exit(0);
	}
	REFUSED(weft_fd(ctx), WEFT_IOC_ENTER, &enter, WEFT_R_INTERRUPTED);
	FAILS(weft_wait(ctx, &cqe, 1, 1, patience_ms()), WEFT_R_INTERRUPTED);
	FAILS(weft_accept(ctx, listener, &endpoint), WEFT_R_INTERRUPTED);

	signal(SIGUSR1, SIG_IGN);
	kill(child, SIGKILL);
	child_status(child);
	cancel_endless(1);
}

static void tick_with_restart(void)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct timespec period = { .tv_nsec = SHORT_MS * NSEC_PER_MSEC };
	timer_t timer;

	MUST(!sigaction(SIGUSR1, &action, NULL));
	MUST(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	MUST(!timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL));
}

ENDPOINT_TEST(calls_go_on_after_a_restarting_signal_and_keep_their_deadlines)
{
	struct weft_group *group;
	struct weft_cqe cqe;
	int sum = 1;

	if (pair_rank())
		sleep_ms(5 * SHORT_MS);
	else
		tick_with_restart();
	group = join_pair();
	if (pair_rank())
		sleep_ms(5 * SHORT_MS);
	OK(weft_all_reduce(group, weft_ptr(&sum, 4), weft_ptr(&sum, 4), WEFT_I32, WEFT_SUM));
	ASSERT_EQ(2, sum);

	FAILS(weft_wait(ctx, &cqe, 1, 1, 5 * SHORT_MS), WEFT_R_DEADLINE);
	weft_set_timeout(ctx, 5 * SHORT_MS);
	FAILS(weft_recv(ctx, ep, NOTHING, NULL), WEFT_R_DEADLINE);
	pair_barrier();
}

NODE_TEST(wait_times_out_and_leaves_the_request_alone)
{
	uint64_t id = 1, start = now_ms();
	struct weft_enter_arg enter = ARG(weft_enter_arg, .min_complete = 1,
					  .deadline = weft_deadline(SHORT_MS));
	struct weft_cqe cqe;

	start_endless(id);
	REFUSED(weft_fd(ctx), WEFT_IOC_ENTER, &enter, WEFT_R_DEADLINE);
	FAILS(weft_wait(ctx, &cqe, 1, 1, SHORT_MS), WEFT_R_DEADLINE);
	FAILS(weft_wait_for(ctx, &id, &cqe, 1, SHORT_MS), WEFT_R_DEADLINE);
	ASSERT_LE(start + 3UL * SHORT_MS, now_ms());
	cancel_endless(id);
}

NODE_TEST(blocking_call_times_out)
{
	weft_handle listener, endpoint;
	uint64_t start = now_ms();

	OK(weft_listen(ctx, SERVICE, &listener));
	weft_set_timeout(ctx, SHORT_MS);
	FAILS(weft_accept(ctx, listener, &endpoint), WEFT_R_DEADLINE);
	ASSERT_LE(start + SHORT_MS, now_ms());
}

NODE_TEST(wait_for_takes_only_the_requests_named)
{
	const uint64_t wanted[] = { 4, 2 };
	struct weft_cqe cqes[2];

	for (int id = 1; id <= 4; id++)
		QUEUE(id, nop);
	OK(weft_wait_for(ctx, wanted, cqes, 2, patience_ms()));
	EXPECT_EQ(4, cqes[0].user_data);
	EXPECT_EQ(2, cqes[1].user_data);
	EXPECT_EQ(1, finish_any().user_data);
	EXPECT_EQ(3, finish_any().user_data);
}

ENDPOINT_TEST(blocking_calls_keep_other_completions)
{
	char first[8] = "", second[8] = "";
	uint64_t len;

	QUEUE(1, nop);
	START(2, recv, ep, weft_ptr(first, sizeof(first)));
	OK(weft_send(ctx, ep, weft_ptr("first", 6)));
	OK(weft_send(ctx, ep, weft_ptr("second", 7)));
	OK(weft_recv(ctx, ep, weft_ptr(second, sizeof(second)), &len));
	EXPECT_EQ(1, finish_any().user_data);
	EXPECT_EQ(2, finish_any().user_data);
	EXPECT_STREQ("first", first);
	EXPECT_STREQ("second", second);
}

NODE_TEST(cancel_finds_requests_by_user_data)
{
	start_endless(1);
	start_endless(2);
	start_endless(2);
	start_endless(3);
	FAILS(weft_cancel(ctx, 9), WEFT_R_NOT_FOUND);
	DETAILS(9);

	cancel_endless(2);
	ENDS(2, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ASSERT_FALSE(stray_completion());

	OK(weft_cancel_all(ctx));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ENDS(3, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

TEST_HARNESS_MAIN
