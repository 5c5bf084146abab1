// SPDX-License-Identifier: GPL-2.0
/* Counting completed requests, and turning the counts into statistics. */
#include <linux/math64.h>

#include "request.h"

#define WEFT_PERIOD_SHIFT	28	/* 268 ms */
#define WEFT_LEAST_SHIFT	8	/* the first bin starts at 256 ns */
#define WEFT_BIN_BITS		2	/* four bins to each doubling */

void weft_counters_init(struct weft_counters *counters)
{
	counters->created = ktime_get_ns();
}

static u32 weft_latency_bin(u64 ns)
{
	u32 order = ilog2(ns | BIT(WEFT_LEAST_SHIFT));
	u32 step = (ns >> (order - WEFT_BIN_BITS)) % BIT(WEFT_BIN_BITS);

	return min((order - WEFT_LEAST_SHIFT) << WEFT_BIN_BITS | step, WEFT_LATENCY_BINS - 1U);
}

static u64 weft_bin_end(u32 bin)
{
	u64 steps = BIT(WEFT_BIN_BITS) + bin % BIT(WEFT_BIN_BITS) + 1;

	return steps << ((bin >> WEFT_BIN_BITS) + WEFT_LEAST_SHIFT - WEFT_BIN_BITS);
}

static void weft_counters_add_latency(struct weft_counters *counters, u64 ns)
{
	counters->latency_count++;
	counters->latency_sum += ns;
	counters->latency_max = max(counters->latency_max, ns);
	if (++counters->latencies[weft_latency_bin(ns)] < U32_MAX)
		return;
	/* Halving every bin keeps the percentiles. */
	for (int i = 0; i < WEFT_LATENCY_BINS; i++)
		counters->latencies[i] /= 2;
}

/* The bytes of the period before @period. */
static u64 weft_counters_before(const struct weft_counters *counters, u64 period)
{
	if (period <= counters->period)
		return counters->previous_bytes;
	return period == counters->period + 1 ? counters->period_bytes : 0;
}

static void weft_counters_add_bytes(struct weft_counters *counters, u64 now, u64 bytes)
{
	u64 period = now >> WEFT_PERIOD_SHIFT;

	if (period > counters->period) {
		counters->previous_bytes = weft_counters_before(counters, period);
		counters->period_bytes = 0;
		counters->period = period;
	}
	counters->period_bytes += bytes;
	counters->peak_bytes = max(counters->peak_bytes, counters->period_bytes);
}

void weft_counters_add(struct weft_counters *counters, const struct weft_request *req)
{
	if (req->status.error) {
		counters->errors++;
		return;
	}
	counters->ops[req->stat]++;
	if (req->stat == WEFT_STAT_OTHER)
		return;
	counters->bytes[req->stat] += req->len;
	weft_counters_add_bytes(counters, req->ended, req->len);
	/* How long a receive waits says nothing about weft. */
	if (req->stat != WEFT_STAT_RECV)
		weft_counters_add_latency(counters, req->ended - req->began);
}

static u64 weft_counters_percentile(const struct weft_counters *counters, u32 percent)
{
	u64 total = 0, below = 0;

	for (int i = 0; i < WEFT_LATENCY_BINS; i++)
		total += counters->latencies[i];
	for (int i = 0; i < WEFT_LATENCY_BINS - 1; i++) {
		below += counters->latencies[i];
		if (below * 100 >= total * percent)
			return min(weft_bin_end(i), counters->latency_max);
	}
	return counters->latency_max;
}

static u64 weft_bytes_a_second(u64 in_period)
{
	return mul_u64_u32_shr(in_period, NSEC_PER_SEC, WEFT_PERIOD_SHIFT);
}

/* The bytes of one period's length up to @now: this period, and a share of the one before. */
static u64 weft_counters_recent(const struct weft_counters *counters, u64 now)
{
	u32 rest = BIT(WEFT_PERIOD_SHIFT) - now % BIT(WEFT_PERIOD_SHIFT);
	u64 period = now >> WEFT_PERIOD_SHIFT;

	return (period == counters->period ? counters->period_bytes : 0) +
	       mul_u64_u32_shr(weft_counters_before(counters, period), rest, WEFT_PERIOD_SHIFT);
}

void weft_counters_read(const struct weft_counters *counters, struct weft_stats *stats)
{
	u64 now = ktime_get_ns();

	*stats = (struct weft_stats){
		.errors		= counters->errors,
		.retries	= counters->retries,
		.latency_mean	= div64_u64(counters->latency_sum, counters->latency_count ?: 1),
		.latency_p50	= weft_counters_percentile(counters, 50),
		.latency_p90	= weft_counters_percentile(counters, 90),
		.latency_p99	= weft_counters_percentile(counters, 99),
		.latency_max	= counters->latency_max,
		.bandwidth	= weft_bytes_a_second(min(weft_counters_recent(counters, now),
							  counters->peak_bytes)),
		.peak_bandwidth	= weft_bytes_a_second(counters->peak_bytes),
		.uptime		= now - counters->created,
	};
	memcpy(stats->ops, counters->ops, sizeof(counters->ops));
	memcpy(stats->bytes, counters->bytes, sizeof(counters->bytes));
}
