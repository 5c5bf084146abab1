// SPDX-License-Identifier: GPL-2.0
/* The same loops again. Kbuild compiles this file for AVX2 and F16C. */
#include "kernels_impl.h"

const struct weft_kernels weft_kernels_avx2 = WEFT_KERNELS;
