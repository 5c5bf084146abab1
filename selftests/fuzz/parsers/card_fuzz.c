// SPDX-License-Identifier: MIT
/* What ranks send to form a group: the input as one card, and as a table of them. */
#include "group/rank_addr.h"
#include "fuzz.h"

#define SIZE 280
#define OURS 2 /* the version */

enum {
	VERSION = 4,
	RANK = 8,
	RANKS = 12
};

static uint32_t version_of(const uint8_t *card, size_t len)
{
	if (len < RANK || memcmp(card, "WCRD", 4) != 0)
		return 0;
	if (get(card + VERSION, 4) != OURS)
		return get(card + VERSION, 4);
	return len == SIZE && get(card + RANK, 4) < get(card + RANKS, 4) ? OURS : 0;
}

static bool table_allowed(const uint8_t *card, unsigned int ranks)
{
	for (unsigned int rank = 0; rank < ranks; rank++, card += SIZE)
		if (version_of(card, SIZE) != OURS || get(card + RANK, 4) != rank ||
		    get(card + RANKS, 4) != ranks)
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
	uint8_t cards[3][SIZE] = {};

	for (size_t ranks = 1; ranks <= COUNT(cards); ranks++) {
		for (size_t rank = 0; rank < ranks; rank++) {
			put(cards[rank], 4, RANK_ADDR_MAGIC);
			put(cards[rank] + VERSION, 4, OURS);
			put(cards[rank] + RANK, 4, rank);
			put(cards[rank] + RANKS, 4, ranks);
		}
		seed(cards, ranks * SIZE);
	}
}
