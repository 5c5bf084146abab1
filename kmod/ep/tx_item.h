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
	WEFT_Q_CALLS,		/* connects and imports */
	WEFT_Q_QUESTIONS,	/* atomics, and whatever else a RESULT answers */
	WEFT_Q_STREAM,		/* which is one flow, whatever the priorities */
	WEFT_Q_FAILING,		/* behind a fence that has failed */
	WEFT_Q_SMALL,		/* reads and writes on lane 0 */
	WEFT_Q_KEYS,
	WEFT_Q_PULLS,
	WEFT_Q_BULK,
	WEFT_NR_QUEUES,
};

/* What of the link a job waits for. Each has a line. */
enum weft_need {
	WEFT_NEED_NOTHING,
	WEFT_NEED_PACKET,
	WEFT_NEED_QUESTION,
	WEFT_NEED_LANE,
	WEFT_NEED_KEY,
	WEFT_NEED_WINDOW,
	WEFT_NR_NEEDS,
};

enum weft_step {
	WEFT_STEP_MADE,
	WEFT_STEP_NO_CREDIT,	/* the job must wait until it is woken */
	WEFT_STEP_NO_ROOM,	/* the link must */
};

/* Something that waits for its turn on the link. It takes itself off the queue. */
struct weft_job {
	struct list_head node;
	enum weft_step (*step)(struct weft_job *job);
	struct weft_endpoint *ep;
	struct list_head *flow;		/* that it is in; NULL unless it is queued */
	struct weft_ticket ticket;
	u8 queue;
};

#endif
