/* SPDX-License-Identifier: MIT */
/*
 * A server serves one client, and the others wait their turn:
 *
 *	connect		->
 *			<- a greeting		its type says which server this is
 *	TAG_CLAIM	->			an empty message, once the client is ready
 *			<- MSG_TURN		to the first client that claims it
 *
 * The server greets every client and answers only a claim, so a client that is
 * silent, gone or of another kind costs it nothing. After MSG_TURN it closes the
 * other connections and frees its name. Those clients have not yet read any input,
 * and connect again until the next server is there.
 *
 * These functions end the program when they fail.
 */
#ifndef WEFT_CLI_TURN_H
#define WEFT_CLI_TURN_H

#include "session/session.h"

/* Unlike any tag that another program would use */
#define TAG_CLAIM ((uint64_t)SESSION_MAGIC << 32 | SESSION_VERSION)

/* Half of DEFAULT_TIMEOUT_NS, so that the client behind a stalled one is still waiting. */
#define DEFAULT_STALL_MS 30000
#define MAX_GREETED 64
#define NO_INPUT (-1)

struct server {
	struct session *session; /* open; its endpoint is the client that has the turn */
	const char *service;
	enum message_type greeting;
	int stall_ms; /* after this long a silence, another client can have the turn */

	/* While it listens */
	weft_handle listener;
	weft_handle greeted[MAX_GREETED]; /* zero where free; the oldest gives way */
	unsigned int oldest;
};

/* turn_server.c */
uint64_t turn_begin(struct server *server);
bool turn_wait(struct server *server, uint64_t user_data, unsigned int in_flight,
	       struct weft_cqe *cqe);

/* turn_client.c */
void turn_claim(struct session *session, const char *host_service, enum message_type greeting,
		int input, uint64_t timeout_ns);

#endif /* WEFT_CLI_TURN_H */
