// SPDX-License-Identifier: GPL-2.0
/*
 * A node's faults, in bouts of up to three that overlap. The nodes do not take
 * turns. But each waits after a bout until both others have answered, so no
 * outage of a link outlasts one bout at each of its ends.
 */
#include <inttypes.h>
#include <sys/resource.h>

#include "faults.h"
#include "lab.h"
#include "port.h"
#include "survey.h"

#define NICENESS (-10)
#define BOUTS_PER_LINE 25

struct bout {
	/* By kind: the rails that it strikes, just the first if it is not on rails, or none */
	unsigned int rails[FAULT_KINDS];
	unsigned int count;
};

static uint64_t healed_at;

static unsigned int weight_of(enum fault_kind kind)
{
	return scaled(fault_types[kind].weight, fault_types[kind].slow_weight);
}

static enum fault_kind any_kind(struct dice *dice)
{
	unsigned int total = 0, kind;

	for (kind = 0; kind < FAULT_KINDS; kind++)
		total += weight_of(kind);
	total = between(dice, 1, total);
	for (kind = 0; total > weight_of(kind); kind++)
		total -= weight_of(kind);
	return kind;
}

static void add(struct bout *bout, enum fault_kind kind, struct dice *dice)
{
	if (bout->rails[kind])
		return;
	bout->count++;
	if (!fault_types[kind].on_rails)
		bout->rails[kind] = 1;
	else if (one_in(dice, 4))
		bout->rails[kind] = ALL_RAILS;
	else
		bout->rails[kind] = 1U << between(dice, 0, RAILS - 1);
}

/* The cluster's first bouts go through the kinds, so that even a short run has them all. */
static struct bout plan_bout(struct dice *dice, unsigned int number, unsigned int most)
{
	unsigned int turn = number * NODES + (this_node() + board->seed % NODES) % NODES;
	bool again = turn == FAULT_BREAK_AGAIN;
	struct bout bout = {};

	if (again)
		add(&bout, FAULT_BREAK, dice);
	else
		add(&bout, turn < FAULT_BREAK_AGAIN ? turn : any_kind(dice), dice);
	if (bout.count < most && bout.rails[FAULT_BREAK] && (again || one_in(dice, 2)))
		add(&bout, FAULT_BREAK_AGAIN, dice);
	if (bout.count < most && one_in(dice, 3))
		add(&bout, any_kind(dice), dice);
	return bout;
}

static void record(const struct bout *bout, unsigned int number)
{
	static const char *const places[] = { "", " on rail 0", " on rail 1", " on both rails" };
	char *text = board->last_faults;
	int len = sprintf(text, "bout %u", number);

	for (unsigned int kind = 0; kind < FAULT_KINDS; kind++) {
		if (!bout->rails[kind])
			continue;
		len += snprintf(text + len, sizeof(board->last_faults) - len, ", %s%s",
				fault_types[kind].name,
				places[fault_types[kind].on_rails ? bout->rails[kind] : 0]);
		board->injected.faults[kind]++;
	}
}

static void strike(const struct bout *bout, struct dice *dice)
{
	bool lasts = false;

	for (unsigned int kind = 0; kind < FAULT_KINDS; kind++) {
		for_each_rail(rail, bout->rails[kind]) {
			fault_types[kind].begin(dice, rail);
			lasts |= fault_types[kind].end || fault_types[kind].needs_mending;
		}
	}
	if (lasts)
		sleep_ms(fault_ms(dice));
}

static void heal(const struct bout *bout)
{
	unsigned int damaged = 0;

	for (unsigned int kind = 0; kind < FAULT_KINDS; kind++) {
		if (fault_types[kind].needs_mending)
			damaged |= bout->rails[kind];
		if (fault_types[kind].end)
			for_each_rail(rail, bout->rails[kind])
				fault_types[kind].end(rail);
	}
	for_each_rail(rail, damaged)
		port_mend(rail);
	if (bout->rails[FAULT_BREAK])
		mend_until(breaks_have_fired, "the links have not taken the steps to a break");
}

static bool all_have_answered(void)
{
	for (unsigned int node = 0; node < NODES; node++)
		if (node != this_node() && board->asked[node] <= healed_at)
			return false;
	return true;
}

/* Only a request that starts from now on counts. */
static void await_progress(void)
{
	healed_at = now_ms();
	mend_until(all_have_answered, "traffic has not come back");
}

static void inject(unsigned int count)
{
	uint64_t start = now_ms();

	for (unsigned int number = 0, done = 0; done < count; number++) {
		struct dice dice = dice_for(DICE_FAULTS, this_node(), number);
		struct bout bout = plan_bout(&dice, number, count - done);

		record(&bout, number);
		strike(&bout, &dice);
		heal(&bout);
		await_progress();
		done += bout.count;
		if (number % BOUTS_PER_LINE == BOUTS_PER_LINE - 1)
			SAY("%u of this node's %u faults in %" PRIu64 " s", done, count,
			    (now_ms() - start) / 1000);
	}
}

/* Only half, since a break can hit a handshake or a rail that is lost already. */
static void check_losses(void)
{
	uint64_t breaks = board->injected.faults[FAULT_BREAK], lost = rails_lost();

	if (2 * lost < breaks)
		FAIL("%" PRIu64 " queue pair errors have cost only %" PRIu64 " rails", breaks,
		     lost);
	board->injected.rails_lost = lost;
}

static bool workers_are_ready(void)
{
	return board->workers_ready == WORKERS;
}

void injector_run(unsigned int count)
{
	/* Or the traffic would decide how long a fault lasts. */
	MUST(!setpriority(PRIO_PROCESS, 0, NICENESS));
	ctx = new_context();
	EVENTUALLY(workers_are_ready());
	mend_until(rails_are_up, "a link still lacks a rail");
	lab_do("barrier");

	inject(count);
	/* This lasts as long as the others' faults, whose every step has its bound. */
	lab_enter_barrier();
	while (!lab_has_answered(1000))
		await_progress();

	mend_until(rails_are_up, "a rail has not come back");
	check_losses();
	lab_do("barrier");
	board->stop = true;
}
