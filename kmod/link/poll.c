// SPDX-License-Identifier: GPL-2.0
/*
 * Who polls a link's completion queue.
 *
 * Either the queue is armed, or link->fired is set and somebody has been told
 * to poll it: the thread that has adopted the link, or else poll_work. The
 * completion handler does no more than tell them, because some drivers call it
 * with their own locks held.
 */
#include <linux/sched/clock.h>

#include "internal.h"

/* Batches under one hold of the lock. */
#define WEFT_POLL_ROUNDS	4
#define WEFT_RESCUE_DELAY	DIV_ROUND_UP(HZ, 100)

/* Any number can copy for a loop at once, but only one can poll a queue. */
static void weft_pollers_wake(struct weft_link *link)
{
	struct weft_poller *poller;

	list_for_each_entry(poller, &link->pollers, node) {
		wake_up_process(poller->task);
		if (!link->loop)
			break;
	}
}

static void weft_link_kick(struct weft_link *link)
{
	lockdep_assert_held(&link->event_lock);

	if (link->failure.reason)
		return;
	/* Until the link is up, weft_link_start() is yet to poll it. */
	if (!READ_ONCE(link->up)) {
		wake_up(&link->event_wait);
	} else if (!list_empty(&link->pollers)) {
		weft_pollers_wake(link);
		if (!delayed_work_pending(&link->rescue_work))
			queue_delayed_work(weft_poll_wq, &link->rescue_work, WEFT_RESCUE_DELAY);
	} else {
		queue_work(link->loop ? weft_copy_wq : weft_poll_wq, &link->poll_work);
	}
}

/* From any context. */
void weft_link_fire(struct weft_link *link)
{
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	WRITE_ONCE(link->fired, true);
	weft_link_kick(link);
	spin_unlock_irqrestore(&link->event_lock, flags);
}

void weft_cq_event(struct ib_cq *cq, void *context)
{
	weft_link_fire(context);
}

/* Wake this thread, rather than a worker, until it leaves. */
void weft_link_adopt(struct weft_link *link, struct weft_poller *poller)
{
	poller->task = current;
	spin_lock_irq(&link->event_lock);
	list_add(&poller->node, &link->pollers);
	spin_unlock_irq(&link->event_lock);
}

/* Hand on what is left to do. A worker has no @poller. */
void weft_link_leave(struct weft_link *link, struct weft_poller *poller)
{
	spin_lock_irq(&link->event_lock);
	if (poller)
		list_del(&poller->node);
	if (weft_link_fired(link))
		weft_link_kick(link);
	spin_unlock_irq(&link->event_lock);
}

/* Post whatever has become possible. */
static void weft_link_flush(struct weft_link *link)
{
	if (!weft_link_usable(link))
		return;
	if (link->loop) {
		weft_loop_flush(link);
		return;
	}
	weft_keys_reap(link);
	weft_packets_send(link, false);
	weft_handlers->pump(link);
	weft_packets_send(link, true);
}

void weft_link_unlock(struct weft_link *link)
{
	weft_link_flush(link);
	mutex_unlock(&link->lock);
}

/* Returns whether the queue was found empty. */
static bool weft_link_poll_batch(struct weft_link *link)
{
	int count = ib_poll_cq(link->cq, WEFT_POLL_BATCH, link->wc);

	if (count < 0)
		weft_link_fail(link, WEFT_R_QP_ERROR, IB_EVENT_CQ_ERR);
	for (int i = 0; i < count && !weft_link_failed(link); i++) {
		const struct ib_wc *wc = &link->wc[i];

		if (wc->status != IB_WC_SUCCESS)
			weft_link_fail(link, WEFT_R_WC + wc->status, wc->vendor_err);
		else if (wc->wr_id == WEFT_WR_RECEIVE)
			weft_packet_receive(link, wc);
		else
			weft_lane_complete(link, wc->wr_id);
	}
	return count < WEFT_POLL_BATCH;
}

/* Returns whether the queue is known to be empty. */
static bool weft_link_arm(struct weft_link *link)
{
	/* The driver's own lock or doorbell orders this before the next event. */
	WRITE_ONCE(link->fired, false);
	return !ib_req_notify_cq(link->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

/*
 * Do a bounded amount of work. If there is more the link is left fired, and
 * the caller either comes back or hands it on with weft_link_leave().
 */
void weft_link_poll(struct weft_link *link)
{
	bool empty = false;
	u64 began;

	if (link->loop) {
		weft_loop_poll(link);
		return;
	}
	mutex_lock(&link->lock);
	began = local_clock();
	for (int i = 0; i < WEFT_POLL_ROUNDS && !empty && weft_link_usable(link); i++)
		empty = weft_link_poll_batch(link);
	weft_link_flush(link);

	if (weft_link_usable(link) && (!empty || (READ_ONCE(link->fired) && !weft_link_arm(link))))
		WRITE_ONCE(link->fired, true);
	link->cpu_time += local_clock() - began;
	mutex_unlock(&link->lock);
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
