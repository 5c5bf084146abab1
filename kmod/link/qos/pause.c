// SPDX-License-Identifier: GPL-2.0
/*
 * Pausing a link's bulk for an urgent request.
 *
 * The request must wait for the bulk in flight. If the window were refilled, the reply would
 * wait as long again, wherever bulk and replies share a queue or a CPU. So bulk stops until
 * the reply has come or is overdue. Bulk then runs for twice as long as the pause kept the
 * wire idle.
 */
#include "base/compat.h"
#include "qos.h"

#define WEFT_RUN_PER_IDLE	2
/* How long a wake-up may take, in bytes of bulk: longer where the CPU itself moves the bytes. */
#define WEFT_WAKE_BYTES		SZ_32K
#define WEFT_MAX_PAUSE		(50 * NSEC_PER_MSEC)

static enum hrtimer_restart weft_pause_over(struct hrtimer *timer)
{
	weft_link_schedule(container_of(timer, struct weft_link, pause.timer));
	return HRTIMER_NORESTART;
}

void weft_pause_init(struct weft_pause *pause)
{
	hrtimer_setup(&pause->timer, weft_pause_over, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

static void weft_pause_until(struct weft_pause *pause, u64 end)
{
	pause->end = end;
	hrtimer_start(&pause->timer, end, HRTIMER_MODE_ABS);
}

/* The estimate of the primary connection's rail, which replies come by, or NULL. */
static const struct weft_rate_est *weft_pause_rate_est(const struct weft_link *link)
{
	return link->primary && weft_link_usable(link) ? &link->primary->rail->est : NULL;
}

/* An urgent request is about to be sent. */
void weft_link_pause(struct weft_link *link)
{
	const struct weft_rate_est *est = link->loopback ? NULL : weft_pause_rate_est(link);
	struct weft_pause *pause = &link->pause;
	u64 now;

	if (!est || !est->bytes || weft_link_paused(link))
		return;
	now = ktime_get_ns();
	if (now < pause->next)
		return;
	pause->began = now;
	weft_pause_until(pause, now + min_t(u64, 2 * weft_rate_est_wait(est), WEFT_MAX_PAUSE));
}

/* An urgent request has its reply. A moment's more pause lets the waiting thread run first. */
void weft_link_unpause(struct weft_link *link)
{
	const struct weft_rate_est *est = weft_link_paused(link) ? weft_pause_rate_est(link) : NULL;

	if (est)
		weft_pause_until(&link->pause, min(link->pause.end, ktime_get_ns() +
						   weft_rate_est_duration(est, WEFT_WAKE_BYTES)));
}

/* The longest time for which the pause has left any rail idle. */
static u64 weft_pause_idle(const struct weft_link *link)
{
	const struct weft_pause *pause = &link->pause;
	const struct weft_conn *conn;
	u64 dry = pause->end;

	weft_for_each_conn(conn, link, link->conns_up) {
		if (!conn->rail->est.bytes && conn->rail->est.counted > pause->began)
			dry = min(dry, conn->rail->est.counted);
	}
	return pause->end - dry;
}

bool weft_link_paused(struct weft_link *link)
{
	struct weft_pause *pause = &link->pause;

	if (!pause->end)
		return false;
	if (ktime_get_ns() < pause->end)
		return true;
	pause->next = pause->end + WEFT_RUN_PER_IDLE * weft_pause_idle(link);
	pause->end = 0;
	return false;
}
