// SPDX-License-Identifier: MIT
/*
 * The slices, and the rules for memory. No two slices may use the same element
 * of a buffer. So no track receives into what another sends, in any order of
 * events, and not only in the one that was drawn.
 */
#include "world.h"

static struct buffer *scratch; /* two for each track of each rank */
static u64 slices;

static struct cell *cells_at(const struct track *track, struct weft_spot spot, u32 len)
{
	struct rank *rank = track->rank;
	u32 index = rank->plan.rank * WEFT_TRACKS + track->slice % WEFT_TRACKS;

	REQUIRE(len <= world.job->chunk, "more than a chunk");
	if (spot.area == WEFT_IN || spot.area == WEFT_OUT)
		return sim_locate(spot.area == WEFT_IN ? &rank->in : &rank->out, spot.offset, len);
	REQUIRE(spot.area == WEFT_WORK || spot.area == WEFT_INBOX, "no such area");
	return sim_locate(&scratch[2 * index + (spot.area == WEFT_INBOX)], spot.offset, len);
}

static struct cell take(const struct track *track, struct cell *cell)
{
	REQUIRE(cell->written, "reads what was never written");
	REQUIRE(!cell->slice || cell->slice == track->slice + 1, "reads what another slice uses");
	cell->slice = track->slice + 1;
	return *cell;
}

static void put(const struct track *track, enum weft_area area, struct cell *cell, struct cell new)
{
	REQUIRE(area != WEFT_OUT || !cell->slice || cell->slice == track->slice + 1,
		"writes what another slice uses");
	*cell = new;
	cell->slice = track->slice + 1;
}

static bool apart(const struct cell *a, u32 a_len, const struct cell *b, u32 b_len)
{
	return a + (a_len >> world.shift) <= b || b + (b_len >> world.shift) <= a;
}

static void check_round(const struct track *track)
{
	const struct weft_move *send = &track->round.send, *receive = &track->round.receive;
	const struct weft_fold *fold = &track->round.fold;

	REQUIRE(!receive->len || receive->spot.area != WEFT_IN, "receives into the input");
	REQUIRE(!fold->len || fold->to.area != WEFT_IN, "folds into the input");
	if (send->len && receive->len && !world.job->dry)
		REQUIRE(apart(cells_at(track, send->spot, send->len), send->len,
			      cells_at(track, receive->spot, receive->len), receive->len),
			"receives into what it sends");
}

static bool next(struct track *track)
{
	for (; track->slice < slices; track->slice += WEFT_TRACKS, track->at = 0) {
		if (weft_plan_round(&track->rank->plan, track->slice, track->at++, &track->round)) {
			check_round(track);
			return true;
		}
	}
	return false;
}

static void deliver(struct track *from, struct track *to)
{
	const struct weft_move *send = &from->round.send, *receive = &to->round.receive;
	struct cell *source = cells_at(from, send->spot, send->len);
	struct cell *target = cells_at(to, receive->spot, receive->len);

	REQUIRE(send->len == receive->len, "lengths differ");
	for (u32 i = 0; source && target && i < send->len >> world.shift; i++)
		put(to, receive->spot.area, &target[i], take(from, &source[i]));
}

static void fold_element(const struct track *track, struct cell *to, struct cell *left,
			 struct cell *right)
{
	const struct weft_fold *fold = &track->round.fold;
	const u8 *widen = fold->weights.widen;
	struct cell result[4] = { take(track, left) };

	for (u32 part = 1; part < 1U << widen[1]; part++)
		take(track, &left[part]);
	for (u32 part = 0; right && part < 1U << widen[2]; part++)
		take(track, &right[part]);
	if (right)
		sim_combine(result, left, right, fold->weights);
	for (u32 part = 0; part < 1U << widen[0]; part++)
		put(track, fold->to.area, &to[part], result[part]);
}

static void fold(struct track *track)
{
	const struct weft_fold *fold = &track->round.fold;
	const u8 *widen = fold->weights.widen;
	const u32 lens[] = { fold->len << widen[0], fold->len << widen[1], fold->len << widen[2] };
	struct cell *to = cells_at(track, fold->to, lens[0]);
	struct cell *left = cells_at(track, fold->left, lens[1]);
	struct cell *right = fold->right.area ? cells_at(track, fold->right, lens[2]) : NULL;

	REQUIRE(!fold->right.area || sim_reduces(world.job->call.kind), "has no operator");
	REQUIRE(!fold->right.area == !fold->weights.right, "a weight without its operand");
	if (!to || !left)
		return;
	REQUIRE((right && to == left && lens[0] == lens[1]) || apart(to, lens[0], left, lens[1]),
		"operands overlap");
	REQUIRE(!right || (to == right && lens[0] == lens[2]) || apart(to, lens[0], right, lens[2]),
		"operands overlap");
	for (u32 i = 0; i < fold->len >> world.shift; i++)
		fold_element(track, to + (i << widen[0]), left + (i << widen[1]),
			     right ? right + (i << widen[2]) : NULL);
}

void sim_slices(void)
{
	static const struct stage stage = { WEFT_TRACKS, next, deliver, fold };
	const struct sim_job *job = world.job;
	struct traffic traffic;

	slices = weft_plan_slices(&world.ranks->plan);
	REQUIRE(job->dry || slices < 1 << 16, "too many slices, unless it is dry");
	for (u32 i = 0; i < job->size; i++)
		REQUIRE(weft_plan_slices(&world.ranks[i].plan) == slices,
			"ranks slice differently");

	scratch = sim_alloc(2 * WEFT_TRACKS * job->size, sizeof(*scratch));
	for (u32 i = 0; i < 2 * WEFT_TRACKS * job->size; i++) {
		scratch[i].len = job->chunk;
		if (!job->dry)
			scratch[i].cells = sim_alloc(job->chunk >> world.shift,
						     sizeof(struct cell));
	}
	traffic = sim_network(&stage);
	sim_check_bounds(&traffic);
}
