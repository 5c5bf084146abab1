/* SPDX-License-Identifier: GPL-2.0 */
/* Envelopes, and the lists on which they are matched with receives. */
#ifndef WEFT_MSG_MATCH_H
#define WEFT_MSG_MATCH_H

#include "ep/op.h"

struct weft_lease;

/*
 * What a receive matches on. An unexpected envelope is removed only under the lock of its
 * endpoint's link. An eager message's data follows the structure.
 */
struct weft_envelope {
	struct list_head nodes[2][2];	/* indexed by [for any endpoint?][by tag?] */
	struct weft_endpoint *ep;
	struct weft_lease *lease;
	struct rb_node by_id;		/* in ep->unmatched_rts, if @is_rts */
	union {
		struct weft_spares *spares;	/* the pool to return it to, if any */
		struct weft_envelope *next_spare;
	};
	u64 value;			/* the tag, or the immediate value */
	u64 len;
	u32 id;
	u16 cost;
	u16 overdraft;			/* its charge beyond the cgroup's limit */
	u8 match_class;
	u8 priority;			/* the sender's, if @is_rts */
	bool is_rts;			/* the data is still at the sender */
	bool deferred;			/* the RTS was a DEFER, for a short message */
};

static inline enum weft_match_class weft_recv_class(const struct weft_op *op)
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

void weft_match_queues_init(struct weft_match_queues *queues);
void weft_matcher_init(struct weft_matcher *matcher);
int weft_matcher_setup(struct weft_context *ctx, u32 entries);
void weft_matcher_free(struct weft_matcher *matcher);

/* Called with the matcher's lock held. A receive without op->ep is for any endpoint. */
struct weft_envelope *weft_envelope_clone(struct weft_matcher *matcher,
					  const struct weft_envelope *envelope, u32 size);
void weft_envelope_put(struct weft_envelope *envelope);
void weft_match_add_receive(struct weft_matcher *matcher, struct weft_op *op);
struct weft_op *weft_match_receive(struct weft_matcher *matcher,
				   const struct weft_envelope *envelope);
void weft_match_add_envelope(struct weft_matcher *matcher, struct weft_envelope *envelope);
void weft_match_replace_envelope(struct weft_envelope *old, struct weft_envelope *new);
void weft_match_remove_envelope(struct weft_envelope *envelope);
struct weft_envelope *weft_match_envelope(struct weft_matcher *matcher, const struct weft_op *op);

#endif
