// SPDX-License-Identifier: MIT
/*
 * Each set of reduction kernels against reference.h. After finish() all bits must match it, those
 * of NaNs too, so the sets also match each other. A mean has some leeway, so there they are
 * compared.
 */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "lib/reference.h"
#include "best_kernels.h"

#define MOST 65536 /* elements */
#define LONGEST 70 /* of the lengths that are all tried */
#define WIDEST 32 /* bytes in a vector */
#define FILLER 0xa5
#define FORMATS_END (formats + ARRAY_SIZE(formats))

enum {
	LEFT,
	RIGHT,
	APART
};

/* Where a call finds its operands: offsets in bytes, and the buffer for the result. */
struct layout {
	size_t offset[3];
	int to;
};

static const struct layout aligned = { .to = APART };
static const u16 weight_pairs[][2] = { { 1, 1 },     { 2, 1 },	  { 3, 4 },    { 48, 1 },
				       { 127, 129 }, { 1, 4094 }, { 4095, 1 }, { 2048, 2048 } };

static const struct weft_kernels *kernels;
static u64 left[MOST], right[MOST], base_result[MOST];
static _Alignas(WIDEST) u8 buffers[3][MOST * sizeof(u64) + 3UL * WIDEST];

static bool combines(const struct format *f, int op)
{
	return op && op != WEFT_AVERAGE && (!f->fraction || op < WEFT_AVERAGE);
}

static u64 next_random(void)
{
	static u64 state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

/* The values at which something changes, their neighbours, and the negatives of all these */
#define NR_SPECIALS 72UL

static u64 special(const struct format *f, size_t i)
{
	u64 unit = least_normal(f), one = bias(f) * unit;
	const u64 edges[NR_SPECIALS / 6] = {
		1,
		4,
		unit / 2,
		unit,
		one - (f->fraction + 1) * unit, /* a tie when added to one */
		one - unit,
		one,
		one + unit / 2, /* a tie when multiplied by an odd fraction */
		one + unit,
		infinity(f) - (f->fraction + 2) * unit, /* a tie when added to the largest */
		infinity(f),
		infinity(f) + unit / 2,
	};

	return wrap(f, (edges[i / 6] + i % 3 - 1) ^ (i % 2 ? sign_bit(f) : 0));
}

static u64 any_value(const struct format *f)
{
	u64 candidate = next_random();

	return candidate % 4 ? wrap(f, next_random()) : special(f, candidate / 4 % NR_SPECIALS);
}

/* Half of the pairs are close in size, or floats would seldom have anything to round. */
static void fill_at_random(const struct format *f, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		left[i] = any_value(f);
		right[i] = any_value(f);
		if (next_random() % 2)
			right[i] = left[i] ^ (right[i] & (sign_bit(f) | (8 * least_normal(f) - 1)));
	}
}

/* Puts @values, if any, into a buffer, between two runs of filler. */
static u8 *lay_out(const struct format *f, const struct layout *layout, int which,
		   const u64 *values, size_t count)
{
	u8 *start = buffers[which] + WIDEST + layout->offset[which];
	size_t size = f->bits / 8;

	memset(start - WIDEST, FILLER, count * size + 2UL * WIDEST);
	for (size_t i = 0; values && i < count; i++)
		memcpy(start + i * size, &values[i], size);
	return start;
}

static u64 element(const struct format *f, const u8 *data, size_t i)
{
	u64 value = 0;

	memcpy(&value, data + i * f->bits / 8, f->bits / 8);
	return value;
}

static double value_of(const struct format *f, u64 x)
{
	if (f->fraction)
		return decode(f, x);
	return f->is_signed ? (double)sign_extend(f, x) : (double)x;
}

static bool fenced(const struct format *f, const u8 *data, size_t count)
{
	for (int i = 0; i < WIDEST; i++)
		if (data[-1 - i] != FILLER || data[count * f->bits / 8 + i] != FILLER)
			return false;
	return true;
}

