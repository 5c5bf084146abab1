// SPDX-License-Identifier: GPL-2.0
/*
 * Whose turn it is on a link. Within a queue, endpoints take turns by the step,
 * and each one's jobs go in order. A queue that is stuck holds up no other.
 */
#include "internal.h"

void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue)
{
	struct weft_peer *peer = to_peer(ep->link);
	struct weft_flow *flow = &ep->flows[queue];

	if (!ep->id)
		return;
	if (list_empty(&flow->node))
		list_add_tail(&flow->node, &peer->ready[queue]);
	__set_bit(queue, &peer->ready_mask);
}

void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_job *job,
		    enum weft_step (*step)(struct weft_job *job))
{
	job->step = step;
	job->queue = queue;
	list_add_tail(&job->node, &ep->flows[queue].jobs);
	weft_sched_wake(ep, queue);
}

/* Returns false if the queue has to wait for the link. */
static bool weft_sched_step(struct weft_peer *peer, enum weft_queue queue)
{
	struct list_head *ready = &peer->ready[queue];
	struct weft_flow *flow = list_first_entry_or_null(ready, struct weft_flow, node);
	enum weft_step step = WEFT_STEP_NO_CREDIT;
	struct weft_job *job;

	if (!flow) {
		__clear_bit(queue, &peer->ready_mask);
		return true;
	}
	job = list_first_entry_or_null(&flow->jobs, struct weft_job, node);
	if (job)
		step = job->step(job);

	if (step == WEFT_STEP_NO_ROOM)
		return false;
	if (step == WEFT_STEP_NO_CREDIT || list_empty(&flow->jobs))
		list_del_init(&flow->node);
	else
		list_move_tail(&flow->node, ready);
	return true;
}

/* No step detaches its endpoint, so a flow outlasts its turn. */
void weft_sched_run(struct weft_link *link)
{
	struct weft_peer *peer = to_peer(link);
	unsigned long stuck = 0;
	unsigned int queue;

	/* One step of each queue at a time, since they compete for packets. */
	while (peer->ready_mask & ~stuck && !weft_link_failed(link)) {
		for (unsigned long turn = peer->ready_mask & ~stuck; turn; turn &= turn - 1) {
			queue = __ffs(turn);
			if (!weft_sched_step(peer, queue))
				__set_bit(queue, &stuck);
		}
	}
}
