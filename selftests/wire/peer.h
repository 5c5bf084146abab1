/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of one link, on rdma-core. The peer has no thread: it sends credits
 * and heartbeats only while one of these calls waits. It holds whatever arrives
 * to the rules of docs/protocol.md, and a broken rule, a lost link or a wait that
 * runs out of patience ends the process.
 *
 * What it sends is not checked. To misbehave, change a field of struct peer or
 * hand peer_put() a bad frame.
 */
#ifndef WIRE_PEER_H
#define WIRE_PEER_H

#include <rdma/rdma_cma.h>

#include "format.h"

#define PEER_ENDPOINTS 256

struct lane {
	struct rdma_cm_id *id;
	enum rdma_cm_event_type last_event;
	bool answered, reset;
};

struct credits {
	uint32_t messages, immediates, stream;
};

struct endpoint {
	struct peer *peer;
	uint32_t local, remote;
	struct credits ours, theirs, owed;
	bool closed, shut_down; /* by the other side */
};

struct arrival {
	struct arrival *next;
	uint64_t packet; /* which one brought it */
	struct frame frame;
};

struct buffers {
	struct packet receive[LINK_CREDITS], send[LINK_CREDITS];
	uint8_t bounce[MAX_PULL];
};

struct peer {
	struct rdma_event_channel *events;
	struct rdma_cm_id *device;
	struct ibv_pd *pd;
	struct ibv_comp_channel *wakeups;
	struct ibv_cq *cq;
	struct buffers *buffers;
	struct ibv_mr *mr;

	struct greeting ours, theirs;
	struct rdma_cm_id *listener, *caller;
	struct lane lanes[MAX_LANES];
	const char *ended; /* why the link is gone */
	bool iwarp, dialled;
	bool up; /* the dialler's first packet has been sent or seen */
	bool work_in_flight;
	bool ack_owed;
	bool withhold_credits, withhold_heartbeats;

	uint64_t frames_sent, frames_acked, frames_received;
	uint64_t packets_sent, packets_received, empty_packets;
	unsigned int our_credits, their_credits, owed_credits;
	unsigned int sends_in_flight;
	uint64_t last_sent_ms;

	struct packet draft;
	size_t draft_size;
	unsigned int draft_frames;
	struct arrival *inbox, **inbox_end, *current;

	struct endpoint endpoints[PEER_ENDPOINTS];
	unsigned int endpoint_count;
};

/* A grant, as KEYS describe it */
struct keyring {
	uint32_t id, rights;
	uint64_t length;
	uint32_t head, key_size, count;
	struct key key[64];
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
void peer_idle(struct peer *peer, unsigned int ms);
void peer_end(struct peer *peer, const char *why);
void peer_post(struct peer *peer, unsigned int lane, struct ibv_send_wr *wr);
struct sockaddr_in peer_address(const char *ip, uint16_t port);

/* link.c: rdma_cm and greetings */
enum refusal link_dial_lane(struct peer *peer, const char *ip, unsigned int index);
void link_dial(struct peer *peer, const char *ip);
void link_listen(struct peer *peer, const char *local_ip);
void link_await_call(struct peer *peer);
void link_refuse(struct peer *peer, enum refusal refusal);
void link_answer(struct peer *peer);
void link_handle_events(struct peer *peer);
void link_destroy(struct peer *peer);

/* packet.c: sequence numbers and link credits */
void peer_put(struct peer *peer, const struct frame *frame);
void peer_flush(struct peer *peer);
void peer_flush_invalidating(struct peer *peer, uint32_t rkey);
void peer_start(struct peer *peer);
const struct frame *peer_next(struct peer *peer);
void packet_post_receive(struct peer *peer, unsigned int slot);
void packet_received(struct peer *peer, unsigned int slot, const struct ibv_wc *wc);
void packet_keep_alive(struct peer *peer);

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
void endpoint_send(struct endpoint *endpoint, uint64_t tag, const void *data, size_t length);
uint64_t endpoint_receive(struct endpoint *endpoint, void *data, size_t length);
void endpoint_immediate(struct endpoint *endpoint, uint64_t value, uint64_t length);
void endpoint_announce(struct endpoint *endpoint, uint32_t id, uint64_t tag, uint64_t length);
void endpoint_write_stream(struct endpoint *endpoint, const uint8_t *data, size_t length);
void endpoint_read_stream(struct endpoint *endpoint, uint8_t *data, size_t length);
bool endpoint_account(struct peer *peer, const struct frame *frame);

#define PUT(endpoint, kind, ...) \
	peer_put((endpoint)->peer, FRAME(kind, (endpoint)->remote, __VA_ARGS__))

/* memory.c: registrations, reads and writes */
struct key memory_expose(struct peer *peer, void *start, size_t length);
struct key memory_expose_once(struct peer *peer, void *start, size_t length);
void memory_read(struct peer *peer, unsigned int lane, struct key key, void *data, size_t length);
void memory_write(struct peer *peer, unsigned int lane, struct key key, const void *data,
		  size_t length);
bool iova_is_kernel_address(uint64_t iova);

/* grant.c: tokens and keys */
struct token grant_token(const struct peer *peer);
void grant_take(struct endpoint *endpoint, uint32_t id, struct keyring *ring);
void grant_import(struct endpoint *endpoint, uint32_t id, const struct token *token,
		  struct keyring *ring);
void grant_export(struct endpoint *endpoint, uint8_t *start, struct keyring *ring);
uint64_t keyring_start(const struct keyring *ring, unsigned int index);

/* blob.c: blobs and JOIN */
uint64_t siphash_of(const uint8_t message[16], const uint8_t key[16]);
struct blob blob_create(const struct peer *peer, const char *ip, const uint8_t secret[16]);
void blob_check(const struct blob *blob, const char *ip);
struct endpoint *blob_join(struct peer *peer, const struct blob *ours, const struct blob *theirs);
struct endpoint *blob_await(struct peer *peer, const struct blob *ours, const struct blob *theirs);

#endif /* WIRE_PEER_H */
