// SPDX-License-Identifier: GPL-2.0
/*
 * The pieces of a read, a write or a long send. A step finds the next, has it
 * placed on a rail, aims it with that rail's key, and posts it.
 *
 * One that is lost keeps its part of the local buffer, and goes before the rest.
 * It may go in smaller pieces, since the next rail can have other limits.
 */
#include "ep/tx_sched.h"
#include "rma.h"

/* Not every transport says which piece broke a rail, and such a one must not break them all. */
#define WEFT_MAX_LOSSES	8

static struct weft_piece *weft_first_lost(struct weft_op *op)
{
	return list_first_entry_or_null(&op->lost, struct weft_piece, work.node);
}

static void weft_op_lose(struct weft_op *op, struct weft_piece *piece)
{
	enum weft_queue queue = piece->bulk ? WEFT_Q_BULK : WEFT_Q_SMALL;
	const struct weft_node_address *peer = &op->ep->link->address;
	struct weft_status status = {};

	op->losses += list_empty(&op->lost);
	if (piece->work.error)
		weft_address_status(peer, &status, WEFT_R_WC + piece->work.error, 0);
	else if (op->losses >= WEFT_MAX_LOSSES)
		weft_address_status(peer, &status, WEFT_R_QP_ERROR, op->losses);

	if (status.reason || op->req.status.reason) {
		weft_piece_free(piece);
		weft_op_abort(op, status);
		return;
	}
	list_add_tail(&piece->work.node, &op->lost);
	/* It holds a window, so it must not wait behind a job that waits for one. */
	weft_sched_remove(&op->job);
	weft_op_queue_alone(op, queue);
}

/* The piece has kept the import and the endpoint attached, so both outlast the operation. */
static void weft_op_piece_done(struct weft_piece *piece, bool ok)
{
	struct weft_op *op = piece->owner;
	struct weft_import *import = op->import;
	struct weft_endpoint *ep = op->ep;

	if (piece->cpu_time)
		atomic64_add(piece->cpu_time, &op->req.ctx->cpu_time);
	if (ok) {
		op->losses = 0;
		op->type->moved(op, piece);
		weft_piece_free(piece);
	} else {
		weft_op_lose(op, piece);
	}
	if (!--op->pieces && op->req.status.reason && op->type->abort)
		op->type->abort(op);
	op->pending--;
	weft_op_settle(op);

	if (import) {
		import->pieces--;
		weft_import_advance(import);
	}
	ep->pieces--;
	weft_endpoint_advance(ep);
}

/* Say where the next piece starts, and how long it can be if nothing from @end on is due. */
void weft_op_next_piece(struct weft_op *op, struct weft_piece *next, u64 end)
{
	const struct weft_piece *lost = weft_first_lost(op);

	*next = (struct weft_piece){
		.at		= lost ? lost->at : op->posted,
		.local.len	= lost ? lost->local.len :
					 min_t(u64, end - op->posted, WEFT_MAX_PIECE),
		.urgent		= weft_op_urgent(op),
		.ctx		= op->req.ctx,
		.owner		= op,
		.done		= weft_op_piece_done,
	};
}

/* On one of the rails that it has keys for. Room comes first, so that a stuck link pins nothing. */
enum weft_step weft_op_place_piece(struct weft_op *op, struct weft_piece *next, unsigned long slots)
{
	struct weft_link *link = op->ep->link;

	slots &= weft_rails_usable(link);
	if (!slots)
		return WEFT_STEP_NO_CREDIT;
	/* On a floor's turn, more urgent jobs wait behind this one. */
	return weft_piece_place(link, next, slots, to_peer(link)->pressing) ? WEFT_STEP_MADE :
									      WEFT_STEP_NO_ROOM;
}

/* The start of it is on the wire again. */
static void weft_lost_pass(struct weft_piece *lost, u32 len)
{
	lost->at += len;
	lost->local.offset += len;
	lost->local.len -= len;
	if (lost->local.len)
		return;
	list_del(&lost->work.node);
	weft_piece_free(lost);
}

static void weft_op_count_piece(struct weft_op *op, const struct weft_extent *extent)
{
	struct weft_piece *lost = weft_first_lost(op);

	trace_weft_post(&op->req, op->ep->link->number, extent->len);
	if (lost) {
		weft_op_hold(op, extent);
		weft_lost_pass(lost, extent->len);
	} else {
		weft_op_pass(op, extent);
	}
	op->took_effect = true;
	op->pieces++;
	op->ep->pieces++;
	if (op->import)
		op->import->pieces++;
}

/*
 * Post a copy of @next, and take the job off its queue if that was the last before
 * @end, which is also as far as it may pin. If it fails, it aborts the operation.
 */
enum weft_step weft_op_post_piece(struct weft_op *op, struct weft_piece *next, u64 end)
{
	const struct weft_piece *lost = weft_first_lost(op);
	struct weft_status status;
	struct weft_piece *piece;

	if (lost)
		next->local = (struct weft_extent){
			lost->local.region, lost->local.offset, next->local.len,
		};
	else if (!weft_op_reach(op, end, next->local.len, &next->local))
		return WEFT_STEP_NO_CREDIT;

	piece = kmemdup(next, sizeof(*next), GFP_KERNEL);
	if (piece ? weft_piece_post(piece, &status) : weft_fail(&status, WEFT_R_NO_MEMORY)) {
		kfree(piece);
		weft_op_abort(op, status);
		return WEFT_STEP_MADE;
	}
	weft_op_count_piece(op, &next->local);
	if (op->posted == end && list_empty(&op->lost))
		weft_sched_remove(&op->job);
	return WEFT_STEP_MADE;
}
