// SPDX-License-Identifier: GPL-2.0
/*
 * Who polls a link's completion queues.
 *
 * Either they are armed, or link->fired is set and somebody has been told to
 * poll them: the thread that has adopted the link, or else poll_work. The
 * completion handler does no more than tell them, because some drivers call it
 * with their own locks held.
 */
#include "link.h"

#define WEFT_POLL_TIMEOUT	DIV_ROUND_UP(HZ, 100)

/* Any number can copy for a loop at once, but only one can poll a queue. */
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

	/* A rail is polled as it comes up. */
	if (!weft_link_usable(link))
		return;
	if (!list_empty(&link->pollers)) {
		weft_pollers_wake(link);
		if (!delayed_work_pending(&link->poll_timeout))
			queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->poll_timeout,
					   WEFT_POLL_TIMEOUT);
	} else {
		queue_work(weft_wqs[link->loopback ? WEFT_WQ_COPY : WEFT_WQ_POLL], &link->poll_work);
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

/* Wake this thread, rather than a worker, until it leaves. */
void weft_link_poll_begin(struct weft_link *link, struct weft_poller *poller)
{
	poller->task = current;
	spin_lock_irq(&link->event_lock);
	list_add(&poller->node, &link->pollers);
	spin_unlock_irq(&link->event_lock);
}

/* Hand on what is left to do. A worker has no @poller. */
void weft_link_poll_end(struct weft_link *link, struct weft_poller *poller)
{
	spin_lock_irq(&link->event_lock);
	if (poller)
		list_del(&poller->node);
	if (weft_link_scheduled(link))
		weft_link_kick(link);
	spin_unlock_irq(&link->event_lock);
}

/* Under the link's lock, or while it is on the list. */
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
