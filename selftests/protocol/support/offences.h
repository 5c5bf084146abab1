/* SPDX-License-Identifier: GPL-2.0 */
/* Tests in which one link after another misbehaves, and the bystander is checked after each. */
#ifndef WIRE_OFFENCES_H
#define WIRE_OFFENCES_H

#include "sides.h"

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

void module_drops_the_offender(const struct offence *offence);
void module_drops_offenders(const struct offence *offences, size_t count);
void peer_offends(const struct offence *offence);
void peers_offend(const struct offence *offences, size_t count);
/* For an offence that the device catches, which costs only the connection */
void peer_is_cut_off(void);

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
