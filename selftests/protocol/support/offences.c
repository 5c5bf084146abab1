// SPDX-License-Identifier: GPL-2.0
#include "bystander.h"
#include "leases.h"
#include "offences.h"

void module_drops_the_offender(const struct offence *offence)
{
	const struct weft_status *status;

	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	if (offence->invite)
		offence->invite();
	check_fails(offence->name, weft_watch(ctx, ep), offence->reason ?: WEFT_R_PROTOCOL,
		    EITHER_EFFECT);
	status = weft_last_status(ctx);
	REQUIRE(names_peer(status));
	CHECK(offence->frame_type == ANY_TYPE || offence->frame_type == status->detail[2],
	      "%s is blamed on frame type %llu", offence->name, status->detail[2]);
}

void module_drops_offenders(const struct offence *offences, size_t count)
{
	module_admits_the_bystander();
	module_lends();
	for (size_t i = 0; i < count; i++) {
		module_drops_the_offender(&offences[i]);
		module_checks_the_bystander();
	}
}

void peer_offends(const struct offence *offence)
{
	peer = impostor_create();
	far = connect_link_and_endpoint(peer, 1);
	pair_barrier();
	offence->commit();
	peer_flush(peer);
	impostor_awaits_its_loss(peer, offence->name);
	CHECK(offence->reason || peer->got_last, "%s cost the connection (%s), with no LAST",
	      offence->name, peer->conn->lost);
	/* siw holds even root to the memlock limit. */
	peer_destroy(peer);
}

void peers_offend(const struct offence *offences, size_t count)
{
	peer_connects(1);
	peer_stands_by();
	for (size_t i = 0; i < count; i++) {
		peer_offends(&offences[i]);
		peer_checks_the_bystander();
	}
}

void peer_is_cut_off(void)
{
	impostor_awaits_its_loss(peer, "the device to object");
	peer_abandons_its_link();
}
