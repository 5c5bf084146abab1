// SPDX-License-Identifier: GPL-2.0
/* Cancelling requests, and expiring them at their deadlines. */
#include "dev.h"
#include "ring/ring.h"

void weft_requests_expire_by(struct weft_context *ctx, u64 deadline)
{
	if (deadline >= ctx->next_expiry)
		return;
	ctx->next_expiry = deadline;
	mod_delayed_work(weft_wq, &ctx->expiry, weft_delay_until(deadline));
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

/* Cancel a bucket's requests: all, or those with *@user_data. Returns whether any was found. */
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
