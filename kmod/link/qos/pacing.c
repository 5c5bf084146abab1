// SPDX-License-Identifier: GPL-2.0
/*
 * Strategies: how large pieces are, and how many bytes of them are on the wire.
 *
 * Whatever is on the wire, urgent work must wait behind. But a short window
 * costs throughput, so the adaptive strategy keeps one only while it is needed.
 */
#include <linux/moduleparam.h>

#include "qos.h"

#define WEFT_MIN_PIECE		SZ_32K
/* With smaller ones, their completions cost more than a fifth of the throughput. */
#define WEFT_TIGHT_PIECE	(160 * SZ_1K)
/* Far below the time after which any device retransmits in vain. */
#define WEFT_SLACK		(100 * NSEC_PER_MSEC)
#define WEFT_URGENCY_LASTS	HZ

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

static const struct weft_pace weft_fixed_paces[] = {
	[WEFT_LATENCY]		= { WEFT_MIN_PIECE, SZ_64K, SZ_64K, .one_lane = true },
	[WEFT_BALANCED]		= { SZ_128K, SZ_1M, SZ_1M },
	[WEFT_THROUGHPUT]	= { WEFT_MAX_PIECE, U32_MAX, U32_MAX, .bursts = true },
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
MODULE_PARM_DESC(strategy, "For bulk: adaptive (the default), latency, balanced or throughput");

static unsigned int window_kib = 4096;
module_param(window_kib, uint, 0644);
MODULE_PARM_DESC(window_kib, "The most bulk that a device keeps on the wire (default 4096)");

static u32 weft_bytes_in(const struct weft_gauge *gauge, u64 time)
{
	return min_t(u64, mul_u64_u64_div_u64(weft_gauge_bandwidth(gauge), time, NSEC_PER_SEC),
		     SZ_1G);
}

/*
 * A window that is too short measures too little bandwidth, but two round trips of
 * that make the next one longer. A way may have more than its part of the device's,
 * so that it is the gate that decides between links.
 */
static struct weft_pace weft_pace_adapt(const struct weft_rail *rail)
{
	const struct weft_gate *gate = &rail->device->gate;
	const struct weft_gauge *way = &rail->way->gauge;
	bool tight = time_before(jiffies, READ_ONCE(gate->urgent_until));
	u64 time = 2 * way->delay + (tight ? 0 : WEFT_SLACK);
	u32 piece = weft_bytes_in(way, WEFT_SLACK / 4);

	piece = rounddown_pow_of_two(clamp_t(u32, piece, WEFT_MIN_PIECE, WEFT_MAX_PIECE));
	if (tight)
		piece = min_t(u32, piece, max_t(u32, PAGE_ALIGN(weft_bytes_in(way, time / 4)),
						WEFT_TIGHT_PIECE));
	return (struct weft_pace){
		.piece		= piece,
		.window		= max(weft_bytes_in(way, time + time / 2), 2 * piece),
		.gate		= max(weft_bytes_in(&gate->gauge, time), 2 * piece),
		.bursts		= !tight,
		.one_lane	= tight,
	};
}

struct weft_pace weft_pace(const struct weft_rail *rail)
{
	u32 most = clamp_t(u32, READ_ONCE(window_kib), 1, SZ_1M) * SZ_1K;
	int strategy = READ_ONCE(weft_strategy);
	struct weft_pace pace;

	if (strategy != WEFT_ADAPTIVE)
		pace = weft_fixed_paces[strategy];
	else if (rail->link->loop)
		pace = weft_fixed_paces[WEFT_THROUGHPUT];
	else
		pace = weft_pace_adapt(rail);
	pace.window = min(pace.window, most);
	pace.gate = min(pace.gate, most);
	return pace;
}

/* Whether the rail's way has room. Now and then it runs dry, and one piece has it to itself. */
bool weft_pace_allows(struct weft_rail *rail, const struct weft_pace *pace, bool urgent)
{
	struct weft_way *way = rail->way;

	if (!urgent && !rail->link->loop &&
	    (weft_link_paused(rail->link) || (way->gauge.bytes && weft_gauge_stale(&way->gauge))))
		return false;
	return weft_window_open(&way->full, way->gauge.bytes, pace->window, pace, urgent);
}

void weft_pace_begin(struct weft_piece *piece)
{
	struct weft_rail *rail = piece->rail;
	struct weft_gauge *gauge = &rail->way->gauge;
	u64 now = ktime_get_ns();

	piece->began = gauge->bytes ? 0 : now;
	/* It does not wait for the way to run dry, so the others would wait in vain. */
	if (piece->urgent && gauge->bytes && weft_gauge_stale(gauge))
		gauge->untimed = 0;
	weft_gauge_begin(gauge, piece->local.len, now);
	if (!rail->link->loop)
		weft_gate_pass(rail, piece->local.len, now);
}

void weft_pace_end(const struct weft_piece *piece, bool ok)
{
	struct weft_rail *rail = piece->rail;
	u64 now = ktime_get_ns();

	weft_gauge_end(&rail->way->gauge, piece->local.len, ok, now);
	if (!ok || rail->link->loop)
		return;
	if (piece->began)
		weft_gauge_time(&rail->way->gauge, piece->local.len, piece->began, now);
	weft_gate_return(rail, piece->local.len, now);
}

/* Somebody is in a hurry, here or at the peer. That concerns every link on the same devices. */
void weft_pace_tighten(struct weft_link *link)
{
	unsigned long until = jiffies + WEFT_URGENCY_LASTS;
	struct weft_rail *rail;

	weft_for_each_rail(rail, link, link->rails_up) {
		if (READ_ONCE(rail->device->gate.urgent_until) != until)
			WRITE_ONCE(rail->device->gate.urgent_until, until);
	}
}

/* A request of high priority has come. The peer hears of it even if that sends no frame. */
void weft_link_hurry(struct weft_link *link)
{
	if (link->loop)
		return;
	link->urgent_until = jiffies + WEFT_URGENCY_LASTS;
	weft_pace_tighten(link);
	if (link->lead && jiffies - link->urgency_told > WEFT_URGENCY_LASTS / 2)
		link->lead->must_answer = true;
}
