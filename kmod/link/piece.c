// SPDX-License-Identifier: GPL-2.0
/* Pieces: turning part of a read or a write into work requests on some lane. */
#include <linux/moduleparam.h>

#include "internal.h"

static unsigned int window_kib = 4096;
module_param(window_kib, uint, 0644);
MODULE_PARM_DESC(window_kib, "The most bulk that a link keeps on the wire (default 4096)");

/*
 * On iWARP a WRITE completes when TCP has it. What proves that it has landed is
 * the ack of a frame behind it, so it takes the frames' lane. An empty READ
 * would do on any lane, but siw answers a queued one from a stale request.
 */
static bool weft_piece_needs_ack(const struct weft_link *link, const struct weft_piece *piece)
{
	return link->device->iwarp && !piece->read;
}

/* For bulk, the least loaded one. */
static struct weft_lane *weft_piece_lane(struct weft_link *link, const struct weft_piece *piece)
{
	struct weft_lane *best = &link->lanes[1];

	if (!piece->bulk || link->nr_lanes == 1 || weft_piece_needs_ack(link, piece))
		return link->lanes;
	for (int i = 2; i < link->nr_lanes; i++) {
		if (link->lanes[i].bytes < best->bytes)
			best = &link->lanes[i];
	}
	return best;
}

/* Once full it stays shut until half has drained, so that pieces are posted in bursts. */
static bool weft_window_open(struct weft_link *link)
{
	u32 limit = READ_ONCE(window_kib) / (link->window_full ? 2 : 1);

	link->window_full = link->bulk_bytes && link->bulk_bytes / SZ_1K >= limit;
	return !link->window_full;
}

bool weft_piece_room(struct weft_link *link, const struct weft_piece *piece)
{
	const struct weft_lane *lane;
	u32 sge;

	if (piece->bulk && !weft_window_open(link))
		return false;
	if (link->loop)
		return true;
	lane = weft_piece_lane(link, piece);
	if (piece->read && link->device->driver->reads_block &&
	    lane->reads >= (lane->read_depth ?: 1))
		return false;
	sge = piece->read ? link->device->read_sge : link->device->send_sge;
	if (weft_piece_needs_ack(link, piece) && !weft_frame_room(link))
		return false;
	/* At worst no two pages are adjacent. An iWARP READ takes two requests. */
	return weft_lane_room(link, lane) >=
	       max_t(u32, DIV_ROUND_UP(PFN_UP(piece->local.len) + 1, sge), 2);
}

void weft_piece_begin(struct weft_link *link, struct weft_piece *piece)
{
	piece->lane = link->loop ? link->lanes : weft_piece_lane(link, piece);
	if (!piece->lane->bytes)
		weft_promise_expect(link, &piece->lane->promise);
	piece->lane->bytes += piece->local.len;
	piece->lane->reads += piece->read;
	if (piece->bulk)
		link->bulk_bytes += piece->local.len;
}

void weft_piece_end(struct weft_link *link, struct weft_piece *piece, bool ok)
{
	piece->lane->bytes -= piece->local.len;
	piece->lane->reads -= piece->read;
	if (piece->bulk)
		link->bulk_bytes -= piece->local.len;
	/* A slow lane is not a dead one, however much waits on it. */
	if (piece->lane->bytes)
		weft_promise_expect(link, &piece->lane->promise);
	else
		weft_promise_kept(&piece->lane->promise);
	if (piece->sink) {
		/* The READ has invalidated it, or there is no queue pair left to use it. */
		piece->sink->valid = !ok;
		weft_key_retire(link, piece->sink);
	}
	piece->done(piece, ok);
}

static void weft_piece_done(struct weft_link *link, struct weft_work *work, bool ok)
{
	struct weft_piece *piece = container_of(work, struct weft_piece, work);

	if (ok && piece->ack_needed > link->frames_acked)
		list_add_tail(&work->node, &link->unconfirmed);
	else
		weft_piece_end(link, piece, ok);
}

