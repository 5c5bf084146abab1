// SPDX-License-Identifier: MIT
/* What ranks send to form a group: the input as one rank address, and as a table of them. */
#include "group/rank_addr.h"
#include "fuzz.h"

#define SIZE 280
#define OURS 2 /* the version */

enum {
	VERSION = 4,
	RANK = 8,
	RANKS = 12
};

static uint32_t version_of(const uint8_t *addr, size_t len)
{
	if (len < RANK || memcmp(addr, "WCRD", 4) != 0)
		return 0;
	if (get(addr + VERSION, 4) != OURS)
		return get(addr + VERSION, 4);
	return len == SIZE && get(addr + RANK, 4) < get(addr + RANKS, 4) ? OURS : 0;
}

static bool table_allowed(const uint8_t *addr, unsigned int ranks)
{
	for (unsigned int rank = 0; rank < ranks; rank++, addr += SIZE)
		if (version_of(addr, SIZE) != OURS || get(addr + RANK, 4) != rank ||
		    get(addr + RANKS, 4) != ranks)
			return false;
	return true;
}

bool try_input(const uint8_t *data, size_t len)
{
	unsigned int ranks = len / SIZE;
	struct weft ctx = {};
	int err;

	REQUIRE(weft_rank_addr_version((const void *)data, len) == version_of(data, len));
	if (!ranks)
		return false;
	err = weft_rank_addrs_check(&ctx, (const void *)data, ranks);
	REQUIRE(!err == table_allowed(data, ranks));
	REQUIRE(!err || (err < 0 && is_printable(weft_error(&ctx), WEFT_ERROR_SIZE)));
	return !err;
}

void make_seeds(void)
{
	uint8_t addrs[3][SIZE] = {};

	for (size_t ranks = 1; ranks <= COUNT(addrs); ranks++) {
		for (size_t rank = 0; rank < ranks; rank++) {
			put(addrs[rank], 4, RANK_ADDR_MAGIC);
			put(addrs[rank] + VERSION, 4, OURS);
			put(addrs[rank] + RANK, 4, rank);
			put(addrs[rank] + RANKS, 4, ranks);
		}
		seed(addrs, ranks * SIZE);
	}
}
