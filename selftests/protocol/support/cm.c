// SPDX-License-Identifier: GPL-2.0
#include "cm.h"

#define REDIALS 8

/* A second lane comes with the wrong secret. */
static enum refusal dial_up_to(unsigned int lane)
{
	if (lane) {
		REQUIRE_EQ(REFUSAL_NONE, link_dial_lane(peer, MODULE_IP, 0));
		peer->ours.secret[15] ^= 1;
	}
	return link_dial_lane(peer, MODULE_IP, lane);
}

void expect_refusal(struct greeting greeting, enum refusal refusal, unsigned int lane)
{
	const struct greeting proper = peer->ours;
	enum refusal heard = REFUSAL_LOST;

	for (int dials = 0; heard == REFUSAL_LOST && dials <= REDIALS; dials++) {
		peer->ours = greeting;
		if (!greeting.resume)
			draw_random(peer->ours.secret, sizeof(peer->ours.secret));
		heard = dial_up_to(lane);
		rail_drop(peer);
	}
	peer->ours = proper;
	REQUIRE_EQ(refusal, heard);
}

void peer_dials_properly(void)
{
	far = dial_and_connect(peer, 1);
	pair_barrier();
	peer_pings(far);
}
