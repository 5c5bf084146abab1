// SPDX-License-Identifier: GPL-2.0
/*
 * The rendezvous protocol for long messages, at the sender. The sender sends an RTS. After a
 * match the receiver sends a CTS with an rkey for each part of its buffer, and the sender
 * WRITEs that part and sends FIN.
 *
 * Only the sender knows when its WRITEs have stopped. So whichever side gives up, the sender's
 * ABORT is what ends the transfer.
 */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "msg.h"
#include "ops/rma/rma.h"

/* A received CTS, kept until its FIN is sent. It may take several chunks. */
struct weft_cts {
	struct list_head node;
	u64 offset;
	u32 len;
	u32 moved;
	u64 iova;
	u32 rkey;
	u32 conn;
};

static struct weft_cts *weft_cts_find(const struct weft_op *op, u64 at)
{
	struct weft_cts *cts;

	list_for_each_entry(cts, &op->queue, node) {
		if (at - cts->offset < cts->len)
			return cts;
	}
	return NULL;
}

static void weft_cts_free(struct weft_endpoint *ep, struct weft_cts *cts)
{
	ep->cts_in--;
	to_ep_link(ep->link)->cts_in--;
	list_del(&cts->node);
	kfree(cts);
}

static bool weft_rndv_send_rts(struct weft_op *op)
{
	op->length = op->req.len;
	op->awaiting = weft_rts_send(op, WEFT_FRAME_RTS);
	return op->awaiting;
}

static enum weft_xmit weft_rts_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	enum weft_xmit xmit = weft_credit_spend(op->ep, WEFT_CREDIT_RTS, 1);

	if (xmit != WEFT_XMIT_OK)
		return xmit;
	if (weft_rndv_send_rts(op))
		weft_sched_remove(item);
	else
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
	return WEFT_XMIT_OK;
}

/* No first burst is sent behind other requests: a slow receiver would get all the data twice. */
static bool weft_first_burst_fast_path(struct weft_op *op)
{
	if (!weft_first_burst_possible(op) || !weft_messages_clear(op->ep) ||
	    weft_credit_spend(op->ep, WEFT_CREDIT_RTS, 1) != WEFT_XMIT_OK ||
	    !weft_rndv_send_rts(op))
		return false;
	weft_first_burst_send(op);
	op->burst_sent = true;
	return true;
}

static void weft_rndv_send_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_MESSAGES, weft_rts_xmit);
}

static void weft_rndv_send_forget(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
	/*
	 * The receive may have matched without our knowing: the link may have lost the answer,
	 * and a partly received first burst gets none.
	 */
	op->took_effect |= weft_link_failed(op->ep->link) || op->burst_sent;
}

static void weft_rndv_send_end(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
	weft_op_answered(op);
}

static void weft_rndv_send_abort(struct weft_op *op)
{
	struct weft_cts *cts, *next;

	if (op->chunks)
		return;
	list_for_each_entry_safe(cts, next, &op->queue, node)
		weft_cts_free(op->ep, cts);
	if (!op->awaiting || op->ep->ended.reason)
		return;
	op->sent_abort = true;
	weft_send_pair(op->ep, WEFT_FRAME_ABORT, op->id, 0);
	weft_watchdog_arm(op->ep->link, &op->watchdog);
}

static void weft_rndv_write_moved(struct weft_op *op, const struct weft_chunk *chunk)
{
	u64 speed = min_t(u64, DIV_ROUND_UP_ULL(chunk->conn->rail->est.bandwidth, SZ_1K), U32_MAX);
	struct weft_cts *cts = weft_cts_find(op, chunk->at);
	struct weft_endpoint *ep = op->ep;

	if (ep->ended.reason)
		return;
	cts->moved += chunk->local.len;
	if (cts->moved == cts->len) {
		weft_frame_will_invalidate(ep->link, cts->conn, cts->rkey,
					   sizeof(struct weft_wire_note));
		weft_send_note(ep, WEFT_FRAME_FIN, op->id, speed, cts->offset);
		weft_cts_free(ep, cts);
	}
	op->moved += chunk->local.len;
	op->finished = op->moved == op->length;
	if (op->finished)
		weft_rndv_send_end(op);
}

