// SPDX-License-Identifier: GPL-2.0
/*
 * The transmit scheduler, which decides what a link sends next.
 *
 * The first tx item of each flow, and each unordered item, is in the run queue of the resource
 * that it needs, unless the item is waiting to be woken. Each pick calls one item's xmit
 * function once. A run queue that is blocked does not hold up the others.
 */
#include "tx_sched.h"

/* The least that one xmit call is charged. */
#define WEFT_XMIT_COST	64

static const u8 weft_resources[WEFT_NR_QUEUES] = {
	[WEFT_Q_MESSAGES]	= WEFT_RES_PACKET,
	[WEFT_Q_DEFERRED]	= WEFT_RES_PACKET,
	[WEFT_Q_FETCHED]	= WEFT_RES_PACKET,
	[WEFT_Q_IMMEDIATES]	= WEFT_RES_PACKET,
	[WEFT_Q_CONTROL]	= WEFT_RES_PACKET,
	[WEFT_Q_STREAM]		= WEFT_RES_PACKET,
	[WEFT_Q_RPCS]		= WEFT_RES_RPC,
	[WEFT_Q_FAILING]	= WEFT_RES_NONE,
	[WEFT_Q_SMALL]		= WEFT_RES_QP,
	[WEFT_Q_RKEYS]		= WEFT_RES_MR,
	[WEFT_Q_CTS]		= WEFT_RES_MR,
	[WEFT_Q_BULK]		= WEFT_RES_WINDOW,
};

void weft_sched_init(struct weft_endpoint *ep)
{
	INIT_LIST_HEAD(&ep->unordered);
	for (int i = 0; i < WEFT_NR_QUEUES; i++) {
		for (int j = 0; j < WEFT_PRIORITIES; j++)
			INIT_LIST_HEAD(&ep->flows[i][j]);
	}
}

int weft_sched_attach(struct weft_endpoint *ep)
{
	struct xarray *link_users = &to_ep_link(ep->link)->link_users;
	struct weft_context *ctx = ep->object.ctx;
	struct weft_link_user *link_user = xa_load(link_users, ctx->number);

	if (!link_user) {
		link_user = weft_context_zalloc(ctx, sizeof(*link_user));
		if (!link_user || xa_insert(link_users, ctx->number, link_user, GFP_KERNEL)) {
			kvfree(link_user);
			return -ENOMEM;
		}
		for (int i = 0; i < WEFT_NR_RESOURCES; i++)
			weft_entity_init(&link_user->entities[i]);
		ep->link->nr_contexts++;
	}
	link_user->endpoints++;
	ep->link_user = link_user;
	return 0;
}

/* The endpoint must have no tx items left. */
void weft_sched_detach(struct weft_endpoint *ep)
{
	if (!--ep->link_user->endpoints) {
		kvfree(xa_erase(&to_ep_link(ep->link)->link_users, ep->object.ctx->number));
		ep->link->nr_contexts--;
	}
	ep->link_user = NULL;
}

/* Make @item runnable again. Does nothing if an earlier item is ahead of it in its flow. */
void weft_sched_wake_item(struct weft_tx_item *item)
{
	struct weft_endpoint *ep = item->ep;
	struct weft_ep_link *elink;
	u8 resource;

	if (!item->flow || item->rq_node.entity ||
	    (item->flow != &ep->unordered && !list_is_first(&item->node, item->flow)))
		return;
	elink = to_ep_link(ep->link);
	resource = weft_resources[item->queue];
	weft_rq_enqueue(&elink->runqueues[resource], &ep->link_user->entities[resource],
			&item->rq_node);
	__set_bit(resource, &elink->ready_mask);
}

static void weft_flow_wake(struct list_head *flow)
{
	if (!list_empty(flow))
		weft_sched_wake_item(list_first_entry(flow, struct weft_tx_item, node));
}

void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue)
{
	for (int i = 0; i < WEFT_PRIORITIES; i++)
		weft_flow_wake(&ep->flows[queue][i]);
}

/* Called when credits for messages may have become available. */
void weft_sched_wake_sends(struct weft_endpoint *ep)
{
	weft_sched_wake(ep, WEFT_Q_DEFERRED);
	weft_sched_wake(ep, WEFT_Q_MESSAGES);
}

/* Called when a connection has come up, which blocked transfers may be able to use. */
void weft_sched_wake_transfers(struct weft_endpoint *ep)
{
	struct weft_tx_item *item;

	weft_sched_wake(ep, WEFT_Q_SMALL);
	weft_sched_wake(ep, WEFT_Q_BULK);
	list_for_each_entry(item, &ep->unordered, node)
		weft_sched_wake_item(item);
}

