// SPDX-License-Identifier: GPL-2.0
/*
 * Long messages. The sender announces one; on a match the receiver lends keys
 * for its buffer, a piece at a time, and the sender writes through them.
 *
 * Only the sender knows when its writes have stopped. So whoever gives up, it
 * is the sender's ABORT that ends the matter.
 */
#include "internal.h"

/* The sender */

static enum weft_step weft_announce_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_endpoint *ep = op->ep;
	struct weft_wire_announce *announce;
	enum weft_step step;

	step = weft_channel_spend(ep, WEFT_Q_MESSAGES, WEFT_MESSAGE_COST);
	if (step != WEFT_STEP_MADE)
		return step;
	if (xa_alloc_cyclic(&ep->sends, &op->id, op, xa_limit_32b, &ep->next_send,
			    GFP_KERNEL) < 0) {
		ep->channels[WEFT_Q_MESSAGES].credits += WEFT_MESSAGE_COST;
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return WEFT_STEP_MADE;
	}

	announce = weft_endpoint_frame(ep, WEFT_FRAME_ANNOUNCE, sizeof(*announce));
	*announce = (struct weft_wire_announce){
		.id	= cpu_to_le32(op->id),
		.tag	= cpu_to_le64(op->req.sqe.tag),
		.len	= cpu_to_le64(op->req.len),
	};
	op->awaiting = true;
	weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

static void weft_long_send_start(struct weft_op *op)
{
	weft_sched_add(op->ep, WEFT_Q_MESSAGES, &op->job, weft_announce_step);
}

static void weft_long_send_forget(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
}

static void weft_long_send_end(struct weft_op *op)
{
	weft_long_send_forget(op);
	weft_op_answered(op);
}

static void weft_long_send_give_up(struct weft_op *op)
{
	if (!op->awaiting || op->ep->ended.reason)
		return;
	op->notified = true;
	weft_send_pair(op->ep, WEFT_FRAME_ABORT, op->id, 0);
	weft_promise_expect(op->ep->link, &op->promise);
}

static void weft_long_send_abort(struct weft_op *op)
{
	struct weft_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &op->queue, work.node) {
		to_peer(op->ep->link)->pulls_in--;
		kfree(piece);
	}
	INIT_LIST_HEAD(&op->queue);
	/* Otherwise the last piece to complete does it. */
	if (op->moved == op->posted)
		weft_long_send_give_up(op);
}

const struct weft_op_type weft_long_send_type = {
	.ordered	= true,
	.start		= weft_long_send_start,
	.abort		= weft_long_send_abort,
	.forget		= weft_long_send_forget,
};

static void weft_push_done(struct weft_piece *piece, bool ok)
{
	struct weft_op *op = piece->owner;
	struct weft_endpoint *ep = op->ep;

	to_peer(ep->link)->pulls_in--;
	if (ok && !ep->ended.reason) {
		weft_frame_will_invalidate(ep->link, piece->rkey, sizeof(struct weft_wire_pair));
		weft_send_pair(ep, WEFT_FRAME_PUSHED, op->id, piece->rkey);
		op->moved += piece->len;
		op->finished = op->moved == op->req.len;
		if (op->finished)
			weft_long_send_end(op);
		else if (op->req.status.reason && op->moved == op->posted)
			weft_long_send_give_up(op);
	}
	weft_op_piece_done(op, piece);
}

static enum weft_step weft_push_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_piece *piece = list_first_entry(&op->queue, struct weft_piece, work.node);
	struct weft_status status;

	if (!weft_piece_room(op->ep->link, piece))
		return WEFT_STEP_NO_ROOM;
	list_del(&piece->work.node);
	if (list_empty(&op->queue))
		weft_sched_remove(job);
	if (weft_op_post_piece(op, piece, &status)) {
		to_peer(op->ep->link)->pulls_in--;
		weft_op_abort(op, status);
	}
	return WEFT_STEP_MADE;
}

bool weft_on_pull(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pull *pull = body;
	struct weft_op *op = xa_load(&ep->sends, le32_to_cpu(pull->id));
	struct weft_peer *peer = to_peer(ep->link);
	u32 size = le32_to_cpu(pull->len);
	struct weft_piece *piece;

	if (!op || op->req.status.reason)
		return true;
	if (!size || size > WEFT_MAX_PIECE || size > op->req.len - op->pulled ||
	    peer->pulls_in == WEFT_MAX_PULLS)
		return false;
	op->took_effect = true;
	piece = kmalloc(sizeof(*piece), GFP_KERNEL);
	if (!piece) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return true;
	}

	*piece = (struct weft_piece){
		.iova	= le64_to_cpu(pull->iova),
		.rkey	= le32_to_cpu(pull->rkey),
		.len	= size,
		.bulk	= true,
		.done	= weft_push_done,
	};
	op->pulled += size;
	peer->pulls_in++;
	if (list_empty(&op->queue))
		weft_sched_add(ep, WEFT_Q_BULK, &op->job, weft_push_step);
	list_add_tail(&piece->work.node, &op->queue);
	return true;
}

