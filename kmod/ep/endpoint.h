/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Endpoints. All is under the lock of the endpoint's link, unless it says otherwise.
 *
 * A frame's handler, weft_on_*(), gets a body whose length is right for its type. It returns
 * -EPROTO if the frame breaks the protocol, which fails the link, or -ENOMEM if it cannot keep
 * the frame's data, which ends the endpoint.
 */
#ifndef WEFT_EP_ENDPOINT_H
#define WEFT_EP_ENDPOINT_H

#include "context.h"
#include "link.h"
#include "link/data/data.h"

struct weft_listener;
struct weft_kernel_ep;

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
	u32 credits;		/* what we may still send */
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

/* These run under the link's lock, and no more once the tenant has left. */
struct weft_kernel_ep_type {
	/* The endpoint has ended. Without a farewell, @finished is zero. */
	void (*ended)(struct weft_kernel_ep *kep, u64 finished, const struct weft_status *cause);
	/* What to answer when the peer calls the roll, and what the peer has answered. */
	u64 (*progress)(struct weft_kernel_ep *kep);
	void (*heard)(struct weft_kernel_ep *kep, u64 progress);
};

struct weft_kernel_ep {
	const struct weft_kernel_ep_type *type;
	struct weft_object *endpoint;		/* which it holds */
	struct weft_link *link;
};

/* While it is attached to its link, that holds a reference. */
struct weft_endpoint {
	struct weft_object object;
	struct weft_link *link;		/* changes only before it connects, under ctx->lock */
	struct weft_address address;
	struct delayed_work reconnect_work;
	u32 handle;			/* zero until it gets one */
	bool private;

	/* Under weft_services_lock. */
	struct weft_listener *listener;	/* in whose backlog it waits */
	struct list_head backlog_node;
	struct hlist_node ep_cache_node;
	u64 cache_key;			/* there: its pair of blobs, or a hash of its address */
	bool by_blob;
	bool paired;			/* as the one connection between two blobs */
	bool active;
	bool yields;			/* to the peer's JOIN, if the two cross */

	/* These are counts of ctx->submitted. */
	u64 fences_fail_until;		/* under ctx->lock */
	u64 all_fail_until;		/* since a fence has failed */

	u32 id;				/* zero unless attached */
	u32 peer_id;			/* zero until accepted */
	kuid_t peer_uid;		/* from then on */
	struct pid *peer_pid;		/* likewise, on a loop */
	struct weft_op *connect;
	struct weft_auth *auth;		/* while a connect with a key is under way */
	u8 reconnects;
	bool asked;			/* CONNECT has been sent */
	bool matching;			/* to the receives */
	bool exiting;
	bool sent_close;
	bool peer_gone;			/* it will send nothing more, and touch nothing */
	bool spent;			/* and has left nothing to receive */
	struct weft_status ended;
	struct weft_watchdog watchdog;

	struct list_head ops;
	struct list_head held;		/* behind a fence */
	u32 ordered;			/* operations started that a fence waits for */
	u32 chunks;
	u32 cts_out;
	u32 normal_cts;			/* those of them that are not urgent */
	u32 cts_in;
	struct weft_link_user *link_user;
	struct list_head flows[WEFT_NR_QUEUES][WEFT_PRIORITIES];
	struct list_head unordered;	/* jobs that keep no order with the others */
	struct weft_credits credits[WEFT_NR_CREDITS];
	u32 withheld;			/* credits for announcements, until there is memory */
	struct delayed_work memory_work;
	struct weft_match_queues queues;	/* under the matcher's lock as well */
	struct rb_root unmatched_rts;	/* of its arrivals, by id */
	u32 nr_unmatched_rts;
	struct weft_deferrals deferrals;
	struct weft_stream stream;
	struct list_head rpcs;		/* asked, and not answered */
	struct xarray sends;		/* announced */
	struct weft_op *burst_recv;	/* a long receive that has matched, and not pulled */
	struct xarray imports;
	struct xarray exports;
	u32 next_send;
	u32 next_import;
	struct weft_kernel_ep *kep;
	u64 peer_finished;		/* what the peer's tenant had finished when it left */
	struct weft_status leave_status;	/* and why it did, if it said */
	struct weft_counters counters;
};

static inline struct weft_endpoint *to_endpoint(struct weft_object *object)
{
	return container_of(object, struct weft_endpoint, object);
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

/* endpoint.c */
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status);
int weft_endpoint_publish(struct weft_endpoint *ep, struct weft_request *req,
			  struct weft_status *status);
void weft_endpoint_queue_work(struct weft_endpoint *ep, struct delayed_work *work,
			      unsigned long delay);
void weft_endpoint_detach(struct weft_endpoint *ep);
void weft_endpoint_advance(struct weft_endpoint *ep);
void weft_kernel_ep_notify(struct weft_endpoint *ep);

/* stats.c; these take the lock. */
int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_credentials_ioctl(struct weft_context *ctx, struct weft_arg *arg);
void weft_endpoint_stats(struct weft_object *object, struct weft_stats_arg *info);
bool weft_links_stats(struct weft_stats_arg *info, bool next);

#endif
