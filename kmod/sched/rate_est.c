// SPDX-License-Identifier: GPL-2.0
/* Estimating bandwidth, delay and utilization from when chunks begin and end. */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "rate_est.h"

/* Completions come in bursts, so a sample needs both enough time and bytes, or a long time. */
#define WEFT_SAMPLE_TIME	(2 * NSEC_PER_MSEC)
#define WEFT_SAMPLE_BYTES	SZ_1M
#define WEFT_LONG_SAMPLE	(100 * NSEC_PER_MSEC)
#define WEFT_DELAY_TTL		NSEC_PER_SEC
/* A first chunk may wait for anything, and too long a delay would defeat low-latency mode. */
#define WEFT_FIRST_DELAY	NSEC_PER_MSEC
#define WEFT_FIRST_GUESS	SZ_16M
/* 2^30 ns is near enough to one second. */
#define WEFT_SECOND_SHIFT	30

/* Add the time since the last call to the busy time, if there were bytes in flight. */
static void weft_rate_est_advance(struct weft_rate_est *est, u64 now)
{
	u64 time = est->bytes && now > est->counted ? now - est->counted : 0;
	u64 second = now >> WEFT_SECOND_SHIFT;
	u64 recent = min(time, now - (second << WEFT_SECOND_SHIFT));

	if (second > est->second) {
		est->busy[1] = second == est->second + 1 ? est->busy[0] : 0;
		est->busy[1] = min(est->busy[1] + time - recent, 1ULL << WEFT_SECOND_SHIFT);
		est->busy[0] = 0;
		est->second = second;
	}
	est->busy[0] += recent;
	est->sample_time += time;
	est->untimed += time;
	est->counted = max(est->counted, now);
}

static u64 weft_ewma(u64 estimate, u64 sample)
{
	return estimate ? (3 * estimate + sample) / 4 : sample;
}

void weft_rate_est_begin(struct weft_rate_est *est, u32 len, u64 now)
{
	weft_rate_est_advance(est, now);
	est->alone = !est->bytes;
	est->bytes += len;
}

void weft_rate_est_end(struct weft_rate_est *est, u32 len, bool ok, u64 now)
{
	weft_rate_est_advance(est, now);
	est->bytes -= len;
	est->sample_bytes += len;
	if (ok && est->sample_time < (est->sample_bytes < WEFT_SAMPLE_BYTES ? WEFT_LONG_SAMPLE :
									      WEFT_SAMPLE_TIME))
		return;
	if (ok) {
		/* A mean of the samples' rates would be far too high after one burst. */
		est->past_bytes += est->sample_bytes - est->past_bytes / 4;
		est->past_time += est->sample_time - est->past_time / 4;
		est->bandwidth = mul_u64_u64_div_u64(est->past_bytes, NSEC_PER_SEC,
						     est->past_time) ?: 1;
	}
	est->sample_time = 0;
	est->sample_bytes = 0;
}

u64 weft_rate_est_bandwidth(const struct weft_rate_est *est)
{
	return READ_ONCE(est->bandwidth) ?: WEFT_FIRST_GUESS;
}

u64 weft_rate_est_duration(const struct weft_rate_est *est, u64 bytes)
{
	return div64_u64(bytes * NSEC_PER_SEC, weft_rate_est_bandwidth(est));
}

/*
 * Sample the delay from a chunk that had nothing ahead of it. On a software device, chunks
 * behind it can slow it too. So unless the chunk stayed alone, the sample is only an upper
 * bound.
 */
void weft_rate_est_time(struct weft_rate_est *est, u32 len, u64 began, u64 now)
{
	u64 latency = now - began;
	u64 sample = latency - min(weft_rate_est_duration(est, len), latency - latency / 16);

	if (!est->delay)
		est->delay = min_t(u64, sample, WEFT_FIRST_DELAY);
	else if (sample < est->delay)
		est->delay = (est->delay + 3 * sample) / 4;
	else if (est->alone)
		est->delay = weft_ewma(est->delay, min(sample, 13 * est->delay));
	if (est->alone)
		est->untimed = 0;
}

/* Whether it is time to measure the delay again. That costs two round trips. */
bool weft_rate_est_stale(const struct weft_rate_est *est)
{
	return est->untimed > WEFT_DELAY_TTL + 32 * est->delay;
}

/* About how long until a further chunk would have completed. */
u64 weft_rate_est_wait(const struct weft_rate_est *est)
{
	return est->delay + weft_rate_est_duration(est, est->bytes + SZ_64K);
}

/* In thousandths. */
u32 weft_rate_est_utilization(const struct weft_rate_est *est)
{
	struct weft_rate_est now = *est;
	u64 second = 1ULL << WEFT_SECOND_SHIFT, busy;

	weft_rate_est_advance(&now, ktime_get_ns());
	busy = now.busy[0] + (now.busy[1] * (second - now.counted % second) >> WEFT_SECOND_SHIFT);
	return min(busy, second) * 1000 >> WEFT_SECOND_SHIFT;
}
