/* SPDX-License-Identifier: GPL-2.0 */
/* Operations: the requests on an endpoint. Under the link's lock, unless it says otherwise. */
#ifndef WEFT_EP_OP_H
#define WEFT_EP_OP_H

#include <linux/slab.h>

#include "base/mm_work.h"
#include "base/trace.h"
#include "endpoint.h"
#include "import.h"
#include "mem/pin.h"

struct weft_op;

/* The life of one kind of operation on an endpoint. All run under the link's lock. */
struct weft_op_type {
	bool ordered;		/* by the fence flag */
	bool outlives_peer;	/* can be served from what has already arrived */
	/* Send its frames at once, if that overtakes nothing. Optional, like the others. */
	bool (*fast_path)(struct weft_op *op);
	/* For ordered operations this only queues. */
	void (*start)(struct weft_op *op);
	/* It is to end early, and its job is off the queue. It runs again after its last piece. */
	void (*abort)(struct weft_op *op);
	/* For those with pieces: the step that posts the next, and that one has arrived. */
	enum weft_xmit (*xmit)(struct weft_tx_item *item);
	void (*moved)(struct weft_op *op, const struct weft_chunk *chunk);
	/* The answer that it awaits will never come. */
	void (*forget)(struct weft_op *op);
};

/* What an operation does as a chore, since no page fault may be taken under a link's lock. */
struct weft_op_work {
	void (*run)(struct weft_op *op, struct weft_status *status);
	/* Under the lock again. After a failure it has been aborted. This settles it. */
	void (*done)(struct weft_op *op, bool ok);
};

/* A request, with what it needs on an endpoint. Under the lock of that one's link. */
struct weft_op {
	struct weft_request req;
	/* An errand's. They are filled in for each, so nobody clears them. */
	struct weft_mm_work mm_work;
	struct weft_pin_waiter waiter;

	const struct weft_op_type *type;
	struct weft_endpoint *ep;
	struct weft_import *import;
	struct list_head ep_node;
	struct list_head import_node;
	struct weft_tx_item item;
	struct list_head queue;		/* a send's pulls; any other's place in some line */
	struct list_head lost;		/* pieces, to be posted again */
	struct weft_watchdog watchdog;

	/* While there is one, the local buffer and what is fed from it are the errand's. */
	const struct weft_op_work *work;
	struct weft_region *pin;
	u64 ready_at;			/* where that, or req.copy, starts in the buffer */
	u64 ready_end;

	u64 length;			/* of a rendezvous, less what the receiver drops */
	u64 cleared;
	u64 posted;
	u64 moved;
	u64 order;			/* of a receive, among those that wait */
	u32 id;				/* of a message that is announced */
	u32 chunks;			/* on the wire */
	u16 overdraft;			/* that a receive's req.copy took */
	u8 losses;			/* since one last arrived */

	/* It completes when it is finished or aborted, and none of the last two holds it. */
	bool finished;
	bool awaiting;			/* the peer's answer */
	u32 pending;			/* pieces, loans, keys and the errand */

	bool held;			/* by a fence: its own, or an earlier one */
	bool behind_failure;		/* so the next fence fails */
	bool behind_failed_fence;	/* so it fails, and all behind it */
	bool started;
	bool took_effect;
	bool burst_sent;
	bool notified;			/* its ABORT is queued */
	bool done;
};

static inline struct weft_op *to_op(struct weft_request *req)
{
	return container_of(req, struct weft_op, req);
}

static inline struct weft_op *item_to_op(struct weft_tx_item *item)
{
	return container_of(item, struct weft_op, item);
}

static inline struct weft_op *weft_first_op(struct list_head *jobs)
{
	return list_first_entry_or_null(jobs, struct weft_op, item.node);
}

static inline bool weft_op_urgent(const struct weft_op *op)
{
	return op->req.sqe.priority >= WEFT_PRIORITY_HIGH;
}

/* The frame that carries an operation, or the next part of it. */
static inline void *weft_op_frame(struct weft_op *op, u8 type, size_t len)
{
	trace_weft_post(&op->req, op->ep->link->number, len);
	return weft_endpoint_frame(op->ep, type, len);
}

/* For something that uses part of the local buffer. It holds that, and the operation. */
static inline void weft_op_hold(struct weft_op *op, const struct weft_range *range)
{
	weft_range_hold(range);
	op->pending++;
}

static inline void weft_chunk_free(struct weft_chunk *chunk)
{
	weft_range_drop(&chunk->local);
	kfree(chunk);
}

/* op.c; these are called without the lock. */
struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep);
int weft_op_read_argument(struct weft_request *req, void *to, size_t size);
int weft_op_submit(struct weft_op *op);
void weft_op_cancel(struct weft_request *req, u16 reason);
int weft_watch_issue(struct weft_request *req);

/* op.c */
int weft_op_start(struct weft_op *op);
void weft_op_try_complete(struct weft_op *op);
void weft_op_finish(struct weft_op *op);
void weft_op_abort(struct weft_op *op, struct weft_status status);
void weft_op_answered(struct weft_op *op);
void weft_op_give_up(struct weft_op *op, struct weft_status status);
void weft_op_drop_lost(struct weft_op *op);

/* user_buf.c; weft_op_bounce_early() is called without the lock. */
void weft_op_queue_work(struct weft_op *op, const struct weft_op_work *work);
void weft_op_unpin(struct weft_op *op);
bool weft_op_next_range(struct weft_op *op, u64 end, u32 most, struct weft_range *range);
void weft_op_advance(struct weft_op *op, const struct weft_range *range);
int weft_op_bounce_early(struct weft_op *op);
u64 weft_op_bytes_ready(struct weft_op *op);
void weft_op_copy_out(struct weft_op *op, void *to, u32 len);

#endif
