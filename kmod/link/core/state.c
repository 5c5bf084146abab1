// SPDX-License-Identifier: GPL-2.0
/*
 * The states of links and connections, and how either is made to fail.
 *
 * A failure is only recorded here, from any context. It queues the teardown in link/cm,
 * which is what changes the state.
 */
#include <linux/slab.h>

#include "base/trace.h"
#include "link.h"

u64 weft_incarnation;
const struct weft_link_handlers *weft_handlers;
struct workqueue_struct *weft_wqs[WEFT_NR_WQS];

/* Guards the list, newest first, and how each link and rail is being set up. */
DEFINE_MUTEX(weft_links_lock);
LIST_HEAD(weft_links);

/* Under the link's lock. */
void weft_link_set_state(struct weft_link *link, enum weft_link_state state)
{
	static const u8 legal[] = {
		[WEFT_LINK_CONNECTING]	= BIT(WEFT_LINK_UP) | BIT(WEFT_LINK_DOWN),
		[WEFT_LINK_UP]		= BIT(WEFT_LINK_DOWN),
		[WEFT_LINK_DOWN]	= 0,
	};

	if (!WARN_ON_ONCE(!(legal[link->state] & BIT(state))))
		WRITE_ONCE(link->state, state);
}

/* Under the link's lock, unless the link is not published yet. */
void weft_rail_set_state(struct weft_rail *rail, enum weft_conn_state state)
{
	static const u8 legal[] = {
		[WEFT_CONN_CONNECTING]	= BIT(WEFT_CONN_UP) | BIT(WEFT_CONN_STOPPED),
		[WEFT_CONN_UP]		= BIT(WEFT_CONN_STOPPED),
		[WEFT_CONN_STOPPED]	= BIT(WEFT_CONN_CLOSED),
		[WEFT_CONN_CLOSED]	= 0,
	};

	if (WARN_ON_ONCE(!(legal[rail->state] & BIT(state))))
		return;
	WRITE_ONCE(rail->state, state);
	rail->was_up |= state == WEFT_CONN_UP;
}

void weft_link_trace(const struct weft_link *link, const char *event)
{
	trace_weft_link_state(link->number, &link->address.ip, event, link->failure.reason);
}

void weft_rail_trace(const struct weft_rail *rail, const char *event)
{
	trace_weft_rail_state(rail->link->number, rail->id, event, rail->fault);
}

static void weft_link_free(struct kref *ref)
{
	kvfree_sensitive(container_of(ref, struct weft_link, ref), weft_handlers->size);
}

void weft_link_put(struct weft_link *link)
{
	if (link)
		kref_put(&link->ref, weft_link_free);
}

/* From any context. The first failure is the one that is reported. */
void weft_link_fail_with(struct weft_link *link, const struct weft_status *status)
{
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	if (!link->failure.reason) {
		link->failure = *status;
		wake_up(&link->event_wait);
		queue_work(weft_wqs[WEFT_WQ_TEARDOWN], &link->teardown_work);
	}
	spin_unlock_irqrestore(&link->event_lock, flags);
}

void weft_link_fail(struct weft_link *link, u16 reason, u64 detail)
{
	struct weft_status status;

	weft_address_status(&link->address, &status, reason, detail);
	weft_link_fail_with(link, &status);
}

/* From any context, until the rail is closed; after that under one of the two locks. */
void weft_rail_fail(struct weft_rail *rail, u16 reason)
{
	struct weft_link *link = rail->link;
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	if (!rail->fault) {
		WRITE_ONCE(rail->fault, reason);
		wake_up(&link->event_wait);
		queue_work(weft_wqs[WEFT_WQ_RAIL], &rail->teardown_work);
	}
	spin_unlock_irqrestore(&link->event_lock, flags);
}

/* Under either lock. It may be in any state. */
struct weft_rail *weft_rail_find(const struct weft_link *link, u32 id)
{
	struct weft_rail *rail;

	for (int i = 0; i < WEFT_MAX_RAILS; i++) {
		/* Pairs with the release in weft_rail_create(). */
		rail = smp_load_acquire(&link->rails[i]);
		if (rail && rail->id == id)
			return rail;
	}
	return NULL;
}

/* Their slots. */
unsigned long weft_rails_answering(const struct weft_link *link)
{
	const struct weft_rail *rail;
	unsigned long slots = 0;

	weft_for_each_rail(rail, link, weft_rails_usable(link))
		slots |= rail->silent ? 0 : BIT(rail->slot);
	return slots;
}
