/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_COMPILER_H
#define HOST_LINUX_COMPILER_H

#include <sys/cdefs.h> /* __always_inline */

#define noinline __attribute__((__noinline__))
#define __packed __attribute__((__packed__))

#endif /* HOST_LINUX_COMPILER_H */
