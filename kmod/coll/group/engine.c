// SPDX-License-Identifier: GPL-2.0
/*
 * Carrying out a plan: first its vote, then its slices. Moves are ordinary
 * messages, tagged with their track. A step folds one chunk a track at most.
 */
#include "coll/plan/count_check.h"
#include "coll/reduce/fpu.h"
#include "group.h"

/* So many empty rounds make a step. */
#define WEFT_IDLE_ROUNDS	256

#define weft_for_each_track(track, engine)						\
	for (typeof(&(engine)->tracks[0]) track = (engine)->tracks;			\
	     track < (engine)->tracks + WEFT_TRACKS; track++)

/* Its length stays the same for a whole stage, so nothing in it is lost. */
static int weft_scratch_ensure(struct weft_engine *engine, struct weft_region **scratch,
			       struct weft_status *status)
{
	if (*scratch && (*scratch)->len >= engine->scratch_len)
		return 0;
	weft_region_put(*scratch);
	*scratch = weft_scratch_create(engine->recipe.ctx,
				       roundup_pow_of_two(PAGE_ALIGN(engine->scratch_len)));
	return *scratch ? 0 : weft_fail(status, WEFT_R_NO_MEMORY);
}

static bool weft_round_uses(const struct weft_round *round, enum weft_area area)
{
	return round->receive.spot.area == area || round->fold.to.area == area;
}

static bool weft_is_tensor(struct weft_spot spot)
{
	return spot.area == WEFT_IN || spot.area == WEFT_OUT;
}

static struct weft_segment weft_track_find(const struct weft_engine *engine,
					   const struct weft_track *track, struct weft_spot spot,
					   u32 len)
{
	const struct weft_collective *coll = engine->coll;

	if (weft_is_tensor(spot))
		return weft_segment_part(spot.area == WEFT_IN ? coll->in : coll->out, spot.offset,
					 len);
	return weft_region_part(spot.area == WEFT_WORK ? track->work : track->inbox, spot.offset,
				len);
}

static void weft_transfer_done(struct weft_request *req)
{
	struct weft_transfer *transfer = container_of(req, struct weft_transfer, op.req);
	struct weft_group *group = to_group(req->target);

	/* From here on the chore may use it again. */
	smp_store_release(&transfer->under_way, false);
	weft_group_kick(group);
}

/*
 * A vote goes in eager messages, up to one that is not full: that saves a
 * rendezvous, and a rank can take all of it whatever length it expects.
 */
static void weft_transfer_post(struct weft_group *group, struct weft_track *track,
			       struct weft_transfer *transfer, const struct weft_move *move)
{
	const struct weft_collective *coll = group->engine.coll;
	u32 at = min(transfer->moved, move->len), len = move->len - at;
	struct weft_request *req = &transfer->op.req;
	bool send = transfer == &track->send;
	struct weft_spot spot = move->spot;
	struct weft_segment data;

	spot.offset += at;
	data = weft_track_find(&group->engine, track, spot,
			       group->engine.voting ? min_t(u32, len, WEFT_MAX_EAGER) : len);
	if (data.region && len)
		weft_object_get(&data.region->object);
	*req = (struct weft_request){
		.sqe.opcode	= send ? WEFT_OP_SEND : WEFT_OP_RECV,
		.sqe.flags	= send ? 0 : WEFT_SQE_TRUNCATE,
		.sqe.tag	= track - group->engine.tracks,
		.sqe.tag_mask	= U64_MAX,
		.ctx		= group->object.ctx,
		.target		= weft_object_get(&group->object),
		.buffer		= { &req->buffer.only, data, data.len, .count = !!len,
				    .plain = !data.region },
		.done		= weft_transfer_done,
	};
	/* The deadline only orders it: it is the collective that expires. */
	req->sqe.priority = coll ? coll->req.sqe.priority : WEFT_PRIORITY_NORMAL;
	req->sqe.deadline = coll ? coll->req.sqe.deadline : 0;
	WRITE_ONCE(transfer->peer, move->peer);
	WRITE_ONCE(transfer->under_way, true);
	weft_tenant_post(&group->mates[move->peer].tenant, &transfer->op);
}

