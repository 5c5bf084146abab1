// SPDX-License-Identifier: GPL-2.0
/*
 * Long messages, at the receiver. It lends its buffer a part at a time, and takes
 * each back when the sender has pushed it. A loan outlasts its key's rail.
 */
#include "ep/tx_sched.h"
#include "msg.h"

#define WEFT_CALM_PULLS	(WEFT_MAX_PULLS - 4)

/* It holds its extent and its receive, and so does each of its keys until it has gone. */
struct weft_loan {
	struct list_head node;
	struct weft_op *op;
	u64 offset;
	struct weft_extent extent;
	struct weft_key *key;		/* NULL until it gets a new one */
};

static void weft_loan_key_gone(struct weft_key *key)
{
	struct weft_op *op = key->owner;

	weft_extent_drop(&key->extent);
	op->pending--;
	weft_op_settle(op);
}

/* Make a key for it on @rail, and send that. */
static int weft_loan_offer(struct weft_loan *loan, struct weft_rail *rail,
			   struct weft_status *status)
{
	struct weft_key *key = weft_key_lend(rail, &loan->extent, status);
	struct weft_op *op = loan->op;
	struct weft_wire_pull *pull;

	if (!key)
		return status->error;
	key->owner = op;
	key->gone = weft_loan_key_gone;
	weft_op_hold(op, &key->extent);
	loan->key = key;

	pull = weft_op_frame(op, WEFT_FRAME_PULL, sizeof(*pull));
	*pull = (struct weft_wire_pull){
		.id	= cpu_to_le32(op->id),
		.rkey	= cpu_to_le32(key->rkey),
		.iova	= cpu_to_le64(key->iova),
		.len	= cpu_to_le32(loan->extent.len),
		.rail	= cpu_to_le32(rail->id),
		.offset	= cpu_to_le64(loan->offset),
	};
	return 0;
}

/* The caller settles the receive. */
static void weft_loan_end(struct weft_loan *loan)
{
	struct weft_endpoint *ep = loan->op->ep;
	struct weft_peer *peer = to_peer(ep->link);

	peer->pulls_out--;
	peer->pullers -= !--ep->pulls_out;
	ep->calm_pulls -= !weft_op_urgent(loan->op);
	weft_sched_wake(ep, WEFT_Q_PULLS);
	if (loan->key)
		weft_key_retire(loan->key);
	else
		peer->keyless--;
	weft_extent_drop(&loan->extent);
	loan->op->pending--;
	list_del(&loan->node);
	kfree(loan);
}

void weft_loans_lose_rail(const struct weft_rail *rail)
{
	struct weft_peer *peer = to_peer(rail->link);
	struct weft_loan *loan;

	list_for_each_entry(loan, &peer->loans, node) {
		if (!loan->key || loan->key->rail != rail)
			continue;
		weft_key_retire(loan->key);
		loan->key = NULL;
		peer->keyless++;
	}
}

/* Ahead of any job, since the sender may hold windows for them. A loan outlasts an abort. */
void weft_loans_renew(struct weft_peer *peer)
{
	struct weft_status status;
	struct weft_loan *loan;
	struct weft_rail *rail;

	list_for_each_entry(loan, &peer->loans, node) {
		if (loan->key || loan->op->req.status.reason)
			continue;
		rail = weft_loan_rail(&peer->link);
		if (!rail)
			return;
		if (weft_loan_offer(loan, rail, &status))
			weft_op_abort(loan->op, status);
		else
			peer->keyless--;
	}
}

/*
 * Endpoints share the link's pulls, and leave some for what is urgent. Each can
 * always have one, so a stuck sender stops no other.
 */
static bool weft_may_pull(const struct weft_op *op)
{
	const struct weft_endpoint *ep = op->ep;
	const struct weft_peer *peer = to_peer(ep->link);

	if (!ep->pulls_out)
		return true;
	if (peer->pulls_out >= WEFT_MAX_PULLS || ep->pulls_out >= weft_loans_advised(ep->link))
		return false;
	if (weft_op_urgent(op))
		return (ep->pulls_out - ep->calm_pulls) * peer->pullers < WEFT_MAX_PULLS;
	return !ep->calm_pulls || (ep->calm_pulls + 1) * peer->pullers <= WEFT_CALM_PULLS;
}

