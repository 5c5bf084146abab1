// SPDX-License-Identifier: GPL-2.0
/* Connections that never become links. Real peers still join, and the stray is dropped. */
#include "lib/fixture.h"
#include "support/bystander.h"
#include "support/cm.h"
#include "support/sides.h"

static void stray_is_refused(uint8_t cm_data_size)
{
	peer->cm_data_size = cm_data_size;
	expect_refusal(peer->ours, REFUSAL_MALFORMED, 0);
	peer->cm_data_size = sizeof(peer->ours);
}

MODULE_SIDE(strays_without_cm_data_are_refused)
{
	module_admits_the_bystander();
	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	module_pongs(ep);
	module_checks_the_bystander();
}

PEER_SIDE(strays_without_cm_data_are_refused)
{
	struct cm_data junk, rival;

	peer_connects(1);
	peer_stands_by();
	peer = impostor_create();
	stray_is_refused(0);
	stray_is_refused(offsetof(struct cm_data, timeout_ms));
	fill(&junk, sizeof(junk), 1);
	expect_refusal(junk, REFUSAL_MALFORMED, 0);

	/* A further connection for the bystander's link, with all but its secret */
	rival = SPOILT(resume = true);
	rival.conn += 2;
	expect_refusal(rival, REFUSAL_UNKNOWN, 0);

	peer_connects_properly();
	peer_end_link(peer);
	peer_checks_the_bystander();
}

/* It connects the first of its @qps, and does no more. */
static struct peer *stray_stalls(unsigned int qps)
{
	struct peer *stray = peer_create(PEER_IP);

	stray->ours.qps = qps;
	ASSERT_EQ(REFUSAL_NONE, link_connect_qp(stray, MODULE_IP, 0));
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
	far = connect_link_and_endpoint(peer, 1);
	pair_barrier();
	peer_stands_by();
	/* It has the long timeout, so the real peer has joined beside it. */
	peer_attend(stray);
	ASSERT_FALSE(stray->conn->lost);
	peer_destroy(stray);

	pair_barrier();
	stray = stray_stalls(2);
	mute = stray_stalls(1);
	impostor_awaits_its_loss(stray, "a stray without its second QP to be dropped");
	impostor_awaits_its_loss(mute, "a stray without a first packet to be dropped");
	peer_checks_the_bystander();
}

/* The module takes the stray for the peer's own call, and connects once that is dropped. */
MODULE_SIDE(module_connects_past_a_stalled_stray)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_listens();
	module_connects();
	module_pongs(ep);
}

PEER_SIDE(module_connects_past_a_stalled_stray)
{
	struct peer *stray;

	pair_barrier();
	stray = stray_stalls(2);
	peer_accepts();
	peer_pings(far);
	PEER_WAIT(stray, stray->conn->lost);
}

TEST_HARNESS_MAIN
