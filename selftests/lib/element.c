// SPDX-License-Identifier: GPL-2.0
#include "element.h"
#include "hub.h"

bool reduces(enum weft_type type, enum weft_reduction reduction)
{
	return !format_of(type)->fraction || reduction <= WEFT_AVERAGE;
}

static uint64_t noise(uint64_t key, unsigned int rank)
{
	uint64_t word = (key * 64 + rank + 1) * 0x9e3779b97f4a7c15;

	word = (word ^ word >> 29) * 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

static uint64_t integer_of(enum weft_reduction reduction, uint64_t key, unsigned int rank)
{
	/* Even factors would soon make it zero. */
	return noise(key, rank) | (reduction == WEFT_PRODUCT);
}

/* Eight of them stay within the 8 bits of a bfloat16 and the range of a float16. */
static double real_of(enum weft_reduction reduction, uint64_t key, unsigned int rank)
{
	static const double factors[] = { 1, -1, 2, -2, 0.5, -0.5, 3, -3 };
	uint64_t word = noise(key, rank);

	if (reduction == WEFT_PRODUCT)
		return factors[word % (rank < 4 ? 8 : 6)];
	/*
	 * One rank stands out by 3 * 5 * 7. So the mean of any of eight ranks is a whole number of
	 * eighths, and small enough for a bfloat16 to hold it.
	 */
	if (reduction == WEFT_AVERAGE)
		return (int)(noise(key, 0) % 33) - 16 + (rank == key % 8 ? 105 : 0);
	return (int)(word % 63) - 31;
}

uint64_t element_of(enum weft_type type, enum weft_reduction reduction, uint64_t key,
		    unsigned int rank)
{
	const struct format *format = format_of(type);

	if (format->fraction)
		return encode(format, real_of(reduction, key, rank));
	return wrap(format, integer_of(reduction, key, rank));
}

static uint64_t element_averaged(enum weft_type type, uint64_t key, unsigned int ranks)
{
	const struct format *format = format_of(type);
	uint64_t terms[MAX_RANKS];
	double sum = 0;

	for (unsigned int rank = 0; rank < ranks; rank++)
		terms[rank] = element_of(type, WEFT_AVERAGE, key, rank);
	if (!format->fraction)
		return expect_quotient(format, terms, ranks, ranks);
	for (unsigned int rank = 0; rank < ranks; rank++)
		sum += decode(format, terms[rank]);
	return encode(format, sum / ranks);
}

uint64_t element_reduced(enum weft_type type, enum weft_reduction reduction, uint64_t key,
			 unsigned int ranks)
{
	const struct format *format = format_of(type);
	uint64_t word = element_of(type, reduction, key, 0);

	if (reduction == WEFT_AVERAGE)
		return element_averaged(type, key, ranks);
	for (unsigned int rank = 1; rank < ranks; rank++)
		word = expect_combine(format, reduction, word,
				      element_of(type, reduction, key, rank));
	return word;
}
