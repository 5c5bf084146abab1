/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management, for the layers above: finding links, and keeping them. */
#ifndef WEFT_CM_H
#define WEFT_CM_H

#include "link/core/link.h"

/* Which link is wanted. */
struct weft_route {
	struct weft_node_address address;
	struct weft_context *ctx;	/* the requester, which may be bound to a device */
	bool loopback;			/* the context's loopback link is wanted instead */
};

extern unsigned short weft_port;

/* table.c */
bool weft_link_keeps_address(const struct weft_link *link);
void weft_link_lose_address(struct weft_link *link);
struct weft_link *weft_link_find_or_create(const struct weft_route *route,
					   struct weft_status *status);
struct weft_link *weft_link_by_number(u64 first, u64 last);
int weft_links_init(const struct weft_link_handlers *handlers);
void weft_links_exit(void);

/* link.c */
u32 weft_peer_timeout_ms(void);
void weft_link_drop_endpoint(struct weft_link *link);

static inline void weft_link_add_endpoint(struct weft_link *link)
{
	link->nr_endpoints++;
}

/* listen.c */
int weft_port_get(struct weft_status *status);
void weft_port_put(void);

/* conn.c */
int weft_on_dropped(struct weft_link *link, const struct weft_wire_pair *dropped);

/* rail.c */
bool weft_rail_describe(const struct weft_link *link, struct weft_stats_arg *info, bool next);

/* addr_adv.c */
int weft_on_addresses(struct weft_link *link, const void *body, u32 len);

#endif
