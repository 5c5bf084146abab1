// SPDX-License-Identifier: GPL-2.0
/*
 * The life cycle that all operations on an endpoint share: starting, and completing exactly
 * once, however many reasons there are to end.
 */
#include <linux/uaccess.h>

#include "fence.h"
#include "link/qos/qos.h"
#include "ring/ring.h"
#include "tx_sched.h"

struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep)
{
	struct weft_op *op = to_op(req);

	memset_after(op, 0, waiter);
	op->type = type;
	op->ep = ep;
	INIT_LIST_HEAD(&op->ep_node);
	INIT_LIST_HEAD(&op->import_node);
	INIT_LIST_HEAD(&op->item.node);
	INIT_LIST_HEAD(&op->queue);
	INIT_LIST_HEAD(&op->lost);
	weft_watchdog_init(&op->watchdog);
	return op;
}

/* Copy in the argument that the SQE's addr and len describe. */
int weft_op_read_argument(struct weft_request *req, void *to, size_t size)
{
	if (req->sqe.len != size)
		return weft_fail(&req->status, WEFT_R_VALUE, req->sqe.len, size, size);
	if (copy_from_user(to, u64_to_user_ptr(req->sqe.addr), size))
		return weft_fail(&req->status, WEFT_R_FAULT, req->sqe.addr, size);
	return 0;
}

/* @op must be on no list. */
static void weft_op_complete(struct weft_op *op)
{
	if (weft_op_urgent(op) && op->req.stat != WEFT_STAT_SEND)
		weft_link_unpause(op->ep->link);
	if (op->req.status.error && op->type->ordered)
		op->req.failed_on = op->ep->handle;
	op->done = true;
	op->req.ended = ktime_get_ns();
	weft_counters_add(&op->ep->counters, &op->req);
	if (!op->ep->link->loopback)
		weft_counters_add(&to_ep_link(op->ep->link)->counters, &op->req);
	weft_request_complete(&op->req);
}

static void weft_op_add(struct weft_op *op)
{
	list_add_tail(&op->ep_node, &op->ep->ops);
	if (op->import)
		list_add_tail(&op->import_node, &op->import->ops);
}

static void weft_op_start_in_order(struct weft_op *op)
{
	if (weft_fence_hold(op)) {
		weft_op_add(op);
		return;
	}
	if (!op->type->fast_path || !op->type->fast_path(op)) {
		weft_fence_pass(op);
		op->type->start(op);
	} else if (op->awaiting) {
		weft_fence_pass(op);
	} else {
		weft_op_complete(op);
		return;
	}
	weft_op_add(op);
}

int weft_op_start(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;
	const struct weft_status *ended = op->import ? &op->import->ended : &ep->ended;
	/* Requests from inside the kernel (req.done) do not use the ring, and have no fences. */
	bool fenced_off = op->type->ordered && !op->req.done && weft_fence_fails(op);

	if (ended->reason && !op->type->outlives_peer) {
		op->req.status = *ended;
		return ended->error;
	}
	if (op->req.buffer.no_cpu && ep->link->loopback)
		return weft_fail(&op->req.status, WEFT_R_NO_CPU);
	if (fenced_off)
		return weft_fail(&op->req.status, WEFT_R_FENCE);
	if (weft_op_urgent(op))
		weft_link_note_urgent(ep->link);
	if (op->type->ordered) {
		if (weft_op_urgent(op))
			weft_link_pause(ep->link);
		weft_op_start_in_order(op);
	} else {
		weft_op_add(op);
		if (op->type->start)
			op->type->start(op);
	}
	return 0;
}

/*
 * The target's handle keeps the endpoint alive, even if the operation completes in here. The
 * link is posted later, by weft_context_flush_link().
 */
int weft_op_submit(struct weft_op *op)
{
	struct weft_link *link = op->ep->link;
	int err;

	/* Do most of the scan before taking the link's lock, so as not to hold up the link. */
	if (op->req.sqe.flags & WEFT_SQE_FENCE)
		weft_fence_scan(op->req.ctx);
	weft_context_use_link(op->req.ctx, link);
	weft_link_lock(link);
	err = weft_op_start(op);
	weft_link_unlock(link);
	return err;
}

/* Complete @op if nothing holds it back any more. The caller must not touch it afterwards. */
void weft_op_try_complete(struct weft_op *op)
{
	struct weft_status *status = &op->req.status;

	lockdep_assert_held(&op->ep->link->lock);

	if (op->pending || op->awaiting || !(op->finished || status->reason))
		return;
	/* If the operation finished in spite of an abort, it has succeeded. */
	if (op->finished)
		memset(status, 0, sizeof(*status));
	else if (op->took_effect)
		status->outcome = WEFT_MAYBE_EFFECT;

	weft_sched_remove(&op->item);
	weft_watchdog_disarm(&op->watchdog);
	list_del(&op->ep_node);
	if (op->import)
		list_del(&op->import_node);
	if (op->req.buffer.plain)
		weft_op_unpin(op);
	if (op->type->ordered)
		weft_fence_release(op);
	weft_op_complete(op);
}

/* @op has done all that was asked of it. */
void weft_op_finish(struct weft_op *op)
{
	op->finished = true;
	weft_op_try_complete(op);
}

/*
 * Post nothing more for @op, and fail it once its work in flight has ended. Only the first
 * @status counts.
 */
void weft_op_abort(struct weft_op *op, struct weft_status status)
{
	if (op->req.status.reason)
		return;
	op->req.status = status;
	if (op->held)
		weft_fence_withdraw(op);
	weft_sched_remove(&op->item);
	/* Messages of other priorities may have been waiting while credits were saved for @op. */
	weft_sched_wake_sends(op->ep);
	weft_op_drop_lost(op);
	weft_op_unpin(op);

	/* The hook may end other objects, but must not complete @op. */
	op->pending++;
	if (op->type->abort)
		op->type->abort(op);
	op->pending--;
	weft_op_try_complete(op);
}

void weft_op_answered(struct weft_op *op)
{
	op->awaiting = false;
	weft_watchdog_disarm(&op->watchdog);
}

/* The answer that @op waited for will not come. @op may have been aborted already. */
void weft_op_give_up(struct weft_op *op, struct weft_status status)
{
	weft_op_answered(op);
	if (op->req.status.reason)
		weft_op_try_complete(op);
	else
		weft_op_abort(op, status);
}

void weft_op_cancel(struct weft_request *req, u16 reason)
{
	struct weft_op *op = to_op(req);
	struct weft_link *link = op->ep->link;

	weft_link_lock(link);
	if (!op->done)
		weft_op_abort(op, weft_local_status(reason));
	weft_link_post(link);
	weft_link_unlock(link);
}

void weft_op_drop_lost(struct weft_op *op)
{
	struct weft_chunk *chunk, *next;

	list_for_each_entry_safe(chunk, next, &op->lost, send_req.node)
		weft_chunk_free(chunk);
	INIT_LIST_HEAD(&op->lost);
}

/* A watch does nothing but wait to be aborted. */
static const struct weft_op_type weft_watch_type;

int weft_watch_issue(struct weft_request *req)
{
	return weft_op_submit(weft_op_init(req, &weft_watch_type, to_endpoint(req->target)));
}
