// SPDX-License-Identifier: GPL-2.0
/* Messages: what a receive makes of one, and the eager path. */
#include "internal.h"

bool weft_on_message(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_message *message = body;
	u32 size = len - sizeof(*message);
	struct weft_arrival arrival = {
		.ep		= ep,
		.channel	= WEFT_MESSAGES,
		.value		= le64_to_cpu(message->tag),
		.len		= size,
		.cost		= weft_eager_cost(size),
	};

	return weft_channel_arrive(&arrival, message->data, size);
}

static bool weft_announcement_arrive(struct weft_endpoint *ep,
				     const struct weft_wire_announce *announce, bool deferred)
{
	struct weft_arrival arrival = {
		.ep		= ep,
		.channel	= WEFT_MESSAGES,
		.value		= le64_to_cpu(announce->tag),
		.len		= le64_to_cpu(announce->len),
		.id		= le32_to_cpu(announce->id),
		.cost		= 1,
		.announced	= true,
		.deferred	= deferred,
		.priority	= WEFT_PRIORITY_NORMAL,
	};
	u32 priority = le32_to_cpu(announce->priority);

	if (priority >= WEFT_PRIORITY_LOW && priority <= WEFT_PRIORITY_CRITICAL)
		arrival.priority = priority;
	return weft_channel_arrive(&arrival, announce, 0);
}

bool weft_on_announce(struct weft_endpoint *ep, const void *body, u32 len)
{
	return weft_announcement_arrive(ep, body, false);
}

bool weft_on_defer(struct weft_endpoint *ep, const void *body, u32 len)
{
	return weft_announcement_arrive(ep, body, true);
}

bool weft_on_immediate(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_immediate *immediate = body;
	struct weft_arrival arrival = {
		.ep		= ep,
		.channel	= WEFT_IMMEDIATES,
		.value		= le64_to_cpu(immediate->value),
		.len		= le64_to_cpu(immediate->len),
		.cost		= 1,
	};

	return weft_channel_arrive(&arrival, body, 0);
}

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

/* Settle how much of it the receive wants. */
static int weft_message_fit(struct weft_op *op, const struct weft_arrival *arrival,
			    struct weft_status *status)
{
	struct weft_request *req = &op->req;

	req->len = min(arrival->len, req->buffer.len);
	if (req->len < arrival->len) {
		if (!(req->sqe.flags & WEFT_SQE_TRUNCATE))
			return weft_fail(status, WEFT_R_TOO_SMALL, arrival->len, req->buffer.len);
		req->flags = WEFT_CQE_TRUNCATED;
		req->extra = arrival->len;
	}
	if (req->len && req->buffer.no_cpu &&
	    (!arrival->announced || arrival->deferred || op->ep->link->loop))
		return weft_fail(status, WEFT_R_NO_CPU);
	return 0;
}

/* Returns whether the receive has taken it. Either way that waits no longer. */
bool weft_message_deliver(struct weft_op *op, const struct weft_arrival *arrival, const void *data)
{
	struct weft_status status;

	op->req.tag = arrival->value;
	if (op->req.sqe.opcode == WEFT_OP_PROBE) {
		op->req.len = arrival->len;
		weft_op_finish(op);
		return false;
	}
	if (weft_message_fit(op, arrival, &status) ||
	    (!arrival->announced && weft_eager_deliver(op, data, &status))) {
		weft_op_abort(op, status);
		return false;
	}
	if (arrival->deferred)
		weft_fetch_start(op, arrival);
	else if (arrival->announced)
		weft_long_recv_start(op, arrival);
	return true;
}

/* Send its ANNOUNCE or DEFER. It has paid a credit, and gets that back if this fails. */
bool weft_announce(struct weft_op *op, u8 type)
{
	struct weft_endpoint *ep = op->ep;
	struct weft_wire_announce *announce;
	u32 id;

	if (weft_context_xa_alloc(op->req.ctx, &ep->sends, &id, op, &ep->next_send)) {
		ep->credits[WEFT_CREDIT_ANNOUNCES].left++;
		return false;
	}
	op->id = id;
	announce = weft_op_frame(op, type, sizeof(*announce));
	*announce = (struct weft_wire_announce){
		.id		= cpu_to_le32(op->id),
		.priority	= cpu_to_le32(op->req.sqe.priority),
		.tag		= cpu_to_le64(op->req.sqe.tag),
		.len		= cpu_to_le64(op->req.len),
	};
	return true;
}

/* The announced send with that number, if it is of that type. */
struct weft_op *weft_send_find(struct weft_endpoint *ep, u32 id, const struct weft_op_type *type)
{
	struct weft_op *op = xa_load(&ep->sends, id);

	return op && op->type == type ? op : NULL;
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
