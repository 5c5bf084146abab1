// SPDX-License-Identifier: GPL-2.0
/* Pieces: finding a rail and a lane for part of a read or a write, and posting it there. */
#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

/*
 * On iWARP a WRITE completes when TCP has it. What proves that it has landed is
 * that a packet behind it was heard, so it takes the packets' lane. An empty READ
 * would do on any lane, but siw answers a queued one from a stale request.
 */
static bool weft_piece_needs_echo(const struct weft_piece *piece)
{
	return piece->rail->device->iwarp && !piece->read;
}

/* The least loaded of some, or the @first. Lane 0 if there are none. */
static struct weft_lane *weft_lane_among(struct weft_rail *rail, unsigned long lanes, bool first)
{
	struct weft_lane *best = &rail->lanes[WEFT_CTRL_QP];
	unsigned int i;

	for_each_set_bit(i, &lanes, WEFT_MAX_LANES) {
		if (best == &rail->lanes[WEFT_CTRL_QP] || (!first && rail->lanes[i].bytes < best->bytes))
			best = &rail->lanes[i];
	}
	return best;
}

/* Those that it may take, as bits. */
static unsigned long weft_piece_lanes(const struct weft_piece *piece)
{
	const struct weft_rail *rail = piece->rail;
	unsigned long lanes;

	if (weft_piece_apart(piece))
		return weft_rxe_read_lanes(piece);
	if (!piece->bulk || rail->link->loop || weft_piece_needs_echo(piece))
		return 0;
	lanes = rail->class_lanes[piece->ctx->service_class] ?: BIT(rail->read_lanes) - 2;
	return lanes & (piece->urgent ? BIT(WEFT_EXPRESS_LANE) : ~BIT(WEFT_EXPRESS_LANE)) ?: lanes;
}

static bool weft_lane_takes(const struct weft_piece *piece, u32 len)
{
	const struct weft_device *device = piece->rail->device;
	const struct weft_lane *lane = piece->lane;
	u32 sge = piece->read ? device->read_sge : device->send_sge;

	if (piece->read && device->driver->reads_block && lane->reads >= (lane->read_depth ?: 1))
		return false;
	/* At worst no two pages are adjacent. An iWARP READ takes two requests. */
	return weft_lane_room(piece->rail, lane) >=
	       max_t(u32, DIV_ROUND_UP(PFN_UP(len) + 1, sge), 2);
}

/* Short transfers pass no gate, but frames wait behind them. */
static bool weft_lane_crowded(const struct weft_piece *piece)
{
	return piece->lane->bytes >= SZ_64K &&
	       piece->lane->bytes >= weft_pace(piece->rail).window;
}

static bool weft_piece_try(struct weft_piece *piece, struct weft_rail *rail,
			   const struct weft_urgency *urgency)
{
	bool urgent = urgency->priority >= WEFT_PRIORITY_HIGH;
	u32 len = piece->local.len;
	struct weft_pace pace;

	piece->rail = rail;
	if (!piece->bulk) {
		piece->lane = weft_lane_among(rail, weft_piece_lanes(piece), true);
		return rail->link->loop ||
		       (weft_lane_takes(piece, len) && (urgent || !weft_lane_crowded(piece)));
	}

	pace = weft_pace(rail);
	len = min(len, pace.piece);
	piece->lane = weft_lane_among(rail, weft_piece_lanes(piece), pace.one_lane);
	if (!weft_pace_allows(rail, &pace, urgent))
		return false;
	if (!rail->link->loop &&
	    (!weft_lane_takes(piece, len) ||
	     !weft_gate_ask(rail, &pace, urgency, piece->ctx->number)))
		return false;
	piece->local.len = len;
	return true;
}

/* Of some slots, the rail that would be done with a further piece first. */
static struct weft_rail *weft_rail_soonest(const struct weft_link *link, unsigned long slots)
{
	struct weft_rail *rail, *best = weft_rail_prefer(link, slots);

	weft_for_each_rail(rail, link, slots & ~BIT(best->slot)) {
		if (weft_gauge_wait(&rail->way->gauge) < weft_gauge_wait(&best->way->gauge))
			best = rail;
	}
	return best;
}

/*
 * Choose among the usable @slots for a piece of up to local.len bytes, and cut that to
 * what is wanted there. Returns false if none has room; the link is pumped when one has.
 */
bool weft_piece_place(struct weft_link *link, struct weft_piece *piece, unsigned long slots,
		      const struct weft_urgency *urgency)
{
	struct weft_rail *rail;

	if (!piece->bulk)
		return weft_piece_try(piece, weft_rail_prefer(link, slots), urgency);
	for (; slots; slots &= ~BIT(rail->slot)) {
		rail = weft_rail_soonest(link, slots);
		if (weft_piece_try(piece, rail, urgency))
			return true;
	}
	return false;
}

void weft_piece_begin(struct weft_piece *piece)
{
	struct weft_rail *rail = piece->rail;

	if (!piece->lane->bytes)
		weft_promise_expect(rail->link, &piece->lane->promise);
	piece->lane->bytes += piece->local.len;
	piece->lane->reads += piece->read;
	rail->link->spent += piece->local.len;
	if (piece->bulk)
		weft_pace_begin(piece);
}

