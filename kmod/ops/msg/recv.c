// SPDX-License-Identifier: GPL-2.0
/*
 * Where arrivals and receives meet.
 *
 * A receive for any endpoint is at first under the matcher's lock alone. A match
 * binds it, and from then on it is an operation on that endpoint like any other.
 */
#include "ep/credit.h"
#include "mem/buffer.h"
#include "msg.h"
#include "ops/rma/rma.h"
#include "ring/ring.h"

static struct weft_matcher *weft_matcher_lock(struct weft_context *ctx)
{
	mutex_lock(&to_owner(ctx)->matcher.lock);
	return &to_owner(ctx)->matcher;
}

/* For those that cost any. */
static enum weft_credit weft_arrival_credit(const struct weft_arrival *arrival)
{
	if (arrival->announced)
		return WEFT_CREDIT_ANNOUNCES;
	return arrival->channel == WEFT_MESSAGES ? WEFT_CREDIT_BYTES : WEFT_CREDIT_IMMEDIATES;
}

static int weft_announced_compare(const void *id, const struct rb_node *node)
{
	u32 ours = *(const u32 *)id, theirs = rb_entry(node, struct weft_arrival, by_id)->id;

	return ours < theirs ? -1 : ours > theirs;
}

static bool weft_announced_less(struct rb_node *new, const struct rb_node *node)
{
	return weft_announced_compare(&rb_entry(new, struct weft_arrival, by_id)->id, node) < 0;
}

/* One that no receive has taken yet. */
struct weft_arrival *weft_announced_find(struct weft_endpoint *ep, u32 id)
{
	return rb_entry_safe(rb_find(&id, &ep->announced, weft_announced_compare),
			     struct weft_arrival, by_id);
}

/* It was kept, and is on none of the matcher's lists any more. */
static void weft_arrival_release(struct weft_arrival *arrival)
{
	struct weft_endpoint *ep = arrival->ep;

	if (arrival->announced) {
		rb_erase(&arrival->by_id, &ep->announced);
		ep->nr_announced--;
		weft_credit_release(ep);
	}
	weft_arrival_put(arrival);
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
	weft_credit_repay(arrival->ep, weft_arrival_credit(arrival), arrival->cost);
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

static void weft_announced_add(struct weft_arrival *kept)
{
	struct weft_endpoint *ep = kept->ep;

	rb_add(&kept->by_id, &ep->announced, weft_announced_less);
	ep->nr_announced++;
	weft_credit_stored(ep, kept->overdraft);
	kept->cost = 0;
}

static bool weft_arrival_keep(struct weft_matcher *matcher, const struct weft_arrival *arrival,
			      const void *data, u32 size)
{
	struct weft_arrival *kept = weft_arrival_clone(matcher, arrival, size);

	if (!kept)
		return false;
	memcpy(kept + 1, data, size);
	weft_match_add_arrival(matcher, kept);
	if (kept->announced)
		weft_announced_add(kept);
	else if (kept->cost)
		weft_credit_repay(kept->ep, weft_arrival_credit(kept), 0);
	return true;
}

/* Deliver it, or keep a copy with its @size bytes of data. Returns as a frame handler does. */
int weft_channel_arrive(struct weft_arrival *arrival, const void *data, u32 size)
{
	struct weft_endpoint *ep = arrival->ep;
	struct weft_matcher *matcher;
	bool placed;

	if (!weft_credit_take(ep, weft_arrival_credit(arrival), arrival->cost) ||
	    (arrival->announced && ep->nr_announced == WEFT_MAX_ANNOUNCED))
		return -EPROTO;

	matcher = weft_matcher_lock(ep->object.ctx);
	placed = weft_arrival_offer(matcher, arrival, data) ||
		 weft_arrival_keep(matcher, arrival, data, size);
	mutex_unlock(&matcher->lock);

	if (placed)
		return 0;
	weft_lease_discard(arrival->lease);
	return -ENOMEM;
}

/* Its data has come before a receive did, so it is an eager message from now on. */
int weft_channel_fill(struct weft_arrival *deferred, const void *data, u32 cost)
{
	struct weft_endpoint *ep = deferred->ep;
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_arrival *eager = weft_arrival_clone(matcher, deferred, deferred->len);

	if (!eager) {
		mutex_unlock(&matcher->lock);
		return -ENOMEM;
	}
	eager->announced = false;
	eager->deferred = false;
	eager->cost = cost;
	memcpy(eager + 1, data, eager->len);
	weft_match_replace_arrival(deferred, eager);
	weft_arrival_release(deferred);
	mutex_unlock(&matcher->lock);
	weft_credit_repay(ep, WEFT_CREDIT_BYTES, 0);
	return 0;
}

static void weft_arrival_free(struct weft_arrival *arrival)
{
	weft_match_remove_arrival(arrival);
	weft_arrival_release(arrival);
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
			weft_arrival_release(arrival);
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

/* The sender takes back a message that it announced. */
void weft_channel_withdraw(struct weft_arrival *arrival)
{
	struct weft_matcher *matcher = weft_matcher_lock(arrival->ep->object.ctx);

	weft_arrival_free(arrival);
	mutex_unlock(&matcher->lock);
}

/*
 * The endpoint has ended, so no data will follow. Deferred messages go as if they had never
 * been announced. Long ones stay to fail their receives, but not so many as to cost much.
 */
void weft_channels_drop_announced(struct weft_endpoint *ep)
{
	struct weft_arrival *arrival;
	struct rb_node *node, *next;
	u32 kept = 0;

	for (node = rb_first(&ep->announced); node; node = next) {
		next = rb_next(node);
		arrival = rb_entry(node, struct weft_arrival, by_id);
		if (arrival->deferred || ++kept > WEFT_ANNOUNCE_CREDITS)
			weft_channel_withdraw(arrival);
	}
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
			weft_link_unlock(link);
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
		weft_link_unlock(link);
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
