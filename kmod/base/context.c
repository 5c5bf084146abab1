// SPDX-License-Identifier: GPL-2.0
/* Context helpers for every layer: allocation charged to a context, and dropping references. */
#include <linux/memcontrol.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "context.h"
#include "ucount.h"

bool weft_strict;
module_param_named(strict, weft_strict, bool, 0444);
MODULE_PARM_DESC(strict, "Behave as with the least capable hardware, and check every work request");

struct workqueue_struct *weft_wq;

/* Undo with kvfree(). If @ctx is NULL, no cgroup is charged and the memory is fit for DMA. */
void *weft_context_zalloc(struct weft_context *ctx, size_t size)
{
	if (!ctx)
		return kzalloc(size, GFP_KERNEL);
	return weft_charged_to(ctx, kvzalloc(size, WEFT_GFP_CHARGED));
}

/*
 * Allocate for data that a peer has been given credits for. If the cgroup is full, exceed its
 * limit, up to the user's WEFT_UCOUNT_OVERDRAFT. Undo with kvfree() and weft_overdraft_return()
 * of *@overdraft.
 */
void *weft_context_alloc_credited(struct weft_context *ctx, size_t size, u16 *overdraft)
{
	void *memory = weft_charged_to(ctx, kvmalloc(size, WEFT_GFP_CHARGED));
	/* A cgroup is charged in whole pages. Later allocations use the rest of the page. */
	u16 kib = PAGE_ALIGN(size) / SZ_1K;
	struct weft_status status;

	*overdraft = 0;
	if (memory || weft_ucount_add(ctx->uid, WEFT_UCOUNT_OVERDRAFT, kib, &status))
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
		weft_ucount_sub(ctx->uid, WEFT_UCOUNT_OVERDRAFT, overdraft);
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
	ctx->counters.retries++;
	spin_unlock(&ctx->cq_lock);
}

void weft_context_put(struct weft_context *ctx)
{
	kref_put(&ctx->ref, ctx->release);
}

/* The timer wheel can be an eighth late, so aim early. The work then re-arms itself. */
unsigned long weft_delay_until(u64 deadline)
{
	u64 now = ktime_get_ns();
	u64 delay = deadline > now ? min_t(u64, deadline - now, 3600 * NSEC_PER_SEC) : 0;

	return nsecs_to_jiffies(delay - delay / 8) + 1;
}
