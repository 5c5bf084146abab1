// SPDX-License-Identifier: GPL-2.0
/*
 * Where arrivals and receives meet, and the credits that bound the arrivals.
 *
 * A receive for any endpoint is at first under the matcher's lock alone. A match
 * binds it, and from then on it is an operation on that endpoint like any other.
 */
#include "internal.h"

#define WEFT_DEAREST	(WEFT_MESSAGE_COST + WEFT_MAX_EAGER)

static const u32 weft_credit_window[WEFT_NR_CREDITS] = {
	[WEFT_MESSAGES]		= WEFT_MESSAGE_CREDITS,
	[WEFT_IMMEDIATES]	= WEFT_IMMEDIATE_CREDITS,
};

static struct weft_matcher *weft_matcher_lock(struct weft_context *ctx)
{
	mutex_lock(&to_owner(ctx)->matcher.lock);
	return &to_owner(ctx)->matcher;
}

void weft_channels_init(struct weft_endpoint *ep)
{
	weft_inbox_init(&ep->inbox);
	for (int i = 0; i < WEFT_NR_CREDITS; i++)
		ep->credits[i].left = weft_credit_window[i];
}

/* Or short messages would take each credit as it came, whatever the priority of a long one. */
static u32 weft_channel_least(const struct weft_endpoint *ep, enum weft_channel channel)
{
	int waiting = 0;

	for (int i = 0; channel == WEFT_MESSAGES && i < WEFT_PRIORITIES; i++)
		waiting += !list_empty(&ep->flows[WEFT_Q_MESSAGES][i]);
	return waiting > 1 ? WEFT_DEAREST : 0;
}

/* Pay for a frame that the caller then sends. */
enum weft_step weft_channel_spend(struct weft_endpoint *ep, enum weft_channel channel, u32 cost)
{
	u32 left = ep->credits[channel].left;

	if (left < WEFT_DEAREST && left < max(cost, weft_channel_least(ep, channel)))
		return WEFT_STEP_NO_CREDIT;
	if (!weft_frame_room(ep->link))
		return WEFT_STEP_NO_ROOM;
	ep->credits[channel].left -= cost;
	return WEFT_STEP_MADE;
}

/* For a frame that was paid for, and then not sent */
void weft_channel_refund(struct weft_endpoint *ep, enum weft_channel channel, u32 cost)
{
	ep->credits[channel].left += cost;
}

/*
 * Credits go back in batches. But receives can pass over messages, which then
 * keep theirs; so once those add up, a batch may never fill, and is not awaited.
 */
static void weft_channel_repay(struct weft_endpoint *ep, enum weft_channel channel, u32 cost)
{
	struct weft_credits *all = ep->credits, *these = &all[channel];
	u32 batch = weft_credit_window[channel] / 4;

	these->owed += cost;
	if (!these->owed || ep->ended.reason ||
	    (these->owed < batch && these->spent < weft_credit_window[channel] - batch / 8))
		return;
	weft_send_pair(ep, WEFT_FRAME_CREDIT, all[WEFT_MESSAGES].owed, all[WEFT_IMMEDIATES].owed);
	for (int i = 0; i < WEFT_NR_CREDITS; i++) {
		all[i].spent -= all[i].owed;
		all[i].owed = 0;
	}
}

/* So a sender that is short of credits is repaid all that it is owed. */
static_assert(WEFT_MESSAGE_CREDITS / 32 >= WEFT_DEAREST);

bool weft_on_credit(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 credits[WEFT_NR_CREDITS] = { weft_pair_first(body), weft_pair_second(body) };

	for (int i = 0; i < WEFT_NR_CREDITS; i++) {
		if (credits[i] > weft_credit_window[i] - ep->credits[i].left)
			return false;
		ep->credits[i].left += credits[i];
		weft_sched_wake(ep, i);
	}
	return true;
}

static void weft_recv_bind(struct weft_op *op, struct weft_endpoint *ep)
{
	op->ep = ep;
	op->req.sqe.handle = ep->handle;
	WRITE_ONCE(op->req.target, weft_object_get(&ep->object));
	list_add_tail(&op->ep_node, &ep->ops);
}

