/* SPDX-License-Identifier: GPL-2.0 */
/* The state that all endpoints of one context share. */
#ifndef WEFT_EP_CONTEXT_H
#define WEFT_EP_CONTEXT_H

#include "base/context.h"
#include "wire/wire.h"

#define WEFT_SPARE_SIZES	2

struct weft_bucket;

/* The kinds of thing that arrive on an endpoint. A receive matches only one kind. */
enum weft_match_class {
	WEFT_MESSAGES,
	WEFT_IMMEDIATES,
	WEFT_LEASES,
	WEFT_NR_MATCH_CLASSES,
};

/*
 * The posted and unexpected lists for one endpoint, or for any endpoint, oldest first. Receives
 * with a full tag mask are in the matcher's hash buckets instead.
 */
struct weft_match_queues {
	struct list_head posted[WEFT_NR_MATCH_CLASSES];
	struct list_head unexpected[WEFT_NR_MATCH_CLASSES];
};

/* Free envelopes of one size, kept for reuse. */
struct weft_spares {
	struct weft_envelope *first;
	u32 room;
};

struct weft_matcher {
	struct mutex lock;		/* guards the rest, and every endpoint's match queues */
	struct weft_match_queues any;
	struct weft_bucket *buckets;
	u32 bits;
	u64 salt;
	u64 nr_posted;
	struct weft_spares spares[WEFT_SPARE_SIZES];
};

/* The result of the last scan for failures among a context's unread completions. */
struct weft_fence_scan {
	u64 batch_end;
	u64 errors_read;	/* the error count when a scan last found no unread failure */
	u32 cq_tail;
};

/* A context, extended with the state that the operations need. */
struct weft_ep_context {
	struct weft_context ctx;
	u8 secret[WEFT_SECRET_SIZE];	/* published in the context's blob */
	u32 blob_listener;		/* under ctx.lock */
	struct weft_fence_scan fence_scan;	/* under ctx.lock */
	u64 fences_fail_until;		/* under ctx.lock; applies to all endpoints */
	struct weft_matcher matcher;
	/*
	 * Serializes the allocation of leases. A lease that is released while half allocated no
	 * longer counts against the quota, so its memory must be freed before the next one
	 * starts.
	 */
	struct mutex fill_lock;
	struct hlist_head rdmacg;	/* the charge for the lease quota; under ctx.lock */

	/* Guards the fields below, which frame handlers on all links use. */
	spinlock_t lock;
	struct rb_root names;		/* the named grants */
	u64 quota;
	u64 on_lease;
	u32 lease_ms;
};

static inline struct weft_ep_context *to_ep_context(struct weft_context *ctx)
{
	return container_of(ctx, struct weft_ep_context, ctx);
}

/* Called with ctx->lock held and no link's lock. */
void weft_context_flush_link(struct weft_context *ctx);
void weft_context_use_link(struct weft_context *ctx, struct weft_link *link);

#endif
