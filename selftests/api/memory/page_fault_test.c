// SPDX-License-Identifier: GPL-2.0
/* Page faults on plain pointers that nobody serves */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/fixture.h"
#include "lib/steps.h"

#define SHORT_LEN 100
/* Time for what must not happen. A slow node can only miss a defect. */
#define QUIET_MS scaled(150, 600)
/* Where a child keeps its trap for the parent to take */
#define TRAP_FD 100

/* Whoever touches the fresh @page sticks until the result is closed, and then finds zeroes. */
static int set_trap(void *page)
{
	int trap = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register missing = {
		.range = { (uintptr_t)page, PAGE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};

	MUST(trap >= 0);
	MUST(!ioctl(trap, UFFDIO_API, &api));
	MUST(!ioctl(trap, UFFDIO_REGISTER, &missing));
	return trap;
}

/* Until then the caller must stay out of the module, or it might take the fault itself. */
static void await_fault(int trap)
{
	struct pollfd fault = { .fd = trap, .events = POLLIN };

	ASSERT_EQ(1, poll(&fault, 1, patience_ms()));
	ASSERT_EQ(POLLIN, fault.revents);
}

static void *serve_once_the_peer_has_heard(void *trap)
{
	pair_barrier();
	sleep_ms(QUIET_MS);
	close(*(int *)trap);
	return NULL;
}

static void exit_with_copies_due(void)
{
	uint8_t *stuck = map_memory(PAGE), *behind = map_memory(PAGE);
	int trap = set_trap(stuck);
	pthread_t server;

	QUEUE(1, recv, ep, weft_ptr(stuck, PAGE));
	START(2, recv, ep, weft_ptr(behind, PAGE));
	pair_barrier();
	await_fault(trap);
	/* The third message needs no copy, and shows that the second has come. */
	OK(weft_recv(ctx, ep, NOTHING, NULL));
	ASSERT_FALSE(stray_completion());

	ASSERT_EQ(0, pthread_create(&server, NULL, serve_once_the_peer_has_heard, &trap));
	weft_exit(ctx);
	memset(behind, CANARY, PAGE);
	memset(stuck, CANARY, PAGE);
	ASSERT_EQ(0, pthread_join(server, NULL));
	sleep_ms(QUIET_MS);
	ASSERT_TRUE(all_bytes(behind, PAGE, CANARY));
	ASSERT_TRUE(all_bytes(stuck, PAGE, CANARY));
	ctx = new_context();
}

ENDPOINT_TEST(nothing_is_copied_to_a_pointer_after_exit_returns)
{
	if (pair_rank()) {
		exit_with_copies_due();
		return;
	}
	pair_barrier();
	OK(weft_send(ctx, ep, patterned(SHORT_LEN, 1)));
	OK(weft_send(ctx, ep, patterned(SHORT_LEN, 2)));
	OK(weft_send(ctx, ep, NOTHING));
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_EXITED, EITHER_EFFECT);
	pair_barrier();
}

/* A polling thread sticks as it takes a send, and a worker as it fills a receive. */
static _Noreturn void get_stuck_and_stop(bool polled)
{
	uint8_t *page = map_memory(PAGE);
	weft_handle listener;

	REOPEN_WITH(.flags = polled ? WEFT_SETUP_POLL : 0);
	ep = connect_pair();
	OK(weft_listen(ctx, SERVICE, &listener));
	MUST(dup2(set_trap(page), TRAP_FD) == TRAP_FD);
	if (polled) {
		QUEUE(1, send, ep, weft_ptr(page, SHORT_LEN));
		OK(weft_post(ctx));
	} else {
		START(1, recv, ep, weft_ptr(page, PAGE));
	}
	pair_barrier();
	await_fault(TRAP_FD);
	raise(SIGSTOP);
	_exit(0);
}

static int take_trap(pid_t child)
{
	int process = syscall(SYS_pidfd_open, child, 0);
	int trap;

	MUST(process >= 0);
	trap = syscall(SYS_pidfd_getfd, process, TRAP_FD, 0);
	MUST(trap >= 0);
	close(process);
	return trap;
}

static void kill_while_stuck(bool polled)
{
	pid_t victim = spawn();
	weft_handle listener;
	int trap;

	if (!victim)
		get_stuck_and_stop(polled);
	await_stop(victim);
	trap = take_trap(victim);
	kill(victim, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(victim));
	OK(weft_listen(ctx, SERVICE, &listener));
	/* The peer has heard. */
	pair_barrier();
	close(trap);
}

static void outlive_stuck_peer(bool polled)
{
	ep = connect_pair();
	START(1, watch, ep);
	pair_barrier();
	if (!polled)
		OK(weft_send(ctx, ep, patterned(SHORT_LEN, 1)));
	ENDS(1, WEFT_R_PEER_EXITED, EITHER_EFFECT);
	pair_barrier();
}

NODE_TEST(context_ends_with_its_process_though_a_worker_is_stuck)
{
	if (pair_rank())
		kill_while_stuck(false);
	else
		outlive_stuck_peer(false);
}

NODE_TEST(context_ends_with_its_process_though_its_polling_thread_is_stuck)
{
	if (pair_rank())
		kill_while_stuck(true);
	else
		outlive_stuck_peer(true);
}

/* More than all the PULLs of a link cover */
#define STUCK_LEN scaled(16 * MIB, 9 * MIB)

static void send_beside_a_stuck_send(void)
{
	uint8_t *data = map_memory(STUCK_LEN);
	struct weft *stuck = ctx;
	int trap = set_trap(data);

	fill(data + PAGE, STUCK_LEN - PAGE, 1);
	START(1, send, ep, weft_ptr(data, STUCK_LEN));
	pair_barrier();
	await_fault(trap);

	ctx = new_context();
	exchange(connect_from(0), LONG_LEN);
	pair_barrier();
	weft_exit(ctx);
	ctx = stuck;
	close(trap);
	ASSERT_EQ(STUCK_LEN, SUCCEEDS(1).len);
}

static void receive_beside_a_stuck_send(void)
{
	struct area in = new_area(STUCK_LEN);

	memset(in.data, CANARY, PAGE);
	pair_barrier();
	START(1, recv, ep, whole(&in));

	exchange(connect_from(0), LONG_LEN);
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	ASSERT_EQ(STUCK_LEN, SUCCEEDS(1).len);
	ASSERT_TRUE(all_bytes(in.data, PAGE, 0));
	ASSERT_TRUE(has_pattern(in.data + PAGE, STUCK_LEN - PAGE, 1));
}

NODE_TEST(stuck_sender_stops_no_long_message_of_another_context)
{
	/* One context dials both endpoints, so they share a link on the same-node path too. */
	ep = connect_from(0);
	if (pair_rank())
		send_beside_a_stuck_send();
	else
		receive_beside_a_stuck_send();
}

TEST_HARNESS_MAIN
