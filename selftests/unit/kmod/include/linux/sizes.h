/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_SIZES_H
#define HOST_LINUX_SIZES_H

#define SZ_256K (1 << 18)
#define SZ_1M (1 << 20)
#define SZ_1G (1 << 30)

#endif /* HOST_LINUX_SIZES_H */
