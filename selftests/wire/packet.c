// SPDX-License-Identifier: GPL-2.0
/* Packets on lane 0: packing, sequence numbers, link credits and heartbeats. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

void packet_post_receive(struct peer *peer, unsigned int slot)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)&peer->buffers->receive[slot],
		.length = PACKET_SIZE,
		.lkey = peer->mr->lkey,
	};
	struct ibv_recv_wr wr = {
		.wr_id = WORK_ID(WORK_RECEIVE, slot),
		.sg_list = &sge,
		.num_sge = 1,
	};
	struct ibv_recv_wr *bad;

	if (ibv_post_recv(peer->lanes[0].id->qp, &wr, &bad))
		peer_end(peer, "ibv_post_recv failed");
}

static unsigned int credits_to_return(const struct peer *peer)
{
	return peer->withhold_credits ? 0 : peer->owed_credits;
}

static bool can_send(const struct peer *peer)
{
	return peer->sends_in_flight < LINK_CREDITS &&
	       peer->our_credits > (credits_to_return(peer) ? 0 : 1);
}

static struct packet_header next_header(struct peer *peer)
{
	struct packet_header header = {
		.seq = peer->frames_sent,
		.ack = peer->frames_received,
		.credits = credits_to_return(peer),
		.version = WIRE_VERSION,
	};

	peer->owed_credits -= header.credits;
	peer->their_credits += header.credits;
	peer->our_credits--;
	peer->ack_owed = false;
	return header;
}

/* Sends a header and @size bytes of the draft. */
static void transmit(struct peer *peer, size_t size, enum ibv_wr_opcode opcode, uint32_t rkey)
{
	struct packet *packet = &peer->buffers->send[peer->packets_sent++ % LINK_CREDITS];
	struct ibv_sge sge = {
		.addr = (uintptr_t)packet,
		.length = sizeof(packet->header) + size,
		.lkey = peer->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.wr_id = WORK_ID(WORK_SEND, 0),
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.invalidate_rkey = rkey,
		.wr.rdma.rkey = rkey, /* where siw's provider looks for it */
	};

	packet->header = next_header(peer);
	memcpy(packet->frames, peer->draft.frames, size);
	peer->sends_in_flight++;
	peer->last_sent_ms = now_ms();
	peer_post(peer, 0, &wr);
}

static void send_draft(struct peer *peer, enum ibv_wr_opcode opcode, uint32_t rkey)
{
	PEER_WAIT(peer, can_send(peer));
	transmit(peer, peer->draft_size, opcode, rkey);
	peer->frames_sent += peer->draft_frames;
	peer->draft_size = 0;
	peer->draft_frames = 0;
}

void peer_flush(struct peer *peer)
{
	if (peer->draft_size)
		send_draft(peer, IBV_WR_SEND, 0);
}

void peer_flush_invalidating(struct peer *peer, uint32_t rkey)
{
	send_draft(peer, IBV_WR_SEND_WITH_INV, rkey);
}

/* The dialler's first packet */
void peer_start(struct peer *peer)
{
	send_draft(peer, IBV_WR_SEND, 0);
	peer->up = true;
}

/* Frames share a packet until it is full or flushed, or an answer is awaited. */
void peer_put(struct peer *peer, const struct frame *frame)
{
	size_t size = frame_size(frame);
	uint8_t *place;

	if (peer->draft_size + size > sizeof(peer->draft.frames))
		peer_flush(peer);
	place = peer->draft.frames + peer->draft_size;
	memset(place, 0, size);
	memcpy(place, frame, FRAME_HEADER + frame->length);
	peer->draft_size += size;
	peer->draft_frames++;
}

void packet_keep_alive(struct peer *peer)
{
	bool heartbeat = !peer->withhold_heartbeats &&
			 now_ms() - peer->last_sent_ms >= peer->theirs.timeout_ms / 4;

	if (peer->up && can_send(peer) &&
	    (heartbeat || peer->ack_owed || credits_to_return(peer) >= LINK_CREDITS / 2))
		transmit(peer, 0, IBV_WR_SEND, 0);
}

