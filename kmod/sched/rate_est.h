/* SPDX-License-Identifier: GPL-2.0 */
/* Rate estimates: the bandwidth, delay and utilization of a rail or a device. */
#ifndef WEFT_RATE_EST_H
#define WEFT_RATE_EST_H

#include <linux/types.h>

/* Only bulk is measured. Times are in nanoseconds. The owner does the locking. */
struct weft_rate_est {
	u32 bytes;		/* in flight */
	u64 bandwidth;		/* bytes a second, while busy */
	u64 delay;
	u64 untimed;		/* busy time since @delay was measured */
	bool alone;		/* no chunk has joined the one that ended the idle time */

	u64 counted;		/* until when the busy time has been added up */
	u64 sample_time;
	u64 sample_bytes;
	u64 past_time;		/* sums of the samples, in which older ones count less */
	u64 past_bytes;
	u64 second;		/* the last second that was counted */
	u32 busy[2];		/* busy time in that second, and in the one before */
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
