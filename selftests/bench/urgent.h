/* SPDX-License-Identifier: GPL-2.0 */
/* What urgent.c needs of a transport. Each process has one connection, and any failure ends it. */
#ifndef BENCH_URGENT_H
#define BENCH_URGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PING_SIZE 4096UL
#define WRITE_SIZE (1UL << 20)
#define MAX_DEPTH 64
#define MAX_QUEUE_PAIRS 8

enum role {
	ROLE_PING,
	ROLE_STREAM,
	ROLES,
};

struct side {
	enum role role;
	const char *host; /* NULL for the server */
	uint8_t *memory; /* WRITE_SIZE bytes, which for messages are slots of PING_SIZE */
	unsigned int depth; /* writes in flight, over all queue pairs */
	unsigned int queue_pairs;
	bool polls;
};

void transport_listen(const struct side *side);
void transport_accept(const struct side *side);
void transport_connect(const struct side *side);

/* These three may put the work off until the next wait. */
void transport_post_recv(unsigned int slot);
void transport_post_send(unsigned int slot, size_t len);
/* All of the client's memory to the server's. @id is below the depth. */
void transport_post_write(unsigned int id);

/* Returns the message's length. */
size_t transport_await_recv(void);
/* Returns the write's id. */
unsigned int transport_await_write(void);
/* The client's last call: it returns once the server has gone. */
void transport_await_end(void);

#endif
