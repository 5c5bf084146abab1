/* SPDX-License-Identifier: GPL-2.0 */
/* Tx items: the units of work that wait to send on a link. */
#ifndef WEFT_EP_TX_ITEM_H
#define WEFT_EP_TX_ITEM_H

#include "sched/runqueue.h"

struct weft_endpoint;

/* Kinds of tx item. The items of one endpoint, kind and priority form a flow, which is FIFO. */
enum weft_queue {
	WEFT_Q_MESSAGES,
	WEFT_Q_DEFERRED,	/* short messages whose DEFER has been sent */
	WEFT_Q_FETCHED,		/* deferred messages that a receive has asked for */
	WEFT_Q_IMMEDIATES,
	WEFT_Q_CONTROL,		/* connects and imports */
	WEFT_Q_RPCS,		/* atomics, and all else that an RPC_REPLY answers */
	WEFT_Q_STREAM,		/* a single flow for all priorities */
	WEFT_Q_FAILING,		/* operations behind a fence that has failed */
	WEFT_Q_SMALL,		/* reads and writes on the control QP */
	WEFT_Q_RKEYS,
	WEFT_Q_CTS,
	WEFT_Q_BULK,
	WEFT_NR_QUEUES,
};

/* The link resource that a tx item needs. Each resource has its own run queue. */
enum weft_resource {
	WEFT_RES_NONE,
	WEFT_RES_PACKET,
	WEFT_RES_RPC,
	WEFT_RES_QP,
	WEFT_RES_MR,
	WEFT_RES_WINDOW,
	WEFT_NR_RESOURCES,
};

enum weft_xmit {
	WEFT_XMIT_OK,
	WEFT_XMIT_WAIT,		/* the item must wait until it is woken */
	WEFT_XMIT_BUSY,		/* the whole run queue must wait for the link */
};

/* Work that waits to send on a link. Its xmit function dequeues it when it is done. */
struct weft_tx_item {
	struct list_head node;
	enum weft_xmit (*xmit)(struct weft_tx_item *item);
	struct weft_endpoint *ep;
	struct list_head *flow;		/* NULL unless the item is queued */
	struct weft_rq_node rq_node;
	u8 queue;
};

#endif
