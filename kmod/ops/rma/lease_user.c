// SPDX-License-Identifier: GPL-2.0
/* Leases, at the side that asked for them: renewing one, and handing it back. */
#include "ep/tx_sched.h"
#include "rma.h"

static enum weft_xmit weft_renew_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_wire_pair *renew = weft_rpc_call(op, WEFT_FRAME_RENEW, sizeof(*renew));

	if (!renew)
		return WEFT_XMIT_BUSY;
	renew->first = cpu_to_le32(op->import->id);
	renew->second = cpu_to_le32(op->req.sqe.value);
	return WEFT_XMIT_OK;
}

static void weft_renew_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_RPCS, weft_renew_xmit);
}

/* A renewal ignores fences, since the lease could expire while it waited. */
static const struct weft_op_type weft_renew_type = {
	.start	= weft_renew_start,
	.forget	= weft_rpc_forget,
};

static enum weft_xmit weft_return_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_wire_note *note = weft_rpc_call(op, WEFT_FRAME_RETURN, sizeof(*note));

	if (!note)
		return WEFT_XMIT_BUSY;
	*note = (struct weft_wire_note){
		.id	= cpu_to_le32(op->import->id),
		.value	= cpu_to_le64(op->req.sqe.tag),
	};
	return WEFT_XMIT_OK;
}

static void weft_return_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_RPCS, weft_return_xmit);
}

static const struct weft_op_type weft_return_type = {
	.ordered	= true,
	.start		= weft_return_start,
	.forget		= weft_rpc_forget,
};

static int weft_lease_submit(struct weft_op *op)
{
	if (!op->import->lease)
		return weft_fail(&op->req.status, WEFT_R_NOT_LEASE);
	return weft_op_submit(op);
}

int weft_renew_issue(struct weft_request *req)
{
	if (req->sqe.value > U32_MAX)
		return weft_fail(&req->status, WEFT_R_VALUE, req->sqe.value, 0, U32_MAX);
	return weft_lease_submit(weft_remote_op(req, &weft_renew_type));
}

int weft_hand_back_issue(struct weft_request *req)
{
	req->sqe.flags |= WEFT_SQE_FENCE;
	return weft_lease_submit(weft_remote_op(req, &weft_return_type));
}
