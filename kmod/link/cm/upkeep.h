/* SPDX-License-Identifier: GPL-2.0 */
/* What keeps a link connected: its timer, its ways and their rails. */
#ifndef WEFT_LINK_CM_UPKEEP_H
#define WEFT_LINK_CM_UPKEEP_H

#include "cm.h"

/* The longest between two ticks. */
static inline unsigned long weft_link_period(const struct weft_link *link)
{
	return min(msecs_to_jiffies(link->timeout_ms / 8), HZ + 0UL);
}

/* How long a rail may take to answer before another is looked for. rxe retransmits after 1 s. */
static inline unsigned long weft_link_patience(const struct weft_link *link)
{
	return clamp(msecs_to_jiffies(link->timeout_ms / 8), HZ + 0UL, 2UL * HZ);
}

/* table.c */
void weft_links_uncount(bool loop);
struct weft_link *weft_link_answer(const struct weft_node_address *address);
bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address);

/* link.c */
bool weft_link_may_dial(struct weft_link *link, kuid_t uid);
void weft_link_hold_port(struct weft_link *link);
void weft_link_release(struct weft_link *link);
void weft_link_start(struct weft_link *link);
struct weft_link *weft_link_alloc(const struct weft_node_address *address,
				  struct weft_context *payer);

/* conn.c */
struct weft_rail *weft_rail_alloc(struct weft_link *link);
struct weft_rail *weft_rail_create(struct weft_link *link, const struct weft_greeting *greeting,
				   struct weft_way *way);
bool weft_rail_start(struct weft_rail *rail);
void weft_rails_on_device(const struct weft_device *device, u32 port,
			  void (*act)(struct weft_rail *rail));
void weft_rails_end(struct weft_link *link);

/* rail.c */
struct weft_way *weft_way_add(struct weft_link *link, const struct weft_node_address *source,
			      const struct weft_node_address *peer);
void weft_ways_prune(struct weft_link *link);
bool weft_way_prove(struct weft_rail *rail);
void weft_way_lose(struct weft_rail *rail);
void weft_way_judge(struct weft_rail *rail);
unsigned long weft_ways_dial(struct weft_link *link, unsigned long delay);

/* keepalive.c */
void weft_rails_watch(struct weft_link *link);
void weft_rail_doubt(struct weft_rail *rail);

/* addr_adv.c */
void weft_survey_keep_up(struct weft_link *link);

/* client.c */
int weft_devices_init(void);
void weft_devices_exit(void);

#endif
