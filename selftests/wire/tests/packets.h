/* SPDX-License-Identifier: GPL-2.0 */
/* Link credits, packing and heartbeats. The peer checks every packet's header anyway. */
#ifndef WIRE_PACKETS_H
#define WIRE_PACKETS_H

#include "sides.h"

#define ROUNDS (2 * LINK_CREDITS + 10)
#define BATCH 32
#define HEARTBEATS 5

MODULE_SIDE(link_credits_wrap)
{
	module_accepts();
	for (int i = 0; i < ROUNDS; i++)
		module_pongs(ep);
}

PEER_SIDE(link_credits_wrap)
{
	peer_dials(1);
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t before = peer->frames_sent;

		peer_pings(far);
		ASSERT_GE(peer->frames_acked, before);
	}
}

MODULE_SIDE(idle_module_returns_link_credits)
{
	module_accepts();
	pair_barrier();
	for (int i = 0; i < ROUNDS; i++)
		module_receives(ep, 8, i);
}

PEER_SIDE(idle_module_returns_link_credits)
{
	peer_dials(1);
	for (int i = 0; i < ROUNDS; i++) {
		peer_sends(far, 8, i);
		peer_flush(peer);
	}
	ASSERT_GE(peer->empty_packets, 2);
	pair_barrier();
}

MODULE_SIDE(module_waits_for_link_credits)
{
	module_accepts();
	module_pongs(ep);
}

/* Each refusal costs the module a packet, until it has to keep them back. */
PEER_SIDE(module_waits_for_link_credits)
{
	struct endpoint *late[4];

	peer_dials(1);
	peer->withhold_credits = true;
	while (peer->their_credits > 2)
		endpoint_expect(endpoint_request(peer, "nobody"), FRAME_REFUSE);
	for (size_t i = 0; i < ARRAY_SIZE(late); i++) {
		late[i] = endpoint_request(peer, "nobody");
		peer_idle(peer, QUIET_MS / 2);
	}
	peer->withhold_credits = false;
	for (size_t i = 0; i < ARRAY_SIZE(late); i++)
		endpoint_expect(late[i], FRAME_REFUSE);
	peer_pings(far);
}

/* With both headers and its tag, this fills a packet to the last byte. */
#define FILLER (sizeof(peer->draft.frames) - 2 * (FRAME_HEADER + 8) - MAX_EAGER)

MODULE_SIDE(frames_share_packets)
{
	uint8_t data[BATCH][BATCH];

	module_accepts();
	for (int i = 0; i < BATCH; i++) {
		fill(data[i], i, i);
		QUEUE(i, send, ep, weft_ptr(data[i], i))->tag = i;
	}
	ASSERT_EQ(BATCH, weft_submit(ctx));
	for (int i = 0; i < BATCH; i++)
		SUCCEEDS(i);

	for (int i = 0; i < BATCH; i++)
		module_receives(ep, i, i);
	module_receives(ep, MAX_EAGER, 0);
	module_receives(ep, FILLER, 1);
}

PEER_SIDE(frames_share_packets)
{
	uint64_t first;

	peer_dials(1);
	peer_receives(far, 0, 0);
	first = peer->current->packet;
	for (int i = 1; i < BATCH; i++)
		peer_receives(far, i, i);
	/* They fit in one, but a worker of the module may cut in. */
	ASSERT_LT(peer->current->packet - first, 4);

	for (int i = 0; i < BATCH; i++)
		peer_sends(far, i, i);
	ASSERT_EQ(BATCH, peer->draft_frames);
	peer_flush(peer);
	peer_sends(far, MAX_EAGER, 0);
	peer_sends(far, FILLER, 1);
	ASSERT_EQ(sizeof(peer->draft.frames), peer->draft_size);
}

MODULE_SIDE(heartbeats_follow_the_peers_timeout)
{
	module_accepts();
}

PEER_SIDE(heartbeats_follow_the_peers_timeout)
{
	uint64_t before;

	peer->ours.timeout_ms = MIN_TIMEOUT_MS;
	peer_dials(1);
	peer_sends(far, 1, 1);
	peer_flush(peer);
	PEER_WAIT(peer, peer->frames_acked == peer->frames_sent);
	before = peer->empty_packets;
	PEER_WAIT(peer, peer->empty_packets >= before + HEARTBEATS);
}

MODULE_SIDE(only_heartbeats_keep_a_link)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	module_pongs(ep);
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_TIMEOUT, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
}

PEER_SIDE(only_heartbeats_keep_a_link)
{
	peer_dials(1);
	ASSERT_EQ(SHORT_TIMEOUT_MS, peer->theirs.timeout_ms);
	peer_idle(peer, SHORT_TIMEOUT_MS * 3 / 2);
	peer_pings(far);
	peer->withhold_heartbeats = true;
	PEER_WAIT(peer, peer->ended);
}

#endif
