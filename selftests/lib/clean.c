// SPDX-License-Identifier: GPL-2.0
#include "clean.h"
#include "client.h"
#include "node.h"
#include "pair.h"

long clean_pages;

void start_clean(void)
{
	drop_links();
	clean_pages = pinned_pages();
}

void connect_with_short_timeout(void)
{
	start_clean();
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	ep = connect_pair();
	pair_barrier();
	undo_last();
}

void check_clean(void)
{
	if (stray_completion())
		FAIL("a completion is unread");
	pair_barrier();
	renew_context();
	drop_links();
	EVENTUALLY(pinned_bytes() == 0 && pinned_pages() <= clean_pages);
}

void end_clean(void)
{
	check_clean();
	ep = connect_pair();
	exchange(ep, 64 * KIB);
}
