/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plans: what each rank sends, receives and combines. They are pure functions,
 * and compile on the host as well.
 *
 * A plan cuts the work into slices that do not depend on each other. Slice S
 * runs on track S % WEFT_CHANNELS, and a track does one round of one slice at a
 * time. So the tracks overlap, and each needs only its own two scratch buffers.
 */
#ifndef WEFT_PLAN_H
#define WEFT_PLAN_H

#include "coll/reduce/average.h"

#define WEFT_CHANNELS		4

/* A host test sets all of these smaller. */
#ifndef WEFT_MAX_XFER
#define WEFT_MAX_XFER		(512U << 10)	/* the most that a round moves or folds */
#define WEFT_MIN_XFER		(64U << 10)	/* none is cut smaller to keep the tracks busy */
#define WEFT_LEAST_BLOCK	2048U		/* that is worth a round of a ring */
#define WEFT_SMALL_PIGGYBACK	7680U		/* with its ballot, still an eager message */
#define WEFT_LARGE_PIGGYBACK	(128U << 10)
#endif

/* Which ranks share a node. Nodes are numbered by their lowest ranks. */
struct weft_layout {
	u32 size;
	u32 nodes;
	u16 *order;		/* the ranks, node by node */
	u16 *place;		/* of each rank in that */
	u16 *node;		/* of each rank */
	u16 *start;		/* of each node in the order, and then the end */
};

#define WEFT_LAYOUT_WORDS(size)	(4 * (size) + 1)

/* One rank's view of a collective. */
struct weft_plan {
	const struct weft_layout *layout;
	u32 rank;
	u32 root;		/* zero where there is none */
	u8 kind;		/* the opcode */
	u8 width;		/* of an element */
	u8 widen;		/* from weft_widening() */
	bool in_place;
	u64 count;		/* of elements in a block */
	/* With unequal counts: the byte at which each rank's block starts, and then the end. */
	const u64 *sends;
	const u64 *receives;
};

enum weft_buf_id {
	WEFT_NOWHERE,
	WEFT_IN,
	WEFT_OUT,
	WEFT_ACCUM,		/* these two are the track's scratch */
	WEFT_RECVBUF,
};

struct weft_buf_ref {
	enum weft_buf_id id;
	u64 offset;
};

/* Whatever has no length does not happen. */
struct weft_xfer {
	struct weft_buf_ref buf;
	u32 len;
	u32 peer;
};

/* to = left (+) right; with no right, a copy. */
struct weft_reduce {
	struct weft_buf_ref to, left, right;
	u32 len;		/* of an operand that is not wide */
	struct weft_weights weights;
};

/* The two moves run together, and then the fold. */
struct weft_step {
	struct weft_xfer send, receive;
	struct weft_reduce reduce;
};

/*
 * A small collective rides with the vote, which reduces a payload over all ranks.
 * Each loads "in" into zeros, and stores parts of the result in "out", end to end.
 * Offsets and lengths are the payload's, all of which is wide if the plan widens.
 */
struct weft_piggyback {
	u32 len;
	u32 load_at;
	u32 load_len;
	u32 store_at;
	u32 store_len;		/* of each part */
	u32 stride;
	u32 parts;
};

/* The weights with which a ride widens one rank's input, and divides the sum of all. */
static inline struct weft_weights weft_piggyback_load(const struct weft_plan *plan)
{
	return (struct weft_weights){ .left = 1, .widen[0] = plan->widen };
}

static inline struct weft_weights weft_piggyback_store(const struct weft_plan *plan)
{
	return (struct weft_weights){ .left = plan->layout->size, .widen[1] = plan->widen };
}

void weft_layout_init(struct weft_layout *layout, u16 *words, const struct weft_member *members,
		      u32 size);

bool weft_plan_piggyback(const struct weft_plan *plan, struct weft_piggyback *piggyback);
u64 weft_plan_segments(const struct weft_plan *plan);

/*
 * These return false past the last round. Many rounds are empty. A vote's @len
 * counts its ballot, and so is never zero. It is wide already, also in the fold.
 */
bool weft_plan_agree(const struct weft_plan *plan, u32 len, u32 at, struct weft_step *step);
bool weft_plan_step(const struct weft_plan *plan, u64 segment, u32 at, struct weft_step *step);

#endif
