/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_CRC32_H
#define HOST_LINUX_CRC32_H

#include <asm/byteorder.h>
#include <linux/types.h>

static inline u32 crc32_le(u32 crc, const u8 *data, size_t len)
{
	while (len--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
	}
	return crc;
}

#endif /* HOST_LINUX_CRC32_H */
