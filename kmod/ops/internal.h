/* SPDX-License-Identifier: GPL-2.0 */
/* What the operations share. All of it is under the link's lock, unless it says otherwise. */
#ifndef WEFT_OPS_INTERNAL_H
#define WEFT_OPS_INTERNAL_H

#include <linux/slab.h>

#include "ops.h"

#define WEFT_MAX_ENDPOINTS	65536

/* Jobs that wait for the same thing, in the order in which they are served. */
enum weft_queue {
	WEFT_Q_MESSAGES,
	WEFT_Q_IMMEDIATES,
	WEFT_Q_CALLS,		/* connects and imports */
	WEFT_Q_ATOMICS,
	WEFT_Q_SMALL,		/* reads and writes on lane 0 */
	WEFT_Q_KEYS,
	WEFT_Q_PULLS,
	WEFT_Q_BULK,
	WEFT_NR_QUEUES,
};

/* The first two queues are those under the endpoint's own credits. */
#define WEFT_NR_CHANNELS	2

/* Another node, as the operations see it. */
struct weft_peer {
	struct weft_link link;
	struct xarray endpoints;
	u32 next_endpoint;
	struct list_head ready[WEFT_NR_QUEUES];	/* flows */
	unsigned long ready_mask;
	u32 atomics;		/* that we await */
	u32 pulls_out;
	u32 pulls_in;
	u32 keys;		/* promised to its imports */
};

/* One endpoint's jobs in one queue. */
struct weft_flow {
	struct list_head node;
	struct list_head jobs;
};

/* Messages, or immediates. One of the two lists is always empty. */
struct weft_channel {
	struct list_head receives;
	struct list_head arrivals;
	u32 credits;		/* ours */
	u32 spent;		/* of the peer's, and not returned yet */
	u32 owed;		/* the part of that which has been delivered */
};

/* While it is attached to its link, that holds a reference. */
struct weft_endpoint {
	struct weft_object object;
	struct weft_link *link;		/* changes only before it connects, under ctx->lock */
	struct weft_address address;
	struct list_head backlog_node;	/* under weft_services_lock */
	struct delayed_work redial_work;

	u32 id;				/* zero unless attached */
	u32 peer_id;			/* zero until accepted */
	struct weft_op *connect;
	u8 redials;
	bool asked;			/* CONNECT has been sent */
	bool exiting;
	bool sent_close;
	bool peer_gone;			/* it will send nothing more, and touch nothing */
	struct weft_status ended;
	struct weft_promise promise;

	struct list_head ops;
	struct list_head held;		/* behind a fence */
	u32 ordered;			/* operations started that a fence waits for */
	u32 pieces;
	struct weft_flow flows[WEFT_NR_QUEUES];
	struct weft_channel channels[WEFT_NR_CHANNELS];
	struct list_head atomics;	/* sent, and not answered */
	struct xarray sends;		/* announced */
	struct xarray remotes;
	struct xarray exports;
	u32 next_send;
	u32 next_remote;
};

struct weft_remote_key {
	u64 iova;
	u32 rkey;
};

/* An imported grant. Until it is released its endpoint holds a reference. */
struct weft_remote {
	struct weft_object object;
	struct weft_endpoint *ep;
	u32 id;				/* zero unless the owner knows of it */
	struct weft_op *import;
	struct weft_status ended;
	struct list_head ops;
	u32 pieces;

	/* Fixed once it has a handle. */
	u64 len;
	u32 rights;
	u32 head;
	u32 key_size;
	u32 nr_keys;
	u32 keys_known;
	struct weft_remote_key *keys;
};

/* A message or an immediate that has come, without its data. */
struct weft_arrival {
	struct list_head node;
	u64 value;			/* or tag */
	u64 len;
	u32 id;
	u32 cost;
	bool announced;
};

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
	weft_on_release, weft_on_atomic, weft_on_result;

/* sched.c */
void weft_sched_add(struct weft_endpoint *ep, enum weft_queue queue, struct weft_job *job,
		    enum weft_step (*step)(struct weft_job *job));
void weft_sched_wake(struct weft_endpoint *ep, enum weft_queue queue);
void weft_sched_run(struct weft_link *link);

static inline void weft_sched_remove(struct weft_job *job)
{
	list_del_init(&job->node);
}

/* op.c; the first three are called without the lock. */
struct weft_op *weft_op_init(struct weft_request *req, const struct weft_op_type *type,
			     struct weft_endpoint *ep);
int weft_op_take_buffer(struct weft_op *op, u32 rights);
int weft_op_submit(struct weft_op *op);
int weft_op_read_argument(struct weft_request *req, void *to, size_t size);
int weft_op_span(struct weft_op *op, u32 len, struct weft_span *span, struct weft_status *status);
void weft_op_settle(struct weft_op *op);
void weft_op_finish(struct weft_op *op);
void weft_op_abort(struct weft_op *op, struct weft_status status);
void weft_op_answered(struct weft_op *op);

/* rw.c */
int weft_op_post_piece(struct weft_op *op, struct weft_piece *piece, struct weft_status *status);
void weft_op_piece_done(struct weft_op *op, struct weft_piece *piece);

/* endpoint.c */
struct weft_endpoint *weft_endpoint_alloc(struct weft_context *ctx);
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status);
void weft_endpoint_detach(struct weft_endpoint *ep);
void weft_endpoint_advance(struct weft_endpoint *ep);
void weft_endpoint_end(struct weft_endpoint *ep, struct weft_status status);
void weft_endpoint_lose_peer(struct weft_endpoint *ep, struct weft_status status);
bool weft_endpoint_close(struct weft_object *object, struct weft_request *req);

/* connect.c and listener.c */
int weft_network_check(const char *service, struct weft_status *status);
bool weft_service_valid(const char *service);
bool weft_connect_retry(struct weft_endpoint *ep);
void weft_connect_redial(struct work_struct *work);
bool weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect);

/* message.c and rendezvous.c */
void weft_channels_init(struct weft_endpoint *ep);
void weft_channels_drop(struct weft_endpoint *ep);
enum weft_step weft_channel_spend(struct weft_endpoint *ep, enum weft_queue channel, u32 cost);
bool weft_channel_withdraw(struct weft_endpoint *ep, u32 id);
extern const struct weft_op_type weft_long_send_type;
void weft_long_recv_start(struct weft_op *op, u32 id);

/* remote.c, grant.c and token.c */
int weft_remote_check(const struct weft_remote *remote, u64 offset, u64 len, u32 rights,
		      struct weft_status *status);
void weft_remote_end(struct weft_remote *remote, struct weft_status status);
void weft_remote_advance(struct weft_remote *remote);
void weft_exports_drop(struct weft_endpoint *ep);
struct weft_region *weft_export_reach(struct weft_endpoint *ep, u32 id, u64 *offset, u64 len,
				      u32 rights);
void weft_token_make(struct weft_token *token, u64 context, u32 grant, const u8 *secret);
int weft_token_check(const struct weft_wire_token *token, struct weft_status *status);

#endif
