// SPDX-License-Identifier: GPL-2.0
/*
 * A context's lifetime. A context ends with its file, its process or its address space, or by
 * WEFT_IOC_END. It is freed with its last object, which may have to wait for a peer.
 */
#include <linux/eventfd.h>
#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>
#include <linux/vmalloc.h>
#include <linux/wait_bit.h>

#include "base/ucount.h"
#include "dev.h"
#include "ops/msg/match.h"

static atomic_t weft_nr_contexts;

static struct weft_context *weft_ep_context_alloc(void)
{
	struct weft_ep_context *ectx = kzalloc(sizeof(*ectx), GFP_KERNEL_ACCOUNT);

	if (!ectx)
		return NULL;
	get_random_bytes(ectx->secret, sizeof(ectx->secret));
	weft_matcher_init(&ectx->matcher);
	mutex_init(&ectx->fill_lock);
	spin_lock_init(&ectx->lock);
	return &ectx->ctx;
}

static void weft_ep_context_free(struct weft_context *ctx)
{
	weft_matcher_free(&to_ep_context(ctx)->matcher);
	kfree_sensitive(to_ep_context(ctx));
}

static void weft_context_end(struct weft_context *ctx)
{
	weft_contexts_del(ctx);
	mutex_lock(&ctx->lock);
	/* Handles first: peers should see an exit, not cancelled requests. */
	weft_handles_close(ctx);
	weft_requests_cancel_all(ctx);
	weft_context_use_link(ctx, NULL);
	weft_rdmacg_release(&to_ep_context(ctx)->rdmacg);
	mutex_unlock(&ctx->lock);
	cancel_delayed_work_sync(&ctx->expiry);
}

static void weft_context_free(struct kref *ref)
{
	struct weft_context *ctx = container_of(ref, struct weft_context, ref);

	weft_requests_free(ctx);
	if (ctx->eventfd)
		eventfd_ctx_put(ctx->eventfd);
	vfree(ctx->rings);
	xa_destroy(&ctx->handles);
	weft_pin_budget_put(ctx->budget);
	mmdrop(ctx->mm);
	mem_cgroup_put(ctx->memcg);
	put_pid(ctx->pid);
	weft_ep_context_free(ctx);
	if (atomic_dec_and_test(&weft_nr_contexts))
		wake_up_var(&weft_nr_contexts);
}

/* For module exit. With no file and no link left, only deferred work can still hold a context. */
void weft_contexts_wait(void)
{
	wait_var_event(&weft_nr_contexts, !atomic_read(&weft_nr_contexts));
	mmu_notifier_synchronize();
}

/* A forked child can keep the file open long after the owner has gone. */
static void weft_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	weft_context_end(container_of(notifier, struct weft_context, notifier));
}

/* This is an SRCU callback, and the last put may sleep. */
static void weft_mm_free_notifier(struct mmu_notifier *notifier)
{
	queue_work(weft_wq, &container_of(notifier, struct weft_context, notifier)->last_put);
}

static void weft_context_put_work(struct work_struct *work)
{
	weft_context_put(container_of(work, struct weft_context, last_put));
}

static const struct mmu_notifier_ops weft_mm_ops = {
	.release	= weft_mm_release,
	.free_notifier	= weft_mm_free_notifier,
};

/* Workers and the polling thread are not in the process's time namespace. */
void weft_context_note_clock(struct weft_context *ctx)
{
	struct timespec64 offset = {};

	timens_add_monotonic(&offset);
	WRITE_ONCE(ctx->clock_offset, offset.tv_sec * NSEC_PER_SEC + offset.tv_nsec);
}

static void weft_context_note_opener(struct weft_context *ctx)
{
	ctx->mm = current->mm;
	mmgrab(ctx->mm);
	ctx->memcg = get_mem_cgroup_from_mm(ctx->mm);
	ctx->foreign = !net_eq(current->nsproxy->net_ns, &init_net);
	ctx->trusted = ns_capable_noaudit(&init_user_ns, CAP_SYS_NICE);
	ctx->uid = current_euid();
	ctx->pid = get_pid(task_tgid(current));
	get_task_comm(ctx->command, current->group_leader);
	weft_memlock_note(ctx);
}

static void weft_context_init(struct weft_context *ctx)
{
	kref_init(&ctx->ref);
	ctx->release = weft_context_free;
	ctx->id = get_random_u64();
	mutex_init(&ctx->lock);
	ctx->next_expiry = U64_MAX;
	INIT_DELAYED_WORK(&ctx->expiry, weft_requests_expire);
	INIT_WORK(&ctx->last_put, weft_context_put_work);
	xa_init_flags(&ctx->handles, XA_FLAGS_ACCOUNT);
	spin_lock_init(&ctx->cq_lock);
	timerqueue_init_head(&ctx->deadlines);
	weft_counters_init(&ctx->counters);
	spin_lock_init(&ctx->mm_work_lock);
	INIT_LIST_HEAD(&ctx->mm_works);
	INIT_WORK(&ctx->mm_worker, weft_mm_worker);
	init_waitqueue_head(&ctx->waiters);
	ctx->notifier.ops = &weft_mm_ops;
}

struct weft_context *weft_context_open(void)
{
	struct weft_context *ctx;
	int err;

	if (!current->mm)
		return ERR_PTR(-EINVAL);
	ctx = weft_ep_context_alloc();
	if (!ctx)
		return ERR_PTR(-ENOMEM);
	atomic_inc(&weft_nr_contexts);
	weft_context_init(ctx);
	weft_context_note_opener(ctx);

	err = weft_pin_budget_get(ctx) ?: weft_contexts_add(ctx) ?:
	      mmu_notifier_register(&ctx->notifier, ctx->mm);
	if (err) {
		weft_contexts_del(ctx);
		weft_context_put(ctx);
		return ERR_PTR(err);
	}
	return ctx;
}

/* End the context although its address space may live on. The caller holds the file. */
void weft_context_quit(struct weft_context *ctx)
{
	weft_handles_seal(ctx);
	weft_sqpoll_interrupt(ctx);
	weft_context_end(ctx);
	if (!weft_context_is_current(ctx))
		return;
	/* The process may reuse its memory next. A region is freed once no peer accesses it. */
	weft_mm_work_wait(ctx);
	wait_event_killable(ctx->waiters, !atomic_read(&ctx->nr_regions));
}

void weft_context_release(struct weft_context *ctx)
{
	weft_context_quit(ctx);
	weft_sqpoll_stop(ctx);
	if (ctx->rings)
		weft_ucount_dec(ctx->uid, WEFT_UCOUNT_CONTEXTS);
	/* Drops the file's reference once weft_mm_release() cannot be running. */
	mmu_notifier_put(&ctx->notifier);
}
