// SPDX-License-Identifier: MIT
/* The vote, with the data or the tally that rides on it. */
#include "coll/plan/count_check.h"
#include "world.h"

struct paper {
	struct weft_agree_hdr hdr;
	struct buffer payload;
	bool written;
};

static struct voter {
	struct paper accum, recvbuf;
	struct weft_piggyback piggyback;
	bool piggybacks;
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

static struct paper *paper_at(const struct channel *channel, struct weft_buf_ref buf, u32 len)
{
	struct voter *voter = voter_of(channel->rank);

	REQUIRE(buf.id == WEFT_ACCUM || buf.id == WEFT_RECVBUF, "a vote uses a buffer");
	REQUIRE(!buf.offset && len == voter->len, "part of a vote");
	return buf.id == WEFT_ACCUM ? &voter->accum : &voter->recvbuf;
}

static bool next(struct channel *channel)
{
	struct weft_step *step = &channel->step;

	if (!weft_plan_agree(&channel->rank->plan, voter_of(channel->rank)->len, channel->at++,
			     step))
		return false;
	if (step->send.len && step->receive.len)
		REQUIRE(step->send.buf.id != step->receive.buf.id, "receives into what it sends");
	return true;
}

static void deliver(struct channel *from, struct channel *to)
{
	struct paper *sent = paper_at(from, from->step.send.buf, from->step.send.len);
	struct paper *got = paper_at(to, to->step.receive.buf, to->step.receive.len);

	REQUIRE(sent->written, "sends what was never written");
	REQUIRE(world.item->odd_call || sent->payload.len == got->payload.len, "lengths differ");
	got->hdr = sent->hdr;
	got->written = true;
	if (!world.item->dry)
		memcpy(got->payload.cells, sent->payload.cells,
		       voter_of(to->rank)->elements * sizeof(struct cell));
}

static void reduce(struct channel *channel)
{
	const struct weft_reduce *reduce = &channel->step.reduce;
	struct paper *left = paper_at(channel, reduce->left, reduce->len);
	struct paper *right = paper_at(channel, reduce->right, reduce->len);
	struct paper *to = paper_at(channel, reduce->to, reduce->len);
	bool sums = sim_reduces(channel->rank->plan.kind) || tallies(channel->rank);
	struct weft_agree_hdr hdr = left->hdr;

	REQUIRE(left->written && right->written, "folds what was never written");
	weft_agree_hdr_merge(&hdr, &right->hdr);
	to->hdr = hdr;
	to->written = true;
	for (u32 i = 0; i < voter_of(channel->rank)->elements; i += 1U << world.widen) {
		const struct cell *a = &left->payload.cells[i], *b = &right->payload.cells[i];

		if (sums)
			sim_combine(&to->payload.cells[i], a, b, reduce->weights);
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

static void load(const struct rank *rank, u64 *sums)
{
	struct voter *voter = voter_of(rank);
	u32 len;

	voter->piggybacks = weft_plan_piggyback(&rank->plan, &voter->piggyback);
	len = tallies(rank) ? weft_count_check_size(world.item->size) : voter->piggyback.len;
	voter->len = WEFT_AGREE_HDR_SIZE + len;
	voter->accum.payload.len = voter->recvbuf.payload.len = len;
	voter->accum.written = true;
	weft_agree_hdr_init(&voter->accum.hdr, &rank->signature, rank->plan.rank);
	if (!world.item->dry) {
		voter->elements = len / (tallies(rank) ? sizeof(u64) : world.width);
		voter->accum.payload.cells = sim_alloc(voter->elements, sizeof(struct cell));
		voter->recvbuf.payload.cells = sim_alloc(voter->elements, sizeof(struct cell));
	}
	if (tallies(rank)) {
		weft_count_check_fill(sums, &rank->plan);
		for (u32 i = 0; i < voter->elements; i++)
			voter->accum.payload.cells[i] = (struct cell){ .value = sums[i],
								       .ranks = 1 };
	} else if (!world.item->odd_call) {
		copy(&voter->accum.payload, voter->piggyback.load_at, &rank->in, 0,
		     voter->piggyback.load_len, weft_piggyback_load(&rank->plan));
	}
}

static void store(const struct rank *rank)
{
	const struct voter *voter = voter_of(rank);
	const struct weft_piggyback *piggyback = &voter->piggyback;

	REQUIRE(voter->piggybacks == voters->piggybacks, "only some ranks ride");
	for (u32 part = 0; voter->piggybacks && part < piggyback->parts; part++)
		copy(&rank->out, part * piggyback->store_len >> world.widen, &voter->accum.payload,
		     piggyback->store_at + part * piggyback->stride, piggyback->store_len,
		     weft_piggyback_store(&rank->plan));
}

static u16 judge(const struct rank *rank, u64 *sums, u64 detail[3])
{
	const struct voter *voter = voter_of(rank);
	u32 sender, receiver;

	if (!weft_agree_hdr_unanimous(&voter->accum.hdr, &rank->signature))
		return weft_agree_hdr_verdict(&voter->accum.hdr, detail);
	if (!tallies(rank) || world.item->dry)
		return 0;
	for (u32 i = 0; i < voter->elements; i++)
		sums[i] = voter->accum.payload.cells[i].value;
	if (weft_count_check_verify(sums, world.item->size, &sender, &receiver))
		return 0;
	detail[0] = sender;
	detail[1] = receiver;
	return WEFT_R_COUNTS;
}

void sim_agree(void)
{
	static const struct stage stage = { 1, next, deliver, reduce };
	struct sim_result *result = world.result;
	u32 size = world.item->size;
	u64 *sums = sim_alloc(weft_count_check_size(size), 1);
	struct traffic traffic;

	voters = sim_alloc(size, sizeof(*voters));
	for (u32 i = 0; i < size; i++)
		load(&world.ranks[i], sums);
	traffic = sim_network(&stage);
	sim_check_agree_bounds(&traffic);

	result->rode = voters->piggybacks;
	result->agree_len = voters->len;
	result->reason = judge(world.ranks, sums, result->detail);
	for (u32 i = 0; i < size; i++) {
		u64 detail[3] = {};
		u16 reason = judge(&world.ranks[i], sums, detail);

		REQUIRE(reason == result->reason && !memcmp(detail, result->detail, sizeof(detail)),
			"verdicts differ");
		if (!reason)
			store(&world.ranks[i]);
	}
}
