/* SPDX-License-Identifier: GPL-2.0 */
/* What the operations share. All of it is under the link's lock, unless it says otherwise. */
#ifndef WEFT_OPS_INTERNAL_H
#define WEFT_OPS_INTERNAL_H

#include <linux/slab.h>

#include "match.h"
#include "mem/buffer.h"
#include "trace.h"

#define WEFT_MAX_ENDPOINTS	65536

struct weft_listener;
struct weft_tenant;

/* Kinds of job. Those of one endpoint and priority form a flow, and go in order. */
enum weft_queue {
	WEFT_Q_MESSAGES,
	WEFT_Q_DEFERRED,	/* short messages that are announced */
	WEFT_Q_FETCHED,		/* and that a receive has asked for */
	WEFT_Q_IMMEDIATES,
	WEFT_Q_CALLS,		/* connects and imports */
	WEFT_Q_QUESTIONS,	/* atomics, and whatever else a RESULT answers */
	WEFT_Q_STREAM,		/* which is one flow, whatever the priorities */
	WEFT_Q_FAILING,		/* behind a fence that has failed */
	WEFT_Q_SMALL,		/* reads and writes on lane 0 */
	WEFT_Q_KEYS,
	WEFT_Q_PULLS,
	WEFT_Q_BULK,
	WEFT_NR_QUEUES,
};

/* What of the link a job waits for. Each has a line. */
enum weft_need {
	WEFT_NEED_NOTHING,
	WEFT_NEED_PACKET,
	WEFT_NEED_QUESTION,
	WEFT_NEED_LANE,
	WEFT_NEED_KEY,
	WEFT_NEED_WINDOW,
	WEFT_NR_NEEDS,
};

/* The last look for failures among a context's unread completions. */
struct weft_review {
	u64 batch_end;
	u64 errors_read;	/* none of so many failures is still unread */
	u32 cq_tail;
};

/* A context, as the operations see it. */
struct weft_owner {
	struct weft_context ctx;
	u8 secret[WEFT_SECRET_SIZE];	/* in its blob */
	u32 blob_listener;		/* under ctx.lock */
	struct weft_review review;	/* likewise */
	u64 fences_fail_until;		/* likewise; on all endpoints */
	struct weft_matcher matcher;
	/* A lease that is released half filled is off the quota, and must go before the next. */
	struct mutex fill_lock;
	struct hlist_head deposits;	/* for its quota; under ctx.lock */

	/* Guards the rest, which the peers on all links share. */
	spinlock_t lock;
	struct rb_root names;		/* of grants */
	u64 quota;
	u64 on_lease;
	u32 lease_ms;
};

/* Another node, as the operations see it. */
struct weft_peer {
	struct weft_link link;
	struct xarray endpoints;
	u32 next_endpoint;
	struct weft_endpoint *recent;	/* of those, the last that a frame named */
	struct weft_line lines[WEFT_NR_NEEDS];
	unsigned long ready_mask;	/* of those that may not be empty */
	const struct weft_urgency *pressing;	/* in a step: the most that waits in its line */
	struct xarray stakes;		/* by context */
	struct list_head loans;
	u32 keyless;		/* loans whose rail has failed */
	u32 questions;		/* whose RESULT we await */
	u32 pulls_out;
	u32 pulls_in;
	u32 pullers;		/* endpoints with pulls out */
	struct weft_meter meter;
};

/* What one context has of one link. Limits apply here, so that it can crowd out no other. */
struct weft_stake {
	u32 endpoints;
	u32 keys;		/* promised to those who import from it */
	struct weft_share shares[WEFT_NR_NEEDS];
};

/* Of one enum weft_credit. */
struct weft_credits {
	u32 left;		/* of ours */
	u32 spent;		/* of the peer's, and not returned yet */
	u32 owed;		/* the part of that which has been delivered */
};

struct weft_deferrals {
	bool starved;			/* a send has lacked credits, and none have come since */
	unsigned long starved_at;
	struct delayed_work work;
	struct list_head receives;	/* that await their DATA */
};

struct weft_stream {
	u32 window;		/* what we may still send */
	bool shut;

