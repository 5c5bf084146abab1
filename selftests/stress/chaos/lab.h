/* SPDX-License-Identifier: GPL-2.0 */
/* What vmctl does, without starting a process. It owes nothing to the network. */
#ifndef CHAOS_LAB_H
#define CHAOS_LAB_H

#include "chaos.h"

/* Once on a node. While it is open, vmctl cannot be used. */
void lab_open(void);
/* Ask, and wait until it is done. */
PRINTF(1) void lab_do(const char *format, ...);

/* For a barrier at which there is more to do than wait */
void lab_enter_barrier(void);
bool lab_has_answered(int timeout_ms);

#endif
