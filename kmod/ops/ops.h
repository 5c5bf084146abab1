/* SPDX-License-Identifier: GPL-2.0 */
/* Operations, as the core sees them. */
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include "context.h"
#include "link/link.h"
#include "mem/window.h"

struct weft_endpoint;
struct weft_op;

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

/* The life of one kind of operation on an endpoint. All run under the link's lock. */
struct weft_op_type {
	bool ordered;		/* by the fence flag */
	bool outlives_peer;	/* can be served from what has already arrived */
	/* Send its frames at once, if that overtakes nothing. Optional, like the others. */
	bool (*shortcut)(struct weft_op *op);
	/* For ordered operations this only queues. */
	void (*start)(struct weft_op *op);
	/* It is to end early, and its job is off the queue. It runs again after its last piece. */
	void (*abort)(struct weft_op *op);
	/* For those with pieces: the step that posts the next, and that one has arrived. */
	enum weft_step (*step)(struct weft_job *job);
	void (*moved)(struct weft_op *op, const struct weft_piece *piece);
	/* The answer that it awaits will never come. */
	void (*forget)(struct weft_op *op);
};

/* What an operation does as a chore, since no page fault may be taken under a link's lock. */
struct weft_errand {
	void (*run)(struct weft_op *op, struct weft_status *status);
	/* Under the lock again. After a failure it has been aborted. This settles it. */
	void (*done)(struct weft_op *op, bool ok);
};

/* A request, with what it needs on an endpoint. Under the lock of that one's link. */
struct weft_op {
	struct weft_request req;
	/* An errand's. They are filled in for each, so nobody clears them. */
	struct weft_chore chore;
	struct weft_claim claim;

	const struct weft_op_type *type;
	struct weft_endpoint *ep;
	struct weft_import *import;
	struct list_head ep_node;
	struct list_head import_node;
	struct weft_job job;
	struct list_head queue;		/* a send's pulls; any other's place in some line */
	struct list_head lost;		/* pieces, to be posted again */
	struct weft_promise promise;

	/* While there is one, the local buffer and what is fed from it are the errand's. */
	const struct weft_errand *errand;
	struct weft_region *window;
	u64 fed_at;			/* where that, or req.copy, starts in the buffer */
	u64 fed_end;

	u64 length;			/* of a rendezvous, less what the receiver drops */
	u64 pulled;
	u64 posted;
	u64 moved;
	u64 order;			/* of a receive, among those that wait */
	u32 id;				/* of a message that is announced */
	u32 pieces;			/* on the wire */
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
	bool previewed;
	bool notified;			/* its ABORT is queued */
	bool done;
};

static inline struct weft_op *to_op(struct weft_request *req)
{
	return container_of(req, struct weft_op, req);
}

extern const struct weft_link_handlers weft_peer_handlers;

struct weft_context *weft_owner_alloc(void);
void weft_owner_end(struct weft_context *ctx);
void weft_owner_free(struct weft_context *ctx);
int weft_matcher_setup(struct weft_context *ctx, u32 entries);

typedef int weft_issue_fn(struct weft_request *req);

weft_issue_fn weft_connect_issue, weft_connect_blob_issue, weft_accept_issue, weft_watch_issue,
	weft_import_issue, weft_lookup_issue, weft_slice_issue, weft_alloc_issue, weft_renew_issue,
	weft_hand_back_issue, weft_rw_issue, weft_atomic_issue, weft_send_issue, weft_recv_issue,
	weft_stream_send_issue, weft_stream_recv_issue, weft_shutdown_issue;

void weft_op_cancel(struct weft_request *req, u16 reason);
void weft_recv_cancel(struct weft_request *req, u16 reason);
void weft_connect_cancel(struct weft_request *req, u16 reason);
void weft_accept_cancel(struct weft_request *req, u16 reason);

u32 weft_fence_endpoint(struct weft_object *target);
void weft_fence_review(struct weft_context *ctx);

int weft_grant_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_lend_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_listen_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_blob_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_find_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_credentials_ioctl(struct weft_context *ctx, struct weft_arg *arg);

void weft_endpoint_stats(struct weft_object *object, struct weft_stats_arg *info);
bool weft_peer_stats(struct weft_stats_arg *info, bool next);

#endif