	u8 *ring;		/* of what has come; made when it is first needed */
	u16 overdraft;		/* that it took */
	u32 head;
	u32 fill;
	u32 owed;
	bool complete;		/* the peer has shut it down */
	bool copying;		/* an errand is reading the ring */
	struct list_head receives;
};

/* While it is attached to its link, that holds a reference. */
struct weft_endpoint {
	struct weft_object object;
	struct weft_link *link;		/* changes only before it connects, under ctx->lock */
	struct weft_address address;
	struct delayed_work redial_work;
	u32 handle;			/* zero until it gets one */
	bool private;

	/* Under weft_services_lock. */
	struct weft_listener *listener;	/* in whose backlog it waits */
	struct list_head backlog_node;
	struct hlist_node directory_node;
	u64 key;			/* there: its pair of blobs, or a hash of its address */
	bool by_blob;
	bool paired;			/* as the one connection between two blobs */
	bool dialled;
	bool yields;			/* to the peer's JOIN, if the two cross */

	/* These are counts of ctx->submitted. */
	u64 fences_fail_until;		/* under ctx->lock */
	u64 all_fail_until;		/* since a fence has failed */

	u32 id;				/* zero unless attached */
	u32 peer_id;			/* zero until accepted */
	kuid_t peer_uid;		/* from then on */
	struct pid *peer_pid;		/* likewise, on a loop */
	struct weft_op *connect;
	struct weft_prover *prover;	/* while a connect with a key is under way */
	u8 redials;
	bool asked;			/* CONNECT has been sent */
	bool revealed;			/* to the receives */
	bool exiting;
	bool sent_close;
	bool peer_gone;			/* it will send nothing more, and touch nothing */
	bool spent;			/* and has left nothing to receive */
	struct weft_status ended;
	struct weft_promise promise;

	struct list_head ops;
	struct list_head held;		/* behind a fence */
	u32 ordered;			/* operations started that a fence waits for */
	u32 pieces;
	u32 pulls_out;
	u32 calm_pulls;			/* those of them that are not urgent */
	u32 pulls_in;
	struct weft_stake *stake;
	struct list_head flows[WEFT_NR_QUEUES][WEFT_PRIORITIES];
	struct list_head loners;	/* jobs that keep no order with the others */
	struct weft_credits credits[WEFT_NR_CREDITS];
	u32 withheld;			/* credits for announcements, until there is memory */
	struct delayed_work memory_work;
	struct weft_inbox inbox;	/* under the matcher's lock as well */
	struct rb_root announced;	/* of its arrivals, by id */
	u32 nr_announced;
	struct weft_deferrals deferrals;
	struct weft_stream stream;
	struct list_head questions;	/* asked, and not answered */
	struct xarray sends;		/* announced */
	struct weft_op *previewer;	/* a long receive that has matched, and not pulled */
	struct xarray imports;
	struct xarray exports;
	u32 next_send;
	u32 next_import;
	struct weft_tenant *tenant;
	u64 farewell;			/* what the peer's tenant had finished when it left */
	struct weft_status parting;	/* and why it did, if it said */
	struct weft_meter meter;
};

/* An import's keys on one rail. */
struct weft_keyring {
	u32 key_size;
	u32 count;
	u32 known;
	struct weft_remote_key {
		u64 iova;
		u32 rkey;
	} keys[];
};

/* An imported grant or lease. Until it is released its endpoint holds a reference. */
struct weft_import {
	struct weft_object object;
	struct weft_endpoint *ep;
	u32 id;				/* zero unless the owner knows of it */
	struct weft_op *op;		/* that waits for the keys */
	struct weft_status ended;
	struct list_head ops;
	u32 pieces;
	u32 remotes;			/* with a handle */
	unsigned long keyed;		/* the slots whose rings are complete */
	struct weft_keyring *rings[WEFT_MAX_RAILS];

	/* Fixed once it has a remote. */
	bool lease;
	u64 len;
	u32 rights;
	u32 head;
};

