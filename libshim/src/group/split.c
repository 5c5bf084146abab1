// SPDX-License-Identifier: MIT
/* Splitting a group. An all-gather on the old group takes the place of the bootstrap. */
#include <stdlib.h>

#include "core/call.h"
#include "group/group.h"
#include "group/mesh.h"

struct split_entry {
	__le32 color;
	__le32 key;
	struct rank_addr addr;
};

static int entry_compare(const void *left, const void *right)
{
	const struct split_entry *a = left, *b = right;
	int32_t key_a = le32toh(a->key), key_b = le32toh(b->key);

	if (key_a != key_b)
		return key_a < key_b ? -1 : 1;
	return le32toh(a->addr.rank) < le32toh(b->addr.rank) ? -1 : 1;
}

static void pick_members(struct weft_group *part, struct split_entry *entries, unsigned int count,
			 int color)
{
	qsort(entries, count, sizeof(*entries), entry_compare);
	part->size = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (entries[i].color != htole32(color))
			continue;
		if (entries[i].addr.rank == part->addr.rank)
			part->rank = part->size;
		part->addrs[part->size++] = entries[i].addr;
	}
}

/* @part is NULL for a rank that only takes part in the all-gather. */
static int split(struct weft_group *group, struct weft_group *part, int color, int key)
{
	struct split_entry *entries = weft_zalloc(group->ctx, group->size, sizeof(*entries));
	struct split_entry ours = { .color = htole32(color), .key = htole32(key) };
	uint64_t deadline = weft_group_deadline(group->ctx);
	struct weft_sqe sqe = { .deadline = deadline };
	int err;

	if (!entries)
		return -ENOMEM;
	if (part)
		ours.addr = part->addr;
	weft_prep_all_gather(&sqe, group->handle, weft_ptr(&ours, sizeof(ours)),
			     weft_ptr(entries, group->size * sizeof(*entries)), WEFT_U8);
	err = weft_call(group->ctx, &sqe);
	if (!err && part)
		pick_members(part, entries, group->size, color);
	free(entries);
	return err || !part ? err : weft_mesh(part, deadline);
}

int weft_split(struct weft_group *group, int color, int key, struct weft_group **part)
{
	struct weft *ctx = group->ctx;
	struct weft_group *new = NULL;
	int err = 0;

	if (color < WEFT_NO_COLOR) {
		err = weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				     "the colour %d is negative (give WEFT_NO_COLOR for no group)",
				     color);
	} else if (color != WEFT_NO_COLOR) {
		new = weft_group_begin(ctx, group->rank, group->size);
		err = new ? 0 : ctx->status.error;
	}
	return weft_group_finish(ctx, new, err ?: split(group, new, color, key), part);
}
