// SPDX-License-Identifier: GPL-2.0
/*
 * A context's life. It ends with its file, its process or its address space, or
 * when told to, and is freed when its last object has been let go by the peers.
 */
#include <linux/eventfd.h>
#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>
#include <linux/vmalloc.h>
#include <linux/wait_bit.h>

#include "core.h"
#include "mem/window.h"
#include "ops/ops.h"

static atomic_t weft_nr_contexts;

/* Undo with kvfree(). Without a context the node pays, and it is fit for DMA. */
void *weft_context_zalloc(struct weft_context *ctx, size_t size)
{
	if (!ctx)
		return kzalloc(size, GFP_KERNEL);
	return weft_charged_to(ctx, kvzalloc(size, WEFT_GFP_CHARGED));
}

/*
 * For what a peer has been promised room for. If the cgroup is full it is overdrawn, as far
 * as the user's ration goes. Undo with kvfree(), and weft_overdraft_return() of *@overdraft.
 */
void *weft_context_alloc_promised(struct weft_context *ctx, size_t size, u16 *overdraft)
{
	void *memory = weft_charged_to(ctx, kvmalloc(size, WEFT_GFP_CHARGED));
	/* A cgroup is charged by whole pages, whose rest later allocations then use. */
	u16 kib = PAGE_ALIGN(size) / SZ_1K;
	struct weft_status status;

	*overdraft = 0;
	if (memory || weft_account_take_many(ctx->uid, WEFT_ITEM_OVERDRAFT, kib, &status))
		return memory;
	memory = weft_charged_to(ctx, kvmalloc(size, WEFT_GFP_OVERDRAW));
	if (memory)
		*overdraft = kib;
	else
		weft_overdraft_return(ctx, kib);
	return memory;
}

void weft_overdraft_return(struct weft_context *ctx, u16 overdraft)
{
	if (overdraft)
		weft_account_return_many(ctx->uid, WEFT_ITEM_OVERDRAFT, overdraft);
}

/* Store @entry under the next free number, in an array with XA_FLAGS_ACCOUNT. */
int weft_context_xa_alloc(struct weft_context *ctx, struct xarray *xa, u32 *id, void *entry,
			  u32 *next)
{
	int err = weft_charged_to(ctx, xa_alloc_cyclic(xa, id, entry, xa_limit_31b, next,
						       WEFT_GFP_CHARGED));

	return min(err, 0);
}

void weft_context_count_retry(struct weft_context *ctx)
{
	spin_lock(&ctx->cq_lock);
	ctx->meter.retries++;
	spin_unlock(&ctx->cq_lock);
}

/* Post what the requests issued so far have queued. */
void weft_context_flush_link(struct weft_context *ctx)
{
	lockdep_assert_held(&ctx->lock);

	if (!ctx->link_dirty)
		return;
	ctx->link_dirty = false;
	weft_link_lock(ctx->link);
	weft_link_unlock(ctx->link);
}

/* Posting waits for the end of the batch, so that its frames share packets. */
void weft_context_use_link(struct weft_context *ctx, struct weft_link *link)
{
	if (link != ctx->link) {
		weft_context_flush_link(ctx);
		weft_link_put(ctx->link);
		ctx->link = weft_link_get(link);
	}
	ctx->link_dirty = !!link;
}

static void weft_context_end(struct weft_context *ctx)
{
	weft_context_delist(ctx);
	mutex_lock(&ctx->lock);
	/* Handles first: peers should hear of an exit, not of cancelled requests. */
	weft_handles_close(ctx);
	weft_requests_cancel_all(ctx);
	weft_context_use_link(ctx, NULL);
	weft_owner_end(ctx);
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
	weft_space_put(ctx->space);
	mmdrop(ctx->mm);
	mem_cgroup_put(ctx->memcg);
	put_pid(ctx->pid);
	weft_owner_free(ctx);
	if (atomic_dec_and_test(&weft_nr_contexts))
		wake_up_var(&weft_nr_contexts);
}

/* With no file and no link left, only our own deferred work can hold one. */
void weft_contexts_wait(void)
{
	wait_var_event(&weft_nr_contexts, !atomic_read(&weft_nr_contexts));
	mmu_notifier_synchronize();
}

void weft_context_put(struct weft_context *ctx)
{
	kref_put(&ctx->ref, weft_context_free);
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
	ctx->id = get_random_u64();
	mutex_init(&ctx->lock);
	ctx->next_expiry = U64_MAX;
	INIT_DELAYED_WORK(&ctx->expiry, weft_requests_expire);
	INIT_WORK(&ctx->last_put, weft_context_put_work);
	xa_init_flags(&ctx->handles, XA_FLAGS_ACCOUNT);
	spin_lock_init(&ctx->cq_lock);
	timerqueue_init_head(&ctx->deadlines);
	weft_meter_init(&ctx->meter);
	spin_lock_init(&ctx->chore_lock);
	INIT_LIST_HEAD(&ctx->chores);
	INIT_WORK(&ctx->chore_work, weft_chores_work);
	init_waitqueue_head(&ctx->waiters);
	ctx->notifier.ops = &weft_mm_ops;
}

struct weft_context *weft_context_open(void)
{
	struct weft_context *ctx;
	int err;

	if (!current->mm)
		return ERR_PTR(-EINVAL);
	ctx = weft_owner_alloc();
	if (!ctx)
		return ERR_PTR(-ENOMEM);
	atomic_inc(&weft_nr_contexts);
	weft_context_init(ctx);
	weft_context_note_opener(ctx);

	err = weft_space_get(ctx) ?: weft_context_enlist(ctx) ?:
	      mmu_notifier_register(&ctx->notifier, ctx->mm);
	if (err) {
		weft_context_delist(ctx);
		weft_context_put(ctx);
		return ERR_PTR(err);
	}
	return ctx;
}

/* End it while its address space may live on. The caller holds the file. */
void weft_context_quit(struct weft_context *ctx)
{
	weft_handles_seal(ctx);
	weft_sqpoll_interrupt(ctx);
	weft_context_end(ctx);
	if (!weft_context_is_current(ctx))
		return;
	/* The process may reuse its memory next. A region goes once its peers have stopped. */
	weft_chores_await(ctx);
	wait_event_killable(ctx->waiters, !atomic_read(&ctx->nr_regions));
}

void weft_context_release(struct weft_context *ctx)
{
	weft_context_quit(ctx);
	weft_sqpoll_stop(ctx);
	if (ctx->rings)
		weft_account_return(ctx->uid, WEFT_ITEM_CONTEXT);
	/* Drops the file's reference once weft_mm_release() cannot be running. */
	mmu_notifier_put(&ctx->notifier);
}
