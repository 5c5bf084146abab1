// SPDX-License-Identifier: GPL-2.0
#include "element.h"

const struct format formats[WEFT_F64 + 1] = {
	[WEFT_I8] = { 1, true, 0, 0 },	 [WEFT_U8] = { 1, false, 0, 0 },
	[WEFT_I32] = { 4, true, 0, 0 },	 [WEFT_U32] = { 4, false, 0, 0 },
	[WEFT_I64] = { 8, true, 0, 0 },	 [WEFT_U64] = { 8, false, 0, 0 },
	[WEFT_F16] = { 2, true, 5, 10 }, [WEFT_BF16] = { 2, true, 8, 7 },
	[WEFT_F32] = { 4, true, 8, 23 }, [WEFT_F64] = { 8, true, 11, 52 },
};

bool reduces(enum weft_type type, enum weft_reduction reduction)
{
	return !formats[type].exponent || reduction <= WEFT_AVERAGE;
}

static uint64_t noise(uint64_t key, unsigned int rank)
{
	uint64_t word = (key * 64 + rank + 1) * 0x9e3779b97f4a7c15;

	word = (word ^ word >> 29) * 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

/* Extends the element in the low end of @word, with its sign if it has one. */
static __int128 widen(const struct format *format, uint64_t word)
{
	unsigned int spare = 64 - 8 * format->width;

	if (format->is_signed)
		return (int64_t)(word << spare) >> spare;
	return word << spare >> spare;
}

static uint64_t integer_of(enum weft_reduction reduction, uint64_t key, unsigned int rank)
{
	/* Even factors would soon make it zero. */
	return noise(key, rank) | (reduction == WEFT_PRODUCT);
}

static uint64_t combine_integers(const struct format *format, enum weft_reduction reduction,
				 uint64_t a, uint64_t b)
{
	switch (reduction) {
	case WEFT_PRODUCT:
		return a * b;
	case WEFT_MIN:
		return widen(format, a) < widen(format, b) ? a : b;
	case WEFT_MAX:
		return widen(format, a) > widen(format, b) ? a : b;
	case WEFT_AND:
		return a & b;
	case WEFT_OR:
		return a | b;
	case WEFT_XOR:
		return a ^ b;
	default:
		return a + b;
	}
}

/* Eight of them stay within the 8 bits of a bfloat16 and the range of a float16. */
static double real_of(enum weft_reduction reduction, uint64_t key, unsigned int rank)
{
	static const double factors[] = { 1, -1, 2, -2, 0.5, -0.5, 3, -3 };
	uint64_t word = noise(key, rank);

	if (reduction == WEFT_PRODUCT)
		return factors[word % (rank < 4 ? 8 : 6)];
	return (int)(word % 63) - 31;
}

static double combine_reals(enum weft_reduction reduction, double a, double b)
{
	switch (reduction) {
	case WEFT_PRODUCT:
		return a * b;
	case WEFT_MIN:
		return a < b ? a : b;
	case WEFT_MAX:
		return a > b ? a : b;
	default:
		return a + b;
	}
}

/* Rounds to nearest even. The result must be normal or zero. */
static uint64_t narrow(const struct format *format, double value)
{
	uint64_t bias = (1U << (format->exponent - 1)) - 1;
	unsigned int drop = 52 - format->fraction;
	uint64_t bits, size;

	memcpy(&bits, &value, sizeof(bits));
	if (!drop || !bits)
		return bits;
	size = (bits & INT64_MAX) - ((1023 - bias) << 52);
	size += (1ULL << (drop - 1)) - 1 + (size >> drop & 1);
	return bits >> 63 << (8 * format->width - 1) | size >> drop;
}

uint64_t element_of(enum weft_type type, enum weft_reduction reduction, uint64_t key,
		    unsigned int rank)
{
	if (formats[type].exponent)
		return narrow(&formats[type], real_of(reduction, key, rank));
	return integer_of(reduction, key, rank);
}

static double reals_reduced(enum weft_reduction reduction, uint64_t key, unsigned int ranks)
{
	double value = real_of(reduction, key, 0);

	for (unsigned int rank = 1; rank < ranks; rank++)
		value = combine_reals(reduction, value, real_of(reduction, key, rank));
	return reduction == WEFT_AVERAGE ? value / ranks : value;
}

uint64_t element_reduced(enum weft_type type, enum weft_reduction reduction, uint64_t key,
			 unsigned int ranks)
{
	const struct format *format = &formats[type];
	uint64_t word = integer_of(reduction, key, 0);

	if (format->exponent)
		return narrow(format, reals_reduced(reduction, key, ranks));
	for (unsigned int rank = 1; rank < ranks; rank++)
		word = combine_integers(format, reduction, word, integer_of(reduction, key, rank));
	return reduction == WEFT_AVERAGE ? widen(format, word) / ranks : word;
}
