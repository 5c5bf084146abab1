// SPDX-License-Identifier: GPL-2.0
/* One rank of the traffic, from joining the others to adding up the figures. */
#include <inttypes.h>

#include "collective.h"
#include "faults.h"
#include "talk.h"
#include "victim.h"

static void agree_on_seed(bool first)
{
	uint64_t seed = board->seed;
	struct weft_buf buf = weft_ptr(&seed, sizeof(seed));

	OK(weft_broadcast(group, buf, buf, WEFT_U64, 0));
	board->seed = seed;
	if (first)
		SAY("WEFT_SEED=%" PRIu64, seed);
}

static void set_up(bool first)
{
	talks_listen();
	if (first)
		witness_start();
	OK(weft_join_at(ctx, "node0:chaos", my_rank, RANKS, &group));
	agree_on_seed(first);
	beat();
	talks_connect();
	OK(weft_barrier(group));
	talks_start();
	collectives_start();
	OK(weft_barrier(group));
	board->workers_ready++;
}

static void combine(void *words, size_t size, enum weft_reduction reduction)
{
	OK(weft_all_reduce(group, weft_ptr(words, size), weft_ptr(words, size), WEFT_U64,
			   reduction));
}

static void print_figures(uint64_t longest_pause, uint64_t ms)
{
	uint64_t faults = 0;

	for (unsigned int kind = 0; kind < FAULT_KINDS; kind++)
		faults += figures.faults[kind];
	SAY("%" PRIu64 " faults in %" PRIu64 " s", faults, ms / 1000);
	for (unsigned int kind = 0; kind < FAULT_KINDS; kind++)
		SAY("%8" PRIu64 " %s", figures.faults[kind], fault_types[kind].name);
	SAY("%" PRIu64 " rails lost, counted at both ends", figures.rails_lost);
	SAY("%" PRIu64 " requests, of which %" PRIu64 " were cut short on purpose",
	    figures.requests, figures.withdrawn);
	SAY("%" PRIu64 " collectives", figures.collectives);
	SAY("%" PRIu64 " bytes", figures.bytes);
	SAY("%" PRIu64 " ms was the longest that a node went without an answer from another",
	    longest_pause);
}

static void sum_up(bool first, uint64_t ms)
{
	uint64_t longest_pause = board->longest_pause;

	if (first) {
		memcpy(figures.faults, board->injected.faults, sizeof(figures.faults));
		figures.rails_lost = board->injected.rails_lost;
	}
	combine(&figures, sizeof(figures), WEFT_SUM);
	combine(&longest_pause, sizeof(longest_pause), WEFT_MAX);
	if (figures.deaths_heard != figures.faults[FAULT_KILL])
		FAIL("%" PRIu64 " processes were killed, and %" PRIu64 " were reported",
		     figures.faults[FAULT_KILL], figures.deaths_heard);
	if (!my_rank)
		print_figures(longest_pause, ms);
}

void worker_run(unsigned int index)
{
	uint64_t start;

	my_rank = index * NODES + this_node();
	ctx = new_context();
	set_up(!index);
	start = now_ms();
	requests_serve();
	OK(weft_barrier(group));
	talks_check();
	sum_up(!index, now_ms() - start);
	weft_leave(group);
	if (stray_completion())
		FAIL("rank %u has a completion too many", my_rank);
	weft_exit(ctx);
}
