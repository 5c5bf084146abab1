// SPDX-License-Identifier: MIT
/* The inline helpers as real symbols. */
#define WEFT_INLINE

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include <weft.h>
