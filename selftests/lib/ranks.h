/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests whose body runs once for each rank, in a process with a context of its
 * own. Rank R is on node R modulo their number, whatever that is.
 */
#ifndef SELFTESTS_RANKS_H
#define SELFTESTS_RANKS_H

#include "client.h"
#include "hub.h"

/* These need fixture.h. The first starts with all ranks in group. */
#define GROUP_TEST(name, ranks) RANKS_TEST_(name, ranks, true)
#define RANKS_TEST(name, ranks) RANKS_TEST_(name, ranks, false)
#define RANKS_TEST_(name, ranks, joined)                      \
	static void name##_rank(void);                        \
	SOLO_TEST(name)                                       \
	{                                                     \
		run_ranks(#name, ranks, joined, name##_rank); \
	}                                                     \
	static void name##_rank(void)

extern unsigned int my_rank, nr_ranks;
/* Left at the end of the test, unless it is NULL by then */
extern struct weft_group *group;

void run_ranks(const char *name, unsigned int ranks, bool joined, void (*body)(void));

/* Rank 0's host, and a service there for weft_join_at() */
const char *first_host(void);
const char *meeting_place(void);
/* For weft_join_by() */
weft_all_gather_fn gather_by_hub;
/* All ranks: a new group */
struct weft_group *join_all(void);
/* End this rank with SIGKILL, as part of the test. */
_Noreturn void die(void);

#endif
