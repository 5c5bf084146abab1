// SPDX-License-Identifier: MIT
/* The rings while a polling thread takes entries too, against the fake device. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "fake.h"
#include "host.h"

#define SQ 4
#define CQ 8

static void prepare(struct weft *ctx, uint64_t first, int count)
{
	while (count--)
		weft_get_sqe(ctx)->user_data = first++;
}

TEST(post_shows_the_thread_only_what_came_before)
{
	struct weft *ctx = fake_open(SQ, CQ, WEFT_SETUP_POLL);

	prepare(ctx, 1, 2);
	EXPECT_EQ(2, weft_post(ctx));
	EXPECT_EQ(0, weft_post(ctx));
	prepare(ctx, 3, 1);
	fake_poll();
	EXPECT_EQ(2, weft_reap(ctx, NULL, CQ));
	EXPECT_EQ(1, weft_post(ctx));
	fake_poll();
	EXPECT_EQ(1, weft_reap(ctx, NULL, CQ));
	EXPECT_EQ(0, fake.ioctls);
}

TEST(post_without_a_thread_is_refused_and_loses_nothing)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	prepare(ctx, 1, 2);
	EXPECT_FAILS(ctx, weft_post(ctx), EBADFD, WEFT_R_NOT_SET_UP);
	EXPECT_HAS(weft_error(ctx), "WEFT_SETUP_POLL");
	EXPECT_EQ(2, weft_submit(ctx));
}

TEST(completion_frees_its_entry_before_the_head_moves)
{
	struct weft *ctx = fake_open(SQ, CQ, WEFT_SETUP_POLL);

	fake.head_lags = true;
	prepare(ctx, 1, SQ);
	EXPECT_EQ(SQ, weft_post(ctx));
	EXPECT_EQ(NULL, weft_get_sqe(ctx));
	fake_poll();
	EXPECT_EQ(SQ, weft_reap(ctx, NULL, CQ));
	for (int i = 0; i < SQ; i++)
		EXPECT_NE(NULL, weft_get_sqe(ctx));
	EXPECT_EQ(NULL, weft_get_sqe(ctx));
}

TEST(published_request_is_cancelled_not_withdrawn)
{
	struct weft *ctx = fake_open(SQ, CQ, WEFT_SETUP_POLL);

	fake.refuse_enter = ENOMEM;
	EXPECT_EQ(-ENOMEM, weft_watch(ctx, 1));
	EXPECT_EQ(1, fake.rings->sq_tail);
	EXPECT_EQ(1, fake.rings->cq_head);
	EXPECT_EQ(0, fake.in_flight);
}

static void allow_only_exit(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		abort();
}

/* Returns how many completions came, over full and empty rings alike. */
static int drive(struct weft *ctx)
{
	struct weft_cqe cqes[CQ];
	int count = 0;

	for (int round = 0; round < 10; round++) {
		while (weft_get_sqe(ctx))
			weft_post(ctx);
		count += weft_reap(ctx, cqes, CQ);
		fake_poll();
		count += weft_reap(ctx, cqes, CQ);
	}
	return count;
}

TEST(get_post_and_reap_make_no_system_call)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct weft *ctx = fake_open(SQ, CQ, WEFT_SETUP_POLL);

		allow_only_exit();
		_exit(drive(ctx));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(W_EXITCODE(10 * SQ, 0), status);
}

static void *poll_until(void *stop)
{
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		fake_poll();
		sched_yield();
	}
	return NULL;
}

TEST(calls_that_move_completions_lose_none_to_the_thread)
{
	struct weft *ctx = fake_open(SQ, CQ, WEFT_SETUP_POLL);
	static bool stop;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, poll_until, &stop));
	for (uint64_t first = 0; first < 400000; first += 4) {
		const uint64_t middle = first + 1;
		struct weft_cqe cqes[CQ];

		prepare(ctx, first, 3);
		ASSERT_EQ(3, weft_post(ctx));
		ASSERT_EQ(0, weft_close(ctx, 1));
		prepare(ctx, first + 3, 1);
		ASSERT_EQ(1, weft_post(ctx));
		ASSERT_EQ(0, weft_wait_for(ctx, &middle, NULL, 1, WEFT_FOREVER));
		ASSERT_EQ(3, weft_wait(ctx, cqes, 3, CQ, WEFT_FOREVER));
		ASSERT_EQ(first, cqes[0].user_data);
		ASSERT_EQ(first + 2, cqes[1].user_data);
		ASSERT_EQ(first + 3, cqes[2].user_data);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
