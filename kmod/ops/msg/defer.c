// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred messages. When the sender has no credits for a short message, it sends a DEFER with
 * the envelope and keeps the data, so that a receive can still match the message.
 *
 * The DATA follows when a receive has matched and sent FETCH, or when there are credits again,
 * whichever is first. So a send never waits longer than it would for credits.
 */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "msg.h"

/*
 * The wait before a DEFER. A receiver that is only slow returns credits sooner, which saves the
 * extra frames.
 */
#define WEFT_DEFER_DELAY	DIV_ROUND_UP(HZ, 100)

/* The sender */

static void weft_defer_wake(struct work_struct *work)
{
	struct weft_endpoint *ep = container_of(work, struct weft_endpoint, deferrals.work.work);

	weft_link_lock(ep->link);
	weft_sched_wake(ep, WEFT_Q_MESSAGES);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	weft_object_put(&ep->object);
}

void weft_deferrals_init(struct weft_deferrals *deferrals)
{
	INIT_LIST_HEAD(&deferrals->receives);
	INIT_DELAYED_WORK(&deferrals->work, weft_defer_wake);
}

/* Other sends may have waited behind @op, or while credits were saved for it. */
static void weft_deferred_remove(struct weft_op *op)
{
	weft_sched_remove(&op->item);
	xa_erase(&op->ep->sends, op->id);
	weft_sched_wake_sends(op->ep);
}

/* A receive is already waiting for a fetched message, so that needs no credits and goes first. */
static enum weft_xmit weft_data_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	bool paid = item->queue == WEFT_Q_DEFERRED;
	struct weft_wire_data *data;
	enum weft_xmit xmit;

	if (!paid)
		xmit = weft_frame_room(op->ep->link) ? WEFT_XMIT_OK : WEFT_XMIT_BUSY;
	else if (weft_flow_busy(op, WEFT_Q_FETCHED))
		xmit = WEFT_XMIT_WAIT;
	else
		xmit = weft_credit_spend(op->ep, WEFT_CREDIT_BYTES, weft_eager_cost(op->req.len));
	if (xmit != WEFT_XMIT_OK)
		return xmit;

	data = weft_op_frame(op, WEFT_FRAME_DATA, sizeof(*data) + op->req.len);
	data->id = cpu_to_le32(op->id);
	data->paid = cpu_to_le32(paid);
	weft_op_copy_out(op, data->data, op->req.len);
	weft_deferred_remove(op);
	weft_op_finish(op);
	return WEFT_XMIT_OK;
}

static bool weft_defer_due(struct weft_deferrals *deferrals)
{
	if (!deferrals->starved) {
		deferrals->starved = true;
		deferrals->starved_at = jiffies;
	}
	return jiffies - deferrals->starved_at >= WEFT_DEFER_DELAY;
}

/* Called from the xmit function of a short send that cannot go now. The data is accessible. */
enum weft_xmit weft_defer_xmit(struct weft_op *op)
{
	struct weft_deferrals *deferrals = &op->ep->deferrals;
	enum weft_xmit xmit;

	if (weft_defer_due(deferrals)) {
		xmit = weft_credit_spend(op->ep, WEFT_CREDIT_RTS, 1);
		if (xmit != WEFT_XMIT_OK)
			return xmit;
		if (weft_rts_send(op, WEFT_FRAME_DEFER)) {
			weft_sched_remove(&op->item);
			weft_op_queue(op, WEFT_Q_DEFERRED, weft_data_xmit);
			return WEFT_XMIT_OK;
		}
	}
	weft_endpoint_queue_work(op->ep, &deferrals->work, WEFT_DEFER_DELAY);
	return WEFT_XMIT_WAIT;
}

/* The abort hook of all short sends. No data has been sent, so no answer is needed. */
void weft_defer_abort(struct weft_op *op)
{
	if (!op->id)
		return;
	weft_deferred_remove(op);
	if (!op->ep->ended.reason)
		weft_send_pair(op->ep, WEFT_FRAME_ABORT, op->id, 0);
}

/* If there is no such send, its DATA or its ABORT has crossed this FETCH. */
int weft_on_fetch(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = weft_send_find(ep, weft_pair_first(body), &weft_eager_type);

	if (op) {
		weft_sched_remove(&op->item);
		weft_op_queue(op, WEFT_Q_FETCHED, weft_data_xmit);
	}
	return 0;
}

/* The receiver */

static void weft_fetch_forget(struct weft_op *op)
{
	list_del_init(&op->queue);
}

/*
 * There is no abort hook. The sender is about to send the data, which would be lost without
 * this receive.
 */
static const struct weft_op_type weft_fetch_type = { .forget = weft_fetch_forget };

/* A receive has matched a deferred message. */
void weft_fetch_start(struct weft_op *op, const struct weft_envelope *envelope)
{
	op->type = &weft_fetch_type;
	op->id = envelope->id;
	op->length = envelope->len;
	op->awaiting = true;
	list_add_tail(&op->queue, &op->ep->deferrals.receives);
	weft_send_pair(op->ep, WEFT_FRAME_FETCH, op->id, 0);
}

/* The match is nearly always the first entry, since the sender answers in order. */
static struct weft_op *weft_fetch_find(struct weft_endpoint *ep, u32 id)
{
	struct weft_op *op;

	list_for_each_entry(op, &ep->deferrals.receives, queue) {
		if (op->id == id)
			return op;
	}
	return NULL;
}

int weft_on_data(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_data *data = body;
	u32 id = le32_to_cpu(data->id), size = len - sizeof(*data);
	u32 cost = data->paid ? weft_eager_cost(size) : 0;
	struct weft_envelope *envelope = weft_rts_find(ep, id);
	struct weft_status status;
	struct weft_op *op;

	if (!weft_credit_take(ep, WEFT_CREDIT_BYTES, cost))
		return -EPROTO;
	if (envelope) {
		if (!envelope->deferred || envelope->len != size || !cost)
			return -EPROTO;
		return weft_envelope_fill(envelope, data->data, cost);
	}

	op = weft_fetch_find(ep, id);
	if (!op || op->length != size)
		return -EPROTO;
	weft_fetch_forget(op);
	weft_op_answered(op);
	weft_credit_return(ep, WEFT_CREDIT_BYTES, cost);
	if (weft_eager_deliver(op, data->data, &status)) {
		weft_op_give_up(op, status);
		return -ENOMEM;
	}
	return 0;
}

/* The sender has aborted message @id. Returns whether it was deferred and already matched. */
bool weft_fetch_withdraw(struct weft_endpoint *ep, u32 id)
{
	struct weft_op *op = weft_fetch_find(ep, id);

	if (!op)
		return false;
	weft_fetch_forget(op);
	weft_op_give_up(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
	return true;
}
