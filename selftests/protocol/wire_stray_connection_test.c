// SPDX-License-Identifier: GPL-2.0
/* Connections that never become links. Real peers still join, and the stray is dropped. */
#include "lib/fixture.h"
#include "support/bystander.h"
#include "support/cm.h"
#include "support/sides.h"

static void stray_is_refused(uint8_t greeting_size)
{
	peer->greeting_size = greeting_size;
	expect_refusal(peer->ours, REFUSAL_MALFORMED, 0);
	peer->greeting_size = sizeof(peer->ours);
}

MODULE_SIDE(strays_without_a_greeting_are_refused)
{
	module_admits_the_bystander();
	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	module_pongs(ep);
	module_checks_the_bystander();
}

PEER_SIDE(strays_without_a_greeting_are_refused)
{
	struct greeting junk, rival;

	peer_dials(1);
	peer_stands_by();
	peer = impostor_create();
	stray_is_refused(0);
	stray_is_refused(offsetof(struct greeting, timeout_ms));
	fill(&junk, sizeof(junk), 1);
	expect_refusal(junk, REFUSAL_MALFORMED, 0);

	/* A further rail for the bystander's link, with all but its secret */
	rival = SPOILT(resume = true);
	rival.rail += 2;
	expect_refusal(rival, REFUSAL_UNKNOWN, 0);

	peer_dials_properly();
	peer_end_link(peer);
	peer_checks_the_bystander();
}

/* It connects the first of its @lanes, and does no more. */
static struct peer *stray_stalls(unsigned int lanes)
{
	struct peer *stray = peer_create(PEER_IP);

	stray->ours.lanes = lanes;
	ASSERT_EQ(REFUSAL_NONE, link_dial_lane(stray, MODULE_IP, 0));
	return stray;
}

MODULE_SIDE(stalled_strays_stop_nobody_and_are_dropped)
{
	module_admits_the_bystander();
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	pair_barrier();
	module_checks_the_bystander();
}

PEER_SIDE(stalled_strays_stop_nobody_and_are_dropped)
{
	struct peer *stray, *mute;

	pair_barrier();
	stray = stray_stalls(2);
	far = dial_and_connect(peer, 1);
	pair_barrier();
	peer_stands_by();
	/* It has the long timeout, so the real peer has joined beside it. */
	peer_attend(stray);
	ASSERT_FALSE(stray->rail->lost);
	peer_destroy(stray);

	pair_barrier();
	stray = stray_stalls(2);
	mute = stray_stalls(1);
	impostor_awaits_its_loss(stray, "a stray without its second lane to be dropped");
	impostor_awaits_its_loss(mute, "a stray without a first packet to be dropped");
	peer_checks_the_bystander();
}

/* The connect takes the stray for the peer's own call, and dials once that is dropped. */
MODULE_SIDE(module_dials_past_a_stalled_stray)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_listens();
	module_dials();
	module_pongs(ep);
}

PEER_SIDE(module_dials_past_a_stalled_stray)
{
	struct peer *stray;

	pair_barrier();
	stray = stray_stalls(2);
	peer_answers();
	peer_pings(far);
	PEER_WAIT(stray, stray->rail->lost);
}

TEST_HARNESS_MAIN