static void check_combine(struct __test_metadata *_metadata, const struct format *f, int op,
			  const struct layout *layout, size_t count)
{
	u8 *data[] = {
		lay_out(f, layout, LEFT, left, count),
		lay_out(f, layout, RIGHT, right, count),
		lay_out(f, layout, APART, NULL, count),
	};

	kernels->combine[f->type][op](data[layout->to], data[LEFT], data[RIGHT], count);
	for (size_t i = 0; i < count; i++) {
		u64 want = expect_combine(f, op, left[i], right[i]);
		u64 got = element(f, data[layout->to], i);

		ASSERT_TRUE(got == want || (is_nan(f, got) && is_nan(f, want)))
		TH_LOG("%s, operator %d, element %zu of %zu: %#llx and %#llx gave %#llx, not %#llx",
		       f->name, op, i, count, left[i], right[i], got, want);
		ASSERT_TRUE(layout->to == LEFT || element(f, data[LEFT], i) == left[i]);
		ASSERT_TRUE(layout->to == RIGHT || element(f, data[RIGHT], i) == right[i]);
	}
	ASSERT_TRUE(fenced(f, data[layout->to], count))
	TH_LOG("%s, operator %d: a write outside %zu elements", f->name, op, count);
}

static u64 one_nan(const struct format *f, u64 x)
{
	return is_nan(f, x) ? encode(f, NAN) : x;
}

static void check_finish(struct __test_metadata *_metadata, const struct format *f,
			 const struct layout *layout, size_t count)
{
	u8 *data = lay_out(f, layout, LEFT, left, count);

	if (!f->fraction)
		return;
	kernels->finish[f->type](data, count);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(one_nan(f, left[i]), element(f, data, i));
	ASSERT_TRUE(fenced(f, data, count))
	TH_LOG("%s, finish: a write outside %zu elements", f->name, count);
}

/* A product with a weight can be one bit too long even for a long double. */
static long double weighted_sum(double x, double y, struct weft_weights weights)
{
	const u64 last_bit = 1;
	const struct format *f64 = format_of(WEFT_F64);
	long double a = decode(f64, encode(f64, x) & ~last_bit);
	long double b = decode(f64, encode(f64, y) & ~last_bit);

	return (a * weights.left + b * weights.right) +
	       ((x - a) * weights.left + (y - b) * weights.right);
}

/* A float is the nearest one, or the other neighbour if the mean is all but halfway between. */
static bool is_mean(const struct format *f, u64 a, u64 b, struct weft_weights weights, u64 got)
{
	int ranks = weights.left + weights.right;
	long double mean, leeway;
	double x, y;

	if (!f->fraction)
		return got == expect_quotient(f, (uint64_t[]){ a, b }, 2, ranks);
	x = decode(f, a);
	y = decode(f, b);
	if (!isfinite(x) || !isfinite(y) || (x == 0 && y == 0))
		return (f->bits == 16 ? got : one_nan(f, got)) == encode(f, x + y);
	/* Only float32 and float64 take their operands for means. The rest take them for sums. */
	mean = (f->bits == 16 ? (long double)x + y : weighted_sum(x, y, weights)) / ranks;
	leeway = ulp_at(f, (double)mean) * (0.5L + 0x1p-8);
	/* Just above the subnormals, float64's correction is itself rounded to one of them. */
	if (f->bits == 64 && ulp_at(f, (double)mean) > decode(f, 1))
		leeway += 0.5L * decode(f, 1);
	return fabsl(decode(f, got) - mean) <= leeway;
}

/* With no operand wide */
static void check_average(struct __test_metadata *_metadata, const struct format *f,
			  const u16 *pair, const struct layout *layout, size_t count)
{
	const struct weft_weights weights = { .left = pair[0], .right = pair[1] };
	u8 *data[] = {
		lay_out(f, layout, LEFT, left, count),
		lay_out(f, layout, RIGHT, right, count),
		lay_out(f, layout, APART, NULL, count),
	};

	weft_kernels_base.average[f->type](base_result, data[LEFT], data[RIGHT], count, weights);
	kernels->average[f->type](data[layout->to], data[LEFT], data[RIGHT], count, weights);
	for (size_t i = 0; i < count; i++) {
		u64 got = element(f, data[layout->to], i);

		ASSERT_TRUE(is_mean(f, left[i], right[i], weights, got))
		TH_LOG("%s, element %zu of %zu: %u of %#llx and %u of %#llx gave %#llx", f->name, i,
		       count, pair[0], left[i], pair[1], right[i], got);
		ASSERT_EQ(one_nan(f, element(f, (u8 *)base_result, i)), one_nan(f, got));
	}
	ASSERT_TRUE(fenced(f, data[layout->to], count))
	TH_LOG("%s, average: a write outside %zu elements", f->name, count);
}

