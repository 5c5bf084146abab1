// SPDX-License-Identifier: GPL-2.0
/*
 * Long messages, at the sender. It announces one; on a match the receiver lends
 * keys for its buffer, a part at a time, and the sender writes through them.
 *
 * Only the sender knows when its writes have stopped. So whoever gives up, it
 * is the sender's ABORT that ends the matter.
 */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "msg.h"
#include "ops/rma/rma.h"

/* A PULL, until it is answered. It may take several pieces. */
struct weft_pull {
	struct list_head node;
	u64 offset;
	u32 len;
	u32 moved;
	u64 iova;
	u32 rkey;
	u32 rail;
};

static struct weft_pull *weft_pull_find(const struct weft_op *op, u64 at)
{
	struct weft_pull *pull;

	list_for_each_entry(pull, &op->queue, node) {
		if (at - pull->offset < pull->len)
			return pull;
	}
	return NULL;
}

static void weft_pull_free(struct weft_endpoint *ep, struct weft_pull *pull)
{
	ep->pulls_in--;
	to_peer(ep->link)->pulls_in--;
	list_del(&pull->node);
	kfree(pull);
}

static bool weft_long_send_announce(struct weft_op *op)
{
	op->length = op->req.len;
	op->awaiting = weft_announce(op, WEFT_FRAME_ANNOUNCE);
	return op->awaiting;
}

static enum weft_step weft_announce_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	enum weft_step step = weft_credit_spend(op->ep, WEFT_CREDIT_ANNOUNCES, 1);

	if (step != WEFT_STEP_MADE)
		return step;
	if (weft_long_send_announce(op))
		weft_sched_remove(job);
	else
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
	return WEFT_STEP_MADE;
}

/* No preview goes behind other requests: a receiver that lags would get all twice. */
static bool weft_preview_shortcut(struct weft_op *op)
{
	if (!weft_preview_possible(op) || !weft_messages_clear(op->ep) ||
	    weft_credit_spend(op->ep, WEFT_CREDIT_ANNOUNCES, 1) != WEFT_STEP_MADE ||
	    !weft_long_send_announce(op))
		return false;
	weft_preview_send(op);
	op->previewed = true;
	return true;
}

static void weft_long_send_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_MESSAGES, weft_announce_step);
}

static void weft_long_send_forget(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
	/* The news of a match may have been lost with the link, and half a preview makes none. */
	op->took_effect |= weft_link_failed(op->ep->link) || op->previewed;
}

static void weft_long_send_end(struct weft_op *op)
{
	xa_erase(&op->ep->sends, op->id);
	weft_op_answered(op);
}

static void weft_long_send_abort(struct weft_op *op)
{
	struct weft_pull *pull, *next;

	if (op->pieces)
		return;
	list_for_each_entry_safe(pull, next, &op->queue, node)
		weft_pull_free(op->ep, pull);
	if (!op->awaiting || op->ep->ended.reason)
		return;
	op->notified = true;
	weft_send_pair(op->ep, WEFT_FRAME_ABORT, op->id, 0);
	weft_promise_expect(op->ep->link, &op->promise);
}

static void weft_push_moved(struct weft_op *op, const struct weft_piece *piece)
{
	u64 speed = min_t(u64, DIV_ROUND_UP_ULL(piece->rail->way->gauge.bandwidth, SZ_1K), U32_MAX);
	struct weft_pull *pull = weft_pull_find(op, piece->at);
	struct weft_endpoint *ep = op->ep;

	if (ep->ended.reason)
		return;
	pull->moved += piece->local.len;
	if (pull->moved == pull->len) {
		weft_frame_will_invalidate(ep->link, pull->rail, pull->rkey,
					   sizeof(struct weft_wire_note));
		weft_send_note(ep, WEFT_FRAME_PUSHED, op->id, speed, pull->offset);
		weft_pull_free(ep, pull);
	}
	op->moved += piece->local.len;
	op->finished = op->moved == op->length;
	if (op->finished)
		weft_long_send_end(op);
}

