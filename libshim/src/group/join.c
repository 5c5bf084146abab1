// SPDX-License-Identifier: MIT
/*
 * Joining a group takes two steps. First the ranks exchange their addresses, by the
 * bootstrap or by the application's all-gather. Then they connect in a full mesh.
 */
#include "connect/address.h"
#include "connect/key.h"
#include "group/bootstrap.h"
#include "group/group.h"
#include "group/mesh.h"
#include "launcher/launcher.h"

static struct weft_group *join_begin(struct weft *ctx, unsigned int rank, unsigned int size)
{
	if (size && size <= WEFT_MAX_RANKS && rank < size)
		return weft_group_begin(ctx, rank, size);
	weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
		       "cannot be rank %u in a group of size %u "
		       "(ranks count from zero, and the size is 1 to %u)",
		       rank, size, WEFT_MAX_RANKS);
	return NULL;
}

static int bootstrap(struct weft_group *group, const char *host_service, const struct weft_buf *key,
		     uint64_t deadline)
{
	struct weft_address addresses[MAX_ADDRESSES];
	int count = weft_key_check(group->ctx, key) ?:
			    weft_resolve_all(group->ctx, host_service, addresses, MAX_ADDRESSES);

	if (count < 0)
		return count;
	if (group->rank)
		return weft_bootstrap_member(group, addresses, count, key, deadline);
	return group->size > 1 ? weft_bootstrap_root(group, addresses[0].service, key, deadline) :
				 0;
}

static int join_at(struct weft *ctx, const char *host_service, const struct weft_buf *key,
		   unsigned int rank, unsigned int size, struct weft_group **group)
{
	uint64_t deadline = weft_group_deadline(ctx);
	struct weft_group *new = join_begin(ctx, rank, size);
	int err = ctx->status.error;

	if (new)
		err = bootstrap(new, host_service, key, deadline) ?: weft_mesh(new, deadline);
	return weft_group_finish(ctx, new, err, group);
}

static int join_job(struct weft *ctx, const struct weft_buf *key, struct weft_group **group)
{
	struct job job;
	int err = weft_find_job(ctx, &job);

	if (err)
		return weft_group_finish(ctx, NULL, err, group);
	return join_at(ctx, job.address, key, job.rank, job.size, group);
}

int weft_join_at(struct weft *ctx, const char *host_service, unsigned int rank, unsigned int size,
		 struct weft_group **group)
{
	return join_at(ctx, host_service, NULL, rank, size, group);
}

int weft_join_at_key(struct weft *ctx, const char *host_service, const void *key, size_t len,
		     unsigned int rank, unsigned int size, struct weft_group **group)
{
	struct weft_buf given = weft_ptr(key, len);

	return join_at(ctx, host_service, &given, rank, size, group);
}

int weft_join(struct weft *ctx, struct weft_group **group)
{
	return join_job(ctx, NULL, group);
}

int weft_join_key(struct weft *ctx, const void *key, size_t len, struct weft_group **group)
{
	struct weft_buf given = weft_ptr(key, len);

	return join_job(ctx, &given, group);
}

static int gather(struct weft_group *group, weft_all_gather_fn *all_gather, void *arg)
{
	struct weft *ctx = group->ctx;
	int err;

	if (!all_gather)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE, "the all-gather is NULL");
	err = all_gather(&group->addr, group->addrs, sizeof(group->addr), arg);
	if (err)
		return weft_fail_text(ctx, err < 0 ? err : -EIO, WEFT_OK,
				      "the application's all-gather failed, returning %d", err);
	err = weft_rank_addrs_check(ctx, group->addrs, group->size);
	if (!err && memcmp(&group->addrs[group->rank], &group->addr, sizeof(group->addr)) != 0)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				      "the all-gather gave rank %u an address that is not its own "
				      "(give each rank once)",
				      group->rank);
	return err;
}

int weft_join_by(struct weft *ctx, weft_all_gather_fn *all_gather, void *arg, unsigned int rank,
		 unsigned int size, struct weft_group **group)
{
	uint64_t deadline = weft_group_deadline(ctx);
	struct weft_group *new = join_begin(ctx, rank, size);
	int err = ctx->status.error;

	if (new)
		err = gather(new, all_gather, arg) ?: weft_mesh(new, deadline);
	return weft_group_finish(ctx, new, err, group);
}
