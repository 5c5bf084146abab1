/* SPDX-License-Identifier: GPL-2.0 */
/* A process that is killed while it sends, and the task on another node that must hear of it. */
#ifndef CHAOS_VICTIM_H
#define CHAOS_VICTIM_H

#include "chaos.h"

/* One worker of each node: make the task. */
void witness_start(void);

/* It sets victim_ready once the witness on @node listens to it. */
pid_t victim_start(unsigned int node);
void victim_kill(pid_t victim);

#endif
