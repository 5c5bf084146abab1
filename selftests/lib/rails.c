// SPDX-License-Identifier: GPL-2.0
#include "rails.h"
#include "node.h"

struct weft_stats_arg describe_endpoint(weft_handle endpoint)
{
	struct weft_stats_arg info = { .scope = WEFT_SCOPE_CONTEXT };

	OK(weft_query_stats(ctx, &info));
	info = (struct weft_stats_arg){ .scope = WEFT_SCOPE_ENDPOINT,
					.context = info.context,
					.endpoint = endpoint };
	OK(weft_query_stats(ctx, &info));
	return info;
}

/* Step to the next link, or to the link's next rail. Returns false after the last. */
static bool next(struct weft_stats_arg *info, enum weft_scope scope)
{
	int err;

	info->arg.flags = WEFT_STATS_NEXT;
	info->scope = scope;
	err = weft_query_stats(ctx, info);
	return err != -ENOENT && !OK(err);
}

unsigned int rails_up(weft_handle endpoint)
{
	struct weft_stats_arg rail = { .link = describe_endpoint(endpoint).link };
	unsigned int count = 0;

	while (next(&rail, WEFT_SCOPE_RAIL))
		count += rail.rail_stats.state == WEFT_RAIL_UP;
	return count;
}

static uint64_t link_faults(uint32_t link)
{
	struct weft_stats_arg rail = { .link = link };
	uint64_t faults = 0;

	while (next(&rail, WEFT_SCOPE_RAIL))
		faults += rail.rail_stats.faults;
	return faults;
}

uint64_t rail_faults(weft_handle endpoint)
{
	return link_faults(describe_endpoint(endpoint).link);
}

struct weft_rail_stats rail_on(weft_handle endpoint, unsigned int port)
{
	struct weft_stats_arg rail = { .link = describe_endpoint(endpoint).link };

	while (next(&rail, WEFT_SCOPE_RAIL)) {
		if (rail.rail_stats.state == WEFT_RAIL_UP && !strcmp(rail.device, device_on(port)))
			return rail.rail_stats;
	}
	return (struct weft_rail_stats){ 0 };
}

uint64_t setbacks(void)
{
	struct weft_stats_arg link = { 0 };
	uint64_t count = 0;

	while (next(&link, WEFT_SCOPE_LINK))
		count += link.stats.retries + link_faults(link.link);
	return count;
}
