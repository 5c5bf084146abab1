// SPDX-License-Identifier: MIT
/* The plans with the module's own sizes: piggybacks with data, and large tensors by counting. */
#include "host.h"
#include "sim/sim.h"
#include "coll/plan/count_check.h"

#define KINDS (WEFT_OP_ALL_TO_ALL_V - WEFT_OP_ALL_REDUCE + 1)

static const u32 sizes[] = { 1, 2, 3, 5, 8, 13, 32 };

/* Job @i of KINDS * SIM_PLACEMENTS. */
static struct sim_job nth_item(u32 size, u32 i, u64 *seed)
{
	return sim_draw(size, i / KINDS, WEFT_OP_ALL_REDUCE + i % KINDS, WEFT_MAX_XFER, seed);
}

TEST(a_barrier_is_an_agreement_of_logarithmic_depth)
{
	struct sim_result result;
	u64 seed = 1ULL << 32;

	for (u32 size = 1; size <= WEFT_MAX_RANKS; size = size < 64 ? size + 1 : 4 * size) {
		for (int placement = 0; placement < SIM_PLACEMENTS; placement++) {
			struct sim_job job = sim_draw(size, placement, WEFT_OP_BARRIER,
						      WEFT_MAX_XFER, &seed);

			ASSERT_SIM(&job, &result);
			ASSERT_TRUE(result.piggybacked);
			ASSERT_EQ(WEFT_AGREE_HDR_SIZE, result.agree_len);
		}
	}
}

TEST(small_data_piggybacks_on_the_agreement)
{
	struct sim_result result;
	u64 seed = 2ULL << 32;

	for (u32 n = 1; n <= 65; n++) {
		for (u32 i = 0; i < KINDS * SIM_PLACEMENTS; i++) {
			struct sim_job job = nth_item(n <= 64 ? n : 1024, i, &seed);

			if (job.call.kind == WEFT_OP_ALL_TO_ALL_V)
				continue;
			job.call.count = n <= 64 ? 1 + sim_below(&seed, 3) : 1;
			/* Its payload is the square of the ranks. */
			if (job.call.kind == WEFT_OP_ALL_TO_ALL && n > 32)
				continue;
			ASSERT_SIM(&job, &result);
			ASSERT_TRUE(result.piggybacked);
		}
	}
}

static const u8 reducing[] = { WEFT_OP_ALL_REDUCE, WEFT_OP_REDUCE, WEFT_OP_REDUCE_SCATTER };

#define AVERAGES (ARRAY_SIZE(reducing) * SIM_PLACEMENTS * WEFT_F64)

/* Average @i of AVERAGES. */
static struct sim_job nth_average(u32 size, u32 i, u64 *seed)
{
	u32 setup = i / WEFT_F64;
	struct sim_job job = sim_draw(size, setup % SIM_PLACEMENTS,
				      reducing[setup / SIM_PLACEMENTS], WEFT_MAX_XFER, seed);

	job.call.type = WEFT_I8 + i % WEFT_F64;
	job.call.reduction = WEFT_AVERAGE;
	return job;
}

TEST(piggybacked_averages_are_right_in_every_type)
{
	struct sim_result result;
	u64 seed = 5ULL << 32;

	for (u32 n = 1; n <= 18; n++) {
		for (u32 i = 0; i < AVERAGES; i++) {
			struct sim_job job = nth_average(n <= 17 ? n : WEFT_MAX_RANKS, i, &seed);

			/* Its payload grows with the ranks. */
			if (job.call.kind == WEFT_OP_REDUCE_SCATTER && n > 17)
				continue;
			job.call.count = 14;
			ASSERT_SIM(&job, &result);
			ASSERT_TRUE(result.piggybacked);
		}
	}
}

/* The simulator holds float32 and float64 to the bytes and steps of a sum. */
TEST(averages_keep_to_their_bytes_and_to_the_scratch)
{
	struct sim_result result;
	u64 seed = 6ULL << 32;

	for (u32 n = 0; n < ARRAY_SIZE(sizes); n++) {
		for (u32 i = 0; i < AVERAGES; i++) {
			for (u32 len = 2048; len <= 8 << 20; len *= 4) {
				struct sim_job job = nth_average(sizes[n], i, &seed);

				job.dry = true;
				job.call.count = len / sim_width(job.call.type) + 1;
				job.call.count -= sim_below(&seed, 3);
				ASSERT_SIM(&job, &result);
				ASSERT_LE(result.agree_len,
					  WEFT_AGREE_HDR_SIZE + WEFT_LARGE_PIGGYBACK);
			}
		}
	}
}

/* The lengths lie on both sides of every threshold. */
TEST(bounds_hold_from_a_byte_to_16_mib)
{
	struct sim_result result;
	u64 seed = 3ULL << 32;

	for (u32 n = 0; n < ARRAY_SIZE(sizes); n++) {
		for (u32 i = 0; i < KINDS * SIM_PLACEMENTS; i++) {
			for (u32 len = 8; len <= 16 << 20; len *= 2) {
				struct sim_job job = nth_item(sizes[n], i, &seed);

				job.dry = true;
				job.call.count = len / sim_width(job.call.type) + 1;
				job.call.count -= sim_below(&seed, 3);
				ASSERT_SIM(&job, &result);
				ASSERT_LE(result.agree_len, WEFT_MAX_XFER);
				ASSERT_FALSE(result.piggybacked && len > WEFT_LARGE_PIGGYBACK);
			}
		}
	}
}

TEST(blocks_can_exceed_4_gib)
{
	struct sim_result result;
	u64 seed = 4ULL << 32;

	for (u32 i = 0; i < KINDS * SIM_PLACEMENTS; i++) {
		struct sim_job job = nth_item(3, i, &seed);

		job.dry = true;
		job.call.count = (1ULL << 32) / sim_width(job.call.type) + 7;
		ASSERT_SIM(&job, &result);
		ASSERT_FALSE(result.piggybacked);
	}
}

TEST(the_largest_count_check_fits_the_scratch)
{
	EXPECT_LE(WEFT_AGREE_HDR_SIZE + weft_count_check_size(WEFT_MAX_RANKS), WEFT_MAX_XFER);
}

TEST_HARNESS_MAIN
