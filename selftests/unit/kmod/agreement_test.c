// SPDX-License-Identifier: MIT
/* Agreement headers and count checks, alone and through the simulated agreement. */
#include "host.h"
#include "sim/sim.h"
#include "coll/plan/count_check.h"

static const struct weft_signature usual = { WEFT_OP_REDUCE, WEFT_F32, WEFT_SUM, 0, 100 };
static const struct weft_signature withdrawn;

/* Each differs from the usual in one field, and in all that come after it. */
static const struct {
	struct weft_signature call;
	u64 field, value, usual;
} odd[] = {
	{ { WEFT_OP_GATHER, WEFT_I8, 0, 1, 7 }, WEFT_FIELD_KIND, WEFT_OP_GATHER, WEFT_OP_REDUCE },
	{ { WEFT_OP_REDUCE, WEFT_I8, WEFT_MAX, 1, 7 }, WEFT_FIELD_TYPE, WEFT_I8, WEFT_F32 },
	{ { WEFT_OP_REDUCE, WEFT_F32, WEFT_MAX, 1, 100 + (1ULL << 32) },
	  WEFT_FIELD_COUNT,
	  100 + (1ULL << 32),
	  100 },
	{ { WEFT_OP_REDUCE, WEFT_F32, WEFT_MAX, 1, 100 },
	  WEFT_FIELD_REDUCTION,
	  WEFT_MAX,
	  WEFT_SUM },
	{ { WEFT_OP_REDUCE, WEFT_F32, WEFT_SUM, 1, 100 }, WEFT_FIELD_ROOT, 1, 0 },
};

static struct weft_agree_hdr elect(const struct weft_signature *const *calls, u32 size)
{
	struct weft_agree_hdr all, one;

	weft_agree_hdr_init(&all, calls[0], 0);
	for (u32 rank = 1; rank < size; rank++) {
		weft_agree_hdr_init(&one, calls[rank], rank);
		weft_agree_hdr_merge(&all, &one);
	}
	return all;
}

#define ELECT(...)                                              \
	elect((const struct weft_signature *[]){ __VA_ARGS__ }, \
	      sizeof((const void *[]){ __VA_ARGS__ }) / sizeof(void *))

/* 2 to 64, and then 1,024. */
#define FOR_SIZES(size) for (u32 size = 2; (size) <= 1024; (size) += (size) == 64 ? 960 : 1)

TEST(the_wire_format_is_little_endian)
{
	const struct weft_signature call = { 0x31, 0x32, 0x33, 0x14131211, 0x0807060504030201 };
	const u8 wire[WEFT_AGREE_HDR_SIZE] = { 1,    2, 3, 4, 5, 6,    7,    8,	   0x11, 0x12, 0x13,
					       0x14, 1, 0, 0, 0, 0x21, 0x02, 0x31, 0x32, 0x33 };
	struct weft_agree_hdr hdr;

	memset(&hdr, 0xff, sizeof(hdr));
	weft_agree_hdr_init(&hdr, &call, 0x221);
	EXPECT_EQ(0, memcmp(wire, &hdr, sizeof(wire)));
}

TEST(agreement_is_unanimous_only_for_its_own_signature)
{
	struct weft_agree_hdr hdr = ELECT(&usual, &usual, &usual), blank = {};
	u64 detail[3];

	EXPECT_TRUE(weft_agree_hdr_unanimous(&hdr, &usual));
	for (u32 i = 0; i < ARRAY_SIZE(odd); i++)
		EXPECT_FALSE(weft_agree_hdr_unanimous(&hdr, &odd[i].call));
	EXPECT_EQ(WEFT_R_PROTOCOL, weft_agree_hdr_verdict(&hdr, detail));
	EXPECT_FALSE(weft_agree_hdr_unanimous(&blank, &withdrawn));
	EXPECT_EQ(WEFT_R_PROTOCOL, weft_agree_hdr_verdict(&blank, detail));
}

