// SPDX-License-Identifier: GPL-2.0
/* Byte streams. Frames carry the bytes into a ring, which credits keep from overflowing. */
#include "ep/tx_sched.h"
#include "mem/buffer.h"
#include "msg.h"

void weft_stream_init(struct weft_stream *stream)
{
	stream->credits = WEFT_STREAM_CREDITS;
	INIT_LIST_HEAD(&stream->receives);
}

static int weft_stream_take_buffer(struct weft_request *req, u32 rights)
{
	req->partial = true;
	if (weft_buffer_take(req, rights))
		return req->status.error;
	return req->buffer.no_cpu ? weft_fail(&req->status, WEFT_R_NO_CPU) : 0;
}

/* The writer */

static enum weft_xmit weft_stream_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_stream *stream = &op->ep->stream;
	u32 len;

	if (stream->shut) {
		weft_op_abort(op, weft_local_status(WEFT_R_SHUT_DOWN));
		return WEFT_XMIT_OK;
	}
	if (op->req.buffer.len) {
		len = min3(weft_op_bytes_ready(op), (u64)stream->credits, (u64)WEFT_MAX_EAGER);
		if (!len)
			return WEFT_XMIT_WAIT;
		if (!weft_frame_room(op->ep->link))
			return WEFT_XMIT_BUSY;
		weft_op_copy_out(op, weft_op_frame(op, WEFT_FRAME_STREAM, len), len);
		stream->credits -= len;
		op->req.len = op->posted;
		op->took_effect = true;
	}
	if (op->posted == op->req.buffer.len)
		weft_op_finish(op);
	return WEFT_XMIT_OK;
}

static enum weft_xmit weft_shutdown_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);

	if (!op->ep->stream.shut)
		weft_op_frame(op, WEFT_FRAME_SHUTDOWN, 0);
	op->ep->stream.shut = true;
	weft_op_finish(op);
	return WEFT_XMIT_OK;
}

static void weft_stream_send_start(struct weft_op *op)
{
	bool last = op->req.sqe.opcode == WEFT_OP_SHUTDOWN;

	weft_op_queue(op, WEFT_Q_STREAM, last ? weft_shutdown_xmit : weft_stream_xmit);
}

static const struct weft_op_type weft_stream_send_type = {
	.ordered	= true,
	.start		= weft_stream_send_start,
};

int weft_stream_send_issue(struct weft_request *req)
{
	struct weft_op *op = weft_op_init(req, &weft_stream_send_type, to_endpoint(req->target));

	return weft_stream_take_buffer(req, 0) ?: weft_op_bounce_early(op) ?: weft_op_submit(op);
}

int weft_shutdown_issue(struct weft_request *req)
{
	return weft_op_submit(weft_op_init(req, &weft_stream_send_type, to_endpoint(req->target)));
}

int weft_on_stream_credit(struct weft_endpoint *ep, const void *body, u32 len)
{
	if (weft_pair_first(body) > WEFT_STREAM_CREDITS - ep->stream.credits)
		return -EPROTO;
	ep->stream.credits += weft_pair_first(body);
	weft_sched_wake(ep, WEFT_Q_STREAM);
	return 0;
}

/* The reader */

/* The op->length bytes at the ring's head have been copied to the receive's buffer. */
static void weft_stream_consume(struct weft_op *op)
{
	struct weft_stream *stream = &op->ep->stream;

	stream->head = (stream->head + op->length) % WEFT_STREAM_CREDITS;
	stream->fill -= op->length;
	stream->owed += op->length;
	op->req.len += op->length;
	op->took_effect = true;

	if (stream->owed >= WEFT_STREAM_CREDITS / 4 && !op->ep->ended.reason) {
		weft_send_pair(op->ep, WEFT_FRAME_STREAM_CREDIT, stream->owed, 0);
		stream->owed = 0;
	}
}

/* Runs without the link's lock: nothing else touches these bytes until they are consumed. */
static void weft_stream_fill(struct weft_op *op, struct weft_status *status)
{
	const struct weft_stream *stream = &op->ep->stream;

	weft_buffer_copy(&op->req, op->req.len, stream->ring + stream->head, op->length, true,
			 status);
}

