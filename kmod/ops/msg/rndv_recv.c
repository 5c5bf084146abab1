// SPDX-License-Identifier: GPL-2.0
/*
 * The rendezvous protocol for long messages, at the receiver. The receiver registers its buffer
 * a part at a time and sends a CTS for each part. The sender WRITEs the part and sends FIN,
 * which retires the MR. If the MR's connection fails, the part gets a new MR and a new CTS.
 */
#include "ep/tx_sched.h"
#include "msg.h"

#define WEFT_NORMAL_CTS	(WEFT_MAX_CTS - 4)

/*
 * One part of a receive's buffer, between CTS and FIN. It holds its range and its receive, and
 * so does each of its MRs until that MR is gone.
 */
struct weft_rndv_buf {
	struct list_head node;
	struct weft_op *op;
	u64 offset;
	struct weft_range range;
	struct weft_mr *mr;		/* NULL from a connection's failure until renewal */
};

static void weft_rndv_mr_gone(struct weft_mr *mr)
{
	struct weft_op *op = mr->priv;

	weft_range_drop(&mr->range);
	op->pending--;
	weft_op_try_complete(op);
}

/* Register an MR for @buf on @conn, and send the CTS with its rkey. */
static int weft_rndv_buf_send_cts(struct weft_rndv_buf *buf, struct weft_conn *conn,
				  struct weft_status *status)
{
	struct weft_mr *mr = weft_mr_reg_rndv(conn, &buf->range, status);
	struct weft_op *op = buf->op;
	struct weft_wire_cts *cts;

	if (!mr)
		return status->error;
	mr->priv = op;
	mr->gone = weft_rndv_mr_gone;
	weft_op_hold(op, &mr->range);
	buf->mr = mr;

	cts = weft_op_frame(op, WEFT_FRAME_CTS, sizeof(*cts));
	*cts = (struct weft_wire_cts){
		.id	= cpu_to_le32(op->id),
		.rkey	= cpu_to_le32(mr->rkey),
		.iova	= cpu_to_le64(mr->iova),
		.len	= cpu_to_le32(buf->range.len),
		.conn	= cpu_to_le32(conn->id),
		.offset	= cpu_to_le64(buf->offset),
	};
	return 0;
}

/* The caller must try to complete the receive. */
static void weft_rndv_buf_end(struct weft_rndv_buf *buf)
{
	struct weft_endpoint *ep = buf->op->ep;
	struct weft_ep_link *elink = to_ep_link(ep->link);

	elink->cts_out--;
	elink->cts_endpoints -= !--ep->cts_out;
	ep->normal_cts -= !weft_op_urgent(buf->op);
	weft_sched_wake(ep, WEFT_Q_CTS);
	if (buf->mr)
		weft_mr_retire(buf->mr);
	else
		elink->bufs_without_mr--;
	weft_range_drop(&buf->range);
	buf->op->pending--;
	list_del(&buf->node);
	kfree(buf);
}

void weft_rndv_bufs_lose_conn(const struct weft_conn *conn)
{
	struct weft_ep_link *elink = to_ep_link(conn->link);
	struct weft_rndv_buf *buf;

	list_for_each_entry(buf, &elink->rndv_bufs, node) {
		if (!buf->mr || buf->mr->conn != conn)
			continue;
		weft_mr_retire(buf->mr);
		buf->mr = NULL;
		elink->bufs_without_mr++;
	}
}

/*
 * Give new MRs to the buffers that have lost theirs. This runs before any tx item, since the
 * sender may hold pins for them. Aborting a receive does not free its buffers, so the walk is
 * safe.
 */
void weft_rndv_bufs_renew(struct weft_ep_link *elink)
{
	struct weft_status status;
	struct weft_rndv_buf *buf;
	struct weft_conn *conn;

	list_for_each_entry(buf, &elink->rndv_bufs, node) {
		if (buf->mr || buf->op->req.status.reason)
			continue;
		conn = weft_rndv_conn(&elink->link);
		if (!conn)
			return;
		if (weft_rndv_buf_send_cts(buf, conn, &status))
			weft_op_abort(buf->op, status);
		else
			elink->bufs_without_mr--;
	}
}

/*
 * Endpoints share the link's limit on outstanding CTSs, and leave some for urgent receives.
 * Each endpoint may always have one, so a stuck sender blocks no other.
 */
static bool weft_cts_allowed(const struct weft_op *op)
{
	const struct weft_endpoint *ep = op->ep;
	const struct weft_ep_link *elink = to_ep_link(ep->link);

	if (!ep->cts_out)
		return true;
	if (elink->cts_out >= WEFT_MAX_CTS || ep->cts_out >= weft_rndv_mr_limit(ep->link))
		return false;
	if (weft_op_urgent(op))
		return (ep->cts_out - ep->normal_cts) * elink->cts_endpoints < WEFT_MAX_CTS;
	return !ep->normal_cts || (ep->normal_cts + 1) * elink->cts_endpoints <= WEFT_NORMAL_CTS;
}

static int weft_rndv_buf_create(struct weft_op *op, const struct weft_range *range,
				struct weft_conn *conn, struct weft_status *status)
{
	struct weft_rndv_buf *buf = kmalloc(sizeof(*buf), GFP_KERNEL);
	struct weft_ep_link *elink = to_ep_link(conn->link);

