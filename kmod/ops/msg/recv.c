// SPDX-License-Identifier: GPL-2.0
/*
 * Posting receives, and delivering or keeping the envelopes that arrive.
 *
 * A receive for any endpoint is at first under the matcher's lock alone. A match binds it to an
 * endpoint, and from then on it is an operation on that endpoint like any other.
 */
#include "ep/credit.h"
#include "mem/buffer.h"
#include "msg.h"
#include "ops/rma/rma.h"
#include "ring/ring.h"

static struct weft_matcher *weft_matcher_lock(struct weft_context *ctx)
{
	mutex_lock(&to_ep_context(ctx)->matcher.lock);
	return &to_ep_context(ctx)->matcher;
}

/* The kind of credit that an envelope costs. For a lease the cost is zero. */
static enum weft_credit weft_envelope_credit(const struct weft_envelope *envelope)
{
	if (envelope->is_rts)
		return WEFT_CREDIT_RTS;
	return envelope->match_class == WEFT_MESSAGES ? WEFT_CREDIT_BYTES : WEFT_CREDIT_IMMEDIATES;
}

static int weft_rts_compare(const void *id, const struct rb_node *node)
{
	u32 ours = *(const u32 *)id, theirs = rb_entry(node, struct weft_envelope, by_id)->id;

	return ours < theirs ? -1 : ours > theirs;
}

static bool weft_rts_less(struct rb_node *new, const struct rb_node *node)
{
	return weft_rts_compare(&rb_entry(new, struct weft_envelope, by_id)->id, node) < 0;
}

/* Find an RTS that no receive has matched yet. */
struct weft_envelope *weft_rts_find(struct weft_endpoint *ep, u32 id)
{
	return rb_entry_safe(rb_find(&id, &ep->unmatched_rts, weft_rts_compare),
			     struct weft_envelope, by_id);
}

/* Free an unexpected envelope that is already off the matcher's lists. */
static void weft_envelope_release(struct weft_envelope *envelope)
{
	struct weft_endpoint *ep = envelope->ep;

	if (envelope->is_rts) {
		rb_erase(&envelope->by_id, &ep->unmatched_rts);
		ep->nr_unmatched_rts--;
		weft_credit_release(ep);
	}
	weft_envelope_put(envelope);
}

static void weft_recv_bind(struct weft_op *op, struct weft_endpoint *ep)
{
	op->ep = ep;
	op->req.sqe.handle = ep->handle;
	WRITE_ONCE(op->req.target, weft_object_get(&ep->object));
	list_add_tail(&op->ep_node, &ep->ops);
}

/* @op is on no posted list. Returns whether it consumed the envelope. */
static bool weft_recv_offer(struct weft_op *op, const struct weft_envelope *envelope,
			    const void *data)
{
	if (!op->ep)
		weft_recv_bind(op, envelope->ep);

	if (envelope->match_class == WEFT_LEASES) {
		op->req.tag = envelope->value;
		weft_lease_deliver(envelope->lease, op);
		return true;
	}
	if (envelope->match_class == WEFT_IMMEDIATES) {
		op->req.value = envelope->value;
		op->req.len = envelope->len;
		weft_op_finish(op);
	} else if (!weft_message_deliver(op, envelope, data)) {
		return false;
	}
	weft_credit_return(envelope->ep, weft_envelope_credit(envelope), envelope->cost);
	return true;
}

static bool weft_envelope_offer(struct weft_matcher *matcher, const struct weft_envelope *envelope,
				const void *data)
{
	struct weft_op *op;

	while ((op = weft_match_receive(matcher, envelope))) {
		if (weft_recv_offer(op, envelope, data))
			return true;
	}
	return false;
}

static void weft_rts_add(struct weft_envelope *kept)
{
	struct weft_endpoint *ep = kept->ep;

	rb_add(&kept->by_id, &ep->unmatched_rts, weft_rts_less);
	ep->nr_unmatched_rts++;
	weft_credit_stored(ep, kept->overdraft);
	kept->cost = 0;
}

static bool weft_envelope_keep(struct weft_matcher *matcher, const struct weft_envelope *envelope,
			       const void *data, u32 size)
{
	struct weft_envelope *kept = weft_envelope_clone(matcher, envelope, size);

	if (!kept)
		return false;
	memcpy(kept + 1, data, size);
	weft_match_add_envelope(matcher, kept);
	if (kept->is_rts)
		weft_rts_add(kept);
	else if (kept->cost)
		weft_credit_return(kept->ep, weft_envelope_credit(kept), 0);
	return true;
}

/* Deliver @envelope, or keep a copy with @size bytes of data. Returns as a frame handler does. */
int weft_envelope_arrive(struct weft_envelope *envelope, const void *data, u32 size)
{
	struct weft_endpoint *ep = envelope->ep;
	struct weft_matcher *matcher;
	bool placed;

	if (!weft_credit_take(ep, weft_envelope_credit(envelope), envelope->cost) ||
	    (envelope->is_rts && ep->nr_unmatched_rts == WEFT_MAX_UNMATCHED_RTS))
		return -EPROTO;

	matcher = weft_matcher_lock(ep->object.ctx);
	placed = weft_envelope_offer(matcher, envelope, data) ||
		 weft_envelope_keep(matcher, envelope, data, size);
	mutex_unlock(&matcher->lock);

	if (placed)
		return 0;
	weft_lease_discard(envelope->lease);
	return -ENOMEM;
}

