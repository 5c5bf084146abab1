// SPDX-License-Identifier: GPL-2.0
/* Hooks for tests, in debugfs: they fail connections and spoil READs. */
#include <linux/debugfs.h>

#include "quirks.h"

atomic_t weft_break_after;
static atomic_t weft_break_again;
atomic_t weft_hollow_reads;
static struct dentry *weft_debugfs;

/* Fail a connection after break_after steps, and another break_again steps later. */
bool weft_conn_inject_fault(struct weft_conn *conn)
{
	if (conn->link->loopback || weft_conn_failed(conn) ||
	    atomic_dec_if_positive(&weft_break_after))
		return false;
	atomic_add(atomic_xchg(&weft_break_again, 0), &weft_break_after);
	weft_conn_fail(conn, WEFT_R_QP_ERROR);
	return true;
}

/* Make a chain of READs succeed with no data. */
void weft_inject_empty_reads(struct ib_send_wr *first)
{
	if (atomic_dec_if_positive(&weft_hollow_reads) < 0)
		return;
	for (struct ib_send_wr *wr = first; wr; wr = wr->next) {
		wr->num_sge = 1;
		wr->sg_list->length = 0;
	}
}

void weft_fault_inject_init(void)
{
	weft_debugfs = debugfs_create_dir("weft", NULL);
	debugfs_create_atomic_t("break_after", 0600, weft_debugfs, &weft_break_after);
	debugfs_create_atomic_t("break_again", 0600, weft_debugfs, &weft_break_again);
	debugfs_create_atomic_t("hollow_reads", 0600, weft_debugfs, &weft_hollow_reads);
}

void weft_fault_inject_exit(void)
{
	debugfs_remove(weft_debugfs);
}
