// SPDX-License-Identifier: GPL-2.0
/*
 * Running a plan: first the agreement, then the segments. Xfers are ordinary messages, tagged
 * with their channel. One call of weft_engine_run() reduces at most one step per channel.
 */
#include "coll/plan/count_check.h"
#include "coll/reduce/fpu.h"
#include "group.h"

/* After skipping this many empty steps, a channel yields to other mm work. */
#define WEFT_IDLE_STEPS		256

#define weft_for_each_channel(channel, engine)						\
	for (typeof(&(engine)->channels[0]) channel = (engine)->channels;		\
	     channel < (engine)->channels + WEFT_CHANNELS; channel++)

/* scratch_len is constant within a stage, so growing the region loses no live data. */
static int weft_scratch_ensure(struct weft_engine *engine, struct weft_region **scratch,
			       struct weft_status *status)
{
	if (*scratch && (*scratch)->len >= engine->scratch_len)
		return 0;
	weft_region_put(*scratch);
	*scratch = weft_scratch_create(engine->reducer.ctx,
				       roundup_pow_of_two(PAGE_ALIGN(engine->scratch_len)));
	return *scratch ? 0 : weft_fail(status, WEFT_R_NO_MEMORY);
}

static bool weft_step_uses(const struct weft_step *step, enum weft_buf_id id)
{
	return step->receive.buf.id == id || step->reduce.to.id == id;
}

static bool weft_is_tensor(struct weft_buf_ref buf)
{
	return buf.id == WEFT_IN || buf.id == WEFT_OUT;
}

static struct weft_iov weft_channel_find(const struct weft_engine *engine,
					 const struct weft_channel *channel,
					 struct weft_buf_ref buf, u32 len)
{
	const struct weft_collective *coll = engine->coll;

	if (weft_is_tensor(buf))
		return weft_iov_part(buf.id == WEFT_IN ? coll->in : coll->out, buf.offset, len);
	return weft_region_part(buf.id == WEFT_ACCUM ? channel->accum : channel->recvbuf,
				buf.offset, len);
}

static void weft_xfer_req_done(struct weft_request *req)
{
	struct weft_xfer_req *xreq = container_of(req, struct weft_xfer_req, op.req);
	struct weft_group *group = to_group(req->target);

	/* From here on the group's mm work may reuse @xreq. */
	smp_store_release(&xreq->in_flight, false);
	weft_group_kick(group);
}

/*
 * An agreement xfer is a series of eager messages, of which the last is not full. That saves a
 * rendezvous, and a rank can receive the whole xfer whatever length it expects.
 */
static void weft_xfer_req_post(struct weft_group *group, struct weft_channel *channel,
			       struct weft_xfer_req *xreq, const struct weft_xfer *xfer)
{
	const struct weft_collective *coll = group->engine.coll;
	u32 at = min(xreq->moved, xfer->len), len = xfer->len - at;
	struct weft_request *req = &xreq->op.req;
	bool send = xreq == &channel->send;
	struct weft_buf_ref buf = xfer->buf;
	struct weft_iov data;

	buf.offset += at;
	data = weft_channel_find(&group->engine, channel, buf,
				 group->engine.agreeing ? min_t(u32, len, WEFT_MAX_EAGER) : len);
	if (data.region && len)
		weft_object_get(&data.region->object);
	*req = (struct weft_request){
		.sqe.opcode	= send ? WEFT_OP_SEND : WEFT_OP_RECV,
		.sqe.flags	= send ? 0 : WEFT_SQE_TRUNCATE,
		.sqe.tag	= channel - group->engine.channels,
		.sqe.tag_mask	= U64_MAX,
		.ctx		= group->object.ctx,
		.target		= weft_object_get(&group->object),
		.buffer		= { &req->buffer.only, data, data.len, .count = !!len,
				    .plain = !data.region },
		.done		= weft_xfer_req_done,
	};
	/* The deadline only affects scheduling here. It is the collective that expires. */
	req->sqe.priority = coll ? coll->req.sqe.priority : WEFT_PRIORITY_NORMAL;
	req->sqe.deadline = coll ? coll->req.sqe.deadline : 0;
	WRITE_ONCE(xreq->peer, xfer->peer);
	WRITE_ONCE(xreq->in_flight, true);
	weft_kernel_ep_post(&group->members[xfer->peer].kep, &xreq->op);
}

