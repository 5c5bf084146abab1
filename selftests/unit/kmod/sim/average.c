// SPDX-License-Identifier: MIT
/* Real input for averages, and what must hold of their results. */
#include "lib/reference.h"
#include "world.h"

/* What the ranks bring to one element */
enum mixture {
	EQUAL,
	ANY,
	EXTREME,
	LARGE, /* and of one sign, so that their sum overflows */
	TINY,
	CLOSE, /* in size, with either sign */
	NOT_FINITE, /* on a few ranks */
	SPARSE, /* zero on all ranks but one */
	MIXTURES,
};

/* Of the bits but for the sign */
static u64 largest(const struct format *f)
{
	return (f->fraction ? infinity(f) : sign_bit(f)) - 1;
}

static u64 any_value(const struct format *f, u64 draw)
{
	return sim_mix(draw) % (largest(f) + 1) | (draw & sign_bit(f));
}

static u64 extreme_value(const struct format *f, u64 draw)
{
	return (draw & 1 ? largest(f) : draw >> 1 & 1) | (draw & sign_bit(f));
}

u64 sim_average_input(u32 rank, u64 index)
{
	const struct format *f = format_of(world.job->call.type);
	u64 common = sim_mix(world.job->seed + index), own = sim_mix(common + rank);
	u64 low = own & (f->fraction ? least_normal(f) - 1 : 15);

	switch ((world.job->seed + index) % MIXTURES) {
	case EQUAL:
		return common & 4 ? any_value(f, common) : extreme_value(f, common);
	case EXTREME:
		return extreme_value(f, own);
	case LARGE:
		return (largest(f) - low) | (common & sign_bit(f));
	case TINY:
		return low;
	case CLOSE:
		return any_value(f, common) ^ low ^ (own & sign_bit(f));
	case SPARSE:
		return rank == common % world.job->size ? any_value(f, own) : 0;
	case NOT_FINITE:
		if (f->fraction && sim_mix(own) % world.job->size < 2)
			return (infinity(f) + !(own % 4)) | (own & sign_bit(f));
		fallthrough;
	default:
		return any_value(f, own);
	}
}

static void check_integer(const struct format *f, u64 index, u64 result)
{
	static uint64_t terms[WEFT_MAX_RANKS];
	u32 ranks = world.job->size;

	for (u32 rank = 0; rank < ranks; rank++)
		terms[rank] = sim_average_input(rank, index);
	REQUIRE(result == expect_quotient(f, terms, ranks, ranks), "wrong average");
}

/*
 * A sum that never overflowed could be off by half a unit in the last place of each partial sum.
 * A mean that is subnormal has the last place of the least normal number. 16-bit floats are summed
 * and divided as float32, where they lose nothing to underflow, and then rounded once.
 */
static void check_float(const struct format *f, u64 index, u64 result)
{
	double got = decode(f, result), least = INFINITY, most = -INFINITY;
	u32 ranks = world.job->size;
	double least_size = f->bits == 16 ? 0 : decode(f, least_normal(f));
	long double mean = 0, size = 0, leeway;

	for (u32 rank = 0; rank < ranks; rank++) {
		double value = decode(f, sim_average_input(rank, index));

		mean += (long double)value / ranks;
		size += (long double)fmax(fabs(value), least_size) / ranks;
		least = fmin(least, value);
		most = fmax(most, value);
	}
	if (!isfinite(mean)) {
		REQUIRE(isnan(mean) ? isnan(got) : got == mean, "not what a sum gives");
		return;
	}
	REQUIRE(got >= least && got <= most, "average outside its inputs");
	if (f->bits == 16)
		leeway = ldexpl(size * ranks, -24) + ulp_at(f, (double)mean) / 2;
	else
		leeway = ldexpl(size * ranks, -f->fraction - 1);
	REQUIRE(fabsl(got - mean) <= leeway, "inexact average");
}

void sim_check_average(u64 index, u64 result)
{
	const struct format *f = format_of(world.job->call.type);

	if (f->fraction)
		check_float(f, index, result);
	else
		check_integer(f, index, result);
}
