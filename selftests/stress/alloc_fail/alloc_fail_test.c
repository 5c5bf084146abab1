// SPDX-License-Identifier: GPL-2.0
/*
 * Fails one allocation of a scenario at a time, on one node and then on the other:
 *
 *	scripts/vm --kernel debug -- build/selftests/alloc_fail_test
 *
 * It takes a sample, which WEFT_SEED repeats, or with WEFT_SOAK=1 each in turn.
 * The lab looks for leaks when the run ends.
 */
#include "lib/fixture.h"
#include "lib/network.h"
#include "injector.h"
#include "scenarios.h"

/* No scenario here makes so many. */
#define MAX_ALLOCATIONS 1000

#define SAY(format, ...)                                                       \
	do {                                                                   \
		if (!pair_rank())                                              \
			dprintf(STDERR_FILENO, "# " format "\n", __VA_ARGS__); \
	} while (0)

struct sweep {
	const struct scenario *scenario;
	enum allocator allocator;
	int side;
	/* Of the failures, those that a request has reported */
	unsigned int injected, reported;
};

static unsigned short dice[3];

static void prepare(const struct scenario *scenario)
{
	if (scenario->prepare)
		scenario->prepare();
	pair_barrier();
}

/* Returns whether every step has succeeded on both sides. */
static bool play(const struct scenario *scenario)
{
	for (int i = 0; i < MAX_STEPS && (scenario->steps[i][0] || scenario->steps[i][1]); i++) {
		step_fn *step = scenario->steps[i][pair_rank()];
		bool failed = step && !step();

		if (failed)
			hang_up();
		if (pair_sum(failed))
			return false;
	}
	return true;
}

static void tidy_up(void)
{
	hang_up();
	pair_barrier();
	ASSERT_FALSE(stray_completion());
}

/* Returns whether the scenario has come as far as the @nth allocation. */
static bool fail_nth(struct sweep *sweep, unsigned int nth)
{
	const struct scenario *scenario = sweep->scenario;
	bool here = pair_rank() == sweep->side, succeeded, injected;

	SAY("%s: %s %u on side %d", scenario->name, sweep->allocator == SLAB ? "object" : "page",
	    nth, sweep->side);
	renew_context();
	if (scenario->reset)
		scenario->reset();
	prepare(scenario);
	if (here)
		injector_arm(sweep->allocator, nth);
	pair_barrier();
	succeeded = play(scenario);
	injected = pair_sum(here && injector_disarm(sweep->allocator));
	tidy_up();
	sweep->injected += injected;
	if (succeeded)
		return injected;

	ASSERT_TRUE(injected);
	sweep->reported++;
	/* The same contexts can do it now. */
	prepare(scenario);
	ASSERT_TRUE(play(scenario));
	tidy_up();
	return true;
}

static void fail_each(struct sweep *sweep)
{
	unsigned int nth = 1;

	while (fail_nth(sweep, nth)) {
		/* Only the side that was armed can tell. */
		nth = pair_sum(pair_rank() == sweep->side ? injector_next(sweep->allocator, nth) :
							    0);
		ASSERT_GT(MAX_ALLOCATIONS, nth);
	}
}

static void fail_one(struct sweep *sweep)
{
	unsigned int nth = 1 + nrand48(dice) % sweep->scenario->span;

	while (nth && !fail_nth(sweep, nth))
		nth /= 2;
}

static void sweep_scenario(const struct scenario *scenario)
{
	/* On one node the failure hits whichever side comes to it. */
	int sides = scenario->side_0_alone || pair_forked() ? 1 : 2;
	void (*fail)(struct sweep *) = env_flag("WEFT_SOAK") ? fail_each : fail_one;
	struct sweep sweep = { .scenario = scenario };
	uint64_t start = now_ms();

	for (sweep.side = 0; sweep.side < sides; sweep.side++) {
		sweep.allocator = SLAB;
		fail(&sweep);
		sweep.allocator = PAGES;
		if (scenario->takes_pages)
			fail(&sweep);
	}
	SAY("%s: %u failures injected, %u of them reported, in %" PRIu64 " ms", scenario->name,
	    sweep.injected, sweep.reported, now_ms() - start);
	ASSERT_LT(0, sweep.injected);
}

static void set_up_node(void)
{
	if (on_siw())
		FAIL("run this on rxe: siw's failed allocations print call traces");
	injector_open();
	set_parameter_text("strategy", "latency");
}

static void sweep_all(const struct scenario *scenarios)
{
	uint32_t own = env_number("WEFT_SEED", (uint32_t)now_ns(), UINT32_MAX);
	uint32_t seed = pair_sum(pair_rank() ? 0 : own);
	long pages = pinned_pages();

	SAY("WEFT_SEED=%" PRIu32, seed);
	memcpy(dice + 1, &seed, sizeof(seed));
	if (!pair_rank() || !pair_forked())
		set_up_node();
	pair_barrier();
	/* The fixture's, which would not outlast its context */
	hang_up();
	for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
		sweep_scenario(scenario);
	renew_context();
	EVENTUALLY(pinned_bytes() == 0 && pinned_pages() <= pages);
}

NODE_TEST(setting_up_survives_each_failed_allocation)
{
	sweep_all(setup_scenarios);
}

SAME_NODE_TEST(same_node_traffic_survives_each_failed_allocation)
{
	sweep_all(traffic_scenarios);
}

RDMA_NODE_TEST(traffic_survives_each_failed_allocation)
{
	sweep_all(traffic_scenarios);
	drop_links();
}

RDMA_NODE_TEST(links_survive_each_failed_allocation)
{
	disarm_later();
	/* Further lanes would only repeat the allocations of this one. */
	set_parameter("bulk_lanes", 1);
	/* For its undo: a scenario changes it. */
	set_parameter("linger_ms", 10000);
	sweep_all(link_scenarios);
	drop_links();
}

TEST_HARNESS_MAIN
