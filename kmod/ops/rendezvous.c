// SPDX-License-Identifier: GPL-2.0
/*
 * Long messages. The sender announces one; on a match the receiver lends keys
 * for its buffer, a part at a time, and the sender writes through them.
 *
 * Only the sender knows when its writes have stopped. So whoever gives up, it
 * is the sender's ABORT that ends the matter.
 */
#include "internal.h"

/* The sender */

/* A PULL, which may take several pieces. */
struct weft_pull {
	struct list_head node;		/* until it is all posted, or dropped */
	struct weft_op *op;
	u64 iova;
	u32 rkey;
	u32 len;
	u32 posted;
	u32 moved;
	u32 pieces;
};

static void weft_pull_put(struct weft_pull *pull)
{
	if (pull->pieces || !list_empty(&pull->node))
		return;
	pull->op->ep->pulls_in--;
	to_peer(pull->op->ep->link)->pulls_in--;
	kfree(pull);
}

static enum weft_step weft_announce_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_endpoint *ep = op->ep;
	struct weft_wire_announce *announce;
	enum weft_step step;

	step = weft_channel_spend(ep, WEFT_MESSAGES, WEFT_MESSAGE_COST);
	if (step != WEFT_STEP_MADE)
		return step;
	if (xa_alloc_cyclic(&ep->sends, &op->id, op, xa_limit_32b, &ep->next_send,
			    GFP_KERNEL) < 0) {
		ep->credits[WEFT_MESSAGES].left += WEFT_MESSAGE_COST;
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return WEFT_STEP_MADE;
	}

	announce = weft_op_frame(op, WEFT_FRAME_ANNOUNCE, sizeof(*announce));
	*announce = (struct weft_wire_announce){
		.id	= cpu_to_le32(op->id),
		.tag	= cpu_to_le64(op->req.sqe.tag),
		.len	= cpu_to_le64(op->req.len),
	};
	op->length = op->req.len;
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
	/* The news of a match may have been lost with the link. */
	op->took_effect |= weft_link_failed(op->ep->link);
}

static void weft_long_send_end(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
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
	struct weft_pull *pull, *next;

	list_for_each_entry_safe(pull, next, &op->queue, node) {
		list_del_init(&pull->node);
		weft_pull_put(pull);
	}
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
	struct weft_pull *pull = piece->owner;
	struct weft_op *op = pull->op;
	struct weft_endpoint *ep = op->ep;

	if (ok && !ep->ended.reason) {
		pull->moved += piece->local.len;
		if (pull->moved == pull->len) {
			weft_frame_will_invalidate(ep->link, pull->rkey,
						   sizeof(struct weft_wire_pair));
			weft_send_pair(ep, WEFT_FRAME_PUSHED, op->id, pull->rkey);
		}
		op->moved += piece->local.len;
		op->finished = op->moved == op->length;
		if (op->finished)
			weft_long_send_end(op);
		else if (op->req.status.reason && op->moved == op->posted)
			weft_long_send_give_up(op);
	}
	pull->pieces--;
	weft_pull_put(pull);
	weft_op_piece_done(op, piece);
}

/* It pins only what has been pulled, which then needs nothing more of the peer. */
static enum weft_step weft_push_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_pull *pull = list_first_entry(&op->queue, struct weft_pull, node);
	struct weft_piece next = {
		.iova	= pull->iova + pull->posted,
		.rkey	= pull->rkey,
		.bulk	= true,
		.owner	= pull,
		.done	= weft_push_done,
	};
	u32 most = min_t(u32, pull->len - pull->posted, WEFT_MAX_PIECE);
	enum weft_step step = weft_op_post_piece(op, &next, op->pulled, most);

	if (step != WEFT_STEP_MADE || !next.local.len)
		return step;
	pull->pieces++;
	pull->posted += next.local.len;
	if (pull->posted == pull->len)
		list_del_init(&pull->node);
	if (list_empty(&op->queue))
		weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

/* The send that a frame of the receiver's is about, unless that is being aborted. */
static struct weft_op *weft_long_send_find(struct weft_endpoint *ep, __le32 id)
{
	struct weft_op *op = xa_load(&ep->sends, le32_to_cpu(id));

	if (!op)
		return NULL;
	op->took_effect = true;
	return op->req.status.reason ? NULL : op;
}