TEST(the_two_with_most_votes_stay_and_ties_go_to_the_lower_rank)
{
	const struct weft_signature *a = &usual, *b = &odd[1].call, *c = &odd[4].call;
	struct weft_agree_hdr hdr = ELECT(a, b, b, a, b, c), many = {}, one;
	u64 detail[3];

	ASSERT_EQ(WEFT_R_MISMATCH, weft_agree_hdr_verdict(&hdr, detail));
	EXPECT_EQ(0, WEFT_MISMATCH_RANK(detail[0]));
	EXPECT_EQ(1, WEFT_MISMATCH_OTHER(detail[0]));

	for (u32 rank = 8; rank > 5; rank--) {
		weft_agree_hdr_init(&one, c, rank);
		weft_agree_hdr_merge(&many, &one);
	}
	weft_agree_hdr_merge(&hdr, &many);
	ASSERT_EQ(WEFT_R_MISMATCH, weft_agree_hdr_verdict(&hdr, detail));
	EXPECT_EQ(6, WEFT_MISMATCH_RANK(detail[0]));
	EXPECT_EQ(1, WEFT_MISMATCH_OTHER(detail[0]));
}

TEST(those_who_withdrew_are_named_even_as_the_majority)
{
	struct weft_agree_hdr hdr = ELECT(&usual, &withdrawn, &withdrawn);
	u64 detail[3];

	ASSERT_EQ(WEFT_R_RANK_WITHDREW, weft_agree_hdr_verdict(&hdr, detail));
	EXPECT_EQ(1, detail[0]);
}

/* Few values for each field, so that they collide; among the votes, some that overflow. */
static struct weft_agree_hdr garbage(u64 *seed)
{
	static const u32 votes[] = { 0, 1, 2, 1U << 31, ~0U };
	struct weft_agree_hdr hdr;

	memset(&hdr, sim_below(seed, 256), sizeof(hdr));
	for (int i = 0; i < 2; i++) {
		struct weft_candidate *candidate = &hdr.candidates[i];

		candidate->kind = sim_below(seed, 2) * 255;
		candidate->count = sim_below(seed, 2);
		candidate->type = candidate->reduction = candidate->root = 0;
		candidate->rank = sim_below(seed, 2) * 0xffff;
		candidate->votes = htole32(votes[sim_below(seed, ARRAY_SIZE(votes))]);
	}
	return hdr;
}

TEST(any_headers_commute_and_never_undo_a_disagreement)
{
	u64 seed = 1ULL << 32, detail[3];

	for (int i = 0; i < 100000; i++) {
		struct weft_agree_hdr a = garbage(&seed), b = garbage(&seed), merged = a;
		bool split = weft_agree_hdr_verdict(&a, detail) != WEFT_R_PROTOCOL;

		weft_agree_hdr_merge(&merged, &b);
		weft_agree_hdr_merge(&b, &a);
		ASSERT_EQ(0, memcmp(&merged, &b, sizeof(b)));
		if (split) {
			ASSERT_NE(WEFT_R_PROTOCOL, weft_agree_hdr_verdict(&merged, detail));
			ASSERT_FALSE(weft_agree_hdr_unanimous(&merged, &withdrawn));
		}
	}
}

static struct sim_job odd_job(u32 size, int placement, const struct weft_signature *call, u64 *seed)
{
	struct sim_job job = sim_draw(size, placement, usual.kind, WEFT_MAX_XFER, seed);

	job.dry = true;
	job.call = usual;
	job.odd_call = call;
	job.odd_rank = sim_below(seed, size);
	return job;
}

TEST(every_rank_names_the_odd_one_and_the_field)
{
	struct sim_result result;
	u64 seed = 2ULL << 32;

	FOR_SIZES(size)
	{
		for (u32 i = 0; i < SIM_PLACEMENTS * ARRAY_SIZE(odd); i++) {
			u32 n = i / SIM_PLACEMENTS;
			struct sim_job job = odd_job(size, i % SIM_PLACEMENTS, &odd[n].call, &seed);
			/* Of two, neither is the minority, and the higher is named. */
			bool swapped = size == 2 && !job.odd_rank;

			ASSERT_SIM(&job, &result);
			ASSERT_EQ(WEFT_R_MISMATCH, result.reason);
			ASSERT_EQ(job.odd_rank + swapped, WEFT_MISMATCH_RANK(result.detail[0]));
			ASSERT_EQ(!job.odd_rank && !swapped, WEFT_MISMATCH_OTHER(result.detail[0]));
			ASSERT_EQ(odd[n].field, WEFT_MISMATCH_FIELD(result.detail[0]));
			ASSERT_EQ(odd[n].value, result.detail[1 + swapped]);
			ASSERT_EQ(odd[n].usual, result.detail[2 - swapped]);
		}
	}
}