static void weft_stream_filled(struct weft_op *op, bool ok)
{
	struct weft_endpoint *ep = op->ep;

	ep->stream.copying = false;
	if (ok) {
		weft_stream_consume(op);
		/* Data has been copied, so an abort fails only a receive that wanted more. */
		op->finished = op->req.len == op->req.buffer.len ||
			       (op->req.status.reason && !(op->req.sqe.flags & WEFT_SQE_WAITALL));
	}
	weft_op_try_complete(op);
	weft_stream_advance(ep);
}

static const struct weft_op_work weft_stream_work = { weft_stream_fill, weft_stream_filled };

static void weft_stream_read(struct weft_op *op)
{
	struct weft_stream *stream = &op->ep->stream;
	struct weft_request *req = &op->req;

	op->length = min_t(u64, req->buffer.len - req->len,
			   min_t(u32, stream->fill, WEFT_STREAM_CREDITS - stream->head));
	if (weft_buffer_try_fill(req, req->len, stream->ring + stream->head, op->length)) {
		weft_stream_consume(op);
	} else {
		stream->copying = true;
		weft_op_queue_work(op, &weft_stream_work);
	}
}

/* Serve the receives as far as the ring allows. The caller keeps the endpoint alive. */
void weft_stream_advance(struct weft_endpoint *ep)
{
	struct weft_stream *stream = &ep->stream;
	struct weft_op *op;
	bool full, has_enough;

	while (!stream->copying && (op = weft_first_op(&stream->receives))) {
		full = op->req.len == op->req.buffer.len;
		has_enough = op->req.len && !(op->req.sqe.flags & WEFT_SQE_WAITALL);
		if (stream->fill && !full) {
			weft_stream_read(op);
		} else if (full || has_enough || stream->complete) {
			op->req.flags = full || has_enough ? 0 : WEFT_CQE_END;
			weft_op_finish(op);
		} else if (ep->ended.reason) {
			weft_op_abort(op, ep->ended);
		} else {
			break;
		}
	}
}

/* The endpoint is being closed, so fail the waiting receives. */
void weft_stream_close(struct weft_endpoint *ep)
{
	struct weft_op *op;

	while ((op = weft_first_op(&ep->stream.receives)))
		weft_op_abort(op, weft_local_status(WEFT_R_CLOSED));
}

int weft_on_stream(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_stream *stream = &ep->stream;
	u32 tail = (stream->head + stream->fill) % WEFT_STREAM_CREDITS;
	u32 part = min_t(u32, len, WEFT_STREAM_CREDITS - tail);

	if (stream->complete || stream->fill + stream->owed + len > WEFT_STREAM_CREDITS)
		return -EPROTO;
	if (!stream->ring)
		stream->ring = weft_context_alloc_credited(ep->object.ctx, WEFT_STREAM_CREDITS,
							   &stream->overdraft);
	if (!stream->ring)
		return -ENOMEM;
	memcpy(stream->ring + tail, body, part);
	memcpy(stream->ring, body + part, len - part);
	stream->fill += len;
	weft_stream_advance(ep);
	return 0;
}

int weft_on_shutdown(struct weft_endpoint *ep, const void *body, u32 len)
{
	if (ep->stream.complete)
		return -EPROTO;
	ep->stream.complete = true;
	weft_stream_advance(ep);
	return 0;
}

static void weft_stream_recv_start(struct weft_op *op)
{
	struct weft_stream *stream = &op->ep->stream;
	bool readable = stream->fill || stream->complete || op->ep->ended.reason;

	/* The endpoint's end must not abort this receive while buffered data remains. */
	list_del_init(&op->ep_node);
	if ((op->req.sqe.flags & WEFT_SQE_NOWAIT) && (!readable || stream->copying)) {
		weft_op_abort(op, weft_local_status(WEFT_R_WOULD_WAIT));
		return;
	}
	if (!op->req.buffer.len) {
		weft_op_finish(op);
		return;
	}
	list_add_tail(&op->item.node, &stream->receives);
	weft_stream_advance(op->ep);
}

static const struct weft_op_type weft_stream_recv_type = {
	.outlives_peer	= true,
	.start		= weft_stream_recv_start,
};

int weft_stream_recv_issue(struct weft_request *req)
{
	struct weft_op *op = weft_op_init(req, &weft_stream_recv_type, to_endpoint(req->target));

	return weft_stream_take_buffer(req, WEFT_WRITE) ?: weft_buffer_check(req, WEFT_WRITE) ?:
	       weft_op_submit(op);
}
