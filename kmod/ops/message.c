// SPDX-License-Identifier: GPL-2.0
/* Messages and immediates: the endpoint's credits, matching, and the eager path. */
#include <linux/uaccess.h>

#include "internal.h"

static const u32 weft_channel_window[WEFT_NR_CHANNELS] = {
	[WEFT_Q_MESSAGES]	= WEFT_MESSAGE_CREDITS,
	[WEFT_Q_IMMEDIATES]	= WEFT_IMMEDIATE_CREDITS,
};

void weft_channels_init(struct weft_endpoint *ep)
{
	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		INIT_LIST_HEAD(&ep->channels[i].receives);
		INIT_LIST_HEAD(&ep->channels[i].arrivals);
		ep->channels[i].credits = weft_channel_window[i];
	}
}

/* Nobody will receive what has arrived. */
void weft_channels_drop(struct weft_endpoint *ep)
{
	struct weft_arrival *arrival, *next;

	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		list_for_each_entry_safe(arrival, next, &ep->channels[i].arrivals, node)
			kvfree(arrival);
		INIT_LIST_HEAD(&ep->channels[i].arrivals);
	}
}

/* Pay for a frame that the caller then sends. */
enum weft_step weft_channel_spend(struct weft_endpoint *ep, enum weft_queue channel, u32 cost)
{
	if (ep->channels[channel].credits < cost)
		return WEFT_STEP_NO_CREDIT;
	if (!weft_frame_room(ep->link))
		return WEFT_STEP_NO_ROOM;
	ep->channels[channel].credits -= cost;
	return WEFT_STEP_MADE;
}

static void weft_channel_repay(struct weft_endpoint *ep, enum weft_queue channel, u32 cost)
{
	struct weft_channel *all = ep->channels;

	all[channel].owed += cost;
	if (all[channel].owed < weft_channel_window[channel] / 4 || ep->ended.reason)
		return;
	weft_send_pair(ep, WEFT_FRAME_CREDIT, all[WEFT_Q_MESSAGES].owed,
		       all[WEFT_Q_IMMEDIATES].owed);
	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		all[i].spent -= all[i].owed;
		all[i].owed = 0;
	}
}

bool weft_on_credit(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 credits[WEFT_NR_CHANNELS] = { weft_pair_first(body), weft_pair_second(body) };

	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		if (credits[i] > weft_channel_window[i] - ep->channels[i].credits)
			return false;
		ep->channels[i].credits += credits[i];
		weft_sched_wake(ep, i);
	}
	return true;
}

static enum weft_queue weft_recv_channel(const struct weft_op *op)
{
	return op->req.sqe.opcode == WEFT_OP_RECV ? WEFT_Q_MESSAGES : WEFT_Q_IMMEDIATES;
}

/* Offer an arrival to a receive, which waits no longer. Returns whether it was taken. */
static bool weft_recv_offer(struct weft_op *op, const struct weft_arrival *arrival,
			    const void *data)
{
	enum weft_queue channel = weft_recv_channel(op);
	struct weft_request *req = &op->req;
	struct weft_status status;

	weft_sched_remove(&op->job);
	req->len = arrival->len;
	if (channel == WEFT_Q_IMMEDIATES) {
		req->value = arrival->value;
	} else if (arrival->len <= req->sqe.len) {
		req->tag = arrival->value;
	} else {
		weft_fail(&status, WEFT_R_TOO_SMALL, arrival->len, req->sqe.len);
		weft_op_abort(op, status);
		return false;
	}

	weft_channel_repay(op->ep, channel, arrival->cost);
	if (arrival->announced) {
		weft_long_recv_start(op, arrival->id);
		return true;
	}
	if (channel == WEFT_Q_MESSAGES && arrival->len)
		weft_region_copy(to_region(req->region), op->base, (void *)data, arrival->len,
				 true);
	weft_op_finish(op);
	return true;
}

/* Deliver it, or keep a copy with its @size bytes of data behind it. */
static bool weft_channel_arrive(struct weft_endpoint *ep, enum weft_queue which,
				const struct weft_arrival *arrival, const void *data, u32 size)
{
	struct weft_channel *channel = &ep->channels[which];
	struct weft_arrival *kept;
	struct weft_op *op;

	channel->spent += arrival->cost;
	if (channel->spent > weft_channel_window[which])
		return false;
	while ((op = weft_first_op(&channel->receives))) {
		if (weft_recv_offer(op, arrival, data))
			return true;
	}

	kept = weft_context_zalloc(ep->object.ctx, sizeof(*kept) + size);
	if (!kept) {
		weft_endpoint_end(ep, weft_local_status(WEFT_R_NO_MEMORY));
		return true;
	}
	*kept = *arrival;
	memcpy(kept + 1, data, size);
	list_add_tail(&kept->node, &channel->arrivals);
	return true;
}

