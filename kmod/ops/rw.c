// SPDX-License-Identifier: GPL-2.0
/* One-sided reads and writes, cut into pieces, and the immediate data behind a write. */
#include "internal.h"

/* Up to here a transfer delays the frames on lane 0 no more than a packet would. */
#define WEFT_SMALL_TRANSFER	WEFT_PACKET_SIZE

/* Post a piece over the next bytes of the local buffer. On failure the piece is freed. */
int weft_op_post_piece(struct weft_op *op, struct weft_piece *piece, struct weft_status *status)
{
	struct weft_span span;
	int err;

	piece->owner = op;
	if (weft_op_span(op, piece->len, &span, status))
		goto free;
	err = weft_piece_post(op->ep->link, piece, &span);
	if (err) {
		weft_fail_errno(status, err);
		goto free;
	}

	op->posted += piece->len;
	op->took_effect = true;
	op->pending++;
	op->ep->pieces++;
	if (op->remote)
		op->remote->pieces++;
	return 0;

free:
	kfree(piece);
	return status->error;
}

/* The piece has kept the remote and the endpoint attached, so both outlast the operation. */
void weft_op_piece_done(struct weft_op *op, struct weft_piece *piece)
{
	struct weft_remote *remote = op->remote;
	struct weft_endpoint *ep = op->ep;

	kfree(piece);
	op->pending--;
	weft_op_settle(op);
	if (remote) {
		remote->pieces--;
		weft_remote_advance(remote);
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
	enum weft_step step = weft_channel_spend(op->ep, WEFT_Q_IMMEDIATES, 1);
	struct weft_wire_immediate *immediate;

	if (step != WEFT_STEP_MADE)
		return step;
	immediate = weft_endpoint_frame(op->ep, WEFT_FRAME_IMMEDIATE, sizeof(*immediate));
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
		op->moved += piece->len;
		op->finished = weft_rw_advance(op);
	}
	weft_op_piece_done(op, piece);
}

/* The next piece ends with the request, with the key, or at the size limit. */
static struct weft_piece weft_rw_next_piece(const struct weft_op *op)
{
	const struct weft_remote *remote = op->remote;
	u64 at = remote->head + op->req.sqe.offset + op->posted;
	u32 index = at >> ilog2(remote->key_size);
	u32 within = at & (remote->key_size - 1);

	return (struct weft_piece){
		.iova	= remote->keys[index].iova + within - (index ? 0 : remote->head),
		.rkey	= remote->keys[index].rkey,
		.len	= min_t(u64, op->req.len - op->posted,
				min_t(u32, remote->key_size - within, WEFT_MAX_PIECE)),
		.read	= op->req.sqe.opcode == WEFT_OP_READ,
		.bulk	= weft_rw_is_bulk(op),
		.done	= weft_rw_piece_done,
	};
}

static enum weft_step weft_rw_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_piece next, *piece;
	struct weft_status status;

	if (op->req.len) {
		next = weft_rw_next_piece(op);
		if (!weft_piece_room(op->ep->link, &next))
			return WEFT_STEP_NO_ROOM;
		piece = kmemdup(&next, sizeof(next), GFP_KERNEL);
		if (piece ? weft_op_post_piece(op, piece, &status) :
			    weft_fail(&status, WEFT_R_NO_MEMORY)) {
			weft_op_abort(op, status);
			return WEFT_STEP_MADE;
		}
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
	struct weft_remote *remote = to_remote(req->target);
	struct weft_op *op = weft_op_init(req, &weft_rw_type, remote->ep);
	bool read = req->sqe.opcode == WEFT_OP_READ;

	op->remote = remote;
	req->len = req->sqe.len;
	return weft_remote_check(remote, req->sqe.offset, req->len, read ? WEFT_READ : WEFT_WRITE,
				 &req->status) ?:
	       weft_op_take_buffer(op, read ? WEFT_WRITE : 0) ?: weft_op_submit(op);
}