static void check_operators(struct __test_metadata *_metadata, const struct format *f,
			    const struct layout *layout, size_t count)
{
	for (int op = WEFT_SUM; op <= WEFT_XOR; op++)
		if (combines(f, op))
			check_combine(_metadata, f, op, layout, count);
	check_average(_metadata, f, weight_pairs[1], layout, count);
}

static void check_all(struct __test_metadata *_metadata, const struct format *f, size_t count)
{
	check_operators(_metadata, f, &aligned, count);
	check_finish(_metadata, f, &aligned, count);
	for (size_t i = 0; i < ARRAY_SIZE(weight_pairs); i++)
		check_average(_metadata, f, weight_pairs[i], &aligned, count);
}

FIXTURE(set){};

FIXTURE_VARIANT(set)
{
	const struct weft_kernels *kernels;
};

FIXTURE_VARIANT_ADD(set, base){ &weft_kernels_base };

#ifdef __x86_64__
FIXTURE_VARIANT_ADD(set, avx2){ &weft_kernels_avx2 };
#endif

FIXTURE_SETUP(set)
{
	kernels = variant->kernels;
	if (kernels != &weft_kernels_base && kernels != best_kernels())
		SKIP(return, "this CPU lacks AVX2 or F16C");
}

FIXTURE_TEARDOWN(set)
{
}

TEST_F(set, only_pairs_that_make_sense_have_a_kernel)
{
	ASSERT_EQ(WEFT_NR_TYPES - 1, ARRAY_SIZE(formats));
	for (int op = 0; op < WEFT_NR_REDUCTIONS; op++) {
		EXPECT_EQ(NULL, kernels->combine[0][op]);
		for (const struct format *f = formats; f < FORMATS_END; f++)
			EXPECT_EQ(combines(f, op), kernels->combine[f->type][op] != NULL);
	}
}

TEST_F(set, every_length_and_alignment_in_place_or_not)
{
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		size_t size = f->bits / 8;

		for (size_t count = 0; count <= LONGEST; count++) {
			for (size_t at = 0; at < WIDEST; at += size) {
				struct layout layout = { .offset = { at, (3 * at + size) % WIDEST,
								     (5 * at + count * size) %
									     WIDEST } };

				fill_at_random(f, count);
				for (layout.to = LEFT; layout.to <= APART; layout.to++)
					check_operators(_metadata, f, &layout, count);
				check_finish(_metadata, f, &layout, count);
			}
		}
	}
}

TEST_F(set, nothing_is_read_past_the_end)
{
	size_t page = getpagesize();
	u8 *map = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, map);
	ASSERT_EQ(0, mprotect(map, page, PROT_READ | PROT_WRITE));
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		for (size_t count = 0; count <= LONGEST; count++) {
			u8 *data = map + page - count * f->bits / 8;

			for (int op = WEFT_SUM; op <= WEFT_XOR; op++)
				if (combines(f, op))
					kernels->combine[f->type][op](data, data, data, count);
			kernels->average[f->type](data, data, data, count,
						  (struct weft_weights){ .left = 2, .right = 1 });
			if (f->fraction)
				kernels->finish[f->type](data, count);
		}
	}
	for (size_t i = 0; i < page; i++)
		ASSERT_EQ(0, map[i]);
}

TEST_F(set, every_pair_of_special_values)
{
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		for (size_t i = 0; i < NR_SPECIALS * NR_SPECIALS; i++) {
			left[i] = special(f, i % NR_SPECIALS);
			right[i] = special(f, i / NR_SPECIALS);
		}
		check_all(_metadata, f, NR_SPECIALS * NR_SPECIALS);
	}
}

TEST_F(set, random_values)
{
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		fill_at_random(f, MOST);
		check_all(_metadata, f, MOST);
	}
}

TEST_F(set, every_pair_of_bytes)
{
	for (size_t i = 0; i < MOST; i++) {
		left[i] = i % 256;
		right[i] = i / 256;
	}
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		if (f->bits != 8)
			continue;
		check_operators(_metadata, f, &aligned, MOST);
	}
}

