// SPDX-License-Identifier: GPL-2.0
/*
 * Mixed traffic among the workers of three nodes, while each node's injector
 * breaks things at random. This process starts them, and gives the verdict.
 *
 *	scripts/vm --nodes 3 --rails 2 -- build/selftests/chaos_test
 *
 * WEFT_FAULTS is how many there are in all. WEFT_SEED repeats a run's faults and
 * traffic, though not how the two fall in time.
 */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "lab.h"
#include "port.h"
#include "survey.h"

#define TEST_NAME "chaos.traffic_survives_faults"
#define DEFAULT_FAULTS 25
#define MOST_FAULTS 1000000
/* For the workers to say what they were waiting for */
#define LAST_WORDS_MS scaled(3000, 15000)

struct board *board;
struct figures figures;

static unsigned int process;
/* Zero once it has ended */
static pid_t children[INJECTOR + 1];

void beat(void)
{
	board->beats[process] = now_ms();
}

/* Node 0's seed will replace those of the others. */
static void make_board(void)
{
	uint64_t seed;

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	MUST(board != MAP_FAILED);
	MUST(getrandom(&seed, sizeof(seed), GRND_INSECURE) == sizeof(seed));
	board->seed = env_number("WEFT_SEED", (uint32_t)seed, UINT64_MAX);
	strcpy(board->last_faults, "none");
}

static void prepare_node(void)
{
	if (nr_nodes() != NODES || on_siw())
		FAIL("run this on rxe, with scripts/vm --nodes %u --rails %u", NODES, RAILS);
	for (unsigned int rail = 0; rail < RAILS; rail++)
		port_prepare(rail);
	lab_open();
	lab_do("barrier");
}

static void start_children(unsigned int faults)
{
	for (process = 0; process <= INJECTOR; process++) {
		beat();
		children[process] = spawn();
		if (children[process])
			continue;
		if (process == INJECTOR)
			injector_run((faults + NODES - 1 - this_node()) / NODES);
		else
			worker_run(process);
		_exit(EXIT_SUCCESS);
	}
}

/* Returns whether it is still to be waited for. */
static bool look_after(unsigned int child)
{
	const char *name = child == INJECTOR ? "the injector" : "a worker";
	uint64_t last_beat = board->beats[child];
	int status;

	if (!children[child])
		return false;
	if (waitpid(children[child], &status, WNOHANG) == children[child]) {
		if (WIFSIGNALED(status))
			SAY("%s has died of signal %d", name, WTERMSIG(status));
		if (status)
			board->failed = true;
	} else if (now_ms() - last_beat > 2 * patience_ms()) {
		SAY("%s is stuck in a call", name);
		board->failed = true;
	} else {
		return true;
	}
	children[child] = 0;
	return false;
}

/* Those that are left die with this process. */
static void await_children(void)
{
	uint64_t end = UINT64_MAX;

	for (bool any = true; any && now_ms() < end; sleep_ms(200)) {
		any = false;
		for (unsigned int child = 0; child <= INJECTOR; child++)
			any |= look_after(child);
		if (board->failed && end == UINT64_MAX)
			end = now_ms() + LAST_WORDS_MS;
	}
}

int main(void)
{
	unsigned int faults = env_number("WEFT_FAULTS", DEFAULT_FAULTS, MOST_FAULTS);

	dprintf(STDOUT_FILENO, "TAP version 13\n1..1\n");
	make_board();
	prepare_node();
	start_children(faults);
	await_children();
	if (!board->failed) {
		dprintf(STDOUT_FILENO, "ok 1 " TEST_NAME "\n");
		return EXIT_SUCCESS;
	}
	SAY("this node's last faults: %s", board->last_faults);
	SAY("failed with WEFT_SEED=%" PRIu64 " WEFT_FAULTS=%u", (uint64_t)board->seed, faults);
	dprintf(STDOUT_FILENO, "not ok 1 " TEST_NAME "\n");
	ctx = new_context();
	rails_report();
	return EXIT_FAILURE;
}
