/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_MSG_MATCH_H
#define WEFT_MSG_MATCH_H

#include "ep/op.h"

struct weft_lease;

/* It is removed only under the lock of its endpoint's link. An eager message's data follows it. */
struct weft_envelope {
	struct list_head nodes[2][2];	/* by [whether for any endpoint][whether by tag] */
	struct weft_endpoint *ep;
	struct weft_lease *lease;
	struct rb_node by_id;		/* if it is announced */
	union {
		struct weft_spares *spares;	/* that it can go back to, if any */
		struct weft_envelope *next_spare;
	};
	u64 value;			/* or tag */
	u64 len;
	u32 id;
	u16 cost;
	u16 overdraft;			/* that it took */
	u8 match_class;
	u8 priority;			/* the sender's, if it is announced */
	bool is_rts;			/* its data is still at the sender */
	bool deferred;			/* and is short */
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

/* Under the matcher's lock. A receive with no endpoint is one for any. */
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
