/* SPDX-License-Identifier: GPL-2.0 */
/* Recording why a request or an ioctl failed. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#include <linux/weft.h>

int weft_status_set(struct weft_status *status, u16 reason, const u64 detail[3]);
int weft_fail_errno(struct weft_status *status, int err);

/* Record a reason and up to three details, and return the reason's errno. */
#define weft_fail(status, reason, ...) \
	weft_status_set(status, reason, (const u64[3]) { __VA_ARGS__ })

#endif
