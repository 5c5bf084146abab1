/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reduction kernels, for whichever instruction set the including file is built with.
 * WEFT_KERNELS is their table.
 */
#ifndef WEFT_KERNELS_IMPL_H
#define WEFT_KERNELS_IMPL_H

#include "half.h"
#include "kernels.h"
#include "mean.h"
#include "simd.h"
#include "sum.h"

/* Defines a kernel that applies name_step() to whole arrays. */
#define DEFINE_KERNEL(name, bits)							\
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
DEFINE_KERNEL(name, bits)

/* Integers. Sums and products wrap, so the unsigned kernels serve signed types too. */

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

/* Wide sums are two's complement, and have room for a sign whatever the type. */
#define wide_32		u64
#define wide_64		unsigned __int128

static __always_inline s64 divide_32(wide_32 sum, s32 ranks)
{
	return (s64)sum / ranks;
}

/* Linux has no 128-bit division, so this is long division in two steps. */
static __always_inline u64 divide_64(wide_64 sum, u32 ranks)
{
	bool negative = sum >> 127;
	wide_64 size = negative ? -sum : sum;
	u64 high = size >> 32, low = (high % ranks) << 32 | (u32)size;
	u64 quotient = (high / ranks) << 32 | low / ranks;

	return negative ? -quotient : quotient;
}

#define DEFINE_INTEGER_EXTREME(name, bits, vector, op)					\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	vector x = (vector)a, y = (vector)b;						\
											\
	return choose((vu32)(x op y), a, b);						\
}											\
DEFINE_KERNEL(name, bits)

DEFINE_INTEGER_EXTREME(min_s8, 8, vs8, <)
DEFINE_INTEGER_EXTREME(max_s8, 8, vs8, >)
DEFINE_INTEGER_EXTREME(min_u8, 8, vu8, <)
DEFINE_INTEGER_EXTREME(max_u8, 8, vu8, >)
DEFINE_INTEGER_EXTREME(min_s32, 32, vs32, <)
DEFINE_INTEGER_EXTREME(max_s32, 32, vs32, >)
DEFINE_INTEGER_EXTREME(min_u32, 32, vu32, <)
DEFINE_INTEGER_EXTREME(max_u32, 32, vu32, >)
DEFINE_INTEGER_EXTREME(min_s64, 64, vs64, <)
DEFINE_INTEGER_EXTREME(max_s64, 64, vs64, >)
DEFINE_INTEGER_EXTREME(min_u64, 64, vu64, <)
DEFINE_INTEGER_EXTREME(max_u64, 64, vu64, >)

