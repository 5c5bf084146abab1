// SPDX-License-Identifier: GPL-2.0
/*
 * Chores: a context's work that needs its address space, and so may fault.
 *
 * They run in order, one at a time, with no lock held. A thread of the process
 * that is in the module anyway, an attendant, does them; with none, a worker
 * borrows the address space. So a slow fault holds up only its own context.
 */
#include <linux/kthread.h>
#include <linux/poll.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>

#include "mm_work.h"

#define WEFT_CHORE_BATCH	64

struct workqueue_struct *weft_chore_wq;

/* For a kernel thread. Fails once the process has gone. */
bool weft_context_borrow(struct weft_context *ctx)
{
	if (!mmget_not_zero(ctx->mm))
		return false;
	kthread_use_mm(ctx->mm);
	set_active_memcg(ctx->memcg);
	return true;
}

/* This may end the context. */
void weft_context_give_back(struct weft_context *ctx)
{
	set_active_memcg(NULL);
	kthread_unuse_mm(ctx->mm);
	mmput(ctx->mm);
}

static void weft_chores_delegate(struct weft_context *ctx)
{
	lockdep_assert_held(&ctx->chore_lock);

	if (!weft_chores_due(ctx))
		return;
	/* Pairs with weft_chores_leave(), and with a waiter's prepare_to_wait(). */
	smp_mb();
	if (atomic_read(&ctx->attendants)) {
		/* With an event that epoll's entries pass over. */
		if (waitqueue_active(&ctx->waiters))
			wake_up_poll(&ctx->waiters, EPOLLMSG);
	} else if (!ctx->chore_work_queued) {
		ctx->chore_work_queued = true;
		kref_get(&ctx->ref);
		queue_work(weft_chore_wq, &ctx->chore_work);
	}
}

void weft_chore_add(struct weft_context *ctx, struct weft_chore *chore)
{
	spin_lock(&ctx->chore_lock);
	list_add_tail(&chore->node, &ctx->chores);
	weft_chores_delegate(ctx);
	spin_unlock(&ctx->chore_lock);
}

void weft_chores_run(struct weft_context *ctx)
{
	u64 began = local_clock();
	struct weft_chore *chore;

	spin_lock(&ctx->chore_lock);
	if (!weft_chores_due(ctx))
		goto unlock;
	WRITE_ONCE(ctx->doing_chores, true);
	for (int i = 0; i < WEFT_CHORE_BATCH && !list_empty(&ctx->chores); i++) {
		chore = list_first_entry(&ctx->chores, struct weft_chore, node);
		list_del(&chore->node);
		spin_unlock(&ctx->chore_lock);
		chore->run(chore);
		cond_resched();
		spin_lock(&ctx->chore_lock);
	}
	WRITE_ONCE(ctx->doing_chores, false);
	if (READ_ONCE(ctx->dead))
		wake_up_all(&ctx->waiters);
	weft_chores_delegate(ctx);
	atomic64_add(local_clock() - began, &ctx->cpu_time);
unlock:
	spin_unlock(&ctx->chore_lock);
}

/* An attendant does a last batch, and hands on the rest. */
void weft_chores_leave(struct weft_context *ctx)
{
	if (weft_chores_due(ctx))
		weft_chores_run(ctx);
	if (!atomic_dec_and_test(&ctx->attendants) || list_empty(&ctx->chores))
		return;
	spin_lock(&ctx->chore_lock);
	weft_chores_delegate(ctx);
	spin_unlock(&ctx->chore_lock);
}

static bool weft_chores_paused(struct weft_context *ctx)
{
	bool paused;

	spin_lock(&ctx->chore_lock);
	paused = !ctx->doing_chores;
	spin_unlock(&ctx->chore_lock);
	return paused;
}

/* For a dead context: only a chore that has begun can still follow a pointer. */
void weft_chores_await(struct weft_context *ctx)
{
	wait_event_killable(ctx->waiters, weft_chores_paused(ctx));
}

void weft_chores_work(struct work_struct *work)
{
	struct weft_context *ctx = container_of(work, struct weft_context, chore_work);
	bool borrowed = weft_context_borrow(ctx);

	spin_lock(&ctx->chore_lock);
	ctx->chore_work_queued = false;
	spin_unlock(&ctx->chore_lock);

	/* Without the address space they fail, which is what ends their requests. */
	weft_chores_run(ctx);
	if (borrowed)
		weft_context_give_back(ctx);
	weft_context_put(ctx);
}
