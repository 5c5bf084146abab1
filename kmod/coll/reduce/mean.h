/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The weighted mean of two vectors of float32 or float64. It is worked out with digits to spare and
 * then rounded, so it is exact whenever the type can hold it, and never leaves the operands' range.
 *
 * Every product that feeds an addition is exact. So a compiler that fuses the two changes no bit.
 */
#ifndef WEFT_MEAN_H
#define WEFT_MEAN_H

#include "average.h"
#include "simd.h"

#define F64_MAX		1.7976931348623157e308
#define F64_SIGN	0x8000000000000000ULL

/* @total is a reciprocal. */
static __always_inline struct factors mean_factors(struct weft_weights weights)
{
	return (struct factors){
		splat(vf64, (double)weights.left), splat(vf64, (double)weights.right),
		splat(vf64, 1.0 / (weights.left + weights.right)),
	};
}

/* float32 goes through float64, which takes two vectors. */
#define vf64_pair	pair_of(double)

union doubles {
	vf64_pair both;
	vf64 half[2];
};

static __always_inline vu32 f32_mean(vu32 a, vu32 b, const struct factors *by)
{
	union doubles x = { convert(vf64_pair, (vf32)a) };
	union doubles y = { convert(vf64_pair, (vf32)b) };
	vf64 left = (vf64)by->left, right = (vf64)by->right, total = (vf64)by->total;

	x.half[0] = (x.half[0] * left + y.half[0] * right) * total;
	x.half[1] = (x.half[1] * left + y.half[1] * right) * total;
	return (vu32)convert(vf32, x.both);
}

/* Keep so few leading digits of @v that a product with a weight is exact. */
static __always_inline vf64 f64_head(vf64 v)
{
	return (vf64)((vu64)v & (~0ULL << WEFT_WEIGHT_BITS));
}

/* What @sum, which is @x + @y, has lost by rounding: Knuth's two-sum. */
static __always_inline vf64 f64_lost(vf64 x, vf64 y, vf64 sum)
{
	vf64 kept = sum - x;

	return (x - (sum - kept)) + (y - kept);
}

/*
 * float64 has no wider type. So the sum is kept in two parts, and a short quotient is corrected
 * by its remainder. The operands must be small enough for the sum to be finite.
 */
static __always_inline vf64 f64_mean_in_range(vf64 a, vf64 b, const struct factors *by)
{
	vf64 left = (vf64)by->left, right = (vf64)by->right, total = left + right;
	vf64 x = f64_head(a) * left, y = f64_head(b) * right, high = x + y;
	vf64 low = (a - f64_head(a)) * left + (b - f64_head(b)) * right + f64_lost(x, y, high);
	vf64 sum = high + low, quotient = f64_head(sum * (vf64)by->total);

	return quotient + (sum - quotient * total + f64_lost(high, low, sum)) / total;
}

static __always_inline vu32 f64_mean(vu32 a, vu32 b, const struct factors *by)
{
	const double room = 2 << WEFT_WEIGHT_BITS;
	vf64 a_size = (vf64)((vu64)a & ~F64_SIGN), b_size = (vf64)((vu64)b & ~F64_SIGN);
	vu32 finite = (vu32)(a_size <= F64_MAX) & (vu32)(b_size <= F64_MAX);
	/* Only large pairs are scaled down, since a subnormal would lose digits. */
	vu32 large = (vu32)(a_size + b_size > F64_MAX / room);
	vf64 down = (vf64)choose(large, splat(vf64, 1 / room), splat(vf64, 1.0));
	vf64 up = (vf64)choose(large, splat(vf64, room), splat(vf64, 1.0));
	vf64 mean = f64_mean_in_range((vf64)a * down, (vf64)b * down, by) * up;
	/* The parts of -0 add up to +0. */
	vu64 sign = (vu64)a & (vu64)b & F64_SIGN;

	return choose(finite, (vu32)((vu64)mean | sign), (vu32)((vf64)a + (vf64)b));
}

#endif
