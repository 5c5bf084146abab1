/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of one link, on rdma-core. The peer has no thread: it sends credits and answers only
 * while one of these calls waits. It holds whatever arrives to the rules of
 * docs/internals/protocol.md, and a broken rule, a lost connection or a wait that runs out of
 * patience ends the process. It uses one connection at a time, and takes each step of resuming only
 * when told to.
 *
 * What it sends is not checked. To misbehave, change a field of struct peer or hand peer_put() a
 * bad frame.
 */
#ifndef WIRE_PEER_H
#define WIRE_PEER_H

#include <rdma/rdma_cma.h>

#include "format.h"

#define PEER_ENDPOINTS 256
#define PEER_DROPS 32
#define CONN_MRS 64

struct qp {
	struct conn *conn;
	struct rdma_cm_id *id;
	enum rdma_cm_event_type last_event;
	bool answered, reset;
};

#define PEER_DEFERRALS 128

struct credits {
	uint32_t messages, immediates, rts, stream;
};

struct endpoint {
	struct peer *peer;
	uint32_t local, remote;
	struct credits ours, theirs, owed;
	uint32_t priority; /* of our RTS frames */
	bool sees_first_bursts; /* or else it drops them, as a receiver may */
	bool sees_deferrals; /* or else it waits for their DATA, and takes that for a MESSAGE */
	struct deferral {
		uint32_t id;
		uint64_t tag;
	} deferred[PEER_DEFERRALS]; /* by id, modulo their number */
	bool closed, shut_down; /* by the other side */
};

struct rx_frame {
	struct rx_frame *next;
	uint64_t packet; /* which one brought it */
	uint64_t number; /* as seq counts */
	struct frame frame;
};

struct buffers {
	struct packet receive[LINK_CREDITS], send[LINK_CREDITS];
	uint8_t bounce[MAX_CTS_LEN];
};

struct conn {
	uint32_t number;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct buffers *buffers;
	struct ibv_mr *mr, *regions[CONN_MRS];
	struct ibv_mw *windows[CONN_MRS];
	unsigned int region_count, window_count;
	struct qp qps[MAX_QPS];

	const char *lost; /* why it is gone */
	bool active;
	bool up; /* the active side's first packet has been sent or seen */
	bool work_in_flight;
	bool ack_owed;

	/* The numbers of the next frame each way, and of the first that came */
	uint64_t seq_out, seq_in, first_seq_in;
	bool has_brought_frames;
	uint64_t least_ack; /* another connection's may be ahead */
	uint64_t packets_sent, packets_acked, packets_received, empty_packets, ack_requests;
	uint64_t sent_at_ms;
	unsigned int our_credits, their_credits, owed_credits;
	unsigned int sends_in_flight;
};

/* A DROPPED that has come */
struct drop {
	uint32_t conn, ask;
};

struct peer {
	struct rdma_event_channel *events;
	struct rdma_cm_id *device;
	struct ibv_comp_channel *wakeups;
	bool iwarp;
	uint8_t cm_data_size; /* how much of our CM private data a call carries */

	struct cm_data ours, theirs;
	struct rdma_cm_id *listener, *caller;
	/* What a call that resumes is told. With none, it is left for link_accept(). */
	enum refusal resume_refusal;
	struct conn *conn;
	struct drop drops[PEER_DROPS];
	unsigned int drop_count;
	bool got_last;
	uint32_t uid; /* of its CONNECTs */
	bool unprivileged; /* it initiates links from any port */
	bool disowned; /* the port says that it initiates none */
	bool withhold_credits, mute;
	bool lose_frames; /* as if they had died with the connection */
	bool ignore_frames; /* they are parsed and acknowledged, and no more */
	bool expects_loss; /* sends and ack requests give up quietly on a lost connection */

	uint64_t frames_sent, frames_acked, frames_received;
	/* Every frame that was put, as on the wire */
	uint8_t *history;
	size_t history_size;

