// SPDX-License-Identifier: MIT
/* Inputs that any rank can compute, and the results that they must give. */
#include <math.h>
#include <string.h>

#include "bench/collective.h"

/* A block repeats after this many elements: a prime, so that a misplaced slice shows. */
#define PERIOD 1021
/* A sum or product of this many small terms is exact in any order, even in bfloat16. */
#define FLOAT_TERMS 8
#define LARGEST_TERM 32

static uint64_t noise(unsigned int rank, unsigned int block, unsigned int index)
{
	uint64_t bits = (((uint64_t)rank * WEFT_MAX_RANKS + block) * PERIOD + index + 1);

	for (int round = 0; round < 2; round++) {
		bits *= 0x9e3779b97f4a7c15ULL;
		bits ^= bits >> 32;
	}
	return bits;
}

/* What an integer element keeps of @bits, extended to 64 again. */
static uint64_t wrap(const struct element *element, uint64_t bits)
{
	unsigned int spare = 64 - 8 * element->size;

	if (element->is_signed)
		return (int64_t)(bits << spare) >> spare;
	return bits << spare >> spare;
}

/* One rank's share of a reduction: a whole number, also for floats. */
static uint64_t term(const struct trial *trial, unsigned int rank, unsigned int block,
		     unsigned int index)
{
	bool neutral = (rank + index) % trial->ranks >= FLOAT_TERMS;
	bool product = trial->reduction == WEFT_PRODUCT;
	uint64_t bits = noise(rank, block, index), magnitude;

	if (!trial->element->is_float)
		return wrap(trial->element, bits | product);
	if (neutral)
		return product;
	magnitude = 1 + bits % (product ? 2 : LARGEST_TERM);
	return bits >> 63 ? -magnitude : magnitude;
}

