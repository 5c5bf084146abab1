// SPDX-License-Identifier: GPL-2.0
/*
 * Telling which rails still work.
 *
 * One that does not answer is only silent, and is kept until another answers in
 * its place. It may well come back by retransmitting, and on a lossy network a
 * new one is harder to make than an old one is to keep.
 */
#include "upkeep.h"

#define WEFT_BUSY_QUIET	(HZ / 4)

/* How long it may be quiet before it is asked. The next tick must still be in time. */
static unsigned long weft_rail_leash(const struct weft_rail *rail)
{
	const struct weft_link *link = rail->link;
	unsigned long idle = msecs_to_jiffies(link->timeout_ms / 4) - weft_link_period(link);

	if (list_empty(&link->promises) && link->frames_acked == link->frames_queued && !rail->lent)
		return idle;
	return min_t(unsigned long, idle, WEFT_BUSY_QUIET);
}

/* The peer's end of one queue pair can fail, on rxe, without either side being told. */
static bool weft_rail_stuck(const struct weft_rail *rail)
{
	unsigned long limit = jiffies - msecs_to_jiffies(rail->link->timeout_ms / 2);

	for (int i = 0; i < rail->nr_lanes; i++) {
		if (rail->lanes[i].bytes && time_before(rail->lanes[i].promise.since, limit))
			return time_after(rail->last_heard, limit);
	}
	return false;
}

/* With another rail at hand there must be time left to move to it, however short the timeout. */
static unsigned long weft_rail_grace(const struct weft_rail *rail)
{
	const struct weft_link *link = rail->link;

	if (link->rails_up == BIT(rail->slot))
		return weft_link_patience(link);
	return min(weft_link_patience(link), msecs_to_jiffies(link->timeout_ms / 4));
}

static void weft_rail_watch(struct weft_rail *rail)
{
	bool doubted = READ_ONCE(rail->doubted);
	bool late = rail->asking && time_after(jiffies, rail->asked_at + weft_rail_grace(rail));

	WRITE_ONCE(rail->doubted, false);
	if (!rail->silent && (late || doubted)) {
		rail->silent = true;
		weft_way_lose(rail);
	}
	if (!rail->asking &&
	    (doubted || time_after_eq(jiffies, rail->last_heard + weft_rail_leash(rail)))) {
		rail->asking = true;
		rail->must_ask = true;
		rail->asked_at = jiffies;
	}
	if (weft_rail_stuck(rail))
		weft_rail_fail(rail, WEFT_R_PEER_TIMEOUT);
}

/* Both sides have dialled, or the peer has given the older one up. */
static bool weft_rail_superseded(const struct weft_rail *rail, unsigned long answering)
{
	const struct weft_rail *other;

	weft_for_each_rail(other, rail->link, rail->link->founder ? answering : 0) {
		if (other->way == rail->way && time_after(other->since, rail->since))
			return true;
	}
	return false;
}

void weft_rails_watch(struct weft_link *link)
{
	unsigned long answering;
	struct weft_rail *rail;

	weft_for_each_rail(rail, link, weft_rails_usable(link))
		weft_rail_watch(rail);

	answering = weft_rails_answering(link);
	weft_for_each_rail(rail, link, answering ? weft_rails_usable(link) : 0) {
		if (rail->silent || weft_rail_superseded(rail, answering))
			weft_rail_fail(rail, WEFT_R_PEER_TIMEOUT);
	}
}

/* Its port has gone down, so it need not be waited for. Under the list's lock. */
void weft_rail_doubt(struct weft_rail *rail)
{
	WRITE_ONCE(rail->doubted, true);
	weft_link_tick_now(rail->link);
}