/* What a handle sees of an import: all of it, or a slice. It never changes. */
struct weft_remote {
	struct weft_object object;
	struct weft_import *import;
	u64 offset;
	u64 len;
	u32 rights;
};

static inline struct weft_owner *to_owner(struct weft_context *ctx)
{
	return container_of(ctx, struct weft_owner, ctx);
}

static inline struct weft_peer *to_peer(struct weft_link *link)
{
	return container_of(link, struct weft_peer, link);
}

static inline struct weft_endpoint *to_endpoint(struct weft_object *object)
{
	return container_of(object, struct weft_endpoint, object);
}

static inline struct weft_remote *to_remote(struct weft_object *object)
{
	return container_of(object, struct weft_remote, object);
}

static inline struct weft_op *job_to_op(struct weft_job *job)
{
	return container_of(job, struct weft_op, job);
}

static inline struct weft_op *weft_first_op(struct list_head *jobs)
{
	return list_first_entry_or_null(jobs, struct weft_op, job.node);
}

static inline bool weft_op_urgent(const struct weft_op *op)
{
	return op->req.sqe.priority >= WEFT_PRIORITY_HIGH;
}

/* An endpoint that has ended sends nothing but its CLOSE, so callers test that first. */
static inline void *weft_endpoint_frame(struct weft_endpoint *ep, u8 type, size_t len)
{
	return weft_frame_add(ep->link, type, ep->peer_id, len);
}

static inline void weft_send_pair(struct weft_endpoint *ep, u8 type, u32 first, u32 second)
{
	struct weft_wire_pair *pair = weft_endpoint_frame(ep, type, sizeof(*pair));

	pair->first = cpu_to_le32(first);
	pair->second = cpu_to_le32(second);
}

static inline void weft_send_note(struct weft_endpoint *ep, u8 type, u32 id, u32 reason, u64 value)
{
	struct weft_wire_note *note = weft_endpoint_frame(ep, type, sizeof(*note));

	*note = (struct weft_wire_note){ cpu_to_le32(id), cpu_to_le32(reason), cpu_to_le64(value) };
}

/* The frame that carries an operation, or the next part of it. */
static inline void *weft_op_frame(struct weft_op *op, u8 type, size_t len)
{
	trace_weft_post(&op->req, op->ep->link, len);
	return weft_endpoint_frame(op->ep, type, len);
}

static inline u32 weft_pair_first(const void *body)
{
	return le32_to_cpu(((const struct weft_wire_pair *)body)->first);
}

static inline u32 weft_pair_second(const void *body)
{
	return le32_to_cpu(((const struct weft_wire_pair *)body)->second);
}

/* A reason that names the endpoint's peer. */
static inline struct weft_status weft_peer_status(const struct weft_endpoint *ep, u16 reason)
{
	struct weft_status status;

	weft_address_status(&ep->link->address, &status, reason, 0);
	return status;
}

static inline struct weft_status weft_local_status(u16 reason)
{
	struct weft_status status;

	weft_fail(&status, reason);
	return status;
}

/* Handles a frame whose length is right for its type. Returns false on a breach. */
typedef bool weft_frame_fn(struct weft_endpoint *ep, const void *body, u32 len);

weft_frame_fn weft_on_accept, weft_on_refuse, weft_on_close, weft_on_credit, weft_on_message,
	weft_on_immediate, weft_on_announce, weft_on_pull, weft_on_pushed, weft_on_stop,
	weft_on_abort, weft_on_aborted, weft_on_import, weft_on_keys, weft_on_revoke,
	weft_on_release, weft_on_atomic, weft_on_result, weft_on_trim, weft_on_lookup,
	weft_on_alloc, weft_on_deny, weft_on_renew, weft_on_return, weft_on_stream, weft_on_window,
	weft_on_shutdown, weft_on_roll, weft_on_present, weft_on_farewell, weft_on_preview,
	weft_on_defer, weft_on_fetch, weft_on_data;

/* sched.c */
void weft_sched_init(struct weft_endpoint *ep);
int weft_sched_attach(struct weft_endpoint *ep);
void weft_sched_detach(struct weft_endpoint *ep);
void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_job *job,
		    enum weft_step (*step)(struct weft_job *job));
