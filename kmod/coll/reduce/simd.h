/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Vectors as wide as the compiler's flags allow, and the two ways to walk memory with them.
 * Only for files that are built with the vector unit on.
 */
#ifndef WEFT_SIMD_H
#define WEFT_SIMD_H

#include <linux/compiler.h>
#include <linux/types.h>

#ifdef __AVX2__
#define VECTOR_BYTES	32
#else
#define VECTOR_BYTES	16
#endif

#ifdef __CHECKER__
/* Sparse knows no vectors, so it checks one lane. */
#define vector_of(type)		typeof(type)
#define half_of(type)		typeof(type)
#define pair_of(type)		typeof(type)
#define convert(type, v)	((type)(v))
#else
#define vector_of(type)		typeof(type __attribute__((__vector_size__(VECTOR_BYTES))))
#define half_of(type)		typeof(type __attribute__((__vector_size__(VECTOR_BYTES / 2))))
#define pair_of(type)		typeof(type __attribute__((__vector_size__(2 * VECTOR_BYTES))))
#define convert(type, v)	__builtin_convertvector(v, type)
#endif

/*
 * A cast between these keeps the bits; convert() keeps the values. Elements of any type travel
 * between functions as a vu32.
 */
#define vs8	vector_of(s8)
#define vu8	vector_of(u8)
#define vs16	vector_of(s16)
#define vu16	vector_of(u16)
#define vs32	vector_of(s32)
#define vu32	vector_of(u32)
#define vs64	vector_of(s64)
#define vu64	vector_of(u64)
#define vf32	vector_of(float)
#define vf64	vector_of(double)

#define vs8_half	half_of(s8)
#define vu8_half	half_of(u8)

static const vu32 zeros;

/* A @vector with @value in each lane */
#define splat(vector, value)	((vu32)((vector)zeros + (value)))

struct unaligned {
	vu32 v;
} __packed __attribute__((__may_alias__));

/* Each lane of @mask is all ones or all zeros, as a comparison leaves it. */
static __always_inline vu32 choose(vu32 mask, vu32 yes, vu32 no)
{
	return (mask & yes) | (~mask & no);
}

static __always_inline vu32 load(const void *from)
{
	return ((const struct unaligned *)from)->v;
}

static __always_inline void store(void *to, vu32 v)
{
	((struct unaligned *)to)->v = v;
}

/* The end of an array takes the same step as the rest, padded with zeros. */
static noinline vu32 load_end(const void *from, size_t len)
{
	u8 padded[VECTOR_BYTES] = {};

	__builtin_memcpy(padded, from, len);
	return load(padded);
}

static noinline void store_end(void *to, vu32 v, size_t len)
{
	__builtin_memcpy(to, &v, len);
}

/* to[i] = step(left[i], right[i]), for @len bytes */
static __always_inline void combine(void *to, const void *left, const void *right, size_t len,
				    vu32 (*step)(vu32, vu32))
{
	size_t rest = len % VECTOR_BYTES, at;

	for (at = 0; at < len - rest; at += VECTOR_BYTES)
		store(to + at, step(load(left + at), load(right + at)));
	if (rest)
		store_end(to + at, step(load_end(left + at, rest), load_end(right + at, rest)),
			  rest);
}

/* An average's weights, in each lane */
struct factors {
	vu32 left, right, total;
};

/* to[i] = step(left[i], right[i], factors), for @len bytes */
static __always_inline void weigh(void *to, const void *left, const void *right, size_t len,
				  const struct factors *factors,
				  vu32 (*step)(vu32, vu32, const struct factors *))
{
	size_t rest = len % VECTOR_BYTES, at;

	for (at = 0; at < len - rest; at += VECTOR_BYTES)
		store(to + at, step(load(left + at), load(right + at), factors));
	if (rest)
		store_end(to + at,
			  step(load_end(left + at, rest), load_end(right + at, rest), factors),
			  rest);
}

#endif
