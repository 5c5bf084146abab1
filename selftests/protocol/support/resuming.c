// SPDX-License-Identifier: GPL-2.0
#include "resuming.h"

uint32_t peer_reconnects(void)
{
	uint32_t old = peer->conn->number;

	conn_drop(peer);
	peer_opens_conn();
	return old;
}

void peer_catches_up(uint32_t old)
{
	history_replay(peer, peer->frames_acked);
	REQUIRE(drop_await(peer, old).ask);
}

void peer_completes_resume(uint32_t old)
{
	peer_catches_up(old);
	drop_tell(peer, old, false);
}

void peer_resumes(void)
{
	peer_completes_resume(peer_reconnects());
}
