/* SPDX-License-Identifier: GPL-2.0 */
/* Random frames that are well framed, and close to what the other side expects. */
#ifndef WIRE_MUTATE_H
#define WIRE_MUTATE_H

#include "format.h"

#define FRAME_BIT(kind) (1ULL << FRAME_##kind)

/* What is live on an endpoint, for the frames to name */
struct scene {
	uint32_t endpoint, conn;
	const char *service, *keyed_service;
	uint8_t their_address[16];
	/* Ours, as the other side knows them */
	uint32_t import, lease, message;
	/* The other side's */
	uint32_t their_import, their_lookup, their_alloc, their_message;
	uint32_t message_length;
	struct token token;
	struct rkey grant_rkey, cts_rkey;
};

/* The same seed gives the same choices. */
void mutate_seed(uint32_t seed, uint32_t round);
void mutate_draw(struct frame *frame, const struct scene *scene);

#endif /* WIRE_MUTATE_H */
