/* SPDX-License-Identifier: GPL-2.0 */
/* Counters of completed requests, their bytes and their latencies. */
#ifndef WEFT_COUNTERS_H
#define WEFT_COUNTERS_H

#include <linux/weft.h>

#define WEFT_NR_STAT_TYPES	(WEFT_STAT_COLLECTIVE + 1)
#define WEFT_LATENCY_BINS	128

struct weft_request;

/* What a context, an endpoint or a link has done. The containing structure does the locking. */
struct weft_counters {
	u64 created;
	u64 ops[WEFT_NR_STAT_TYPES];
	u64 bytes[WEFT_NR_STAT_TYPES];
	u64 errors;
	u64 retries;

	u64 period;		/* the last period in which a request succeeded */
	u64 period_bytes;
	u64 previous_bytes;	/* of the period before */
	u64 peak_bytes;

	u64 latency_count;
	u64 latency_sum;
	u64 latency_max;
	u32 latencies[WEFT_LATENCY_BINS];
};

void weft_counters_init(struct weft_counters *counters);
void weft_counters_add(struct weft_counters *counters, const struct weft_request *req);
void weft_counters_read(const struct weft_counters *counters, struct weft_stats *stats);

#endif
