// SPDX-License-Identifier: MIT
/* The agreement, with the data or the count check that piggybacks on it. */
#include "coll/plan/count_check.h"
#include "world.h"

struct message {
	struct weft_agree_hdr hdr;
	struct buffer payload;
	bool written;
};

static struct member {
	struct message accum, recvbuf;
	struct weft_piggyback piggyback;
	bool piggybacks;
	u32 len, elements;
} * members;

static struct member *member_of(const struct rank *rank)
{
	return &members[rank->plan.rank];
}

static bool checks_counts(const struct rank *rank)
{
	return rank->plan.kind == WEFT_OP_ALL_TO_ALL_V;
}

static struct message *message_at(const struct channel *channel, struct weft_buf_ref buf, u32 len)
{
	struct member *member = member_of(channel->rank);

	REQUIRE(buf.id == WEFT_ACCUM || buf.id == WEFT_RECVBUF, "an agreement uses a buffer");
	REQUIRE(!buf.offset && len == member->len, "part of an agreement");
	return buf.id == WEFT_ACCUM ? &member->accum : &member->recvbuf;
}

static bool next(struct channel *channel)
{
	struct weft_step *step = &channel->step;

	if (!weft_plan_agree(&channel->rank->plan, member_of(channel->rank)->len, channel->at++,
			     step))
		return false;
	if (step->send.len && step->receive.len)
		REQUIRE(step->send.buf.id != step->receive.buf.id, "receives into what it sends");
	return true;
}

static void deliver(struct channel *from, struct channel *to)
{
	struct message *sent = message_at(from, from->step.send.buf, from->step.send.len);
	struct message *got = message_at(to, to->step.receive.buf, to->step.receive.len);

	REQUIRE(sent->written, "sends what was never written");
	REQUIRE(world.job->odd_call || sent->payload.len == got->payload.len, "lengths differ");
	got->hdr = sent->hdr;
	got->written = true;
	if (!world.job->dry)
		memcpy(got->payload.cells, sent->payload.cells,
		       member_of(to->rank)->elements * sizeof(struct cell));
}

static void reduce(struct channel *channel)
{
	const struct weft_reduce *reduce = &channel->step.reduce;
	struct message *left = message_at(channel, reduce->left, reduce->len);
	struct message *right = message_at(channel, reduce->right, reduce->len);
	struct message *to = message_at(channel, reduce->to, reduce->len);
	bool sums = sim_reduces(channel->rank->plan.kind) || checks_counts(channel->rank);
	struct weft_agree_hdr hdr = left->hdr;

	REQUIRE(left->written && right->written, "reduces what was never written");
	weft_agree_hdr_merge(&hdr, &right->hdr);
	to->hdr = hdr;
	to->written = true;
	for (u32 i = 0; i < member_of(channel->rank)->elements; i += 1U << world.widen) {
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
	struct member *member = member_of(rank);
	u32 len;

	member->piggybacks = weft_plan_piggyback(&rank->plan, &member->piggyback);
	len = checks_counts(rank) ? weft_count_check_size(world.job->size) : member->piggyback.len;
	member->len = WEFT_AGREE_HDR_SIZE + len;
	member->accum.payload.len = member->recvbuf.payload.len = len;
	member->accum.written = true;
	weft_agree_hdr_init(&member->accum.hdr, &rank->signature, rank->plan.rank);
	if (!world.job->dry) {
		member->elements = len / (checks_counts(rank) ? sizeof(u64) : world.width);
		member->accum.payload.cells = sim_alloc(member->elements, sizeof(struct cell));
		member->recvbuf.payload.cells = sim_alloc(member->elements, sizeof(struct cell));
	}
	if (checks_counts(rank)) {
		weft_count_check_fill(sums, &rank->plan);
		for (u32 i = 0; i < member->elements; i++)
			member->accum.payload.cells[i] = (struct cell){ .value = sums[i],
									.ranks = 1 };
	} else if (!world.job->odd_call) {
		copy(&member->accum.payload, member->piggyback.load_at, &rank->in, 0,
		     member->piggyback.load_len, weft_piggyback_load(&rank->plan));
	}
}

static void store(const struct rank *rank)
{
	const struct member *member = member_of(rank);
	const struct weft_piggyback *piggyback = &member->piggyback;

	REQUIRE(member->piggybacks == members->piggybacks, "only some ranks piggyback");
	for (u32 part = 0; member->piggybacks && part < piggyback->parts; part++)
		copy(&rank->out, part * piggyback->store_len >> world.widen, &member->accum.payload,
		     piggyback->store_at + part * piggyback->stride, piggyback->store_len,
		     weft_piggyback_store(&rank->plan));
}

static u16 judge(const struct rank *rank, u64 *sums, u64 detail[3])
{
	const struct member *member = member_of(rank);
	u32 sender, receiver;

	if (!weft_agree_hdr_unanimous(&member->accum.hdr, &rank->signature))
		return weft_agree_hdr_verdict(&member->accum.hdr, detail);
	if (!checks_counts(rank) || world.job->dry)
		return 0;
	for (u32 i = 0; i < member->elements; i++)
		sums[i] = member->accum.payload.cells[i].value;
	if (weft_count_check_verify(sums, world.job->size, &sender, &receiver))
		return 0;
	detail[0] = sender;
	detail[1] = receiver;
	return WEFT_R_COUNTS;
}

void sim_agree(void)
{
	static const struct stage stage = { 1, next, deliver, reduce };
	struct sim_result *result = world.result;
	u32 size = world.job->size;
	u64 *sums = sim_alloc(weft_count_check_size(size), 1);
	struct traffic traffic;

	members = sim_alloc(size, sizeof(*members));
	for (u32 i = 0; i < size; i++)
		load(&world.ranks[i], sums);
	traffic = sim_network(&stage);
	sim_check_agree_bounds(&traffic);

	result->piggybacked = members->piggybacks;
	result->agree_len = members->len;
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
