// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>

#include "churn.h"
#include "client.h"
#include "node.h"
#include "pair.h"

#define POOL_SIZE (4 * MIB)
#define IMPORT_EVERY 50

static unsigned int count_mappings(void)
{
	int fd = open("/proc/self/maps", O_RDONLY);
	unsigned int lines = 0;
	char text[256];
	ssize_t n;

	MUST(fd >= 0);
	while ((n = read(fd, text, sizeof(text))) > 0)
		while (n--)
			lines += text[n] == '\n';
	close(fd);
	return lines;
}

/* The grant goes either before or after its remote. */
static void use_and_revoke(struct area *area, bool release_first)
{
	weft_handle remote;

	offer(area, 0, area->len, ALL_RIGHTS);
	remote = take();
	OK(weft_write(ctx, remote, area->len - 1, weft_in(area->region, 0, 1)));
	if (release_first)
		OK(weft_close(ctx, remote));
	pair_barrier();
	OK(weft_revoke(ctx, area->grant));
	if (!release_first)
		OK(weft_close(ctx, remote));
}

static void cycle(uint8_t *pool, unsigned int number)
{
	/* Mostly a few pages, and now and then more than one key covers */
	size_t most = number % (10 * IMPORT_EVERY) ? 16 * PAGE : POOL_SIZE - MIB;
	size_t mixed = (number + 1) * 2654435761UL;
	struct area area = { .len = mixed % most + 1 };

	OK(weft_register(ctx, pool + mixed % MIB, area.len, ALL_RIGHTS, &area.region));
	if (number % IMPORT_EVERY) {
		OK(weft_grant(ctx, area.region, area.len / 3, area.len - area.len / 3,
			      1 + number % ALL_RIGHTS, &area.grant, &area.token));
		OK(weft_revoke(ctx, area.grant));
	} else {
		use_and_revoke(&area, number / IMPORT_EVERY % 2);
	}
	OK(weft_close(ctx, area.region));
}

void churn(unsigned int cycles)
{
	uint8_t *pool = map_memory(POOL_SIZE);
	unsigned int mappings;
	long pages, keys;

	/* This also lets earlier tests' pages go, which could hide a leak. */
	drop_links();
	pages = pinned_pages();
	ep = connect_pair();
	cycle(pool, 0);
	keys = device_objects("mr");
	mappings = count_mappings();

	for (unsigned int number = 1; number <= cycles; number++)
		cycle(pool, number);

	MUST(pinned_bytes() == 0);
	MUST(count_mappings() == mappings);
	EVENTUALLY(pinned_pages() <= pages);
	/* While the link is up, for its end would take leaked keys along */
	EVENTUALLY(device_objects("mr") <= keys);
	pair_barrier();
	OK(weft_close(ctx, ep));
	drop_links();
}
