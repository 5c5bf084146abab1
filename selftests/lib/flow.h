/* SPDX-License-Identifier: GPL-2.0 */
/* A batch of equal writes, whose completions show how it fared against another batch. */
#ifndef SELFTESTS_FLOW_H
#define SELFTESTS_FLOW_H

#include "client.h"

#define FLOW_WRITE (128 * KIB)
#define FLOW_MAX_WRITES 512
#define FLOW_MAX_REMOTES 8

/* Bytes a second. Far below what a guest can do, so that a queue forms in the scheduler. */
#define FLOW_RATE (12 * MIB)

struct flow {
	struct weft *ctx;
	struct area source;
	/* They take the writes by turns. */
	weft_handle remotes[FLOW_MAX_REMOTES];
	unsigned int nr_remotes;

	unsigned int writes;
	/* When all had been submitted, and when each completed, in order */
	uint64_t start, times[FLOW_MAX_WRITES];
};

/* In memory that is shared with children */
struct flow *new_flow(void);
/* Write from ctx to this remote too, which has FLOW_WRITE bytes. */
void flow_add(struct flow *flow, weft_handle remote);

/* Both leave the flow's context in ctx. */
void flow_start(struct flow *flow, enum weft_priority priority, size_t bytes);
void flow_finish(struct flow *flow);

uint64_t flow_end(const struct flow *flow);
size_t flow_bytes_between(const struct flow *flow, uint64_t from, uint64_t to);
/* The percentage that @flow had of what the two moved while both had work left */
unsigned int flow_share(const struct flow *flow, const struct flow *rival);

#endif
