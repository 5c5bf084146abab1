// SPDX-License-Identifier: GPL-2.0
/* Packets on the control QP: packing, sequence numbers, link credits and acks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define NUDGE_MS 1000

void packet_post_receive(struct peer *peer, unsigned int slot)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)&peer->conn->buffers->receive[slot],
		.length = PACKET_SIZE,
		.lkey = peer->conn->mr->lkey,
	};
	struct ibv_recv_wr wr = {
		.wr_id = WORK_ID(WORK_RECEIVE, slot),
		.sg_list = &sge,
		.num_sge = 1,
	};
	struct ibv_recv_wr *bad;

	if (ibv_post_recv(peer->conn->qps[0].id->qp, &wr, &bad))
		conn_lose(peer->conn, "ibv_post_recv failed");
}

static unsigned int credits_to_return(const struct peer *peer)
{
	return peer->withhold_credits ? 0 : peer->conn->owed_credits;
}

static bool can_send(const struct peer *peer)
{
	return peer->conn->sends_in_flight < LINK_CREDITS &&
	       peer->conn->our_credits > (credits_to_return(peer) ? 0 : 1);
}

/* Books a packet as sent. */
struct packet_header packet_next_header(struct peer *peer, uint16_t flags)
{
	struct conn *conn = peer->conn;
	struct packet_header header = {
		.seq = conn->seq_out,
		.ack = peer->frames_received,
		.credits = credits_to_return(peer),
		.version = peer->ours.version,
		.rx_count = conn->packets_received,
		.flags = flags,
	};

	conn->owed_credits -= header.credits;
	conn->their_credits += header.credits;
	conn->our_credits--;
	conn->packets_sent++;
	conn->sent_at_ms = now_ms();
	conn->ack_owed = false;
	return header;
}

/* Sends a header and @size bytes of the draft. */
static void transmit(struct peer *peer, size_t size, uint16_t flags, const uint32_t *invalidated)
{
	struct conn *conn = peer->conn;
	struct packet *packet = &conn->buffers->send[conn->packets_sent % LINK_CREDITS];
	uint32_t rkey = invalidated ? *invalidated : 0;
	struct ibv_sge sge = {
		.addr = (uintptr_t)packet,
		.length = sizeof(packet->header) + size,
		.lkey = conn->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.wr_id = WORK_ID(WORK_SEND, 0),
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = invalidated ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND,
		.invalidate_rkey = rkey,
		.wr.rdma.rkey = rkey, /* where siw's provider looks for it */
	};

	packet->header = packet_next_header(peer, flags);
	memcpy(packet->frames, peer->draft.frames, size);
	conn->sends_in_flight++;
	peer_post(peer, 0, &wr);
}

static bool gave_up(const struct peer *peer)
{
	return peer->expects_loss && peer->conn->lost;
}

static void send_draft(struct peer *peer, uint16_t flags, const uint32_t *invalidated)
{
	struct conn *conn = peer->conn;

	PEER_WAIT(peer, can_send(peer) || gave_up(peer));
	if (!gave_up(peer))
		transmit(peer, peer->draft_size, flags, invalidated);
	conn->seq_out += peer->draft_frames;
	if (peer->draft_frames && conn->seq_out > peer->frames_sent)
		peer->frames_sent = conn->seq_out;
	peer->draft_size = 0;
	peer->draft_frames = 0;
}

void peer_flush(struct peer *peer)
{
	if (peer->draft_size)
		send_draft(peer, 0, NULL);
}

void peer_flush_invalidating(struct peer *peer, uint32_t rkey)
{
	send_draft(peer, 0, &rkey);
}

/* Sends a packet even if the draft is empty. */
void peer_flush_flagged(struct peer *peer, uint16_t flags)
{
	send_draft(peer, flags, NULL);
}

/* The active side's first packet */
void peer_start(struct peer *peer)
{
	peer_flush_flagged(peer, 0);
	peer->conn->up = true;
}

/* Returns once the other side has received every packet so far. */
void peer_request_ack(struct peer *peer)
{
	uint64_t asked;

	peer_flush_flagged(peer, PACKET_ACK_REQ);
	asked = peer->conn->packets_sent;
	PEER_WAIT(peer, peer->conn->packets_acked >= asked || gave_up(peer));
}

/* Leaves the disconnecting to the other side, so that the packet is sure to arrive. */
void peer_end_link(struct peer *peer)
{
	peer_flush(peer);
	peer_flush_flagged(peer, PACKET_LAST);
	peer->mute = true;
	PEER_WAIT(peer, peer->conn->lost);
}

void packet_add(struct peer *peer, const struct frame *frame)
{
	size_t size = frame_size(frame);

	if (peer->draft_size + size > sizeof(peer->draft.frames))
		peer_flush(peer);
	frame_store(peer->draft.frames + peer->draft_size, frame);
	peer->draft_size += size;
	peer->draft_frames++;
}

/* Frames share a packet until it is full or flushed, or a reply is awaited. */
void peer_put(struct peer *peer, const struct frame *frame)
{
	history_add(peer, frame);
	packet_add(peer, frame);
}

/*
 * siw accepts a connect before it listens to the socket, and misses what comes in
 * between until more does. The module's own keepalive serves it the same way.
 */
static bool may_be_missed(const struct peer *peer)
{
	const struct conn *conn = peer->conn;

	return peer->iwarp && conn->active && !conn->packets_received &&
	       now_ms() > conn->sent_at_ms + NUDGE_MS;
}

