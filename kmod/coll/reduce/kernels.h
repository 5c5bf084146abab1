/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reduction loops. They use the vector unit, so callers bracket them, and
 * their operands must not fault. They compile on the host as well.
 *
 * Operands are aligned to their own elements and no further. A result may be an
 * operand of the same width, but overlaps them in no other way.
 */
#ifndef WEFT_KERNELS_H
#define WEFT_KERNELS_H

#include "average.h"

#define WEFT_NR_TYPES		(WEFT_F64 + 1)
#define WEFT_NR_REDUCTIONS	(WEFT_XOR + 1)

typedef void (*weft_combine_fn)(void *to, const void *left, const void *right, size_t count);
typedef void (*weft_average_fn)(void *to, const void *left, const void *right, size_t count,
				struct weft_weights weights);
typedef void (*weft_finish_fn)(void *data, size_t count);

/* For one instruction set. Apart from which NaN they give, all sets give the same bits. */
struct weft_kernels {
	/* NULL where a pair makes no sense. Averages have loops of their own. */
	weft_combine_fn combine[WEFT_NR_TYPES][WEFT_NR_REDUCTIONS];
	/*
	 * float32 and float64 give the weighted mean of two operands. The other types give the sum
	 * of one or two. Unless the result is wide, it is divided by the sum of the weights, and
	 * needs no finish.
	 */
	weft_average_fn average[WEFT_NR_TYPES];
	/* Make every NaN the same. NULL for integers. */
	weft_finish_fn finish[WEFT_NR_TYPES];
};

extern const struct weft_kernels weft_kernels_base;
extern const struct weft_kernels weft_kernels_avx2;	/* with F16C, on x86-64 only */

#endif
