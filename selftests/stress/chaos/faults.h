/* SPDX-License-Identifier: GPL-2.0 */
/* The faults. A node inflicts each on itself, so it needs no other node to end it. */
#ifndef CHAOS_FAULTS_H
#define CHAOS_FAULTS_H

#include "dice.h"

struct fault_type {
	const char *name;
	/* How often it is drawn: on the stock kernel, and where starting a process is dear */
	unsigned int weight, slow_weight;
	/* It strikes one rail or both, and is called for each. */
	bool on_rails;
	/* It may leave a rail without a device that can connect. */
	bool needs_mending;
	void (*begin)(struct dice *dice, unsigned int rail);
	/* Or NULL, if it is over at once or mending ends it */
	void (*end)(unsigned int rail);
};

extern const struct fault_type fault_types[FAULT_KINDS];

/* How long a fault lasts */
unsigned int fault_ms(struct dice *dice);
bool breaks_have_fired(void);

/* Wait, with no fault in force, and now and then mend what an earlier one may have left. */
void mend_until(bool (*condition)(void), const char *otherwise);

#endif
