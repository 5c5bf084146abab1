// SPDX-License-Identifier: GPL-2.0
/* Packets on lane 0: packing, sequence numbers, link credits and answers. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define NUDGE_MS 1000

void packet_post_receive(struct peer *peer, unsigned int slot)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)&peer->rail->buffers->receive[slot],
		.length = PACKET_SIZE,
		.lkey = peer->rail->mr->lkey,
	};
	struct ibv_recv_wr wr = {
		.wr_id = WORK_ID(WORK_RECEIVE, slot),
		.sg_list = &sge,
		.num_sge = 1,
	};
	struct ibv_recv_wr *bad;

	if (ibv_post_recv(peer->rail->lanes[0].id->qp, &wr, &bad))
		rail_lose(peer->rail, "ibv_post_recv failed");
}

static unsigned int credits_to_return(const struct peer *peer)
{
	return peer->withhold_credits ? 0 : peer->rail->owed_credits;
}

static bool can_send(const struct peer *peer)
{
	return peer->rail->sends_in_flight < LINK_CREDITS &&
	       peer->rail->our_credits > (credits_to_return(peer) ? 0 : 1);
}

/* Books a packet as sent. */
struct packet_header packet_next_header(struct peer *peer, uint16_t flags)
{
	struct rail *rail = peer->rail;
	struct packet_header header = {
		.seq = rail->seq_out,
		.ack = peer->frames_received,
		.credits = credits_to_return(peer),
		.version = peer->ours.version,
		.heard = rail->packets_received,
		.flags = flags,
	};

	rail->owed_credits -= header.credits;
	rail->their_credits += header.credits;
	rail->our_credits--;
	rail->packets_sent++;
	rail->sent_at_ms = now_ms();
	rail->answer_owed = false;
	return header;
}

