/* SPDX-License-Identifier: MIT */
/*
 * What a reduction must give, one element at a time. An element is its bits, in the low end of a
 * word. Floats are worked out as doubles, and rounded by libm.
 */
#ifndef SELFTESTS_REFERENCE_H
#define SELFTESTS_REFERENCE_H

#include <assert.h>
#include <linux/weft.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct format {
	const char *name;
	enum weft_type type;
	int bits;
	bool is_signed;
	int fraction; /* bits of it; none in an integer */
};

static const struct format formats[] = {
	{ "i8", WEFT_I8, 8, true, 0 },	   { "u8", WEFT_U8, 8, false, 0 },
	{ "i32", WEFT_I32, 32, true, 0 },  { "u32", WEFT_U32, 32, false, 0 },
	{ "i64", WEFT_I64, 64, true, 0 },  { "u64", WEFT_U64, 64, false, 0 },
	{ "f16", WEFT_F16, 16, true, 10 }, { "bf16", WEFT_BF16, 16, true, 7 },
	{ "f32", WEFT_F32, 32, true, 23 }, { "f64", WEFT_F64, 64, true, 52 },
};

static inline const struct format *format_of(enum weft_type type)
{
	return &formats[type - WEFT_I8];
}

static inline uint64_t sign_bit(const struct format *f)
{
	return 1ULL << (f->bits - 1);
}

static inline uint64_t wrap(const struct format *f, uint64_t x)
{
	return x & (2 * sign_bit(f) - 1);
}

static inline uint64_t least_normal(const struct format *f)
{
	return 1ULL << f->fraction;
}

static inline uint64_t infinity(const struct format *f)
{
	return sign_bit(f) - least_normal(f);
}

static inline int bias(const struct format *f)
{
	return infinity(f) >> (f->fraction + 1);
}

static inline bool is_nan(const struct format *f, uint64_t x)
{
	return f->fraction && (x & ~sign_bit(f)) > infinity(f);
}

static inline double decode(const struct format *f, uint64_t x)
{
	uint64_t size = x & ~sign_bit(f), digits = size % least_normal(f);
	int exponent = size / least_normal(f);
	double value;

	if (size >= infinity(f))
		value = digits ? NAN : INFINITY;
	else if (exponent)
		value = ldexp(digits + least_normal(f), exponent - bias(f) - f->fraction);
	else
		value = ldexp(digits, 1 - bias(f) - f->fraction);
	return x & sign_bit(f) ? -value : value;
}

static inline uint64_t encode(const struct format *f, double value)
{
	uint64_t sign = signbit(value) ? sign_bit(f) : 0;
	int exponent = ilogb(value);

	if (isnan(value))
		return infinity(f) + least_normal(f) / 2;
	if (exponent > bias(f))
		return sign + infinity(f);
	if (exponent < 1 - bias(f))
		exponent = 1 - bias(f);
	return sign + (exponent + bias(f) - 1) * least_normal(f) +
	       llrint(ldexp(fabs(value), f->fraction - exponent));
}

static inline double float_result(enum weft_reduction op, double x, double y)
{
	if (op == WEFT_SUM)
		return x + y;
	if (op == WEFT_PRODUCT)
		return x * y;
	if (isnan(x) || isnan(y))
		return NAN;
	return (x == y ? signbit(x) != 0 : x < y) == (op == WEFT_MIN) ? x : y;
}

static inline int64_t sign_extend(const struct format *f, uint64_t x)
{
	return (int64_t)((x ^ sign_bit(f)) - sign_bit(f));
}

static inline bool is_less(const struct format *f, uint64_t a, uint64_t b)
{
	return f->is_signed ? sign_extend(f, a) < sign_extend(f, b) : a < b;
}

static inline uint64_t expect_combine(const struct format *f, enum weft_reduction op, uint64_t a,
				      uint64_t b)
{
	if (f->fraction)
		return encode(f, float_result(op, decode(f, a), decode(f, b)));
	switch (op) {
	case WEFT_PRODUCT:
		return wrap(f, a * b);
	case WEFT_MIN:
		return is_less(f, a, b) ? a : b;
	case WEFT_MAX:
		return is_less(f, b, a) ? a : b;
	case WEFT_AND:
		return a & b;
	case WEFT_OR:
		return a | b;
	case WEFT_XOR:
		return a ^ b;
	default:
		return wrap(f, a + b);
	}
}

/* The sum of @count integers over @ranks, which are no fewer. Each is divided first, so it fits. */
static inline uint64_t expect_quotient(const struct format *f, const uint64_t *terms, int count,
				       int ranks)
{
	uint64_t whole = 0;
	int64_t rest = 0;

	assert(count > 0 && count <= ranks);
	for (int i = 0; i < count; i++) {
		whole += f->is_signed ? (uint64_t)(sign_extend(f, terms[i]) / ranks) :
					terms[i] / ranks;
		rest += f->is_signed ? sign_extend(f, terms[i]) % ranks :
				       (int64_t)(terms[i] % ranks);
	}
	whole += rest / ranks;
	rest %= ranks;
	if (f->is_signed && whole && rest && ((int64_t)whole < 0) != (rest < 0))
		whole += rest < 0 ? -1 : 1;
	return wrap(f, whole);
}

/* The distance between the floats around @value */
static inline double ulp_at(const struct format *f, double value)
{
	int exponent = ilogb(value);

	return ldexp(1, (exponent < 1 - bias(f) ? 1 - bias(f) : exponent) - f->fraction);
}

#endif /* SELFTESTS_REFERENCE_H */
