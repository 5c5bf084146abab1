// SPDX-License-Identifier: GPL-2.0
/* The reduction kernels that every CPU can run: SSE2 on x86-64, NEON on arm64. */
#include "kernels_impl.h"

const struct weft_kernels weft_kernels_base = WEFT_KERNELS;
