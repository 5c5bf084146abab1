// SPDX-License-Identifier: GPL-2.0
/* Link credits, packing and flags. The peer checks every packet's header anyway. */
#include "lib/fixture.h"
#include "support/sides.h"

#define ROUNDS (2 * LINK_CREDITS + 10)
#define BATCH 32
#define ASKS 5
#define UNKNOWN_FLAG 0x8000

MODULE_SIDE(link_credits_wrap)
{
	module_accepts();
	for (int i = 0; i < ROUNDS; i++)
		module_pongs(ep);
}

PEER_SIDE(link_credits_wrap)
{
	peer_connects(1);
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
	peer_connects(1);
	for (int i = 0; i < ROUNDS; i++) {
		peer_sends(far, 8, i);
		peer_flush(peer);
	}
	ASSERT_GE(peer->conn->empty_packets, 2);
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

	peer_connects(1);
	peer->withhold_credits = true;
	while (peer->conn->their_credits > 2)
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

	peer_connects(1);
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

MODULE_SIDE(module_answers_ack_requests)
{
	module_accepts();
	for (int i = 0; i < ASKS; i++)
		module_receives(ep, 1, i);
}

PEER_SIDE(module_answers_ack_requests)
{
	peer_connects(1);
	for (int i = 0; i < ASKS; i++) {
		uint64_t ack_requests = peer->conn->ack_requests;

		peer_sends(far, 1, i);
		peer_request_ack(peer);
		ASSERT_EQ(peer->frames_sent, peer->frames_acked);
		peer_request_ack(peer);
		/* Otherwise it might be the module's keepalives that say what it has received. */
		ASSERT_LT(peer->conn->ack_requests - ack_requests, 2);
	}
}

MODULE_SIDE(module_ignores_what_it_should_in_a_header)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(module_ignores_what_it_should_in_a_header)
{
	peer_connects(1);
	peer->conn->seq_out += WIDE;
	peer_flush_flagged(peer, PACKET_URGENT | UNKNOWN_FLAG);
	peer->conn->seq_out -= WIDE;
	peer_pings(far);
}

MODULE_SIDE(only_answers_keep_a_link)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	module_pongs(ep);
	module_loses_the_link(WEFT_R_PEER_TIMEOUT);
}

PEER_SIDE(only_answers_keep_a_link)
{
	peer_connects(1);
	ASSERT_EQ(SHORT_TIMEOUT_MS, peer->theirs.timeout_ms);
	peer_idle(peer, SHORT_TIMEOUT_MS * 3 / 2);
	ASSERT_GE(peer->conn->ack_requests, 1);
	peer_pings(far);
	peer->mute = true;
	PEER_WAIT(peer, peer->conn->lost);
}

MODULE_SIDE(last_ends_the_link)
{
	module_connects();
	module_pongs(ep);
	module_loses_the_link(WEFT_R_DISCONNECTED);
}

PEER_SIDE(last_ends_the_link)
{
	peer_accepts();
	peer_pings(far);
	peer_end_link(peer);
}

MODULE_SIDE(module_ends_an_idle_link_with_last)
{
	module_accepts();
	set_parameter("linger_ms", 0);
	OK(weft_close(ctx, ep));
}

PEER_SIDE(module_ends_an_idle_link_with_last)
{
	peer_connects(1);
	endpoint_expect(far, FRAME_CLOSE);
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	peer_flush(peer);
	PEER_WAIT(peer, peer->conn->lost);
	ASSERT_TRUE(peer->got_last);
}

TEST_HARNESS_MAIN
