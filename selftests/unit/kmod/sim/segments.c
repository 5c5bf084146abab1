// SPDX-License-Identifier: MIT
/*
 * The segments, and the rules for memory. No two segments may use the same element
 * of a buffer. So no channel receives into what another sends, in any order of
 * events, and not only in the one that was drawn.
 */
#include "world.h"

static struct buffer *scratch; /* two for each channel of each rank */
static u64 segments;

static struct cell *cells_at(const struct channel *channel, struct weft_buf_ref buf, u32 len)
{
	struct rank *rank = channel->rank;
	u32 index = rank->plan.rank * WEFT_CHANNELS + channel->segment % WEFT_CHANNELS;

	REQUIRE(len <= world.job->chunk, "more than a chunk");
	if (buf.id == WEFT_IN || buf.id == WEFT_OUT)
		return sim_locate(buf.id == WEFT_IN ? &rank->in : &rank->out, buf.offset, len);
	REQUIRE(buf.id == WEFT_ACCUM || buf.id == WEFT_RECVBUF, "no such area");
	return sim_locate(&scratch[2 * index + (buf.id == WEFT_RECVBUF)], buf.offset, len);
}

static struct cell take(const struct channel *channel, struct cell *cell)
{
	REQUIRE(cell->written, "reads what was never written");
	REQUIRE(!cell->segment || cell->segment == channel->segment + 1,
		"reads what another segment uses");
	cell->segment = channel->segment + 1;
	return *cell;
}

static void put(const struct channel *channel, enum weft_buf_id id, struct cell *cell,
		struct cell new)
{
	REQUIRE(id != WEFT_OUT || !cell->segment || cell->segment == channel->segment + 1,
		"writes what another segment uses");
	*cell = new;
	cell->segment = channel->segment + 1;
}

static bool apart(const struct cell *a, u32 a_len, const struct cell *b, u32 b_len)
{
	return a + (a_len >> world.shift) <= b || b + (b_len >> world.shift) <= a;
}

static void check_step(const struct channel *channel)
{
	const struct weft_xfer *send = &channel->step.send, *receive = &channel->step.receive;
	const struct weft_reduce *reduce = &channel->step.reduce;

	REQUIRE(!receive->len || receive->buf.id != WEFT_IN, "receives into the input");
	REQUIRE(!reduce->len || reduce->to.id != WEFT_IN, "reduces into the input");
	if (send->len && receive->len && !world.job->dry)
		REQUIRE(apart(cells_at(channel, send->buf, send->len), send->len,
			      cells_at(channel, receive->buf, receive->len), receive->len),
			"receives into what it sends");
}

static bool next(struct channel *channel)
{
	for (; channel->segment < segments; channel->segment += WEFT_CHANNELS, channel->at = 0) {
		if (weft_plan_step(&channel->rank->plan, channel->segment, channel->at++,
				   &channel->step)) {
			check_step(channel);
			return true;
		}
	}
	return false;
}

static void deliver(struct channel *from, struct channel *to)
{
	const struct weft_xfer *send = &from->step.send, *receive = &to->step.receive;
	struct cell *source = cells_at(from, send->buf, send->len);
	struct cell *target = cells_at(to, receive->buf, receive->len);

	REQUIRE(send->len == receive->len, "lengths differ");
	for (u32 i = 0; source && target && i < send->len >> world.shift; i++)
		put(to, receive->buf.id, &target[i], take(from, &source[i]));
}

static void reduce_element(const struct channel *channel, struct cell *to, struct cell *left,
			   struct cell *right)
{
	const struct weft_reduce *reduce = &channel->step.reduce;
	const u8 *widen = reduce->weights.widen;
	struct cell result[4] = { take(channel, left) };

	for (u32 part = 1; part < 1U << widen[1]; part++)
		take(channel, &left[part]);
	for (u32 part = 0; right && part < 1U << widen[2]; part++)
		take(channel, &right[part]);
	if (right)
		sim_combine(result, left, right, reduce->weights);
	for (u32 part = 0; part < 1U << widen[0]; part++)
		put(channel, reduce->to.id, &to[part], result[part]);
}

static void reduce(struct channel *channel)
{
	const struct weft_reduce *reduce = &channel->step.reduce;
	const u8 *widen = reduce->weights.widen;
	const u32 lens[] = { reduce->len << widen[0], reduce->len << widen[1],
			     reduce->len << widen[2] };
	struct cell *to = cells_at(channel, reduce->to, lens[0]);
	struct cell *left = cells_at(channel, reduce->left, lens[1]);
	struct cell *right = reduce->right.id ? cells_at(channel, reduce->right, lens[2]) : NULL;

	REQUIRE(!reduce->right.id || sim_reduces(world.job->call.kind), "has no operator");
	REQUIRE(!reduce->right.id == !reduce->weights.right, "a weight without its operand");
	if (!to || !left)
		return;
	REQUIRE((right && to == left && lens[0] == lens[1]) || apart(to, lens[0], left, lens[1]),
		"operands overlap");
	REQUIRE(!right || (to == right && lens[0] == lens[2]) || apart(to, lens[0], right, lens[2]),
		"operands overlap");
	for (u32 i = 0; i < reduce->len >> world.shift; i++)
		reduce_element(channel, to + (i << widen[0]), left + (i << widen[1]),
			       right ? right + (i << widen[2]) : NULL);
}

void sim_segments(void)
{
	static const struct stage stage = { WEFT_CHANNELS, next, deliver, reduce };
	const struct sim_job *job = world.job;
	struct traffic traffic;

	segments = weft_plan_segments(&world.ranks->plan);
	REQUIRE(job->dry || segments < 1 << 16, "too many segments, unless it is dry");
	for (u32 i = 0; i < job->size; i++)
		REQUIRE(weft_plan_segments(&world.ranks[i].plan) == segments,
			"ranks cut different segments");

	scratch = sim_alloc(2 * WEFT_CHANNELS * job->size, sizeof(*scratch));
	for (u32 i = 0; i < 2 * WEFT_CHANNELS * job->size; i++) {
		scratch[i].len = job->chunk;
		if (!job->dry)
			scratch[i].cells = sim_alloc(job->chunk >> world.shift,
						     sizeof(struct cell));
	}
	traffic = sim_network(&stage);
	sim_check_bounds(&traffic);
}