/* The receive waits no longer. Returns whether it has taken the arrival. */
static bool weft_recv_offer(struct weft_op *op, const struct weft_arrival *arrival,
			    const void *data)
{
	if (!op->ep)
		weft_recv_bind(op, arrival->ep);

	if (arrival->channel == WEFT_LEASES) {
		op->req.tag = arrival->value;
		weft_lease_deliver(arrival->lease, op);
		return true;
	}
	if (arrival->channel == WEFT_IMMEDIATES) {
		op->req.value = arrival->value;
		op->req.len = arrival->len;
		weft_op_finish(op);
	} else if (!weft_message_deliver(op, arrival, data)) {
		return false;
	}
	weft_channel_repay(arrival->ep, arrival->channel, arrival->cost);
	return true;
}

static bool weft_arrival_offer(struct weft_matcher *matcher, const struct weft_arrival *arrival,
			       const void *data)
{
	struct weft_op *op;

	while ((op = weft_match_receive(matcher, arrival))) {
		if (weft_recv_offer(op, arrival, data))
			return true;
	}
	return false;
}

static bool weft_arrival_keep(struct weft_matcher *matcher, const struct weft_arrival *arrival,
			      const void *data, u32 size)
{
	struct weft_arrival *kept = weft_arrival_clone(matcher, arrival, size);

	if (!kept)
		return false;
	memcpy(kept + 1, data, size);
	weft_match_add_arrival(matcher, kept);
	if (kept->cost)
		weft_channel_repay(kept->ep, kept->channel, 0);
	return true;
}

/* Deliver it, or keep a copy with its @size bytes of data. Returns false on a breach. */
bool weft_channel_arrive(struct weft_arrival *arrival, const void *data, u32 size)
{
	struct weft_endpoint *ep = arrival->ep;
	struct weft_matcher *matcher;
	bool placed;

	if (arrival->cost) {
		ep->credits[arrival->channel].spent += arrival->cost;
		if (ep->credits[arrival->channel].spent > weft_credit_window[arrival->channel])
			return false;
	}
	matcher = weft_matcher_lock(ep->object.ctx);
	placed = weft_arrival_offer(matcher, arrival, data) ||
		 weft_arrival_keep(matcher, arrival, data, size);
	mutex_unlock(&matcher->lock);

	if (!placed) {
		weft_lease_discard(arrival->lease);
		weft_endpoint_end(ep, weft_local_status(WEFT_R_NO_MEMORY));
	}
	return true;
}

static void weft_arrival_free(struct weft_arrival *arrival)
{
	weft_match_remove_arrival(arrival);
	weft_arrival_put(arrival);
}

#define weft_for_each_arrival(arrival, next, list) \
	list_for_each_entry_safe(arrival, next, list, nodes[0][0])

/* The endpoint has a handle now, so what came before can be received. */
void weft_channels_reveal(struct weft_endpoint *ep)
{
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_arrival *arrival, *next;
	LIST_HEAD(early);

	ep->revealed = true;
	for (int i = 0; i < WEFT_NR_CHANNELS; i++)
		list_splice_init(&ep->inbox.arrivals[i], &early);
	weft_for_each_arrival(arrival, next, &early) {
		weft_match_remove_arrival(arrival);
		if (weft_arrival_offer(matcher, arrival, arrival + 1))
			weft_arrival_put(arrival);
		else
			weft_match_add_arrival(matcher, arrival);
	}
	mutex_unlock(&matcher->lock);
}

bool weft_channels_empty(const struct weft_endpoint *ep)
{
	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		if (!list_empty(&ep->inbox.arrivals[i]))
			return false;
	}
	return true;
}

/* Nobody will receive what has arrived. */
void weft_channels_drop(struct weft_endpoint *ep)
{
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_arrival *arrival, *next;

	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		weft_for_each_arrival(arrival, next, &ep->inbox.arrivals[i]) {
			weft_lease_discard(arrival->lease);
			weft_arrival_free(arrival);
		}
	}
	mutex_unlock(&matcher->lock);
}