bool weft_on_pull(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pull *wire = body;
	struct weft_op *op = weft_long_send_find(ep, wire->id);
	struct weft_peer *peer = to_peer(ep->link);
	u32 size = le32_to_cpu(wire->len);
	struct weft_pull *pull;

	if (!op)
		return true;
	if (!size || size > WEFT_MAX_PULL || size > op->length - op->pulled ||
	    (ep->pulls_in && peer->pulls_in >= WEFT_MAX_PULLS))
		return false;
	pull = kmalloc(sizeof(*pull), GFP_KERNEL);
	if (!pull) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return true;
	}

	*pull = (struct weft_pull){
		.op	= op,
		.iova	= le64_to_cpu(wire->iova),
		.rkey	= le32_to_cpu(wire->rkey),
		.len	= size,
	};
	op->pulled += size;
	ep->pulls_in++;
	peer->pulls_in++;
	if (list_empty(&op->queue))
		weft_sched_add(ep, WEFT_Q_BULK, &op->job, weft_push_step);
	list_add_tail(&pull->node, &op->queue);
	return true;
}

bool weft_on_trim(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *trim = body;
	struct weft_op *op = weft_long_send_find(ep, trim->id);

	if (!op)
		return true;
	if (op->pulled || le64_to_cpu(trim->value) > op->length)
		return false;
	op->length = le64_to_cpu(trim->value);
	if (!op->length) {
		weft_long_send_end(op);
		weft_op_finish(op);
	}
	return true;
}

bool weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pair *stop = body;
	struct weft_op *op = weft_long_send_find(ep, stop->first);

	if (op)
		weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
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

static void weft_loan_gone(struct weft_key *key)
{
	struct weft_op *op = key->owner;

	weft_extent_drop(&key->extent);
	op->pending--;
	weft_op_settle(op);
}

/* Endpoints share the link's pulls. Each can always have one, so a stuck sender stops no other. */
static bool weft_may_pull(struct weft_endpoint *ep)
{
	const struct weft_peer *peer = to_peer(ep->link);

	return !ep->pulls_out ||
	       max(peer->pulls_out, ep->pulls_out * peer->pullers) < WEFT_MAX_PULLS;
}

static void weft_loan_retire(struct weft_endpoint *ep, struct weft_key *key)
{
	to_peer(ep->link)->pulls_out--;
	to_peer(ep->link)->pullers -= !--ep->pulls_out;
	weft_sched_wake(ep, WEFT_Q_PULLS);
	weft_key_retire(ep->link, key);
}

static enum weft_step weft_pull_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_link *link = op->ep->link;
	struct weft_wire_pull *pull;
	struct weft_extent extent;
	struct weft_status status;
	struct weft_key *key;

	if (!weft_key_room(link))
		return WEFT_STEP_NO_ROOM;
	if (!weft_may_pull(op->ep) ||
	    !weft_op_reach(op, op->req.len, weft_loan_size(link), &extent))
		return WEFT_STEP_NO_CREDIT;
	key = weft_key_lend(link, &extent, &status);
	if (!key) {
		weft_op_abort(op, status);
		return WEFT_STEP_MADE;
	}
	key->owner = op;
	key->gone = weft_loan_gone;
	to_peer(link)->pulls_out++;
	to_peer(link)->pullers += !op->ep->pulls_out++;

	pull = weft_op_frame(op, WEFT_FRAME_PULL, sizeof(*pull));
	*pull = (struct weft_wire_pull){
		.id	= cpu_to_le32(op->id),
		.rkey	= cpu_to_le32(key->rkey),
		.iova	= cpu_to_le64(key->iova),
		.len	= cpu_to_le32(extent.len),
	};
	weft_op_pass(op, &extent);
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
			weft_loan_retire(op->ep, key);
	}
}

static const struct weft_op_type weft_long_recv_type = {
	.abort	= weft_long_recv_abort,
	.forget	= weft_long_recv_forget,
};

/* A receive has taken an announced message, of which it wants its request's length. */
void weft_long_recv_start(struct weft_op *op, const struct weft_arrival *arrival)
{
	op->type = &weft_long_recv_type;
	op->id = arrival->id;
	op->took_effect = true;
	if (op->ep->ended.reason) {
		weft_op_abort(op, op->ep->ended);
		return;
	}
	if (!op->req.len || op->req.len < arrival->len)
		weft_send_note(op->ep, WEFT_FRAME_TRIM, op->id, 0, op->req.len);
	if (!op->req.len) {
		weft_op_finish(op);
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
	op->moved += key->extent.len;
	/* It completes when its last key has gone. */
	weft_loan_retire(ep, key);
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
	/* One that no receive has was trimmed to nothing. */
	weft_send_pair(ep, WEFT_FRAME_ABORTED, id, true);
	list_for_each_entry(op, &ep->ops, ep_node) {
		if (op->type != &weft_long_recv_type || !op->awaiting || op->id != id)
			continue;
		weft_long_recv_forget(op);
		weft_op_answered(op);
		if (op->req.status.reason)
			weft_op_settle(op);
		else
			weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
		break;
	}
	return true;
}
