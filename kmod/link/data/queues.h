/* SPDX-License-Identifier: GPL-2.0 */
/* The data path, for link/cm and for its own files. */
#ifndef WEFT_DATA_QUEUES_H
#define WEFT_DATA_QUEUES_H

#include "data.h"

#define WEFT_SIGNAL_EVERY	16	/* packets */

/* A send's wr_id is its QP's index and qp->posted; a receive's is this. Never a pointer. */
#define WEFT_WR_RECEIVE		U64_MAX

/* sq.c */
void weft_qps_flush(struct weft_conn *conn);
u32 weft_qp_room(const struct weft_conn *conn, const struct weft_qp *qp);
void weft_qp_post(struct weft_conn *conn, struct weft_qp *qp, struct ib_send_wr *first,
		  struct weft_send_req *send_req);
void weft_qp_complete(struct weft_conn *conn, u64 wr_id);
void weft_qp_record_error(struct weft_conn *conn, const struct ib_wc *wc);

/* tx.c */
struct weft_packet *weft_packet_block(struct weft_link *link);
void weft_packet_unblock(struct weft_packet *packet);
void weft_packets_send(struct weft_link *link, bool all);
void weft_packet_send_empty(struct weft_conn *conn, u16 flags);
void weft_packets_acked(struct weft_link *link, u64 ack);
void weft_packets_requeue(struct weft_conn *conn);
bool weft_packet_loopback(struct weft_link *link);
void weft_packets_free(struct weft_link *link);

/* Send the ack request, ack or credits that no packet with frames has carried. */
static inline void weft_packet_send_owed(struct weft_conn *conn)
{
	if (conn->must_request_ack || conn->must_ack || conn->credits_owed >= WEFT_LINK_CREDITS / 2)
		weft_packet_send_empty(conn, 0);
}

/* rx.c */
int weft_receives_init(struct weft_conn *conn);
void weft_receives_free(struct weft_conn *conn);
void weft_frames_take(struct weft_conn *conn, u64 number, const void *at, const void *end);
void weft_packet_receive(struct weft_conn *conn, const struct ib_wc *wc);

/* mr.c */
struct weft_mr *weft_mr_prepare_sink(struct weft_conn *conn, const struct weft_dma_range *dma_range,
				     struct ib_reg_wr *wr);
bool weft_mr_invalidated(struct weft_conn *conn, u32 rkey);
void weft_mrs_reap(struct weft_conn *conn);
void weft_mrs_free(struct weft_conn *conn);

/* chunk.c */
void weft_chunk_begin(struct weft_chunk *chunk);
void weft_chunk_end(struct weft_chunk *chunk, bool ok);
void weft_chunks_confirm(struct weft_conn *conn, bool ok);

/* poll.c */
void weft_cq_event(struct ib_cq *cq, void *context);
bool weft_conn_poll(struct weft_conn *conn);
void weft_link_poll_work(struct work_struct *work);
void weft_link_poll_timeout(struct work_struct *work);

/* loopback.c */
struct weft_mr *weft_loopback_mr(struct weft_link *link, struct weft_context *owner);
int weft_loopback_post(struct weft_link *link, struct weft_chunk *chunk);
void weft_loopback_run(struct weft_link *link);
void weft_loopback_poll(struct weft_link *link);
void weft_loopback_free(struct weft_link *link);

#endif
