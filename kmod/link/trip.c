// SPDX-License-Identifier: GPL-2.0
/* A hook for tests, in debugfs: fail a rail so many steps from now, and then once more. */
#include <linux/debugfs.h>

#include "internal.h"

atomic_t weft_break_after;
static atomic_t weft_break_again;
static struct dentry *weft_debugfs;

bool weft_rail_trip(struct weft_rail *rail)
{
	if (rail->link->loop || weft_rail_failed(rail) || atomic_dec_if_positive(&weft_break_after))
		return false;
	atomic_add(atomic_xchg(&weft_break_again, 0), &weft_break_after);
	weft_rail_fail(rail, WEFT_R_QP_ERROR);
	return true;
}

void weft_trip_init(void)
{
	weft_debugfs = debugfs_create_dir("weft", NULL);
	debugfs_create_atomic_t("break_after", 0600, weft_debugfs, &weft_break_after);
	debugfs_create_atomic_t("break_again", 0600, weft_debugfs, &weft_break_again);
}

void weft_trip_exit(void)
{
	debugfs_remove(weft_debugfs);
}
