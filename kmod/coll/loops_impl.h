/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reduction loops, for whichever instruction set the including file is built with.
 * WEFT_LOOPS is their table.
 */
#ifndef WEFT_LOOPS_IMPL_H
#define WEFT_LOOPS_IMPL_H

#include <linux/build_bug.h>

#include "half.h"
#include "loops.h"
#include "simd.h"

/* Makes a loop of name_step(). */
#define DEFINE_LOOP(name, bits)								\
static void name(void *to, const void *left, const void *right, size_t count)		\
{											\
	combine(to, left, right, count * ((bits) / 8), name##_step);			\
}

#define DEFINE_OPERATOR(name, bits, vector, op)						\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	vector x = (vector)a, y = (vector)b;						\
											\
	return (vu32)(x op y);								\
}											\
DEFINE_LOOP(name, bits)

/* Integers. Sums and products wrap, so the unsigned loops serve both kinds. */

DEFINE_OPERATOR(sum_8, 8, vu8, +)
DEFINE_OPERATOR(sum_32, 32, vu32, +)
DEFINE_OPERATOR(sum_64, 64, vu64, +)
DEFINE_OPERATOR(product_8, 8, vu8, *)
DEFINE_OPERATOR(product_32, 32, vu32, *)
DEFINE_OPERATOR(product_64, 64, vu64, *)
DEFINE_OPERATOR(and_8, 8, vu32, &)
DEFINE_OPERATOR(and_32, 32, vu32, &)
DEFINE_OPERATOR(and_64, 64, vu32, &)
DEFINE_OPERATOR(or_8, 8, vu32, |)
DEFINE_OPERATOR(or_32, 32, vu32, |)
DEFINE_OPERATOR(or_64, 64, vu32, |)
DEFINE_OPERATOR(xor_8, 8, vu32, ^)
DEFINE_OPERATOR(xor_32, 32, vu32, ^)
DEFINE_OPERATOR(xor_64, 64, vu32, ^)

/* No vector unit divides integers, but a byte's quotient as a float has the right whole part. */
static __always_inline vu32 divide_bytes(vu32 v, vf32 divisor, bool is_signed)
{
	vu32 quotients = zeros;
	int shift;

	for (shift = 0; shift < 32; shift += 8) {
		vu32 top = v << (24 - shift);
		vs32 byte = is_signed ? (vs32)top >> 24 : (vs32)(top >> 24);

		quotients |= ((vu32)convert(vs32, convert(vf32, byte) / divisor) & 0xff) << shift;
	}
	return quotients;
}

#define DEFINE_INTEGER_EXTREME(name, bits, vector, op)					\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	vector x = (vector)a, y = (vector)b;						\
											\
	return choose((vu32)(x op y), a, b);						\
}											\
DEFINE_LOOP(name, bits)

