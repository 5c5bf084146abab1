/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CHAOS_COLLECTIVE_H
#define CHAOS_COLLECTIVE_H

/* All ranks: make the task that runs collectives on the group. */
void collectives_start(void);

#endif
