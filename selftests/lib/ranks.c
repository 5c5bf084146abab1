// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <signal.h>

#include "node.h"
#include "ranks.h"

unsigned int my_rank, nr_ranks;
struct weft_group *group;

static char place[2 * WEFT_NAME_SIZE];
static const char *host;

const char *first_host(void)
{
	return host;
}

const char *meeting_place(void)
{
	return place;
}

int gather_by_hub(const void *mine, void *all, size_t size, void *arg)
{
	hub_gather(mine, all, size);
	return 0;
}

struct weft_group *join_all(void)
{
	struct weft_group *all;

	OK(weft_join_by(ctx, gather_by_hub, NULL, my_rank, nr_ranks, &all));
	return all;
}

void die(void)
{
	hub_goodbye();
	raise(SIGKILL);
	FAIL("still alive");
}

static _Noreturn void run_rank(bool joined, void (*body)(void))
{
	/* Page faults are dear in an emulated guest, so freed memory is kept. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	hub_hello(my_rank);
	ctx = new_context();
	if (joined)
		group = join_all();
	body();
	hub_barrier();
	weft_leave(group);
	if (stray_completion())
		FAIL("rank %u has left a completion unread", my_rank);
	weft_exit(ctx);
	EVENTUALLY(pinned_bytes() == 0);
	hub_goodbye();
	_exit(0);
}

void run_ranks(const char *name, unsigned int ranks, bool joined, void (*body)(void))
{
	long pages_at_start = pinned_pages();
	pid_t children[MAX_RANKS];
	unsigned int count = 0;

	nr_ranks = ranks;
	host = nr_nodes() > 1 ? "node0" : "localhost";
	snprintf(place, sizeof(place), "%s:%.60s", host, name);
	hub_open(name, ranks);
	for (my_rank = this_node(); my_rank < ranks; my_rank += nr_nodes()) {
		children[count] = spawn();
		if (!children[count++])
			run_rank(joined, body);
	}
	hub_serve();
	/* All have said goodbye, so a SIGKILL is that of die(). */
	while (count--) {
		int status = child_status(children[count]);

		if (status && status != 128 + SIGKILL)
			FAIL("a rank has ended with %d", status);
	}
	EVENTUALLY(pinned_pages() <= pages_at_start);
}
