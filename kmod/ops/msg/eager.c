// SPDX-License-Identifier: GPL-2.0
/* Eager messages, whose data travels in their frame, and the choice of protocol for a send. */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "mem/buffer.h"
#include "msg.h"

static void weft_eager_fill(struct weft_op *op, struct weft_status *status)
{
	weft_buffer_copy(&op->req, 0, op->req.copy, op->req.len, true, status);
}

static void weft_eager_filled(struct weft_op *op, bool ok)
{
	weft_overdraft_return(op->req.ctx, op->overdraft);
	op->finished = ok;
	weft_op_try_complete(op);
}

static const struct weft_op_work weft_fill_work = { weft_eager_fill, weft_eager_filled };

int weft_eager_deliver(struct weft_op *op, const void *data, struct weft_status *status)
{
	struct weft_request *req = &op->req;

	if (weft_buffer_try_fill(req, 0, data, req->len)) {
		weft_op_finish(op);
		return 0;
	}
	req->copy = weft_context_alloc_credited(req->ctx, req->len, &op->overdraft);
	if (!req->copy)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	memcpy(req->copy, data, req->len);
	op->took_effect = true;
	weft_op_queue_work(op, &weft_fill_work);
	return 0;
}

static enum weft_xmit weft_eager_send(struct weft_op *op)
{
	struct weft_request *req = &op->req;
	struct weft_wire_message *message;
	enum weft_xmit xmit;

	xmit = weft_credit_spend(op->ep, WEFT_CREDIT_BYTES, weft_eager_cost(req->len));
	if (xmit != WEFT_XMIT_OK)
		return xmit;
	message = weft_op_frame(op, WEFT_FRAME_MESSAGE, sizeof(*message) + req->len);
	message->tag = cpu_to_le64(req->sqe.tag);
	weft_op_copy_out(op, message->data, req->len);
	return WEFT_XMIT_OK;
}

static bool weft_eager_fast_path(struct weft_op *op)
{
	return weft_messages_clear(op->ep) && (!op->req.buffer.plain || op->ready_end) &&
	       weft_eager_send(op) == WEFT_XMIT_OK;
}

static enum weft_xmit weft_eager_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	enum weft_xmit xmit;

	if (op->req.len && !weft_op_bytes_ready(op))
		return WEFT_XMIT_WAIT;
	/* This message must not be received before the deferred messages ahead of it. */
	if (weft_flow_busy(op, WEFT_Q_DEFERRED) || weft_flow_busy(op, WEFT_Q_FETCHED))
		return weft_defer_xmit(op);
	xmit = weft_eager_send(op);
	if (xmit == WEFT_XMIT_WAIT)
		return weft_defer_xmit(op);
	if (xmit == WEFT_XMIT_OK)
		weft_op_finish(op);
	return xmit;
}

static void weft_eager_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_MESSAGES, weft_eager_xmit);
}

const struct weft_op_type weft_eager_type = {
	.ordered	= true,
	.fast_path	= weft_eager_fast_path,
	.start		= weft_eager_start,
	.abort		= weft_defer_abort,
};

int weft_send_issue(struct weft_request *req)
{
	struct weft_op *op = weft_op_init(req, &weft_eager_type, to_endpoint(req->target));

	if (weft_buffer_take(req, 0))
		return req->status.error;
	req->len = req->buffer.len;
	if (req->len > req->ctx->max_message)
		return weft_fail(&req->status, WEFT_R_TOO_LONG, req->len, req->ctx->max_message);

	if (req->len <= WEFT_MAX_EAGER && !(req->sqe.flags & WEFT_SQE_SYNC) && !req->buffer.no_cpu)
		return weft_op_bounce_early(op) ?: weft_op_submit(op);
	op->type = &weft_rndv_send_type;
	return weft_buffer_check(req, 0) ?: weft_op_submit(op);
}
