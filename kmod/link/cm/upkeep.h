/* SPDX-License-Identifier: GPL-2.0 */
/* What keeps a link connected: its timer, its rails and their connections. */
#ifndef WEFT_CM_UPKEEP_H
#define WEFT_CM_UPKEEP_H

#include "cm.h"

/* The longest time between two ticks. */
static inline unsigned long weft_link_period(const struct weft_link *link)
{
	return min(msecs_to_jiffies(link->timeout_ms / 8), HZ + 0UL);
}

/* How long a connection may take to ack before a new one is tried. rxe retransmits after 1 s. */
static inline unsigned long weft_link_reply_timeout(const struct weft_link *link)
{
	return clamp(msecs_to_jiffies(link->timeout_ms / 8), HZ + 0UL, 2UL * HZ);
}

/* table.c */
void weft_links_uncount(bool loopback);
struct weft_link *weft_link_accept(const struct weft_node_address *address);
bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address);

/* link.c */
bool weft_link_may_connect(struct weft_link *link, kuid_t uid);
void weft_link_hold_port(struct weft_link *link);
void weft_link_release(struct weft_link *link);
void weft_link_start(struct weft_link *link);
struct weft_link *weft_link_alloc(const struct weft_node_address *address,
				  struct weft_context *memcg_ctx);

/* conn.c */
struct weft_conn *weft_conn_alloc(struct weft_link *link);
struct weft_conn *weft_conn_create(struct weft_link *link, const struct weft_cm_data *cm_data,
				   struct weft_rail *rail);
bool weft_conn_start(struct weft_conn *conn);
void weft_conns_on_device(const struct weft_device *device, u32 port,
			  void (*act)(struct weft_conn *conn));
void weft_conns_end(struct weft_link *link);

/* rail.c */
struct weft_rail *weft_rail_add(struct weft_link *link, const struct weft_node_address *source,
				const struct weft_node_address *peer);
void weft_rails_prune(struct weft_link *link);
bool weft_rail_bind_conn(struct weft_conn *conn);
void weft_rail_conn_lost(struct weft_conn *conn);
void weft_rail_conn_failed(struct weft_conn *conn);
unsigned long weft_rails_connect(struct weft_link *link, unsigned long delay);

/* keepalive.c */
void weft_link_keepalive(struct weft_link *link);
void weft_conn_suspect(struct weft_conn *conn);

/* addr_adv.c */
void weft_addr_adv_update(struct weft_link *link);

/* client.c */
int weft_devices_init(void);
void weft_devices_exit(void);

#endif
