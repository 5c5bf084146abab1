// SPDX-License-Identifier: GPL-2.0
/* Send queues: posting work requests, and matching completions to them. */
#include "link/quirks/quirks.h"
#include "queues.h"

/* Kept for packets: all that the credits allow, and those not signalled yet. */
#define WEFT_PACKET_RESERVE	(WEFT_LINK_CREDITS + WEFT_SIGNAL_EVERY)

static void weft_work_finish(struct weft_rail *rail, struct weft_lane *lane, struct weft_work *work,
			     bool ok)
{
	lane->completed += work->count;
	list_del(&work->node);
	work->done(rail, work, ok);
}

/* What the closed lanes had in flight ends here. A drain could wait for ever on a broken device. */
void weft_lanes_flush(struct weft_rail *rail)
{
	struct weft_work *work, *next;

	for (struct weft_lane *lane = rail->lanes; lane < rail->lanes + rail->nr_lanes; lane++) {
		list_for_each_entry_safe(work, next, &lane->work, node)
			weft_work_finish(rail, lane, work, false);
	}
}

/* For work requests other than packets. */
u32 weft_lane_room(const struct weft_rail *rail, const struct weft_lane *lane)
{
	u32 taken = lane->posted - lane->completed;

	if (lane == &rail->lanes[WEFT_CTRL_QP])
		taken += WEFT_PACKET_RESERVE;
	return taken < lane->depth ? lane->depth - taken : 0;
}

/* Post a chain, which the caller has room for. If that fails, so does the rail. */
void weft_lane_post(struct weft_rail *rail, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work)
{
	const struct ib_send_wr *bad;
	int err = 0;

	lockdep_assert_held(&rail->link->lock);

	work->count = 0;
	work->error = IB_WC_SUCCESS;
	for (struct ib_send_wr *wr = first; wr; wr = wr->next) {
		work->count++;
		wr->wr_id = (u64)(lane - rail->lanes) << 32 | ++lane->posted;
		if (wr->send_flags & IB_SEND_SIGNALED)
			lane->signalled = lane->posted;
		if (rail->device->strict && weft_strict_refuses(rail->device, lane, wr))
			err = -EINVAL;
	}
	work->end = lane->posted;
	work->signalled = lane->signalled == lane->posted;
	list_add_tail(&work->node, &lane->work);

	/* Nothing may follow a chain that was left out: its completion would stand for both. */
	if (err || weft_rail_failed(rail) || weft_rail_trips(rail) ||
	    ib_post_send(lane->qp, first, &bad))
		weft_rail_fail(rail, WEFT_R_QP_ERROR);
}

/*
 * A completion also stands for the unsignalled work before it, but for no other:
 * siw completes a SEND ahead of an earlier READ that still awaits its data.
 */
void weft_lane_complete(struct weft_rail *rail, u64 wr_id)
{
	struct weft_lane *lane = &rail->lanes[upper_32_bits(wr_id)];
	u32 end = lower_32_bits(wr_id);
	struct weft_work *work, *next;

	/* Callbacks can post more, but that comes after @end. */
	list_for_each_entry_safe(work, next, &lane->work, node) {
		if ((s32)(work->end - end) > 0)
			break;
		if (work->end == end || !work->signalled)
			weft_work_finish(rail, lane, work, true);
	}
}

/* Mark the work that has failed, if it would fail on any rail. */
void weft_lane_blame(struct weft_rail *rail, const struct ib_wc *wc)
{
	struct weft_work *work;

	if (wc->wr_id == WEFT_WR_RECEIVE ||
	    (wc->status != IB_WC_REM_ACCESS_ERR && wc->status != IB_WC_LOC_PROT_ERR))
		return;
	list_for_each_entry(work, &rail->lanes[upper_32_bits(wc->wr_id)].work, node) {
		if (work->end - lower_32_bits(wc->wr_id) < work->count)
			work->error = wc->status;
	}
}