static int weft_loan_create(struct weft_op *op, const struct weft_extent *extent,
			    struct weft_rail *rail, struct weft_status *status)
{
	struct weft_loan *loan = kmalloc(sizeof(*loan), GFP_KERNEL);
	struct weft_peer *peer = to_peer(rail->link);

	if (!loan)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	*loan = (struct weft_loan){ .op = op, .offset = op->posted, .extent = *extent };
	if (weft_loan_offer(loan, rail, status)) {
		kfree(loan);
		return status->error;
	}
	list_add_tail(&loan->node, &peer->loans);
	peer->pulls_out++;
	peer->pullers += !op->ep->pulls_out++;
	op->ep->calm_pulls += !weft_op_urgent(op);
	weft_op_pass(op, extent);
	return 0;
}

static enum weft_step weft_pull_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_link *link = op->ep->link;
	struct weft_rail *rail = weft_loan_rail(link);
	struct weft_extent extent;
	struct weft_status status;

	weft_preview_end(op);
	if (!rail)
		return WEFT_STEP_NO_ROOM;
	if (!weft_may_pull(op) ||
	    !weft_op_reach(op, op->req.len, weft_loan_size(link), &extent))
		return WEFT_STEP_NO_CREDIT;
	if (weft_loan_create(op, &extent, rail, &status))
		weft_op_abort(op, status);
	else if (op->posted == op->req.len)
		weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

/* From the start, whatever a preview has brought. */
void weft_long_recv_pull(struct weft_op *op)
{
	op->moved = 0;
	weft_op_queue(op, WEFT_Q_PULLS, weft_pull_step);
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
	struct weft_loan *loan, *next;

	weft_preview_end(op);
	list_for_each_entry_safe(loan, next, &to_peer(op->ep->link)->loans, node) {
		if (loan->op == op)
			weft_loan_end(loan);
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
	op->req.sqe.priority = max(op->req.sqe.priority, arrival->priority);
	weft_preview_expect(op);
	weft_long_recv_pull(op);
}

static struct weft_loan *weft_loan_find(const struct weft_endpoint *ep, u32 id, u64 offset)
{
	struct weft_loan *loan;

	list_for_each_entry(loan, &to_peer(ep->link)->loans, node) {
		if (loan->op->ep == ep && loan->op->id == id && loan->offset == offset)
			return loan;
	}
	return NULL;
}

int weft_on_pushed(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *pushed = body;
	struct weft_loan *loan;
	struct weft_op *op;

	loan = weft_loan_find(ep, le32_to_cpu(pushed->id), le64_to_cpu(pushed->value));
	if (!loan)
		return -EPROTO;
	if (loan->key) {
		loan->key->rail->peer_speed = le32_to_cpu(pushed->reason);
		loan->key->rail->peer_speed_at = jiffies;
	}
	op = loan->op;
	op->moved += loan->extent.len;
	weft_loan_end(loan);
	/* It completes when its last key has gone. */
	if (op->moved == op->req.len) {
		op->finished = true;
		weft_op_answered(op);
		weft_op_settle(op);
	}
	return 0;
}

int weft_on_abort(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 id = weft_pair_first(body);
	struct weft_arrival *arrival = weft_announced_find(ep, id);
	struct weft_op *op;

	/* The sender of a deferred message awaits no answer. */
	if (arrival) {
		if (!arrival->deferred)
			weft_send_pair(ep, WEFT_FRAME_ABORTED, id, false);
		weft_channel_withdraw(arrival);
		return 0;
	}
	if (weft_fetch_withdraw(ep, id))
		return 0;
	/* One that no receive has was trimmed to nothing. */
	weft_send_pair(ep, WEFT_FRAME_ABORTED, id, true);
	list_for_each_entry(op, &ep->ops, ep_node) {
		if (op->type != &weft_long_recv_type || !op->awaiting || op->id != id)
			continue;
		weft_long_recv_forget(op);
		weft_op_give_up(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
		break;
	}
	return 0;
}
