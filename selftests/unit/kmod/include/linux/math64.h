/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_MATH64_H
#define HOST_LINUX_MATH64_H

#include <linux/types.h>

static inline u64 div_u64(u64 dividend, u32 divisor)
{
	return dividend / divisor;
}

static inline u64 div64_u64_rem(u64 dividend, u64 divisor, u64 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

#define DIV_ROUND_UP_ULL(dividend, divisor) div_u64((u64)(dividend) + (divisor)-1, divisor)

#endif /* HOST_LINUX_MATH64_H */
