// SPDX-License-Identifier: MIT
/* Groups. Forming one is refused so far. */
#include "group.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int weft_join(struct weft *ctx, struct weft_group **group)
{
	return weft_fail_text(ctx, -ENOSYS, WEFT_OK, "this libweft cannot form groups");
}

int weft_join_at(struct weft *ctx, const char *host_service, unsigned int rank, unsigned int size,
		 struct weft_group **group)
{
	return weft_join(ctx, group);
}

int weft_join_by(struct weft *ctx, weft_all_gather_fn *all_gather, void *arg, unsigned int rank,
		 unsigned int size, struct weft_group **group)
{
	return weft_join(ctx, group);
}

int weft_split(struct weft_group *group, int color, int key, struct weft_group **part)
{
	return weft_join(group->ctx, part);
}

int weft_shrink(struct weft_group *group, struct weft_group **rest)
{
	return weft_join(group->ctx, rest);
}

void weft_leave(struct weft_group *group)
{
}

unsigned int weft_rank(const struct weft_group *group)
{
	return group->rank;
}

unsigned int weft_size(const struct weft_group *group)
{
	return group->size;
}

int weft_parent_rank(const struct weft_group *group, unsigned int rank)
{
	return rank < group->size ? (int)rank : -EINVAL;
}

weft_handle weft_group_handle(const struct weft_group *group)
{
	return group->handle;
}
