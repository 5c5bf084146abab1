// SPDX-License-Identifier: GPL-2.0
/* Estimating bandwidth, delay and utilization from when pieces begin and end. */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "rate_est.h"

/* Completions come in bursts, so a sample needs both its time and its bytes, or a long time. */
#define WEFT_SAMPLE_TIME	(2 * NSEC_PER_MSEC)
#define WEFT_SAMPLE_BYTES	SZ_1M
#define WEFT_LONG_SAMPLE	(100 * NSEC_PER_MSEC)
#define WEFT_DELAY_LASTS	NSEC_PER_SEC
/* A first piece may wait for anything, and too long a delay would undo the tight window. */
#define WEFT_FIRST_DELAY	NSEC_PER_MSEC
#define WEFT_FIRST_GUESS	SZ_16M
/* Near enough to one. */
#define WEFT_SECOND_SHIFT	30

/* Add the time since it was last counted, if there were bytes on the wire. */
static void weft_gauge_advance(struct weft_gauge *gauge, u64 now)
{
	u64 time = gauge->bytes && now > gauge->counted ? now - gauge->counted : 0;
	u64 second = now >> WEFT_SECOND_SHIFT;
	u64 recent = min(time, now - (second << WEFT_SECOND_SHIFT));

	if (second > gauge->second) {
		gauge->busy[1] = second == gauge->second + 1 ? gauge->busy[0] : 0;
		gauge->busy[1] = min(gauge->busy[1] + time - recent, 1ULL << WEFT_SECOND_SHIFT);
		gauge->busy[0] = 0;
		gauge->second = second;
	}
	gauge->busy[0] += recent;
	gauge->sample_time += time;
	gauge->untimed += time;
	gauge->counted = max(gauge->counted, now);
}

static u64 weft_blend(u64 estimate, u64 sample)
{
	return estimate ? (3 * estimate + sample) / 4 : sample;
}

void weft_gauge_begin(struct weft_gauge *gauge, u32 len, u64 now)
{
	weft_gauge_advance(gauge, now);
	gauge->alone = !gauge->bytes;
	gauge->bytes += len;
}

void weft_gauge_end(struct weft_gauge *gauge, u32 len, bool ok, u64 now)
{
	weft_gauge_advance(gauge, now);
	gauge->bytes -= len;
	gauge->sample_bytes += len;
	if (ok && gauge->sample_time < (gauge->sample_bytes < WEFT_SAMPLE_BYTES ? WEFT_LONG_SAMPLE :
										  WEFT_SAMPLE_TIME))
		return;
	if (ok) {
		/* A mean of the samples' rates would be far too high after one burst. */
		gauge->past_bytes += gauge->sample_bytes - gauge->past_bytes / 4;
		gauge->past_time += gauge->sample_time - gauge->past_time / 4;
		gauge->bandwidth = mul_u64_u64_div_u64(gauge->past_bytes, NSEC_PER_SEC,
						       gauge->past_time) ?: 1;
	}
	gauge->sample_time = 0;
	gauge->sample_bytes = 0;
}

u64 weft_gauge_bandwidth(const struct weft_gauge *gauge)
{
	return READ_ONCE(gauge->bandwidth) ?: WEFT_FIRST_GUESS;
}

u64 weft_gauge_takes(const struct weft_gauge *gauge, u64 bytes)
{
	return div64_u64(bytes * NSEC_PER_SEC, weft_gauge_bandwidth(gauge));
}

/*
 * A piece with nothing ahead of it has ended. Those behind it can slow it too, on a
 * software device. So unless it stayed alone, it only shows that the delay is no longer.
 */
void weft_gauge_time(struct weft_gauge *gauge, u32 len, u64 began, u64 now)
{
	u64 latency = now - began;
	u64 sample = latency - min(weft_gauge_takes(gauge, len), latency - latency / 16);

	if (!gauge->delay)
		gauge->delay = min_t(u64, sample, WEFT_FIRST_DELAY);
	else if (sample < gauge->delay)
		gauge->delay = (gauge->delay + 3 * sample) / 4;
	else if (gauge->alone)
		gauge->delay = weft_blend(gauge->delay, min(sample, 13 * gauge->delay));
	if (gauge->alone)
		gauge->untimed = 0;
}

/* Whether it is time to measure the delay again. That costs two round trips. */
bool weft_gauge_stale(const struct weft_gauge *gauge)
{
	return gauge->untimed > WEFT_DELAY_LASTS + 32 * gauge->delay;
}

/* About how long until a further piece would have ended. */
u64 weft_gauge_wait(const struct weft_gauge *gauge)
{
	return gauge->delay + weft_gauge_takes(gauge, gauge->bytes + SZ_64K);
}

/* In thousandths. */
u32 weft_gauge_utilization(const struct weft_gauge *gauge)
{
	struct weft_gauge now = *gauge;
	u64 second = 1ULL << WEFT_SECOND_SHIFT, busy;

	weft_gauge_advance(&now, ktime_get_ns());
	busy = now.busy[0] + (now.busy[1] * (second - now.counted % second) >> WEFT_SECOND_SHIFT);
	return min(busy, second) * 1000 >> WEFT_SECOND_SHIFT;
}
