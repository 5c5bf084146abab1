/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_ALIGN_H
#define HOST_LINUX_ALIGN_H

#define ALIGN(value, to) (((value) + (to)-1) / (to) * (to))

#endif /* HOST_LINUX_ALIGN_H */
