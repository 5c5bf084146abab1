// SPDX-License-Identifier: GPL-2.0
/* RPCs: the frames that the peer answers with an RPC_REPLY, in the order they were sent. */
#include "ep/tx_sched.h"
#include "rma.h"

/* Called from an xmit function. Returns the frame's body, or NULL if the link has no room. */
void *weft_rpc_call(struct weft_op *op, u8 type, size_t len)
{
	struct weft_endpoint *ep = op->ep;
	struct weft_ep_link *elink = to_ep_link(ep->link);

	if (elink->rpcs == WEFT_MAX_ATOMICS || !weft_frame_room(ep->link))
		return NULL;
	elink->rpcs++;
	op->awaiting = true;
	op->took_effect = true;
	weft_watchdog_arm(ep->link, &op->watchdog);
	weft_sched_remove(&op->item);
	list_add_tail(&op->queue, &ep->rpcs);
	return weft_op_frame(op, type, len);
}

void weft_rpc_forget(struct weft_op *op)
{
	to_ep_link(op->ep->link)->rpcs--;
	list_del(&op->queue);
}

void weft_send_rpc_reply(struct weft_endpoint *ep, u16 reason, u64 value)
{
	struct weft_wire_rpc_reply *reply;

	reply = weft_endpoint_frame(ep, WEFT_FRAME_RPC_REPLY, sizeof(*reply));
	*reply = (struct weft_wire_rpc_reply){
		.reason	= cpu_to_le32(reason),
		.value	= cpu_to_le64(value),
	};
}

static void weft_rpc_refused(struct weft_op *op, u32 reason, u64 value)
{
	if (reason == WEFT_R_LEASE_TIME && op->req.sqe.opcode == WEFT_OP_RENEW)
		weft_address_status(&op->ep->link->address, &op->req.status, reason, value);
	else if (reason == WEFT_R_EXPIRED || reason == WEFT_R_HANDED_BACK)
		op->req.status = weft_peer_status(op->ep, reason);
	else
		op->req.status = weft_peer_status(op->ep, WEFT_R_REVOKED);
}

int weft_on_rpc_reply(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = list_first_entry_or_null(&ep->rpcs, struct weft_op, queue);
	const struct weft_wire_rpc_reply *reply = body;

	if (!op)
		return -EPROTO;
	op->req.value = le64_to_cpu(reply->value);
	op->finished = !reply->reason;
	op->took_effect = op->finished;
	if (!op->finished && !op->req.status.reason)
		weft_rpc_refused(op, le32_to_cpu(reply->reason), op->req.value);
	/* A REVOKE follows, but the lease must be gone by the time this completion is seen. */
	if (op->finished && op->req.sqe.opcode == WEFT_OP_HAND_BACK)
		weft_import_end(op->import, weft_peer_status(ep, WEFT_R_HANDED_BACK));

	weft_rpc_forget(op);
	weft_op_answered(op);
	weft_op_try_complete(op);
	return 0;
}
