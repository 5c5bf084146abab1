/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes that each have a crowd, and take steps together. All calls are for both nodes. */
#ifndef SCALE_TEAM_H
#define SCALE_TEAM_H

#include <sys/types.h>

#include "crowd.h"

#define MAX_TEAM 64
#define MAX_STEPS (2 * MAX_STAGES + 1)
#define SERVER_IP "10.77.0.1"

struct team {
	const struct kind *kind;
	unsigned int size;
	unsigned int objects; /* of each process */
	pid_t pids[MAX_TEAM];
	int channels[MAX_TEAM];
};

/* The steps of one round, each with its microseconds for an object */
struct round {
	unsigned int steps;
	const char *names[MAX_STEPS];
	double us[MAX_STEPS];
};

/* The client dials @host. Each of the server's addresses has a link of its own. */
void team_fork(struct team *team, const struct kind *kind, unsigned int size, const char *host);
/* After open_step, for crowds of up to @most objects and one batch */
void team_connect(const struct team *team, unsigned int most);
/* Fork, open and connect. */
void team_start(struct team *team, const struct kind *kind, unsigned int size, const char *host,
		unsigned int most);
void team_end(struct team *team);

/* Returns the nanoseconds that it took on the slower node. */
uint64_t team_step(const struct team *team, const struct step *step, struct range range);
/* Take one step for the objects that the team lacks of @objects. */
void team_stage(const struct team *team, const struct step *step, unsigned int objects);
void team_grow(struct team *team, unsigned int objects);
/* Add @batch objects, remove them, and use the others as many times. */
struct round team_round(const struct team *team, unsigned int batch);

#endif
