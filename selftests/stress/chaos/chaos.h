/* SPDX-License-Identifier: GPL-2.0 */
/* The processes of one node, and the memory that they share. */
#ifndef CHAOS_H
#define CHAOS_H

#include <stdatomic.h>

#include "lib/node.h"
#include "lib/ranks.h"

#define NODES 3
#define RAILS 2
/* On each node. Rank R is on node R modulo NODES. */
#define WORKERS 2
#define RANKS (NODES * WORKERS)
/* The workers are processes 0 to WORKERS - 1. */
#define INJECTOR WORKERS

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define SAY(format, ...) dprintf(STDERR_FILENO, "# " format "\n", ##__VA_ARGS__)

/* Those that overlap begin and end in this order. */
enum fault_kind {
	/* First, since its victim needs a network to get going */
	FAULT_KILL,
	FAULT_LOSS,
	FAULT_DELAY,
	FAULT_REORDER,
	/* Before the next two: rxe waits for packets that a dead port may hold on to. */
	FAULT_DEVICE,
	FAULT_CABLE,
	FAULT_PORT,
	FAULT_FREEZE,
	/* Only together with the next, and armed before it */
	FAULT_BREAK_AGAIN,
	FAULT_BREAK,
	FAULT_KINDS,
};

/* What is added up over the cluster at the end */
struct figures {
	uint64_t faults[FAULT_KINDS];
	uint64_t rails_lost, requests, bytes, collectives, withdrawn, deaths_heard;
};

/* Times are from now_ms(). */
struct board {
	_Atomic uint64_t seed;
	atomic_uint workers_ready;
	atomic_bool victim_ready, stop, failed, rails_reported;
	/* By process: when it last showed that it is not stuck */
	_Atomic uint64_t beats[INJECTOR + 1];
	/* By node, of the requests that it answered: the latest start, and the latest end */
	_Atomic uint64_t asked[NODES], answered[NODES];
	_Atomic uint64_t longest_pause;
	/* The injector's, and final once stop is set */
	struct figures injected;
	char last_faults[160];
};

extern struct board *board;
/* This process's own */
extern struct figures figures;

void beat(void);

void worker_run(unsigned int index);
void injector_run(unsigned int count);

#endif
