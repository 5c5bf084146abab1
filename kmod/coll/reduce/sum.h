/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wide sums of 8 and 16-bit types, which are float32 and lie in the order of the elements.
 *
 * bfloat16 has the range of float32, so each input is scaled down by the most ranks there can be.
 * Even the least subnormal keeps its bits, so a compiler that fuses the scaling with the addition
 * changes nothing. A sum of 8-bit integers or of equal inputs needs at most 23 digits, and is
 * exact. Any other sum of one sign is off by less than half the last place of a float16.
 */
#ifndef WEFT_SUM_H
#define WEFT_SUM_H

#include "average.h"
#include "half.h"

#define SUM_SCALE	(1.0f / (1 << WEFT_WEIGHT_BITS))
/* The elements in a struct wide */
#define SUM_STEP	(2 * VECTOR_BYTES / sizeof(float))

/* These convert SUM_STEP elements. */
typedef struct wide (*sum_read_fn)(const void *from);
typedef void (*sum_write_fn)(void *to, struct wide values);

static __always_inline struct wide sum_term(const void *at, bool is_wide, sum_read_fn read)
{
	struct wide input;

	if (is_wide)
		return (struct wide){ (vf32)load(at), (vf32)load(at + VECTOR_BYTES) };
	input = read(at);
	return (struct wide){ input.first * SUM_SCALE, input.second * SUM_SCALE };
}

static __always_inline void sum_step(void *to, const void *left, const void *right,
				     struct weft_weights weights, sum_read_fn read,
				     sum_write_fn write)
{
	const float divisor = (weights.left + weights.right) * SUM_SCALE;
	struct wide sum = sum_term(left, weights.widen[1], read), more;

	if (weights.right) {
		more = sum_term(right, weights.widen[2], read);
		sum = (struct wide){ sum.first + more.first, sum.second + more.second };
	}
	if (weights.widen[0]) {
		store(to, (vu32)sum.first);
		store(to + VECTOR_BYTES, (vu32)sum.second);
	} else {
		/* A product with the reciprocal could fall just short of a whole number. */
		write(to, (struct wide){ sum.first / divisor, sum.second / divisor });
	}
}

/* The body of an average kernel, for elements of @width bytes */
static __always_inline void sum_up(void *to, const void *left, const void *right, size_t count,
				   struct weft_weights weights, size_t width, sum_read_fn read,
				   sum_write_fn write)
{
	const size_t to_width = width << weights.widen[0], left_width = width << weights.widen[1];
	const size_t right_width = weights.right ? width << weights.widen[2] : 0;

	if (!weights.right)
		right = left;
	for (; count >= SUM_STEP; count -= SUM_STEP) {
		sum_step(to, left, right, weights, read, write);
		to += SUM_STEP * to_width;
		left += SUM_STEP * left_width;
		right += SUM_STEP * right_width;
	}
	if (count) {
		u8 padded[2][2 * VECTOR_BYTES] = {};

		__builtin_memcpy(padded[0], left, count * left_width);
		__builtin_memcpy(padded[1], right, count * right_width);
		sum_step(padded[0], padded[0], padded[1], weights, read, write);
		__builtin_memcpy(to, padded[0], count * to_width);
	}
}

#endif
