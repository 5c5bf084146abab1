/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_RATE_EST_H
#define WEFT_RATE_EST_H

#include <linux/types.h>

/* Measures bulk on a way or a device. Times are in nanoseconds. Its owner does the locking. */
struct weft_rate_est {
	u32 bytes;		/* on the wire */
	u64 bandwidth;		/* bytes a second, while there are any */
	u64 delay;
	u64 untimed;		/* how long it has been busy since that was measured */
	bool alone;		/* nothing has joined the piece that found it empty */

	u64 counted;		/* until when the busy time has been added up */
	u64 sample_time;
	u64 sample_bytes;
	u64 past_time;		/* sums of the samples, in which older ones count less */
	u64 past_bytes;
	u64 second;		/* in which it was last busy */
	u32 busy[2];		/* in that, and in the one before */
};

void weft_rate_est_begin(struct weft_rate_est *est, u32 len, u64 now);
void weft_rate_est_end(struct weft_rate_est *est, u32 len, bool ok, u64 now);
void weft_rate_est_time(struct weft_rate_est *est, u32 len, u64 began, u64 now);
bool weft_rate_est_stale(const struct weft_rate_est *est);
u64 weft_rate_est_bandwidth(const struct weft_rate_est *est);
u64 weft_rate_est_duration(const struct weft_rate_est *est, u64 bytes);
u64 weft_rate_est_wait(const struct weft_rate_est *est);
u32 weft_rate_est_utilization(const struct weft_rate_est *est);

#endif