static void weft_xfer_req_start(struct weft_group *group, struct weft_channel *channel,
				struct weft_xfer_req *xreq, const struct weft_xfer *xfer)
{
	xreq->moved = 0;
	xreq->complete = !xfer->len;
	if (xfer->len)
		weft_xfer_req_post(group, channel, xreq, xfer);
}

/* Account for a completed message, and post the next. Returns an error if the xfer failed. */
static int weft_xfer_req_advance(struct weft_group *group, struct weft_channel *channel,
				 struct weft_xfer_req *xreq, const struct weft_xfer *xfer,
				 struct weft_status *status)
{
	const struct weft_request *req = &xreq->op.req;
	u64 len;

	/* A peer whose own side failed is about to leave, and will say why. */
	while (!xreq->complete && !weft_xfer_req_in_flight(xreq) &&
	       req->status.reason != WEFT_R_PEER_CANCELLED) {
		len = req->flags & WEFT_CQE_TRUNCATED ? req->extra : req->len;
		if (weft_blames_peer(&req->status))
			return weft_fail(status, WEFT_R_RANK_FAILED, xfer->peer,
					 req->status.reason);
		*status = req->status;
		if (status->error)
			return status->error;
		if (len > WEFT_MAX_XFER - xreq->moved)
			return weft_fail(status, WEFT_R_RANK_FAILED, xfer->peer, WEFT_R_PROTOCOL);

		xreq->moved += len;
		xreq->complete = !group->engine.agreeing || len != WEFT_MAX_EAGER;
		if (!xreq->complete)
			weft_xfer_req_post(group, channel, xreq, xfer);
	}
	return 0;
}

static int weft_channel_reduce(struct weft_engine *engine, struct weft_channel *channel,
			       struct weft_status *status)
{
	const struct weft_step *step = &channel->step;
	const struct weft_reduce *reduce = &step->reduce;
	const u8 *widen = reduce->weights.widen;
	struct weft_reducer reducer = { engine->reducer.ctx };

	if (engine->agreeing)
		return step->receive.len ? weft_agree_merge(engine, status) : 0;
	if (channel->receive.moved != step->receive.len)
		return weft_fail(status, WEFT_R_RANK_FAILED, step->receive.peer, WEFT_R_PROTOCOL);

	if (reduce->right.id)
		reducer = engine->reducer;
	reducer.weights = reduce->weights;
	return weft_reduce(&reducer, (struct weft_iov[]){
		weft_channel_find(engine, channel, reduce->to, reduce->len << widen[0]),
		weft_channel_find(engine, channel, reduce->left, reduce->len << widen[1]),
		weft_channel_find(engine, channel, reduce->right, reduce->len << widen[2]),
	}, status);
}

static enum weft_engine_state weft_channel_end_step(struct weft_group *group,
						    struct weft_channel *channel,
						    struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;

	if (weft_xfer_req_advance(group, channel, &channel->send, &channel->step.send, status) ||
	    weft_xfer_req_advance(group, channel, &channel->receive, &channel->step.receive,
				  status))
		return WEFT_FAILED;
	if (!channel->send.complete || !channel->receive.complete)
		return WEFT_WAITING;
	channel->in_step = false;
	return weft_channel_reduce(engine, channel, status) ? WEFT_FAILED : WEFT_FINISHED;
}

/* Load the channel's next step, or go to its next segment. Returns whether there is work. */
static bool weft_channel_plan(struct weft_engine *engine, struct weft_channel *channel)
{
	struct weft_step *step = &channel->step;
	u32 at = channel->at++;

	if (engine->agreeing ? weft_plan_agree(&engine->plan, engine->scratch_len, at, step) :
			       weft_plan_step(&engine->plan, channel->segment, at, step))
		return step->send.len || step->receive.len || step->reduce.len;
	channel->segment += WEFT_CHANNELS;
	channel->at = 0;
	return false;
}