static void take_header(struct peer *peer, const struct packet_header *header)
{
	CHECK(header->version == WIRE_VERSION && !header->reserved,
	      "a packet has version %u, reserved %#x", header->version, header->reserved);
	CHECK(header->seq == peer->frames_received, "seq is %" PRIu64 " after %" PRIu64 " frames",
	      header->seq, peer->frames_received);
	CHECK(header->ack >= peer->frames_acked && header->ack <= peer->frames_sent,
	      "ack is %" PRIu64 ", not from %" PRIu64 " to %" PRIu64, header->ack,
	      peer->frames_acked, peer->frames_sent);
	CHECK(peer->their_credits > (header->credits ? 0 : 1),
	      "a packet returning %u credits was sent with %u left", header->credits,
	      peer->their_credits);
	CHECK(peer->our_credits + header->credits <= LINK_CREDITS,
	      "%u link credits were returned on top of %u", header->credits, peer->our_credits);
	peer->frames_acked = header->ack;
	peer->their_credits--;
	peer->our_credits += header->credits;
}

static void take_frame(struct peer *peer, const struct frame *frame)
{
	struct arrival *arrival;

	peer->frames_received++;
	if (frame->type == FRAME_FLUSH) {
		CHECK(!frame->endpoint, "FLUSH names endpoint %u", frame->endpoint);
		peer->ack_owed = true;
		return;
	}
	if (!endpoint_account(peer, frame))
		return;
	arrival = calloc(1, sizeof(*arrival));
	CHECK(arrival, "out of memory");
	arrival->packet = peer->packets_received;
	memcpy(&arrival->frame, frame, frame_size(frame));
	*peer->inbox_end = arrival;
	peer->inbox_end = &arrival->next;
}

static void take_frames(struct peer *peer, const uint8_t *bytes, size_t size,
			const struct ibv_wc *wc)
{
	bool stray_invalidation = wc->wc_flags & IBV_WC_WITH_INV;
	struct frame frame;

	for (size_t at = 0; at < size; at += frame_size(&frame)) {
		frame_parse(&frame, bytes + at, size - at);
		if (frame.type == FRAME_PUSHED && frame.pushed.rkey == wc->invalidated_rkey)
			stray_invalidation = false;
		take_frame(peer, &frame);
	}
	CHECK(!stray_invalidation, "key %#x was invalidated without its PUSHED",
	      wc->invalidated_rkey);
}

static void check_turn(struct peer *peer)
{
	CHECK(!peer->dialled, "a packet came before the dialler's first");
	CHECK(peer->lanes[peer->ours.lanes - 1].id, "a packet came before the last lane");
	peer->up = true;
}

void packet_received(struct peer *peer, unsigned int slot, const struct ibv_wc *wc)
{
	const struct packet *packet = &peer->buffers->receive[slot];

	if (!peer->up)
		check_turn(peer);
	CHECK(wc->byte_len >= sizeof(packet->header), "a packet of %u bytes", wc->byte_len);
	take_header(peer, &packet->header);
	take_frames(peer, packet->frames, wc->byte_len - sizeof(packet->header), wc);
	peer->packets_received++;
	peer->empty_packets += wc->byte_len == sizeof(packet->header);
	packet_post_receive(peer, slot);
	peer->owed_credits++;
}

/* The next frame other than CREDIT and WINDOW. It is good until the next call. */
const struct frame *peer_next(struct peer *peer)
{
	peer_flush(peer);
	PEER_WAIT(peer, peer->inbox);
	free(peer->current);
	peer->current = peer->inbox;
	peer->inbox = peer->current->next;
	if (!peer->inbox)
		peer->inbox_end = &peer->inbox;
	return &peer->current->frame;
}
