// SPDX-License-Identifier: GPL-2.0
/* The reduction kernels for AVX2 and F16C, which Kbuild enables for this file. */
#include "kernels_impl.h"

const struct weft_kernels weft_kernels_avx2 = WEFT_KERNELS;
