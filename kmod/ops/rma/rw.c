// SPDX-License-Identifier: GPL-2.0
/* One-sided reads and writes, and the immediate data that follows a write. */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "mem/buffer.h"
#include "rma.h"

/* A transfer up to this size delays the frames on the control QP no more than a packet would. */
#define WEFT_SMALL_TRANSFER	WEFT_PACKET_SIZE

static bool weft_rw_is_bulk(const struct weft_op *op)
{
	return op->req.len > WEFT_SMALL_TRANSFER;
}

static enum weft_xmit weft_immediate_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	enum weft_xmit xmit = weft_credit_spend(op->ep, WEFT_CREDIT_IMMEDIATES, 1);
	struct weft_wire_immediate *immediate;

	if (xmit != WEFT_XMIT_OK)
		return xmit;
	immediate = weft_op_frame(op, WEFT_FRAME_IMMEDIATE, sizeof(*immediate));
	immediate->value = cpu_to_le64(op->req.sqe.value);
	immediate->len = cpu_to_le64(op->req.len);
	weft_op_finish(op);
	return WEFT_XMIT_OK;
}

/*
 * All data has been placed. The IMMEDIATE must wait until now: sent sooner, it could arrive on
 * another connection while a write is lost.
 */
static void weft_rw_conclude(struct weft_op *op)
{
	if (op->req.sqe.opcode != WEFT_OP_WRITE_IMM)
		op->finished = true;
	else if (!op->req.status.reason)
		weft_op_queue(op, WEFT_Q_IMMEDIATES, weft_immediate_xmit);
}

static void weft_rw_moved(struct weft_op *op, const struct weft_chunk *chunk)
{
	op->moved += chunk->local.len;
	if (op->moved == op->req.len)
		weft_rw_conclude(op);
}

/* Fill in the chunk's rkey and remote address. A chunk cannot extend past the end of its MR. */
static void weft_rw_resolve(const struct weft_op *op, struct weft_chunk *next)
{
	const struct weft_import *import = op->import;
	const struct weft_rkey_table *table = import->tables[next->conn->slot];
	u64 at = import->head + op->req.sqe.offset + next->at;
	u32 index = at >> ilog2(table->mr_size);
	u32 within = at & (table->mr_size - 1);

	next->iova = table->rkeys[index].iova + within - (index ? 0 : import->head);
	next->rkey = table->rkeys[index].rkey;
	next->local.len = min(next->local.len, table->mr_size - within);
}

static enum weft_xmit weft_rw_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_chunk next;
	enum weft_xmit xmit;

	if (!op->req.len) {
		weft_sched_remove(item);
		weft_rw_conclude(op);
		weft_op_try_complete(op);
		return WEFT_XMIT_OK;
	}
	weft_op_next_chunk(op, &next, op->req.len);
	next.read = op->req.sqe.opcode == WEFT_OP_READ;
	next.bulk = weft_rw_is_bulk(op);
	xmit = weft_op_place_chunk(op, &next, op->import->have_rkeys);
	if (xmit != WEFT_XMIT_OK)
		return xmit;
	weft_rw_resolve(op, &next);
	return weft_op_post_chunk(op, &next, op->req.len);
}

static void weft_rw_start(struct weft_op *op)
{
	weft_op_queue(op, weft_rw_is_bulk(op) ? WEFT_Q_BULK : WEFT_Q_SMALL, weft_rw_xmit);
}

static const struct weft_op_type weft_rw_type = {
	.ordered	= true,
	.start		= weft_rw_start,
	.xmit		= weft_rw_xmit,
	.moved		= weft_rw_moved,
};

int weft_rw_issue(struct weft_request *req)
{
	struct weft_op *op = weft_remote_op(req, &weft_rw_type);
	bool read = req->sqe.opcode == WEFT_OP_READ;
	u32 here = read ? WEFT_WRITE : 0, there = read ? WEFT_READ : WEFT_WRITE;

	if (weft_buffer_take(req, here))
		return req->status.error;
	req->len = req->buffer.len;
	return weft_remote_resolve(req, req->len, there) ?: weft_buffer_check(req, here) ?:
	       weft_op_submit(op);
}
