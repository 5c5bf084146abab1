// SPDX-License-Identifier: GPL-2.0
/*
 * Taking requests off the submission ring.
 *
 * A completed request goes on the context's spare list and is reused only
 * under the context's lock. So the holder of that lock can keep using a
 * pointer to a request, even while the request completes on another CPU.
 */
#include <linux/slab.h>

#include "dev.h"
#include "ep/fence.h"
#include "ring/ring.h"

static int weft_requests_grow(struct weft_context *ctx)
{
	struct weft_op *op = kmalloc(sizeof(*op), GFP_KERNEL_ACCOUNT);

	if (!op)
		return -ENOMEM;
	spin_lock(&ctx->cq_lock);
	hlist_add_head(&op->req.hash, &ctx->spare);
	spin_unlock(&ctx->cq_lock);
	return 0;
}

/* Take an entry off the ring, if its completion has room. This is the only read of the entry. */
static struct weft_request *weft_request_accept(struct weft_context *ctx,
						const struct weft_sqe *sqe,
						struct weft_status *status)
{
	struct weft_request *req;

	lockdep_assert_held(&ctx->lock);

	if (hlist_empty(&ctx->spare) && weft_requests_grow(ctx)) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}

	spin_lock(&ctx->cq_lock);
	if (weft_ring_check_room(ctx, status)) {
		spin_unlock(&ctx->cq_lock);
		return NULL;
	}
	req = hlist_entry(ctx->spare.first, struct weft_request, hash);
	hlist_del(&req->hash);
	memset_after(req, 0, sqe);
	req->sqe = *sqe;
	/* Keep the compiler from reading any field from the ring again. */
	barrier();

	req->ctx = ctx;
	ctx->in_flight++;
	hlist_add_head(&req->hash, weft_request_bucket(ctx, req->sqe.user_data));
	timerqueue_init(&req->deadline);
	if (req->sqe.deadline) {
		req->sqe.deadline = weft_time_from_user(ctx, req->sqe.deadline);
		req->deadline.expires = req->sqe.deadline;
		timerqueue_add(&ctx->deadlines, &req->deadline);
	}
	spin_unlock(&ctx->cq_lock);

	if (req->sqe.deadline)
		weft_requests_expire_by(ctx, req->sqe.deadline);
	return req;
}

int weft_ring_submit(struct weft_context *ctx, struct weft_status *status)
{
	/* See ring/ring.h. */
	u32 tail = smp_load_acquire(&ctx->rings->sq_tail);
	struct weft_request *req;
	u64 began;

	if (tail == ctx->sq_head)
		return 0;
	if (tail - ctx->sq_head > ctx->sq_entries)
		return weft_fail(status, WEFT_R_RING_INDEX, ctx->sq_head, tail, ctx->sq_entries);

	WRITE_ONCE(ctx->batch_end, ctx->submitted + (tail - ctx->sq_head));
	began = ktime_get_ns();
	while (ctx->sq_head != tail) {
		if (READ_ONCE(ctx->dead)) {
			weft_fail(status, WEFT_R_CLOSED);
			break;
		}
		req = weft_request_accept(ctx, &ctx->sqes[ctx->sq_head & (ctx->sq_entries - 1)],
					  status);
		if (!req) {
			/*
			 * To make room the process reads completions, which may be failures
			 * that the fences still in the ring must see.
			 */
			weft_fence_scan(ctx);
			break;
		}
		req->began = began;
		weft_request_issue(req);
		ctx->submitted++;
		WRITE_ONCE(ctx->sq_head, ctx->sq_head + 1);
		/* See ring/ring.h. */
		smp_store_release(&ctx->rings->sq_head, ctx->sq_head);
	}
	weft_context_flush_link(ctx);
	atomic64_add(ktime_get_ns() - began, &ctx->cpu_time);
	return status->error;
}

void weft_requests_free(struct weft_context *ctx)
{
	struct weft_request *req;
	struct hlist_node *next;

	WARN_ON_ONCE(ctx->in_flight);
	hlist_for_each_entry_safe(req, next, &ctx->spare, hash)
		kfree(to_op(req));
	kvfree(ctx->by_user_data);
}
