// SPDX-License-Identifier: GPL-2.0
/* Polling a link's completion queues, and posting what that has made possible. */
#include <linux/sched/clock.h>

#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

/* Batches under one hold of the lock. */
#define WEFT_POLL_ROUNDS	4

void weft_cq_event(struct ib_cq *cq, void *context)
{
	struct weft_rail *rail = context;

	if (READ_ONCE(rail->muted))
		return;
	WRITE_ONCE(rail->fired, true);
	if (!weft_rail_is_up(rail))
		wake_up(&rail->link->event_wait);
	weft_link_fire(rail->link);
}

/*
 * Post whatever has become possible. Whoever has queued something, or made room, calls this
 * before unlocking. Only a submitter waits until the end of its batch.
 */
void weft_link_post(struct weft_link *link)
{
	struct weft_rail *rail;

	lockdep_assert_held(&link->lock);

	if (!weft_link_usable(link))
		return;
	if (link->loop) {
		weft_loop_flush(link);
		return;
	}
	weft_for_each_rail(rail, link, link->rails_up)
		weft_keys_reap(rail);
	weft_packets_send(link, false);
	weft_handlers->pump(link);
	weft_packets_send(link, true);
	weft_for_each_rail(rail, link, link->rails_up) {
		weft_packet_catch_up(rail);
		weft_gate_step_back(rail);
	}
}

static void weft_rail_take(struct weft_rail *rail, const struct ib_wc *wc)
{
	/* That is done, whatever becomes of the packet. */
	if (wc->status == IB_WC_SUCCESS && wc->wr_id == WEFT_WR_RECEIVE &&
	    wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	    weft_key_trespassed(rail, wc->ex.invalidate_rkey))
		weft_link_fail(rail->link, WEFT_R_PROTOCOL, 0);
	if (weft_link_failed(rail->link))
		return;

	if (wc->status != IB_WC_SUCCESS) {
		rail->deaf = true;
		weft_lane_blame(rail, wc);
		weft_rail_fail(rail, WEFT_R_WC + wc->status);
	} else if (rail->deaf || weft_rail_trips(rail)) {
		rail->deaf = true;
	} else if (wc->wr_id == WEFT_WR_RECEIVE) {
		weft_packet_receive(rail, wc);
	} else {
		weft_lane_complete(rail, wc->wr_id);
	}
}

/* Returns whether the queue was found empty. */
bool weft_rail_poll(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;
	int count = WEFT_POLL_BATCH;

	for (int round = 0; round < WEFT_POLL_ROUNDS && count == WEFT_POLL_BATCH; round++) {
		count = ib_poll_cq(rail->cq, WEFT_POLL_BATCH, link->wc);
		for (int i = 0; i < count; i++)
			weft_rail_take(rail, &link->wc[i]);
	}
	if (count < 0)
		weft_rail_fail(rail, WEFT_R_QP_ERROR);
	return count < WEFT_POLL_BATCH;
}

/* Returns whether the queue is known to be empty. */
static bool weft_rail_arm(struct weft_rail *rail)
{
	if (!READ_ONCE(rail->fired))
		return true;
	/* The driver's own lock or doorbell orders this before the next event. */
	WRITE_ONCE(rail->fired, false);
	WRITE_ONCE(rail->muted, false);
	if (!ib_req_notify_cq(rail->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS))
		return true;
	/* Then bnxt_re has not armed it. */
	WRITE_ONCE(rail->muted, rail->device->strict);
	WRITE_ONCE(rail->fired, true);
	return false;
}

/*
 * Do a bounded amount of work. If there is more the link is left fired, and
 * the caller either comes back or hands it on with weft_link_leave().
 */
void weft_link_poll(struct weft_link *link)
{
	unsigned long empty = 0;
	struct weft_rail *rail;
	u64 began;

	if (link->loop) {
		weft_loop_poll(link);
		return;
	}
	weft_link_lock(link);
	if (!weft_link_usable(link))
		goto unlock;
	began = local_clock();
	/* Before we look, so that whatever we miss fires it again. */
	smp_store_mb(link->fired, false);
	weft_for_each_rail(rail, link, link->rails_up)
		empty |= weft_rail_poll(rail) ? BIT(rail->slot) : 0;
	weft_link_post(link);

	weft_for_each_rail(rail, link, weft_rails_usable(link)) {
		if (!(empty & BIT(rail->slot)) || !weft_rail_arm(rail))
			WRITE_ONCE(link->fired, true);
	}
	link->cpu_time += local_clock() - began;
unlock:
	weft_link_unlock(link);
}

void weft_link_poll_work(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, poll_work);

	weft_link_poll(link);
	weft_link_leave(link, NULL);
}

/* A thread that is throttled or outranked must not stall the link's other users. */
void weft_link_rescue_work(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, rescue_work.work);

	if (!weft_link_fired(link))
		return;
	/* Completions still wake them, and their next wait adopts the link again. */
	spin_lock_irq(&link->event_lock);
	while (!list_empty(&link->pollers))
		list_del_init(link->pollers.next);
	spin_unlock_irq(&link->event_lock);
	weft_link_poll_work(&link->poll_work);
}
