/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A line: the order in which tickets are served. It knows no locks and no
 * clock, and also compiles on the host.
 *
 * The higher priority goes first, and then the earlier deadline. Shares that
 * tie in those get equal bytes, and a share's own tickets go as they came. Two
 * floors overrule that:
 *
 * - Those who are passed over get one byte for every WEFT_MIN_SHARE that pass them.
 * - If it is another user's ticket that passes them, and that is not trusted,
 *   they get one for one, unless their own priority is low.
 *
 * Neither begins before WEFT_BURST bytes have passed. Shares get equal bytes of
 * a floor. Within a share, the first floor is for its oldest ticket alone.
 */
#ifndef WEFT_RUNQUEUE_H
#define WEFT_RUNQUEUE_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/types.h>
#include <linux/weft.h>

#define WEFT_PRIORITIES	WEFT_PRIORITY_CRITICAL
#define WEFT_MIN_SHARE	8
#define WEFT_BURST	SZ_1M

/* What a ticket is ordered by. */
struct weft_sched_attr {
	u64 deadline;		/* U64_MAX for none */
	u32 user;
	u8 priority;		/* WEFT_PRIORITY_LOW to WEFT_PRIORITY_CRITICAL */
	bool trusted;
};

struct weft_rq_node {
	struct weft_sched_attr attr;	/* fixed while it waits */
	struct weft_sched_entity *entity;	/* NULL unless it waits */
	struct rb_node by_attr;
	struct list_head by_age;
};

enum weft_min_share {
	WEFT_MIN_SHARE_ALL,
	WEFT_MIN_SHARE_USERS,
	WEFT_NR_MIN_SHARES,
};

/* Bytes are counted apart for each floor, and then for each priority. */
#define WEFT_NR_VTIMES	(WEFT_NR_MIN_SHARES + WEFT_PRIORITIES)

/* One context's part in one line. */
struct weft_sched_entity {
	struct list_head node;		/* while it has tickets */
	struct rb_root_cached by_attr;
	struct list_head by_age;
	u64 vruntime[WEFT_NR_VTIMES];	/* on the line's clocks */
	s32 owed;			/* to its own oldest ticket */
	bool known;			/* it has waited before */
	bool passed;			/* over, since its last turn */
};

struct weft_runqueue {
	struct list_head entities;	/* the one served longest ago first */
	u64 vtimes[WEFT_NR_VTIMES];
	u64 starts[WEFT_NR_VTIMES];	/* for a new share */
	s32 owed[WEFT_NR_MIN_SHARES];
};

/* Whose turn it is, and at whose cost. */
struct weft_rq_choice {
	struct weft_rq_node *node;
	struct weft_sched_entity *entity;
	struct weft_sched_attr best;	/* the highest that waits */
	u8 vtime;
	u8 owes;			/* bits: the floors that it runs up a debt to */
	u8 repays;			/* and those that it is the due of */
};

void weft_rq_init(struct weft_runqueue *rq);
void weft_entity_init(struct weft_sched_entity *entity);
void weft_rq_enqueue(struct weft_runqueue *rq, struct weft_sched_entity *entity, struct weft_rq_node *node);
void weft_rq_dequeue(struct weft_rq_node *node);
/* Changes nothing. Returns false if nobody waits. */
bool weft_rq_pick(const struct weft_runqueue *rq, struct weft_rq_choice *pick);
/* The turn used @cost bytes, WEFT_BURST at most. Its ticket may have gone, but not its share. */
void weft_rq_charge(struct weft_runqueue *rq, const struct weft_rq_choice *pick, u32 cost);

static inline bool weft_rq_empty(const struct weft_runqueue *rq)
{
	return list_empty(&rq->entities);
}

#endif
