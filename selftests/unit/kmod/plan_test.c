// SPDX-License-Identifier: MIT
/*
 * Every plan, with data, in the simulator. The Makefile shrinks WEFT_MAX_XFER and
 * the thresholds, so that a few elements make many segments.
 */
#include "host.h"
#include "sim/sim.h"

enum shape {
	NONE,
	ONE,
	FEW,
	PRIME,
	MANY_CHUNKS,
	SHAPES
};

FIXTURE(plan){};

FIXTURE_VARIANT(plan)
{
	u8 kind;
};

#define KIND(name, opcode)              \
	FIXTURE_VARIANT_ADD(plan, name) \
	{                               \
		opcode                  \
	}

KIND(all_reduce, WEFT_OP_ALL_REDUCE);
KIND(all_gather, WEFT_OP_ALL_GATHER);
KIND(reduce_scatter, WEFT_OP_REDUCE_SCATTER);
KIND(broadcast, WEFT_OP_BROADCAST);
KIND(reduce, WEFT_OP_REDUCE);
KIND(gather, WEFT_OP_GATHER);
KIND(scatter, WEFT_OP_SCATTER);
KIND(all_to_all, WEFT_OP_ALL_TO_ALL);
KIND(all_to_all_v, WEFT_OP_ALL_TO_ALL_V);

FIXTURE_SETUP(plan)
{
}

FIXTURE_TEARDOWN(plan)
{
}

/* Many chunks are more than the channels, so that one of them takes a second segment. */
static void shape_job(struct sim_job *job, enum shape shape, u64 *seed)
{
	static const u32 primes[] = { 2, 3, 5, 7, 11, 13, 17, 19, 23 };
	u32 ring = job->call.kind == WEFT_OP_ALL_REDUCE ? job->size : 1;
	u32 wave = WEFT_CHANNELS * ring * WEFT_MAX_XFER;

	if (shape == MANY_CHUNKS && job->size > 16)
		job->call.type = WEFT_F64;
	wave /= sim_width(job->call.type);

	if (shape == FEW)
		job->call.count = job->size - 1 - sim_below(seed, job->size);
	else if (shape == PRIME)
		job->call.count = primes[sim_below(seed, ARRAY_SIZE(primes))];
	else if (shape == MANY_CHUNKS)
		job->call.count = wave + 1 + sim_below(seed, job->size > 16 ? wave / 2 : 3 * wave);
	else
		job->call.count = shape == ONE;
}

/* Pairs take no notice of nodes, so for them the placements take turns. */
static bool redundant(u8 kind, enum sim_placement placement, u32 turn)
{
	return kind >= WEFT_OP_GATHER && placement != turn % SIM_PLACEMENTS;
}

TEST_F(plan, holds_for_1_to_64_ranks)
{
	struct sim_result result;
	u64 seed = (u64)variant->kind << 32;

	for (u32 size = 1; size <= 64; size++) {
		for (int i = 0; i < SIM_PLACEMENTS * SHAPES; i++) {
			struct sim_job job = sim_draw(size, i / SHAPES, variant->kind,
						      WEFT_MAX_XFER, &seed);

			if (redundant(variant->kind, job.placement, size + i % SHAPES))
				continue;
			shape_job(&job, i % SHAPES, &seed);
			ASSERT_SIM(&job, &result);
		}
	}
}

TEST_F(plan, gives_the_same_bits_in_place_and_in_any_order_for_every_root)
{
	struct sim_result result, again;
	u64 seed = (u64)variant->kind << 33;
	bool rooted = variant->kind >= WEFT_OP_BROADCAST && variant->kind <= WEFT_OP_SCATTER;

	for (u32 size = 1; size <= 9; size++) {
		for (u32 i = 0; i < SIM_PLACEMENTS * size; i++) {
			struct sim_job job = sim_draw(size, i / size, variant->kind, WEFT_MAX_XFER,
						      &seed);

			job.call.root = rooted ? i % size : 0;
			shape_job(&job, MANY_CHUNKS, &seed);
			ASSERT_SIM(&job, &result);
			for (job.schedule = 1; job.schedule <= SIM_SHARINGS; job.schedule++) {
				/* Unequal counts are drawn to suit those that work in place. */
				if (variant->kind != WEFT_OP_ALL_TO_ALL_V)
					job.sharing = job.schedule - 1;
				ASSERT_SIM(&job, &again);
				ASSERT_EQ(result.bits, again.bits);
			}
		}
	}
}

TEST_F(plan, holds_for_1024_ranks)
{
	struct sim_result result;
	u64 seed = (u64)variant->kind << 34;

	for (int placement = 0; placement < SIM_PLACEMENTS; placement++) {
		struct sim_job job = sim_draw(1024, placement, variant->kind, WEFT_MAX_XFER, &seed);

		if (redundant(variant->kind, placement, variant->kind))
			continue;
		job.sharing = SIM_MIXED;
		job.call.type = WEFT_F64;
		job.call.count = 1;
		if (variant->kind == WEFT_OP_ALL_REDUCE)
			job.call.count = 1031;
		else if (variant->kind >= WEFT_OP_BROADCAST && variant->kind <= WEFT_OP_SCATTER)
			job.call.count = 53;
		ASSERT_SIM(&job, &result);
		ASSERT_FALSE(result.piggybacked);
	}
}

static const u8 reducing[] = { WEFT_OP_ALL_REDUCE, WEFT_OP_REDUCE, WEFT_OP_REDUCE_SCATTER };

TEST(averages_are_right_in_every_type_for_1_to_33_ranks)
{
	struct sim_result result;
	u64 seed = 1ULL << 40;

	for (u32 size = 1; size <= 33; size++) {
		for (u32 i = 0; i < SIM_PLACEMENTS * ARRAY_SIZE(reducing) * WEFT_F64; i++) {
			u32 setup = i / WEFT_F64;
			struct sim_job job = sim_draw(size, setup % SIM_PLACEMENTS,
						      reducing[setup / SIM_PLACEMENTS],
						      WEFT_MAX_XFER, &seed);

			job.call.reduction = WEFT_AVERAGE;
			job.call.type = WEFT_I8 + i % WEFT_F64;
			shape_job(&job, size <= 9 ? MANY_CHUNKS : PRIME, &seed);
			ASSERT_SIM(&job, &result);
		}
	}
}

/* A ring costs the square of the ranks, so only three types take it. */
TEST(averages_are_right_for_the_most_ranks)
{
	struct sim_result result;
	u64 seed = 1ULL << 41;

	for (int type = WEFT_I8; type <= WEFT_F64; type++) {
		bool ring = type == WEFT_I8 || type == WEFT_BF16 || type == WEFT_F32;
		u8 kind = ring ? WEFT_OP_ALL_REDUCE : WEFT_OP_REDUCE;
		struct sim_job job = sim_draw(WEFT_MAX_RANKS, SIM_UNEVEN, kind, WEFT_MAX_XFER,
					      &seed);

		job.call.reduction = WEFT_AVERAGE;
		job.call.type = type;
		job.call.count = 29;
		ASSERT_SIM(&job, &result);
		ASSERT_FALSE(result.piggybacked);
	}
}

TEST_HARNESS_MAIN
