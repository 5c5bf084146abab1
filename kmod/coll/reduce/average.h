/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an average travels, given that a sum may not fit its type.
 *
 * For float32 and float64, a partial result is the mean of the ranks so far. It lies between their
 * inputs, so it needs no more bytes than they do. For the other types it is their sum in a wider
 * type, and the fold that brings in the last rank divides it. A 16-bit float has too few digits
 * to be rounded at each step.
 */
#ifndef WEFT_AVERAGE_H
#define WEFT_AVERAGE_H

#include <linux/build_bug.h>
#include <linux/types.h>
#include <linux/weft.h>

/* The result, the left one and the right one */
#define WEFT_OPERANDS		3

#define WEFT_WEIGHT_BITS	12
static_assert(WEFT_MAX_RANKS <= 1 << WEFT_WEIGHT_BITS);

/* What the operands of a fold hold. */
struct weft_weights {
	u16 left;			/* how many ranks' inputs are in it */
	u16 right;			/* zero if there is no right operand */
	u8 widen[WEFT_OPERANDS];	/* zero, unless it is a wide sum */
};

/* A partial result is 1 << this times as wide as an element. */
static inline u8 weft_widening(u8 type, u8 reduction)
{
	if (reduction != WEFT_AVERAGE || type >= WEFT_F32)
		return 0;
	return type <= WEFT_U8 ? 2 : 1;
}

#endif