/* One rank at a time, as in a ring. */
TEST_F(set, equal_values_average_to_themselves_for_every_number_of_ranks)
{
	static _Alignas(16) u64 partial[2 * NR_SPECIALS];

	for (const struct format *f = formats; f < FORMATS_END; f++) {
		u8 widen = weft_widening(f->type, WEFT_AVERAGE), *in, *out;
		weft_average_fn average = kernels->average[f->type];

		for (size_t i = 0; i < NR_SPECIALS; i++)
			left[i] = i < 2 ? sign_bit(f) - i : special(f, i);
		in = lay_out(f, &aligned, LEFT, left, NR_SPECIALS);
		out = lay_out(f, &aligned, APART, NULL, NR_SPECIALS);
		for (u16 ranks = 1; ranks < WEFT_MAX_RANKS; ranks++) {
			struct weft_weights weights = { ranks, 1, { 0, ranks > 1 ? widen : 0 } };
			const void *so_far = ranks > 1 ? (void *)partial : in;

			average(out, so_far, in, NR_SPECIALS, weights);
			for (size_t i = 0; i < NR_SPECIALS; i++)
				ASSERT_EQ(one_nan(f, left[i]), one_nan(f, element(f, out, i)));
			weights.widen[0] = widen;
			average(partial, so_far, in, NR_SPECIALS, weights);
		}
	}
}

/* They go to other ranks, and are cut at page ends, so they must not depend on the vectors. */
TEST_F(set, float32_sums_are_scaled_and_in_order_at_every_length)
{
	const struct format *f32 = format_of(WEFT_F32);
	size_t page = getpagesize();
	u8 *map = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, map);
	ASSERT_EQ(0, mprotect(map, page, PROT_READ | PROT_WRITE));
	for (const struct format *f = formats; f < FORMATS_END; f++) {
		u8 widen = weft_widening(f->type, WEFT_AVERAGE);
		weft_average_fn average = kernels->average[f->type];

		for (size_t count = 0; f->bits <= 16 && count <= LONGEST; count++) {
			u8 *sums = map + page - count * sizeof(float), *in, *out;

			fill_at_random(f, count);
			in = lay_out(f, &aligned, LEFT, left, count);
			out = lay_out(f, &aligned, APART, NULL, count);
			average(sums, in, NULL, count, (struct weft_weights){ 1, 0, { widen } });
			average(sums, sums, sums, count,
				(struct weft_weights){ 1, 1, { widen, widen, widen } });
			average(out, sums, NULL, count,
				(struct weft_weights){ 2, 0, { 0, widen } });
			for (size_t i = 0; i < count; i++) {
				ASSERT_EQ(encode(f32, 2 * value_of(f, left[i]) * 0x1p-12),
					  one_nan(f32, element(f32, sums, i)));
				ASSERT_EQ(one_nan(f, left[i]), element(f, out, i));
			}
			ASSERT_TRUE(fenced(f, out, count));
		}
	}
}

/* Rounding could only go wrong next to a multiple of the ranks. */
TEST_F(set, sums_of_bytes_are_divided_exactly_by_every_number_of_ranks)
{
	static float sums[3 * 256];

	for (const struct format *f = formats; f->bits == 8; f++) {
		u8 *out = lay_out(f, &aligned, APART, NULL, ARRAY_SIZE(sums));

		for (int ranks = 2; ranks <= WEFT_MAX_RANKS; ranks++) {
			for (int i = 0; i < ARRAY_SIZE(sums); i++)
				sums[i] = (float)(value_of(f, i / 3) * ranks + i % 3 - 1) *
					  0x1p-12F;
			kernels->average[f->type](out, sums, NULL, ARRAY_SIZE(sums),
						  (struct weft_weights){ ranks, 0, { 0, 2 } });
			for (int i = 0; i < ARRAY_SIZE(sums); i++)
				ASSERT_EQ(wrap(f, (int)(sums[i] * 0x1p12F) / ranks), out[i]);
		}
	}
}

/* What a rank brings to an element, without its sign */
typedef u64 input_fn(const struct format *f, u32 rank, size_t i);

static u64 from_one_rank(const struct format *f, u32 rank, size_t i)
{
	/* Large enough for the average to be normal */
	u64 least = 14 * least_normal(f);

	return rank == i % 4 * i ? least + next_random() % (infinity(f) - least) : 0;
}

static u64 subnormal(const struct format *f, u32 rank, size_t i)
{
	return next_random() % least_normal(f) >> i % f->fraction;
}

