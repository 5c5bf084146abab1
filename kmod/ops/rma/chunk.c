// SPDX-License-Identifier: GPL-2.0
/*
 * Splits a read, a write or a long send into chunks. An xmit function finds the next chunk, has
 * it placed on a connection, fills in the rkey for that connection, and posts it.
 *
 * A lost chunk keeps its range of the local buffer, and is posted again before any new one. It
 * may be split further, since the next connection can have other limits.
 */
#include "ep/tx_sched.h"
#include "rma.h"

/*
 * Not every transport reports which chunk broke a connection. Limit the retries, so that such a
 * chunk cannot break every connection in turn.
 */
#define WEFT_MAX_LOSSES	8

static struct weft_chunk *weft_first_lost(struct weft_op *op)
{
	return list_first_entry_or_null(&op->lost, struct weft_chunk, send_req.node);
}

static void weft_op_lose(struct weft_op *op, struct weft_chunk *chunk)
{
	enum weft_queue queue = chunk->bulk ? WEFT_Q_BULK : WEFT_Q_SMALL;
	const struct weft_node_address *peer = &op->ep->link->address;
	struct weft_status status = {};

	op->losses += list_empty(&op->lost);
	if (chunk->send_req.error)
		weft_address_status(peer, &status, WEFT_R_WC + chunk->send_req.error, 0);
	else if (op->losses >= WEFT_MAX_LOSSES)
		weft_address_status(peer, &status, WEFT_R_QP_ERROR, op->losses);

	if (status.reason || op->req.status.reason) {
		weft_chunk_free(chunk);
		weft_op_abort(op, status);
		return;
	}
	list_add_tail(&chunk->send_req.node, &op->lost);
	/* The lost chunk may hold a pin, so it must not queue behind an item that waits for one. */
	weft_sched_remove(&op->item);
	weft_op_queue_unordered(op, queue);
}

/* The chunk's counts keep the import and the endpoint attached, even if the operation completes. */
static void weft_op_chunk_done(struct weft_chunk *chunk, bool ok)
{
	struct weft_op *op = chunk->priv;
	struct weft_import *import = op->import;
	struct weft_endpoint *ep = op->ep;

	if (chunk->cpu_time)
		atomic64_add(chunk->cpu_time, &op->req.ctx->cpu_time);
	if (ok) {
		op->losses = 0;
		op->type->moved(op, chunk);
		weft_chunk_free(chunk);
	} else {
		weft_op_lose(op, chunk);
	}
	if (!--op->chunks && op->req.status.reason && op->type->abort)
		op->type->abort(op);
	op->pending--;
	weft_op_try_complete(op);

	if (import) {
		import->chunks--;
		weft_import_advance(import);
	}
	ep->chunks--;
	weft_endpoint_advance(ep);
}

/* Fill in where the next chunk starts, and its greatest length if it must stop at @end. */
void weft_op_next_chunk(struct weft_op *op, struct weft_chunk *next, u64 end)
{
	const struct weft_chunk *lost = weft_first_lost(op);

	*next = (struct weft_chunk){
		.at		= lost ? lost->at : op->posted,
		.local.len	= lost ? lost->local.len :
					 min_t(u64, end - op->posted, WEFT_MAX_CHUNK),
		.urgent		= weft_op_urgent(op),
		.ctx		= op->req.ctx,
		.priv		= op,
		.done		= weft_op_chunk_done,
	};
}

/*
 * Choose a connection among @slots, those for which the operation has rkeys. This comes before
 * pinning, so that a stuck link pins nothing.
 */
enum weft_xmit weft_op_place_chunk(struct weft_op *op, struct weft_chunk *next, unsigned long slots)
{
	struct weft_link *link = op->ep->link;

	slots &= weft_conns_usable(link);
	if (!slots)
		return WEFT_XMIT_WAIT;
	/* If @op runs on its minimum share, more urgent items wait behind it; hence head_attr. */
	return weft_chunk_place(link, next, slots, to_ep_link(link)->head_attr) ? WEFT_XMIT_OK :
										  WEFT_XMIT_BUSY;
}

/* The first @len bytes of a lost chunk have been posted again. */
static void weft_lost_advance(struct weft_chunk *lost, u32 len)
{
	lost->at += len;
	lost->local.offset += len;
	lost->local.len -= len;
	if (lost->local.len)
		return;
	list_del(&lost->send_req.node);
	weft_chunk_free(lost);
}

static void weft_op_count_chunk(struct weft_op *op, const struct weft_range *range)
{
	struct weft_chunk *lost = weft_first_lost(op);

	trace_weft_post(&op->req, op->ep->link->number, range->len);
	if (lost) {
		weft_op_hold(op, range);
		weft_lost_advance(lost, range->len);
	} else {
		weft_op_advance(op, range);
	}
	op->took_effect = true;
	op->chunks++;
	op->ep->chunks++;
	if (op->import)
		op->import->chunks++;
}

/*
 * Post a copy of @next, pinning no further than @end. Dequeue the tx item if that was the last
 * chunk before @end. A failure aborts the operation.
 */
enum weft_xmit weft_op_post_chunk(struct weft_op *op, struct weft_chunk *next, u64 end)
{
	const struct weft_chunk *lost = weft_first_lost(op);
	struct weft_status status;
	struct weft_chunk *chunk;

	if (lost)
		next->local = (struct weft_range){
			lost->local.region, lost->local.offset, next->local.len,
		};
	else if (!weft_op_next_range(op, end, next->local.len, &next->local))
		return WEFT_XMIT_WAIT;

	chunk = kmemdup(next, sizeof(*next), GFP_KERNEL);
	if (chunk ? weft_chunk_post(chunk, &status) : weft_fail(&status, WEFT_R_NO_MEMORY)) {
		kfree(chunk);
		weft_op_abort(op, status);
		return WEFT_XMIT_OK;
	}
	weft_op_count_chunk(op, &next->local);
	if (op->posted == end && list_empty(&op->lost))
		weft_sched_remove(&op->item);
	return WEFT_XMIT_OK;
}
