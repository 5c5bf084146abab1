// SPDX-License-Identifier: GPL-2.0
#include "lib/network.h"
#include "faults.h"
#include "lab.h"
#include "netem.h"
#include "port.h"
#include "victim.h"

#define MOST_STEPS 48
/* Longer than the module waits before it calls a rail silent */
#define LONG_FAULT_MS 2500
#define MEND_EVERY_MS scaled(3000, 12000)

static struct netem netems[RAILS];
static pid_t victim;

unsigned int fault_ms(struct dice *dice)
{
	return one_in(dice, 6) ? LONG_FAULT_MS : between(dice, 50, 500);
}

void mend_until(bool (*condition)(void), const char *otherwise)
{
	uint64_t start = now_ms(), mended = start;

	for (beat(); !condition(); beat()) {
		if (now_ms() - start > patience_ms())
			FAIL("%s after %d s", otherwise, patience_ms() / 1000);
		if (now_ms() - mended > MEND_EVERY_MS) {
			for (unsigned int rail = 0; rail < RAILS; rail++)
				port_mend(rail);
			mended = now_ms();
		}
		sleep_ms(scaled(10, 50));
	}
}

static bool victim_is_ready(void)
{
	return board->victim_ready;
}

static void start_victim(struct dice *dice, unsigned int rail)
{
	victim = victim_start((this_node() + between(dice, 1, NODES - 1)) % NODES);
	mend_until(victim_is_ready, "the victim has delivered nothing");
}

static void kill_victim(unsigned int rail)
{
	victim_kill(victim);
}

static void lose(struct dice *dice, unsigned int rail)
{
	netems[rail].loss_percent = one_in(dice, 4) ? 100 : between(dice, 5, 40);
	netem_set(port_name(rail), &netems[rail]);
}

static void delay(struct dice *dice, unsigned int rail)
{
	netems[rail].delay_ms = between(dice, 20, 200);
	netem_set(port_name(rail), &netems[rail]);
}

static void reorder(struct dice *dice, unsigned int rail)
{
	netems[rail].overtake_every = between(dice, 2, 5);
	delay(dice, rail);
}

static void clear_netem(unsigned int rail)
{
	netems[rail] = (struct netem){};
	netem_set(port_name(rail), &netems[rail]);
}

static void pull_cable(struct dice *dice, unsigned int rail)
{
	lab_do("cable node%u %u down", this_node(), rail);
}

static void plug_cable(unsigned int rail)
{
	lab_do("cable node%u %u up", this_node(), rail);
}

static void take_port_down(struct dice *dice, unsigned int rail)
{
	port_set_up(rail, false);
}

static void bring_port_up(unsigned int rail)
{
	port_set_up(rail, true);
}

static void delete_device(struct dice *dice, unsigned int rail)
{
	port_delete_device(rail);
}

static void freeze(struct dice *dice, unsigned int rail)
{
	lab_do("freeze node%u %u", this_node(), fault_ms(dice));
}

static void break_again(struct dice *dice, unsigned int rail)
{
	write_number(BREAK_AGAIN, between(dice, 1, MOST_STEPS));
}

static void break_soon(struct dice *dice, unsigned int rail)
{
	write_number(BREAK_AFTER, between(dice, 1, MOST_STEPS));
}

/* In this order, since the first moves into the second */
bool breaks_have_fired(void)
{
	return !file_number(BREAK_AGAIN, "") && !file_number(BREAK_AFTER, "");
}

const struct fault_type fault_types[FAULT_KINDS] = {
	[FAULT_KILL] = { "killed process", 2, 2, .begin = start_victim, .end = kill_victim },
	[FAULT_LOSS] = { "loss", 6, 4, .on_rails = true, .begin = lose, .end = clear_netem },
	[FAULT_DELAY] = { "delay", 6, 4, .on_rails = true, .begin = delay, .end = clear_netem },
	[FAULT_REORDER] = { "reordering", 6, 4, .on_rails = true, .begin = reorder,
			    .end = clear_netem },
	[FAULT_CABLE] = { "pulled cable", 6, 3, .on_rails = true, .needs_mending = true,
			  .begin = pull_cable, .end = plug_cable },
	[FAULT_PORT] = { "port down", 5, 2, .on_rails = true, .needs_mending = true,
			 .begin = take_port_down, .end = bring_port_up },
	[FAULT_DEVICE] = { "deleted device", 5, 2, .on_rails = true, .needs_mending = true,
			   .begin = delete_device },
	[FAULT_FREEZE] = { "freeze", 4, 3, .begin = freeze },
	[FAULT_BREAK_AGAIN] = { "queue pair error just after another", .begin = break_again },
	[FAULT_BREAK] = { "queue pair error", 60, 76, .begin = break_soon },
};