static void weft_item_init(struct weft_tx_item *item, struct weft_endpoint *ep, u8 priority,
			   u64 deadline)
{
	item->ep = ep;
	item->rq_node.attr = (struct weft_sched_attr){
		.deadline	= deadline ?: U64_MAX,
		.user		= __kuid_val(ep->object.ctx->uid),
		.priority	= priority,
		.trusted	= ep->object.ctx->trusted,
	};
}

static void weft_item_enter(struct weft_tx_item *item, enum weft_queue queue,
			    struct list_head *flow,
			    enum weft_xmit (*xmit)(struct weft_tx_item *item))
{
	item->xmit = xmit;
	item->queue = queue;
	item->flow = flow;
	list_add_tail(&item->node, flow);
	weft_sched_wake_item(item);
}

/* Queue a tx item that belongs to no request. */
void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_tx_item *item,
		    enum weft_xmit (*xmit)(struct weft_tx_item *item))
{
	weft_item_init(item, ep, WEFT_PRIORITY_NORMAL, 0);
	weft_item_enter(item, queue, &ep->flows[queue][WEFT_PRIORITY_NORMAL - 1], xmit);
}

/* Queue @op for the xmit function of its type, outside any flow. */
void weft_op_queue_unordered(struct weft_op *op, enum weft_queue queue)
{
	weft_item_init(&op->item, op->ep, op->req.sqe.priority, op->req.sqe.deadline);
	weft_item_enter(&op->item, queue, &op->ep->unordered, op->type->xmit);
}

/*
 * A transfer with a deadline may overtake others on its endpoint, so it is queued unordered.
 * Transfers from plain pointers are not: they would all wait for pins at once, and then take
 * turns.
 */
void weft_op_queue(struct weft_op *op, enum weft_queue queue,
		   enum weft_xmit (*xmit)(struct weft_tx_item *item))
{
	const struct weft_sqe *sqe = &op->req.sqe;
	u8 flow = queue == WEFT_Q_STREAM ? 0 : sqe->priority - 1;

	if (sqe->deadline && xmit == op->type->xmit && !op->req.buffer.plain) {
		weft_op_queue_unordered(op, queue);
		return;
	}
	weft_item_init(&op->item, op->ep, sqe->priority, sqe->deadline);
	weft_item_enter(&op->item, queue, &op->ep->flows[queue][flow], xmit);
}

/* Remove @item from its flow, or from whatever other list it is on. */
void __weft_sched_remove(struct weft_tx_item *item)
{
	struct list_head *flow = item->flow;
	bool first = flow && flow != &item->ep->unordered && list_is_first(&item->node, flow);

	list_del_init(&item->node);
	if (!flow)
		return;
	item->flow = NULL;
	/* Enqueue the successor first, so that the entity keeps its place in the run queue. */
	if (first)
		weft_flow_wake(flow);
	weft_rq_dequeue(&item->rq_node);
}

/* Run one item. Returns false if the run queue has to wait for the link. */
static bool weft_sched_xmit(struct weft_ep_link *elink, enum weft_resource resource)
{
	struct weft_runqueue *rq = &elink->runqueues[resource];
	u32 spent = elink->link.spent;
	struct weft_rq_choice pick;
	struct weft_tx_item *item;

	if (!weft_rq_pick(rq, &pick)) {
		__clear_bit(resource, &elink->ready_mask);
		return true;
	}
	item = container_of(pick.node, struct weft_tx_item, rq_node);
	elink->head_attr = &pick.best;
	switch (item->xmit(item)) {
	case WEFT_XMIT_BUSY:
		return false;
	case WEFT_XMIT_WAIT:
		weft_rq_dequeue(&item->rq_node);
		break;
	case WEFT_XMIT_OK:
		spent = elink->link.spent - spent;
		weft_rq_charge(rq, &pick, clamp_t(u32, spent, WEFT_XMIT_COST, WEFT_BURST));
		break;
	}
	return true;
}

/* No xmit function detaches its endpoint, so the picked entity is still there to be charged. */
void weft_sched_run(struct weft_link *link)
{
	struct weft_ep_link *elink = to_ep_link(link);
	unsigned long stuck = 0;
	unsigned int resource;

	/* Take one item from each run queue in turn, since most of them compete for packets. */
	while (elink->ready_mask & ~stuck && !weft_link_failed(link)) {
		for (unsigned long pick = elink->ready_mask & ~stuck; pick; pick &= pick - 1) {
			resource = __ffs(pick);
			if (!weft_sched_xmit(elink, resource))
				__set_bit(resource, &stuck);
		}
	}
}
