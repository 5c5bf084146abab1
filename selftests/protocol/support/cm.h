/* SPDX-License-Identifier: GPL-2.0 */
/* Connecting with good and bad CM private data. */
#ifndef WIRE_CM_H
#define WIRE_CM_H

#include "sides.h"

/* The peer's CM private data with one thing wrong: SPOILT(qps = 0) */
#define SPOILT(change)                              \
	({                                          \
		struct cm_data spoilt = peer->ours; \
		spoilt.change;                      \
		spoilt;                             \
	})

/* Connects with @cm_data, and leaves the peer's own as it was. */
void expect_refusal(struct cm_data cm_data, enum refusal refusal, unsigned int qp);
void peer_connects_properly(void);

#endif
