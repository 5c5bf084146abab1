/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_NOSPEC_H
#define HOST_LINUX_NOSPEC_H

/* The kernel's also clamps the index, which would hide a missing check from the sanitizers. */
#define array_index_nospec(index, size) (index)

#endif /* HOST_LINUX_NOSPEC_H */