TEST(every_rank_names_the_one_that_withdrew)
{
	struct sim_result result;
	u64 seed = 3ULL << 32;

	FOR_SIZES(size)
	{
		for (int placement = 0; placement < SIM_PLACEMENTS; placement++) {
			struct sim_job job = odd_job(size, placement, &withdrawn, &seed);

			ASSERT_SIM(&job, &result);
			ASSERT_EQ(WEFT_R_RANK_WITHDREW, result.reason);
			ASSERT_EQ(job.odd_rank, result.detail[0]);
		}
	}
}

TEST(every_rank_names_the_pair_whose_counts_differ)
{
	struct sim_result result;
	u64 seed = 4ULL << 32;

	FOR_SIZES(size)
	{
		struct sim_job job = sim_draw(size, size % SIM_PLACEMENTS, WEFT_OP_ALL_TO_ALL_V,
					      WEFT_MAX_XFER, &seed);

		job.sharing = SIM_APART;
		job.call.count = 1;
		job.miscounts = true;
		job.odd_rank = sim_below(&seed, size);
		job.odd_sender = size % 8 == 3 ? job.odd_rank : sim_below(&seed, size);
		ASSERT_SIM(&job, &result);
		ASSERT_EQ(WEFT_R_COUNTS, result.reason);
		ASSERT_EQ(job.odd_sender, result.detail[0]);
		ASSERT_EQ(job.odd_rank, result.detail[1]);
	}
}

/* Three ranks that each expect 8 bytes from all. */
static bool pair_up(const u64 sends[3][4], u32 *sender, u32 *receiver)
{
	const struct weft_layout layout = { .size = 3 };
	struct weft_plan plan = { .layout = &layout, .receives = (u64[]){ 0, 8, 16, 24 } };
	u64 sum[6] = {}, sums[6];

	for (; plan.rank < 3; plan.rank++) {
		plan.sends = sends[plan.rank];
		weft_count_check_fill(sums, &plan);
		for (int i = 0; i < 6; i++)
			sum[i] += sums[i];
	}
	return weft_count_check_verify(sum, 3, sender, receiver);
}

TEST(wrong_counts_do_not_cancel_and_a_true_pair_is_named)
{
	const u64 right[3][4] = { { 0, 8, 16, 24 }, { 0, 8, 16, 24 }, { 0, 8, 16, 24 } };
	const u64 same_totals[3][4] = { { 0, 9, 16, 24 }, { 0, 7, 16, 24 }, { 0, 8, 16, 24 } };
	const u64 crossed[3][4] = { { 0, 8, 16, 25 }, { 0, 8, 16, 24 }, { 0, 9, 17, 25 } };
	u32 sender, receiver;

	EXPECT_TRUE(pair_up(right, &sender, &receiver));
	EXPECT_FALSE(pair_up(same_totals, &sender, &receiver));
	ASSERT_FALSE(pair_up(crossed, &sender, &receiver));
	EXPECT_EQ(0, sender);
	EXPECT_EQ(2, receiver);
}

TEST(a_count_check_with_one_stray_slot_fails_and_names_ranks_that_exist)
{
	for (int slot = 0; slot < 6; slot++) {
		u64 sums[6] = {};
		u32 sender, receiver;

		sums[slot] = 1;
		ASSERT_FALSE(weft_count_check_verify(sums, 3, &sender, &receiver));
		EXPECT_EQ(slot < 3 ? slot : 0, sender);
		EXPECT_EQ(slot < 3 ? 0 : slot - 3, receiver);
	}
}

TEST_HARNESS_MAIN
