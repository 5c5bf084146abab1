/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "ep/op.h"

struct weft_lease;

/* It is removed only under the lock of its endpoint's link. An eager message's data follows it. */
struct weft_arrival {
	struct list_head nodes[2][2];	/* by [whether for any endpoint][whether by tag] */
	struct weft_endpoint *ep;
	struct weft_lease *lease;
	struct rb_node by_id;		/* if it is announced */
	union {
		struct weft_spares *spares;	/* that it can go back to, if any */
		struct weft_arrival *next_spare;
	};
	u64 value;			/* or tag */
	u64 len;
	u32 id;
	u16 cost;
	u16 overdraft;			/* that it took */
	u8 channel;
	u8 priority;			/* the sender's, if it is announced */
	bool announced;			/* its data is still at the sender */
	bool deferred;			/* and is short */
};

static inline enum weft_channel weft_recv_channel(const struct weft_op *op)
{
	switch (op->req.sqe.opcode) {
	case WEFT_OP_RECV_IMM:
		return WEFT_IMMEDIATES;
	case WEFT_OP_RECV_LEASE:
		return WEFT_LEASES;
	default:
		return WEFT_MESSAGES;
	}
}

void weft_inbox_init(struct weft_inbox *inbox);
void weft_matcher_init(struct weft_matcher *matcher);
int weft_matcher_setup(struct weft_context *ctx, u32 entries);
void weft_matcher_free(struct weft_matcher *matcher);

/* Under the matcher's lock. A receive with no endpoint is one for any. */
struct weft_arrival *weft_arrival_clone(struct weft_matcher *matcher,
					const struct weft_arrival *arrival, u32 size);
void weft_arrival_put(struct weft_arrival *arrival);
void weft_match_add_receive(struct weft_matcher *matcher, struct weft_op *op);
struct weft_op *weft_match_receive(struct weft_matcher *matcher,
				   const struct weft_arrival *arrival);
void weft_match_add_arrival(struct weft_matcher *matcher, struct weft_arrival *arrival);
void weft_match_replace_arrival(struct weft_arrival *old, struct weft_arrival *new);
void weft_match_remove_arrival(struct weft_arrival *arrival);
struct weft_arrival *weft_match_arrival(struct weft_matcher *matcher, const struct weft_op *op);

#endif
