// SPDX-License-Identifier: GPL-2.0
/* Counting completed requests, and turning the counts into statistics. */
#include <linux/math64.h>

#include "request.h"

#define WEFT_PERIOD_SHIFT	28	/* 268 ms */
#define WEFT_LEAST_SHIFT	8	/* the first bin starts at 256 ns */
#define WEFT_BIN_BITS		2	/* four bins to each doubling */

void weft_meter_init(struct weft_meter *meter)
{
	meter->born = ktime_get_ns();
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

static void weft_meter_time(struct weft_meter *meter, u64 ns)
{
	meter->latency_count++;
	meter->latency_sum += ns;
	meter->latency_max = max(meter->latency_max, ns);
	if (++meter->latencies[weft_latency_bin(ns)] < U32_MAX)
		return;
	/* Halving them all keeps the percentiles. */
	for (int i = 0; i < WEFT_LATENCY_BINS; i++)
		meter->latencies[i] /= 2;
}

/* The bytes of the period before @period. */
static u64 weft_meter_before(const struct weft_meter *meter, u64 period)
{
	if (period <= meter->period)
		return meter->previous_bytes;
	return period == meter->period + 1 ? meter->period_bytes : 0;
}

static void weft_meter_flow(struct weft_meter *meter, u64 now, u64 bytes)
{
	u64 period = now >> WEFT_PERIOD_SHIFT;

	if (period > meter->period) {
		meter->previous_bytes = weft_meter_before(meter, period);
		meter->period_bytes = 0;
		meter->period = period;
	}
	meter->period_bytes += bytes;
	meter->peak_bytes = max(meter->peak_bytes, meter->period_bytes);
}

void weft_meter_count(struct weft_meter *meter, const struct weft_request *req)
{
	if (req->status.error) {
		meter->errors++;
		return;
	}
	meter->ops[req->stat]++;
	if (req->stat == WEFT_STAT_OTHER)
		return;
	meter->bytes[req->stat] += req->len;
	weft_meter_flow(meter, req->ended, req->len);
	/* How long a receive waits says nothing about weft. */
	if (req->stat != WEFT_STAT_RECV)
		weft_meter_time(meter, req->ended - req->began);
}

static u64 weft_meter_percentile(const struct weft_meter *meter, u32 percent)
{
	u64 total = 0, below = 0;

	for (int i = 0; i < WEFT_LATENCY_BINS; i++)
		total += meter->latencies[i];
	for (int i = 0; i < WEFT_LATENCY_BINS - 1; i++) {
		below += meter->latencies[i];
		if (below * 100 >= total * percent)
			return min(weft_bin_end(i), meter->latency_max);
	}
	return meter->latency_max;
}

static u64 weft_bytes_a_second(u64 in_period)
{
	return mul_u64_u32_shr(in_period, NSEC_PER_SEC, WEFT_PERIOD_SHIFT);
}

/* This period so far, and as much of the one before as makes up a whole. */
static u64 weft_meter_recent(const struct weft_meter *meter, u64 now)
{
	u32 rest = BIT(WEFT_PERIOD_SHIFT) - now % BIT(WEFT_PERIOD_SHIFT);
	u64 period = now >> WEFT_PERIOD_SHIFT;

	return (period == meter->period ? meter->period_bytes : 0) +
	       mul_u64_u32_shr(weft_meter_before(meter, period), rest, WEFT_PERIOD_SHIFT);
}

void weft_meter_read(const struct weft_meter *meter, struct weft_stats *stats)
{
	u64 now = ktime_get_ns();

	*stats = (struct weft_stats){
		.errors		= meter->errors,
		.retries	= meter->retries,
		.latency_mean	= div64_u64(meter->latency_sum, meter->latency_count ?: 1),
		.latency_p50	= weft_meter_percentile(meter, 50),
		.latency_p90	= weft_meter_percentile(meter, 90),
		.latency_p99	= weft_meter_percentile(meter, 99),
		.latency_max	= meter->latency_max,
		.bandwidth	= weft_bytes_a_second(min(weft_meter_recent(meter, now),
							  meter->peak_bytes)),
		.peak_bandwidth	= weft_bytes_a_second(meter->peak_bytes),
		.uptime		= now - meter->born,
	};
	memcpy(stats->ops, meter->ops, sizeof(meter->ops));
	memcpy(stats->bytes, meter->bytes, sizeof(meter->bytes));
}
