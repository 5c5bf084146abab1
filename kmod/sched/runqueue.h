/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run queue: the order in which waiting nodes are served. Each node belongs to an entity.
 * This code takes no locks, reads no clock, and also compiles on the host.
 *
 * The higher priority goes first, and then the earlier deadline. Entities that tie in both get
 * equal bytes, and an entity's own nodes go in order of arrival. Two minimum shares overrule
 * that order:
 *
 * - Nodes that are passed over get one byte for every WEFT_MIN_SHARE bytes that pass them.
 * - If an untrusted node of another user passes them, they get one byte for one, unless their
 *   own priority is low.
 *
 * Neither applies before WEFT_BURST bytes have passed. Entities get equal bytes of a minimum
 * share. Within an entity, the first minimum share goes to the oldest node alone.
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

/* What a node is ordered by. */
struct weft_sched_attr {
	u64 deadline;		/* U64_MAX for none */
	u32 user;
	u8 priority;		/* WEFT_PRIORITY_LOW to WEFT_PRIORITY_CRITICAL */
	bool trusted;
};

struct weft_rq_node {
	struct weft_sched_attr attr;		/* fixed while queued */
	struct weft_sched_entity *entity;	/* NULL unless queued */
	struct rb_node by_attr;
	struct list_head by_age;
};

enum weft_min_share {
	WEFT_MIN_SHARE_ALL,
	WEFT_MIN_SHARE_USERS,
	WEFT_NR_MIN_SHARES,
};

/* There is one virtual time for each minimum share, and then one for each priority. */
#define WEFT_NR_VTIMES	(WEFT_NR_MIN_SHARES + WEFT_PRIORITIES)

/* One context's state in one run queue. */
struct weft_sched_entity {
	struct list_head node;		/* on rq->entities, while the entity has nodes */
	struct rb_root_cached by_attr;
	struct list_head by_age;
	u64 vruntime[WEFT_NR_VTIMES];	/* compared with rq->vtimes */
	s32 owed;			/* bytes owed to its own oldest node */
	bool known;			/* it has been queued before */
	bool passed;			/* passed over since it was last served */
};

struct weft_runqueue {
	struct list_head entities;	/* the one served longest ago first */
	u64 vtimes[WEFT_NR_VTIMES];
	u64 starts[WEFT_NR_VTIMES];	/* the vruntime of a new entity */
	s32 owed[WEFT_NR_MIN_SHARES];
};

/* A pick: the node to serve next, and how to charge for it. */
struct weft_rq_choice {
	struct weft_rq_node *node;
	struct weft_sched_entity *entity;
	struct weft_sched_attr best;	/* of the highest queued node */
	u8 vtime;
	u8 owes;			/* mask of the minimum shares whose debt this adds to */
	u8 repays;			/* mask of those whose debt this repays */
};

void weft_rq_init(struct weft_runqueue *rq);
void weft_entity_init(struct weft_sched_entity *entity);
void weft_rq_enqueue(struct weft_runqueue *rq, struct weft_sched_entity *entity,
		     struct weft_rq_node *node);
void weft_rq_dequeue(struct weft_rq_node *node);
/* Changes nothing. Returns false if no node is queued. */
bool weft_rq_pick(const struct weft_runqueue *rq, struct weft_rq_choice *pick);
/* The pick used @cost bytes, WEFT_BURST at most. Its node may have gone, but not its entity. */
void weft_rq_charge(struct weft_runqueue *rq, const struct weft_rq_choice *pick, u32 cost);

static inline bool weft_rq_empty(const struct weft_runqueue *rq)
{
	return list_empty(&rq->entities);
}

#endif
