/* SPDX-License-Identifier: GPL-2.0 */
/* What waits for its turn to send on a link. */
#ifndef WEFT_EP_TX_ITEM_H
#define WEFT_EP_TX_ITEM_H

#include "sched/runqueue.h"

struct weft_endpoint;

/* Kinds of job. Those of one endpoint and priority form a flow, and go in order. */
enum weft_queue {
	WEFT_Q_MESSAGES,
	WEFT_Q_DEFERRED,	/* short messages that are announced */
	WEFT_Q_FETCHED,		/* and that a receive has asked for */
	WEFT_Q_IMMEDIATES,
	WEFT_Q_CONTROL,		/* connects and imports */
	WEFT_Q_RPCS,		/* atomics, and whatever else a RESULT answers */
	WEFT_Q_STREAM,		/* which is one flow, whatever the priorities */
	WEFT_Q_FAILING,		/* behind a fence that has failed */
	WEFT_Q_SMALL,		/* reads and writes on lane 0 */
	WEFT_Q_RKEYS,
	WEFT_Q_CTS,
	WEFT_Q_BULK,
	WEFT_NR_QUEUES,
};

/* What of the link a job waits for. Each has a line. */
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
	WEFT_XMIT_WAIT,		/* the job must wait until it is woken */
	WEFT_XMIT_BUSY,		/* the link must */
};

/* Something that waits for its turn on the link. It takes itself off the queue. */
struct weft_tx_item {
	struct list_head node;
	enum weft_xmit (*xmit)(struct weft_tx_item *item);
	struct weft_endpoint *ep;
	struct list_head *flow;		/* that it is in; NULL unless it is queued */
	struct weft_rq_node rq_node;
	u8 queue;
};

#endif
