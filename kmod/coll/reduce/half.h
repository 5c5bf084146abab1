/* SPDX-License-Identifier: GPL-2.0 */
/*
 * float16 and bfloat16, to and from float32. A vector of them widens into two, in the order of
 * its lanes. Narrowing rounds to nearest even.
 */
#ifndef WEFT_HALF_H
#define WEFT_HALF_H

#include "simd.h"

#define F16_INFINITY	0x7c00
#define BF16_INFINITY	0x7f80
#define F32_INFINITY	0x7f800000

struct wide {
	vf32 first, second;
};

#define vu32_pair	pair_of(u32)

/* A vector of 16-bit lanes, each extended to 32 bits */
union words {
	vu32_pair both;
	vu32 half[2];
};

static __always_inline union words unpack(vu32 v)
{
	return (union words){ convert(vu32_pair, (vu16)v) };
}

static __always_inline vu32 pack(vu32 first, vu32 second)
{
	union words words = { .half = { first, second } };

	return (vu32)convert(vu16, words.both);
}

/* Shift right, to nearest even. A carry out of a fraction raises the exponent, as it should. */
static __always_inline vu32 round_off(vu32 v, int bits)
{
	return (v + ((1U << (bits - 1)) - 1) + ((v >> bits) & 1)) >> bits;
}

static __always_inline struct wide bf16_widen(vu32 v)
{
	union words words = unpack(v);

	return (struct wide){ (vf32)(words.half[0] << 16), (vf32)(words.half[1] << 16) };
}

/* A NaN survives: arithmetic on widened values gives none with a payload in its low half. */
static __always_inline vu32 bf16_narrow(vf32 first, vf32 second)
{
	return pack(round_off((vu32)first, 16), round_off((vu32)second, 16));
}

/* Even lanes and odd lanes: cheaper, where the wide values are never stored. */
static __always_inline struct wide bf16_split(vu32 v)
{
	return (struct wide){ (vf32)(v << 16), (vf32)(v & 0xffff0000) };
}

static __always_inline vu32 bf16_join(vf32 even, vf32 odd)
{
	return round_off((vu32)even, 16) | round_off((vu32)odd, 16) << 16;
}

/* The compilers have no builtins in common for these instructions. */
#if defined(__AVX2__) && defined(__F16C__)

static __always_inline struct wide f16_widen(vu32 v)
{
	struct wide wide;

	asm("vcvtph2ps %x1, %0" : "=x" (wide.first) : "x" (v));
	asm("vextracti128 $1, %1, %x0; vcvtph2ps %x0, %0" : "=x" (wide.second) : "x" (v));
	return wide;
}

static __always_inline vu32 f16_narrow(vf32 first, vf32 second)
{
	vu32 low, high, v;

	asm("vcvtps2ph $0, %1, %x0" : "=x" (low) : "x" (first));
	asm("vcvtps2ph $0, %1, %x0" : "=x" (high) : "x" (second));
	asm("vinserti128 $1, %x2, %1, %0" : "=x" (v) : "x" (low), "x" (high));
	return v;
}

#elif defined(__aarch64__)

static __always_inline struct wide f16_widen(vu32 v)
{
	struct wide wide;

	asm("fcvtl %0.4s, %1.4h" : "=w" (wide.first) : "w" (v));
	asm("fcvtl2 %0.4s, %1.8h" : "=w" (wide.second) : "w" (v));
	return wide;
}

static __always_inline vu32 f16_narrow(vf32 first, vf32 second)
{
	vu32 v;

	asm("fcvtn %0.4h, %1.4s" : "=w" (v) : "w" (first));
	asm("fcvtn2 %0.8h, %1.4s" : "+w" (v) : "w" (second));
	return v;
}

#else

/* Between the two formats: how many more fraction bits, and how much more exponent bias */
#define F16_SHIFT	13
#define F16_REBIAS	((127 - 15) << 23)

/* Converts the low half of each lane. */
static __always_inline vf32 f16_to_f32(vu32 v)
{
	vs32 size = (vs32)(v & 0x7fff);
	vu32 normal = ((vu32)size << F16_SHIFT) + F16_REBIAS;
	vu32 subnormal = (vu32)(convert(vf32, size) / (float)(1 << 24));
	vu32 special = (vu32)(size >= F16_INFINITY) & F32_INFINITY;

	return (vf32)(choose((vu32)(size < 0x400), subnormal, normal) | special |
		      (v & 0x8000) << 16);
}

static __always_inline vu32 f32_to_f16(vf32 v)
{
	vs32 size = (vs32)v & 0x7fffffff;
	vu32 normal = round_off((vu32)size - F16_REBIAS, F16_SHIFT);
	/* The last place of 0.5 is worth 2^-24, as a subnormal's is, so the addition rounds. */
	vu32 subnormal = (vu32)((vf32)size + 0.5f) & 0x7ff;
	vu32 special = F16_INFINITY | ((vu32)(size > F32_INFINITY) & 0x200);
	vu32 finite = choose((vu32)(size < F16_REBIAS + (0x400 << F16_SHIFT)), subnormal, normal);

	return choose((vu32)(size < F16_REBIAS + (F16_INFINITY << F16_SHIFT)), finite, special) |
	       ((vu32)v >> 16 & 0x8000);
}

static __always_inline struct wide f16_widen(vu32 v)
{
	union words words = unpack(v);

	return (struct wide){ f16_to_f32(words.half[0]), f16_to_f32(words.half[1]) };
}

static __always_inline vu32 f16_narrow(vf32 first, vf32 second)
{
	return pack(f32_to_f16(first), f32_to_f16(second));
}

#endif
#endif
