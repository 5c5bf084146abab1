/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rounds of every kind of request, both ways over ep, with every result checked.
 * One node leads and the other follows. They keep in step over weft alone, so a
 * fault always finds requests pending.
 */
#ifndef SELFTESTS_LOAD_H
#define SELFTESTS_LOAD_H

#include <sys/types.h>

/* Both nodes */
void load_begin(void);
void load_end(void);

/* The follower, until the leader calls load_stop() */
void load_follow(void);

/* The leader */
void load_round(void);
/* Go on until the child has exited, which it must do with success. */
void load_during(pid_t child);
void load_stop(void);

#endif
