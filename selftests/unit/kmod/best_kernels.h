/* SPDX-License-Identifier: MIT */
#ifndef BEST_KERNELS_H
#define BEST_KERNELS_H

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "coll/reduce/kernels.h"

/* The widest set that this CPU can run */
static inline const struct weft_kernels *best_kernels(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	if (__builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
	    ecx & bit_F16C)
		return &weft_kernels_avx2;
#endif
	return &weft_kernels_base;
}

#endif /* BEST_KERNELS_H */
