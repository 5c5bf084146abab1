// SPDX-License-Identifier: GPL-2.0
/*
 * WEFT_IOC_ENTER. A waiting thread also polls the link that its context used last: the device's
 * interrupt wakes the thread directly, which saves the hop through a worker. For the same
 * reason the thread runs its context's mm work.
 */
#include <linux/hrtimer.h>
#include <linux/moduleparam.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>

#include "base/compat.h"
#include "base/mm_work.h"
#include "dev.h"
#include "link/data/data.h"
#include "ring/ring.h"

static unsigned int busy_poll_us = 50;
module_param(busy_poll_us, uint, 0644);
MODULE_PARM_DESC(busy_poll_us, "Microseconds that a waiter polls before it sleeps (default 50)");

struct weft_waiter {
	struct wait_queue_entry entry;
	struct weft_context *ctx;
	struct weft_link *link;
	u32 min_complete;
};

static bool weft_waiter_done(const struct weft_waiter *waiter)
{
	return weft_ring_unread(waiter->ctx) >= waiter->min_complete;
}

static bool weft_waiter_needed(const struct weft_waiter *waiter)
{
	return weft_waiter_done(waiter) || weft_mm_work_due(waiter->ctx);
}

static int weft_waiter_wake(struct wait_queue_entry *entry, unsigned int mode, int flags,
			    void *key)
{
	if (!weft_waiter_needed(container_of(entry, struct weft_waiter, entry)))
		return 0;
	return autoremove_wake_function(entry, mode, flags, key);
}

static void weft_waiter_spin(const struct weft_waiter *waiter)
{
	static const u8 factor[] = {
		[WEFT_CLASS_BEST_EFFORT]	= 1,
		[WEFT_CLASS_LOW_LATENCY]	= 10,
		[WEFT_CLASS_HIGH_BANDWIDTH]	= 0,
		[WEFT_CLASS_REAL_TIME]		= 10,
	};
	u64 end = local_clock() + (u64)READ_ONCE(busy_poll_us) * NSEC_PER_USEC *
				  factor[waiter->ctx->service_class];

	while (!weft_waiter_done(waiter) && !weft_cpu_wanted() && !signal_pending(current) &&
	       local_clock() < end) {
		if (weft_mm_work_due(waiter->ctx))
			weft_mm_work_run(waiter->ctx);
		else
			weft_link_poll(waiter->link);
	}
}

static int weft_waiter_sleep(struct weft_waiter *waiter, u64 deadline, struct weft_status *status)
{
	ktime_t expires = weft_time_from_user(waiter->ctx, deadline);
	struct weft_link *link = waiter->link;

	for (;;) {
		if (link && weft_link_scheduled(link))
			weft_link_poll(link);
		if (weft_mm_work_due(waiter->ctx))
			weft_mm_work_run(waiter->ctx);
		if (weft_waiter_done(waiter))
			return 0;
		if (signal_pending(current)) {
			weft_fail(status, WEFT_R_INTERRUPTED);
			return -ERESTARTSYS;
		}
		if (deadline && ktime_get() >= expires)
			return weft_fail(status, WEFT_R_DEADLINE);

		cond_resched();
		prepare_to_wait(&waiter->ctx->waiters, &waiter->entry, TASK_INTERRUPTIBLE);
		if (!weft_waiter_needed(waiter) && !(link && weft_link_scheduled(link)))
			schedule_hrtimeout_range(deadline ? &expires : NULL,
						 current->timer_slack_ns, HRTIMER_MODE_ABS);
		finish_wait(&waiter->ctx->waiters, &waiter->entry);
	}
}

static int weft_wait(struct weft_context *ctx, struct weft_link *link,
		     struct weft_enter_arg *enter)
{
	struct weft_waiter waiter = {
		.entry.private	= current,
		.entry.func	= weft_waiter_wake,
		.entry.entry	= LIST_HEAD_INIT(waiter.entry.entry),
		.ctx		= ctx,
		.link		= link,
		.min_complete	= enter->min_complete,
	};
	struct weft_poller poller;
	int err;

	if (link) {
		weft_link_poll_begin(link, &poller);
		/* With one CPU, spinning only keeps the driver from running. */
		if (num_online_cpus() > 1)
			weft_waiter_spin(&waiter);
	}
	err = weft_waiter_sleep(&waiter, enter->deadline, &enter->arg.status);
	if (link)
		weft_link_poll_end(link, &poller);
	return err;
}

int weft_enter_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_enter_arg *enter = container_of(arg, struct weft_enter_arg, arg);
	struct weft_link *link = NULL;
	bool wait;
	int err;

	if (enter->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*enter), reserved));
	if (enter->min_complete > ctx->cq_entries)
		return weft_fail(&arg->status, WEFT_R_VALUE, enter->min_complete, 0,
				 ctx->cq_entries);

	if (mutex_lock_killable(&ctx->lock))
		return weft_fail(&arg->status, WEFT_R_INTERRUPTED);
	weft_sqpoll_wake(ctx);
	weft_mm_runner_enter(ctx);
	err = weft_ring_submit(ctx, &arg->status);
	/* Waiting for completions is the cure for a full ring. */
	if (enter->min_complete && arg->status.reason == WEFT_R_RING_FULL)
		err = 0;
	wait = !err && weft_ring_unread(ctx) < enter->min_complete;
	if (wait)
		link = weft_link_get(ctx->link);
	mutex_unlock(&ctx->lock);

	if (wait)
		err = weft_wait(ctx, link, enter);
	weft_link_put(link);
	weft_mm_runner_leave(ctx);
	return err;
}
