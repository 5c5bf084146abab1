/* SPDX-License-Identifier: MIT */
/* Small macros that the whole library uses. */
#ifndef WEFT_UTIL_MACROS_H
#define WEFT_UTIL_MACROS_H

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Every pointer for a result may be NULL. */
#define put_result(ptr, value)            \
	do {                              \
		if (ptr)                  \
			*(ptr) = (value); \
	} while (0)

#endif /* WEFT_UTIL_MACROS_H */
