// SPDX-License-Identifier: GPL-2.0
/*
 * The states of links and connections, and how either is made to fail.
 *
 * Failing is possible from any context, and only records the reason and queues the teardown in
 * link/cm. The teardown then changes the state.
 */
#include <linux/slab.h>

#include "base/trace.h"
#include "link.h"

u64 weft_incarnation;
const struct weft_link_handlers *weft_handlers;
struct workqueue_struct *weft_wqs[WEFT_NR_WQS];

/* Guards weft_links (newest first), and the setup state of every link and connection. */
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
void weft_conn_set_state(struct weft_conn *conn, enum weft_conn_state state)
{
	static const u8 legal[] = {
		[WEFT_CONN_CONNECTING]	= BIT(WEFT_CONN_UP) | BIT(WEFT_CONN_STOPPED),
		[WEFT_CONN_UP]		= BIT(WEFT_CONN_STOPPED),
		[WEFT_CONN_STOPPED]	= BIT(WEFT_CONN_CLOSED),
		[WEFT_CONN_CLOSED]	= 0,
	};

	if (WARN_ON_ONCE(!(legal[conn->state] & BIT(state))))
		return;
	WRITE_ONCE(conn->state, state);
	conn->was_up |= state == WEFT_CONN_UP;
}

void weft_link_trace(const struct weft_link *link, const char *event)
{
	trace_weft_link_state(link->number, &link->address.ip, event, link->failure.reason);
}

void weft_conn_trace(const struct weft_conn *conn, const char *event)
{
	trace_weft_rail_state(conn->link->number, conn->id, event, conn->fault);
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

/*
 * From any context until the connection is closed. After that, only under the link's lock or
 * weft_links_lock.
 */
void weft_conn_fail(struct weft_conn *conn, u16 reason)
{
	struct weft_link *link = conn->link;
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	if (!conn->fault) {
		WRITE_ONCE(conn->fault, reason);
		wake_up(&link->event_wait);
		queue_work(weft_wqs[WEFT_WQ_CONN], &conn->teardown_work);
	}
	spin_unlock_irqrestore(&link->event_lock, flags);
}

/* Under the link's lock or weft_links_lock. The connection may be in any state. */
struct weft_conn *weft_conn_find(const struct weft_link *link, u32 id)
{
	struct weft_conn *conn;

	for (int i = 0; i < WEFT_MAX_CONNS; i++) {
		/* Pairs with the release in weft_conn_create(). */
		conn = smp_load_acquire(&link->conns[i]);
		if (conn && conn->id == id)
			return conn;
	}
	return NULL;
}

/* The slots of the usable connections that are not silent. */
unsigned long weft_conns_responsive(const struct weft_link *link)
{
	const struct weft_conn *conn;
	unsigned long slots = 0;

	weft_for_each_conn(conn, link, weft_conns_usable(link))
		slots |= conn->silent ? 0 : BIT(conn->slot);
	return slots;
}