static enum weft_engine_state weft_channel_begin_step(struct weft_group *group,
						      struct weft_channel *channel,
						      struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;
	const struct weft_step *step = &channel->step;

	for (int i = 0; !channel->in_step; i++) {
		if (channel->segment >= engine->segments)
			return WEFT_FINISHED;
		if (i == WEFT_IDLE_STEPS)
			return WEFT_RUNNABLE;
		channel->in_step = weft_channel_plan(engine, channel);
	}
	if ((weft_step_uses(step, WEFT_ACCUM) &&
	     weft_scratch_ensure(engine, &channel->accum, status)) ||
	    (weft_step_uses(step, WEFT_RECVBUF) &&
	     weft_scratch_ensure(engine, &channel->recvbuf, status)))
		return WEFT_FAILED;
	weft_xfer_req_start(group, channel, &channel->receive, &step->receive);
	weft_xfer_req_start(group, channel, &channel->send, &step->send);
	return step->send.len || step->receive.len ? WEFT_WAITING : WEFT_RUNNABLE;
}

static void weft_engine_stage(struct weft_engine *engine, bool agreeing, u64 segments,
			      u32 scratch_len)
{
	engine->agreeing = agreeing;
	engine->segments = segments;
	engine->scratch_len = scratch_len;
	weft_for_each_channel(channel, engine) {
		channel->segment = channel - engine->channels;
		channel->at = 0;
		channel->in_step = false;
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
	engine->piggybacks = weft_plan_piggyback(plan, &engine->piggyback);
	if (plan->sends)
		engine->piggyback.len = weft_count_check_size(plan->layout->size);
	if (!sqe->reduction)
		return;
	if (sqe->reduction == WEFT_AVERAGE)
		engine->reducer.average = weft_kernels.average[sqe->type];
	else
		engine->reducer.combine = weft_kernels.combine[sqe->type][sqe->reduction];
	engine->reducer.width = plan->width;
}

int weft_engine_start(struct weft_group *group, struct weft_collective *coll,
		      struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;

	memset(engine, 0, offsetof(struct weft_engine, channels));
	engine->coll = coll;
	engine->plan = (struct weft_plan){ .layout = &group->layout, .rank = group->rank };
	engine->reducer.ctx = group->object.ctx;
	engine->piggybacks = true;
	if (coll)
		weft_engine_load(engine, coll);

	weft_engine_stage(engine, true, 1, WEFT_AGREE_HDR_SIZE + engine->piggyback.len);
	engine->busy = !weft_scratch_ensure(engine, &engine->channels->accum, status) &&
		       !weft_agree_begin(engine, status);
	return status->error;
}

static enum weft_engine_state weft_engine_end_agree(struct weft_engine *engine,
						    struct weft_status *status)
{
	enum weft_engine_state state = weft_agree_end(engine, status);
	u64 longest;

	if (state != WEFT_RUNNABLE)
		return state;
	longest = max(engine->coll->in.len, engine->coll->out.len);
	weft_engine_stage(engine, false, weft_plan_segments(&engine->plan),
			  min_t(u64, longest << engine->plan.widen, WEFT_MAX_XFER));
	return state;
}

enum weft_engine_state weft_engine_run(struct weft_group *group, struct weft_status *status)
{
	struct weft_engine *engine = &group->engine;
	enum weft_engine_state all = WEFT_FINISHED, one;

	weft_for_each_channel(channel, engine) {
		one = channel->in_step ? weft_channel_end_step(group, channel, status) :
					 WEFT_FINISHED;
		if (one == WEFT_FINISHED)
			one = weft_channel_begin_step(group, channel, status);
		if (one == WEFT_FAILED)
			return one;
		if (all == WEFT_FINISHED || one == WEFT_RUNNABLE)
			all = one;
	}
	return all == WEFT_FINISHED && engine->agreeing ?
	       weft_engine_end_agree(engine, status) : all;
}

static bool weft_xfer_holds_request(const struct weft_xfer *xfer,
				    const struct weft_xfer_req *xreq)
{
	return weft_is_tensor(xfer->buf) && weft_xfer_req_in_flight(xreq);
}

/* Whether no xfer uses the request's buffers. Xfers on scratch may outlive the request. */
bool weft_engine_quiet(const struct weft_engine *engine)
{
	weft_for_each_channel(channel, engine) {
		if (weft_xfer_holds_request(&channel->step.send, &channel->send) ||
		    weft_xfer_holds_request(&channel->step.receive, &channel->receive))
			return false;
	}
	return true;
}

void weft_engine_free(struct weft_engine *engine)
{
	weft_for_each_channel(channel, engine) {
		weft_region_put(channel->accum);
		weft_region_put(channel->recvbuf);
	}
}
