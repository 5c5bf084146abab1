// SPDX-License-Identifier: GPL-2.0
/*
 * Whose turn it is on a link. The first job of each flow, and each loner, has a
 * ticket in the line for what it needs, unless it waits to be woken. A turn is
 * one step. A line that is stuck holds up no other.
 */
#include "tx_sched.h"

/* What a step costs at the least. */
#define WEFT_STEP_COST	64

static const u8 weft_needs[WEFT_NR_QUEUES] = {
	[WEFT_Q_MESSAGES]	= WEFT_NEED_PACKET,
	[WEFT_Q_DEFERRED]	= WEFT_NEED_PACKET,
	[WEFT_Q_FETCHED]	= WEFT_NEED_PACKET,
	[WEFT_Q_IMMEDIATES]	= WEFT_NEED_PACKET,
	[WEFT_Q_CALLS]		= WEFT_NEED_PACKET,
	[WEFT_Q_STREAM]		= WEFT_NEED_PACKET,
	[WEFT_Q_QUESTIONS]	= WEFT_NEED_QUESTION,
	[WEFT_Q_FAILING]	= WEFT_NEED_NOTHING,
	[WEFT_Q_SMALL]		= WEFT_NEED_LANE,
	[WEFT_Q_KEYS]		= WEFT_NEED_KEY,
	[WEFT_Q_PULLS]		= WEFT_NEED_KEY,
	[WEFT_Q_BULK]		= WEFT_NEED_WINDOW,
};

void weft_sched_init(struct weft_endpoint *ep)
{
	INIT_LIST_HEAD(&ep->loners);
	for (int i = 0; i < WEFT_NR_QUEUES; i++) {
		for (int j = 0; j < WEFT_PRIORITIES; j++)
			INIT_LIST_HEAD(&ep->flows[i][j]);
	}
}

int weft_sched_attach(struct weft_endpoint *ep)
{
	struct xarray *stakes = &to_peer(ep->link)->stakes;
	struct weft_context *ctx = ep->object.ctx;
	struct weft_stake *stake = xa_load(stakes, ctx->number);

	if (!stake) {
		stake = weft_context_zalloc(ctx, sizeof(*stake));
		if (!stake || xa_insert(stakes, ctx->number, stake, GFP_KERNEL)) {
			kvfree(stake);
			return -ENOMEM;
		}
		for (int i = 0; i < WEFT_NR_NEEDS; i++)
			weft_share_init(&stake->shares[i]);
		ep->link->sharers++;
	}
	stake->endpoints++;
	ep->stake = stake;
	return 0;
}

/* It has no jobs left. */
void weft_sched_detach(struct weft_endpoint *ep)
{
	if (!--ep->stake->endpoints) {
		kvfree(xa_erase(&to_peer(ep->link)->stakes, ep->object.ctx->number));
		ep->link->sharers--;
	}
	ep->stake = NULL;
}

/* What it waited for may have come. It does nothing to one that is not next in its flow. */
void weft_sched_wake_job(struct weft_job *job)
{
	struct weft_endpoint *ep = job->ep;
	struct weft_peer *peer;
	u8 need;

	if (!job->flow || job->ticket.share ||
	    (job->flow != &ep->loners && !list_is_first(&job->node, job->flow)))
		return;
	peer = to_peer(ep->link);
	need = weft_needs[job->queue];
	weft_line_join(&peer->lines[need], &ep->stake->shares[need], &job->ticket);
	__set_bit(need, &peer->ready_mask);
}

static void weft_flow_wake(struct list_head *flow)
{
	if (!list_empty(flow))
		weft_sched_wake_job(list_first_entry(flow, struct weft_job, node));
}

void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue)
{
	for (int i = 0; i < WEFT_PRIORITIES; i++)
		weft_flow_wake(&ep->flows[queue][i]);
}

/* There may be credits for messages. */
void weft_sched_wake_sends(struct weft_endpoint *ep)
{
	weft_sched_wake(ep, WEFT_Q_DEFERRED);
	weft_sched_wake(ep, WEFT_Q_MESSAGES);
}

/* There are new keys, or a new rail. */
void weft_sched_wake_transfers(struct weft_endpoint *ep)
{
	struct weft_job *job;

	weft_sched_wake(ep, WEFT_Q_SMALL);
	weft_sched_wake(ep, WEFT_Q_BULK);
	list_for_each_entry(job, &ep->loners, node)
		weft_sched_wake_job(job);
}

