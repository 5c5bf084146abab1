/* SPDX-License-Identifier: GPL-2.0 */
/* The data path, for link/cm and for its own files. */
#ifndef WEFT_LINK_DATA_QUEUES_H
#define WEFT_LINK_DATA_QUEUES_H

#include "data.h"

#define WEFT_SIGNAL_EVERY	16	/* packets */

/* A wr_id is a lane and its count of work requests, or this. It is never a pointer. */
#define WEFT_WR_RECEIVE		U64_MAX

/* sq.c */
void weft_lanes_flush(struct weft_rail *rail);
u32 weft_lane_room(const struct weft_rail *rail, const struct weft_lane *lane);
void weft_lane_post(struct weft_rail *rail, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work);
void weft_lane_complete(struct weft_rail *rail, u64 wr_id);
void weft_lane_blame(struct weft_rail *rail, const struct ib_wc *wc);

/* tx.c */
struct weft_packet *weft_packet_hold(struct weft_link *link);
void weft_packet_let_go(struct weft_packet *packet);
void weft_packets_send(struct weft_link *link, bool all);
void weft_packet_signal(struct weft_rail *rail, u16 flags);
void weft_packets_acked(struct weft_link *link, u64 ack);
void weft_packets_recall(struct weft_rail *rail);
bool weft_packet_loop_back(struct weft_link *link);
void weft_packets_free(struct weft_link *link);

/* Send what no packet of frames has carried. */
static inline void weft_packet_catch_up(struct weft_rail *rail)
{
	if (rail->must_ask || rail->must_answer || rail->credits_owed >= WEFT_LINK_CREDITS / 2)
		weft_packet_signal(rail, 0);
}

/* rx.c */
int weft_receives_init(struct weft_rail *rail);
void weft_receives_free(struct weft_rail *rail);
void weft_frames_take(struct weft_rail *rail, u64 number, const void *at, const void *end);
void weft_packet_receive(struct weft_rail *rail, const struct ib_wc *wc);

/* mr.c */
struct weft_key *weft_key_prepare_sink(struct weft_rail *rail, const struct weft_span *span,
				       struct ib_reg_wr *wr);
bool weft_key_invalidated(struct weft_rail *rail, u32 rkey);
void weft_keys_reap(struct weft_rail *rail);
void weft_keys_free(struct weft_rail *rail);

/* chunk.c */
void weft_piece_begin(struct weft_piece *piece);
void weft_piece_end(struct weft_piece *piece, bool ok);
void weft_pieces_confirm(struct weft_rail *rail, bool ok);

/* poll.c */
void weft_cq_event(struct ib_cq *cq, void *context);
bool weft_rail_poll(struct weft_rail *rail);
void weft_link_poll_work(struct work_struct *work);
void weft_link_rescue_work(struct work_struct *work);

struct weft_key *weft_loop_key(struct weft_link *link, struct weft_context *owner);
int weft_loop_post(struct weft_link *link, struct weft_piece *piece);
void weft_loop_flush(struct weft_link *link);
void weft_loop_poll(struct weft_link *link);
void weft_loop_free(struct weft_link *link);

#endif