#define DEFINE_INTEGER(type, bits, is_signed)						\
DEFINE_INTEGER_EXTREME(min_##type, bits, v##type, <)					\
DEFINE_INTEGER_EXTREME(max_##type, bits, v##type, >)					\
static __always_inline vu32 divide_bytes_##type(vu32 v, vu32 divisor)			\
{											\
	return divide_bytes(v, (vf32)divisor, is_signed);				\
}											\
static void finish_##type(void *data, size_t count, u32 ranks)				\
{											\
	size_t i;									\
											\
	if (ranks == 1)									\
		return;									\
	if ((bits) == 8)								\
		apply(data, splat(vf32, (float)ranks), count, divide_bytes_##type);	\
	else										\
		for (i = 0; i < count; i++)						\
			((type *)data)[i] /= (type)ranks;				\
}

DEFINE_INTEGER(s8, 8, true)
DEFINE_INTEGER(u8, 8, false)
DEFINE_INTEGER(s32, 32, true)
DEFINE_INTEGER(u32, 32, false)
DEFINE_INTEGER(s64, 64, true)
DEFINE_INTEGER(u64, 64, false)

/* Floats */

#define DEFINE_ARITHMETIC(type, bits)							\
DEFINE_OPERATOR(sum_##type, bits, v##type, +)						\
DEFINE_OPERATOR(product_##type, bits, v##type, *)					\
static __always_inline vu32 divide_##type(vu32 v, vu32 divisor)				\
{											\
	return (vu32)((v##type)v / (v##type)divisor);					\
}

/*
 * Through float32, which has so many more digits that rounding twice gives what rounding once
 * would. For float16's quotients that holds for divisors of up to 12 bits.
 */
static_assert(WEFT_MAX_RANKS <= 1 << 12);

#define DEFINE_HALF_OPERATOR(name, type, op)						\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	struct wide x = type##_widen(a), y = type##_widen(b);				\
											\
	return type##_narrow(x.first op y.first, x.second op y.second);			\
}											\
DEFINE_LOOP(name, 16)

#define DEFINE_HALF_ARITHMETIC(type)							\
DEFINE_HALF_OPERATOR(sum_##type, type, +)						\
DEFINE_HALF_OPERATOR(product_##type, type, *)						\
static __always_inline vu32 divide_##type(vu32 v, vu32 divisor)				\
{											\
	struct wide x = type##_widen(v);						\
											\
	return type##_narrow(x.first / (vf32)divisor, x.second / (vf32)divisor);	\
}

DEFINE_HALF_ARITHMETIC(f16)
DEFINE_HALF_ARITHMETIC(bf16)
DEFINE_ARITHMETIC(f32, 32)
DEFINE_ARITHMETIC(f64, 64)

/*
 * The rest works on the bits, in the same way for every format. As signed integers floats are in
 * order, with -0 below +0, except that two negative ones are reversed. A lane of ones is a NaN.
 */
#define DEFINE_FLOAT_EXTREME(name, type, bits, op)					\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	vs##bits x = (vs##bits)a, y = (vs##bits)b;					\
	vu32 first = (vu32)(x op y) ^ (vu32)((x & y) < 0);				\
											\
	return choose(first, a, b) | is_nan_##type(a) | is_nan_##type(b);		\
}											\
DEFINE_LOOP(name, bits)

/* The one NaN is positive and quiet, and has no payload. @real is what @type is divided in. */
#define DEFINE_FLOAT(type, bits, infinity, real)					\
static __always_inline vu32 is_nan_##type(vu32 v)					\
{											\
	return (vu32)(((vs##bits)v & (s##bits)((u##bits)~0ULL >> 1)) > (infinity));	\
}											\
DEFINE_FLOAT_EXTREME(min_##type, type, bits, <)						\
DEFINE_FLOAT_EXTREME(max_##type, type, bits, >)						\
static __always_inline vu32 one_nan_##type(vu32 v, vu32 unused)				\
{											\
	vu32 quiet = splat(vs##bits, (infinity) | (infinity) >> 1);			\
											\
	return choose(is_nan_##type(v), quiet, v);					\
}											\
static __always_inline vu32 average_##type(vu32 v, vu32 divisor)			\
{											\
	return one_nan_##type(divide_##type(v, divisor), divisor);			\
}											\
static void finish_##type(void *data, size_t count, u32 ranks)				\
{											\
	size_t len = count * ((bits) / 8);						\
											\
	if (ranks == 1)									\
		apply(data, zeros, len, one_nan_##type);				\
	else										\
		apply(data, splat(vector_of(real), (real)ranks), len, average_##type);	\
}

DEFINE_FLOAT(f16, 16, F16_INFINITY, float)
DEFINE_FLOAT(bf16, 16, BF16_INFINITY, float)
DEFINE_FLOAT(f32, 32, F32_INFINITY, float)
DEFINE_FLOAT(f64, 64, 0x7ff0000000000000LL, double)

#define INTEGER_ROW(type, bits) {							\
	[WEFT_SUM] = sum_##bits, [WEFT_AVERAGE] = sum_##bits,				\
	[WEFT_PRODUCT] = product_##bits,						\
	[WEFT_MIN] = min_##type, [WEFT_MAX] = max_##type,				\
	[WEFT_AND] = and_##bits, [WEFT_OR] = or_##bits, [WEFT_XOR] = xor_##bits,	\
}

#define FLOAT_ROW(type) {								\
	[WEFT_SUM] = sum_##type, [WEFT_AVERAGE] = sum_##type,				\
	[WEFT_PRODUCT] = product_##type,						\
	[WEFT_MIN] = min_##type, [WEFT_MAX] = max_##type,				\
}

#define WEFT_LOOPS {									\
	.combine = {									\
		[WEFT_I8] = INTEGER_ROW(s8, 8), [WEFT_U8] = INTEGER_ROW(u8, 8),		\
		[WEFT_I32] = INTEGER_ROW(s32, 32), [WEFT_U32] = INTEGER_ROW(u32, 32),	\
		[WEFT_I64] = INTEGER_ROW(s64, 64), [WEFT_U64] = INTEGER_ROW(u64, 64),	\
		[WEFT_F16] = FLOAT_ROW(f16), [WEFT_BF16] = FLOAT_ROW(bf16),		\
		[WEFT_F32] = FLOAT_ROW(f32), [WEFT_F64] = FLOAT_ROW(f64),		\
	},										\
	.finish = {									\
		[WEFT_I8] = finish_s8, [WEFT_U8] = finish_u8,				\
		[WEFT_I32] = finish_s32, [WEFT_U32] = finish_u32,			\
		[WEFT_I64] = finish_s64, [WEFT_U64] = finish_u64,			\
		[WEFT_F16] = finish_f16, [WEFT_BF16] = finish_bf16,			\
		[WEFT_F32] = finish_f32, [WEFT_F64] = finish_f64,			\
	},										\
}

#endif