void weft_op_queue(struct weft_op *op, enum weft_queue queue,
		   enum weft_step (*step)(struct weft_job *job));
void weft_op_queue_alone(struct weft_op *op, enum weft_queue queue);
void __weft_sched_remove(struct weft_job *job);
void weft_sched_wake_job(struct weft_job *job);
void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue);
void weft_sched_wake_sends(struct weft_endpoint *ep);
void weft_sched_wake_transfers(struct weft_endpoint *ep);
void weft_sched_run(struct weft_link *link);

static inline void weft_sched_remove(struct weft_job *job)
{
	if (!list_empty(&job->node))
		__weft_sched_remove(job);
}

/* Whether its endpoint has jobs of its priority in that queue. */
static inline bool weft_flow_busy(const struct weft_op *op, enum weft_queue queue)
{
	return !list_empty(&op->ep->flows[queue][op->req.sqe.priority - 1]);
}

/* Whether a job with this need could take its step now, and overtake no other. */
static inline bool weft_sched_clear(struct weft_link *link, enum weft_need need)
{
	return weft_line_empty(&to_peer(link)->lines[need]) && weft_link_usable(link);
}

/* Likewise for a message. One that waits for credits is in no line. */
static inline bool weft_messages_clear(struct weft_endpoint *ep)
{
	return !ep->ordered && weft_sched_clear(ep->link, WEFT_NEED_PACKET);
}

/* op.c; the first three are called without the lock. */
struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep);
int weft_op_submit(struct weft_op *op);
int weft_op_read_argument(struct weft_request *req, void *to, size_t size);
int weft_op_start(struct weft_op *op);
void weft_op_settle(struct weft_op *op);
void weft_op_finish(struct weft_op *op);
void weft_op_abort(struct weft_op *op, struct weft_status status);
void weft_op_answered(struct weft_op *op);
void weft_op_give_up(struct weft_op *op, struct weft_status status);

/* For something that uses part of the local buffer. It holds that, and the operation. */
static inline void weft_op_hold(struct weft_op *op, const struct weft_extent *extent)
{
	weft_extent_hold(extent);
	op->pending++;
}

/* fence.c */
bool weft_fence_fails(struct weft_op *op);
bool weft_fence_hold(struct weft_op *op);
void weft_fence_withdraw(struct weft_op *op);
void weft_fence_release(struct weft_op *done);

static inline void weft_fence_pass(struct weft_op *op)
{
	op->started = true;
	op->ep->ordered++;
}

/* feed.c; the first is called without the lock. */
int weft_op_stage_early(struct weft_op *op);
void weft_op_run_errand(struct weft_op *op, const struct weft_errand *errand);
void weft_op_stop_feeding(struct weft_op *op);
bool weft_op_reach(struct weft_op *op, u64 end, u32 most, struct weft_extent *extent);
void weft_op_pass(struct weft_op *op, const struct weft_extent *extent);
u64 weft_op_staged(struct weft_op *op);
void weft_op_copy_out(struct weft_op *op, void *to, u32 len);

/* transfer.c */
void weft_op_next_piece(struct weft_op *op, struct weft_piece *next, u64 end);
enum weft_step weft_op_place_piece(struct weft_op *op, struct weft_piece *next,
				   unsigned long slots);
enum weft_step weft_op_post_piece(struct weft_op *op, struct weft_piece *next, u64 end);
void weft_op_drop_lost(struct weft_op *op);

/* endpoint.c */
struct weft_endpoint *weft_endpoint_alloc(struct weft_context *ctx);
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status);
int weft_endpoint_publish(struct weft_endpoint *ep, struct weft_request *req,
			  struct weft_status *status);
void weft_endpoint_queue_work(struct weft_endpoint *ep, struct delayed_work *work,
			      unsigned long delay);
void weft_endpoint_detach(struct weft_endpoint *ep);
void weft_endpoint_advance(struct weft_endpoint *ep);
void weft_endpoint_end(struct weft_endpoint *ep, struct weft_status status);
void weft_endpoint_lose_peer(struct weft_endpoint *ep, struct weft_status status);
void weft_endpoint_quit(struct weft_endpoint *ep, bool exiting);
bool weft_endpoint_close(struct weft_object *object, struct weft_request *req);

