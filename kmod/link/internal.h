/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the link layer share, and nobody else uses. */
#ifndef WEFT_LINK_INTERNAL_H
#define WEFT_LINK_INTERNAL_H

#include "link.h"

#define WEFT_MAX_LINKS		4096
#define WEFT_SIGNAL_EVERY	16	/* packets */

/* A wr_id is a lane and its count of work requests, or this. It is never a pointer. */
#define WEFT_WR_RECEIVE		U64_MAX

extern const struct weft_link_handlers *weft_handlers;
extern struct workqueue_struct *weft_poll_wq;
extern struct workqueue_struct *weft_copy_wq;
extern struct mutex weft_links_lock;
extern struct list_head weft_links;

/* link.c */
struct weft_link *weft_link_answer(const struct weft_node_address *address);
bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address);
void weft_link_start(struct weft_link *link);
void weft_links_fail(struct weft_device *device);

/* address.c */
void weft_sockaddr(const struct weft_node_address *address, u16 port,
		   struct sockaddr_storage *storage);
int weft_address_source(const struct weft_link *link, struct sockaddr_storage *from);

/* handshake.c */
int weft_mtu_cap(void);
void weft_greeting_init(struct weft_greeting *greeting, u32 timeout_ms);
int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void weft_link_fault(struct weft_link *link, u16 reason, u64 detail);
void weft_link_setup(struct work_struct *work);

/* lane.c */
int weft_lane_open(struct weft_link *link, struct weft_lane *lane);
void weft_lanes_close(struct weft_link *link);
void weft_lanes_free(struct weft_link *link);
u32 weft_lane_room(const struct weft_link *link, const struct weft_lane *lane);
void weft_lane_post(struct weft_link *link, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work);
void weft_lane_complete(struct weft_link *link, u64 wr_id);

/* poll.c */
void weft_cq_event(struct ib_cq *cq, void *context);
void weft_link_fire(struct weft_link *link);
void weft_link_poll_work(struct work_struct *work);
void weft_link_rescue_work(struct work_struct *work);

/* packet.c */
int weft_packets_init(struct weft_link *link);
void weft_packets_free(struct weft_link *link);
void weft_packet_receive(struct weft_link *link, const struct ib_wc *wc);
void weft_packets_send(struct weft_link *link, bool all);
void weft_packet_heartbeat(struct weft_link *link);
bool weft_packet_loop_back(struct weft_link *link);

/* loop.c */
struct weft_key *weft_loop_key(struct weft_link *link);
int weft_loop_post(struct weft_link *link, struct weft_piece *piece);
void weft_loop_flush(struct weft_link *link);
void weft_loop_poll(struct weft_link *link);
void weft_loop_free(struct weft_link *link);

/* piece.c */
void weft_piece_begin(struct weft_link *link, struct weft_piece *piece);
void weft_piece_end(struct weft_link *link, struct weft_piece *piece, bool ok);
void weft_pieces_confirm(struct weft_link *link, bool ok);

/* key.c */
struct weft_key *weft_key_prepare_sink(struct weft_link *link, const struct weft_span *span,
				       struct ib_reg_wr *wr);
bool weft_key_invalidated(struct weft_link *link, u32 rkey);
void weft_keys_reap(struct weft_link *link);
void weft_keys_free(struct weft_link *link);

#endif
