/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group numbers its collectives as they are submitted, and its mm work runs them in order. A
 * number with no request was withdrawn, and the ranks still run its agreement.
 *
 * A failure sets first_failed: the first number that cannot finish. A rank that reaches this
 * number leaves the group: it closes its endpoints, aborts its xfers, and tells all other ranks
 * how many collectives it finished and why it left.
 */
#ifndef WEFT_GROUP_H
#define WEFT_GROUP_H

#include "coll.h"
#include "coll/plan/agree_hdr.h"
#include "coll/plan/plan.h"
#include "coll/reduce/reduce.h"
#include "kernel_ep.h"

struct weft_group;

/* A request on a group. */
struct weft_collective {
	struct weft_request req;
	struct weft_iov in, out;
	struct weft_plan plan;

	/* Under the group's lock. */
	struct list_head node;
	u64 number;
	bool started;
	bool done;
};

/* Another rank. */
struct weft_group_member {
	struct weft_kernel_ep kep;
	struct weft_group *group;
	u64 submitted;			/* as last reported; under the group's lock */
	bool asked;			/* a progress query is unanswered; under the same lock */
};

/* The request for a step's send or receive. While in flight, it holds the group. */
struct weft_xfer_req {
	struct weft_op op;
	u32 peer;
	u32 moved;			/* bytes of the messages that have completed */
	bool complete;
	bool in_flight;
};

struct weft_channel {
	u64 segment;
	u32 at;				/* the segment's next step */
	bool in_step;
	struct weft_step step;
	struct weft_xfer_req send, receive;
	struct weft_region *accum, *recvbuf;
};

/* The state of the running collective. Only the group's mm work changes it. */
struct weft_engine {
	struct weft_collective *coll;	/* NULL if the collective was withdrawn */
	struct weft_plan plan;
	struct weft_signature signature;
	struct weft_piggyback piggyback;
	struct weft_reducer reducer;
	bool busy;
	bool piggybacks;
	bool agreeing;
	u32 scratch_len;
	u64 segments;
	struct weft_channel channels[WEFT_CHANNELS];
};

enum weft_engine_state {
	WEFT_WAITING,			/* until an xfer completes */
	WEFT_RUNNABLE,
	WEFT_FINISHED,			/* done, or all ranks have seen the same disagreement */
	WEFT_FAILED,
};

struct weft_group {
	struct weft_object object;
	u32 rank;
	struct weft_layout layout;
	struct weft_link *link;		/* the link that waiters should poll */
	struct weft_mm_work mm_work;
	struct weft_engine engine;

	/* Once this lock has been taken and released, no endpoint calls the group again. */
	struct mutex leave_lock;
	bool left;

	spinlock_t lock;		/* guards the rest */
	struct list_head queue;
	u64 submitted;
	u64 finished;
	u64 first_failed;
	struct weft_status failure;	/* as reported to all ranks */
	struct weft_status cause;	/* as collective first_failed reports it on this rank */
	bool kicked;
	bool closed;
	u32 unanswered;
	wait_queue_head_t answers;

	struct weft_group_member members[];	/* by rank; ours is unused */
};

/* The first member from @member on that has an endpoint. */
static inline struct weft_group_member *weft_member_from(struct weft_group *group,
							 struct weft_group_member *member)
{
	for (; member < group->members + group->layout.size; member++) {
		if (member->kep.endpoint)
			return member;
	}
	return NULL;
}

#define weft_for_each_member(member, group)							\
	for (struct weft_group_member *(member) = weft_member_from(group, (group)->members);	\
	     (member); (member) = weft_member_from(group, (member) + 1))

static inline struct weft_group *to_group(struct weft_object *object)
{
	return container_of(object, struct weft_group, object);
}

static inline struct weft_group_member *to_member(struct weft_kernel_ep *kep)
{
	return container_of(kep, struct weft_group_member, kep);
}

/* Whether an endpoint or an xfer failed because of the peer, and not because of this rank. */
static inline bool weft_blames_peer(const struct weft_status *status)
{
	return status->reason >= WEFT_R_PEER_CLOSED;
}

static inline bool weft_xfer_req_in_flight(const struct weft_xfer_req *xreq)
{
	/* Pairs with the release in weft_xfer_req_done(), which publishes the results. */
	return smp_load_acquire(&xreq->in_flight);
}

/* group.c */
void weft_group_break(struct weft_group *group, u64 number, const struct weft_status *cause);
void weft_group_leave(struct weft_group *group, bool exiting);

/* queue.c */
void weft_group_kick(struct weft_group *group);
void weft_group_serve(struct weft_mm_work *mm_work);
void weft_group_submit(struct weft_group *group, struct weft_collective *coll);

/* progress.c */
void weft_progress_query(struct weft_group *group, u64 number, struct weft_status *status);
u64 weft_progress_answer(struct weft_kernel_ep *kep);
void weft_progress_heard(struct weft_kernel_ep *kep, u64 submitted);

/* engine.c */
int weft_engine_start(struct weft_group *group, struct weft_collective *coll,
		      struct weft_status *status);
enum weft_engine_state weft_engine_run(struct weft_group *group, struct weft_status *status);
bool weft_engine_quiet(const struct weft_engine *engine);
void weft_engine_free(struct weft_engine *engine);

/* agree.c */
int weft_agree_begin(struct weft_engine *engine, struct weft_status *status);
int weft_agree_merge(struct weft_engine *engine, struct weft_status *status);
enum weft_engine_state weft_agree_end(struct weft_engine *engine, struct weft_status *status);

#endif
