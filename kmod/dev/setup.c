// SPDX-License-Identifier: GPL-2.0
/* Setting up a context's rings, mapping them, and its eventfd. */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/ucount.h"
#include "dev.h"
#include "ops/msg/match.h"

#define WEFT_DEFAULT_ENTRIES	256U

static int weft_ring_size(u32 *entries, u32 fallback, struct weft_status *status)
{
	if (*entries > WEFT_MAX_ENTRIES)
		return weft_fail(status, WEFT_R_VALUE, *entries, 0, WEFT_MAX_ENTRIES);
	*entries = roundup_pow_of_two(*entries ?: min(fallback, WEFT_MAX_ENTRIES));
	return 0;
}

static int weft_setup_check(struct weft_setup_arg *setup, struct weft_status *status)
{
	if (setup->service_class > WEFT_CLASS_REAL_TIME)
		return weft_fail(status, WEFT_R_VALUE, setup->service_class, 0,
				 WEFT_CLASS_REAL_TIME);
	if (setup->poll_idle_us > USEC_PER_SEC)
		return weft_fail(status, WEFT_R_VALUE, setup->poll_idle_us, 0, USEC_PER_SEC);
	if (setup->device[0] && !weft_device_exists(setup->device))
		return weft_fail(status, WEFT_R_UNKNOWN_DEVICE);
	return weft_ring_size(&setup->sq_entries, WEFT_DEFAULT_ENTRIES, status) ?:
	       weft_ring_size(&setup->cq_entries, 4 * setup->sq_entries, status);
}

static void weft_setup_publish(struct weft_context *ctx, const struct weft_setup_arg *setup,
			       void *rings)
{
	ctx->sq_entries = setup->sq_entries;
	ctx->cq_entries = setup->cq_entries;
	ctx->sqes = rings + setup->sq_offset;
	ctx->cqes = rings + setup->cq_offset;
	ctx->map_size = setup->map_size;
	ctx->max_message = setup->max_message ?: U64_MAX;
	ctx->service_class = setup->service_class;
	ctx->no_local = setup->arg.flags & WEFT_SETUP_NO_LOCAL;
	ctx->anyone = setup->arg.flags & WEFT_SETUP_ANYONE;
	strscpy_pad(ctx->device, setup->device, sizeof(ctx->device));
	/* mmap, poll and the other ioctls test ctx->rings without the lock. */
	smp_store_release(&ctx->rings, rings);
	weft_sqpoll_wake(ctx);
}

int weft_setup_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_setup_arg *setup = container_of(arg, struct weft_setup_arg, arg);
	void *rings;

	if (ctx->rings)
		return weft_fail(&arg->status, WEFT_R_ALREADY_SET_UP);
	if (weft_setup_check(setup, &arg->status) ||
	    weft_ucount_inc(ctx->uid, WEFT_UCOUNT_CONTEXTS, &arg->status))
		return arg->status.error;

	setup->sq_offset = sizeof(struct weft_rings);
	setup->cq_offset = setup->sq_offset + setup->sq_entries * sizeof(struct weft_sqe);
	setup->map_size = PAGE_ALIGN(setup->cq_offset +
				     setup->cq_entries * sizeof(struct weft_cqe));

	rings = __vmalloc(setup->map_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	ctx->hash_bits = max(ilog2(setup->cq_entries), 1);
	ctx->by_user_data = kvcalloc(BIT(ctx->hash_bits), sizeof(*ctx->by_user_data),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!rings || !ctx->by_user_data || weft_matcher_setup(ctx, setup->cq_entries))
		weft_fail(&arg->status, WEFT_R_NO_MEMORY);
	else if (arg->flags & WEFT_SETUP_POLL)
		weft_sqpoll_create(ctx, setup->poll_idle_us, &arg->status);

	if (arg->status.error) {
		kvfree(ctx->by_user_data);
		ctx->by_user_data = NULL;
		vfree(rings);
		weft_ucount_dec(ctx->uid, WEFT_UCOUNT_CONTEXTS);
		return arg->status.error;
	}
	weft_setup_publish(ctx, setup, rings);
	return 0;
}

int weft_ring_mmap(struct weft_context *ctx, struct vm_area_struct *vma)
{
	void *rings = ctx->rings;
	int err = 0;

	if (vma->vm_end - vma->vm_start != ctx->map_size)
		return -EINVAL;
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
