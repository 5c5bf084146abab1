// SPDX-License-Identifier: GPL-2.0
/*
 * Fences. A fenced request waits on its endpoint's held list until the ordered
 * requests before it have completed, and later ones wait behind it.
 *
 * It fails if one of those fails. That includes one that failed before the fence
 * was submitted, as long as its completion is unread: the process does not know yet.
 */
#include "internal.h"

static bool weft_op_has_fence(const struct weft_op *op)
{
	return op->req.sqe.flags & WEFT_SQE_FENCE;
}

/* For the completion of an ordered request that has failed. */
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

	/* Its handle was bad, so any endpoint may have been meant. */
	if (handle == WEFT_ANY) {
		to_owner(ctx)->fences_fail_until = ctx->batch_end;
		return;
	}
	object = weft_handle_get(ctx, handle, WEFT_KIND_ENDPOINT, &status);
	if (object)
		to_endpoint(object)->fences_fail_until = ctx->batch_end;
	weft_object_put(object);
}

/*
 * Apply the unread failures to the entries that are published now. This goes by the
 * ring's contents and not by its head, since libweft takes completions out of order.
 */
void weft_fence_review(struct weft_context *ctx)
{
	struct weft_review *last = &to_owner(ctx)->review;
	const struct weft_cqe *cqe;
	u32 tail, count;
	u64 errors;
	bool clean;

	lockdep_assert_held(&ctx->lock);

	spin_lock(&ctx->cq_lock);
	errors = ctx->meter.errors;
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
		}
	}
	*last = (struct weft_review){ ctx->batch_end, clean ? errors : last->errors_read, tail };
}

/* For the submitter. The link's lock keeps a failure from slipping between ring and list. */
int weft_fence_check(struct weft_op *op)
{
	struct weft_context *ctx = op->req.ctx;
	struct weft_endpoint *ep = op->ep;

	if (weft_op_has_fence(op)) {
		weft_fence_review(ctx);
		if (ctx->submitted < max(ep->fences_fail_until, to_owner(ctx)->fences_fail_until))
			ep->all_fail_until = ctx->batch_end;
	}
	return ctx->submitted < ep->all_fail_until ? weft_fail(&op->req.status, WEFT_R_FENCE) : 0;
}

/* Returns whether it has to wait, and is on the held list. */
bool weft_fence_hold(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;

	op->held = !list_empty(&ep->held) || (ep->ordered && weft_op_has_fence(op));
	if (op->held)
		list_add_tail(&op->job.node, &ep->held);
	return op->held;
}

/* The mark moves down the list until it meets a fence. */
static void weft_fence_mark(struct weft_endpoint *ep, struct list_head *node)
{
	if (node != &ep->held)
		list_entry(node, struct weft_op, job.node)->behind_failure = true;
}

/* It is being aborted, and is about to leave the held list. */
void weft_fence_withdraw(struct weft_op *op)
{
	op->held = false;
	weft_fence_mark(op->ep, op->job.node.next);
}

/* As a job, because ending one operation must never complete another. */
static enum weft_step weft_fence_fail_step(struct weft_job *job)
{
	weft_op_abort(job_to_op(job), weft_local_status(WEFT_R_FENCE));
	return WEFT_STEP_MADE;
}

/* An ordered operation is about to complete. Start, or fail, those that waited for it. */
void weft_fence_release(struct weft_op *done)
{
	struct weft_endpoint *ep = done->ep;
	bool failing = false;
	struct weft_op *op;

	ep->ordered -= done->started;
	if (done->started && done->req.status.error)
		weft_fence_mark(ep, ep->held.next);

	while ((op = weft_first_op(&ep->held))) {
		failing |= op->behind_failure && weft_op_has_fence(op);
		if (!failing && ep->ordered && weft_op_has_fence(op))
			break;
		if (op->behind_failure)
			weft_fence_mark(ep, op->job.node.next);
		op->held = false;
		/* For weft_op_stage_early(), which takes no lock. */
		list_del_init_careful(&op->job.node);
		weft_fence_pass(op);
		if (failing)
			weft_op_queue(op, WEFT_Q_FAILING, weft_fence_fail_step);
		else
			op->type->start(op);
	}
}
