// SPDX-License-Identifier: GPL-2.0
/* Polling a link's CQs, and posting what the completions have made possible. */
#include <linux/sched/clock.h>

#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

/* Batches polled from one CQ while the link's lock is held once. */
#define WEFT_POLL_ROUNDS	4

void weft_cq_event(struct ib_cq *cq, void *context)
{
	struct weft_conn *conn = context;

	if (READ_ONCE(conn->cq_unarmed))
		return;
	WRITE_ONCE(conn->notified, true);
	if (!weft_conn_is_up(conn))
		wake_up(&conn->link->event_wait);
	weft_link_schedule(conn->link);
}

/*
 * Post whatever has become possible. Whoever has queued something, or made room, calls this
 * before unlocking the link. Only a submitter delays the call, until the end of its batch.
 */
void weft_link_post(struct weft_link *link)
{
	struct weft_conn *conn;

	lockdep_assert_held(&link->lock);

	if (!weft_link_usable(link))
		return;
	if (link->loopback) {
		weft_loopback_run(link);
		return;
	}
	weft_for_each_conn(conn, link, link->conns_up)
		weft_mrs_reap(conn);
	weft_packets_send(link, false);
	weft_handlers->tx_run(link);
	weft_packets_send(link, true);
	weft_for_each_conn(conn, link, link->conns_up) {
		weft_packet_send_owed(conn);
		weft_arbiter_yield(conn);
	}
}

static void weft_conn_handle_wc(struct weft_conn *conn, const struct ib_wc *wc)
{
	/* The invalidation has happened, whatever becomes of the packet. */
	if (wc->status == IB_WC_SUCCESS && wc->wr_id == WEFT_WR_RECEIVE &&
	    wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	    weft_rxe_foreign_invalidate(conn, wc->ex.invalidate_rkey))
		weft_link_fail(conn->link, WEFT_R_PROTOCOL, 0);
	if (weft_link_failed(conn->link))
		return;

	if (wc->status != IB_WC_SUCCESS) {
		conn->cq_error = true;
		weft_qp_record_error(conn, wc);
		weft_conn_fail(conn, WEFT_R_WC + wc->status);
	} else if (conn->cq_error || weft_conn_should_fail(conn)) {
		conn->cq_error = true;
	} else if (wc->wr_id == WEFT_WR_RECEIVE) {
		weft_packet_receive(conn, wc);
	} else {
		weft_qp_complete(conn, wc->wr_id);
	}
}

/* Returns whether the CQ was found empty. */
bool weft_conn_poll(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;
	int count = WEFT_POLL_BATCH;

	for (int round = 0; round < WEFT_POLL_ROUNDS && count == WEFT_POLL_BATCH; round++) {
		count = ib_poll_cq(conn->cq, WEFT_POLL_BATCH, link->wc);
		for (int i = 0; i < count; i++)
			weft_conn_handle_wc(conn, &link->wc[i]);
	}
	if (count < 0)
		weft_conn_fail(conn, WEFT_R_QP_ERROR);
	return count < WEFT_POLL_BATCH;
}

/* Returns whether the CQ is known to be empty. */
static bool weft_conn_arm(struct weft_conn *conn)
{
	if (!READ_ONCE(conn->notified))
		return true;
	/* The driver's own lock or doorbell orders this before the next event. */
	WRITE_ONCE(conn->notified, false);
	WRITE_ONCE(conn->cq_unarmed, false);
	if (!ib_req_notify_cq(conn->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS))
		return true;
	/*
	 * When bnxt_re reports missed events, it has not armed the CQ. Strict mode does the
	 * same.
	 */
	WRITE_ONCE(conn->cq_unarmed, conn->device->strict);
	WRITE_ONCE(conn->notified, true);
	return false;
}

/*
 * Do a bounded amount of work. If there is more, the link stays scheduled, and the caller
 * either polls again or passes the work on with weft_link_poll_end().
 */
void weft_link_poll(struct weft_link *link)
{
	unsigned long empty = 0;
	struct weft_conn *conn;
	u64 began;

	if (link->loopback) {
		weft_loopback_poll(link);
		return;
	}
	weft_link_lock(link);
	if (!weft_link_usable(link))
		goto unlock;
	began = local_clock();
	/* Clear before polling, so that a completion that we miss schedules the link again. */
	smp_store_mb(link->scheduled, false);
	weft_for_each_conn(conn, link, link->conns_up)
		empty |= weft_conn_poll(conn) ? BIT(conn->slot) : 0;
	weft_link_post(link);

	weft_for_each_conn(conn, link, weft_conns_usable(link)) {
		if (!(empty & BIT(conn->slot)) || !weft_conn_arm(conn))
			WRITE_ONCE(link->scheduled, true);
	}
	link->cpu_time += local_clock() - began;
unlock:
	weft_link_unlock(link);
}

void weft_link_poll_work(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, poll_work);

	weft_link_poll(link);
	weft_link_poll_end(link, NULL);
}

/* A polling thread that is throttled or preempted must not stall the link's other users. */
void weft_link_poll_timeout(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, poll_timeout.work);

	if (!weft_link_scheduled(link))
		return;
	/* Completions still wake these threads, and their next wait makes them pollers again. */
	spin_lock_irq(&link->event_lock);
	while (!list_empty(&link->pollers))
		list_del_init(link->pollers.next);
	spin_unlock_irq(&link->event_lock);
	weft_link_poll_work(&link->poll_work);
}
