// SPDX-License-Identifier: GPL-2.0
#include "leases.h"

uint64_t module_lends(void)
{
	uint64_t in_use;

	OK(weft_lend(ctx, LEASE_QUOTA, MOST_MS, &in_use));
	return in_use;
}

struct rkey peer_leases(void)
{
	uint8_t data[LEASE_LENGTH];
	struct rkey_table table;

	PUT(far, ALLOC, .alloc = { LEASE_ID, 0, LEASE_LENGTH, LEASE_ALIGNMENT });
	grant_take(far, LEASE_ID, &table);
	REQUIRE_EQ(LEASE_LENGTH, table.length);
	REQUIRE_EQ(ALL_RIGHTS, table.rights);
	REQUIRE_EQ(0, table.head);
	memory_read(peer, 0, table.rkey[0], data, sizeof(data));
	REQUIRE(all_zero(data, sizeof(data)));
	return table.rkey[0];
}
