/* SPDX-License-Identifier: GPL-2.0 */
/* netem over netlink: starting tc would take longer than a fault should last. */
#ifndef CHAOS_NETEM_H
#define CHAOS_NETEM_H

struct netem {
	unsigned int loss_percent, delay_ms;
	/* If not zero, one packet in so many skips the delay. */
	unsigned int overtake_every;
};

/* The first call installs it, which drops packets and so must come before any traffic. */
void netem_set(const char *interface, const struct netem *netem);

#endif
