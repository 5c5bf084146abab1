/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's statistics say of this node's rails. */
#ifndef CHAOS_SURVEY_H
#define CHAOS_SURVEY_H

#include "chaos.h"

/* There is a link to each other node, and every link has all its rails. */
bool rails_are_up(void);
uint64_t rails_lost(void);
/* Prints them, unless another process of the node has. */
void rails_report(void);

#endif