/* A deferred message's DATA has come before a receive, so turn it into an eager message. */
int weft_envelope_fill(struct weft_envelope *deferred, const void *data, u32 cost)
{
	struct weft_endpoint *ep = deferred->ep;
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_envelope *eager = weft_envelope_clone(matcher, deferred, deferred->len);

	if (!eager) {
		mutex_unlock(&matcher->lock);
		return -ENOMEM;
	}
	eager->is_rts = false;
	eager->deferred = false;
	eager->cost = cost;
	memcpy(eager + 1, data, eager->len);
	weft_match_replace_envelope(deferred, eager);
	weft_envelope_release(deferred);
	mutex_unlock(&matcher->lock);
	weft_credit_return(ep, WEFT_CREDIT_BYTES, 0);
	return 0;
}

static void weft_envelope_free(struct weft_envelope *envelope)
{
	weft_match_remove_envelope(envelope);
	weft_envelope_release(envelope);
}

#define weft_for_each_envelope(envelope, next, list) \
	list_for_each_entry_safe(envelope, next, list, nodes[0][0])

/* The endpoint has a handle now, so what arrived earlier can be received. */
void weft_matching_enable(struct weft_endpoint *ep)
{
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_envelope *envelope, *next;
	LIST_HEAD(early);

	ep->matching = true;
	for (int i = 0; i < WEFT_NR_MATCH_CLASSES; i++)
		list_splice_init(&ep->queues.unexpected[i], &early);
	weft_for_each_envelope(envelope, next, &early) {
		weft_match_remove_envelope(envelope);
		if (weft_envelope_offer(matcher, envelope, envelope + 1))
			weft_envelope_release(envelope);
		else
			weft_match_add_envelope(matcher, envelope);
	}
	mutex_unlock(&matcher->lock);
}

bool weft_unexpected_empty(const struct weft_endpoint *ep)
{
	for (int i = 0; i < WEFT_NR_MATCH_CLASSES; i++) {
		if (!list_empty(&ep->queues.unexpected[i]))
			return false;
	}
	return true;
}

/* Drop all unexpected envelopes of an endpoint that nobody will receive from. */
void weft_unexpected_drop(struct weft_endpoint *ep)
{
	struct weft_matcher *matcher = weft_matcher_lock(ep->object.ctx);
	struct weft_envelope *envelope, *next;

	for (int i = 0; i < WEFT_NR_MATCH_CLASSES; i++) {
		weft_for_each_envelope(envelope, next, &ep->queues.unexpected[i]) {
			weft_lease_discard(envelope->lease);
			weft_envelope_free(envelope);
		}
	}
	mutex_unlock(&matcher->lock);
}

/* Drop an unmatched RTS or DEFER, whose data will not come. */
void weft_envelope_withdraw(struct weft_envelope *envelope)
{
	struct weft_matcher *matcher = weft_matcher_lock(envelope->ep->object.ctx);

	weft_envelope_free(envelope);
	mutex_unlock(&matcher->lock);
}

/*
 * The endpoint has ended, so no data will follow. Deferred messages are dropped as if they had
 * never been sent. Long messages stay, to fail their receives, but only WEFT_RTS_CREDITS of
 * them, which bounds the memory.
 */
void weft_unexpected_drop_rts(struct weft_endpoint *ep)
{
	struct weft_envelope *envelope;
	struct rb_node *node, *next;
	u32 kept = 0;

	for (node = rb_first(&ep->unmatched_rts); node; node = next) {
		next = rb_next(node);
		envelope = rb_entry(node, struct weft_envelope, by_id);
		if (envelope->deferred || ++kept > WEFT_RTS_CREDITS)
			weft_envelope_withdraw(envelope);
	}
}

static void weft_recv_take(struct weft_op *op, struct weft_envelope *envelope)
{
	if (weft_recv_offer(op, envelope, envelope + 1))
		weft_envelope_free(envelope);
}

static void weft_recv_start(struct weft_op *op)
{
	struct weft_matcher *matcher = weft_matcher_lock(op->req.ctx);
	struct weft_envelope *envelope = weft_match_envelope(matcher, op);

	if (envelope)
		weft_recv_take(op, envelope);
	else if (op->ep->ended.reason)
		weft_op_abort(op, op->ep->ended);
	else if (op->req.sqe.flags & WEFT_SQE_NOWAIT)
		weft_op_abort(op, weft_local_status(WEFT_R_WOULD_WAIT));
	else
		weft_match_add_receive(matcher, op);
	mutex_unlock(&matcher->lock);
}

/* The caller may hold the matcher's lock, but only if the receive is on no posted list. */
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

/*
 * A link's lock is taken before the matcher's. So after finding an envelope, drop the matcher's
 * lock, lock the envelope's link and search again.
 */
static int weft_recv_submit_any(struct weft_op *op)
{
	struct weft_link *link = NULL, *wanted;
	struct weft_matcher *matcher;
	struct weft_envelope *envelope;
	int err = 0;

	for (;;) {
		matcher = weft_matcher_lock(op->req.ctx);
		envelope = weft_match_envelope(matcher, op);
		if (!envelope || envelope->ep->link == link)
			break;
		/* The endpoint's handle keeps the link alive. */
		wanted = envelope->ep->link;
		mutex_unlock(&matcher->lock);
		if (link)
			weft_link_unlock(link);
		link = wanted;
		weft_context_use_link(op->req.ctx, link);
		weft_link_lock(link);
	}

	if (envelope)
		weft_recv_take(op, envelope);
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

/* If the receive was bound after the caller read its target, a handle keeps the endpoint alive. */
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
