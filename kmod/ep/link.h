/* SPDX-License-Identifier: GPL-2.0 */
/* What the endpoints of one link share. It is under the link's lock. */
#ifndef WEFT_EP_LINK_H
#define WEFT_EP_LINK_H

#include "link/core/link.h"
#include "tx_item.h"

#define WEFT_MAX_ENDPOINTS	65536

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

static inline struct weft_peer *to_peer(struct weft_link *link)
{
	return container_of(link, struct weft_peer, link);
}

#endif
