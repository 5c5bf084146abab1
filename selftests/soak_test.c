// SPDX-License-Identifier: GPL-2.0
/* Sizes and counts that take too long for every run */
#include "lib/churn.h"
#include "lib/fixture.h"

#define HUGE_LEN (GIB + 5 * MIB + 123)

ENDPOINT_TEST(region_above_a_gibibyte_is_written_and_read_whole)
{
	struct area area = new_area(HUGE_LEN);
	weft_handle remote;

	if (!pair_rank()) {
		offer(&area, 0, HUGE_LEN, WEFT_READ | WEFT_WRITE);
		pair_barrier();
		ASSERT_TRUE(has_pattern(area.data, HUGE_LEN, 1));
		fill(area.data, HUGE_LEN, 2);
		pair_barrier();
		return;
	}
	remote = take();
	fill(area.data, HUGE_LEN, 1);
	START(1, write, remote, 0, whole(&area));
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(1).len);
	pair_barrier();
	pair_barrier();
	START(2, read, remote, 0, whole(&area));
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data, HUGE_LEN, 2));
}

ENDPOINT_TEST(message_above_a_gibibyte_arrives_whole)
{
	uint8_t *data = map_memory(HUGE_LEN);

	if (pair_rank()) {
		fill(data, HUGE_LEN, 1);
		START(1, send, ep, weft_ptr(data, HUGE_LEN));
	} else {
		START(1, recv, ep, weft_ptr(data, HUGE_LEN));
	}
	ASSERT_EQ(HUGE_LEN, SUCCEEDS(1).len);
	ASSERT_TRUE(has_pattern(data, HUGE_LEN, 1));
}

NODE_TEST(long_registration_churn_leaves_nothing_behind)
{
	churn(scaled(300000, 10000));
}

NODE_TEST(long_context_churn_leaves_nothing_behind)
{
	long pages;

	drop_links();
	pages = pinned_pages();
	for (size_t round = 0; round < scaled(2000, 100); round++) {
		struct area area;

		ep = connect_from(round % 2);
		area = share(16 * PAGE, ALL_RIGHTS);
		exchange(ep, round * 997 % (64 * KIB));
		pair_barrier();
		/* Both ends go with this in flight, in whichever order. */
		START(1, write, area.remote, 0, whole(&area));
		renew_context();
		munmap(area.data, area.len);
		if (round % 100 == 99)
			drop_links();
	}
	drop_links();
	EVENTUALLY(pinned_bytes() == 0 && pinned_pages() <= pages);
}

TEST_HARNESS_MAIN
