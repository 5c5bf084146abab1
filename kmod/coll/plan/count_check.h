/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tallies: whether the counts of WEFT_OP_ALL_TO_ALL_V pair up. A tally has a
 * slot for each sender, and then one for each receiver. The vote sums it as
 * WEFT_U64, and what one rank sends cancels what the other expects.
 */
#ifndef WEFT_TALLY_H
#define WEFT_TALLY_H

#include "plan.h"

/* In bytes. */
static inline u32 weft_tally_size(u32 ranks)
{
	return 2 * ranks * sizeof(u64);
}

void weft_tally_fill(u64 *tally, const struct weft_plan *plan);
bool weft_tally_check(const u64 *tally, u32 ranks, u32 *sender, u32 *receiver);

#endif
