/* SPDX-License-Identifier: GPL-2.0 */
/* What the endpoints of one context share. */
#ifndef WEFT_EP_CONTEXT_H
#define WEFT_EP_CONTEXT_H

#include "base/context.h"
#include "wire/wire.h"

#define WEFT_SPARE_SIZES	2

struct weft_bucket;

/* What can arrive on an endpoint, and wait for a receive. */
enum weft_match_class {
	WEFT_MESSAGES,
	WEFT_IMMEDIATES,
	WEFT_LEASES,
	WEFT_NR_MATCH_CLASSES,
};

/* What waits on one endpoint, or on any, oldest first. Receives with a full mask are not here. */
struct weft_match_queues {
	struct list_head posted[WEFT_NR_MATCH_CLASSES];
	struct list_head unexpected[WEFT_NR_MATCH_CLASSES];
};

/* Arrivals of one size, for reuse. */
struct weft_spares {
	struct weft_envelope *first;
	u32 room;
};

struct weft_matcher {
	struct mutex lock;		/* guards the rest, and every endpoint's inbox */
	struct weft_match_queues any;
	struct weft_bucket *buckets;
	u32 bits;
	u64 salt;
	u64 nr_posted;
	struct weft_spares spares[WEFT_SPARE_SIZES];
};

/* The last look for failures among a context's unread completions. */
struct weft_fence_scan {
	u64 batch_end;
	u64 errors_read;	/* none of so many failures is still unread */
	u32 cq_tail;
};

/* A context, as the operations see it. */
struct weft_ep_context {
	struct weft_context ctx;
	u8 secret[WEFT_SECRET_SIZE];	/* in its blob */
	u32 blob_listener;		/* under ctx.lock */
	struct weft_fence_scan fence_scan;	/* likewise */
	u64 fences_fail_until;		/* likewise; on all endpoints */
	struct weft_matcher matcher;
	/* A lease that is released half filled is off the quota, and must go before the next. */
	struct mutex fill_lock;
	struct hlist_head rdmacg;	/* for its quota; under ctx.lock */

	/* Guards the rest, which the peers on all links share. */
	spinlock_t lock;
	struct rb_root names;		/* of grants */
	u64 quota;
	u64 on_lease;
	u32 lease_ms;
};

static inline struct weft_ep_context *to_ep_context(struct weft_context *ctx)
{
	return container_of(ctx, struct weft_ep_context, ctx);
}

/* Under the context's lock. */
void weft_context_flush_link(struct weft_context *ctx);
void weft_context_use_link(struct weft_context *ctx, struct weft_link *link);

#endif
