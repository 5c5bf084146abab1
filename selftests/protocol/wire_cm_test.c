// SPDX-License-Identifier: GPL-2.0
/* Making a link, and refusing one. */
#include "lib/fixture.h"
#include "support/cm.h"
#include "support/sides.h"

/* The RoCE path MTU that fits an Ethernet MTU of 1500 */
#define SMALL_MTU 1024

MODULE_SIDE(peer_connects_all_qps)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(peer_connects_all_qps)
{
	peer->ours.qps = MAX_QPS;
	peer->ours.timeout_ms = MIN_TIMEOUT_MS;
	pair_barrier();
	link_connect(peer, MODULE_IP);
	ASSERT_EQ(LONG_TIMEOUT_MS, peer->theirs.timeout_ms);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	/* The module must wait for our first packet. */
	peer_idle(peer, QUIET_MS);
	peer_start(peer);
	far = endpoint_connect(peer, SERVICE);
	pair_barrier();
	peer_pings(far);
}

MODULE_SIDE(module_connects_several_qps)
{
	module_connects();
	module_pongs(ep);
}

PEER_SIDE(module_connects_several_qps)
{
	peer_accepts();
	ASSERT_GT(peer->theirs.qps, 1);
	ASSERT_EQ(LONG_TIMEOUT_MS, peer->theirs.timeout_ms);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	peer_pings(far);
}

MODULE_SIDE(malformed_cm_data_is_refused)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(malformed_cm_data_is_refused)
{
	pair_barrier();
	expect_refusal(SPOILT(magic++), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(qps = 0), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(qps = MAX_QPS + 1), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(timeout_ms = MIN_TIMEOUT_MS - 1), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(conn++), REFUSAL_MALFORMED, 0);
	expect_refusal(SPOILT(qps = 2), REFUSAL_MALFORMED, 1);
	peer_connects_properly();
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
	peer_connects_properly();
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
	ASSERT_EQ(peer->iwarp ? REFUSAL_NONE : REFUSAL_MTU, link_connect_qp(peer, MODULE_IP, 0));
	ASSERT_EQ(peer->iwarp ? 0 : SMALL_MTU, peer->theirs.mtu);
}

MODULE_SIDE(module_connects_again)
{
	module_connects();
	module_sends(ep, MAX_EAGER, 3);
	module_receives(ep, MAX_EAGER, 4);
}

static unsigned int path_mtu(unsigned int qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ASSERT_EQ(0, ibv_query_qp(peer->conn->qps[qp].id->qp, &attr, IBV_QP_PATH_MTU, &init));
	return 128 << attr.path_mtu;
}

/* Of the two refusals that call for another try, iWARP has only the crossed call. */
PEER_SIDE(module_connects_again)
{
	peer->ours.incarnation = UINT64_MAX;
	pair_barrier();
	link_refuse(peer, REFUSAL_CROSSED);
	if (!peer->iwarp) {
		peer->ours.mtu = SMALL_MTU;
		link_refuse(peer, REFUSAL_MTU);
	}
	link_accept(peer);
	ASSERT_EQ(peer->ours.mtu, peer->theirs.mtu);
	for (unsigned int qp = 0; !peer->iwarp && qp < peer->ours.qps; qp++) {
		ASSERT_EQ(SMALL_MTU, path_mtu(qp));
	}
	far = endpoint_accept(peer, SERVICE);
	peer_receives(far, MAX_EAGER, 3);
	peer_sends(far, MAX_EAGER, 4);
}

TEST_HARNESS_MAIN
