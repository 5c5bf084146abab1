// SPDX-License-Identifier: GPL-2.0
/* Making a link, and refusing one. */
#include "lib/fixture.h"
#include "support/cm.h"
#include "support/sides.h"

/* The RoCE path MTU that fits an Ethernet MTU of 1500 */
#define SMALL_MTU 1024

MODULE_SIDE(peer_dials_all_lanes)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(peer_dials_all_lanes)
{
	peer->ours.lanes = MAX_LANES;
	peer->ours.timeout_ms = MIN_TIMEOUT_MS;
	pair_barrier();
	link_dial(peer, MODULE_IP);
	ASSERT_EQ(LONG_TIMEOUT_MS, peer->theirs.timeout_ms);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	/* The module must wait for our first packet. */
	peer_idle(peer, QUIET_MS);
	peer_start(peer);
	far = endpoint_connect(peer, SERVICE);
	pair_barrier();
	peer_pings(far);
}

MODULE_SIDE(module_dials_several_lanes)
{
	module_dials();
	module_pongs(ep);
}

PEER_SIDE(module_dials_several_lanes)
{
	peer_answers();
	ASSERT_GT(peer->theirs.lanes, 1);
	ASSERT_EQ(LONG_TIMEOUT_MS, peer->theirs.timeout_ms);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	peer_pings(far);
}

MODULE_SIDE(malformed_greetings_are_refused)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(malformed_greetings_are_refused)
{
	pair_barrier();
	expect_refusal(SPOILT(magic++), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(lanes = 0), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(lanes = MAX_LANES + 1), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(timeout_ms = MIN_TIMEOUT_MS - 1), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(rail++), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(lanes = 2), REFUSAL_MALFORMED, 1);
	peer_dials_properly();
}

MODULE_SIDE(another_version_is_refused)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(another_version_is_refused)
{
	pair_barrier();
	expect_refusal(SPOILT(version++), REFUSAL_VERSION, 0);
	peer_dials_properly();
}

MODULE_SIDE(module_names_the_peers_version)
{
	pair_barrier();
	FAILS(weft_connect(ctx, PEER_IP ":" SERVICE, &ep), WEFT_R_PEER_VERSION);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	ASSERT_EQ(7, weft_last_status(ctx)->detail[2]);
}

PEER_SIDE(module_names_the_peers_version)
{
	peer->ours.version = 7;
	pair_barrier();
	/* If the reject is lost, the module calls again at once. */
	do {
		link_refuse(peer, REFUSAL_VERSION);
		peer_idle(peer, peer->iwarp ? SHORT_TIMEOUT_MS / 3 : 0);
	} while (peer->caller);
}

MODULE_SIDE(mtu_above_the_ports)
{
	undo_later("ip link set eth0 mtu %ld", file_number("/sys/class/net/eth0/mtu", ""));
	shell("ip link set eth0 mtu 1500");
	module_listens();
}

PEER_SIDE(mtu_above_the_ports)
{
	pair_barrier();
	/* iWARP leaves the matter to TCP, so it has nothing to refuse. */
	ASSERT_EQ(peer->iwarp ? REFUSAL_NONE : REFUSAL_MTU, link_dial_lane(peer, MODULE_IP, 0));
	ASSERT_EQ(peer->iwarp ? 0 : SMALL_MTU, peer->theirs.mtu);
}

MODULE_SIDE(module_dials_again)
{
	module_dials();
	module_sends(ep, MAX_EAGER, 3);
	module_receives(ep, MAX_EAGER, 4);
}

static unsigned int path_mtu(unsigned int lane)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ASSERT_EQ(0, ibv_query_qp(peer->rail->lanes[lane].id->qp, &attr, IBV_QP_PATH_MTU, &init));
	return 128 << attr.path_mtu;
}

/* Of the two refusals that call for another try, iWARP has only the crossed call. */
PEER_SIDE(module_dials_again)
{
	peer->ours.incarnation = UINT64_MAX;
	pair_barrier();
	link_refuse(peer, REFUSAL_CROSSED);
	if (!peer->iwarp) {
		peer->ours.mtu = SMALL_MTU;
		link_refuse(peer, REFUSAL_MTU);
	}
	link_answer(peer);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	for (unsigned int lane = 0; !peer->iwarp && lane < peer->ours.lanes; lane++) {
		ASSERT_EQ(SMALL_MTU, path_mtu(lane));
	}
	far = endpoint_accept(peer, SERVICE);
	peer_receives(far, MAX_EAGER, 3);
	peer_sends(far, MAX_EAGER, 4);
}

TEST_HARNESS_MAIN