/* Pin only what a CTS has cleared, so that releasing the pin does not depend on the peer. */
static enum weft_xmit weft_rndv_write_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	const struct weft_conn *conn;
	const struct weft_cts *cts;
	struct weft_chunk next;
	enum weft_xmit xmit;

	weft_op_next_chunk(op, &next, op->cleared);
	cts = weft_cts_find(op, next.at);
	next.local.len = min_t(u64, next.local.len, cts->offset + cts->len - next.at);
	next.iova = cts->iova + (next.at - cts->offset);
	next.rkey = cts->rkey;
	next.bulk = true;

	conn = weft_conn_find(op->ep->link, cts->conn);
	/* The receiver owes us a new rkey, and we may hold a pin while we wait. */
	if ((!conn || weft_conn_is_down(conn)) && list_empty(&op->watchdog.node))
		weft_watchdog_arm(op->ep->link, &op->watchdog);
	xmit = weft_op_place_chunk(op, &next, conn ? BIT(conn->slot) : 0);
	return xmit == WEFT_XMIT_OK ? weft_op_post_chunk(op, &next, op->cleared) : xmit;
}

const struct weft_op_type weft_rndv_send_type = {
	.ordered	= true,
	.fast_path	= weft_first_burst_fast_path,
	.start		= weft_rndv_send_start,
	.abort		= weft_rndv_send_abort,
	.xmit		= weft_rndv_write_xmit,
	.moved		= weft_rndv_write_moved,
	.forget		= weft_rndv_send_forget,
};

/* Find the send that a CTS or STOP refers to. Returns NULL if that send is being aborted. */
static struct weft_op *weft_rndv_send_find(struct weft_endpoint *ep, __le32 id)
{
	struct weft_op *op = weft_send_find(ep, le32_to_cpu(id), &weft_rndv_send_type);

	if (!op)
		return NULL;
	op->took_effect = true;
	return op->req.status.reason ? NULL : op;
}

static void weft_cts_set_target(struct weft_op *op, struct weft_cts *cts,
				const struct weft_wire_cts *wire)
{
	cts->iova = le64_to_cpu(wire->iova);
	cts->rkey = le32_to_cpu(wire->rkey);
	cts->conn = le32_to_cpu(wire->conn);
	weft_sched_wake_item(&op->item);
}

/* A CTS was repeated with a new rkey. If we no longer have the CTS, our FIN has crossed it. */
static int weft_cts_repeat(struct weft_op *op, const struct weft_wire_cts *wire)
{
	struct weft_cts *cts = weft_cts_find(op, le64_to_cpu(wire->offset));

	if (!cts || cts->offset != le64_to_cpu(wire->offset))
		return 0;
	weft_watchdog_disarm(&op->watchdog);
	weft_cts_set_target(op, cts, wire);
	return cts->len == le32_to_cpu(wire->len) ? 0 : -EPROTO;
}

int weft_on_cts(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_cts *wire = body;
	struct weft_op *op = weft_rndv_send_find(ep, wire->id);
	struct weft_ep_link *elink = to_ep_link(ep->link);
	u32 size = le32_to_cpu(wire->len);
	struct weft_cts *cts;

	if (!op)
		return 0;
	if (le64_to_cpu(wire->offset) < op->cleared)
		return weft_cts_repeat(op, wire);
	if (le64_to_cpu(wire->offset) != op->cleared || !size || size > WEFT_MAX_CTS_LEN ||
	    size > op->length - op->cleared || (ep->cts_in && elink->cts_in >= WEFT_MAX_CTS))
		return -EPROTO;
	cts = kmalloc(sizeof(*cts), GFP_KERNEL);
	if (!cts) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return 0;
	}

	*cts = (struct weft_cts){ .offset = op->cleared, .len = size };
	list_add_tail(&cts->node, &op->queue);
	op->cleared += size;
	ep->cts_in++;
	elink->cts_in++;
	weft_cts_set_target(op, cts, wire);
	if (!op->item.flow)
		weft_op_queue(op, WEFT_Q_BULK, weft_rndv_write_xmit);
	return 0;
}

int weft_on_truncate(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *note = body;
	struct weft_op *op = weft_send_find(ep, le32_to_cpu(note->id), &weft_rndv_send_type);

	if (!op)
		return 0;
	op->took_effect = true;
	/* The receive may have succeeded before our ABORT arrived. We still wait for ABORTED. */
	if (op->req.status.reason) {
		op->finished |= !op->cleared && !note->value;
		return 0;
	}
	if (op->cleared || le64_to_cpu(note->value) > op->length)
		return -EPROTO;
	op->length = le64_to_cpu(note->value);
	if (!op->length) {
		weft_rndv_send_end(op);
		weft_op_finish(op);
	}
	return 0;
}

int weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pair *stop = body;
	struct weft_op *op = weft_rndv_send_find(ep, stop->first);

	if (op)
		weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
	return 0;
}

int weft_on_aborted(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = weft_send_find(ep, weft_pair_first(body), &weft_rndv_send_type);

	if (!op || !op->sent_abort)
		return -EPROTO;
	op->took_effect |= !!weft_pair_second(body);
	weft_rndv_send_end(op);
	weft_op_try_complete(op);
	return 0;
}
