/* SPDX-License-Identifier: MIT */
#ifndef WEFT_CLI_STAT_H
#define WEFT_CLI_STAT_H

#include <arpa/inet.h>
#include <stdio.h>

#include "common/cli.h"

/* A context, an endpoint, a link or a rail, with its texts ready to be escaped */
struct stat_row {
	struct weft_stats_arg info;
	char command[sizeof(((struct weft_stats_arg *)0)->command) + 1];
	char peer[INET6_ADDRSTRLEN];
	char source[INET6_ADDRSTRLEN]; /* of a rail */
	struct stat_list *parts; /* a context's endpoints, or a link's rails */
};

struct stat_list {
	size_t count;
	size_t room;
	struct stat_row rows[];
};

struct snapshot {
	struct stat_list *contexts; /* those of one process are adjacent */
	struct stat_list *links;
};

static inline bool starts_process(const struct stat_list *contexts, size_t index)
{
	const struct stat_row *row = &contexts->rows[index];

	return !index || row[-1].info.pid != row->info.pid || row[-1].info.uid != row->info.uid;
}

static inline const char *rail_state_name(uint32_t state)
{
	static const char *const names[] = {
		[WEFT_RAIL_DOWN] = "down",
		[WEFT_RAIL_SILENT] = "silent",
		[WEFT_RAIL_UP] = "up",
	};

	return state && state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

/* gather.c */
void snapshot_take(struct weft *ctx, struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* table.c and json.c */
void stat_print_table(FILE *out, const struct snapshot *snapshot);
void stat_print_json(const struct snapshot *snapshot);

#endif /* WEFT_CLI_STAT_H */
