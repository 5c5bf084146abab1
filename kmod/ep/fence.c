// SPDX-License-Identifier: GPL-2.0
/*
 * Fences. A fenced request waits on its endpoint's held list until the ordered requests before
 * it have completed. Later ordered requests wait behind it.
 *
 * The fenced request fails if one of the earlier requests fails. That includes a request that
 * failed before the fence was submitted, as long as its completion is unread, because the
 * process cannot know of that failure yet.
 */
#include "fence.h"
#include "tx_sched.h"

static bool weft_op_has_fence(const struct weft_op *op)
{
	return op->req.sqe.flags & WEFT_SQE_FENCE;
}

/* The handle of the endpoint to name in the completion of a failed ordered request. */
u32 weft_fence_endpoint(struct weft_object *target)
{
	if (!target)
		return WEFT_ANY;
	if (target->type->kind == WEFT_KIND_REMOTE)
		return to_remote(target)->import->ep->handle;
	return to_endpoint(target)->handle;
}

static void weft_fence_note(struct weft_context *ctx, u32 handle)
{
	struct weft_object *object;
	struct weft_status status;

	/* The failed request had a bad handle, so it may have been meant for any endpoint. */
	if (handle == WEFT_ANY) {
		to_ep_context(ctx)->fences_fail_until = ctx->batch_end;
		return;
	}
	object = weft_handle_get(ctx, handle, WEFT_KIND_ENDPOINT, &status);
	if (object)
		to_endpoint(object)->fences_fail_until = ctx->batch_end;
	weft_object_put(object);
}

/*
 * Make the unread failures fail the fences of the current batch. Whether a completion is unread
 * is judged by its contents and not only by the ring's head, since libweft consumes completions
 * out of order.
 */
void weft_fence_scan(struct weft_context *ctx)
{
	struct weft_fence_scan *last = &to_ep_context(ctx)->fence_scan;
	const struct weft_cqe *cqe;
	u32 tail, count;
	u64 errors;
	bool clean;

	lockdep_assert_held(&ctx->lock);

	spin_lock(&ctx->cq_lock);
	errors = ctx->counters.errors;
	tail = ctx->cq_tail;
	spin_unlock(&ctx->cq_lock);
	if (errors == last->errors_read)
		return;

	count = min(tail - READ_ONCE(ctx->rings->cq_head), ctx->cq_entries);
	clean = last->batch_end != ctx->batch_end;
	if (!clean)
		count = min(count, tail - last->cq_tail);
	for (; count; count--) {
		cqe = &ctx->cqes[(tail - count) & (ctx->cq_entries - 1)];
		if (READ_ONCE(cqe->status.error) && READ_ONCE(cqe->extra)) {
			weft_fence_note(ctx, READ_ONCE(cqe->extra));
			clean = false;
			cond_resched();
		}
	}
	*last = (struct weft_fence_scan){
		ctx->batch_end, clean ? errors : last->errors_read, tail
	};
}

/*
 * Whether @op must fail because of a fence. Called by the submitter. The link's lock ensures
 * that an earlier failure is either seen in the completion ring or applied to the held list.
 */
bool weft_fence_fails(struct weft_op *op)
{
	struct weft_context *ctx = op->req.ctx;
	struct weft_endpoint *ep = op->ep;

	if (weft_op_has_fence(op)) {
		weft_fence_scan(ctx);
		if (ctx->submitted < max(ep->fences_fail_until,
					 to_ep_context(ctx)->fences_fail_until) ||
		    (op->import && op->import->ended.reason))
			ep->all_fail_until = ctx->batch_end;
	}
	return ctx->submitted < ep->all_fail_until;
}

/* Returns true if @op has to wait, in which case it is now on the held list. */
bool weft_fence_hold(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;

	op->held = !list_empty(&ep->held) || (ep->ordered && weft_op_has_fence(op));
	if (op->held)
		list_add_tail(&op->item.node, &ep->held);
	return op->held;
}

static struct weft_op *weft_held_after(struct weft_endpoint *ep, struct list_head *node)
{
	return node->next == &ep->held ? NULL : list_entry(node->next, struct weft_op, item.node);
}

/* weft_fence_release() passes this mark down the held list until the mark reaches a fence. */
static void weft_fence_mark(struct weft_op *op)
{
	if (op)
		op->behind_failure = true;
}

/*
 * A held operation is being aborted and is about to leave the held list. If it is a fence, the
 * operations behind it fail too, unless the fence was merely cancelled.
 */
void weft_fence_withdraw(struct weft_op *op)
{
	struct weft_op *next = weft_held_after(op->ep, &op->item.node);

	op->held = false;
	weft_fence_mark(next);
	if (next && weft_op_has_fence(op) && op->req.status.reason != WEFT_R_CANCELLED)
		next->behind_failed_fence = true;
	else if (next)
		next->behind_failed_fence |= op->behind_failed_fence;
}

/* The failure goes through a tx item, because ending one operation must never complete another. */
static enum weft_xmit weft_fence_fail_xmit(struct weft_tx_item *item)
{
	weft_op_abort(item_to_op(item), weft_local_status(WEFT_R_FENCE));
	return WEFT_XMIT_OK;
}

/* An ordered operation is about to complete. Start, or fail, the operations that waited for it. */
void weft_fence_release(struct weft_op *done)
{
	struct weft_endpoint *ep = done->ep;
	bool failing = false;
	struct weft_op *op;

	ep->ordered -= done->started;
	if (done->started && done->req.status.error)
		weft_fence_mark(weft_held_after(ep, &ep->held));

	while ((op = weft_first_op(&ep->held))) {
		failing |= op->behind_failed_fence || (op->behind_failure && weft_op_has_fence(op));
		if (!failing && ep->ordered && weft_op_has_fence(op))
			break;
		if (op->behind_failure)
			weft_fence_mark(weft_held_after(ep, &op->item.node));
		op->held = false;
		/* weft_op_bounce_early() tests this list without the lock. */
		list_del_init_careful(&op->item.node);
		weft_fence_pass(op);
		if (failing)
			weft_op_queue(op, WEFT_Q_FAILING, weft_fence_fail_xmit);
		else
			op->type->start(op);
	}
	/* The process may still be submitting the batch that contains the fence. */
	if (failing)
		ep->all_fail_until = READ_ONCE(ep->object.ctx->batch_end);
}
