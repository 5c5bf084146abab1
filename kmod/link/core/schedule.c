// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing who polls a link's CQs.
 *
 * Either the CQs are armed, or link->scheduled is set and a poller has been woken: the latest
 * thread in link->pollers, or else poll_work. The completion handler only wakes the poller,
 * because some drivers call the handler with their own locks held.
 */
#include "link.h"

#define WEFT_POLL_TIMEOUT	DIV_ROUND_UP(HZ, 100)

/* Any number of threads can copy for a loopback link at once, but only one can poll a CQ. */
static void weft_pollers_wake(struct weft_link *link)
{
	struct weft_poller *poller;

	list_for_each_entry(poller, &link->pollers, node) {
		wake_up_process(poller->task);
		if (!link->loopback)
			break;
	}
}

static void weft_link_kick(struct weft_link *link)
{
	lockdep_assert_held(&link->event_lock);

	/* Nothing is missed: a connection is polled as it comes up. */
	if (!weft_link_usable(link))
		return;
	if (!list_empty(&link->pollers)) {
		weft_pollers_wake(link);
		if (!delayed_work_pending(&link->poll_timeout))
			queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->poll_timeout,
					   WEFT_POLL_TIMEOUT);
	} else {
		queue_work(weft_wqs[link->loopback ? WEFT_WQ_COPY : WEFT_WQ_POLL],
			   &link->poll_work);
	}
}

/* From any context. */
void weft_link_schedule(struct weft_link *link)
{
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	WRITE_ONCE(link->scheduled, true);
	weft_link_kick(link);
	spin_unlock_irqrestore(&link->event_lock, flags);
}

/* Have completions wake this thread, rather than a worker, until weft_link_poll_end(). */
void weft_link_poll_begin(struct weft_link *link, struct weft_poller *poller)
{
	poller->task = current;
	spin_lock_irq(&link->event_lock);
	list_add(&poller->node, &link->pollers);
	spin_unlock_irq(&link->event_lock);
}

/* Stop polling, and pass remaining work to the next poller. A worker passes a NULL @poller. */
void weft_link_poll_end(struct weft_link *link, struct weft_poller *poller)
{
	spin_lock_irq(&link->event_lock);
	if (poller)
		list_del(&poller->node);
	if (weft_link_scheduled(link))
		weft_link_kick(link);
	spin_unlock_irq(&link->event_lock);
}

/* Under the link's lock, or while the link is on weft_links. */
void weft_link_tick_now(struct weft_link *link)
{
	if (!weft_link_failed(link))
		mod_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->tick, 0);
}

void weft_links_tick(void)
{
	struct weft_link *link;

	lockdep_assert_held(&weft_links_lock);

	list_for_each_entry(link, &weft_links, node) {
		if (!link->loopback)
			weft_link_tick_now(link);
	}
}
