/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_CTYPE_H
#define HOST_LINUX_CTYPE_H

#include <linux/types.h>

#define isascii(c) ((u8)(c) < 0x80)
#define isalnum(c) latin1_isalnum(c)

/* To the kernel, the letters of Latin-1 are letters too. */
static inline bool latin1_isalnum(u8 c)
{
	if (c >= 0xc0)
		return c != 0xd7 && c != 0xf7;
	return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

#endif /* HOST_LINUX_CTYPE_H */
