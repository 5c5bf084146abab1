// SPDX-License-Identifier: GPL-2.0
#include "cm.h"

#define RECONNECTS 8

/* A second QP comes with the wrong secret. */
static enum refusal connect_up_to(unsigned int qp)
{
	if (qp) {
		REQUIRE_EQ(REFUSAL_NONE, link_connect_qp(peer, MODULE_IP, 0));
		peer->ours.secret[15] ^= 1;
	}
	return link_connect_qp(peer, MODULE_IP, qp);
}

void expect_refusal(struct cm_data cm_data, enum refusal refusal, unsigned int qp)
{
	const struct cm_data proper = peer->ours;
	enum refusal got = REFUSAL_LOST;

	for (int attempts = 0; got == REFUSAL_LOST && attempts <= RECONNECTS; attempts++) {
		peer->ours = cm_data;
		if (!cm_data.resume)
			draw_random(peer->ours.secret, sizeof(peer->ours.secret));
		got = connect_up_to(qp);
		conn_drop(peer);
	}
	peer->ours = proper;
	REQUIRE_EQ(refusal, got);
}

void peer_connects_properly(void)
{
	far = connect_link_and_endpoint(peer, 1);
	pair_barrier();
	peer_pings(far);
}
