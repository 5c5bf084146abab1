/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_LOG2_H
#define HOST_LINUX_LOG2_H

#include <linux/types.h>

static inline int ilog2(u64 n)
{
	return 63 - __builtin_clzll(n);
}

static inline bool is_power_of_2(u64 n)
{
	return __builtin_popcountll(n) == 1;
}

#endif /* HOST_LINUX_LOG2_H */
