/* SPDX-License-Identifier: MIT */
/* The steps that the Python package must take in one piece, since Ctrl-C can strike between any. */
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
 * Of the threads that wait on a context, one sleeps in the module and the others behind
 * it. Meanwhile nobody reaps, which would take away the completion that is to wake it.
 */
struct weft_py_gate {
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
				       struct weft_py_gate *gate, uint32_t seen)
{
	bool changed;

	pthread_mutex_lock(&gate->lock);
	changed = gate->changes != seen;
	pthread_mutex_unlock(&gate->lock);
	return changed ? 0 : weft_py_start(ctx, sqe);
}

static inline int weft_py_reap(struct weft_py_gate *gate, struct weft *ctx, struct weft_cqe *cqe)
{
	int count;

	pthread_mutex_lock(&gate->lock);
	count = gate->sleeper ? 0 : weft_reap(ctx, cqe, 1);
	gate->changes += count > 0;
	pthread_mutex_unlock(&gate->lock);
	return count;
}

/* Both of these drop the gate's lock. */
static inline int weft_py_follow(struct weft_py_gate *gate, uint32_t seen, uint64_t deadline)
{
	struct timespec until = { deadline / 1000000000, deadline % 1000000000 };

	gate->followers = 1;
	pthread_mutex_unlock(&gate->lock);
	syscall(SYS_futex, &gate->changes, FUTEX_WAIT_BITSET_PRIVATE, seen,
		deadline ? &until : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
	return 0;
}

static inline int weft_py_lead(struct weft_py_gate *gate, int fd, uint64_t deadline)
{
	struct weft_enter_arg cmd = { .min_complete = 1, .deadline = deadline };
	int err;

	gate->sleeper = 1;
	pthread_mutex_unlock(&gate->lock);
	cmd.arg.size = sizeof(cmd);
	err = ioctl(fd, WEFT_IOC_ENTER, &cmd) < 0 ? errno : 0;

	pthread_mutex_lock(&gate->lock);
	gate->sleeper = 0;
	gate->changes++;
	if (gate->followers)
		syscall(SYS_futex, &gate->changes, FUTEX_WAKE_PRIVATE, INT_MAX);
	gate->followers = 0;
	pthread_mutex_unlock(&gate->lock);
	return err;
}

/* Waits for a change since @seen. It leaves the context alone, for other threads to use. */
static inline int weft_py_sleep(struct weft_py_gate *gate, uint32_t seen, int fd, uint64_t deadline)
{
	pthread_mutex_lock(&gate->lock);
	if (gate->changes != seen)
		return pthread_mutex_unlock(&gate->lock);
	if (gate->sleeper)
		return weft_py_follow(gate, seen, deadline);
	return weft_py_lead(gate, fd, deadline);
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
