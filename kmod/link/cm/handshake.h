/* SPDX-License-Identifier: GPL-2.0 */
/* Creating a connection's QPs, and connecting them through rdma_cm. */
#ifndef WEFT_CM_HANDSHAKE_H
#define WEFT_CM_HANDSHAKE_H

#include "cm.h"

/* Stands for "no event yet": only a listener's handler ever gets this event. */
#define WEFT_NO_EVENT		RDMA_CM_EVENT_CONNECT_REQUEST

/* handshake.c */
int weft_mtu_cap(void);
void weft_cm_data_init(struct weft_cm_data *cm_data, u32 timeout_ms);
void weft_cm_data_init_connect(struct weft_cm_data *cm_data, struct weft_link *link);
void weft_link_note_peer(struct weft_link *link, const struct weft_cm_data *cm_data);
int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
int weft_resolve_addr(const struct weft_link *link, struct rdma_cm_id *id,
		      struct sockaddr_storage *to);
void weft_conn_setup(struct work_struct *work);

/* callback.c */
bool weft_initiator_confirmed(struct weft_conn *conn);

/* listen.c */
int weft_port_bind_source(struct rdma_cm_id *id, const struct sockaddr_storage *from,
			  const struct sockaddr_storage *to);

/* qp.c */
void weft_qp_set_tos(struct weft_conn *conn, struct weft_qp *qp);
int weft_qp_open(struct weft_conn *conn, struct weft_qp *qp);
void weft_qps_close(struct weft_conn *conn);

#endif
