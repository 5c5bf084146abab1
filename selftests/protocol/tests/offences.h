/* SPDX-License-Identifier: GPL-2.0 */
/* Tests in which one link after another misbehaves, and the bystander is checked after each. */
#ifndef WIRE_OFFENCES_H
#define WIRE_OFFENCES_H

#include "bystander.h"
#include "leases.h"

/* For a fault that belongs to no one frame */
#define ANY_TYPE 0

struct offence {
	const char *name;
	void (*commit)(void);
	unsigned int frame_type;
	/* Why the link ends, if not for WEFT_R_PROTOCOL */
	int reason;
	/* What the module does to make it possible, if anything */
	void (*invite)(void);
};

#define OFFENCE(function, ...)                                     \
	{                                                          \
		.name = #function, .commit = function, __VA_ARGS__ \
	}

static void module_drops_the_offender(const struct offence *offence)
{
	const struct weft_status *status;

	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	if (offence->invite)
		offence->invite();
	check_fails(offence->name, weft_watch(ctx, ep), offence->reason ?: WEFT_R_PROTOCOL,
		    EITHER_EFFECT);
	status = weft_last_status(ctx);
	ASSERT_TRUE(names_peer(status));
	CHECK(offence->frame_type == ANY_TYPE || offence->frame_type == status->detail[2],
	      "%s is blamed on frame type %llu", offence->name, status->detail[2]);
}

static void module_drops_offenders(const struct offence *offences, size_t count)
{
	module_admits_the_bystander();
	module_lends();
	for (size_t i = 0; i < count; i++) {
		module_drops_the_offender(&offences[i]);
		module_checks_the_bystander();
	}
}

static void peer_offends(const struct offence *offence)
{
	peer = impostor_create();
	far = dial_and_connect(peer, 1);
	pair_barrier();
	offence->commit();
	peer_flush(peer);
	impostor_awaits_its_loss(peer, offence->name);
	CHECK(offence->reason || peer->heard_last, "%s cost the rail (%s), with no LAST",
	      offence->name, peer->rail->lost);
	/* siw holds even root to the memlock limit. */
	peer_destroy(peer);
}

static void peers_offend(const struct offence *offences, size_t count)
{
	peer_dials(1);
	peer_stands_by();
	for (size_t i = 0; i < count; i++) {
		peer_offends(&offences[i]);
		peer_checks_the_bystander();
	}
}

/* For an offence that the device catches, which costs only the rail */
static void peer_is_cut_off(void)
{
	impostor_awaits_its_loss(peer, "the device to object");
	peer_abandons_its_link();
}

#define VIOLATIONS(name, ...)                                                 \
	static const struct offence name##_list[] = { __VA_ARGS__ };          \
	MODULE_SIDE(name)                                                     \
	{                                                                     \
		module_drops_offenders(name##_list, ARRAY_SIZE(name##_list)); \
	}                                                                     \
	PEER_SIDE(name)                                                       \
	{                                                                     \
		peers_offend(name##_list, ARRAY_SIZE(name##_list));           \
	}

#endif
