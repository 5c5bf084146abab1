// SPDX-License-Identifier: GPL-2.0
/* Short messages, whose data travels in their frame; and the choice of protocol for a send. */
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
	weft_op_settle(op);
}

static const struct weft_errand weft_fill_errand = { weft_eager_fill, weft_eager_filled };

int weft_eager_deliver(struct weft_op *op, const void *data, struct weft_status *status)
{
	struct weft_request *req = &op->req;

	if (weft_buffer_try_fill(req, 0, data, req->len)) {
		weft_op_finish(op);
		return 0;
	}
	req->copy = weft_context_alloc_promised(req->ctx, req->len, &op->overdraft);
	if (!req->copy)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	memcpy(req->copy, data, req->len);
	op->took_effect = true;
	weft_op_run_errand(op, &weft_fill_errand);
	return 0;
}

static enum weft_step weft_eager_send(struct weft_op *op)
{
	struct weft_request *req = &op->req;
	struct weft_wire_message *message;
	enum weft_step step;

	step = weft_credit_spend(op->ep, WEFT_CREDIT_BYTES, weft_eager_cost(req->len));
	if (step != WEFT_STEP_MADE)
		return step;
	message = weft_op_frame(op, WEFT_FRAME_MESSAGE, sizeof(*message) + req->len);
	message->tag = cpu_to_le64(req->sqe.tag);
	weft_op_copy_out(op, message->data, req->len);
	return WEFT_STEP_MADE;
}

static bool weft_eager_shortcut(struct weft_op *op)
{
	return weft_messages_clear(op->ep) && (!op->req.buffer.plain || op->fed_end) &&
	       weft_eager_send(op) == WEFT_STEP_MADE;
}

static enum weft_step weft_eager_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	enum weft_step step;

	if (op->req.len && !weft_op_staged(op))
		return WEFT_STEP_NO_CREDIT;
	/* Its receive must not complete before those of the ones that are deferred. */
	if (weft_flow_busy(op, WEFT_Q_DEFERRED) || weft_flow_busy(op, WEFT_Q_FETCHED))
		return weft_defer_step(op);
	step = weft_eager_send(op);
	if (step == WEFT_STEP_NO_CREDIT)
		return weft_defer_step(op);
	if (step == WEFT_STEP_MADE)
		weft_op_finish(op);
	return step;
}

static void weft_eager_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_MESSAGES, weft_eager_step);
}

const struct weft_op_type weft_eager_type = {
	.ordered	= true,
	.shortcut	= weft_eager_shortcut,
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
		return weft_op_stage_early(op) ?: weft_op_submit(op);
	op->type = &weft_long_send_type;
	return weft_buffer_check(req, 0) ?: weft_op_submit(op);
}
