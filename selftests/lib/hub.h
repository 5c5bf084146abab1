/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A side channel among the ranks of a test, which owes nothing to weft: a TCP
 * star around the test's process on node 0. Every failure ends the process.
 */
#ifndef SELFTESTS_HUB_H
#define SELFTESTS_HUB_H

#include <stddef.h>

#define MAX_RANKS 8

unsigned int this_node(void);
unsigned int nr_nodes(void);

/* Each node, before it starts its ranks and after. The second waits for all to say goodbye. */
void hub_open(const char *name, unsigned int ranks);
void hub_serve(void);

/* Each rank. One that ends without a goodbye fails the test on all nodes. */
void hub_hello(unsigned int rank);
void hub_goodbye(void);

/* All ranks that have not said goodbye. The others' parts are zero. */
void hub_gather(const void *mine, void *all, size_t size);
void hub_barrier(void);

#endif
