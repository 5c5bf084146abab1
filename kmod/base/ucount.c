// SPDX-License-Identifier: GPL-2.0
/* Per-user counts and limits of resources that the whole node shares. */
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include "ucount.h"

#define WEFT_UCOUNT(type, limit_, cap_) \
	[type] = { XARRAY_INIT(weft_ucounts[type].counts, 0), limit_, cap_ }

static DEFINE_MUTEX(weft_ucounts_lock);
static struct weft_ucount {
	struct xarray counts;		/* by user */
	enum weft_limit limit;
	unsigned int cap;
} weft_ucounts[WEFT_NR_UCOUNTS] = {
	WEFT_UCOUNT(WEFT_UCOUNT_CONTEXTS, WEFT_LIMIT_CONTEXTS, 4096),
	WEFT_UCOUNT(WEFT_UCOUNT_POLL_THREADS, WEFT_LIMIT_POLL_THREADS, 4),
	WEFT_UCOUNT(WEFT_UCOUNT_LINKS, WEFT_LIMIT_USER_LINKS, 2048),
	/* Half of a workqueue's workers. Further links wait, so no limit is reported. */
	WEFT_UCOUNT(WEFT_UCOUNT_CONNECTS, 0, 128),
	WEFT_UCOUNT(WEFT_UCOUNT_OVERDRAFT, 0, SZ_1M),
};

module_param_named(user_contexts, weft_ucounts[WEFT_UCOUNT_CONTEXTS].cap, uint, 0644);
MODULE_PARM_DESC(user_contexts, "How many contexts one user may have (default 4096)");
module_param_named(poll_threads, weft_ucounts[WEFT_UCOUNT_POLL_THREADS].cap, uint, 0644);
MODULE_PARM_DESC(poll_threads, "How many polling threads one user may have (default 4)");
module_param_named(user_links, weft_ucounts[WEFT_UCOUNT_LINKS].cap, uint, 0644);
MODULE_PARM_DESC(user_links, "How many outgoing links one user may have (default 2048)");
module_param_named(user_overdraft_kib, weft_ucounts[WEFT_UCOUNT_OVERDRAFT].cap, uint, 0644);
MODULE_PARM_DESC(user_overdraft_kib,
		 "KiB by which one user's messages may exceed cgroup limits (default 1 GiB)");

int weft_ucount_add(kuid_t uid, enum weft_ucount_type type, u32 delta, struct weft_status *status)
{
	struct weft_ucount *ucount = &weft_ucounts[type];
	unsigned int cap = READ_ONCE(ucount->cap);
	unsigned long count;
	int err = 0;

	mutex_lock(&weft_ucounts_lock);
	count = xa_to_value(xa_load(&ucount->counts, __kuid_val(uid)));
	if (count + delta > cap)
		err = weft_fail(status, WEFT_R_LIMIT, ucount->limit, cap);
	else
		xa_store(&ucount->counts, __kuid_val(uid), xa_mk_value(count + delta),
			 GFP_KERNEL | __GFP_NOFAIL);
	mutex_unlock(&weft_ucounts_lock);
	return err;
}

void weft_ucount_sub(kuid_t uid, enum weft_ucount_type type, u32 delta)
{
	struct xarray *counts = &weft_ucounts[type].counts;
	unsigned long count;

	mutex_lock(&weft_ucounts_lock);
	count = xa_to_value(xa_load(counts, __kuid_val(uid))) - delta;
	xa_store(counts, __kuid_val(uid), count ? xa_mk_value(count) : NULL, GFP_KERNEL);
	mutex_unlock(&weft_ucounts_lock);
}
