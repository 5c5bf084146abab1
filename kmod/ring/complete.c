// SPDX-License-Identifier: GPL-2.0
/* Completing a request: posting its entry to the completion ring, and waking the waiters. */
#include <linux/poll.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/trace.h"
#include "mem/buffer.h"
#include "ring.h"

static u32 weft_ring_distance(struct weft_context *ctx)
{
	/* See ring.h. */
	u32 head = smp_load_acquire(&ctx->rings->cq_head);

	/* Pairs with weft_ring_post(). */
	return smp_load_acquire(&ctx->cq_tail) - head;
}

/*
 * Needs no lock, and counts only entries that the process can see. The shared tail moves before
 * ctx->cq_tail, so the process's head can be one entry ahead.
 */
u32 weft_ring_unread(struct weft_context *ctx)
{
	u32 unread = weft_ring_distance(ctx);

	return unread == U32_MAX ? 0 : unread;
}

int weft_ring_check_room(struct weft_context *ctx, struct weft_status *status)
{
	u32 unread = weft_ring_distance(ctx);

	lockdep_assert_held(&ctx->cq_lock);

	if (unread > ctx->cq_entries)
		return weft_fail(status, WEFT_R_RING_INDEX, ctx->cq_tail - unread, ctx->cq_tail,
				 ctx->cq_entries);
	if (unread + ctx->in_flight >= ctx->cq_entries)
		return weft_fail(status, WEFT_R_RING_FULL, ctx->cq_entries, ctx->in_flight, unread);
	return 0;
}

static void weft_ring_post(struct weft_context *ctx, const struct weft_request *req)
{
	struct weft_cqe *cqe = &ctx->cqes[ctx->cq_tail & (ctx->cq_entries - 1)];

	lockdep_assert_held(&ctx->cq_lock);

	*cqe = (struct weft_cqe){
		.user_data	= req->sqe.user_data,
		.opcode		= req->sqe.opcode,
		.flags		= req->status.error ? 0 : req->flags,
		.source		= req->sqe.handle,
		.len		= weft_request_moved(req),
		.value		= req->status.error ? 0 : req->value,
		.tag		= req->tag,
		.time		= req->ended + READ_ONCE(ctx->clock_offset),
		.status		= req->status,
		.extra		= req->status.error ? req->failed_on : req->extra,
	};
	/* See ring.h. */
	smp_store_release(&ctx->rings->cq_tail, ctx->cq_tail + 1);
	/* Second, or a wait on another CPU could end before the process can see the entry. */
	smp_store_release(&ctx->cq_tail, ctx->cq_tail + 1);
	if (ctx->eventfd)
		eventfd_signal(ctx->eventfd);
}

static void weft_request_post(struct weft_request *req)
{
	struct weft_context *ctx = req->ctx;

	req->ended = req->ended ?: ktime_get_ns();
	trace_weft_complete(req);

	spin_lock(&ctx->cq_lock);
	weft_counters_add(&ctx->counters, req);
	weft_ring_post(ctx, req);
	weft_request_forget_deadline(req);
	hlist_del(&req->hash);
	hlist_add_head(&req->hash, &ctx->spare);
	ctx->in_flight--;
	spin_unlock(&ctx->cq_lock);

	if (wq_has_sleeper(&ctx->waiters))
		wake_up_poll(&ctx->waiters, EPOLLIN | EPOLLRDNORM);
}

void weft_request_complete(struct weft_request *req)
{
	struct weft_object *target = req->target;

	/* The process may reuse the buffer as soon as it can see the completion. */
	weft_buffer_release(&req->buffer);
	if (req->copy)
		kvfree(req->copy);
	if (req->done)
		req->done(req);
	else
		weft_request_post(req);
	/* Last, because the target may hold the last reference on the context. */
	weft_object_put(target);
}
