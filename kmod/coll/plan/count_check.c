// SPDX-License-Identifier: GPL-2.0
/* Filling in and verifying the count check of WEFT_OP_ALL_TO_ALL_V. */
#include <linux/string.h>

#include "count_check.h"

/* A bijection, so one wrong count always shows. Not linear, so several do not cancel out. */
static u64 weft_count_check_mix(u64 x)
{
	for (int i = 0; i < 3; i++)
		x = (x ^ x >> 32) * 0x9e3779b97f4a7c15ULL;
	return x ^ x >> 32;
}

static u64 weft_count_check_hash(u32 sender, u32 receiver, const u64 *start)
{
	return weft_count_check_mix(weft_count_check_mix((u64)sender << 32 | receiver) +
				    start[1] - start[0]);
}

/* Writes all of @sums. */
void weft_count_check_fill(u64 *sums, const struct weft_plan *plan)
{
	u32 size = plan->layout->size, me = plan->rank;
	u64 *senders = sums, *receivers = sums + size;

	memset(sums, 0, weft_count_check_size(size));
	for (u32 peer = 0; peer < size; peer++) {
		u64 sent = weft_count_check_hash(me, peer, plan->sends + peer);
		u64 due = weft_count_check_hash(peer, me, plan->receives + peer);

		senders[me] += sent;
		receivers[peer] += sent;
		senders[peer] -= due;
		receivers[me] -= due;
	}
}

/* The first slot that holds @value, or else the first that is not zero, or else @ranks. */
static u32 weft_count_check_find(const u64 *slots, u32 ranks, u64 value)
{
	u32 first = ranks;

	for (u32 rank = 0; rank < ranks; rank++) {
		if (!slots[rank])
			continue;
		if (slots[rank] == value)
			return rank;
		if (first == ranks)
			first = rank;
	}
	return first;
}

/*
 * Returns whether the counts pair up. If not, *@sender and *@receiver each have a wrong count.
 * That is the same count, unless several wrong counts share ranks. Both results are below
 * @ranks, whatever a peer sent.
 */
bool weft_count_check_verify(const u64 *sums, u32 ranks, u32 *sender, u32 *receiver)
{
	u32 from = weft_count_check_find(sums, ranks, 0);
	u32 to = weft_count_check_find(sums + ranks, ranks, from < ranks ? sums[from] : 0);

	*sender = from % ranks;
	*receiver = to % ranks;
	return from == ranks && to == ranks;
}
