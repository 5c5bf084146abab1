// SPDX-License-Identifier: GPL-2.0
/*
 * The thread that polls a submission ring, for a process or a device that makes no system
 * calls. Such a submitter cannot wake the thread, so the idle thread sleeps only briefly.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/mm_work.h"
#include "base/ucount.h"
#include "dev.h"

#define WEFT_DEFAULT_IDLE_US	10000U
#define WEFT_LEAST_NAP		(50 * NSEC_PER_USEC)
#define WEFT_LONGEST_NAP	(50 * NSEC_PER_MSEC)

struct weft_sqpoll {
	struct weft_context *ctx;
	struct task_struct *task;
	u64 spin;		/* how long to spin after the last entry, in ns */
	u64 last_busy;
};

/* Hold the address space only while submitting, so that the process's exit can tear it down. */
static void weft_sqpoll_submit(struct weft_sqpoll *sqpoll)
{
	struct weft_context *ctx = sqpoll->ctx;
	struct weft_status status = {};
	u32 head;

	if (!weft_context_use_mm(ctx))
		return;
	weft_mm_runner_enter(ctx);
	if (!mutex_lock_killable(&ctx->lock)) {
		head = ctx->sq_head;
		weft_ring_submit(ctx, &status);
		if (head != ctx->sq_head)
			WRITE_ONCE(sqpoll->last_busy, ktime_get_ns());
		mutex_unlock(&ctx->lock);
	}
	weft_mm_runner_leave(ctx);
	weft_context_unuse_mm(ctx);
}

static void weft_sqpoll_rest(struct weft_sqpoll *sqpoll)
{
	s64 idle = ktime_get_ns() - READ_ONCE(sqpoll->last_busy) - sqpoll->spin;
	ktime_t nap = clamp_t(s64, idle / 4, WEFT_LEAST_NAP, WEFT_LONGEST_NAP);

	if (idle < 0) {
		cpu_relax();
		if (weft_cpu_wanted())
			schedule();
		return;
	}
	set_current_state(TASK_IDLE);
	if (!kthread_should_stop())
		schedule_hrtimeout(&nap, HRTIMER_MODE_REL);
	__set_current_state(TASK_RUNNING);
}

static int weft_sqpoll_thread(void *data)
{
	struct weft_sqpoll *sqpoll = data;
	struct weft_context *ctx = sqpoll->ctx;

	allow_signal(SIGKILL);
	while (!kthread_should_stop()) {
		if (READ_ONCE(ctx->rings->sq_tail) != READ_ONCE(ctx->sq_head))
			weft_sqpoll_submit(sqpoll);
		if (signal_pending(current))
			flush_signals(current);
		weft_sqpoll_rest(sqpoll);
	}
	return 0;
}

static void weft_sqpoll_free(struct weft_sqpoll *sqpoll)
{
	weft_ucount_dec(sqpoll->ctx->uid, WEFT_UCOUNT_POLL_THREADS);
	kfree(sqpoll);
}

/* The thread starts at the first weft_sqpoll_wake(), by when the rings must exist. */
int weft_sqpoll_create(struct weft_context *ctx, u32 idle_us, struct weft_status *status)
{
	struct weft_sqpoll *sqpoll = kzalloc(sizeof(*sqpoll), GFP_KERNEL_ACCOUNT);

	if (!sqpoll)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	sqpoll->ctx = ctx;
	sqpoll->spin = (u64)(idle_us ?: WEFT_DEFAULT_IDLE_US) * NSEC_PER_USEC;
	if (weft_ucount_inc(ctx->uid, WEFT_UCOUNT_POLL_THREADS, status)) {
		kfree(sqpoll);
		return status->error;
	}

	sqpoll->task = kthread_create(weft_sqpoll_thread, sqpoll, "weft-poll/%d", pid_nr(ctx->pid));
	if (IS_ERR(sqpoll->task)) {
		weft_sqpoll_free(sqpoll);
		return weft_fail(status, WEFT_R_NO_MEMORY);
	}
	ctx->sqpoll = sqpoll;
	return 0;
}

void weft_sqpoll_wake(struct weft_context *ctx)
{
	if (!ctx->sqpoll)
		return;
	WRITE_ONCE(ctx->sqpoll->last_busy, ktime_get_ns());
	wake_up_process(ctx->sqpoll->task);
}

/* Only a fatal signal gets the thread out of a page fault that the process stalls. */
void weft_sqpoll_interrupt(struct weft_context *ctx)
{
	/* Pairs with the release in weft_setup_publish(). */
	if (smp_load_acquire(&ctx->rings) && ctx->sqpoll)
		send_sig(SIGKILL, ctx->sqpoll->task, 1);
}

void weft_sqpoll_stop(struct weft_context *ctx)
{
	if (!ctx->sqpoll)
		return;
	kthread_stop(ctx->sqpoll->task);
	weft_sqpoll_free(ctx->sqpoll);
}