	struct packet draft;
	size_t draft_size;
	unsigned int draft_frames;
	struct rx_frame *rx_queue, **rx_queue_end, *current;

	struct endpoint endpoints[PEER_ENDPOINTS];
	unsigned int endpoint_count;
};

/* A grant, as RKEYS describe it */
struct rkey_table {
	uint32_t id, rights;
	uint64_t length;
	uint32_t head, mr_size, count;
	struct rkey rkey[CONN_MRS];
};

/* One exchange of AUTH_INIT, CHALLENGE, PROOF and ADMIT, from either end */
struct handshake {
	struct endpoint *endpoint;
	const char *key;
	struct transcript transcript;
};

/* peer.c: resources and progress */
enum work {
	WORK_RECEIVE,
	WORK_SEND,
	WORK_OTHER
};
#define WORK_ID(work, slot) ((uint64_t)(work) << 32 | (slot))

#define PEER_WAIT(peer, condition)                                        \
	for (uint64_t deadline = now_ms() + patience_ms(); !(condition);) \
	peer_step(peer, deadline, #condition " in " __FILE__)

struct peer *peer_create(const char *local_ip);
void peer_destroy(struct peer *peer);
void peer_step(struct peer *peer, uint64_t deadline, const char *what);
void peer_attend(struct peer *peer);
void peer_idle(struct peer *peer, unsigned int ms);
void peer_post(struct peer *peer, unsigned int qp, struct ibv_send_wr *wr);
struct sockaddr_in peer_address(const char *ip, uint16_t port);

/* conn.c: what lives and dies with a connection */
struct conn *conn_create(struct peer *peer);
void conn_destroy(struct conn *conn);
void conn_lose(struct conn *conn, const char *why);
struct conn *conn_replace(struct peer *peer);
void conn_drop(struct peer *peer);
void conn_stop_acknowledging(struct peer *peer);

/* link.c: rdma_cm and CM private data */
enum refusal link_connect_qp(struct peer *peer, const char *ip, unsigned int index);
void link_connect(struct peer *peer, const char *ip);
void link_listen(struct peer *peer, const char *local_ip);
enum refusal link_call_back(const struct peer *peer, const char *ip, const uint8_t secret[16]);
void link_stop_listening(struct peer *peer);
void link_await_call(struct peer *peer);
void link_refuse(struct peer *peer, enum refusal refusal);
void link_accept(struct peer *peer);
void link_handle_events(struct peer *peer);

/* packet.c: sequence numbers and link credits */
void peer_put(struct peer *peer, const struct frame *frame);
void peer_flush(struct peer *peer);
void peer_flush_invalidating(struct peer *peer, uint32_t rkey);
void peer_flush_flagged(struct peer *peer, uint16_t flags);
void peer_start(struct peer *peer);
void peer_request_ack(struct peer *peer);
void peer_end_link(struct peer *peer);
struct packet_header packet_next_header(struct peer *peer, uint16_t flags);
void packet_add(struct peer *peer, const struct frame *frame);
const struct frame *peer_next(struct peer *peer);
void packet_post_receive(struct peer *peer, unsigned int slot);
void packet_received(struct peer *peer, unsigned int slot, const struct ibv_wc *wc);
void packet_ack(struct peer *peer);

/* resume.c: the frames that were sent, and DROPPED */
void history_add(struct peer *peer, const struct frame *frame);
void history_replay(struct peer *peer, uint64_t seq);
bool history_has_cts(const struct peer *peer, const struct frame *fin, uint32_t rkey);
void drop_note(struct peer *peer, const struct frame *frame);
struct drop drop_await(struct peer *peer, uint32_t conn);
void drop_tell(struct peer *peer, uint32_t conn, bool ask);

/* endpoint.c: endpoints and their credits */
struct endpoint *endpoint_create(struct peer *peer);
struct endpoint *endpoint_request(struct peer *peer, const char *service);
struct endpoint *endpoint_accepted(struct endpoint *endpoint);
struct endpoint *endpoint_connect(struct peer *peer, const char *service);
struct endpoint *endpoint_called(struct peer *peer, const struct frame *frame,
				 enum frame_type type);
struct endpoint *endpoint_await(struct peer *peer, const char *service);
struct endpoint *endpoint_welcome(struct endpoint *endpoint);
struct endpoint *endpoint_accept(struct peer *peer, const char *service);
const struct frame *endpoint_expect(struct endpoint *endpoint, enum frame_type type);
const struct frame *endpoint_expect_after(struct endpoint *endpoint, enum frame_type skipped,
					  enum frame_type type);
void endpoint_put_paying(struct endpoint *endpoint, const struct frame *frame);
void endpoint_send(struct endpoint *endpoint, uint64_t tag, const void *data, size_t length);
uint64_t endpoint_receive(struct endpoint *endpoint, void *data, size_t length);
void endpoint_immediate(struct endpoint *endpoint, uint64_t value, uint64_t length);
void endpoint_send_rts(struct endpoint *endpoint, uint32_t id, uint64_t tag, uint64_t length);
void endpoint_write_stream(struct endpoint *endpoint, const uint8_t *data, size_t length);
void endpoint_read_stream(struct endpoint *endpoint, uint8_t *data, size_t length);
bool endpoint_account(struct peer *peer, const struct frame *frame);

#define PUT(endpoint, kind, ...) \
	peer_put((endpoint)->peer, FRAME(kind, (endpoint)->remote, __VA_ARGS__))

/* memory.c: registrations, reads and writes */
struct rkey memory_expose(struct peer *peer, void *start, size_t length);
struct rkey memory_expose_once(struct peer *peer, void *start, size_t length);
void memory_read(struct peer *peer, unsigned int qp, struct rkey rkey, void *data, size_t length);
void memory_write(struct peer *peer, unsigned int qp, struct rkey rkey, const void *data,
		  size_t length);
void memory_start_read(struct peer *peer, unsigned int qp, struct rkey rkey, size_t length);
void memory_start_send(struct peer *peer, struct packet_header header, size_t length);
void memory_start_write(struct peer *peer, unsigned int qp, struct rkey rkey, const void *data,
			size_t length);

/* grant.c: tokens and rkeys */
struct token grant_token(const struct peer *peer);
void grant_take(struct endpoint *endpoint, uint32_t id, struct rkey_table *table);
void grant_import(struct endpoint *endpoint, uint32_t id, const struct token *token,
		  struct rkey_table *table);
void grant_expose(struct peer *peer, uint8_t *start, struct rkey_table *table);
void grant_put(struct endpoint *endpoint, const struct rkey_table *table);
uint64_t rkey_table_start(const struct rkey_table *table, unsigned int index);

/* blob.c: blobs and JOIN */
void map_address(uint8_t address[16], const char *ip);
uint64_t siphash_of(const uint8_t message[16], const uint8_t key[16]);
struct blob blob_create(const struct peer *peer, const char *ip, const uint8_t secret[16]);
void blob_check(const struct blob *blob, const char *ip);
struct endpoint *blob_join(struct peer *peer, const struct blob *ours, const struct blob *theirs);
struct endpoint *blob_await(struct peer *peer, const struct blob *ours, const struct blob *theirs);

/* handshake.c: proving a key */
void handshake_sign(const struct handshake *shake, enum frame_type type, uint8_t mac[MAC_SIZE]);
struct handshake handshake_start(struct peer *peer, const char *service, const char *key);
struct proof handshake_proof(struct handshake *shake);
struct endpoint *handshake_admitted(const struct handshake *shake);
struct handshake handshake_await(struct peer *peer, const char *service, const char *key);
struct proof handshake_challenge(struct handshake *shake);
void handshake_admit(const struct handshake *shake, enum frame_type signed_as);

#endif /* WIRE_PEER_H */