/* It pins only what has been pulled, which then needs nothing more of the peer. */
static enum weft_step weft_push_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	const struct weft_rail *rail;
	const struct weft_pull *pull;
	struct weft_piece next;
	enum weft_step step;

	weft_op_next_piece(op, &next, op->pulled);
	pull = weft_pull_find(op, next.at);
	next.local.len = min_t(u64, next.local.len, pull->offset + pull->len - next.at);
	next.iova = pull->iova + (next.at - pull->offset);
	next.rkey = pull->rkey;
	next.bulk = true;

	rail = weft_rail_find(op->ep->link, pull->rail);
	/* The receiver owes a new key, and meanwhile we may hold a window. */
	if ((!rail || weft_rail_is_down(rail)) && list_empty(&op->promise.node))
		weft_promise_expect(op->ep->link, &op->promise);
	step = weft_op_place_piece(op, &next, rail ? BIT(rail->slot) : 0);
	return step == WEFT_STEP_MADE ? weft_op_post_piece(op, &next, op->pulled) : step;
}

const struct weft_op_type weft_long_send_type = {
	.ordered	= true,
	.shortcut	= weft_preview_shortcut,
	.start		= weft_long_send_start,
	.abort		= weft_long_send_abort,
	.step		= weft_push_step,
	.moved		= weft_push_moved,
	.forget		= weft_long_send_forget,
};

/* The send that a frame of the receiver's is about, unless that is being aborted. */
static struct weft_op *weft_long_send_find(struct weft_endpoint *ep, __le32 id)
{
	struct weft_op *op = weft_send_find(ep, le32_to_cpu(id), &weft_long_send_type);

	if (!op)
		return NULL;
	op->took_effect = true;
	return op->req.status.reason ? NULL : op;
}

static void weft_pull_aim(struct weft_op *op, struct weft_pull *pull,
			  const struct weft_wire_pull *wire)
{
	pull->iova = le64_to_cpu(wire->iova);
	pull->rkey = le32_to_cpu(wire->rkey);
	pull->rail = le32_to_cpu(wire->rail);
	weft_sched_wake_job(&op->job);
}

/* If there is none, our PUSHED has crossed it. */
static int weft_pull_repeat(struct weft_op *op, const struct weft_wire_pull *wire)
{
	struct weft_pull *pull = weft_pull_find(op, le64_to_cpu(wire->offset));

	if (!pull || pull->offset != le64_to_cpu(wire->offset))
		return 0;
	weft_promise_kept(&op->promise);
	weft_pull_aim(op, pull, wire);
	return pull->len == le32_to_cpu(wire->len) ? 0 : -EPROTO;
}

int weft_on_pull(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pull *wire = body;
	struct weft_op *op = weft_long_send_find(ep, wire->id);
	struct weft_peer *peer = to_peer(ep->link);
	u32 size = le32_to_cpu(wire->len);
	struct weft_pull *pull;

	if (!op)
		return 0;
	if (le64_to_cpu(wire->offset) < op->pulled)
		return weft_pull_repeat(op, wire);
	if (le64_to_cpu(wire->offset) != op->pulled || !size || size > WEFT_MAX_PULL ||
	    size > op->length - op->pulled || (ep->pulls_in && peer->pulls_in >= WEFT_MAX_PULLS))
		return -EPROTO;
	pull = kmalloc(sizeof(*pull), GFP_KERNEL);
	if (!pull) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return 0;
	}

	*pull = (struct weft_pull){ .offset = op->pulled, .len = size };
	list_add_tail(&pull->node, &op->queue);
	op->pulled += size;
	ep->pulls_in++;
	peer->pulls_in++;
	weft_pull_aim(op, pull, wire);
	if (!op->job.flow)
		weft_op_queue(op, WEFT_Q_BULK, weft_push_step);
	return 0;
}

int weft_on_trim(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *trim = body;
	struct weft_op *op = weft_send_find(ep, le32_to_cpu(trim->id), &weft_long_send_type);

	if (!op)
		return 0;
	op->took_effect = true;
	/* The receive may have succeeded before our ABORT came, which must still be answered. */
	if (op->req.status.reason) {
		op->finished |= !op->pulled && !trim->value;
		return 0;
	}
	if (op->pulled || le64_to_cpu(trim->value) > op->length)
		return -EPROTO;
	op->length = le64_to_cpu(trim->value);
	if (!op->length) {
		weft_long_send_end(op);
		weft_op_finish(op);
	}
	return 0;
}

int weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pair *stop = body;
	struct weft_op *op = weft_long_send_find(ep, stop->first);

	if (op)
		weft_op_abort(op, weft_peer_status(ep, WEFT_R_PEER_CANCELLED));
	return 0;
}

int weft_on_aborted(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = weft_send_find(ep, weft_pair_first(body), &weft_long_send_type);

	if (!op || !op->notified)
		return -EPROTO;
	op->took_effect |= !!weft_pair_second(body);
	weft_long_send_end(op);
	weft_op_settle(op);
	return 0;
}
