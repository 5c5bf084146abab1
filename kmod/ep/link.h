/* SPDX-License-Identifier: GPL-2.0 */
/* What the endpoints of one link share. It is under the link's lock. */
#ifndef WEFT_EP_LINK_H
#define WEFT_EP_LINK_H

#include "link/core/link.h"
#include "tx_item.h"

#define WEFT_MAX_ENDPOINTS	65536

/* Another node, as the operations see it. */
struct weft_ep_link {
	struct weft_link link;
	struct xarray endpoints;
	u32 next_endpoint;
	struct weft_endpoint *recent;	/* of those, the last that a frame named */
	struct weft_runqueue runqueues[WEFT_NR_RESOURCES];
	unsigned long ready_mask;	/* of those that may not be empty */
	const struct weft_sched_attr *head_attr;	/* in a step: the most that waits in its line */
	struct xarray link_users;	/* by context */
	struct list_head rndv_bufs;
	u32 bufs_without_mr;	/* loans whose rail has failed */
	u32 rpcs;		/* whose RESULT we await */
	u32 cts_out;
	u32 cts_in;
	u32 cts_endpoints;	/* endpoints with pulls out */
	struct weft_counters counters;
};

/* What one context has of one link. Limits apply here, so that it can crowd out no other. */
struct weft_link_user {
	u32 endpoints;
	u32 mrs;		/* promised to those who import from it */
	struct weft_sched_entity entities[WEFT_NR_RESOURCES];
};

static inline struct weft_ep_link *to_ep_link(struct weft_link *link)
{
	return container_of(link, struct weft_ep_link, link);
}

#endif