/* The sender takes back a long message. Returns whether it was still unmatched. */
bool weft_channel_withdraw(struct weft_endpoint *ep, u32 id)
{
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_arrival *arrival, *next;
	bool found = false;

	weft_for_each_arrival(arrival, next, &ep->inbox.arrivals[WEFT_MESSAGES]) {
		found = arrival->announced && arrival->id == id;
		if (found) {
			weft_channel_repay(ep, WEFT_MESSAGES, arrival->cost);
			weft_arrival_free(arrival);
			break;
		}
	}
	mutex_unlock(&matcher->lock);
	return found;
}

static void weft_recv_take(struct weft_op *op, struct weft_arrival *arrival)
{
	if (weft_recv_offer(op, arrival, arrival + 1))
		weft_arrival_free(arrival);
}

static void weft_recv_start(struct weft_op *op)
{
	struct weft_matcher *matcher = weft_matcher_lock(op->req.ctx);
	struct weft_arrival *arrival = weft_match_arrival(matcher, op);

	if (arrival)
		weft_recv_take(op, arrival);
	else if (op->ep->ended.reason)
		weft_op_abort(op, op->ep->ended);
	else if (op->req.sqe.flags & WEFT_SQE_NOWAIT)
		weft_op_abort(op, weft_local_status(WEFT_R_WOULD_WAIT));
	else
		weft_match_add_receive(matcher, op);
	mutex_unlock(&matcher->lock);
}

/* The matcher's lock may be held, but then the receive is on no list. */
static void weft_recv_abort(struct weft_op *op)
{
	struct weft_matcher *matcher;

	if (list_empty(&op->queue))
		return;
	matcher = weft_matcher_lock(op->req.ctx);
	list_del_init(&op->queue);
	mutex_unlock(&matcher->lock);
}

const struct weft_op_type weft_recv_type = {
	.outlives_peer	= true,
	.start		= weft_recv_start,
	.abort		= weft_recv_abort,
};

/* A link's lock comes before the matcher's, so finding an arrival takes a second look. */
static int weft_recv_submit_any(struct weft_op *op)
{
	struct weft_link *link = NULL, *wanted;
	struct weft_matcher *matcher;
	struct weft_arrival *arrival;
	int err = 0;

	for (;;) {
		matcher = weft_matcher_lock(op->req.ctx);
		arrival = weft_match_arrival(matcher, op);
		if (!arrival || arrival->ep->link == link)
			break;
		/* The endpoint's handle keeps it. */
		wanted = arrival->ep->link;
		mutex_unlock(&matcher->lock);
		if (link)
			weft_link_unlock_lazily(link);
		link = wanted;
		weft_context_use_link(op->req.ctx, link);
		weft_link_lock(link);
	}

	if (arrival)
		weft_recv_take(op, arrival);
	else if (op->req.sqe.flags & WEFT_SQE_NOWAIT)
		err = weft_fail(&op->req.status, WEFT_R_WOULD_WAIT);
	else
		weft_match_add_receive(matcher, op);
	mutex_unlock(&matcher->lock);
	if (link)
		weft_link_unlock_lazily(link);
	return err;
}

int weft_recv_issue(struct weft_request *req)
{
	struct weft_endpoint *ep = req->target ? to_endpoint(req->target) : NULL;
	struct weft_op *op = weft_op_init(req, &weft_recv_type, ep);

	if (weft_buffer_take(req, WEFT_WRITE) || weft_buffer_check(req, WEFT_WRITE))
		return req->status.error;
	return ep ? weft_op_submit(op) : weft_recv_submit_any(op);
}

/* If it was bound after the caller looked for its target, a handle keeps that. */
void weft_recv_cancel(struct weft_request *req, u16 reason)
{
	struct weft_matcher *matcher = weft_matcher_lock(req->ctx);
	struct weft_op *op = to_op(req);
	bool bound = op->ep;

	if (!bound)
		list_del(&op->queue);
	mutex_unlock(&matcher->lock);

	if (bound) {
		weft_op_cancel(req, reason);
	} else {
		weft_fail(&req->status, reason);
		weft_request_complete(req);
	}
}
