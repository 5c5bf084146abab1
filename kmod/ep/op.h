/* SPDX-License-Identifier: GPL-2.0 */
/* Operations: the requests on an endpoint. They are under the link's lock, unless noted. */
#ifndef WEFT_EP_OP_H
#define WEFT_EP_OP_H

#include <linux/slab.h>

#include "base/mm_work.h"
#include "base/trace.h"
#include "endpoint.h"
#include "import.h"
#include "mem/pin.h"

struct weft_op;

/* The hooks of one kind of operation. All are optional and run under the link's lock. */
struct weft_op_type {
	bool ordered;		/* takes part in fences */
	bool outlives_peer;	/* can be served from data that has already arrived */
	/* Send the frames at once, if that overtakes nothing. Returns false to use start(). */
	bool (*fast_path)(struct weft_op *op);
	/* For an ordered operation this must only queue the tx item. */
	void (*start)(struct weft_op *op);
	/*
	 * The operation is ending early, and its tx item has been dequeued. If chunks are in
	 * flight, this is called again after the last one.
	 */
	void (*abort)(struct weft_op *op);
	/*
	 * For operations with chunks: xmit() posts the next, and moved() reports a delivered
	 * one.
	 */
	enum weft_xmit (*xmit)(struct weft_tx_item *item);
	void (*moved)(struct weft_op *op, const struct weft_chunk *chunk);
	/* The peer's answer, which the operation waits for, will never come. */
	void (*forget)(struct weft_op *op);
};

/*
 * Op work: the part of an operation that may fault on user memory. It runs as mm work, since no
 * page fault may be taken under a link's lock.
 */
struct weft_op_work {
	void (*run)(struct weft_op *op, struct weft_status *status);
	/*
	 * Runs under the link's lock, and must try to complete an operation that has ended. If
	 * run() failed, the operation has been aborted.
	 */
	void (*done)(struct weft_op *op, bool ok);
};

/* A request, extended with the state that it needs on an endpoint. */
struct weft_op {
	struct weft_request req;
	/* For op work. Each use initializes these, so weft_op_init() does not clear them. */
	struct weft_mm_work mm_work;
	struct weft_pin_waiter waiter;

	const struct weft_op_type *type;
	struct weft_endpoint *ep;
	struct weft_import *import;
	struct list_head ep_node;
	struct list_head import_node;
	struct weft_tx_item item;
	struct list_head queue;		/* a long send's CTSs; otherwise a node in a wait list */
	struct list_head lost;		/* lost chunks, to be posted again */
	struct weft_watchdog watchdog;

	/* While this is set, the op work owns the local buffer, @pin and req.copy. */
	const struct weft_op_work *work;
	struct weft_region *pin;
	u64 ready_at;			/* where @pin or req.copy starts in the buffer */
	u64 ready_end;

	u64 length;			/* of a rendezvous, less what the receiver truncates */
	u64 cleared;
	u64 posted;
	u64 moved;
	u64 order;			/* a receive's sequence number among the posted ones */
	u32 id;				/* the id in a message's RTS or DEFER */
	u32 chunks;			/* in flight */
	u16 overdraft;			/* req.copy's charge beyond the cgroup's limit */
	u8 losses;			/* since a chunk last arrived */

	/* An operation completes once it is finished or aborted, and the last two here are zero. */
	bool finished;
	bool awaiting;			/* waits for the peer's answer */
	u32 pending;			/* chunks, rendezvous buffers, MRs and op work */

	bool held;			/* waits for its own fence, or for an earlier one */
	bool behind_failure;		/* the next fence must fail */
	bool behind_failed_fence;	/* this operation and all held behind it must fail */
	bool started;
	bool took_effect;
	bool burst_sent;
	bool sent_abort;		/* its ABORT frame has been queued */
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

/* Add the frame that carries an operation, or the next part of the operation. */
static inline void *weft_op_frame(struct weft_op *op, u8 type, size_t len)
{
	trace_weft_post(&op->req, op->ep->link->number, len);
	return weft_endpoint_frame(op->ep, type, len);
}

/* Keep @range and @op alive while a chunk, a rendezvous buffer or an MR uses @range. */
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

/* op.c; called without the link's lock. */
struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep);
int weft_op_read_argument(struct weft_request *req, void *to, size_t size);
int weft_op_submit(struct weft_op *op);
void weft_op_cancel(struct weft_request *req, u16 reason);
int weft_watch_issue(struct weft_request *req);

/* op.c; called with the link's lock held. */
int weft_op_start(struct weft_op *op);
void weft_op_try_complete(struct weft_op *op);
void weft_op_finish(struct weft_op *op);
void weft_op_abort(struct weft_op *op, struct weft_status status);
void weft_op_answered(struct weft_op *op);
void weft_op_give_up(struct weft_op *op, struct weft_status status);
void weft_op_drop_lost(struct weft_op *op);

/* user_buf.c; called with the link's lock held, except weft_op_bounce_early(). */
void weft_op_queue_work(struct weft_op *op, const struct weft_op_work *work);
void weft_op_unpin(struct weft_op *op);
bool weft_op_next_range(struct weft_op *op, u64 end, u32 most, struct weft_range *range);
void weft_op_advance(struct weft_op *op, const struct weft_range *range);
int weft_op_bounce_early(struct weft_op *op);
u64 weft_op_bytes_ready(struct weft_op *op);
void weft_op_copy_out(struct weft_op *op, void *to, u32 len);

#endif
