// SPDX-License-Identifier: MIT
/* Ballots and tallies, alone and through the simulated vote. */
#include "host.h"
#include "sim/sim.h"
#include "tally.h"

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

static struct weft_ballot elect(const struct weft_signature *const *calls, u32 size)
{
	struct weft_ballot all, one;

	weft_ballot_cast(&all, calls[0], 0);
	for (u32 rank = 1; rank < size; rank++) {
		weft_ballot_cast(&one, calls[rank], rank);
		weft_ballot_merge(&all, &one);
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
	const u8 wire[WEFT_BALLOT_SIZE] = { 1,	  2, 3, 4, 5, 6,    7,	  8,	0x11, 0x12, 0x13,
					    0x14, 1, 0, 0, 0, 0x21, 0x02, 0x31, 0x32, 0x33 };
	struct weft_ballot ballot;

	memset(&ballot, 0xff, sizeof(ballot));
	weft_ballot_cast(&ballot, &call, 0x221);
	EXPECT_EQ(0, memcmp(wire, &ballot, sizeof(wire)));
}

TEST(agreement_is_unanimous_only_for_its_own_signature)
{
	struct weft_ballot ballot = ELECT(&usual, &usual, &usual), blank = {};
	u64 detail[3];

	EXPECT_TRUE(weft_ballot_unanimous(&ballot, &usual));
	for (u32 i = 0; i < ARRAY_SIZE(odd); i++)
		EXPECT_FALSE(weft_ballot_unanimous(&ballot, &odd[i].call));
	EXPECT_EQ(WEFT_R_PROTOCOL, weft_ballot_verdict(&ballot, detail));
	EXPECT_FALSE(weft_ballot_unanimous(&blank, &withdrawn));
	EXPECT_EQ(WEFT_R_PROTOCOL, weft_ballot_verdict(&blank, detail));
}

TEST(the_two_with_most_votes_stay_and_ties_go_to_the_lower_rank)
{
	const struct weft_signature *a = &usual, *b = &odd[1].call, *c = &odd[4].call;
	struct weft_ballot ballot = ELECT(a, b, b, a, b, c), many = {}, one;
	u64 detail[3];

	ASSERT_EQ(WEFT_R_MISMATCH, weft_ballot_verdict(&ballot, detail));
	EXPECT_EQ(0, WEFT_MISMATCH_RANK(detail[0]));
	EXPECT_EQ(1, WEFT_MISMATCH_OTHER(detail[0]));

	for (u32 rank = 8; rank > 5; rank--) {
		weft_ballot_cast(&one, c, rank);
		weft_ballot_merge(&many, &one);
	}
	weft_ballot_merge(&ballot, &many);
	ASSERT_EQ(WEFT_R_MISMATCH, weft_ballot_verdict(&ballot, detail));
	EXPECT_EQ(6, WEFT_MISMATCH_RANK(detail[0]));
	EXPECT_EQ(1, WEFT_MISMATCH_OTHER(detail[0]));
}

TEST(those_who_withdrew_are_named_even_as_the_majority)
{
	struct weft_ballot ballot = ELECT(&usual, &withdrawn, &withdrawn);
	u64 detail[3];

	ASSERT_EQ(WEFT_R_RANK_WITHDREW, weft_ballot_verdict(&ballot, detail));
	EXPECT_EQ(1, detail[0]);
}

/* Few values for each field, so that they collide; among the votes, some that overflow. */
static struct weft_ballot garbage(u64 *seed)
{
	static const u32 votes[] = { 0, 1, 2, 1U << 31, ~0U };
	struct weft_ballot ballot;

	memset(&ballot, sim_below(seed, 256), sizeof(ballot));
	for (int i = 0; i < 2; i++) {
		struct weft_choice *choice = &ballot.choices[i];

		choice->kind = sim_below(seed, 2) * 255;
		choice->count = sim_below(seed, 2);
		choice->type = choice->reduction = choice->root = 0;
		choice->rank = sim_below(seed, 2) * 0xffff;
		choice->votes = htole32(votes[sim_below(seed, ARRAY_SIZE(votes))]);
	}
	return ballot;
}

TEST(any_ballots_commute_and_never_undo_a_disagreement)
{
	u64 seed = 1ULL << 32, detail[3];

	for (int i = 0; i < 100000; i++) {
		struct weft_ballot a = garbage(&seed), b = garbage(&seed), merged = a;
		bool split = weft_ballot_verdict(&a, detail) != WEFT_R_PROTOCOL;

		weft_ballot_merge(&merged, &b);
		weft_ballot_merge(&b, &a);
		ASSERT_EQ(0, memcmp(&merged, &b, sizeof(b)));
		if (split) {
			ASSERT_NE(WEFT_R_PROTOCOL, weft_ballot_verdict(&merged, detail));
			ASSERT_FALSE(weft_ballot_unanimous(&merged, &withdrawn));
		}
	}
}

static struct sim_job odd_job(u32 size, int placement, const struct weft_signature *call, u64 *seed)
{
	struct sim_job job = sim_draw(size, placement, usual.kind, WEFT_CHUNK, seed);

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
					      WEFT_CHUNK, &seed);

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
	u64 sum[6] = {}, tally[6];

	for (; plan.rank < 3; plan.rank++) {
		plan.sends = sends[plan.rank];
		weft_tally_fill(tally, &plan);
		for (int i = 0; i < 6; i++)
			sum[i] += tally[i];
	}
	return weft_tally_check(sum, 3, sender, receiver);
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

TEST(a_tally_with_one_stray_slot_fails_and_names_ranks_that_exist)
{
	for (int slot = 0; slot < 6; slot++) {
		u64 tally[6] = {};
		u32 sender, receiver;

		tally[slot] = 1;
		ASSERT_FALSE(weft_tally_check(tally, 3, &sender, &receiver));
		EXPECT_EQ(slot < 3 ? slot : 0, sender);
		EXPECT_EQ(slot < 3 ? 0 : slot - 3, receiver);
	}
}

TEST_HARNESS_MAIN
