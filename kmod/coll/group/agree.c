// SPDX-License-Identifier: GPL-2.0
/*
 * The vote, which runs on the first track. Its messages are a ballot and then a
 * payload: the data of a collective that rides, or the tally of unequal counts.
 */
#include <linux/highmem.h>

#include "coll/plan/count_check.h"
#include "coll/reduce/fpu.h"
#include "group.h"

static struct weft_segment weft_payload(struct weft_region *scratch, u32 offset, u32 len)
{
	return weft_region_part(scratch, WEFT_BALLOT_SIZE + offset, len);
}

static void weft_payload_clear(struct weft_region *scratch, u32 len)
{
	u32 end = WEFT_BALLOT_SIZE + len;

	for (u32 at = 0; at < end; at += PAGE_SIZE)
		memzero_page(scratch->pages[PFN_DOWN(at)], 0, min_t(u32, end - at, PAGE_SIZE));
}

/* The tally is worked on in one piece, and so in a copy. */
static int weft_vote_tally(struct weft_engine *engine, bool cast, struct weft_status *status)
{
	u32 len = engine->ride.len, sender, receiver;
	struct weft_region *work = engine->tracks->work;
	u64 *tally = kvzalloc(len, GFP_KERNEL_ACCOUNT);

	if (!tally)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	if (cast)
		weft_tally_fill(tally, &engine->plan);
	weft_region_copy(work, WEFT_BALLOT_SIZE, tally, len, cast);
	if (!cast && !weft_tally_check(tally, engine->plan.layout->size, &sender, &receiver))
		weft_fail(status, WEFT_R_COUNTS, sender, receiver);
	kvfree(tally);
	return status->error;
}

/* Between a buffer and the payload: a copy, unless the payload holds wide sums. */
static struct weft_recipe weft_payload_recipe(const struct weft_engine *engine,
					      struct weft_weights weights)
{
	struct weft_recipe recipe = { engine->recipe.ctx };

	if (engine->plan.widen) {
		recipe = engine->recipe;
		recipe.weights = weights;
	}
	return recipe;
}

int weft_vote_cast(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_recipe load = weft_payload_recipe(engine, weft_ride_load(&engine->plan));
	struct weft_region *work = engine->tracks->work;
	const struct weft_ride *ride = &engine->ride;
	struct weft_ballot ballot;

	if (ride->load_len < ride->len)
		weft_payload_clear(work, ride->len);
	weft_ballot_cast(&ballot, &engine->signature, engine->plan.rank);
	weft_region_copy(work, 0, &ballot, sizeof(ballot), true);

	if (engine->plan.sends)
		return weft_vote_tally(engine, true, status);
	if (!ride->load_len)
		return 0;
	return weft_fold(&load, (struct weft_segment[]){
		weft_payload(work, ride->load_at, ride->load_len),
		weft_segment_part(engine->coll->in, 0, ride->load_len >> engine->plan.widen),
	}, status);
}

/* Data that is only moved lies among zeros. */
static struct weft_recipe weft_vote_recipe(const struct weft_engine *engine)
{
	struct weft_recipe recipe = engine->recipe;

	recipe.weights = engine->tracks->round.fold.weights;
	if (engine->plan.sends) {
		recipe.combine = weft_loops.combine[WEFT_U64][WEFT_SUM];
		recipe.width = sizeof(u64);
	} else if (!engine->signature.reduction) {
		recipe.combine = weft_loops.combine[WEFT_U8][WEFT_OR];
		recipe.width = 1;
	}
	return recipe;
}

/* A message has come. Those of ranks that disagree differ in length, and only the ballot counts. */
int weft_vote_count(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_recipe recipe = weft_vote_recipe(engine);
	const struct weft_track *track = engine->tracks;
	bool ours_first = track->round.fold.left.area == WEFT_WORK;
	struct weft_ballot ballot, other;
	u32 len = engine->ride.len, got = track->receive.moved;
	bool agreed;

	weft_region_copy(track->work, 0, &ballot, sizeof(ballot), false);
	if (track->round.fold.len) {
		weft_region_copy(track->inbox, 0, &other, sizeof(other), false);
		weft_ballot_merge(&ballot, &other);
		weft_region_copy(track->work, 0, &ballot, sizeof(ballot), true);
	}
	agreed = weft_ballot_unanimous(&ballot, &engine->signature);
	if (got < WEFT_BALLOT_SIZE || (agreed && got != WEFT_BALLOT_SIZE + len))
		return weft_fail(status, WEFT_R_RANK_FAILED, track->receive.peer, WEFT_R_PROTOCOL);
	if (!agreed || !track->round.fold.len)
		return 0;
	return weft_fold(&recipe, (struct weft_segment[]){
		weft_payload(track->work, 0, len),
		weft_payload(ours_first ? track->work : track->inbox, 0, len),
		weft_payload(ours_first ? track->inbox : track->work, 0, len),
	}, status);
}

/* Every rank has reduced for itself, perhaps on another kind of CPU, so all NaNs are made alike. */
static int weft_vote_store(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_plan *plan = &engine->plan;
	const struct weft_recipe store = weft_payload_recipe(engine, weft_ride_store(plan));
	struct weft_recipe finish = { engine->recipe.ctx, .width = engine->recipe.width };
	const struct weft_ride *ride = &engine->ride;
	u32 len = ride->store_len >> plan->widen;
	struct weft_segment part;
	int err = 0;

	/* A wide sum is not of the element's type, and its division makes the NaNs alike. */
	if (engine->signature.reduction && !plan->widen)
		finish.finish = weft_loops.finish[engine->signature.type];
	for (u32 i = 0; !err && i < ride->parts; i++) {
		part = weft_payload(engine->tracks->work, ride->store_at + i * ride->stride,
				    ride->store_len);
		if (finish.finish)
			err = weft_fold(&finish, (struct weft_segment[]){ part, part }, status);
		err = err ?: weft_fold(&store, (struct weft_segment[]){
			weft_segment_part(engine->coll->out, i * len, len), part,
		}, status);
	}
	return err;
}

/* Returns WEFT_RUNNABLE if all agree, and the data has yet to move. */
enum weft_progress weft_vote_close(struct weft_engine *engine, struct weft_status *status)
{
	struct weft_ballot ballot;
	u64 detail[3] = {};
	u16 reason;

	weft_region_copy(engine->tracks->work, 0, &ballot, sizeof(ballot), false);
	if (!weft_ballot_unanimous(&ballot, &engine->signature)) {
		reason = weft_ballot_verdict(&ballot, detail);
		weft_status_set(status, reason, detail);
		return reason == WEFT_R_PROTOCOL ? WEFT_FAILED : WEFT_FINISHED;
	}
	if (engine->plan.sends && weft_vote_tally(engine, false, status))
		return status->reason == WEFT_R_COUNTS ? WEFT_FINISHED : WEFT_FAILED;
	if (!engine->rides)
		return WEFT_RUNNABLE;
	return weft_vote_store(engine, status) ? WEFT_FAILED : WEFT_FINISHED;
}
