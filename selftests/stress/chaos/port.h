/* SPDX-License-Identifier: GPL-2.0 */
/* This node's interface on each rail, and its rxe device. */
#ifndef CHAOS_PORT_H
#define CHAOS_PORT_H

#include "chaos.h"

#define ALL_RAILS ((1U << RAILS) - 1)

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @rail */
#define for_each_rail(rail, set)                          \
	for (unsigned int rail = 0; rail < RAILS; rail++) \
		if ((set) >> rail & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

const char *port_name(unsigned int rail);
/* Before any traffic */
void port_prepare(unsigned int rail);
void port_set_up(unsigned int rail, bool up);
void port_delete_device(unsigned int rail);
/* Have "weft setup" add the device, or replace one that can no longer connect. */
void port_mend(unsigned int rail);

#endif
