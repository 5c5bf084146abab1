/* SPDX-License-Identifier: GPL-2.0 */
/* What runs while an allocation fails. Mostly side 1 acts on side 0. */
#ifndef SWEEP_SCENARIOS_H
#define SWEEP_SCENARIOS_H

#include "lib/client.h"

#define MAX_STEPS 3

/* Returns false if a request has failed for a sensible reason. Any other surprise ends the test. */
typedef bool step_fn(void);

struct scenario {
	const char *name;
	/* Both sides run these, and no allocation fails. @reset comes only before a new trial. */
	void (*reset)(void);
	void (*prepare)(void);
	/* What either side does, if anything. They meet after each, and stop at a failure. */
	step_fn *steps[MAX_STEPS][2];
	/* About how many allocations a side makes. It only guides the sample. */
	unsigned int span;
	bool takes_pages;
	bool side_0_alone;
};

/* Each list ends with one that has no name. */
extern const struct scenario setup_scenarios[], link_scenarios[], traffic_scenarios[];

/* Close whatever the other side may be waiting on. */
void hang_up(void);

#endif
