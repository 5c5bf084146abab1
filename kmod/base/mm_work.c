// SPDX-License-Identifier: GPL-2.0
/*
 * mm work: deferred work that needs a context's address space, and so may fault.
 *
 * A context's items run in order, one at a time, with no lock held. A runner executes them: a
 * thread that is in the module anyway and already has the address space. If there is no runner,
 * a worker borrows the address space. So a slow fault delays only its own context.
 */
#include <linux/kthread.h>
#include <linux/poll.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>

#include "mm_work.h"

#define WEFT_MM_WORK_BATCH	64

struct workqueue_struct *weft_mm_work_wq;

/* For a kernel thread. Fails once the process has gone. */
bool weft_context_use_mm(struct weft_context *ctx)
{
	if (!mmget_not_zero(ctx->mm))
		return false;
	kthread_use_mm(ctx->mm);
	set_active_memcg(ctx->memcg);
	return true;
}

/* The mmput() may be the last, which ends the context. */
void weft_context_unuse_mm(struct weft_context *ctx)
{
	set_active_memcg(NULL);
	kthread_unuse_mm(ctx->mm);
	mmput(ctx->mm);
}

static void weft_mm_work_kick(struct weft_context *ctx)
{
	lockdep_assert_held(&ctx->mm_work_lock);

	if (!weft_mm_work_due(ctx))
		return;
	/* Pairs with weft_mm_runner_leave(), and with a waiter's prepare_to_wait(). */
	smp_mb();
	if (atomic_read(&ctx->mm_runners)) {
		/* EPOLLMSG wakes the runners, but not epoll. */
		if (waitqueue_active(&ctx->waiters))
			wake_up_poll(&ctx->waiters, EPOLLMSG);
	} else if (!ctx->mm_worker_queued) {
		ctx->mm_worker_queued = true;
		kref_get(&ctx->ref);
		queue_work(weft_mm_work_wq, &ctx->mm_worker);
	}
}

void weft_mm_work_add(struct weft_context *ctx, struct weft_mm_work *mm_work)
{
	spin_lock(&ctx->mm_work_lock);
	list_add_tail(&mm_work->node, &ctx->mm_works);
	weft_mm_work_kick(ctx);
	spin_unlock(&ctx->mm_work_lock);
}

void weft_mm_work_run(struct weft_context *ctx)
{
	u64 began = local_clock();
	struct weft_mm_work *mm_work;

	spin_lock(&ctx->mm_work_lock);
	if (!weft_mm_work_due(ctx))
		goto unlock;
	WRITE_ONCE(ctx->mm_work_running, true);
	for (int i = 0; i < WEFT_MM_WORK_BATCH && !list_empty(&ctx->mm_works); i++) {
		mm_work = list_first_entry(&ctx->mm_works, struct weft_mm_work, node);
		list_del(&mm_work->node);
		spin_unlock(&ctx->mm_work_lock);
		mm_work->run(mm_work);
		cond_resched();
		spin_lock(&ctx->mm_work_lock);
	}
	WRITE_ONCE(ctx->mm_work_running, false);
	if (READ_ONCE(ctx->dead))
		wake_up_all(&ctx->waiters);
	weft_mm_work_kick(ctx);
	atomic64_add(local_clock() - began, &ctx->cpu_time);
unlock:
	spin_unlock(&ctx->mm_work_lock);
}

/* The departing runner runs one last batch, and leaves the rest to another runner or a worker. */
void weft_mm_runner_leave(struct weft_context *ctx)
{
	if (weft_mm_work_due(ctx))
		weft_mm_work_run(ctx);
	if (!atomic_dec_and_test(&ctx->mm_runners) || list_empty(&ctx->mm_works))
		return;
	spin_lock(&ctx->mm_work_lock);
	weft_mm_work_kick(ctx);
	spin_unlock(&ctx->mm_work_lock);
}

static bool weft_mm_work_paused(struct weft_context *ctx)
{
	bool paused;

	spin_lock(&ctx->mm_work_lock);
	paused = !ctx->mm_work_running;
	spin_unlock(&ctx->mm_work_lock);
	return paused;
}

/* Wait for running mm work. In a dead context, no later item dereferences a user pointer. */
void weft_mm_work_wait(struct weft_context *ctx)
{
	wait_event_killable(ctx->waiters, weft_mm_work_paused(ctx));
}

void weft_mm_worker(struct work_struct *work)
{
	struct weft_context *ctx = container_of(work, struct weft_context, mm_worker);
	bool has_mm = weft_context_use_mm(ctx);

	spin_lock(&ctx->mm_work_lock);
	ctx->mm_worker_queued = false;
	spin_unlock(&ctx->mm_work_lock);

	/* Without the address space the items fail, and so complete their requests. */
	weft_mm_work_run(ctx);
	if (has_mm)
		weft_context_unuse_mm(ctx);
	weft_context_put(ctx);
}
