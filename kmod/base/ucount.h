/* SPDX-License-Identifier: GPL-2.0 */
/* How much one user may have of what the whole node shares. These take a mutex. */
#ifndef WEFT_ACCOUNT_H
#define WEFT_ACCOUNT_H

#include <linux/uidgid.h>

#include "status.h"

enum weft_item {
	WEFT_ITEM_CONTEXT,
	WEFT_ITEM_POLL_THREAD,
	WEFT_ITEM_LINK,
	WEFT_ITEM_DIAL,		/* a link that has a worker, and no rail yet */
	WEFT_ITEM_OVERDRAFT,	/* a KiB beyond a cgroup's limit */
	WEFT_NR_ITEMS,
};

int weft_account_take_many(kuid_t uid, enum weft_item item, u32 many, struct weft_status *status);
void weft_account_return_many(kuid_t uid, enum weft_item item, u32 many);

static inline int weft_account_take(kuid_t uid, enum weft_item item, struct weft_status *status)
{
	return weft_account_take_many(uid, item, 1, status);
}

static inline void weft_account_return(kuid_t uid, enum weft_item item)
{
	weft_account_return_many(uid, item, 1);
}

#endif
