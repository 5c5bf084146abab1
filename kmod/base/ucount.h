/* SPDX-License-Identifier: GPL-2.0 */
/* Per-user limits on resources that the whole node shares. These functions take a mutex. */
#ifndef WEFT_UCOUNT_H
#define WEFT_UCOUNT_H

#include <linux/uidgid.h>

#include "status.h"

enum weft_ucount_type {
	WEFT_UCOUNT_CONTEXTS,
	WEFT_UCOUNT_POLL_THREADS,
	WEFT_UCOUNT_LINKS,
	WEFT_UCOUNT_CONNECTS,	/* links that occupy a worker and have no connection yet */
	WEFT_UCOUNT_OVERDRAFT,	/* KiB allocated beyond a cgroup's limit */
	WEFT_NR_UCOUNTS,
};

int weft_ucount_add(kuid_t uid, enum weft_ucount_type type, u32 delta, struct weft_status *status);
void weft_ucount_sub(kuid_t uid, enum weft_ucount_type type, u32 delta);

static inline int weft_ucount_inc(kuid_t uid, enum weft_ucount_type type,
				  struct weft_status *status)
{
	return weft_ucount_add(uid, type, 1, status);
}

static inline void weft_ucount_dec(kuid_t uid, enum weft_ucount_type type)
{
	weft_ucount_sub(uid, type, 1);
}

#endif
