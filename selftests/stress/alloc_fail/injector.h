/* SPDX-License-Identifier: GPL-2.0 */
/* Failing one allocation that the module makes or causes, whichever task it runs in */
#ifndef SWEEP_INJECTOR_H
#define SWEEP_INJECTOR_H

#include <stdbool.h>

enum allocator {
	SLAB,
	PAGES,
};

/* Logs its undo. */
void injector_open(void);
/* Fail the @nth from now on, counting from 1. Pages count one each. */
void injector_arm(enum allocator allocator, unsigned int nth);
/* Returns whether one has failed. */
bool injector_disarm(enum allocator allocator);
/* After the @nth has failed: the next that may be another allocation */
unsigned int injector_next(enum allocator allocator, unsigned int nth);

#endif
