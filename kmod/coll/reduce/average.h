/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The partial results of an average, whose sum may not fit the element type.
 *
 * For float32 and float64, a partial result is the mean of the ranks so far. A mean lies
 * between the inputs, so it needs no wider type. For the other types a partial result is the
 * sum in a wider type, and the reduce that adds the last rank divides it. A 16-bit float has
 * too few digits to be rounded at each step.
 */
#ifndef WEFT_AVERAGE_H
#define WEFT_AVERAGE_H

#include <linux/build_bug.h>
#include <linux/types.h>
#include <linux/weft.h>

/* The result, the left operand and the right operand */
#define WEFT_OPERANDS		3

#define WEFT_WEIGHT_BITS	12
static_assert(WEFT_MAX_RANKS <= 1 << WEFT_WEIGHT_BITS);

/* What the operands of a reduce hold. */
struct weft_weights {
	u16 left;			/* how many ranks' inputs the left operand holds */
	u16 right;			/* zero if there is no right operand */
	u8 widen[WEFT_OPERANDS];	/* zero, unless that operand is a wide sum */
};

/* The log2 of how many times wider a partial result is than an element. */
static inline u8 weft_widening(u8 type, u8 reduction)
{
	if (reduction != WEFT_AVERAGE || type >= WEFT_F32)
		return 0;
	return type <= WEFT_U8 ? 2 : 1;
}

#endif