/* End the pieces whose ack has come, or unless @ok all that wait for one. */
void weft_pieces_confirm(struct weft_link *link, bool ok)
{
	struct weft_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &link->unconfirmed, work.node) {
		if (ok && piece->ack_needed > link->frames_acked)
			break;
		list_del(&piece->work.node);
		weft_piece_end(link, piece, ok);
	}
}

/* Fill link->sge from a span, joining pages that are adjacent. Returns how many. */
static u32 weft_piece_gather(struct weft_link *link, const struct weft_span *span)
{
	struct ib_sge *sge = link->sge;
	u32 count = 0, len;
	u64 dma;

	for (u32 i = 0; i < weft_span_pages(span); i++) {
		len = weft_span_page(span, i, &dma);
		if (count && sge[count - 1].addr + sge[count - 1].length == dma)
			sge[count - 1].length += len;
		else
			sge[count++] = (struct ib_sge){ dma, len, link->pd->local_dma_lkey };
	}
	return count;
}

static void weft_wr_init(struct ib_rdma_wr *wr, enum ib_wr_opcode opcode, struct ib_sge *sge,
			 int num_sge, u64 iova, u32 rkey)
{
	*wr = (struct ib_rdma_wr){
		.wr = { .next = &wr[1].wr, .opcode = opcode, .sg_list = sge, .num_sge = num_sge },
		.remote_addr = iova,
		.rkey = rkey,
	};
}

/* Build a chain in link->wr, and return its last work request. */
static struct ib_rdma_wr *weft_piece_build(struct weft_link *link, const struct weft_piece *piece,
					   const struct weft_span *span)
{
	u32 limit = piece->read ? link->device->read_sge : link->device->send_sge;
	u32 left = weft_piece_gather(link, span);
	struct ib_rdma_wr *wr = link->wr;
	struct ib_sge *sge = link->sge;
	u64 iova = piece->iova;

	for (u32 count; left; left -= count) {
		count = min(left, limit);
		weft_wr_init(wr++, piece->read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, sge, count,
			     iova, piece->rkey);
		for (u32 i = 0; i < count; i++)
			iova += sge++->length;
	}
	return wr - 1;
}

static int weft_piece_post_span(struct weft_link *link, struct weft_piece *piece,
				const struct weft_span *span)
{
	struct ib_rdma_wr *last = link->wr;
	struct ib_send_wr *first = &last->wr;
	struct weft_key *sink = NULL;
	struct ib_reg_wr reg;

	/* An iWARP READ is answered by a write, which needs a key like any other. */
	if (piece->read && link->device->iwarp) {
		sink = weft_key_prepare_sink(link, span, &reg);
		if (IS_ERR(sink))
			return PTR_ERR(sink);
		link->sge[0] = (struct ib_sge){ sink->mr->iova, span->len, sink->mr->lkey };
		weft_wr_init(last, IB_WR_RDMA_READ_WITH_INV, link->sge, 1, piece->iova,
			     piece->rkey);
		reg.wr.next = first;
		first = &reg.wr;
	} else {
		last = weft_piece_build(link, piece, span);
	}
	last->wr.next = NULL;
	last->wr.send_flags = IB_SEND_SIGNALED;

	piece->sink = sink;
	weft_piece_begin(link, piece);
	piece->work.done = weft_piece_done;
	weft_lane_post(link, piece->lane, first, &piece->work);

	if (weft_piece_needs_ack(link, piece)) {
		weft_frame_add(link, WEFT_FRAME_FLUSH, 0, 0);
		piece->ack_needed = link->frames_queued;
	}
	return 0;
}

/* The caller has checked for room. Unless this fails, the piece's callback will run. */
int weft_piece_post(struct weft_link *link, struct weft_piece *piece, struct weft_status *status)
{
	struct weft_span span;
	int err;

	if (!link->loop && weft_extent_span(&piece->local, link->device->ib, &span, status))
		return status->error;
	err = link->loop ? weft_loop_post(link, piece) : weft_piece_post_span(link, piece, &span);
	return err ? weft_fail_errno(status, err) : 0;
}