	if (!buf)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	*buf = (struct weft_rndv_buf){ .op = op, .offset = op->posted, .range = *range };
	if (weft_rndv_buf_send_cts(buf, conn, status)) {
		kfree(buf);
		return status->error;
	}
	list_add_tail(&buf->node, &elink->rndv_bufs);
	elink->cts_out++;
	elink->cts_endpoints += !op->ep->cts_out++;
	op->ep->normal_cts += !weft_op_urgent(op);
	weft_op_advance(op, range);
	return 0;
}

static enum weft_xmit weft_cts_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_link *link = op->ep->link;
	struct weft_conn *conn = weft_rndv_conn(link);
	struct weft_range range;
	struct weft_status status;

	weft_first_burst_end(op);
	if (!conn)
		return WEFT_XMIT_BUSY;
	if (!weft_cts_allowed(op) ||
	    !weft_op_next_range(op, op->req.len, weft_rndv_mr_size(link), &range))
		return WEFT_XMIT_WAIT;
	if (weft_rndv_buf_create(op, &range, conn, &status))
		weft_op_abort(op, status);
	else if (op->posted == op->req.len)
		weft_sched_remove(item);
	return WEFT_XMIT_OK;
}

/* Ask for the message from its start, whatever a first burst has delivered. */
void weft_rndv_recv_queue_cts(struct weft_op *op)
{
	op->moved = 0;
	weft_op_queue(op, WEFT_Q_CTS, weft_cts_xmit);
}

static void weft_rndv_recv_abort(struct weft_op *op)
{
	if (!op->awaiting || op->ep->ended.reason)
		return;
	weft_send_pair(op->ep, WEFT_FRAME_STOP, op->id, 0);
	weft_watchdog_arm(op->ep->link, &op->watchdog);
}

/* The sender has stopped writing, so the rendezvous buffers can go. */
static void weft_rndv_recv_forget(struct weft_op *op)
{
	struct weft_rndv_buf *buf, *next;

	weft_first_burst_end(op);
	list_for_each_entry_safe(buf, next, &to_ep_link(op->ep->link)->rndv_bufs, node) {
		if (buf->op == op)
			weft_rndv_buf_end(buf);
	}
}

static const struct weft_op_type weft_rndv_recv_type = {
	.abort	= weft_rndv_recv_abort,
	.forget	= weft_rndv_recv_forget,
};

/* A receive has matched an RTS, and wants req.len bytes of the message. */
void weft_rndv_recv_start(struct weft_op *op, const struct weft_envelope *envelope)
{
	op->type = &weft_rndv_recv_type;
	op->id = envelope->id;
	op->took_effect = true;
	if (op->ep->ended.reason) {
		weft_op_abort(op, op->ep->ended);
		return;
	}
	if (!op->req.len || op->req.len < envelope->len)
		weft_send_note(op->ep, WEFT_FRAME_TRUNCATE, op->id, 0, op->req.len);
	if (!op->req.len) {
		weft_op_finish(op);
		return;
	}
	op->awaiting = true;
	op->req.sqe.priority = max(op->req.sqe.priority, envelope->priority);
	weft_first_burst_expect(op);
	weft_rndv_recv_queue_cts(op);
}

static struct weft_rndv_buf *weft_rndv_buf_find(const struct weft_endpoint *ep, u32 id, u64 offset)
{
	struct weft_rndv_buf *buf;

	list_for_each_entry(buf, &to_ep_link(ep->link)->rndv_bufs, node) {
		if (buf->op->ep == ep && buf->op->id == id && buf->offset == offset)
			return buf;
	}
	return NULL;
}

int weft_on_fin(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *fin = body;
	struct weft_rndv_buf *buf;
	struct weft_op *op;

	buf = weft_rndv_buf_find(ep, le32_to_cpu(fin->id), le64_to_cpu(fin->value));
	if (!buf)
		return -EPROTO;
	if (buf->mr) {
		buf->mr->conn->peer_speed = le32_to_cpu(fin->reason);
		buf->mr->conn->peer_speed_at = jiffies;
	}
	op = buf->op;
	op->moved += buf->range.len;
	weft_rndv_buf_end(buf);
	/* The receive completes once its last MR is gone. */
	if (op->moved == op->req.len) {
		op->finished = true;
		weft_op_answered(op);
		weft_op_try_complete(op);
	}
	return 0;
}

int weft_on_abort(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 id = weft_pair_first(body);
	struct weft_envelope *envelope = weft_rts_find(ep, id);
	struct weft_op *op;

	/* The sender of a deferred message awaits no answer. */
	if (envelope) {
		if (!envelope->deferred)
			weft_send_pair(ep, WEFT_FRAME_ABORTED, id, false);
		weft_envelope_withdraw(envelope);
		return 0;
	}
	if (weft_fetch_withdraw(ep, id))
		return 0;
	/* If no receive has this message, it was matched and then truncated to zero bytes. */
	weft_send_pair(ep, WEFT_FRAME_ABORTED, id, true);
	list_for_each_entry(op, &ep->ops, ep_node) {
		if (op->type != &weft_rndv_recv_type || !op->awaiting || op->id != id)
			continue;
		weft_rndv_recv_forget(op);
		weft_op_give_up(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
		break;
	}
	return 0;
}
