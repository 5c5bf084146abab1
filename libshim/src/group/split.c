// SPDX-License-Identifier: MIT
/* Sub-groups: an all-gather of the old group stands in for the meeting. */
#include <stdlib.h>

#include "core/call.h"
#include "group/group.h"
#include "group/mesh.h"

struct choice {
	__le32 color;
	__le32 key;
	struct card card;
};

static int choice_compare(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;
	int32_t key_a = le32toh(a->key), key_b = le32toh(b->key);

	if (key_a != key_b)
		return key_a < key_b ? -1 : 1;
	return le32toh(a->card.rank) < le32toh(b->card.rank) ? -1 : 1;
}

static void pick_members(struct weft_group *part, struct choice *choices, unsigned int count,
			 int color)
{
	qsort(choices, count, sizeof(*choices), choice_compare);
	part->size = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (choices[i].color != htole32(color))
			continue;
		if (choices[i].card.rank == part->card.rank)
			part->rank = part->size;
		part->cards[part->size++] = choices[i].card;
	}
}

/* @part is NULL for a rank that only takes part in the all-gather. */
static int split(struct weft_group *group, struct weft_group *part, int color, int key)
{
	struct choice *choices = weft_zalloc(group->ctx, group->size, sizeof(*choices));
	struct choice ours = { .color = htole32(color), .key = htole32(key) };
	uint64_t deadline = weft_group_deadline(group->ctx);
	struct weft_sqe sqe = { .deadline = deadline };
	int err;

	if (!choices)
		return -ENOMEM;
	if (part)
		ours.card = part->card;
	weft_prep_all_gather(&sqe, group->handle, weft_ptr(&ours, sizeof(ours)),
			     weft_ptr(choices, group->size * sizeof(*choices)), WEFT_U8);
	err = weft_call(group->ctx, &sqe);
	if (!err && part)
		pick_members(part, choices, group->size, color);
	free(choices);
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
