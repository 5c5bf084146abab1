// SPDX-License-Identifier: GPL-2.0
/*
 * Pacing strategies: how large chunks are, and how many bytes of them are in flight.
 *
 * Urgent work must wait behind whatever is in flight. But a short window costs throughput, so
 * the adaptive strategy keeps the window short only in low-latency mode, while there is urgent
 * work.
 */
#include <linux/moduleparam.h>

#include "qos.h"

#define WEFT_MIN_CHUNK		SZ_32K
/* With smaller chunks, completions cost more than a fifth of the throughput. */
#define WEFT_LOW_LATENCY_CHUNK	(160 * SZ_1K)
/* Extra time in the window: far below the time after which any device retransmits in vain. */
#define WEFT_SLACK		(100 * NSEC_PER_MSEC)
#define WEFT_URGENT_PERIOD	HZ

enum weft_strategy {
	WEFT_ADAPTIVE,
	WEFT_LATENCY,
	WEFT_BALANCED,
	WEFT_THROUGHPUT,
};

static const char *const weft_strategy_names[] = {
	[WEFT_ADAPTIVE]		= "adaptive",
	[WEFT_LATENCY]		= "latency",
	[WEFT_BALANCED]		= "balanced",
	[WEFT_THROUGHPUT]	= "throughput",
};

static const struct weft_pacing weft_fixed_pacings[] = {
	[WEFT_LATENCY]		= { WEFT_MIN_CHUNK, SZ_64K, SZ_64K, .one_qp = true },
	[WEFT_BALANCED]		= { SZ_128K, SZ_1M, SZ_1M },
	[WEFT_THROUGHPUT]	= { WEFT_MAX_CHUNK, U32_MAX, U32_MAX, .bursts = true },
};

static int weft_strategy;

static int weft_set_strategy(const char *text, const struct kernel_param *param)
{
	int index = sysfs_match_string(weft_strategy_names, text);

	if (index < 0)
		return index;
	WRITE_ONCE(weft_strategy, index);
	return 0;
}

static int weft_get_strategy(char *text, const struct kernel_param *param)
{
	return scnprintf(text, PAGE_SIZE, "%s\n", weft_strategy_names[READ_ONCE(weft_strategy)]);
}

static const struct kernel_param_ops weft_strategy_ops = {
	.set = weft_set_strategy,
	.get = weft_get_strategy,
};

module_param_cb(strategy, &weft_strategy_ops, NULL, 0644);
MODULE_PARM_DESC(strategy, "Bulk pacing: adaptive (the default), latency, balanced or throughput");

static unsigned int window_kib = 4096;
module_param(window_kib, uint, 0644);
MODULE_PARM_DESC(window_kib, "The most bulk in flight on a device, in KiB (default 4096)");

static u32 weft_bytes_in(const struct weft_rate_est *est, u64 time)
{
	return min_t(u64, mul_u64_u64_div_u64(weft_rate_est_bandwidth(est), time, NSEC_PER_SEC),
		     SZ_1G);
}

/*
 * A window that is too short measures too little bandwidth, but two round trips of that
 * bandwidth make the next window longer. A rail's window may exceed its part of the device's
 * window, so that the arbiter is what decides between links.
 */
static struct weft_pacing weft_pacing_adapt(const struct weft_conn *conn)
{
	const struct weft_arbiter *arbiter = &conn->device->arbiter;
	const struct weft_rate_est *est = &conn->rail->est;
	bool low_latency = time_before(jiffies, READ_ONCE(arbiter->urgent_until));
	u64 time = 2 * est->delay + (low_latency ? 0 : WEFT_SLACK);
	u32 chunk = weft_bytes_in(est, WEFT_SLACK / 4);

	chunk = rounddown_pow_of_two(clamp_t(u32, chunk, WEFT_MIN_CHUNK, WEFT_MAX_CHUNK));
	if (low_latency)
		chunk = min_t(u32, chunk, max_t(u32, PAGE_ALIGN(weft_bytes_in(est, time / 4)),
						WEFT_LOW_LATENCY_CHUNK));
	return (struct weft_pacing){
		.chunk		= chunk,
		.window		= max(weft_bytes_in(est, time + time / 2), 2 * chunk),
		.arbiter	= max(weft_bytes_in(&arbiter->est, time), 2 * chunk),
		.bursts		= !low_latency,
		.one_qp		= low_latency,
	};
}

struct weft_pacing weft_pacing(const struct weft_conn *conn)
{
	u32 most = clamp_t(u32, READ_ONCE(window_kib), 1, SZ_1M) * SZ_1K;
	int strategy = READ_ONCE(weft_strategy);
	struct weft_pacing pacing;

	if (strategy != WEFT_ADAPTIVE)
		pacing = weft_fixed_pacings[strategy];
	else if (conn->link->loopback)
		pacing = weft_fixed_pacings[WEFT_THROUGHPUT];
	else
		pacing = weft_pacing_adapt(conn);
	pacing.window = min(pacing.window, most);
	pacing.arbiter = min(pacing.arbiter, most);
	return pacing;
}

/*
 * Whether the connection's rail has room. Now and then the rail is drained, so that one chunk
 * can measure the delay alone.
 */
bool weft_pacing_allows(struct weft_conn *conn, const struct weft_pacing *pacing, bool urgent)
{
	struct weft_rail *rail = conn->rail;

	if (!urgent && !conn->link->loopback &&
	    (weft_link_paused(conn->link) || (rail->est.bytes && weft_rate_est_stale(&rail->est))))
		return false;
	return weft_window_open(&rail->full, rail->est.bytes, pacing->window, pacing, urgent);
}

void weft_pacing_begin(struct weft_chunk *chunk)
{
	struct weft_conn *conn = chunk->conn;
	struct weft_rate_est *est = &conn->rail->est;
	u64 now = ktime_get_ns();

	chunk->began = est->bytes ? 0 : now;
	/* An urgent chunk does not let the rail drain, so other chunks would wait in vain. */
	if (chunk->urgent && est->bytes && weft_rate_est_stale(est))
		est->untimed = 0;
	weft_rate_est_begin(est, chunk->local.len, now);
	if (!conn->link->loopback)
		weft_arbiter_posted(conn, chunk->local.len, now);
}

void weft_pacing_end(const struct weft_chunk *chunk, bool ok)
{
	struct weft_conn *conn = chunk->conn;
	u64 now = ktime_get_ns();

	weft_rate_est_end(&conn->rail->est, chunk->local.len, ok, now);
	if (!ok || conn->link->loopback)
		return;
	if (chunk->began)
		weft_rate_est_time(&conn->rail->est, chunk->local.len, chunk->began, now);
	weft_arbiter_completed(conn, chunk->local.len, now);
}

/* There is urgent work, here or at the peer. That concerns every link on the same devices. */
void weft_pacing_low_latency(struct weft_link *link)
{
	unsigned long until = jiffies + WEFT_URGENT_PERIOD;
	struct weft_conn *conn;

	weft_for_each_conn(conn, link, link->conns_up) {
		if (READ_ONCE(conn->device->arbiter.urgent_until) != until)
			WRITE_ONCE(conn->device->arbiter.urgent_until, until);
	}
}

/* A request of high priority has come. The peer is told even if the request sends no frame. */
void weft_link_note_urgent(struct weft_link *link)
{
	if (link->loopback)
		return;
	link->urgent_until = jiffies + WEFT_URGENT_PERIOD;
	weft_pacing_low_latency(link);
	if (link->primary && jiffies - link->urgent_sent_at > WEFT_URGENT_PERIOD / 2)
		link->primary->must_ack = true;
}
