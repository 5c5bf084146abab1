// SPDX-License-Identifier: GPL-2.0
/* A group's collectives: queueing them, running them in order, cancelling and completing them. */
#include "group.h"
#include "ring/ring.h"

/* Queue the group's mm work, unless it is queued already. The caller holds the group. */
void weft_group_kick(struct weft_group *group)
{
	bool kicked;

	spin_lock(&group->lock);
	kicked = group->kicked;
	group->kicked = true;
	spin_unlock(&group->lock);
	if (kicked)
		return;
	weft_object_get(&group->object);
	weft_mm_work_add(group->object.ctx, &group->mm_work);
}

static void weft_collective_dequeue(struct weft_collective *coll)
{
	list_del(&coll->node);
	WRITE_ONCE(coll->done, true);
}

static void weft_collective_complete(struct weft_collective *coll, const struct weft_status *status)
{
	coll->req.status = *status;
	weft_region_put(coll->in.region);
	weft_region_put(coll->out.region);
	weft_request_complete(&coll->req);
}

void weft_group_submit(struct weft_group *group, struct weft_collective *coll)
{
	bool overdue = weft_request_overdue(&coll->req);
	struct weft_status status;

	weft_context_use_link(group->object.ctx, group->link);
	spin_lock(&group->lock);
	coll->number = group->submitted++;
	if (!overdue)
		list_add_tail(&coll->node, &group->queue);
	spin_unlock(&group->lock);
	weft_group_kick(group);

	if (overdue) {
		weft_fail(&status, WEFT_R_DEADLINE);
		weft_collective_complete(coll, &status);
	}
}

/* Returns false if no collective is due. Otherwise *@coll is its request, or NULL if withdrawn. */
static bool weft_group_next(struct weft_group *group, struct weft_collective **coll)
{
	bool any;

	spin_lock(&group->lock);
	any = group->finished < group->submitted;
	*coll = list_first_entry_or_null(&group->queue, struct weft_collective, node);
	if (*coll && (*coll)->number != group->finished)
		*coll = NULL;
	if (*coll)
		(*coll)->started = true;
	spin_unlock(&group->lock);
	return any;
}

/* Whether the current collective cannot finish, and why. */
static bool weft_group_broken(struct weft_group *group, struct weft_status *status)
{
	spin_lock(&group->lock);
	if (group->closed)
		weft_fail(status, WEFT_R_CLOSED);
	else if (group->first_failed <= group->finished)
		*status = group->first_failed == group->finished ? group->cause : group->failure;
	spin_unlock(&group->lock);
	return status->reason;
}

/* Advance group->finished first: the process may exit as soon as it sees the completion. */
static void weft_group_finish(struct weft_group *group, struct weft_collective *coll,
			      const struct weft_status *status)
{
	bool more;

	group->engine.busy = false;
	spin_lock(&group->lock);
	more = ++group->finished < group->submitted;
	if (coll)
		weft_collective_dequeue(coll);
	spin_unlock(&group->lock);
	if (coll)
		weft_collective_complete(coll, status);
	if (more)
		weft_group_kick(group);
}

static void weft_group_advance(struct weft_group *group, struct weft_collective *coll)
{
	struct weft_engine *engine = &group->engine;
	enum weft_engine_state state = WEFT_FAILED;
	struct weft_status status = {};

	if (weft_group_broken(group, &status)) {
		weft_group_leave(group, false);
		status.outcome = engine->busy ? WEFT_MAYBE_EFFECT : WEFT_NO_EFFECT;
		if (weft_engine_quiet(engine))
			weft_group_finish(group, coll, &status);
		return;
	}
	if (engine->busy || !weft_engine_start(group, coll, &status))
		state = weft_engine_run(group, &status);

	if (state == WEFT_RUNNABLE)
		weft_group_kick(group);
	else if (state == WEFT_FINISHED)
		weft_group_finish(group, coll, &status);
	else if (state == WEFT_FAILED)
		weft_group_break(group, group->finished, &status);
}

void weft_group_serve(struct weft_mm_work *mm_work)
{
	struct weft_group *group = container_of(mm_work, struct weft_group, mm_work);
	struct weft_collective *coll;

	spin_lock(&group->lock);
	group->kicked = false;
	spin_unlock(&group->lock);

	if (weft_group_next(group, &coll))
		weft_group_advance(group, coll);
	weft_object_put(&group->object);
}

void weft_collective_cancel(struct weft_request *req, u16 reason)
{
	struct weft_collective *coll = container_of(req, struct weft_collective, req);
	struct weft_group *group = to_group(req->target);
	struct weft_status status;
	bool doomed, withdraw;

	weft_fail(&status, reason);
	spin_lock(&group->lock);
	doomed = coll->done || group->closed || group->first_failed <= group->finished;
	withdraw = !doomed && !coll->started;
	if (withdraw)
		weft_collective_dequeue(coll);
	spin_unlock(&group->lock);

	if (withdraw) {
		weft_collective_complete(coll, &status);
	} else if (!doomed) {
		if (reason == WEFT_R_DEADLINE)
			weft_progress_query(group, coll->number, &status);
		if (READ_ONCE(coll->done))
			return;
		weft_group_break(group, coll->number, &status);
		/* The group's mm work would leave too, but a page fault may be blocking it. */
		weft_group_leave(group, false);
	}
}
