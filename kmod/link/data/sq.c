// SPDX-License-Identifier: GPL-2.0
/* Send queues: posting work requests, and matching completions to them. */
#include "link/quirks/quirks.h"
#include "queues.h"

/* Control QP entries kept for packets: all that the credits allow, plus unsignalled ones. */
#define WEFT_PACKET_RESERVE	(WEFT_LINK_CREDITS + WEFT_SIGNAL_EVERY)

static void weft_send_req_finish(struct weft_conn *conn, struct weft_qp *qp,
				 struct weft_send_req *send_req, bool ok)
{
	qp->completed += send_req->count;
	list_del(&send_req->node);
	send_req->done(conn, send_req, ok);
}

/* Fail what the closed QPs had in flight. A drain could wait for ever on a broken device. */
void weft_qps_flush(struct weft_conn *conn)
{
	struct weft_send_req *send_req, *next;

	for (struct weft_qp *qp = conn->qps; qp < conn->qps + conn->nr_qps; qp++) {
		list_for_each_entry_safe(send_req, next, &qp->sq, node)
			weft_send_req_finish(conn, qp, send_req, false);
	}
}

/* The room for work requests other than packets. */
u32 weft_qp_room(const struct weft_conn *conn, const struct weft_qp *qp)
{
	u32 taken = qp->posted - qp->completed;

	if (qp == &conn->qps[WEFT_CTRL_QP])
		taken += WEFT_PACKET_RESERVE;
	return taken < qp->depth ? qp->depth - taken : 0;
}

/*
 * Post a chain, for which the caller has checked the room. If that fails, so does the
 * connection.
 */
void weft_qp_post(struct weft_conn *conn, struct weft_qp *qp, struct ib_send_wr *first,
		  struct weft_send_req *send_req)
{
	const struct ib_send_wr *bad;
	int err = 0;

	lockdep_assert_held(&conn->link->lock);

	send_req->count = 0;
	send_req->error = IB_WC_SUCCESS;
	for (struct ib_send_wr *wr = first; wr; wr = wr->next) {
		send_req->count++;
		wr->wr_id = (u64)(qp - conn->qps) << 32 | ++qp->posted;
		if (wr->send_flags & IB_SEND_SIGNALED)
			qp->signalled = qp->posted;
		if (conn->device->strict && weft_strict_refuses(conn->device, qp, wr))
			err = -EINVAL;
	}
	send_req->end = qp->posted;
	send_req->signalled = qp->signalled == qp->posted;
	list_add_tail(&send_req->node, &qp->sq);

	/* Post nothing after a skipped chain: a later completion would cover that chain too. */
	if (err || weft_conn_failed(conn) || weft_conn_should_fail(conn) ||
	    ib_post_send(qp->ib, first, &bad))
		weft_conn_fail(conn, WEFT_R_QP_ERROR);
}

/*
 * A completion also covers the unsignalled requests before it, but not the signalled ones: siw
 * completes a SEND ahead of an earlier READ that still awaits its data.
 */
void weft_qp_complete(struct weft_conn *conn, u64 wr_id)
{
	struct weft_qp *qp = &conn->qps[upper_32_bits(wr_id)];
	u32 end = lower_32_bits(wr_id);
	struct weft_send_req *send_req, *next;

	/* Callbacks can post more requests, but those come after @end. */
	list_for_each_entry_safe(send_req, next, &qp->sq, node) {
		if ((s32)(send_req->end - end) > 0)
			break;
		if (send_req->end == end || !send_req->signalled)
			weft_send_req_finish(conn, qp, send_req, true);
	}
}

/* Mark the send request that has failed, if it would fail on any connection. */
void weft_qp_record_error(struct weft_conn *conn, const struct ib_wc *wc)
{
	struct weft_send_req *send_req;

	if (wc->wr_id == WEFT_WR_RECEIVE ||
	    (wc->status != IB_WC_REM_ACCESS_ERR && wc->status != IB_WC_LOC_PROT_ERR))
		return;
	list_for_each_entry(send_req, &conn->qps[upper_32_bits(wc->wr_id)].sq, node) {
		if (send_req->end - lower_32_bits(wc->wr_id) < send_req->count)
			send_req->error = wc->status;
	}
}
