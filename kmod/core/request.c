// SPDX-License-Identifier: GPL-2.0
/*
 * Requests in flight: accepting, completing, cancelling and expiring them.
 *
 * A completed request goes on the context's spare list and is reused only
 * under the context's lock. So whoever holds that lock can keep using a
 * pointer to one, even while it completes on another CPU.
 */
#include <linux/hash.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "core.h"
#include "mem/buffer.h"
#include "ops/ops.h"
#include "trace.h"

static struct hlist_head *weft_request_bucket(struct weft_context *ctx, u64 user_data)
{
	return &ctx->by_user_data[hash_64(user_data, ctx->hash_bits)];
}

/* The timer wheel can be an eighth late, so this comes early, and the work aims again. */
unsigned long weft_delay_until(u64 deadline)
{
	u64 now = ktime_get_ns();
	u64 delay = deadline > now ? min_t(u64, deadline - now, 3600 * NSEC_PER_SEC) : 0;

	return nsecs_to_jiffies(delay - delay / 8) + 1;
}

static void weft_requests_expire_by(struct weft_context *ctx, u64 deadline)
{
	if (deadline >= ctx->next_expiry)
		return;
	ctx->next_expiry = deadline;
	mod_delayed_work(weft_wq, &ctx->expiry, weft_delay_until(deadline));
}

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

/* Take an entry off the ring, if its completion has room. It is read only here. */
struct weft_request *weft_request_accept(struct weft_context *ctx, const struct weft_sqe *sqe,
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
	/* Keep the compiler from going back to the ring for any of it. */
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

static void weft_request_forget_deadline(struct weft_request *req)
{
	if (!RB_EMPTY_NODE(&req->deadline.node))
		timerqueue_del(&req->ctx->deadlines, &req->deadline);
}

static void weft_request_post(struct weft_request *req)
{
	struct weft_context *ctx = req->ctx;

	req->ended = req->ended ?: ktime_get_ns();
	trace_weft_complete(req);

	spin_lock(&ctx->cq_lock);
	weft_meter_count(&ctx->meter, req);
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

	/* The buffer is the process's again as soon as it can see the completion. */
	weft_buffer_release(&req->buffer);
	if (req->copy)
		kvfree(req->copy);
	if (req->done)
		req->done(req);
	else
		weft_request_post(req);
	/* Last, because it may be all that keeps the context. */
	weft_object_put(target);
}

/* Drops and retakes cq_lock. */
static void weft_request_cancel(struct weft_context *ctx, struct weft_request *req, u16 reason)
	__must_hold(&ctx->cq_lock)
{
	const struct weft_opdef *def = weft_opdef(req);
	struct weft_object *target = weft_object_get(READ_ONCE(req->target));

	lockdep_assert_held(&ctx->lock);

	req->cancelled = true;
	weft_request_forget_deadline(req);
	spin_unlock(&ctx->cq_lock);

	if (def->cancel)
		def->cancel(req, reason);
	weft_object_put(target);
	cond_resched();
	spin_lock(&ctx->cq_lock);
}

/* Cancel a bucket's requests, or those with *@user_data. Returns whether there were any. */
static bool weft_bucket_cancel(struct weft_context *ctx, struct hlist_head *bucket,
			       const u64 *user_data)
{
	struct weft_request *req;
	bool found = false;

	spin_lock(&ctx->cq_lock);
again:
	hlist_for_each_entry(req, bucket, hash) {
		if (user_data && req->sqe.user_data != *user_data)
			continue;
		found = true;
		if (!req->cancelled) {
			weft_request_cancel(ctx, req, WEFT_R_CANCELLED);
			goto again;
		}
	}
	spin_unlock(&ctx->cq_lock);
	return found;
}

void weft_requests_cancel_all(struct weft_context *ctx)
{
	for (u32 i = 0; ctx->by_user_data && i < BIT(ctx->hash_bits); i++)
		weft_bucket_cancel(ctx, &ctx->by_user_data[i], NULL);
}

int weft_cancel_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	u64 user_data = container_of(arg, struct weft_cancel_arg, arg)->user_data;

	/* The process cannot know which entries the polling thread has taken. */
	if (ctx->sqpoll)
		weft_ring_submit(ctx, &(struct weft_status){});
	if (arg->flags & WEFT_CANCEL_ALL) {
		if (user_data)
			return weft_fail(&arg->status, WEFT_R_RESERVED,
					 offsetof(struct weft_cancel_arg, user_data));
		weft_requests_cancel_all(ctx);
	} else if (!weft_bucket_cancel(ctx, weft_request_bucket(ctx, user_data), &user_data)) {
		return weft_fail(&arg->status, WEFT_R_NOT_FOUND, user_data);
	}
	return 0;
}

void weft_requests_expire(struct work_struct *work)
{
	struct weft_context *ctx = container_of(work, struct weft_context, expiry.work);
	struct timerqueue_node *first;
	u64 next;

	if (!mutex_trylock(&ctx->lock)) {
		queue_delayed_work(weft_wq, &ctx->expiry, 1);
		return;
	}
	spin_lock(&ctx->cq_lock);
	while ((first = timerqueue_getnext(&ctx->deadlines)) && first->expires <= ktime_get())
		weft_request_cancel(ctx, container_of(first, struct weft_request, deadline),
				    WEFT_R_DEADLINE);
	next = first ? first->expires : U64_MAX;
	spin_unlock(&ctx->cq_lock);

	ctx->next_expiry = U64_MAX;
	weft_requests_expire_by(ctx, next);
	mutex_unlock(&ctx->lock);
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
