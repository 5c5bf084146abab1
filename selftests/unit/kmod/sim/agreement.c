// SPDX-License-Identifier: MIT
/* The vote, with the data or the tally that rides on it. */
#include "tally.h"
#include "world.h"

struct paper {
	struct weft_ballot ballot;
	struct buffer payload;
	bool written;
};

static struct voter {
	struct paper work, inbox;
	struct weft_ride ride;
	bool rides;
	u32 len, elements;
} * voters;

static struct voter *voter_of(const struct rank *rank)
{
	return &voters[rank->plan.rank];
}

static bool tallies(const struct rank *rank)
{
	return rank->plan.kind == WEFT_OP_ALL_TO_ALL_V;
}

static struct paper *paper_at(const struct track *track, struct weft_spot spot, u32 len)
{
	struct voter *voter = voter_of(track->rank);

	REQUIRE(spot.area == WEFT_WORK || spot.area == WEFT_INBOX, "a vote uses a buffer");
	REQUIRE(!spot.offset && len == voter->len, "part of a vote");
	return spot.area == WEFT_WORK ? &voter->work : &voter->inbox;
}

static bool next(struct track *track)
{
	struct weft_round *round = &track->round;

	if (!weft_plan_vote(&track->rank->plan, voter_of(track->rank)->len, track->at++, round))
		return false;
	if (round->send.len && round->receive.len)
		REQUIRE(round->send.spot.area != round->receive.spot.area,
			"receives into what it sends");
	return true;
}

static void deliver(struct track *from, struct track *to)
{
	struct paper *sent = paper_at(from, from->round.send.spot, from->round.send.len);
	struct paper *got = paper_at(to, to->round.receive.spot, to->round.receive.len);

	REQUIRE(sent->written, "sends what was never written");
	REQUIRE(world.job->odd_call || sent->payload.len == got->payload.len, "lengths differ");
	got->ballot = sent->ballot;
	got->written = true;
	if (!world.job->dry)
		memcpy(got->payload.cells, sent->payload.cells,
		       voter_of(to->rank)->elements * sizeof(struct cell));
}

static void fold(struct track *track)
{
	const struct weft_fold *fold = &track->round.fold;
	struct paper *left = paper_at(track, fold->left, fold->len);
	struct paper *right = paper_at(track, fold->right, fold->len);
	struct paper *to = paper_at(track, fold->to, fold->len);
	bool sums = sim_reduces(track->rank->plan.kind) || tallies(track->rank);
	struct weft_ballot ballot = left->ballot;

	REQUIRE(left->written && right->written, "folds what was never written");
	weft_ballot_merge(&ballot, &right->ballot);
	to->ballot = ballot;
	to->written = true;
	for (u32 i = 0; i < voter_of(track->rank)->elements; i += 1U << world.widen) {
		const struct cell *a = &left->payload.cells[i], *b = &right->payload.cells[i];

		if (sums)
			sim_combine(&to->payload.cells[i], a, b, fold->weights);
		else
			to->payload.cells[i] = (struct cell){ .value = a->value | b->value,
							      .bits = a->bits | b->bits,
							      .ranks = a->ranks + b->ranks };
	}
}

/* Between a buffer and the payload, of which it covers @len bytes. */
static void copy(const struct buffer *to, u64 to_at, const struct buffer *from, u64 from_at,
		 u64 len, struct weft_weights weights)
{
	u64 narrow = len >> world.widen;
	struct cell *target = sim_locate(to, to_at, narrow << weights.widen[0]);
	struct cell *source = sim_locate(from, from_at, narrow << weights.widen[1]);

	for (u64 i = 0; target && source && i < narrow >> world.shift; i++) {
		struct cell *cell = &target[i << weights.widen[0]];

		if (world.widen)
			sim_combine(cell, &source[i << weights.widen[1]], NULL, weights);
		else
			*cell = source[i];
		cell->written = true;
	}
}

static void load(const struct rank *rank, u64 *tally)
{
	struct voter *voter = voter_of(rank);
	u32 len;

	voter->rides = weft_plan_ride(&rank->plan, &voter->ride);
	len = tallies(rank) ? weft_tally_size(world.job->size) : voter->ride.len;
	voter->len = WEFT_BALLOT_SIZE + len;
	voter->work.payload.len = voter->inbox.payload.len = len;
	voter->work.written = true;
	weft_ballot_cast(&voter->work.ballot, &rank->signature, rank->plan.rank);
	if (!world.job->dry) {
		voter->elements = len / (tallies(rank) ? sizeof(u64) : world.width);
		voter->work.payload.cells = sim_alloc(voter->elements, sizeof(struct cell));
		voter->inbox.payload.cells = sim_alloc(voter->elements, sizeof(struct cell));
	}
	if (tallies(rank)) {
		weft_tally_fill(tally, &rank->plan);
		for (u32 i = 0; i < voter->elements; i++)
			voter->work.payload.cells[i] = (struct cell){ .value = tally[i],
								      .ranks = 1 };
	} else if (!world.job->odd_call) {
		copy(&voter->work.payload, voter->ride.load_at, &rank->in, 0, voter->ride.load_len,
		     weft_ride_load(&rank->plan));
	}
}

static void store(const struct rank *rank)
{
	const struct voter *voter = voter_of(rank);
	const struct weft_ride *ride = &voter->ride;

	REQUIRE(voter->rides == voters->rides, "only some ranks ride");
	for (u32 part = 0; voter->rides && part < ride->parts; part++)
		copy(&rank->out, part * ride->store_len >> world.widen, &voter->work.payload,
		     ride->store_at + part * ride->stride, ride->store_len,
		     weft_ride_store(&rank->plan));
}

static u16 judge(const struct rank *rank, u64 *tally, u64 detail[3])
{
	const struct voter *voter = voter_of(rank);
	u32 sender, receiver;

	if (!weft_ballot_unanimous(&voter->work.ballot, &rank->signature))
		return weft_ballot_verdict(&voter->work.ballot, detail);
	if (!tallies(rank) || world.job->dry)
		return 0;
	for (u32 i = 0; i < voter->elements; i++)
		tally[i] = voter->work.payload.cells[i].value;
	if (weft_tally_check(tally, world.job->size, &sender, &receiver))
		return 0;
	detail[0] = sender;
	detail[1] = receiver;
	return WEFT_R_COUNTS;
}

void sim_vote(void)
{
	static const struct stage stage = { 1, next, deliver, fold };
	struct sim_result *result = world.result;
	u32 size = world.job->size;
	u64 *tally = sim_alloc(weft_tally_size(size), 1);
	struct traffic traffic;

	voters = sim_alloc(size, sizeof(*voters));
	for (u32 i = 0; i < size; i++)
		load(&world.ranks[i], tally);
	traffic = sim_network(&stage);
	sim_check_vote_bounds(&traffic);

	result->rode = voters->rides;
	result->vote_len = voters->len;
	result->reason = judge(world.ranks, tally, result->detail);
	for (u32 i = 0; i < size; i++) {
		u64 detail[3] = {};
		u16 reason = judge(&world.ranks[i], tally, detail);

		REQUIRE(reason == result->reason && !memcmp(detail, result->detail, sizeof(detail)),
			"verdicts differ");
		if (!reason)
			store(&world.ranks[i]);
	}
}
