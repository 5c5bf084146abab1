// SPDX-License-Identifier: GPL-2.0
/*
 * The two rings that a context shares with its process.
 *
 * Each side stores its own indices with release and loads the other's with
 * acquire. That orders an entry's contents before the tail that publishes it,
 * and the reading of an entry before the head that frees it.
 *
 * The process can write anything here at any time. So our indices are private,
 * the shared ones are only copies, and a request is read exactly once.
 */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "core.h"

#define WEFT_DEFAULT_ENTRIES	256U

u32 weft_ring_unread(struct weft_context *ctx)
{
	/* See the top of the file. */
	u32 head = smp_load_acquire(&ctx->rings->cq_head);

	return READ_ONCE(ctx->cq_tail) - head;
}

int weft_ring_check_room(struct weft_context *ctx, struct weft_status *status)
{
	u32 unread = weft_ring_unread(ctx);

	lockdep_assert_held(&ctx->cq_lock);

	if (unread > ctx->cq_entries)
		return weft_fail(status, WEFT_R_RING_INDEX, ctx->cq_tail - unread, ctx->cq_tail,
				 ctx->cq_entries);
	if (unread + ctx->in_flight >= ctx->cq_entries)
		return weft_fail(status, WEFT_R_RING_FULL, ctx->cq_entries, ctx->in_flight, unread);
	return 0;
}

int weft_ring_submit(struct weft_context *ctx, struct weft_status *status)
{
	/* See the top of the file. */
	u32 tail = smp_load_acquire(&ctx->rings->sq_tail);
	struct weft_request *req;

	if (tail - ctx->sq_head > ctx->sq_entries)
		return weft_fail(status, WEFT_R_RING_INDEX, ctx->sq_head, tail, ctx->sq_entries);

	while (ctx->sq_head != tail) {
		req = weft_request_accept(ctx, &ctx->sqes[ctx->sq_head & (ctx->sq_entries - 1)],
					  status);
		if (!req)
			break;
		weft_request_issue(req);
		/* See the top of the file. */
		smp_store_release(&ctx->rings->sq_head, ++ctx->sq_head);
	}
	weft_context_flush_link(ctx);
	return status->error;
}

void weft_ring_post(struct weft_context *ctx, const struct weft_request *req)
{
	struct weft_cqe *cqe = &ctx->cqes[ctx->cq_tail & (ctx->cq_entries - 1)];
	bool failed = req->status.error;

	lockdep_assert_held(&ctx->cq_lock);

	*cqe = (struct weft_cqe){
		.user_data	= req->sqe.user_data,
		.opcode		= req->sqe.opcode,
		.source		= req->sqe.handle,
		.len		= failed ? 0 : req->len,
		.value		= failed ? 0 : req->value,
		.tag		= req->tag,
		.time		= ktime_get_ns(),
		.status		= req->status,
	};
	WRITE_ONCE(ctx->cq_tail, ctx->cq_tail + 1);
	/* See the top of the file. */
	smp_store_release(&ctx->rings->cq_tail, ctx->cq_tail);
	if (ctx->eventfd)
		eventfd_signal(ctx->eventfd);
}

static int weft_ring_size(u32 *entries, u32 fallback, struct weft_status *status)
{
	if (*entries > WEFT_MAX_ENTRIES)
		return weft_fail(status, WEFT_R_VALUE, *entries, 0, WEFT_MAX_ENTRIES);
	*entries = roundup_pow_of_two(*entries ?: min(fallback, WEFT_MAX_ENTRIES));
	return 0;
}

int weft_setup_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_setup_arg *setup = container_of(arg, struct weft_setup_arg, arg);
	void *rings;

	if (ctx->rings)
		return weft_fail(&arg->status, WEFT_R_ALREADY_SET_UP);
	if (weft_ring_size(&setup->sq_entries, WEFT_DEFAULT_ENTRIES, &arg->status) ||
	    weft_ring_size(&setup->cq_entries, 4 * setup->sq_entries, &arg->status))
		return arg->status.error;

	setup->sq_offset = sizeof(struct weft_rings);
	setup->cq_offset = setup->sq_offset + setup->sq_entries * sizeof(struct weft_sqe);
	setup->map_size = PAGE_ALIGN(setup->cq_offset +
				     setup->cq_entries * sizeof(struct weft_cqe));

	rings = __vmalloc(setup->map_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!rings)
		return weft_fail(&arg->status, WEFT_R_NO_MEMORY);
	ctx->hash_bits = max(ilog2(setup->cq_entries), 1);
	ctx->by_user_data = kvcalloc(BIT(ctx->hash_bits), sizeof(*ctx->by_user_data),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ctx->by_user_data) {
		vfree(rings);
		return weft_fail(&arg->status, WEFT_R_NO_MEMORY);
	}

	ctx->sq_entries = setup->sq_entries;
	ctx->cq_entries = setup->cq_entries;
	ctx->sqes = rings + setup->sq_offset;
	ctx->cqes = rings + setup->cq_offset;
	ctx->map_size = setup->map_size;
	/* mmap, poll and the other ioctls test this without the lock. */
	smp_store_release(&ctx->rings, rings);
	return 0;
}

int weft_ring_mmap(struct weft_context *ctx, struct vm_area_struct *vma)
{
	/* Pairs with the release in weft_setup_ioctl(). */
	void *rings = smp_load_acquire(&ctx->rings);
	int err = 0;

	if (vma->vm_mm != ctx->mm)
		return -EPERM;
	if (!rings)
		return -EBADFD;
	if (vma->vm_pgoff || vma->vm_end - vma->vm_start != ctx->map_size ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	for (size_t at = 0; !err && at < ctx->map_size; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(rings + at));
	return err;
}

int weft_eventfd_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_eventfd_arg *in = container_of(arg, struct weft_eventfd_arg, arg);
	struct eventfd_ctx *eventfd = NULL;

	if (in->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*in), reserved));
	if (in->fd != -1) {
		eventfd = eventfd_ctx_fdget(in->fd);
		if (IS_ERR(eventfd))
			return weft_fail(&arg->status, WEFT_R_EVENTFD, in->fd);
	}

	spin_lock(&ctx->cq_lock);
	swap(ctx->eventfd, eventfd);
	spin_unlock(&ctx->cq_lock);
	if (eventfd)
		eventfd_ctx_put(eventfd);
	return 0;
}
