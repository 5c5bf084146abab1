/* SPDX-License-Identifier: GPL-2.0 */
/* A lease that the module lends to the peer. */
#ifndef WIRE_LEASES_H
#define WIRE_LEASES_H

#include "sides.h"

#define LEASE_ID 0xbeef0001
/* Less than a page, so one MR, and a whole page of the quota */
#define LEASE_LENGTH 4000
#define LEASE_ALIGNMENT (64 * KIB)
#define LEASE_QUOTA (4 * PAGE)
/* Outlasts any test */
#define MOST_MS 1000000

uint64_t module_lends(void);
struct rkey peer_leases(void);

#endif
