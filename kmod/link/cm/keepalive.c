// SPDX-License-Identifier: GPL-2.0
/*
 * Keepalives: telling which connections still work.
 *
 * A connection that does not ack is only marked silent, and is kept until another connection
 * is responsive. It may well recover by retransmitting, and on a lossy network a new
 * connection is harder to make than an old one is to keep.
 */
#include "upkeep.h"

#define WEFT_BUSY_QUIET	(HZ / 4)

/* How long the peer may be quiet before we request an ack. The next tick must still be in time. */
static unsigned long weft_conn_keepalive_interval(const struct weft_conn *conn)
{
	const struct weft_link *link = conn->link;
	unsigned long idle = msecs_to_jiffies(link->timeout_ms / 4) - weft_link_period(link);

	if (list_empty(&link->watchdogs) && link->frames_acked == link->frames_queued &&
	    !conn->rndv_bytes)
		return idle;
	return min_t(unsigned long, idle, WEFT_BUSY_QUIET);
}

/* On rxe the peer's end of one QP can fail without either side being told. */
static bool weft_conn_stuck(const struct weft_conn *conn)
{
	unsigned long limit = jiffies - msecs_to_jiffies(conn->link->timeout_ms / 2);

	for (int i = 0; i < conn->nr_qps; i++) {
		if (conn->qps[i].bytes && time_before(conn->qps[i].watchdog.since, limit))
			return time_after(conn->last_rx, limit);
	}
	return false;
}

/* If another connection is up, leave time to move to it, however short the link's timeout. */
static unsigned long weft_conn_keepalive_timeout(const struct weft_conn *conn)
{
	const struct weft_link *link = conn->link;

	if (link->conns_up == BIT(conn->slot))
		return weft_link_reply_timeout(link);
	return min(weft_link_reply_timeout(link), msecs_to_jiffies(link->timeout_ms / 4));
}

static void weft_conn_keepalive(struct weft_conn *conn)
{
	bool suspect = READ_ONCE(conn->suspect);
	bool late = conn->ack_requested &&
		    time_after(jiffies, conn->ack_requested_at + weft_conn_keepalive_timeout(conn));

	WRITE_ONCE(conn->suspect, false);
	if (!conn->silent && (late || suspect)) {
		conn->silent = true;
		weft_rail_conn_lost(conn);
	}
	if (!conn->ack_requested &&
	    (suspect ||
	     time_after_eq(jiffies, conn->last_rx + weft_conn_keepalive_interval(conn)))) {
		conn->ack_requested = true;
		conn->must_request_ack = true;
		conn->ack_requested_at = jiffies;
	}
	if (weft_conn_stuck(conn))
		weft_conn_fail(conn, WEFT_R_PEER_TIMEOUT);
}

/* Whether the rail has a newer connection: both sides connected, or the peer gave this one up. */
static bool weft_conn_superseded(const struct weft_conn *conn, unsigned long responsive)
{
	const struct weft_conn *other;

	weft_for_each_conn(other, conn->link, conn->link->initiator ? responsive : 0) {
		if (other->rail == conn->rail && time_after(other->since, conn->since))
			return true;
	}
	return false;
}

void weft_link_keepalive(struct weft_link *link)
{
	unsigned long responsive;
	struct weft_conn *conn;

	weft_for_each_conn(conn, link, weft_conns_usable(link))
		weft_conn_keepalive(conn);

	responsive = weft_conns_responsive(link);
	weft_for_each_conn(conn, link, responsive ? weft_conns_usable(link) : 0) {
		if (conn->silent || weft_conn_superseded(conn, responsive))
			weft_conn_fail(conn, WEFT_R_PEER_TIMEOUT);
	}
}

/* The connection's port is down, so do not wait for an ack to be late. Under weft_links_lock. */
void weft_conn_suspect(struct weft_conn *conn)
{
	WRITE_ONCE(conn->suspect, true);
	weft_link_tick_now(conn->link);
}