void packet_ack(struct peer *peer)
{
	const struct conn *conn = peer->conn;

	if (conn->up && !conn->lost && !peer->mute && can_send(peer) &&
	    (conn->ack_owed || credits_to_return(peer) >= LINK_CREDITS / 2 || may_be_missed(peer)))
		transmit(peer, 0, 0, NULL);
}

static void take_credits(struct conn *conn, const struct packet_header *header)
{
	CHECK(conn->their_credits > (header->credits ? 0 : 1),
	      "a packet returning %u credits was sent with %u left", header->credits,
	      conn->their_credits);
	CHECK(conn->our_credits + header->credits <= LINK_CREDITS,
	      "%u link credits were returned on top of %u", header->credits, conn->our_credits);
	conn->their_credits--;
	conn->our_credits += header->credits;
}

static void take_header(struct peer *peer, const struct packet_header *header)
{
	struct conn *conn = peer->conn;

	CHECK(header->version == WIRE_VERSION, "a packet has version %u", header->version);
	CHECK(!(header->flags & ~(PACKET_ACK_REQ | PACKET_LAST | PACKET_URGENT)),
	      "a packet has flags %#x", header->flags);
	CHECK(header->ack >= conn->least_ack && header->ack <= peer->frames_sent,
	      "ack is %" PRIu64 ", not from %" PRIu64 " to %" PRIu64, header->ack, conn->least_ack,
	      peer->frames_sent);
	conn->least_ack = header->ack;
	if (header->ack > peer->frames_acked)
		peer->frames_acked = header->ack;
	conn->packets_acked += (uint16_t)(header->rx_count - conn->packets_acked);
	CHECK(conn->packets_acked <= conn->packets_sent, "rx_count is %u after %" PRIu64 " packets",
	      header->rx_count, conn->packets_sent);
	take_credits(conn, header);
	if (header->flags & PACKET_ACK_REQ) {
		conn->ack_owed = true;
		conn->ack_requests++;
	}
	if (header->flags & PACKET_LAST) {
		peer->got_last = true;
		conn_lose(conn, "LAST");
	}
}

static void take_seq(struct peer *peer, uint64_t seq)
{
	struct conn *conn = peer->conn;

	if (!conn->has_brought_frames) {
		CHECK(seq <= peer->frames_received,
		      "a connection starts at seq %" PRIu64 " after %" PRIu64 " frames", seq,
		      peer->frames_received);
		conn->has_brought_frames = true;
		conn->first_seq_in = seq;
		conn->seq_in = seq;
	}
	CHECK(seq == conn->seq_in, "seq is %" PRIu64 ", not %" PRIu64, seq, conn->seq_in);
}

static void queue_rx_frame(struct peer *peer, const struct frame *frame)
{
	struct rx_frame *rx_frame = calloc(1, sizeof(*rx_frame));

	CHECK(rx_frame, "out of memory");
	rx_frame->packet = peer->conn->packets_received;
	rx_frame->number = peer->frames_received - 1;
	memcpy(&rx_frame->frame, frame, frame_size(frame));
	*peer->rx_queue_end = rx_frame;
	peer->rx_queue_end = &rx_frame->next;
}

/* The peer has one port, and so no use for ADDRESSES. */
static void take_frame(struct peer *peer, const struct frame *frame)
{
	if (peer->conn->seq_in++ < peer->frames_received || peer->lose_frames)
		return;
	peer->frames_received++;
	if (peer->ignore_frames)
		return;
	if (frame->type == FRAME_DROPPED)
		drop_note(peer, frame);
	else if (frame->type != FRAME_ADDRESSES && endpoint_account(peer, frame))
		queue_rx_frame(peer, frame);
}

static void take_frames(struct peer *peer, const uint8_t *bytes, size_t size,
			const struct ibv_wc *wc)
{
	bool stray_invalidation = wc->wc_flags & IBV_WC_WITH_INV;
	struct frame frame;

	for (size_t at = 0; at < size; at += frame_size(&frame)) {
		frame_parse(&frame, bytes + at, size - at);
		if (frame.type == FRAME_FIN && history_has_cts(peer, &frame, wc->invalidated_rkey))
			stray_invalidation = false;
		take_frame(peer, &frame);
	}
	CHECK(!stray_invalidation, "rkey %#x was invalidated without its FIN",
	      wc->invalidated_rkey);
}

static void check_turn(struct peer *peer)
{
	CHECK(!peer->conn->active, "a packet came before the active side's first");
	CHECK(peer->conn->qps[peer->ours.qps - 1].id, "a packet came before the last QP");
	peer->conn->up = true;
}

void packet_received(struct peer *peer, unsigned int slot, const struct ibv_wc *wc)
{
	struct conn *conn = peer->conn;
	const struct packet *packet = &conn->buffers->receive[slot];

	if (!conn->up)
		check_turn(peer);
	CHECK(wc->byte_len >= sizeof(packet->header), "a packet of %u bytes", wc->byte_len);
	take_header(peer, &packet->header);
	if (wc->byte_len > sizeof(packet->header))
		take_seq(peer, packet->header.seq);
	else
		conn->empty_packets++;
	take_frames(peer, packet->frames, wc->byte_len - sizeof(packet->header), wc);
	conn->packets_received++;
	packet_post_receive(peer, slot);
	conn->owed_credits++;
}

/* The next frame that the peer does not deal with itself. It is good until the next call. */
const struct frame *peer_next(struct peer *peer)
{
	peer_flush(peer);
	PEER_WAIT(peer, peer->rx_queue);
	free(peer->current);
	peer->current = peer->rx_queue;
	peer->rx_queue = peer->current->next;
	if (!peer->rx_queue)
		peer->rx_queue_end = &peer->rx_queue;
	return &peer->current->frame;
}
