/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plans: what each rank sends, receives and reduces. They are pure functions, and also compile
 * in user space.
 *
 * A plan cuts the work into independent segments. Segment S runs on channel S % WEFT_CHANNELS,
 * and a channel does one step of one segment at a time. So the channels overlap, and each needs
 * only its own accumulator and receive buffer.
 */
#ifndef WEFT_PLAN_H
#define WEFT_PLAN_H

#include "coll/reduce/average.h"

#define WEFT_CHANNELS		4

/* A host test sets all of these smaller. */
#ifndef WEFT_MAX_XFER
#define WEFT_MAX_XFER		(512U << 10)	/* the most that a step moves or reduces */
#define WEFT_MIN_XFER		(64U << 10)	/* the least that is cut to fill the channels */
#define WEFT_LEAST_BLOCK	2048U		/* the least block that is worth a ring step */
#define WEFT_SMALL_PIGGYBACK	7680U		/* with its header, still an eager message */
#define WEFT_LARGE_PIGGYBACK	(128U << 10)
#endif

/* Which ranks share a node. Nodes are numbered by their lowest ranks. */
struct weft_layout {
	u32 size;
	u32 nodes;
	u16 *order;		/* the ranks, node by node */
	u16 *place;		/* each rank's index in @order */
	u16 *node;		/* each rank's node */
	u16 *start;		/* each node's first index in @order, and then the end */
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
	WEFT_ACCUM,		/* these two are the channel's scratch */
	WEFT_RECVBUF,
};

struct weft_buf_ref {
	enum weft_buf_id id;
	u64 offset;
};

/* A send or a receive. An xfer or a reduce of length zero is skipped. */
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

/* The send and the receive run together, and then the reduce. */
struct weft_step {
	struct weft_xfer send, receive;
	struct weft_reduce reduce;
};

/*
 * A small collective is piggybacked on the agreement, which reduces a payload over all ranks.
 * Each rank loads "in" into a zeroed payload, and stores parts of the result in "out", end to
 * end. Offsets and lengths refer to the payload, all of which is wide if the plan widens.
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

/* The weights with which a piggyback widens one rank's input, and divides the sum of all. */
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
 * Fill in step number @at, or return false past the last step. Many steps are empty. An
 * agreement's @len includes the header, and so is never zero. @len is already widened, and so
 * is the length of the agreement's reduce.
 */
bool weft_plan_agree(const struct weft_plan *plan, u32 len, u32 at, struct weft_step *step);
bool weft_plan_step(const struct weft_plan *plan, u64 segment, u32 at, struct weft_step *step);

#endif
