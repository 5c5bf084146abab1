// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include "ucount.h"

#define WEFT_RATION(item, limit_, most_) \
	[item] = { XARRAY_INIT(weft_rations[item].counts, 0), limit_, most_ }

static DEFINE_MUTEX(weft_accounts_lock);
static struct weft_ration {
	struct xarray counts;		/* by user */
	enum weft_limit limit;
	unsigned int most;
} weft_rations[WEFT_NR_ITEMS] = {
	WEFT_RATION(WEFT_ITEM_CONTEXT, WEFT_LIMIT_CONTEXTS, 4096),
	WEFT_RATION(WEFT_ITEM_POLL_THREAD, WEFT_LIMIT_POLL_THREADS, 4),
	WEFT_RATION(WEFT_ITEM_LINK, WEFT_LIMIT_USER_LINKS, 2048),
	/* Half of a queue's workers. Past it a link waits, so nobody is told. */
	WEFT_RATION(WEFT_ITEM_DIAL, 0, 128),
	WEFT_RATION(WEFT_ITEM_OVERDRAFT, 0, SZ_1M),
};

module_param_named(user_contexts, weft_rations[WEFT_ITEM_CONTEXT].most, uint, 0644);
MODULE_PARM_DESC(user_contexts, "How many contexts one user may have (default 4096)");
module_param_named(poll_threads, weft_rations[WEFT_ITEM_POLL_THREAD].most, uint, 0644);
MODULE_PARM_DESC(poll_threads, "How many polling threads one user may have (default 4)");
module_param_named(user_links, weft_rations[WEFT_ITEM_LINK].most, uint, 0644);
MODULE_PARM_DESC(user_links, "How many links one user may have dialled (default 2048)");
module_param_named(user_overdraft_kib, weft_rations[WEFT_ITEM_OVERDRAFT].most, uint, 0644);
MODULE_PARM_DESC(user_overdraft_kib,
		 "How far accepted messages may overdraw one user's full cgroups (default 1 GiB)");

int weft_account_take_many(kuid_t uid, enum weft_item item, u32 many, struct weft_status *status)
{
	struct weft_ration *ration = &weft_rations[item];
	unsigned int most = READ_ONCE(ration->most);
	unsigned long count;
	int err = 0;

	mutex_lock(&weft_accounts_lock);
	count = xa_to_value(xa_load(&ration->counts, __kuid_val(uid)));
	if (count + many > most)
		err = weft_fail(status, WEFT_R_LIMIT, ration->limit, most);
	else
		xa_store(&ration->counts, __kuid_val(uid), xa_mk_value(count + many),
			 GFP_KERNEL | __GFP_NOFAIL);
	mutex_unlock(&weft_accounts_lock);
	return err;
}

void weft_account_return_many(kuid_t uid, enum weft_item item, u32 many)
{
	struct xarray *counts = &weft_rations[item].counts;
	unsigned long count;

	mutex_lock(&weft_accounts_lock);
	count = xa_to_value(xa_load(counts, __kuid_val(uid))) - many;
	xa_store(counts, __kuid_val(uid), count ? xa_mk_value(count) : NULL, GFP_KERNEL);
	mutex_unlock(&weft_accounts_lock);
}
