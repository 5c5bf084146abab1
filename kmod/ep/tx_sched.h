/* SPDX-License-Identifier: GPL-2.0 */
/* Queueing tx items on a link, and scheduling them. */
#ifndef WEFT_EP_TX_SCHED_H
#define WEFT_EP_TX_SCHED_H

#include "op.h"

void weft_sched_init(struct weft_endpoint *ep);
int weft_sched_attach(struct weft_endpoint *ep);
void weft_sched_detach(struct weft_endpoint *ep);
void weft_sched_wake_item(struct weft_tx_item *item);
void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue);
void weft_sched_wake_sends(struct weft_endpoint *ep);
void weft_sched_wake_transfers(struct weft_endpoint *ep);
void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_tx_item *item,
		    enum weft_xmit (*xmit)(struct weft_tx_item *item));
void weft_op_queue_unordered(struct weft_op *op, enum weft_queue queue);
void weft_op_queue(struct weft_op *op, enum weft_queue queue,
		   enum weft_xmit (*xmit)(struct weft_tx_item *item));
void __weft_sched_remove(struct weft_tx_item *item);
void weft_sched_run(struct weft_link *link);

static inline void weft_sched_remove(struct weft_tx_item *item)
{
	if (!list_empty(&item->node))
		__weft_sched_remove(item);
}

/* Whether @op's endpoint has tx items of @op's priority in @queue. */
static inline bool weft_flow_busy(const struct weft_op *op, enum weft_queue queue)
{
	return !list_empty(&op->ep->flows[queue][op->req.sqe.priority - 1]);
}

/* Whether a tx item that needs @resource could run now without overtaking another. */
static inline bool weft_sched_clear(struct weft_link *link, enum weft_resource resource)
{
	return weft_rq_empty(&to_ep_link(link)->runqueues[resource]) && weft_link_usable(link);
}

/* The same for a message. One that waits for credits is in no run queue, so check ep->ordered. */
static inline bool weft_messages_clear(struct weft_endpoint *ep)
{
	return !ep->ordered && weft_sched_clear(ep->link, WEFT_RES_PACKET);
}

#endif
