/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The count check: whether the counts of WEFT_OP_ALL_TO_ALL_V pair up. Its payload has a slot
 * for each sender, and then a slot for each receiver. The agreement sums the payloads as
 * WEFT_U64, and the hash of what one rank sends cancels the hash of what the other expects.
 */
#ifndef WEFT_COUNT_CHECK_H
#define WEFT_COUNT_CHECK_H

#include "plan.h"

/* In bytes. */
static inline u32 weft_count_check_size(u32 ranks)
{
	return 2 * ranks * sizeof(u64);
}

void weft_count_check_fill(u64 *sums, const struct weft_plan *plan);
bool weft_count_check_verify(const u64 *sums, u32 ranks, u32 *sender, u32 *receiver);

#endif