/* Sends a header and @size bytes of the draft. */
static void transmit(struct peer *peer, size_t size, uint16_t flags, const uint32_t *invalidated)
{
	struct rail *rail = peer->rail;
	struct packet *packet = &rail->buffers->send[rail->packets_sent % LINK_CREDITS];
	uint32_t rkey = invalidated ? *invalidated : 0;
	struct ibv_sge sge = {
		.addr = (uintptr_t)packet,
		.length = sizeof(packet->header) + size,
		.lkey = rail->mr->lkey,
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
	rail->sends_in_flight++;
	peer_post(peer, 0, &wr);
}

static bool gave_up(const struct peer *peer)
{
	return peer->expects_loss && peer->rail->lost;
}

static void send_draft(struct peer *peer, uint16_t flags, const uint32_t *invalidated)
{
	struct rail *rail = peer->rail;

	PEER_WAIT(peer, can_send(peer) || gave_up(peer));
	if (!gave_up(peer))
		transmit(peer, peer->draft_size, flags, invalidated);
	rail->seq_out += peer->draft_frames;
	if (peer->draft_frames && rail->seq_out > peer->frames_sent)
		peer->frames_sent = rail->seq_out;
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

/* The dialler's first packet */
void peer_start(struct peer *peer)
{
	peer_flush_flagged(peer, 0);
	peer->rail->up = true;
}

/* Returns once the other side has heard everything so far. */
void peer_ask(struct peer *peer)
{
	uint64_t asked;

	peer_flush_flagged(peer, PACKET_ASK);
	asked = peer->rail->packets_sent;
	PEER_WAIT(peer, peer->rail->packets_heard >= asked || gave_up(peer));
}

/* Leaves the disconnecting to the other side, so that the packet is sure to arrive. */
void peer_end_link(struct peer *peer)
{
	peer_flush(peer);
	peer_flush_flagged(peer, PACKET_LAST);
	peer->mute = true;
	PEER_WAIT(peer, peer->rail->lost);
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

/* Frames share a packet until it is full or flushed, or an answer is awaited. */
void peer_put(struct peer *peer, const struct frame *frame)
{
	history_add(peer, frame);
	packet_add(peer, frame);
}

/*
 * siw answers a connect before it listens to the socket, and misses what comes in
 * between until more does. The module's own heartbeat serves it the same way.
 */
static bool may_be_unheard(const struct peer *peer)
{
	const struct rail *rail = peer->rail;

	return peer->iwarp && rail->dialled && !rail->packets_received &&
	       now_ms() > rail->sent_at_ms + NUDGE_MS;
}

void packet_answer(struct peer *peer)
{
	const struct rail *rail = peer->rail;

	if (rail->up && !rail->lost && !peer->mute && can_send(peer) &&
	    (rail->answer_owed || credits_to_return(peer) >= LINK_CREDITS / 2 ||
	     may_be_unheard(peer)))
		transmit(peer, 0, 0, NULL);
}

static void take_credits(struct rail *rail, const struct packet_header *header)
{
	CHECK(rail->their_credits > (header->credits ? 0 : 1),
	      "a packet returning %u credits was sent with %u left", header->credits,
	      rail->their_credits);
	CHECK(rail->our_credits + header->credits <= LINK_CREDITS,
	      "%u link credits were returned on top of %u", header->credits, rail->our_credits);
	rail->their_credits--;
	rail->our_credits += header->credits;
}

static void take_header(struct peer *peer, const struct packet_header *header)
{
	struct rail *rail = peer->rail;

	CHECK(header->version == WIRE_VERSION, "a packet has version %u", header->version);
	CHECK(!(header->flags & ~(PACKET_ASK | PACKET_LAST | PACKET_URGENT)),
	      "a packet has flags %#x", header->flags);
	CHECK(header->ack >= rail->least_ack && header->ack <= peer->frames_sent,
	      "ack is %" PRIu64 ", not from %" PRIu64 " to %" PRIu64, header->ack, rail->least_ack,
	      peer->frames_sent);
	rail->least_ack = header->ack;
	if (header->ack > peer->frames_acked)
		peer->frames_acked = header->ack;
	rail->packets_heard += (uint16_t)(header->heard - rail->packets_heard);
	CHECK(rail->packets_heard <= rail->packets_sent, "heard is %u after %" PRIu64 " packets",
	      header->heard, rail->packets_sent);
	take_credits(rail, header);
	if (header->flags & PACKET_ASK) {
		rail->answer_owed = true;
		rail->asks++;
	}
	if (header->flags & PACKET_LAST) {
		peer->heard_last = true;
		rail_lose(rail, "LAST");
	}
}

static void take_seq(struct peer *peer, uint64_t seq)
{
	struct rail *rail = peer->rail;

	if (!rail->has_brought_frames) {
		CHECK(seq <= peer->frames_received,
		      "a rail starts at seq %" PRIu64 " after %" PRIu64 " frames", seq,
		      peer->frames_received);
		rail->has_brought_frames = true;
		rail->first_seq_in = seq;
		rail->seq_in = seq;
	}
	CHECK(seq == rail->seq_in, "seq is %" PRIu64 ", not %" PRIu64, seq, rail->seq_in);
}

static void keep_arrival(struct peer *peer, const struct frame *frame)
{
	struct arrival *arrival = calloc(1, sizeof(*arrival));

	CHECK(arrival, "out of memory");
	arrival->packet = peer->rail->packets_received;
	arrival->number = peer->frames_received - 1;
	memcpy(&arrival->frame, frame, frame_size(frame));
	*peer->inbox_end = arrival;
	peer->inbox_end = &arrival->next;
}

/* The peer has one port, and so no use for ADDRESSES. */
static void take_frame(struct peer *peer, const struct frame *frame)
{
	if (peer->rail->seq_in++ < peer->frames_received || peer->lose_frames)
		return;
	peer->frames_received++;
	if (peer->ignore_frames)
		return;
	if (frame->type == FRAME_DROPPED)
		drop_note(peer, frame);
	else if (frame->type != FRAME_ADDRESSES && endpoint_account(peer, frame))
		keep_arrival(peer, frame);
}

static void take_frames(struct peer *peer, const uint8_t *bytes, size_t size,
			const struct ibv_wc *wc)
{
	bool stray_invalidation = wc->wc_flags & IBV_WC_WITH_INV;
	struct frame frame;

	for (size_t at = 0; at < size; at += frame_size(&frame)) {
		frame_parse(&frame, bytes + at, size - at);
		if (frame.type == FRAME_PUSHED &&
		    history_has_pull(peer, &frame, wc->invalidated_rkey))
			stray_invalidation = false;
		take_frame(peer, &frame);
	}
	CHECK(!stray_invalidation, "key %#x was invalidated without its PUSHED",
	      wc->invalidated_rkey);
}

static void check_turn(struct peer *peer)
{
	CHECK(!peer->rail->dialled, "a packet came before the dialler's first");
	CHECK(peer->rail->lanes[peer->ours.lanes - 1].id, "a packet came before the last lane");
	peer->rail->up = true;
}

void packet_received(struct peer *peer, unsigned int slot, const struct ibv_wc *wc)
{
	struct rail *rail = peer->rail;
	const struct packet *packet = &rail->buffers->receive[slot];

	if (!rail->up)
		check_turn(peer);
	CHECK(wc->byte_len >= sizeof(packet->header), "a packet of %u bytes", wc->byte_len);
	take_header(peer, &packet->header);
	if (wc->byte_len > sizeof(packet->header))
		take_seq(peer, packet->header.seq);
	else
		rail->empty_packets++;
	take_frames(peer, packet->frames, wc->byte_len - sizeof(packet->header), wc);
	rail->packets_received++;
	packet_post_receive(peer, slot);
	rail->owed_credits++;
}

/* The next frame that the peer does not deal with itself. It is good until the next call. */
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
