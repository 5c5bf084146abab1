// SPDX-License-Identifier: GPL-2.0
/*
 * Beginning and ending FPU sections, for each architecture. This file is built without the
 * vector unit, so that the compiler cannot use vectors outside a section.
 */
#include <linux/kernel.h>

#include "base/compat.h"
#include "fpu.h"

#if defined(CONFIG_X86_64)

#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

/* A sticky flag that weft never reads. While it is clear, emulators compute floats in software. */
#define WEFT_MXCSR_INEXACT	BIT(5)

const struct weft_kernels *weft_widest_kernels(void)
{
	if (boot_cpu_has(X86_FEATURE_AVX2) && boot_cpu_has(X86_FEATURE_F16C) &&
	    cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		return &weft_kernels_avx2;
	return &weft_kernels_base;
}

void weft_fpu_begin(void)
{
	static const u32 mxcsr = MXCSR_DEFAULT | WEFT_MXCSR_INEXACT;

	kernel_fpu_begin_mask(0);
	asm volatile("ldmxcsr %0" : : "m" (mxcsr));
}

void weft_fpu_end(void)
{
	kernel_fpu_end();
}

#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)

#include <asm/neon.h>
#include <asm/sysreg.h>

const struct weft_kernels *weft_widest_kernels(void)
{
	return &weft_kernels_base;
}

void weft_fpu_begin(void)
{
	/* Disable preemption as x86-64 does, so that the registers need no save area. */
	preempt_disable();
	kernel_neon_begin(WEFT_NO_NEON_STATE);
	/*
	 * The process's FPCR is still in force. It was saved, and is restored with the
	 * registers.
	 */
	write_sysreg(0, fpcr);
}

void weft_fpu_end(void)
{
	kernel_neon_end(WEFT_NO_NEON_STATE);
	preempt_enable();
}

#else
#error "weft's reduction kernels need x86-64 or little-endian arm64"
#endif
