/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A side channel between the two instances of a test, one on each node.
 *
 * No call returns an error or waits beyond patience_ms(): it prints the cause
 * and ends the process with a failure. So does the other side's death, even
 * while this side is blocked elsewhere. Undo changes to the node in a
 * FIXTURE_TEARDOWN_PARENT(), which runs all the same. Link with -pthread.
 */
#ifndef SELFTESTS_PAIR_H
#define SELFTESTS_PAIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This side, 0 or 1, and the host name of either */
int pair_rank(void);
const char *pair_host(int rank);

/* Meet the other node's instance of the test called @name in this program. */
void pair_open(const char *name);

/* In place of that: fork, so that both sides are on this node. The child is side 1. */
void pair_fork(void);
bool pair_forked(void);

/* Wait for the other side to finish too. Exiting without this fails it. A forked side ends here. */
void pair_close(void);

void pair_barrier(void);

/* Each send needs a receive of the same length. */
void pair_send(const void *data, size_t len);
void pair_recv(void *data, size_t len);
/* Both sides: give a number, and get the sum of the two. */
uint64_t pair_sum(uint64_t mine);

#endif
