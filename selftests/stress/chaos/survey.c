// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>

#include "survey.h"

struct survey {
	unsigned int links, whole_links;
	uint64_t lost;
};

static struct weft_stats_arg before_first(enum weft_scope scope, unsigned int link)
{
	return (struct weft_stats_arg){
		.arg = { .size = sizeof(struct weft_stats_arg), .flags = WEFT_STATS_NEXT },
		.scope = scope,
		.link = link,
	};
}

static bool advance(struct weft_stats_arg *info)
{
	int err = weft_query_stats(ctx, info);

	return err != -ENOENT && !OK(err);
}

static void print_rail(const struct weft_stats_arg *rail)
{
	const struct weft_rail_stats *stats = &rail->rail_stats;
	char source[INET6_ADDRSTRLEN], peer[INET6_ADDRSTRLEN];
	const char *state = stats->state == WEFT_RAIL_SILENT ? "silent" : "down";

	SAY("  link %u, rail %u, %s to %s on '%s': %s, lost %llu times, %llu bytes, window %llu, "
	    "%llu bytes/s, delay %llu ns",
	    rail->link, rail->rail, inet_ntop(AF_INET6, stats->source, source, sizeof(source)),
	    inet_ntop(AF_INET6, rail->peer.ip, peer, sizeof(peer)), rail->device,
	    stats->state == WEFT_RAIL_UP ? "up" : state, stats->faults, stats->bytes, stats->window,
	    stats->bandwidth, stats->delay);
}

static struct survey survey(bool print)
{
	struct weft_stats_arg link = before_first(WEFT_SCOPE_LINK, 0);
	struct survey found = {};

	while (advance(&link)) {
		struct weft_stats_arg rail = before_first(WEFT_SCOPE_RAIL, link.link);
		unsigned int up = 0;

		while (advance(&rail)) {
			up += rail.rail_stats.state == WEFT_RAIL_UP;
			found.lost += rail.rail_stats.faults;
			if (print)
				print_rail(&rail);
		}
		found.links++;
		found.whole_links += up >= RAILS;
	}
	return found;
}

bool rails_are_up(void)
{
	struct survey found = survey(false);

	return found.links >= NODES - 1 && found.whole_links == found.links;
}

uint64_t rails_lost(void)
{
	return survey(false).lost;
}

void rails_report(void)
{
	if (!atomic_exchange(&board->rails_reported, true))
		SAY("  this node has %u links", survey(true).links);
}
