/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reduction kernels. They use the vector unit, so they run within an FPU section, and their
 * operands must not fault. They also compile in user space.
 *
 * Operands are aligned only to their element size. The result may be the same memory as an
 * operand of the same width, but must not overlap an operand in any other way.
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

/*
 * The kernels of one instruction set. Apart from which NaN they give, all sets give the same
 * bits.
 */
struct weft_kernels {
	/* NULL where the reduction is undefined for the type. Averages have their own kernels. */
	weft_combine_fn combine[WEFT_NR_TYPES][WEFT_NR_REDUCTIONS];
	/*
	 * float32 and float64 give the weighted mean of two operands. The other types give the
	 * sum of one or two operands. Unless the result is wide, the sum is divided by the sum
	 * of the weights, and needs no finish kernel.
	 */
	weft_average_fn average[WEFT_NR_TYPES];
	/* Make every NaN canonical. NULL for integers. */
	weft_finish_fn finish[WEFT_NR_TYPES];
};

extern const struct weft_kernels weft_kernels_base;
extern const struct weft_kernels weft_kernels_avx2;	/* with F16C, on x86-64 only */

#endif
