/* SPDX-License-Identifier: GPL-2.0 */
/* Connecting with good and bad CM private data. */
#ifndef WIRE_CM_H
#define WIRE_CM_H

#include "sides.h"

/* The peer's greeting with one thing wrong: SPOILT(lanes = 0) */
#define SPOILT(change)                               \
	({                                           \
		struct greeting spoilt = peer->ours; \
		spoilt.change;                       \
		spoilt;                              \
	})

/* Dials with @greeting, and leaves the peer's own as it was. */
void expect_refusal(struct greeting greeting, enum refusal refusal, unsigned int lane);
void peer_dials_properly(void);

#endif
