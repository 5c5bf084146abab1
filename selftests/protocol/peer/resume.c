// SPDX-License-Identifier: GPL-2.0
/* What a link carries from one rail to the next: the frames it has sent, and DROPPED. */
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

	peer->rail->seq_out = seq;
	for (size_t at = 0; at < peer->history_size; at += frame_size(frame_at(peer, at)))
		if (number++ >= seq)
			packet_add(peer, frame_at(peer, at));
}

/* Whether a PUSHED answers a PULL that had this key on the present rail */
bool history_has_pull(const struct peer *peer, const struct frame *pushed, uint32_t rkey)
{
	for (size_t at = 0; at < peer->history_size; at += frame_size(frame_at(peer, at))) {
		const struct frame *frame = frame_at(peer, at);

		if (frame->type == FRAME_PULL && frame->pull.id == pushed->pushed.id &&
		    frame->pull.offset == pushed->pushed.offset && frame->pull.rkey == rkey &&
		    frame->pull.rail == peer->rail->number)
			return true;
	}
	return false;
}

static const struct drop *drop_find(const struct peer *peer, uint32_t rail)
{
	for (unsigned int i = 0; i < peer->drop_count; i++)
		if (peer->drops[i].rail == rail)
			return &peer->drops[i];
	return NULL;
}

void drop_note(struct peer *peer, const struct frame *frame)
{
	CHECK(!frame->endpoint && frame->dropped.ask <= 1, "DROPPED has endpoint %u and ask %u",
	      frame->endpoint, frame->dropped.ask);
	CHECK(!drop_find(peer, frame->dropped.rail), "a second DROPPED for rail %u",
	      frame->dropped.rail);
	CHECK(peer->drop_count < PEER_DROPS, "too many rails were dropped");
	peer->drops[peer->drop_count++] = (struct drop){ frame->dropped.rail, frame->dropped.ask };
}

struct drop drop_await(struct peer *peer, uint32_t rail)
{
	const struct drop *drop;

	peer_flush(peer);
	PEER_WAIT(peer, (drop = drop_find(peer, rail)));
	return *drop;
}

void drop_tell(struct peer *peer, uint32_t rail, bool ask)
{
	peer_put(peer, FRAME(DROPPED, 0, .dropped = { rail, ask }));
	peer_flush(peer);
}
