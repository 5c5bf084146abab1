// SPDX-License-Identifier: GPL-2.0
/* What a link carries from one connection to the next: the frames it has sent, and DROPPED. */
#include "peer.h"

void history_add(struct peer *peer, const struct frame *frame)
{
	uint8_t *history = realloc(peer->history, peer->history_size + frame_size(frame));

	CHECK(history, "out of memory");
	frame_store(history + peer->history_size, frame);
	peer->history = history;
	peer->history_size += frame_size(frame);
}

static const struct frame *frame_at(const struct peer *peer, size_t at)
{
	return (const struct frame *)(peer->history + at);
}

/* Puts every frame from number @seq on into the draft again. The draft must be empty. */
void history_replay(struct peer *peer, uint64_t seq)
{
	uint64_t number = 0;

	peer->conn->seq_out = seq;
	for (size_t at = 0; at < peer->history_size; at += frame_size(frame_at(peer, at)))
		if (number++ >= seq)
			packet_add(peer, frame_at(peer, at));
}

/* Whether a FIN answers a CTS that had this rkey on the present connection */
bool history_has_cts(const struct peer *peer, const struct frame *fin, uint32_t rkey)
{
	for (size_t at = 0; at < peer->history_size; at += frame_size(frame_at(peer, at))) {
		const struct frame *frame = frame_at(peer, at);

		if (frame->type == FRAME_CTS && frame->cts.id == fin->fin.id &&
		    frame->cts.offset == fin->fin.offset && frame->cts.rkey == rkey &&
		    frame->cts.conn == peer->conn->number)
			return true;
	}
	return false;
}

static const struct drop *drop_find(const struct peer *peer, uint32_t conn)
{
	for (unsigned int i = 0; i < peer->drop_count; i++)
		if (peer->drops[i].conn == conn)
			return &peer->drops[i];
	return NULL;
}

void drop_note(struct peer *peer, const struct frame *frame)
{
	CHECK(!frame->endpoint && frame->dropped.ask <= 1, "DROPPED has endpoint %u and ask %u",
	      frame->endpoint, frame->dropped.ask);
	CHECK(!drop_find(peer, frame->dropped.conn), "a second DROPPED for connection %u",
	      frame->dropped.conn);
	CHECK(peer->drop_count < PEER_DROPS, "too many connections were dropped");
	peer->drops[peer->drop_count++] = (struct drop){ frame->dropped.conn, frame->dropped.ask };
}

struct drop drop_await(struct peer *peer, uint32_t conn)
{
	const struct drop *drop;

	peer_flush(peer);
	PEER_WAIT(peer, (drop = drop_find(peer, conn)));
	return *drop;
}

void drop_tell(struct peer *peer, uint32_t conn, bool ask)
{
	peer_put(peer, FRAME(DROPPED, 0, .dropped = { conn, ask }));
	peer_flush(peer);
}
