// SPDX-License-Identifier: GPL-2.0
/* One-sided reads and writes, cut into pieces, and the immediate data behind a write. */
#include "internal.h"

/* Up to here a transfer delays the frames on lane 0 no more than a packet would. */
#define WEFT_SMALL_TRANSFER	WEFT_PACKET_SIZE

/*
 * A step that posts a copy of @next over up to @most of the local buffer's next
 * bytes, which it may pin as far as @end. If it fails, it aborts the operation
 * and leaves @next empty.
 */
enum weft_step weft_op_post_piece(struct weft_op *op, struct weft_piece *next, u64 end, u32 most)
{
	struct weft_link *link = op->ep->link;
	struct weft_status status;
	struct weft_piece *piece;

	/* Room first, so that nothing is pinned for a link that is stuck. */
	next->local.len = most;
	if (!weft_piece_room(link, next))
		return WEFT_STEP_NO_ROOM;
	if (!weft_op_reach(op, end, most, &next->local))
		return WEFT_STEP_NO_CREDIT;

	piece = kmemdup(next, sizeof(*next), GFP_KERNEL);
	if (piece ? weft_piece_post(link, piece, &status) : weft_fail(&status, WEFT_R_NO_MEMORY)) {
		kfree(piece);
		next->local.len = 0;
		weft_op_abort(op, status);
		return WEFT_STEP_MADE;
	}
	trace_weft_post(&op->req, link, next->local.len);
	weft_op_pass(op, &next->local);
	op->took_effect = true;
	op->ep->pieces++;
	if (op->import)
		op->import->pieces++;
	return WEFT_STEP_MADE;
}

/* The piece has kept the import and the endpoint attached, so both outlast the operation. */
void weft_op_piece_done(struct weft_op *op, struct weft_piece *piece)
{
	struct weft_import *import = op->import;
	struct weft_endpoint *ep = op->ep;

	if (piece->cpu_time)
		atomic64_add(piece->cpu_time, &op->req.ctx->cpu_time);
	weft_extent_drop(&piece->local);
	kfree(piece);
	op->pending--;
	weft_op_settle(op);
	if (import) {
		import->pieces--;
		weft_import_advance(import);
	}
	ep->pieces--;
	weft_endpoint_advance(ep);
}

static bool weft_rw_is_bulk(const struct weft_op *op)
{
	return op->req.len > WEFT_SMALL_TRANSFER;
}

static enum weft_step weft_immediate_step(struct weft_job *job);

/* Returns whether there is nothing left to do. */
static bool weft_rw_advance(struct weft_op *op)
{
	/* On lane 0 a frame can follow its write at once. Elsewhere it could overtake. */
	u64 ahead = weft_rw_is_bulk(op) ? op->moved : op->posted;

	if (op->req.sqe.opcode != WEFT_OP_WRITE_IMM || op->notified)
		return op->moved == op->req.len;
	if (ahead == op->req.len && !op->req.status.reason && list_empty(&op->job.node))
		weft_sched_add(op->ep, WEFT_Q_IMMEDIATES, &op->job, weft_immediate_step);
	return false;
}

static enum weft_step weft_immediate_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	enum weft_step step = weft_channel_spend(op->ep, WEFT_IMMEDIATES, 1);
	struct weft_wire_immediate *immediate;

	if (step != WEFT_STEP_MADE)
		return step;
	immediate = weft_op_frame(op, WEFT_FRAME_IMMEDIATE, sizeof(*immediate));
	immediate->value = cpu_to_le64(op->req.sqe.value);
	immediate->len = cpu_to_le64(op->req.len);

	op->notified = true;
	weft_sched_remove(job);
	if (weft_rw_advance(op))
		weft_op_finish(op);
	return WEFT_STEP_MADE;
}

static void weft_rw_piece_done(struct weft_piece *piece, bool ok)
{
	struct weft_op *op = piece->owner;

	if (ok) {
		op->moved += piece->local.len;
		op->finished = weft_rw_advance(op);
	}
	weft_op_piece_done(op, piece);
}

/* The next piece ends with the request, with the key, or at the size limit. Returns where. */
static u32 weft_rw_next_piece(struct weft_op *op, struct weft_piece *next)
{
	const struct weft_import *import = op->import;
	u64 at = import->head + op->req.sqe.offset + op->posted;
	u32 index = at >> ilog2(import->key_size);
	u32 within = at & (import->key_size - 1);

	*next = (struct weft_piece){
		.iova	= import->keys[index].iova + within - (index ? 0 : import->head),
		.rkey	= import->keys[index].rkey,
		.read	= op->req.sqe.opcode == WEFT_OP_READ,
		.bulk	= weft_rw_is_bulk(op),
		.owner	= op,
		.done	= weft_rw_piece_done,
	};
	return min_t(u64, op->req.len - op->posted,
		     min_t(u32, import->key_size - within, WEFT_MAX_PIECE));
}

static enum weft_step weft_rw_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_piece next;
	enum weft_step step;

	if (op->req.len) {
		step = weft_op_post_piece(op, &next, op->req.len, weft_rw_next_piece(op, &next));
		if (step != WEFT_STEP_MADE || !next.local.len)
			return step;
	}
	if (op->posted == op->req.len) {
		weft_sched_remove(job);
		if (weft_rw_advance(op))
			weft_op_finish(op);
	}
	return WEFT_STEP_MADE;
}

static void weft_rw_start(struct weft_op *op)
{
	weft_sched_add(op->ep, weft_rw_is_bulk(op) ? WEFT_Q_BULK : WEFT_Q_SMALL, &op->job,
		       weft_rw_step);
}

static const struct weft_op_type weft_rw_type = { .ordered = true, .start = weft_rw_start };

int weft_rw_issue(struct weft_request *req)
{
	struct weft_op *op = weft_remote_op(req, &weft_rw_type);
	bool read = req->sqe.opcode == WEFT_OP_READ;
	u32 here = read ? WEFT_WRITE : 0, there = read ? WEFT_READ : WEFT_WRITE;

	if (weft_buffer_take(req, here))
		return req->status.error;
	req->len = req->buffer.len;
	return weft_remote_aim(req, req->len, there) ?: weft_buffer_check(req, here) ?:
	       weft_op_submit(op);
}
