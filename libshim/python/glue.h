/* SPDX-License-Identifier: MIT */
/* Steps that Ctrl-C must not split. In Python it can strike between any two. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weft.h>

/*
 * Of the threads that wait on a context, one sleeps in the module and the others on a
 * futex. Meanwhile nobody reaps, since that would take the completion that is to wake it.
 */
struct weft_py_waiters {
	pthread_mutex_t lock;
	uint32_t changes; /* counts the completions reaped and the sleeps ended */
	uint8_t sleeper;
	uint8_t followers;
};

/* Zeroes @sqe->user_data once the request is on the ring. */
static inline int weft_py_start(struct weft *ctx, struct weft_sqe *sqe)
{
	int room = weft_room(ctx);
	struct weft_sqe *slot = room > 0 ? weft_get_sqe(ctx) : NULL;

	if (!slot)
		return weft_last_status(ctx)->error;
	*slot = *sqe;
	sqe->user_data = 0;
	/* If this fails the entry stays, and the wait reports why. */
	weft_submit(ctx);
	return 0;
}

/* Starts nothing if a completion has been reaped since @seen. */
static inline int weft_py_start_fenced(struct weft *ctx, struct weft_sqe *sqe,
				       struct weft_py_waiters *waiters, uint32_t seen)
{
	bool changed;

	pthread_mutex_lock(&waiters->lock);
	changed = waiters->changes != seen;
	pthread_mutex_unlock(&waiters->lock);
	return changed ? 0 : weft_py_start(ctx, sqe);
}

static inline int weft_py_reap(struct weft_py_waiters *waiters, struct weft *ctx,
			       struct weft_cqe *cqe)
{
	int count;

	pthread_mutex_lock(&waiters->lock);
	count = waiters->sleeper ? 0 : weft_reap(ctx, cqe, 1);
	waiters->changes += count > 0;
	pthread_mutex_unlock(&waiters->lock);
	return count;
}

/* Both of these drop @waiters->lock. */
static inline int weft_py_follow(struct weft_py_waiters *waiters, uint32_t seen, uint64_t deadline)
{
	struct timespec until = { deadline / 1000000000, deadline % 1000000000 };

	waiters->followers = 1;
	pthread_mutex_unlock(&waiters->lock);
	syscall(SYS_futex, &waiters->changes, FUTEX_WAIT_BITSET_PRIVATE, seen,
		deadline ? &until : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
	return 0;
}

static inline int weft_py_lead(struct weft_py_waiters *waiters, int fd, uint64_t deadline)
{
	struct weft_enter_arg cmd = { .min_complete = 1, .deadline = deadline };
	int err;

	waiters->sleeper = 1;
	pthread_mutex_unlock(&waiters->lock);
	cmd.arg.size = sizeof(cmd);
	err = ioctl(fd, WEFT_IOC_ENTER, &cmd) < 0 ? errno : 0;

	pthread_mutex_lock(&waiters->lock);
	waiters->sleeper = 0;
	waiters->changes++;
	if (waiters->followers)
		syscall(SYS_futex, &waiters->changes, FUTEX_WAKE_PRIVATE, INT_MAX);
	waiters->followers = 0;
	pthread_mutex_unlock(&waiters->lock);
	return err;
}

/* Waits for a change since @seen. It leaves the context alone, for other threads to use. */
static inline int weft_py_sleep(struct weft_py_waiters *waiters, uint32_t seen, int fd,
				uint64_t deadline)
{
	pthread_mutex_lock(&waiters->lock);
	if (waiters->changes != seen)
		return pthread_mutex_unlock(&waiters->lock);
	if (waiters->sleeper)
		return weft_py_follow(waiters, seen, deadline);
	return weft_py_lead(waiters, fd, deadline);
}

static inline void weft_py_ignore(int number)
{
	(void)number;
}

/*
 * Keeps the program's signals from this thread, except for faults. Returns a real-time
 * signal that the program does not use, for weft_py_interrupt(), or zero if there is none.
 */
static inline int weft_py_block_signals(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	struct sigaction action;
	sigset_t mask, before;
	int spare = 0;

	pthread_sigmask(SIG_BLOCK, NULL, &before);
	sigfillset(&mask);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&mask, faults[i]);
	for (int number = SIGRTMAX; number >= SIGRTMIN && !spare; number--)
		if (!sigismember(&before, number) && !sigaction(number, NULL, &action) &&
		    (action.sa_handler == SIG_DFL || action.sa_handler == weft_py_ignore))
			spare = number;
	if (spare)
		sigdelset(&mask, spare);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return spare;
}

/* The handler stays, since a signal that is still on its way would otherwise kill the process. */
static inline void weft_py_interrupt(int thread, int spare)
{
	struct sigaction action = { .sa_handler = weft_py_ignore };

	if (!sigaction(spare, &action, NULL))
		syscall(SYS_tgkill, getpid(), thread, spare);
}

static inline void weft_py_unmap(void *data, size_t len)
{
	munmap(data, len);
}