static void weft_transfer_start(struct weft_group *group, struct weft_track *track,
				struct weft_transfer *transfer, const struct weft_move *move)
{
	transfer->moved = 0;
	transfer->complete = !move->len;
	if (move->len)
		weft_transfer_post(group, track, transfer, move);
}

/* Returns an error if it has failed. */
static int weft_transfer_advance(struct weft_group *group, struct weft_track *track,
				 struct weft_transfer *transfer, const struct weft_move *move,
				 struct weft_status *status)
{
	const struct weft_request *req = &transfer->op.req;
	u64 len;

	/* A peer whose own side failed is about to leave, and will say why. */
	while (!transfer->complete && !weft_transfer_under_way(transfer) &&
	       req->status.reason != WEFT_R_PEER_CANCELLED) {
		len = req->flags & WEFT_CQE_TRUNCATED ? req->extra : req->len;
		if (weft_blames_peer(&req->status))
			return weft_fail(status, WEFT_R_RANK_FAILED, move->peer,
					 req->status.reason);
		*status = req->status;
		if (status->error)
			return status->error;
		if (len > WEFT_CHUNK - transfer->moved)
			return weft_fail(status, WEFT_R_RANK_FAILED, move->peer, WEFT_R_PROTOCOL);

		transfer->moved += len;
		transfer->complete = !group->engine.voting || len != WEFT_MAX_EAGER;
		if (!transfer->complete)
			weft_transfer_post(group, track, transfer, move);
	}
	return 0;
}

static int weft_track_fold(struct weft_engine *engine, struct weft_track *track,
			   struct weft_status *status)
{
	const struct weft_round *round = &track->round;
	const struct weft_fold *fold = &round->fold;
	const u8 *widen = fold->weights.widen;
	struct weft_recipe recipe = { engine->recipe.ctx };

	if (engine->voting)
		return round->receive.len ? weft_vote_count(engine, status) : 0;
	if (track->receive.moved != round->receive.len)
		return weft_fail(status, WEFT_R_RANK_FAILED, round->receive.peer, WEFT_R_PROTOCOL);

	if (fold->right.area)
		recipe = engine->recipe;
	recipe.weights = fold->weights;
	return weft_fold(&recipe, (struct weft_segment[]){
		weft_track_find(engine, track, fold->to, fold->len << widen[0]),
		weft_track_find(engine, track, fold->left, fold->len << widen[1]),
		weft_track_find(engine, track, fold->right, fold->len << widen[2]),
	}, status);
}

static enum weft_progress weft_track_end_round(struct weft_group *group, struct weft_track *track,
					       struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;

	if (weft_transfer_advance(group, track, &track->send, &track->round.send, status) ||
	    weft_transfer_advance(group, track, &track->receive, &track->round.receive, status))
		return WEFT_FAILED;
	if (!track->send.complete || !track->receive.complete)
		return WEFT_WAITING;
	track->in_round = false;
	return weft_track_fold(engine, track, status) ? WEFT_FAILED : WEFT_FINISHED;
}

/* Look up the next round, and move on. Returns whether it has anything to do. */
static bool weft_track_plan(struct weft_engine *engine, struct weft_track *track)
{
	struct weft_round *round = &track->round;
	u32 at = track->at++;

	if (engine->voting ? weft_plan_vote(&engine->plan, engine->scratch_len, at, round) :
			     weft_plan_round(&engine->plan, track->slice, at, round))
		return round->send.len || round->receive.len || round->fold.len;
	track->slice += WEFT_TRACKS;
	track->at = 0;
	return false;
}

static enum weft_progress weft_track_begin_round(struct weft_group *group, struct weft_track *track,
						 struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;
	const struct weft_round *round = &track->round;

	for (int i = 0; !track->in_round; i++) {
		if (track->slice >= engine->slices)
			return WEFT_FINISHED;
		if (i == WEFT_IDLE_ROUNDS)
			return WEFT_RUNNABLE;
		track->in_round = weft_track_plan(engine, track);
	}
	if ((weft_round_uses(round, WEFT_WORK) &&
	     weft_scratch_ensure(engine, &track->work, status)) ||
	    (weft_round_uses(round, WEFT_INBOX) &&
	     weft_scratch_ensure(engine, &track->inbox, status)))
		return WEFT_FAILED;
	weft_transfer_start(group, track, &track->receive, &round->receive);
	weft_transfer_start(group, track, &track->send, &round->send);
	return round->send.len || round->receive.len ? WEFT_WAITING : WEFT_RUNNABLE;
}

