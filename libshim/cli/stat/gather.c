// SPDX-License-Identifier: MIT
/* Reading the statistics of all that the caller may see. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "stat/stat.h"
#include "util/parse.h"

static struct stat_list *resize(struct stat_list *list, size_t count, size_t room)
{
	list = realloc(list, sizeof(*list) + room * sizeof(list->rows[0]));
	if (!list)
		die("out of memory");
	list->count = count;
	list->room = room;
	return list;
}

static void fill_row(struct stat_row *row, const struct weft_stats_arg *info)
{
	*row = (struct stat_row){ .info = *info };
	memcpy(row->command, info->command, sizeof(info->command));
	weft_format_ip(row->peer, info->peer.ip);
	weft_format_ip(row->source, info->rail_stats.source);
}

/* False if it is not there: it may have ended a moment ago, or be someone else's. */
static bool query(struct weft *ctx, struct weft_stats_arg *info)
{
	int err = weft_query_stats(ctx, info);

	if (err && err != -ENOENT)
		die("cannot read the statistics: %s", weft_error(ctx));
	return !err;
}

/* All in the scope of @info, within the context or link that it names, but for context @own */
static struct stat_list *list_all(struct weft *ctx, struct weft_stats_arg info, uint32_t own)
{
	struct stat_list *list = resize(NULL, 0, 1);

	info.arg.flags = WEFT_STATS_NEXT;
	while (query(ctx, &info)) {
		if (info.scope == WEFT_SCOPE_CONTEXT && info.context == own)
			continue;
		if (list->count == list->room)
			list = resize(list, list->count, 2 * list->room);
		fill_row(&list->rows[list->count++], &info);
	}
	return list;
}

static struct stat_list *list_with_parts(struct weft *ctx, enum weft_scope scope,
					 enum weft_scope of_parts, uint32_t own)
{
	struct stat_list *list = list_all(ctx, (struct weft_stats_arg){ .scope = scope }, own);

	for (struct stat_row *row = list->rows; row < list->rows + list->count; row++) {
		const struct weft_stats_arg parts = {
			.scope = of_parts,
			.context = row->info.context,
			.link = row->info.link,
		};

		row->parts = list_all(ctx, parts, own);
	}
	return list;
}

static void free_with_parts(struct stat_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->rows[i].parts);
	free(list);
}

static int compare(uint32_t left, uint32_t right)
{
	return (left > right) - (left < right);
}

static int by_process(const void *a, const void *b)
{
	const struct weft_stats_arg *left = &((const struct stat_row *)a)->info;
	const struct weft_stats_arg *right = &((const struct stat_row *)b)->info;

	if (left->pid != right->pid)
		return compare(left->pid, right->pid);
	return compare(left->uid, right->uid) ?: compare(left->context, right->context);
}

void snapshot_take(struct weft *ctx, struct snapshot *snapshot)
{
	struct weft_stats_arg own = { .scope = WEFT_SCOPE_CONTEXT };
	struct stat_list *contexts;

	query(ctx, &own);
	contexts = list_with_parts(ctx, WEFT_SCOPE_CONTEXT, WEFT_SCOPE_ENDPOINT, own.context);
	qsort(contexts->rows, contexts->count, sizeof(contexts->rows[0]), by_process);
	snapshot->contexts = contexts;
	snapshot->links = list_with_parts(ctx, WEFT_SCOPE_LINK, WEFT_SCOPE_RAIL, own.context);
}

void snapshot_free(struct snapshot *snapshot)
{
	free_with_parts(snapshot->contexts);
	free_with_parts(snapshot->links);
}
