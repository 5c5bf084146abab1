// SPDX-License-Identifier: GPL-2.0
/* The frames that a receive can match: making envelopes of them, and delivering messages. */
#include "ep/credit.h"
#include "msg.h"
#include "ops/rma/rma.h"

int weft_on_message(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_message *message = body;
	u32 size = len - sizeof(*message);
	struct weft_envelope envelope = {
		.ep		= ep,
		.match_class	= WEFT_MESSAGES,
		.value		= le64_to_cpu(message->tag),
		.len		= size,
		.cost		= weft_eager_cost(size),
	};

	return weft_envelope_arrive(&envelope, message->data, size);
}

static int weft_rts_arrive(struct weft_endpoint *ep, const struct weft_wire_rts *rts, bool deferred)
{
	struct weft_envelope envelope = {
		.ep		= ep,
		.match_class	= WEFT_MESSAGES,
		.value		= le64_to_cpu(rts->tag),
		.len		= le64_to_cpu(rts->len),
		.id		= le32_to_cpu(rts->id),
		.cost		= 1,
		.is_rts		= true,
		.deferred	= deferred,
		.priority	= WEFT_PRIORITY_NORMAL,
	};
	u32 priority = le32_to_cpu(rts->priority);

	if (priority >= WEFT_PRIORITY_LOW && priority <= WEFT_PRIORITY_CRITICAL)
		envelope.priority = priority;
	return weft_envelope_arrive(&envelope, rts, 0);
}

int weft_on_rts(struct weft_endpoint *ep, const void *body, u32 len)
{
	return weft_rts_arrive(ep, body, false);
}

int weft_on_defer(struct weft_endpoint *ep, const void *body, u32 len)
{
	return weft_rts_arrive(ep, body, true);
}

int weft_on_immediate(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_immediate *immediate = body;
	struct weft_envelope envelope = {
		.ep		= ep,
		.match_class	= WEFT_IMMEDIATES,
		.value		= le64_to_cpu(immediate->value),
		.len		= le64_to_cpu(immediate->len),
		.cost		= 1,
	};

	return weft_envelope_arrive(&envelope, body, 0);
}

int weft_on_return(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *note = body;
	struct weft_envelope envelope = {
		.ep		= ep,
		.match_class	= WEFT_LEASES,
		.value		= le64_to_cpu(note->value),
		.lease		= weft_lease_take_back(ep, le32_to_cpu(note->id)),
	};

	if (IS_ERR_OR_NULL(envelope.lease))
		return PTR_ERR_OR_ZERO(envelope.lease);
	return weft_envelope_arrive(&envelope, body, 0);
}

/* Decide how much of the message the receive takes. */
static int weft_message_fit(struct weft_op *op, const struct weft_envelope *envelope,
			    struct weft_status *status)
{
	struct weft_request *req = &op->req;

	req->len = min(envelope->len, req->buffer.len);
	if (req->len < envelope->len) {
		if (!(req->sqe.flags & WEFT_SQE_TRUNCATE))
			return weft_fail(status, WEFT_R_TOO_SMALL, envelope->len, req->buffer.len);
		req->flags = WEFT_CQE_TRUNCATED;
		req->extra = envelope->len;
	}
	if (req->len && req->buffer.no_cpu &&
	    (!envelope->is_rts || envelope->deferred || op->ep->link->loopback))
		return weft_fail(status, WEFT_R_NO_CPU);
	return 0;
}

/* Returns whether the receive consumed the message. Either way it is no longer posted. */
bool weft_message_deliver(struct weft_op *op, const struct weft_envelope *envelope,
			  const void *data)
{
	struct weft_status status;

	op->req.tag = envelope->value;
	if (op->req.sqe.opcode == WEFT_OP_PROBE) {
		op->req.len = envelope->len;
		weft_op_finish(op);
		return false;
	}
	if (weft_message_fit(op, envelope, &status) ||
	    (!envelope->is_rts && weft_eager_deliver(op, data, &status))) {
		weft_op_abort(op, status);
		return false;
	}
	if (envelope->deferred)
		weft_fetch_start(op, envelope);
	else if (envelope->is_rts)
		weft_rndv_recv_start(op, envelope);
	return true;
}

/* Send @op's RTS or DEFER. The caller has spent a credit, which is refunded on failure. */
bool weft_rts_send(struct weft_op *op, u8 type)
{
	struct weft_endpoint *ep = op->ep;
	struct weft_wire_rts *rts;
	u32 id;

	if (weft_context_xa_alloc(op->req.ctx, &ep->sends, &id, op, &ep->next_send)) {
		ep->credits[WEFT_CREDIT_RTS].left++;
		return false;
	}
	op->id = id;
	rts = weft_op_frame(op, type, sizeof(*rts));
	*rts = (struct weft_wire_rts){
		.id		= cpu_to_le32(op->id),
		.priority	= cpu_to_le32(op->req.sqe.priority),
		.tag		= cpu_to_le64(op->req.sqe.tag),
		.len		= cpu_to_le64(op->req.len),
	};
	return true;
}

/* Find the send whose RTS or DEFER had @id, if it is of @type. */
struct weft_op *weft_send_find(struct weft_endpoint *ep, u32 id, const struct weft_op_type *type)
{
	struct weft_op *op = xa_load(&ep->sends, id);

	return op && op->type == type ? op : NULL;
}