#define DEFINE_INTEGER_AVERAGE(type, bits)						\
static __always_inline wide_##bits term_##type(const void *at, size_t i, bool wide)	\
{											\
	return wide ? ((const wide_##bits *)at)[i] : (wide_##bits)((const type *)at)[i];	\
}											\
static void average_##type(void *to, const void *left, const void *right, size_t count,	\
			   struct weft_weights weights)					\
{											\
	for (size_t i = 0; i < count; i++) {						\
		wide_##bits sum = term_##type(left, i, weights.widen[1]);		\
											\
		if (weights.right)							\
			sum += term_##type(right, i, weights.widen[2]);			\
		if (weights.widen[0])							\
			((wide_##bits *)to)[i] = sum;					\
		else									\
			((type *)to)[i] = divide_##bits(sum, weights.left + weights.right);	\
	}										\
}

DEFINE_INTEGER_AVERAGE(s32, 32)
DEFINE_INTEGER_AVERAGE(u32, 32)
DEFINE_INTEGER_AVERAGE(s64, 64)
DEFINE_INTEGER_AVERAGE(u64, 64)

/* Defines an average kernel from read_type() and write_type(). */
#define DEFINE_FLOAT32_SUM(type, bits)							\
static void average_##type(void *to, const void *left, const void *right, size_t count,	\
			   struct weft_weights weights)					\
{											\
	sum_up(to, left, right, count, weights, (bits) / 8, read_##type, write_##type);	\
}

/* A quotient that is not whole is too far from a whole number for float32 to round it to one. */
#define DEFINE_BYTE_AVERAGE(type)							\
static __always_inline struct wide read_##type(const void *from)			\
{											\
	v##type##_half bytes;								\
	union words words;								\
											\
	__builtin_memcpy(&bytes, from, sizeof(bytes));					\
	words.both = convert(vu32_pair, convert(vs16, bytes));				\
	return (struct wide){ convert(vf32, (vs32)words.half[0]),			\
			      convert(vf32, (vs32)words.half[1]) };			\
}											\
static __always_inline void write_##type(void *to, struct wide v)			\
{											\
	vu32 whole = pack((vu32)convert(vs32, v.first), (vu32)convert(vs32, v.second));	\
	vu8_half bytes = convert(vu8_half, (vu16)whole);				\
											\
	__builtin_memcpy(to, &bytes, sizeof(bytes));					\
}											\
DEFINE_FLOAT32_SUM(type, 8)

DEFINE_BYTE_AVERAGE(s8)
DEFINE_BYTE_AVERAGE(u8)

/* Floats */

DEFINE_OPERATOR(sum_f32, 32, vf32, +)
DEFINE_OPERATOR(sum_f64, 64, vf64, +)
DEFINE_OPERATOR(product_f32, 32, vf32, *)
DEFINE_OPERATOR(product_f64, 64, vf64, *)

/* Through float32, which has so many more digits that rounding twice gives what once would. */
#define DEFINE_HALF_OPERATOR(name, widen, narrow, op)					\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	struct wide x = widen(a), y = widen(b);						\
											\
	return narrow(x.first op y.first, x.second op y.second);			\
}											\
DEFINE_KERNEL(name, 16)

DEFINE_HALF_OPERATOR(sum_f16, f16_widen, f16_narrow, +)
DEFINE_HALF_OPERATOR(sum_bf16, bf16_split, bf16_join, +)
DEFINE_HALF_OPERATOR(product_f16, f16_widen, f16_narrow, *)
DEFINE_HALF_OPERATOR(product_bf16, bf16_split, bf16_join, *)

/*
 * Minimum and maximum work on the bits, in the same way for every format. Compared as signed
 * integers, floats are in order, with -0 below +0, except that two negative floats are
 * reversed. A lane of all ones is a NaN.
 */
#define DEFINE_FLOAT_EXTREME(name, type, bits, op)					\
static __always_inline vu32 name##_step(vu32 a, vu32 b)					\
{											\
	vs##bits x = (vs##bits)a, y = (vs##bits)b;					\
	vu32 first = (vu32)(x op y) ^ (vu32)((x & y) < 0);				\
											\
	return choose(first, a, b) | is_nan_##type(a) | is_nan_##type(b);		\
}											\
DEFINE_KERNEL(name, bits)

/* The canonical NaN is positive and quiet, and has no payload. */
#define DEFINE_FLOAT(type, bits, infinity)						\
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
static void finish_##type(void *data, size_t count)					\
{											\
	combine(data, data, data, count * ((bits) / 8), one_nan_##type);		\
}

DEFINE_FLOAT(f16, 16, F16_INFINITY)
DEFINE_FLOAT(bf16, 16, BF16_INFINITY)
DEFINE_FLOAT(f32, 32, F32_INFINITY)
DEFINE_FLOAT(f64, 64, 0x7ff0000000000000LL)

#define DEFINE_HALF_AVERAGE(type)							\
static __always_inline struct wide read_##type(const void *from)			\
{											\
	return type##_widen(load(from));						\
}											\
static __always_inline void write_##type(void *to, struct wide v)			\
{											\
	store(to, one_nan_##type(type##_narrow(v.first, v.second), zeros));		\
}											\
DEFINE_FLOAT32_SUM(type, 16)

#define DEFINE_MEAN(type, bits)								\
static void average_##type(void *to, const void *left, const void *right, size_t count,	\
			   struct weft_weights weights)					\
{											\
	const struct factors by = mean_factors(weights);				\
											\
	weigh(to, left, right, count * ((bits) / 8), &by, type##_mean);			\
}

DEFINE_HALF_AVERAGE(f16)
DEFINE_HALF_AVERAGE(bf16)
DEFINE_MEAN(f32, 32)
DEFINE_MEAN(f64, 64)

#define INTEGER_ROW(type, bits) {							\
	[WEFT_SUM] = sum_##bits, [WEFT_PRODUCT] = product_##bits,			\
	[WEFT_MIN] = min_##type, [WEFT_MAX] = max_##type,				\
	[WEFT_AND] = and_##bits, [WEFT_OR] = or_##bits, [WEFT_XOR] = xor_##bits,	\
}

#define FLOAT_ROW(type) {								\
	[WEFT_SUM] = sum_##type, [WEFT_PRODUCT] = product_##type,			\
	[WEFT_MIN] = min_##type, [WEFT_MAX] = max_##type,				\
}

#define WEFT_KERNELS {									\
	.combine = {									\
		[WEFT_I8] = INTEGER_ROW(s8, 8), [WEFT_U8] = INTEGER_ROW(u8, 8),		\
		[WEFT_I32] = INTEGER_ROW(s32, 32), [WEFT_U32] = INTEGER_ROW(u32, 32),	\
		[WEFT_I64] = INTEGER_ROW(s64, 64), [WEFT_U64] = INTEGER_ROW(u64, 64),	\
		[WEFT_F16] = FLOAT_ROW(f16), [WEFT_BF16] = FLOAT_ROW(bf16),		\
		[WEFT_F32] = FLOAT_ROW(f32), [WEFT_F64] = FLOAT_ROW(f64),		\
	},										\
	.average = {									\
		[WEFT_I8] = average_s8, [WEFT_U8] = average_u8,				\
		[WEFT_I32] = average_s32, [WEFT_U32] = average_u32,			\
		[WEFT_I64] = average_s64, [WEFT_U64] = average_u64,			\
		[WEFT_F16] = average_f16, [WEFT_BF16] = average_bf16,			\
		[WEFT_F32] = average_f32, [WEFT_F64] = average_f64,			\
	},										\
	.finish = {									\
		[WEFT_F16] = finish_f16, [WEFT_BF16] = finish_bf16,			\
		[WEFT_F32] = finish_f32, [WEFT_F64] = finish_f64,			\
	},										\
}

#endif