bool weft_on_message(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_message *message = body;
	u32 size = len - sizeof(*message);
	struct weft_arrival arrival = {
		.value	= le64_to_cpu(message->tag),
		.len	= size,
		.cost	= WEFT_MESSAGE_COST + size,
	};

	return weft_channel_arrive(ep, WEFT_Q_MESSAGES, &arrival, message->data, size);
}

bool weft_on_announce(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_announce *announce = body;
	struct weft_arrival arrival = {
		.value		= le64_to_cpu(announce->tag),
		.len		= le64_to_cpu(announce->len),
		.id		= le32_to_cpu(announce->id),
		.cost		= WEFT_MESSAGE_COST,
		.announced	= true,
	};

	return arrival.len && weft_channel_arrive(ep, WEFT_Q_MESSAGES, &arrival, body, 0);
}

bool weft_on_immediate(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_immediate *immediate = body;
	struct weft_arrival arrival = {
		.value	= le64_to_cpu(immediate->value),
		.len	= le64_to_cpu(immediate->len),
		.cost	= 1,
	};

	return weft_channel_arrive(ep, WEFT_Q_IMMEDIATES, &arrival, body, 0);
}

/* The sender takes back a long message. Returns whether it was still unmatched. */
bool weft_channel_withdraw(struct weft_endpoint *ep, u32 id)
{
	struct weft_arrival *arrival;

	list_for_each_entry(arrival, &ep->channels[WEFT_Q_MESSAGES].arrivals, node) {
		if (arrival->announced && arrival->id == id) {
			weft_channel_repay(ep, WEFT_Q_MESSAGES, arrival->cost);
			list_del(&arrival->node);
			kvfree(arrival);
			return true;
		}
	}
	return false;
}

static void weft_recv_start(struct weft_op *op)
{
	struct weft_channel *channel = &op->ep->channels[weft_recv_channel(op)];
	struct weft_arrival *arrival;

	arrival = list_first_entry_or_null(&channel->arrivals, struct weft_arrival, node);
	if (arrival) {
		if (weft_recv_offer(op, arrival, arrival + 1)) {
			list_del(&arrival->node);
			kvfree(arrival);
		}
	} else if (op->ep->ended.reason) {
		weft_op_abort(op, op->ep->ended);
	} else {
		list_add_tail(&op->job.node, &channel->receives);
	}
}

static const struct weft_op_type weft_recv_type = {
	.outlives_peer	= true,
	.start		= weft_recv_start,
};

int weft_recv_issue(struct weft_request *req)
{
	struct weft_op *op = weft_op_init(req, &weft_recv_type, to_endpoint(req->target));

	return weft_op_take_buffer(op, WEFT_WRITE) ?: weft_op_submit(op);
}

static enum weft_step weft_eager_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_request *req = &op->req;
	struct weft_wire_message *message;
	enum weft_step step;

	step = weft_channel_spend(op->ep, WEFT_Q_MESSAGES, WEFT_MESSAGE_COST + req->len);
	if (step != WEFT_STEP_MADE)
		return step;
	message = weft_endpoint_frame(op->ep, WEFT_FRAME_MESSAGE, sizeof(*message) + req->len);
	message->tag = cpu_to_le64(req->sqe.tag);
	if (req->region)
		weft_region_copy(to_region(req->region), op->base, message->data, req->len, false);
	else if (req->len)
		memcpy(message->data, req->copy, req->len);
	weft_op_finish(op);
	return WEFT_STEP_MADE;
}

static void weft_eager_start(struct weft_op *op)
{
	weft_sched_add(op->ep, WEFT_Q_MESSAGES, &op->job, weft_eager_step);
}

/* The credits that it was short of may be enough for the next. */
static void weft_eager_abort(struct weft_op *op)
{
	weft_sched_wake(op->ep, WEFT_Q_MESSAGES);
}

static const struct weft_op_type weft_eager_type = {
	.ordered	= true,
	.start		= weft_eager_start,
	.abort		= weft_eager_abort,
};

/* Copied now, because no page fault may be taken under the link's lock. */
static int weft_eager_copy(struct weft_request *req)
{
	req->copy = kmalloc(req->len, GFP_KERNEL_ACCOUNT);
	if (!req->copy)
		return weft_fail(&req->status, WEFT_R_NO_MEMORY);
	return weft_op_read_argument(req, req->copy, req->len);
}

int weft_send_issue(struct weft_request *req)
{
	bool eager = req->sqe.len <= WEFT_MAX_EAGER;
	struct weft_op *op;

	op = weft_op_init(req, eager ? &weft_eager_type : &weft_long_send_type,
			  to_endpoint(req->target));
	req->len = req->sqe.len;
	if (eager && req->len && !req->sqe.region)
		return weft_eager_copy(req) ?: weft_op_submit(op);
	return weft_op_take_buffer(op, 0) ?: weft_op_submit(op);
}
