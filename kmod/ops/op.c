// SPDX-License-Identifier: GPL-2.0
/*
 * What all operations on an endpoint go through: the local buffer, the fence,
 * and ending exactly once, however many causes there are.
 */
#include <linux/uaccess.h>

#include "internal.h"

struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep)
{
	struct weft_op *op = to_op(req);

	memset_after(op, 0, req);
	op->type = type;
	op->ep = ep;
	INIT_LIST_HEAD(&op->ep_node);
	INIT_LIST_HEAD(&op->remote_node);
	INIT_LIST_HEAD(&op->job.node);
	INIT_LIST_HEAD(&op->queue);
	weft_promise_init(&op->promise);
	return op;
}

/* Hold the local buffer's pages. @rights is WEFT_WRITE if it will be filled. */
int weft_op_take_buffer(struct weft_op *op, u32 rights)
{
	struct weft_request *req = &op->req;
	const struct weft_sqe *sqe = &req->sqe;
	struct weft_region *region;

	if (!sqe->len)
		return 0;
	if (!sqe->region) {
		region = weft_region_pin(req->ctx, sqe->addr, sqe->len, rights, &req->status);
		req->region = region ? &region->object : NULL;
		return req->status.error;
	}

	req->region = weft_handle_get(req->ctx, sqe->region, WEFT_KIND_REGION, &req->status);
	if (!req->region)
		return req->status.error;
	op->base = sqe->addr;
	return weft_region_check(to_region(req->region), sqe->addr, sqe->len, rights, &req->status);
}

/* Copy in what the entry's addr and len point to. */
int weft_op_read_argument(struct weft_request *req, void *to, size_t size)
{
	if (req->sqe.len != size)
		return weft_fail(&req->status, WEFT_R_VALUE, req->sqe.len, size, size);
	if (copy_from_user(to, u64_to_user_ptr(req->sqe.addr), size))
		return weft_fail(&req->status, WEFT_R_FAULT, req->sqe.addr, size);
	return 0;
}

/* The next @len bytes of the local buffer. */
int weft_op_span(struct weft_op *op, u32 len, struct weft_span *span, struct weft_status *status)
{
	return weft_region_span(to_region(op->req.region), op->ep->link->device->ib,
				op->base + op->posted, len, span, status);
}

static void weft_fence_release(struct weft_endpoint *ep)
{
	struct weft_op *op;

	while ((op = weft_first_op(&ep->held))) {
		if (ep->ordered && (op->req.sqe.flags & WEFT_SQE_FENCE))
			break;
		list_del_init(&op->job.node);
		op->started = true;
		ep->ordered++;
		op->type->start(op);
	}
}

static int weft_op_start(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;
	const struct weft_status *ended = op->remote ? &op->remote->ended : &ep->ended;

	if (ended->reason && !op->type->outlives_peer) {
		op->req.status = *ended;
		return ended->error;
	}
	list_add_tail(&op->ep_node, &ep->ops);
	if (op->remote)
		list_add_tail(&op->remote_node, &op->remote->ops);

	if (op->type->ordered) {
		list_add_tail(&op->job.node, &ep->held);
		weft_fence_release(ep);
	} else if (op->type->start) {
		op->type->start(op);
	}
	return 0;
}

/* The target's handle keeps the endpoint, even if the operation completes in here. */
int weft_op_submit(struct weft_op *op)
{
	struct weft_link *link = op->ep->link;
	int err;

	weft_context_use_link(op->req.ctx, link);
	weft_link_lock(link);
	err = weft_op_start(op);
	weft_link_unlock_lazily(link);
	return err;
}

/* Complete it if its time has come. After that the caller must not touch it. */
void weft_op_settle(struct weft_op *op)
{
	struct weft_status *status = &op->req.status;

	lockdep_assert_held(&op->ep->link->lock);

	if (op->pending || op->awaiting || !(op->finished || status->reason))
		return;
	/* An abort that came too late to stop anything is no failure. */
	if (op->finished)
		memset(status, 0, sizeof(*status));
	else if (op->took_effect)
		status->outcome = WEFT_MAYBE_EFFECT;

	op->done = true;
	weft_sched_remove(&op->job);
	weft_promise_kept(&op->promise);
	list_del(&op->ep_node);
	list_del(&op->remote_node);
	if (op->started)
		op->ep->ordered--;
	if (op->type->ordered)
		weft_fence_release(op->ep);
	weft_request_complete(&op->req);
}

/* It has done all that it was asked to. */
void weft_op_finish(struct weft_op *op)
{
	op->finished = true;
	weft_op_settle(op);
}

/* Post nothing more, and fail once what is under way has ended. The first cause counts. */
void weft_op_abort(struct weft_op *op, struct weft_status status)
{
	if (op->req.status.reason)
		return;
	op->req.status = status;
	weft_sched_remove(&op->job);

	/* The hook may end other things, but leaves the completion to us. */
	op->pending++;
	if (op->type->abort)
		op->type->abort(op);
	op->pending--;
	weft_op_settle(op);
}

void weft_op_answered(struct weft_op *op)
{
	op->awaiting = false;
	weft_promise_kept(&op->promise);
}

void weft_op_cancel(struct weft_request *req, u16 reason)
{
	struct weft_op *op = to_op(req);
	struct weft_link *link = op->ep->link;

	weft_link_lock(link);
	if (!op->done)
		weft_op_abort(op, weft_local_status(reason));
	weft_link_unlock(link);
}
