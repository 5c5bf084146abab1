/* SPDX-License-Identifier: GPL-2.0 */
/* Making a rail's queue pairs, and connecting them through rdma_cm. */
#ifndef WEFT_LINK_CM_HANDSHAKE_H
#define WEFT_LINK_CM_HANDSHAKE_H

#include "cm.h"

/* No id of a rail ever gets this one. */
#define WEFT_NO_EVENT		RDMA_CM_EVENT_CONNECT_REQUEST

/* handshake.c */
int weft_mtu_cap(void);
void weft_greeting_init(struct weft_greeting *greeting, u32 timeout_ms);
void weft_greeting_call(struct weft_greeting *greeting, struct weft_link *link);
void weft_link_meet(struct weft_link *link, const struct weft_greeting *greeting);
int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void weft_rail_setup(struct work_struct *work);

/* callback.c */
bool weft_founder_confirmed(struct weft_rail *rail);

/* listen.c */
int weft_port_bind_source(struct rdma_cm_id *id, const struct sockaddr_storage *from,
			  sa_family_t family);

/* qp.c */
void weft_lane_set_tos(struct weft_rail *rail, struct weft_lane *lane);
int weft_lane_open(struct weft_rail *rail, struct weft_lane *lane);
void weft_lanes_close(struct weft_rail *rail);

#endif