bool weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = xa_load(&ep->sends, weft_pair_first(body));

	if (op) {
		op->took_effect = true;
		weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
	}
	return true;
}

bool weft_on_aborted(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = xa_load(&ep->sends, weft_pair_first(body));

	if (!op || !op->notified)
		return false;
	op->took_effect |= !!weft_pair_second(body);
	weft_long_send_end(op);
	weft_op_settle(op);
	return true;
}

/* The receiver */

static void weft_loan_gone(void *owner)
{
	struct weft_op *op = owner;

	op->pending--;
	weft_op_settle(op);
}

static void weft_loan_retire(struct weft_link *link, struct weft_key *key)
{
	to_peer(link)->pulls_out--;
	weft_key_retire(link, key);
}

static struct weft_key *weft_loan_make(struct weft_op *op, u32 len, struct weft_status *status)
{
	struct weft_span span;
	struct weft_key *key;

	if (weft_op_span(op, len, &span, status))
		return NULL;
	key = weft_key_lend(op->ep->link, &span);
	if (IS_ERR(key)) {
		weft_fail_errno(status, PTR_ERR(key));
		return NULL;
	}
	key->owner = op;
	key->gone = weft_loan_gone;
	op->pending++;
	to_peer(op->ep->link)->pulls_out++;
	return key;
}

static enum weft_step weft_pull_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_link *link = op->ep->link;
	u32 len = min_t(u64, op->req.len - op->posted, WEFT_MAX_PIECE);
	struct weft_wire_pull *pull;
	struct weft_status status;
	struct weft_key *key;

	if (to_peer(link)->pulls_out == WEFT_MAX_PULLS || !weft_key_room(link))
		return WEFT_STEP_NO_ROOM;
	key = weft_loan_make(op, len, &status);
	if (!key) {
		weft_op_abort(op, status);
		return WEFT_STEP_MADE;
	}

	pull = weft_endpoint_frame(op->ep, WEFT_FRAME_PULL, sizeof(*pull));
	*pull = (struct weft_wire_pull){
		.id	= cpu_to_le32(op->id),
		.rkey	= cpu_to_le32(key->mr->rkey),
		.iova	= cpu_to_le64(key->mr->iova),
		.len	= cpu_to_le32(len),
	};
	op->posted += len;
	if (op->posted == op->req.len)
		weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

static void weft_long_recv_abort(struct weft_op *op)
{
	if (!op->awaiting || op->ep->ended.reason)
		return;
	weft_send_pair(op->ep, WEFT_FRAME_STOP, op->id, 0);
	weft_promise_expect(op->ep->link, &op->promise);
}

/* The sender writes no more. */
static void weft_long_recv_forget(struct weft_op *op)
{
	struct weft_link *link = op->ep->link;
	struct weft_key *key, *next;

	list_for_each_entry_safe(key, next, &link->loans, node) {
		if (key->owner == op)
			weft_loan_retire(link, key);
	}
}

static const struct weft_op_type weft_long_recv_type = {
	.abort	= weft_long_recv_abort,
	.forget	= weft_long_recv_forget,
};

/* A receive has taken an announced message, whose length is in its request. */
void weft_long_recv_start(struct weft_op *op, u32 id)
{
	op->type = &weft_long_recv_type;
	op->id = id;
	op->took_effect = true;
	if (op->ep->ended.reason) {
		weft_op_abort(op, op->ep->ended);
		return;
	}
	op->awaiting = true;
	weft_sched_add(op->ep, WEFT_Q_PULLS, &op->job, weft_pull_step);
}

bool weft_on_pushed(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_key *key = weft_key_find_loan(ep->link, weft_pair_second(body));
	struct weft_op *op = key ? key->owner : NULL;

	if (!op || op->ep != ep || op->id != weft_pair_first(body))
		return false;
	op->moved += key->len;
	/* It completes when its last key has gone. */
	weft_loan_retire(ep->link, key);
	if (op->moved == op->req.len) {
		op->finished = true;
		weft_op_answered(op);
	}
	return true;
}

bool weft_on_abort(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 id = weft_pair_first(body);
	struct weft_op *op;

	if (weft_channel_withdraw(ep, id)) {
		weft_send_pair(ep, WEFT_FRAME_ABORTED, id, false);
		return true;
	}
	list_for_each_entry(op, &ep->ops, ep_node) {
		if (op->type != &weft_long_recv_type || !op->awaiting || op->id != id)
			continue;
		weft_send_pair(ep, WEFT_FRAME_ABORTED, id, true);
		weft_long_recv_forget(op);
		weft_op_answered(op);
		if (op->req.status.reason)
			weft_op_settle(op);
		else
			weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
		return true;
	}
	return false;
}