static uint64_t combine(const struct trial *trial, uint64_t a, uint64_t b)
{
	bool less = trial->element->is_signed ? (int64_t)a < (int64_t)b : a < b;

	switch (trial->reduction) {
	case WEFT_PRODUCT:
		return a * b;
	case WEFT_MIN:
		return less ? a : b;
	case WEFT_MAX:
		return less ? b : a;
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

/* Drop @count bits, rounding to nearest even. */
static uint32_t round_off(uint32_t bits, unsigned int count)
{
	return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/* @value is zero, or normal in every type. */
static uint64_t float_bits(enum weft_type type, double value)
{
	float single = (float)value;
	uint64_t wide;
	uint32_t bits;

	memcpy(&wide, &value, sizeof(wide));
	memcpy(&bits, &single, sizeof(bits));
	if (type == WEFT_BF16)
		return round_off(bits, 16);
	if (type == WEFT_F16 && bits)
		return bits >> 31 << 15 | round_off((bits & INT32_MAX) - ((127 - 15) << 23), 13);
	return type == WEFT_F64 ? wide : bits;
}

/* The reverse, for float32 and float64 */
static double float_value(enum weft_type type, uint64_t bits)
{
	uint32_t narrow = bits;
	double value;
	float single;

	memcpy(&value, &bits, sizeof(value));
	memcpy(&single, &narrow, sizeof(single));
	return type == WEFT_F64 ? value : single;
}

static uint64_t number_bits(const struct element *element, uint64_t number)
{
	return element->is_float ? float_bits(element->type, (double)(int64_t)number) : number;
}

static uint64_t input(const struct trial *trial, unsigned int block, unsigned int index)
{
	if (!trial->collective->reduces)
		return noise(trial->rank, block, index);
	return number_bits(trial->element, term(trial, trial->rank, block, index));
}

/* Each term is divided first, since their sum may not fit a word. */
static uint64_t average(const struct trial *trial, unsigned int block, unsigned int index)
{
	const struct element *element = trial->element;
	int64_t ranks = trial->ranks, rest = 0;
	unsigned int rank = 0;
	uint64_t whole = 0;

	do {
		uint64_t number = term(trial, rank, block, index);
		uint64_t share = element->is_signed ? (uint64_t)((int64_t)number / ranks) :
						      number / ranks;

		whole += share;
		rest += (int64_t)(number - share * ranks);
	} while (++rank < trial->ranks);
	if (element->is_float)
		return float_bits(element->type,
				  (double)((int64_t)whole * ranks + rest) / trial->ranks);
	whole += rest / ranks;
	rest %= ranks;
	/* Toward zero */
	if (element->is_signed && whole && rest && ((int64_t)whole < 0) != (rest < 0))
		whole += rest < 0 ? -1 : 1;
	return whole;
}

static uint64_t result(const struct trial *trial, unsigned int block, unsigned int index)
{
	const struct collective *collective = trial->collective;
	unsigned int mine = collective->wide_in ? trial->rank : 0;
	uint64_t total;

	if (!collective->reduces)
		return noise(collective->from_root ? trial->root : block, mine, index);
	if (trial->reduction == WEFT_AVERAGE)
		return average(trial, mine, index);
	total = term(trial, 0, mine, index);
	for (unsigned int rank = 1; rank < trial->ranks; rank++)
		total = combine(trial, total, term(trial, rank, mine, index));
	return number_bits(trial->element, total);
}

static uint64_t poison(const struct trial *trial, unsigned int block, unsigned int index)
{
	return ~result(trial, block, index);
}

typedef uint64_t pattern_fn(const struct trial *trial, unsigned int block, unsigned int index);

/* Write the first period of a block, and return its length. */
static size_t write_period(const struct trial *trial, uint8_t *data, unsigned int block,
			   pattern_fn *pattern)
{
	size_t size = trial->element->size, count = trial->count < PERIOD ? trial->count : PERIOD;

	for (size_t index = 0; index < count; index++) {
		uint64_t bits = htole64(pattern(trial, block, index));

		memcpy(data + index * size, &bits, size);
	}
	return count * size;
}

static size_t at_most(size_t len, size_t left)
{
	return len < left ? len : left;
}

static void fill_blocks(const struct trial *trial, uint64_t offset, unsigned int blocks,
			pattern_fn *pattern)
{
	size_t len = block_bytes(trial);

	for (unsigned int block = 0; block < blocks; block++) {
		uint8_t *data = trial->buffer.data + offset + block * len;
		size_t period = write_period(trial, data, block, pattern);

		for (size_t at = period; at < len; at += period)
			memcpy(data + at, data, at_most(period, len - at));
	}
}

/* An element of the output is wrong until it is written, unless it is also input. */
void trial_fill(const struct trial *trial)
{
	fill_blocks(trial, trial->out_offset, out_blocks(trial), poison);
	fill_blocks(trial, trial->in_offset, in_blocks(trial), input);
}

/*
 * How far a result may be off. An average of float32 or float64 rounds at each step, in an order
 * that only the module knows. That stays below half the last place of the largest sum that there
 * can be. The other types sum these terms exactly, and so have no tolerance.
 */
static double tolerance(const struct trial *trial)
{
	static const double epsilons[] = { [WEFT_F32] = 0x1p-23, [WEFT_F64] = 0x1p-52 };
	unsigned int terms = at_most(trial->ranks, FLOAT_TERMS);

	/* The mean of two terms is exact, so with three ranks only the result is rounded. */
	if (!trial->collective->reduces || trial->reduction != WEFT_AVERAGE || trial->ranks <= 3)
		return 0;
	return epsilons[trial->element->type] * terms * LARGEST_TERM / 2;
}

static bool is_within(const struct element *element, const uint8_t *a, const uint8_t *b,
		      double distance)
{
	uint64_t x = 0, y = 0;

	if (!memcmp(a, b, element->size))
		return true;
	memcpy(&x, a, element->size);
	memcpy(&y, b, element->size);
	return fabs(float_value(element->type, le64toh(x)) -
		    float_value(element->type, le64toh(y))) < distance;
}

static uint64_t count_different(const struct trial *trial, const uint8_t *a, const uint8_t *b,
				size_t len)
{
	double distance = tolerance(trial);
	uint64_t count = 0;

	if (!memcmp(a, b, len))
		return 0;
	for (size_t at = 0; at < len; at += trial->element->size)
		count += !is_within(trial->element, a + at, b + at, distance);
	return count;
}

/* Count the wrong elements on this rank. */
uint64_t trial_count_wrong(const struct trial *trial)
{
	uint8_t right[PERIOD * sizeof(uint64_t)];
	size_t len = block_bytes(trial);
	uint64_t wrong = 0;

	if (trial->collective->to_root && trial->rank != trial->root)
		return 0;
	for (unsigned int block = 0; block < out_blocks(trial); block++) {
		const uint8_t *data = trial->buffer.data + trial->out_offset + block * len;
		size_t period = write_period(trial, right, block, result);

		for (size_t at = 0; at < len; at += period)
			wrong += count_different(trial, data + at, right,
						 at_most(period, len - at));
	}
	return wrong;
}