static u64 dense(const struct format *f, u32 rank, size_t i)
{
	return encode(f, 1) + (next_random() % (4 * least_normal(f)) >> i % (f->fraction + 2));
}

/* In ulps, over rings of every size. No pattern rounds more often than a ring. */
static double worst_error(const struct format *f, input_fn *input)
{
	static u64 first[LONGEST], partial[LONGEST];
	u8 widen = weft_widening(f->type, WEFT_AVERAGE);
	long double sums[LONGEST] = {}, worst = 0;

	for (u16 rank = 0; rank < WEFT_MAX_RANKS; rank++) {
		struct weft_weights weights = { rank, 1, { 0, rank > 1 ? widen : 0 } };
		const u64 *so_far = rank > 1 ? partial : first;
		u8 *in, *out = lay_out(f, &aligned, APART, NULL, LONGEST);

		for (size_t i = 0; i < LONGEST; i++) {
			right[i] = input(f, rank, i) | (i % 3 ? 0 : sign_bit(f));
			sums[i] += decode(f, right[i]);
		}
		in = lay_out(f, &aligned, RIGHT, right, LONGEST);
		if (!rank) {
			memcpy(first, in, LONGEST * f->bits / 8);
			continue;
		}
		kernels->average[f->type](out, so_far, in, LONGEST, weights);
		weights.widen[0] = widen;
		kernels->average[f->type](partial, so_far, in, LONGEST, weights);
		for (size_t i = 0; i < LONGEST; i++) {
			long double mean = sums[i] / (rank + 1);
			long double error = fabsl(decode(f, element(f, out, i)) - mean);

			if (isnan(error))
				return INFINITY;
			worst = fmaxl(worst, error / ulp_at(f, (double)mean));
		}
	}
	return (double)worst;
}

/* float32 and float64 round at each step, so their error grows as the root of the ranks. */
static void check_rings(struct __test_metadata *_metadata, input_fn *input)
{
	for (const struct format *f = format_of(WEFT_F16); f < FORMATS_END; f++) {
		double error = worst_error(f, input);

		EXPECT_TRUE(error <= (f->bits == 16 ? 1 : 2 * sqrt(WEFT_MAX_RANKS)))
		TH_LOG("%s is %g ulps off", f->name, error);
	}
}

TEST_F(set, the_average_of_one_rank_and_zeros_is_close)
{
	check_rings(_metadata, from_one_rank);
}

TEST_F(set, the_average_of_subnormals_is_close)
{
	check_rings(_metadata, subnormal);
}

TEST_F(set, the_average_of_dense_data_is_close)
{
	check_rings(_metadata, dense);
}

/* Times one, a value is only widened and narrowed. The other partners make it round. */
TEST_F(set, every_16_bit_float)
{
	const double partners[] = { 1, -0.0, 0.5, 1.5, -3, 0x1p-11, 0x1p-24, 65504 };

	for (const struct format *f = formats; f < FORMATS_END; f++) {
		if (f->bits != 16)
			continue;
		for (size_t p = 0; p < ARRAY_SIZE(partners); p++) {
			for (size_t i = 0; i < MOST; i++) {
				/* Shifted along, so that each value comes by several lanes. */
				left[i] = (i + p) % MOST;
				right[i] = encode(f, partners[p]);
			}
			check_operators(_metadata, f, &aligned, MOST);
		}
		check_all(_metadata, f, MOST);
	}
}

TEST(the_reference_knows_the_formats)
{
	const struct format *f16 = format_of(WEFT_F16), *bf16 = format_of(WEFT_BF16);

	EXPECT_EQ(0x3c00, encode(f16, 1 + 0x1p-11));
	EXPECT_EQ(0x3c02, encode(f16, 1 + 0x3p-11));
	EXPECT_EQ(0x7bff, encode(f16, 65519));
	EXPECT_EQ(0x7c00, encode(f16, 65520));
	EXPECT_EQ(0x8001, encode(f16, -0x1p-24));
	EXPECT_EQ(0x7e00, encode(f16, NAN));
	EXPECT_EQ(0x4049, encode(bf16, M_PI));
	EXPECT_EQ(0x40490fdb, encode(format_of(WEFT_F32), M_PI));
	EXPECT_EQ(0x400921fb54442d18, encode(format_of(WEFT_F64), M_PI));
}

TEST_HARNESS_MAIN
