/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A well-behaved link from the same node as those that misbehave. It has an endpoint
 * and an import, of a page that nobody writes and a counter behind that.
 */
#ifndef WIRE_BYSTANDER_H
#define WIRE_BYSTANDER_H

#include "sides.h"

#define BYSTANDER_SEED 77

struct bystander {
	/* The module's side */
	weft_handle ep;
	struct area area;
	/* The peer's */
	struct endpoint *far;
	struct token token;
	struct rkey_table table;
	uint64_t checks;
};

extern struct bystander bystander;

void module_admits_the_bystander(void);
/* The present link becomes the bystander. */
void peer_stands_by(void);
void module_checks_the_bystander(void);
void peer_turns_to_the_bystander(void);
/* The peer never resumes unasked, so this also shows that it kept its connection and rkey. */
void peer_checks_the_bystander(void);
/* It claims the bystander's incarnation, and has the same address and connection number too. */
struct peer *impostor_create(void);
void impostor_awaits_its_loss(struct peer *impostor, const char *what);
/* Ends a link that may have lost only its connection, and would then wait to be resumed. */
void peer_abandons_its_link(void);

#endif