void weft_piece_end(struct weft_piece *piece, bool ok)
{
	struct weft_rail *rail = piece->rail;

	piece->lane->bytes -= piece->local.len;
	piece->lane->reads -= piece->read;
	if (piece->bulk)
		weft_pace_end(piece, ok);
	/* A slow lane is not a dead one, however much waits on it. */
	if (piece->lane->bytes)
		weft_promise_expect(rail->link, &piece->lane->promise);
	else
		weft_promise_kept(&piece->lane->promise);
	if (ok) {
		rail->way->bytes += piece->local.len;
		rail->asked_at = jiffies;
		rail->useful = true;
	}
	if (piece->sink) {
		/* The READ has invalidated it, or there is no queue pair left to use it. */
		piece->sink->valid = !ok;
		weft_key_retire(piece->sink);
	}
	piece->done(piece, ok);
}

static bool weft_piece_echoed(const struct weft_piece *piece)
{
	return piece->rail->packets_heard >= piece->echo;
}

/* End the writes that are known to have landed, or unless @ok all that are left. */
void weft_pieces_confirm(struct weft_rail *rail, bool ok)
{
	struct weft_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &rail->unconfirmed, work.node) {
		if (ok && !weft_piece_echoed(piece))
			break;
		list_del(&piece->work.node);
		weft_piece_end(piece, ok);
	}
}

/* Fill link->sge from a span, joining pages that are adjacent. Returns how many. */
static u32 weft_piece_gather(struct weft_rail *rail, const struct weft_span *span)
{
	struct ib_sge *sge = rail->link->sge;
	u32 count = 0, len;
	u64 dma;

	for (u32 i = 0; i < weft_span_pages(span); i++) {
		len = weft_span_page(span, i, &dma);
		if (count && sge[count - 1].addr + sge[count - 1].length == dma)
			sge[count - 1].length += len;
		else
			sge[count++] = (struct ib_sge){ dma, len, rail->pd->local_dma_lkey };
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

static void weft_wr_end(struct ib_rdma_wr *wr)
{
	wr->wr.next = NULL;
	wr->wr.send_flags = IB_SEND_SIGNALED;
}

/* Build a chain in link->wr, and return its first work request. */
static struct ib_send_wr *weft_piece_build(struct weft_piece *piece)
{
	struct weft_rail *rail = piece->rail;
	u32 limit = piece->read ? rail->device->read_sge : rail->device->send_sge;
	u32 left = weft_piece_gather(rail, &piece->span);
	struct ib_rdma_wr *wr = rail->link->wr;
	struct ib_sge *sge = rail->link->sge;
	struct ib_send_wr *first = &wr->wr;
	u64 iova = piece->iova;

	for (u32 count; left; left -= count) {
		count = min(left, limit);
		weft_wr_init(wr++, piece->read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, sge, count,
			     iova, piece->rkey);
		for (u32 i = 0; i < count; i++)
			iova += sge++->length;
	}
	weft_wr_end(--wr);
	if (weft_piece_needs_witness(piece)) {
		weft_witness_add(piece, &wr->wr);
		if (unlikely(atomic_read(&weft_hollow_reads) > 0))
			weft_reads_hollow(first);
	}
	return first;
}

/* It takes the room that it has just left. */
static void weft_piece_read_again(struct weft_piece *piece)
{
	weft_promise_expect(piece->rail->link, &piece->lane->promise);
	weft_lane_post(piece->rail, piece->lane, weft_piece_build(piece), &piece->work);
}

/* A lost write may yet land, for as long as the peer has its end of the rail. */
static void weft_piece_done(struct weft_rail *rail, struct weft_work *work, bool ok)
{
	struct weft_piece *piece = container_of(work, struct weft_piece, work);

	if (ok && weft_piece_needs_witness(piece) && !weft_witness_confirm(piece))
		weft_piece_read_again(piece);
	else if (piece->read || (ok && weft_piece_echoed(piece)))
		weft_piece_end(piece, ok);
	else
		list_add_tail(&work->node, &rail->unconfirmed);
}

static int weft_piece_post_span(struct weft_piece *piece)
{
	struct weft_rail *rail = piece->rail;
	struct ib_rdma_wr *read = rail->link->wr;
	struct ib_sge *sge = rail->link->sge;
	struct weft_key *sink = NULL;
	struct ib_send_wr *first;
	struct ib_reg_wr reg;

	/* An iWARP READ is answered by a write, which needs a key like any other. */
	if (piece->read && rail->device->iwarp) {
		sink = weft_key_prepare_sink(rail, &piece->span, &reg);
		if (IS_ERR(sink))
			return PTR_ERR(sink);
		*sge = (struct ib_sge){ sink->mr->iova, piece->span.len, sink->mr->lkey };
		weft_wr_init(read, IB_WR_RDMA_READ_WITH_INV, sge, 1, piece->iova, piece->rkey);
		weft_wr_end(read);
		reg.wr.next = &read->wr;
		first = &reg.wr;
	} else {
		first = weft_piece_build(piece);
	}

	piece->sink = sink;
	weft_piece_begin(piece);
	piece->work.done = weft_piece_done;
	weft_lane_post(rail, piece->lane, first, &piece->work);

	if (weft_piece_needs_echo(piece)) {
		piece->echo = rail->packets_sent + 1;
		rail->must_ask = true;
	}
	return 0;
}

/* It has just been placed. Unless this fails, its callback will run. */
int weft_piece_post(struct weft_piece *piece, struct weft_status *status)
{
	struct weft_link *link = piece->rail->link;
	int err;

	if (!link->loop && weft_extent_span(&piece->local, piece->rail->device->ib, piece->read,
					    &piece->span, status))
		return status->error;
	err = link->loop ? weft_loop_post(link, piece) : weft_piece_post_span(piece);
	return err ? weft_fail_errno(status, err) : 0;
}
