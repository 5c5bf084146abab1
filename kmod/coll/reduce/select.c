// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the reduction kernels. Wider vectors are not always faster: an emulator can take
 * twice as long over AVX2's floats. So the kernels are timed at load, as RAID's XOR is.
 */
#include <linux/cache.h>
#include <linux/init.h>
#include <linux/ktime.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "fpu.h"

#define WEFT_TRIALS		3
#define WEFT_TRIAL_COUNT	512

struct weft_kernels weft_kernels __ro_after_init;

static u64 weft_sample[2][WEFT_TRIAL_COUNT] __initdata;

static u64 __init weft_kernel_time(weft_combine_fn kernel)
{
	u64 best = U64_MAX, start;

	for (int i = 0; i < WEFT_TRIALS; i++) {
		weft_fpu_begin();
		start = ktime_get_ns();
		kernel(weft_sample[0], weft_sample[1], weft_sample[1], WEFT_TRIAL_COUNT);
		best = min(best, ktime_get_ns() - start);
		weft_fpu_end();
	}
	return best;
}

/* Prefer @wide, unless it is slower by more than noise. */
static weft_combine_fn __init weft_kernel_choose(weft_combine_fn wide, weft_combine_fn base)
{
	if (wide != base && 2 * weft_kernel_time(wide) > 3 * weft_kernel_time(base))
		return base;
	return wide;
}

void __init weft_kernels_init(void)
{
	weft_kernels = *weft_widest_kernels();
	/* A normal number in each format of float */
	memset(weft_sample, 0x3c, sizeof(weft_sample));

	for (int type = 0; type < WEFT_NR_TYPES; type++) {
		weft_combine_fn *row = weft_kernels.combine[type];

		for (int op = 0; op < WEFT_NR_REDUCTIONS; op++)
			row[op] = weft_kernel_choose(row[op], weft_kernels_base.combine[type][op]);
		/* An average does the same kind of arithmetic as a sum. */
		if (row[WEFT_SUM] == weft_kernels_base.combine[type][WEFT_SUM])
			weft_kernels.average[type] = weft_kernels_base.average[type];
	}
}
