/* SPDX-License-Identifier: GPL-2.0 */
/* Operations, as the core sees them. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include "context.h"
#include "link/link.h"

struct weft_op;

enum weft_step {
	WEFT_STEP_MADE,
	WEFT_STEP_NO_CREDIT,	/* the endpoint must wait */
	WEFT_STEP_NO_ROOM,	/* the link must */
};

/* Something that waits for its turn on the link. It takes itself off the queue. */
struct weft_job {
	struct list_head node;
	enum weft_step (*step)(struct weft_job *job);
};

/* The life of one kind of operation on an endpoint. All run under the link's lock. */
struct weft_op_type {
	bool ordered;		/* by the fence flag */
	bool outlives_peer;	/* can be served from what has already arrived */
	/* For ordered operations this only queues. Optional, like the others. */
	void (*start)(struct weft_op *op);
	/* It is to end early, and its job is off the queue. */
	void (*abort)(struct weft_op *op);
	/* The answer that it awaits will never come. */
	void (*forget)(struct weft_op *op);
};

/* A request, with what it needs on an endpoint. Under the lock of that one's link. */
struct weft_op {
	struct weft_request req;
	const struct weft_op_type *type;
	struct weft_endpoint *ep;
	struct weft_remote *remote;
	struct list_head ep_node;
	struct list_head remote_node;
	struct weft_job job;
	struct list_head queue;		/* a send's pulls; an atomic's place in line */
	struct weft_promise promise;

	u64 base;			/* of the local buffer, in req.region */
	u64 pulled;
	u64 posted;
	u64 moved;
	u32 id;				/* of a rendezvous */

	/* It completes when it is finished or aborted, and none of the last two holds it. */
	bool finished;
	bool awaiting;			/* the peer's answer */
	u32 pending;			/* pieces and keys */

	bool started;
	bool took_effect;
	bool notified;			/* its IMMEDIATE or its ABORT is queued */
	bool done;
};

static inline struct weft_op *to_op(struct weft_request *req)
{
	return container_of(req, struct weft_op, req);
}

extern const struct weft_link_handlers weft_peer_handlers;

int weft_connect_issue(struct weft_request *req);
int weft_accept_issue(struct weft_request *req);
int weft_watch_issue(struct weft_request *req);
int weft_import_issue(struct weft_request *req);
int weft_rw_issue(struct weft_request *req);
int weft_send_issue(struct weft_request *req);
int weft_recv_issue(struct weft_request *req);
int weft_atomic_issue(struct weft_request *req);

void weft_op_cancel(struct weft_request *req, u16 reason);
void weft_connect_cancel(struct weft_request *req, u16 reason);
void weft_accept_cancel(struct weft_request *req, u16 reason);

int weft_grant_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_listen_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg);

#endif
