/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A crowd: one process's many objects of one kind, and their counterparts in a
 * process on the other node. Node 0 is the server, and node 1 the client.
 */
#ifndef SCALE_CROWD_H
#define SCALE_CROWD_H

#include "lib/client.h"

#define FEW 1000
#define MANY 10000
/* The most requests that are started at once. It fits the default rings and backlog. */
#define BATCH 125
#define MAX_STAGES 3
#define NR_KINDS 4

enum {
	SERVER,
	CLIENT
};

/* Objects are numbered from zero. */
struct range {
	unsigned int first, count;
};

/* What each side does, if anything. Both have finished before the next step begins. */
struct step {
	const char *name;
	void (*run[2])(struct range range);
};

struct kind {
	const char *name;
	unsigned int cq_entries;
	struct step prepare;
	/* These take a batch at most, and each list ends with an empty step. */
	struct step add[MAX_STAGES + 1];
	struct step remove[MAX_STAGES + 1];
	/* A batch of traffic. Its range starts at the number of objects. */
	struct step use;
	/* Every object works. This ends those that are requests. */
	struct step check;
};

extern const struct kind endpoints, regions, receives, sends;
extern const struct kind *const kinds[NR_KINDS];
/* In this order. Listening takes the range of all objects that may be made. */
extern const struct step open_step, listen_step, connect_step;

/* In the crowd's process, before any step */
void crowd_init(const struct kind *kind, const char *host, unsigned int number);

#endif
