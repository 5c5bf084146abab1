/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group numbers its collectives as they are submitted, and its chore runs them
 * in turn. A number with no request was withdrawn, and is still voted on.
 *
 * A failure sets the horizon: the first number that cannot finish. A rank that
 * gets there leaves, which closes its endpoints, aborts its transfers, and tells
 * all others how far it came and why.
 */
#ifndef WEFT_GROUP_H
#define WEFT_GROUP_H

#include "coll/plan/agree_hdr.h"
#include "coll.h"
#include "coll/reduce/reduce.h"
#include "kernel_ep.h"
#include "coll/plan/plan.h"

struct weft_group;

/* A request on a group. */
struct weft_collective {
	struct weft_request req;
	struct weft_segment in, out;
	struct weft_plan plan;

	/* Under the group's lock. */
	struct list_head node;
	u64 number;
	bool started;
	bool done;
};

/* Another rank. */
struct weft_mate {
	struct weft_tenant tenant;
	struct weft_group *group;
	u64 submitted;			/* as it last said; under the group's lock */
	bool asked;			/* and yet to answer; likewise */
};

/* One of a round's two moves. While it is under way, it holds the group. */
struct weft_transfer {
	struct weft_op op;
	u32 peer;
	u32 moved;			/* by the messages that have ended */
	bool complete;
	bool under_way;
};

struct weft_track {
	u64 slice;
	u32 at;				/* which of its rounds comes next */
	bool in_round;
	struct weft_round round;
	struct weft_transfer send, receive;
	struct weft_region *work, *inbox;
};

/* What runs one collective. It belongs to the group's chore. */
struct weft_engine {
	struct weft_collective *coll;	/* NULL for one that was withdrawn */
	struct weft_plan plan;
	struct weft_signature signature;
	struct weft_ride ride;
	struct weft_recipe recipe;
	bool busy;
	bool rides;
	bool voting;
	u32 scratch_len;
	u64 slices;
	struct weft_track tracks[WEFT_TRACKS];
};

enum weft_progress {
	WEFT_WAITING,			/* until a transfer ends */
	WEFT_RUNNABLE,
	WEFT_FINISHED,			/* in step with the others, if perhaps by disagreeing */
	WEFT_FAILED,
};

struct weft_group {
	struct weft_object object;
	u32 rank;
	struct weft_layout layout;
	struct weft_link *link;		/* the one that waiters should poll */
	struct weft_chore chore;
	struct weft_engine engine;

	/* Whoever has had this knows that no endpoint will call the group again. */
	struct mutex leave_lock;
	bool left;

	spinlock_t lock;		/* guards the rest */
	struct list_head queue;
	u64 submitted;
	u64 finished;
	u64 horizon;
	struct weft_status failure;	/* as all ranks hear it */
	struct weft_status cause;	/* as the collective at the horizon does here */
	bool kicked;
	bool closed;
	u32 unanswered;
	wait_queue_head_t answers;

	struct weft_mate mates[];	/* by rank; ours is unused */
};

/* The first from @mate on that has an endpoint. */
static inline struct weft_mate *weft_mate_from(struct weft_group *group, struct weft_mate *mate)
{
	for (; mate < group->mates + group->layout.size; mate++) {
		if (mate->tenant.endpoint)
			return mate;
	}
	return NULL;
}

#define weft_for_each_mate(mate, group)							\
	for (struct weft_mate *(mate) = weft_mate_from(group, (group)->mates); (mate);	\
	     (mate) = weft_mate_from(group, (mate) + 1))

static inline struct weft_group *to_group(struct weft_object *object)
{
	return container_of(object, struct weft_group, object);
}

static inline struct weft_mate *to_mate(struct weft_tenant *tenant)
{
	return container_of(tenant, struct weft_mate, tenant);
}

/* For why an endpoint or a transfer ended. Otherwise the fault is this rank's. */
static inline bool weft_blames_peer(const struct weft_status *status)
{
	return status->reason >= WEFT_R_PEER_CLOSED;
}

static inline bool weft_transfer_under_way(const struct weft_transfer *transfer)
{
	/* Pairs with the release in weft_transfer_done(), which publishes its results. */
	return smp_load_acquire(&transfer->under_way);
}

/* group.c */
void weft_group_break(struct weft_group *group, u64 number, const struct weft_status *cause);
void weft_group_leave(struct weft_group *group, bool exiting);

/* queue.c */
void weft_group_kick(struct weft_group *group);
void weft_group_serve(struct weft_chore *chore);
void weft_group_submit(struct weft_group *group, struct weft_collective *coll);

/* roll.c */
void weft_roll_call(struct weft_group *group, u64 number, struct weft_status *status);
u64 weft_roll_answer(struct weft_tenant *tenant);
void weft_roll_heard(struct weft_tenant *tenant, u64 submitted);

/* engine.c */
int weft_engine_start(struct weft_group *group, struct weft_collective *coll,
		      struct weft_status *status);
enum weft_progress weft_engine_step(struct weft_group *group, struct weft_status *status);
bool weft_engine_quiet(const struct weft_engine *engine);
void weft_engine_free(struct weft_engine *engine);

/* vote.c */
int weft_vote_cast(struct weft_engine *engine, struct weft_status *status);
int weft_vote_count(struct weft_engine *engine, struct weft_status *status);
enum weft_progress weft_vote_close(struct weft_engine *engine, struct weft_status *status);

#endif
