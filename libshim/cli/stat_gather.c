// SPDX-License-Identifier: MIT
/* Reading the statistics of all that the caller may see. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "stat.h"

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
	struct in6_addr ip;

	*row = (struct stat_row){ .info = *info };
	memcpy(row->command, info->command, sizeof(info->command));
	memcpy(&ip, info->peer.ip, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		inet_ntop(AF_INET, &ip.s6_addr[12], row->peer, sizeof(row->peer));
	else
		inet_ntop(AF_INET6, &ip, row->peer, sizeof(row->peer));
}

/* False if it is not there: it may have ended a moment ago, or be someone else's. */
static bool query(struct weft *ctx, struct weft_stats_arg *info)
{
	int err = weft_query_stats(ctx, info);

	if (err && err != -ENOENT)
		die("cannot read the statistics: %s", weft_error(ctx));
	return !err;
}

/* The endpoints of @context, the contexts but for that one, or the links */
static struct stat_list *list_all(struct weft *ctx, enum weft_scope scope, uint32_t context)
{
	struct stat_list *list = resize(NULL, 0, 1);
	struct weft_stats_arg info = {};

	for (;;) {
		info = (struct weft_stats_arg){
			.arg.flags = WEFT_STATS_NEXT,
			.scope = scope,
			.context = scope == WEFT_SCOPE_CONTEXT ? info.context : context,
			.endpoint = scope == WEFT_SCOPE_ENDPOINT ? info.endpoint : 0,
			.link = scope == WEFT_SCOPE_LINK ? info.link : 0,
		};
		if (!query(ctx, &info))
			return list;
		if (scope == WEFT_SCOPE_CONTEXT && info.context == context)
			continue;
		if (list->count == list->room)
			list = resize(list, list->count, 2 * list->room);
		fill_row(&list->rows[list->count++], &info);
	}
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
	contexts = list_all(ctx, WEFT_SCOPE_CONTEXT, own.context);
	qsort(contexts->rows, contexts->count, sizeof(contexts->rows[0]), by_process);
	for (struct stat_row *row = contexts->rows; row < contexts->rows + contexts->count; row++)
		row->endpoints = list_all(ctx, WEFT_SCOPE_ENDPOINT, row->info.context);
	snapshot->contexts = contexts;
	snapshot->links = list_all(ctx, WEFT_SCOPE_LINK, 0);
}

void snapshot_free(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->contexts->count; i++)
		free(snapshot->contexts->rows[i].endpoints);
	free(snapshot->contexts);
	free(snapshot->links);
}