/* peer.c */
void weft_link_describe(const struct weft_link *link, u32 *path, char *device);

/* channel.c */
void weft_channels_reveal(struct weft_endpoint *ep);
bool weft_channels_empty(const struct weft_endpoint *ep);
void weft_channels_drop(struct weft_endpoint *ep);
void weft_channels_drop_announced(struct weft_endpoint *ep);
bool weft_channel_arrive(struct weft_arrival *arrival, const void *data, u32 size);
struct weft_arrival *weft_announced_find(struct weft_endpoint *ep, u32 id);
void weft_channel_fill(struct weft_arrival *deferred, const void *data, u32 cost);
void weft_channel_withdraw(struct weft_arrival *arrival);

/* credit.c */
void weft_credits_init(struct weft_endpoint *ep);
enum weft_step weft_credit_spend(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
bool weft_credit_take(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
void weft_credit_repay(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
void weft_credit_stored(struct weft_endpoint *ep, bool overdrawn);
void weft_credit_release(struct weft_endpoint *ep);

static inline u32 weft_eager_cost(u32 len)
{
	return WEFT_MESSAGE_COST + len;
}

/* defer.c */
void weft_deferrals_init(struct weft_deferrals *deferrals);
enum weft_step weft_defer_step(struct weft_op *op);
void weft_defer_abort(struct weft_op *op);
void weft_fetch_start(struct weft_op *op, const struct weft_arrival *arrival);
bool weft_fetch_withdraw(struct weft_endpoint *ep, u32 id);

/* message.c, push.c and pull.c */
bool weft_message_deliver(struct weft_op *op, const struct weft_arrival *arrival, const void *data);
int weft_eager_deliver(struct weft_op *op, const void *data, struct weft_status *status);
bool weft_announce(struct weft_op *op, u8 type);
struct weft_op *weft_send_find(struct weft_endpoint *ep, u32 id, const struct weft_op_type *type);
extern const struct weft_op_type weft_eager_type, weft_long_send_type, weft_recv_type;
void weft_long_recv_start(struct weft_op *op, const struct weft_arrival *arrival);
void weft_long_recv_pull(struct weft_op *op);
void weft_loans_lose_rail(const struct weft_rail *rail);
void weft_loans_renew(struct weft_peer *peer);

/* preview.c */
bool weft_preview_possible(const struct weft_op *op);
void weft_preview_send(struct weft_op *op);
void weft_preview_expect(struct weft_op *op);
void weft_preview_end(struct weft_op *op);

/* stream.c */
void weft_stream_init(struct weft_stream *stream);
void weft_stream_advance(struct weft_endpoint *ep);
void weft_stream_close(struct weft_endpoint *ep);

/* result.c */
void *weft_question_ask(struct weft_op *op, u8 type, size_t len);
void weft_question_forget(struct weft_op *op);
void weft_send_result(struct weft_endpoint *ep, u16 reason, u64 value);

/* import.c and remote.c */
void weft_import_end(struct weft_import *import, struct weft_status status);
void weft_import_advance(struct weft_import *import);
void weft_imports_lose_rail(struct weft_endpoint *ep, const struct weft_rail *rail);
int weft_remote_create(struct weft_import *import, u64 offset, u64 len, u32 rights,
		       struct weft_request *req, struct weft_status *status);
struct weft_op *weft_remote_op(struct weft_request *req, const struct weft_op_type *type);
int weft_remote_aim(struct weft_request *req, u64 len, u32 rights);

/* export.c and lease.c */
void weft_exports_drop(struct weft_endpoint *ep);
void weft_exports_follow(struct weft_endpoint *ep, const struct weft_rail *rail);
void weft_lease_deliver(struct weft_lease *lease, struct weft_op *op);
void weft_lease_discard(struct weft_lease *lease);

/* tenant.c */
void weft_tenant_notify(struct weft_endpoint *ep);

#endif