static void weft_job_rank(struct weft_job *job, struct weft_endpoint *ep, u8 priority, u64 deadline)
{
	job->ep = ep;
	job->ticket.urgency = (struct weft_urgency){
		.deadline	= deadline ?: U64_MAX,
		.user		= __kuid_val(ep->object.ctx->uid),
		.priority	= priority,
		.trusted	= ep->object.ctx->trusted,
	};
}

static void weft_job_enter(struct weft_job *job, enum weft_queue queue, struct list_head *flow,
			   enum weft_step (*step)(struct weft_job *job))
{
	job->step = step;
	job->queue = queue;
	job->flow = flow;
	list_add_tail(&job->node, flow);
	weft_sched_wake_job(job);
}

/* For a job that no request stands behind. */
void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_job *job,
		    enum weft_step (*step)(struct weft_job *job))
{
	weft_job_rank(job, ep, WEFT_PRIORITY_NORMAL, 0);
	weft_job_enter(job, queue, &ep->flows[queue][WEFT_PRIORITY_NORMAL - 1], step);
}

/* For the step of its type, behind no other job. */
void weft_op_queue_alone(struct weft_op *op, enum weft_queue queue)
{
	weft_job_rank(&op->job, op->ep, op->req.sqe.priority, op->req.sqe.deadline);
	weft_job_enter(&op->job, queue, &op->ep->loners, op->type->step);
}

/*
 * A transfer with a deadline may overtake those of its own endpoint. But those
 * from plain pointers would then all wait for windows at once, and take turns.
 */
void weft_op_queue(struct weft_op *op, enum weft_queue queue,
		   enum weft_step (*step)(struct weft_job *job))
{
	const struct weft_sqe *sqe = &op->req.sqe;
	u8 flow = queue == WEFT_Q_STREAM ? 0 : sqe->priority - 1;

	if (sqe->deadline && step == op->type->step && !op->req.buffer.plain) {
		weft_op_queue_alone(op, queue);
		return;
	}
	weft_job_rank(&op->job, op->ep, sqe->priority, sqe->deadline);
	weft_job_enter(&op->job, queue, &op->ep->flows[queue][flow], step);
}

/* From its flow, or from whatever other list it is on. */
void __weft_sched_remove(struct weft_job *job)
{
	struct list_head *flow = job->flow;
	bool first = flow && flow != &job->ep->loners && list_is_first(&job->node, flow);

	list_del_init(&job->node);
	if (!flow)
		return;
	job->flow = NULL;
	/* First, so that the share keeps its place. */
	if (first)
		weft_flow_wake(flow);
	weft_line_leave(&job->ticket);
}

/* Returns false if the line has to wait for the link. */
static bool weft_sched_step(struct weft_peer *peer, enum weft_need need)
{
	struct weft_line *line = &peer->lines[need];
	u32 spent = peer->link.spent;
	struct weft_turn turn;
	struct weft_job *job;

	if (!weft_line_next(line, &turn)) {
		__clear_bit(need, &peer->ready_mask);
		return true;
	}
	job = container_of(turn.ticket, struct weft_job, ticket);
	peer->pressing = &turn.best;
	switch (job->step(job)) {
	case WEFT_STEP_NO_ROOM:
		return false;
	case WEFT_STEP_NO_CREDIT:
		weft_line_leave(&job->ticket);
		break;
	case WEFT_STEP_MADE:
		spent = peer->link.spent - spent;
		weft_line_charge(line, &turn, clamp_t(u32, spent, WEFT_STEP_COST, WEFT_BURST));
		break;
	}
	return true;
}

/* No step detaches its endpoint, so a share outlasts its turn. */
void weft_sched_run(struct weft_link *link)
{
	struct weft_peer *peer = to_peer(link);
	unsigned long stuck = 0;
	unsigned int need;

	/* One step of each line at a time, since most compete for packets. */
	while (peer->ready_mask & ~stuck && !weft_link_failed(link)) {
		for (unsigned long turn = peer->ready_mask & ~stuck; turn; turn &= turn - 1) {
			need = __ffs(turn);
			if (!weft_sched_step(peer, need))
				__set_bit(need, &stuck);
		}
	}
}
