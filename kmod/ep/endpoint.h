/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Endpoints. Fields and functions are under the lock of the endpoint's link, unless noted.
 *
 * A frame handler, weft_on_*(), gets a body whose length has been checked for its type. It
 * returns -EPROTO for a protocol violation, which fails the link, or -ENOMEM if it cannot keep
 * the frame's data, which ends the endpoint.
 */
#ifndef WEFT_EP_ENDPOINT_H
#define WEFT_EP_ENDPOINT_H

#include "context.h"
#include "link.h"
#include "link/data/data.h"

struct weft_listener;
struct weft_kernel_ep;

/* The counts for one enum weft_credit. */
struct weft_credits {
	u32 left;		/* what we may still spend */
	u32 spent;		/* what the peer has spent, and we have not returned yet */
	u32 owed;		/* the part of @spent that is ready to be returned */
};

struct weft_deferrals {
	bool starved;			/* a send has lacked credits, and none have come since */
	unsigned long starved_at;
	struct delayed_work work;
	struct list_head receives;	/* receives that wait for their DATA frame */
};

struct weft_stream {
	u32 credits;		/* bytes that we may still send */
	bool shut;

	u8 *ring;		/* received bytes; allocated on first use */
	u16 overdraft;		/* the ring's charge beyond the cgroup's limit */
	u32 head;
	u32 fill;
	u32 owed;
	bool complete;		/* the peer has sent SHUTDOWN */
	bool copying;		/* op work is reading the ring */
	struct list_head receives;
};

/*
 * Callbacks to an in-kernel user of an endpoint. They run under the link's lock, and never
 * after that user has left the endpoint.
 */
struct weft_kernel_ep_type {
	/* The endpoint has ended. @finished is zero if the peer sent no LEAVE. */
	void (*ended)(struct weft_kernel_ep *kep, u64 finished, const struct weft_status *cause);
	/* progress() gives our answer to a PROGRESS_QUERY; heard() receives the peer's answer. */
	u64 (*progress)(struct weft_kernel_ep *kep);
	void (*on_progress)(struct weft_kernel_ep *kep, u64 progress);
};

struct weft_kernel_ep {
	const struct weft_kernel_ep_type *type;
	struct weft_object *endpoint;		/* holds a reference */
	struct weft_link *link;
};

/* The link holds a reference to an endpoint while the endpoint is attached. */
struct weft_endpoint {
	struct weft_object object;
	struct weft_link *link;		/* changes only while connecting, under ctx->lock */
	struct weft_address address;
	struct delayed_work reconnect_work;
	u32 handle;			/* zero until the endpoint is published */
	bool private;

	/* Under weft_services_lock. */
	struct weft_listener *listener;	/* set while in that listener's backlog */
	struct list_head backlog_node;
	struct hlist_node ep_cache_node;
	u64 cache_key;			/* a hash of the two blobs, or of the address */
	bool by_blob;
	bool paired;			/* the one endpoint that two blobs share */
	bool active;
	bool yields;			/* the peer's JOIN wins if it crosses ours */

	/* Requests fail while ctx->submitted is below these values. */
	u64 fences_fail_until;		/* for fenced requests; under ctx->lock */
	u64 all_fail_until;		/* for all ordered requests, after a fence has failed */

	u32 id;				/* zero unless attached */
	u32 peer_id;			/* zero until accepted */
	kuid_t peer_uid;		/* valid once accepted */
	struct pid *peer_pid;		/* valid once accepted, on a loopback link only */
	struct weft_op *connect;
	struct weft_auth *auth;		/* set during a connect with a pre-shared key */
	u8 reconnects;
	bool sent_connect;		/* CONNECT, JOIN or AUTH_INIT has been sent */
	bool matching;			/* receives may match what arrives */
	bool exiting;
	bool sent_close;
	bool peer_gone;			/* the peer sends no more and accesses no memory */
	bool drained;			/* the peer is gone and left nothing to receive */
	struct weft_status ended;
	struct weft_watchdog watchdog;

	struct list_head ops;
	struct list_head held;		/* operations that wait behind a fence */
	u32 ordered;			/* started operations, which a fence must wait for */
	u32 chunks;
	u32 cts_out;
	u32 normal_cts;			/* the part of @cts_out that is not urgent */
	u32 cts_in;
	struct weft_link_user *link_user;
	struct list_head flows[WEFT_NR_QUEUES][WEFT_PRIORITIES];
	struct list_head unordered;	/* tx items that are in no flow */
	struct weft_credits credits[WEFT_NR_CREDITS];
	u32 withheld;			/* RTS credits kept back until there is memory */
	struct delayed_work memory_work;
	struct weft_match_queues queues;	/* under the matcher's lock as well */
	struct rb_root unmatched_rts;	/* envelopes of unexpected RTSs, by id */
	u32 nr_unmatched_rts;
	struct weft_deferrals deferrals;
	struct weft_stream stream;
	struct list_head rpcs;		/* operations that wait for an RPC_REPLY */
	struct xarray sends;		/* sends whose RTS or DEFER has gone out, by id */
	struct weft_op *burst_recv;	/* a matched long receive that has sent no CTS yet */
	struct xarray imports;
	struct xarray exports;
	u32 next_send;
	u32 next_import;
	struct weft_kernel_ep *kep;
	u64 peer_finished;		/* from the peer's LEAVE: how far it had got */
	struct weft_status leave_status;	/* from the peer's LEAVE: why, if it said */
	struct weft_counters counters;
};

static inline struct weft_endpoint *to_endpoint(struct weft_object *object)
{
	return container_of(object, struct weft_endpoint, object);
}

/* An ended endpoint may send nothing but CLOSE, so other callers must check ep->ended first. */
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

static inline u32 weft_pair_first(const void *body)
{
	return le32_to_cpu(((const struct weft_wire_pair *)body)->first);
}

static inline u32 weft_pair_second(const void *body)
{
	return le32_to_cpu(((const struct weft_wire_pair *)body)->second);
}

/* A status with @reason and the address of the endpoint's peer. */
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

/* endpoint.c; _publish() and _queue_work() do not need the link's lock. */
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status);
int weft_endpoint_publish(struct weft_endpoint *ep, struct weft_request *req,
			  struct weft_status *status);
void weft_endpoint_queue_work(struct weft_endpoint *ep, struct delayed_work *work,
			      unsigned long delay);
void weft_endpoint_detach(struct weft_endpoint *ep);
void weft_endpoint_advance(struct weft_endpoint *ep);
void weft_kernel_ep_notify(struct weft_endpoint *ep);

/* stats.c; called without the link's lock, which these take if they need it. */
int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_credentials_ioctl(struct weft_context *ctx, struct weft_arg *arg);
void weft_endpoint_stats(struct weft_object *object, struct weft_stats_arg *info);
bool weft_links_stats(struct weft_stats_arg *info, bool next);

#endif
