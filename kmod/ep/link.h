/* SPDX-License-Identifier: GPL-2.0 */
/* The state that all endpoints of one link share. It is under the link's lock. */
#ifndef WEFT_EP_LINK_H
#define WEFT_EP_LINK_H

#include "link/core/link.h"
#include "tx_item.h"

#define WEFT_MAX_ENDPOINTS	65536

/* A link, extended with the state that the operations need. */
struct weft_ep_link {
	struct weft_link link;
	struct xarray endpoints;
	u32 next_endpoint;
	struct weft_endpoint *recent;	/* caches the last lookup in @endpoints */
	struct weft_runqueue runqueues[WEFT_NR_RESOURCES];
	unsigned long ready_mask;	/* the run queues that may be non-empty */
	const struct weft_sched_attr *head_attr;	/* during xmit: the most urgent waiter */
	struct xarray link_users;	/* by context number */
	struct list_head rndv_bufs;
	u32 bufs_without_mr;	/* rendezvous buffers whose connection has failed */
	u32 rpcs;		/* RPCs that wait for a reply */
	u32 cts_out;
	u32 cts_in;
	u32 cts_endpoints;	/* endpoints with a CTS outstanding */
	struct weft_counters counters;
};

/* One context's use of one link. Limits apply per link user, so no context crowds out another. */
struct weft_link_user {
	u32 endpoints;
	u32 mrs;		/* MRs reserved per connection for the context's exports */
	struct weft_sched_entity entities[WEFT_NR_RESOURCES];
};

static inline struct weft_ep_link *to_ep_link(struct weft_link *link)
{
	return container_of(link, struct weft_ep_link, link);
}

#endif
