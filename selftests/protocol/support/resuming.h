/* SPDX-License-Identifier: GPL-2.0 */
/* The steps by which the peer resumes its link. */
#ifndef WIRE_RESUMING_H
#define WIRE_RESUMING_H

#include "sides.h"

#define UNKNOWN_CONN 1000

/* Returns the number of the connection that it dropped. */
uint32_t peer_reconnects(void);
/* Repeats what is unacknowledged, and waits for the module to ask about the @old connection. */
void peer_catches_up(uint32_t old);
void peer_completes_resume(uint32_t old);
void peer_resumes(void);

#endif