static void weft_engine_stage(struct weft_engine *engine, bool voting, u64 slices, u32 scratch_len)
{
	engine->voting = voting;
	engine->slices = slices;
	engine->scratch_len = scratch_len;
	weft_for_each_track(track, engine) {
		track->slice = track - engine->tracks;
		track->at = 0;
		track->in_round = false;
	}
}

static void weft_engine_load(struct weft_engine *engine, struct weft_collective *coll)
{
	const struct weft_sqe *sqe = &coll->req.sqe;
	const struct weft_plan *plan = &coll->plan;

	engine->plan = *plan;
	engine->signature = (struct weft_signature){
		sqe->opcode, sqe->type, sqe->reduction, plan->root, plan->count,
	};
	engine->rides = weft_plan_ride(plan, &engine->ride);
	if (plan->sends)
		engine->ride.len = weft_tally_size(plan->layout->size);
	if (!sqe->reduction)
		return;
	if (sqe->reduction == WEFT_AVERAGE)
		engine->recipe.average = weft_loops.average[sqe->type];
	else
		engine->recipe.combine = weft_loops.combine[sqe->type][sqe->reduction];
	engine->recipe.width = plan->width;
}

int weft_engine_start(struct weft_group *group, struct weft_collective *coll,
		      struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;

	memset(engine, 0, offsetof(struct weft_engine, tracks));
	engine->coll = coll;
	engine->plan = (struct weft_plan){ .layout = &group->layout, .rank = group->rank };
	engine->recipe.ctx = group->object.ctx;
	engine->rides = true;
	if (coll)
		weft_engine_load(engine, coll);

	weft_engine_stage(engine, true, 1, WEFT_BALLOT_SIZE + engine->ride.len);
	engine->busy = !weft_scratch_ensure(engine, &engine->tracks->work, status) &&
		       !weft_vote_cast(engine, status);
	return status->error;
}

static enum weft_progress weft_engine_end_vote(struct weft_engine *engine,
					       struct weft_status *status)
{
	enum weft_progress progress = weft_vote_close(engine, status);
	u64 longest;

	if (progress != WEFT_RUNNABLE)
		return progress;
	longest = max(engine->coll->in.len, engine->coll->out.len);
	weft_engine_stage(engine, false, weft_plan_slices(&engine->plan),
			  min_t(u64, longest << engine->plan.widen, WEFT_CHUNK));
	return progress;
}

enum weft_progress weft_engine_step(struct weft_group *group, struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;
	enum weft_progress all = WEFT_FINISHED, one;

	weft_for_each_track(track, engine) {
		one = track->in_round ? weft_track_end_round(group, track, status) : WEFT_FINISHED;
		if (one == WEFT_FINISHED)
			one = weft_track_begin_round(group, track, status);
		if (one == WEFT_FAILED)
			return one;
		if (all == WEFT_FINISHED || one == WEFT_RUNNABLE)
			all = one;
	}
	return all == WEFT_FINISHED && engine->voting ? weft_engine_end_vote(engine, status) : all;
}

static bool weft_move_holds_request(const struct weft_move *move,
				    const struct weft_transfer *transfer)
{
	return weft_is_tensor(move->spot) && weft_transfer_under_way(transfer);
}

/* Whether the request's buffers are free. Scratch can wait for a silent peer by itself. */
bool weft_engine_quiet(const struct weft_engine *engine)
{
	weft_for_each_track(track, engine) {
		if (weft_move_holds_request(&track->round.send, &track->send) ||
		    weft_move_holds_request(&track->round.receive, &track->receive))
			return false;
	}
	return true;
}

void weft_engine_free(struct weft_engine *engine)
{
	weft_for_each_track(track, engine) {
		weft_region_put(track->work);
		weft_region_put(track->inbox);
	}
}
