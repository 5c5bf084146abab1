/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the link layer share, and nobody else uses. */
#ifndef WEFT_LINK_INTERNAL_H
#define WEFT_LINK_INTERNAL_H

#include "link.h"

#define WEFT_MAX_LINKS		4096
#define WEFT_SIGNAL_EVERY	16	/* packets */
#define WEFT_EXPRESS_LANE	1

/* No id of a rail ever gets this one. */
#define WEFT_NO_EVENT		RDMA_CM_EVENT_CONNECT_REQUEST

/* A wr_id is a lane and its count of work requests, or this. It is never a pointer. */
#define WEFT_WR_RECEIVE		U64_MAX

/* Most of these block, so none may be able to use up another's workers. */
enum weft_wq {
	WEFT_WQ_TEARDOWN,
	WEFT_WQ_RAIL,
	WEFT_WQ_DIAL,
	WEFT_WQ_ANSWER,
	WEFT_WQ_REDIAL,
	WEFT_WQ_REANSWER,
	WEFT_WQ_COPY,
	WEFT_WQ_POLL,
	WEFT_NR_WQS,
};

extern const struct weft_link_handlers *weft_handlers;
extern struct workqueue_struct *weft_wqs[WEFT_NR_WQS];
extern struct mutex weft_links_lock;
extern struct list_head weft_links;

/* link.c */
struct weft_link *weft_link_answer(const struct weft_node_address *address);
bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address);
bool weft_link_may_dial(struct weft_link *link, kuid_t uid);
void weft_link_hold_port(struct weft_link *link);
void weft_link_start(struct weft_link *link);
void weft_link_tick_now(struct weft_link *link);
void weft_links_tick(void);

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

/* rail.c */
struct weft_rail *weft_rail_alloc(struct weft_link *link);
struct weft_rail *weft_rail_create(struct weft_link *link, const struct weft_greeting *greeting,
				   struct weft_way *way);
bool weft_rail_start(struct weft_rail *rail);
void weft_rail_fail(struct weft_rail *rail, u16 reason);
bool weft_on_dropped(struct weft_link *link, const struct weft_wire_pair *dropped);
void weft_rails_on_device(const struct weft_device *device, u32 port,
			  void (*act)(struct weft_rail *rail));
void weft_rails_end(struct weft_link *link);

/* watch.c */
unsigned long weft_rails_answering(const struct weft_link *link);
void weft_rails_watch(struct weft_link *link);
void weft_rail_doubt(struct weft_rail *rail);

/* walk.c */
int weft_walk_init(void);
void weft_walk_exit(void);
void weft_walk_await(const struct weft_device *device);

/* way.c */
struct weft_way *weft_way_add(struct weft_link *link, const struct weft_node_address *source,
			      const struct weft_node_address *peer);
void weft_ways_prune(struct weft_link *link);
bool weft_way_prove(struct weft_rail *rail);
void weft_way_lose(struct weft_rail *rail);
void weft_way_judge(struct weft_rail *rail);
unsigned long weft_ways_dial(struct weft_link *link, unsigned long delay);

/* survey.c */
void weft_survey_keep_up(struct weft_link *link);
bool weft_on_addresses(struct weft_link *link, const void *body, u32 len);

/* address.c */
void weft_sockaddr(const struct weft_node_address *address, u16 port,
		   struct sockaddr_storage *storage);
struct weft_node_address weft_address_from(const struct sockaddr_storage *storage, int ifindex);
int weft_address_nearness(const struct in6_addr *a, const struct in6_addr *b);
int weft_address_source(const struct weft_link *link, struct sockaddr_storage *from);

/* handshake.c */
int weft_mtu_cap(void);
void weft_greeting_init(struct weft_greeting *greeting, u32 timeout_ms);
void weft_greeting_call(struct weft_greeting *greeting, struct weft_link *link);
void weft_link_meet(struct weft_link *link, const struct weft_greeting *greeting);
int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void weft_rail_setup(struct work_struct *work);

/* callback.c */
bool weft_founder_confirmed(struct weft_rail *rail);

/* port.c */
int weft_port_bind_source(struct rdma_cm_id *id, const struct sockaddr_storage *from,
			  sa_family_t family);

/* lane.c */
void weft_lane_set_tos(struct weft_rail *rail, struct weft_lane *lane);
int weft_lane_open(struct weft_rail *rail, struct weft_lane *lane);
void weft_lanes_close(struct weft_rail *rail);
void weft_lanes_flush(struct weft_rail *rail);
u32 weft_lane_room(const struct weft_rail *rail, const struct weft_lane *lane);
void weft_lane_post(struct weft_rail *rail, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work);
void weft_lane_complete(struct weft_rail *rail, u64 wr_id);
void weft_lane_blame(struct weft_rail *rail, const struct ib_wc *wc);

/* poll.c */
void weft_cq_event(struct ib_cq *cq, void *context);
void weft_link_fire(struct weft_link *link);
bool weft_rail_poll(struct weft_rail *rail);
void weft_link_poll_work(struct work_struct *work);
void weft_link_rescue_work(struct work_struct *work);

/* packet.c */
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

/* receive.c */
int weft_receives_init(struct weft_rail *rail);
void weft_receives_free(struct weft_rail *rail);
void weft_frames_take(struct weft_rail *rail, u64 number, const void *at, const void *end);
void weft_packet_receive(struct weft_rail *rail, const struct ib_wc *wc);

/* loop.c */
int weft_loop_init(struct weft_link *link, struct weft_context *ctx, struct weft_status *status);
struct weft_key *weft_loop_key(struct weft_link *link, struct weft_context *owner);
int weft_loop_post(struct weft_link *link, struct weft_piece *piece);
void weft_loop_flush(struct weft_link *link);
void weft_loop_poll(struct weft_link *link);
void weft_loop_free(struct weft_link *link);

/* piece.c */
void weft_piece_begin(struct weft_piece *piece);
void weft_piece_end(struct weft_piece *piece, bool ok);
void weft_pieces_confirm(struct weft_rail *rail, bool ok);

/* witness.c */
void weft_witness_add(struct weft_piece *piece, struct ib_send_wr *last);
bool weft_witness_confirm(const struct weft_piece *piece);

/* pace.c */
struct weft_pace weft_pace(const struct weft_rail *rail);
bool weft_pace_allows(struct weft_rail *rail, const struct weft_pace *pace, bool urgent);
void weft_pace_begin(struct weft_piece *piece);
void weft_pace_end(const struct weft_piece *piece, bool ok);
void weft_pace_tighten(struct weft_link *link);

/* pause.c */
void weft_pause_init(struct weft_pause *pause);
bool weft_link_paused(struct weft_link *link);

/* key.c */
struct weft_key *weft_key_prepare_sink(struct weft_rail *rail, const struct weft_span *span,
				       struct ib_reg_wr *wr);
bool weft_key_invalidated(struct weft_rail *rail, u32 rkey);
bool weft_key_trespassed(struct weft_rail *rail, u32 rkey);
void weft_keys_reap(struct weft_rail *rail);
void weft_keys_free(struct weft_rail *rail);

/* trip.c */
extern atomic_t weft_break_after;
extern atomic_t weft_hollow_reads;
void weft_trip_init(void);
void weft_trip_exit(void);
bool weft_rail_trip(struct weft_rail *rail);
void weft_reads_hollow(struct ib_send_wr *first);

/* One step of a rail, which a test may have asked to break. */
static inline bool weft_rail_trips(struct weft_rail *rail)
{
	return unlikely(atomic_read(&weft_break_after) > 0) && weft_rail_trip(rail);
}

#endif
