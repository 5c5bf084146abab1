// SPDX-License-Identifier: MIT
/* Allocating and freeing a group. */
#include <stdlib.h>

#include "core/call.h"
#include "group/group.h"

#define DEFAULT_TIMEOUT_MS (5 * 60 * 1000)

void *weft_zalloc(struct weft *ctx, size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		weft_fail(ctx, -ENOMEM, WEFT_R_NO_MEMORY, 0, 0, 0);
	return memory;
}

void weft_close_quietly(struct weft *ctx, weft_handle *handle)
{
	struct weft before = *ctx;

	if (*handle && weft_close(ctx, *handle))
		weft_restore_failure(ctx, &before);
	*handle = 0;
}

bool weft_peer_lost(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_UNREACHABLE:
	case WEFT_R_CONNECT_TIMEOUT:
	case WEFT_R_NO_LISTENER:
	case WEFT_R_NO_SERVICE:
	case WEFT_R_NO_ADDRESS:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_PEER_EXITED:
	case WEFT_R_PEER_CANCELLED:
	case WEFT_R_PEER_TIMEOUT:
	case WEFT_R_DISCONNECTED:
	case WEFT_R_QP_ERROR:
	case WEFT_R_PEER_RESTARTED:
	case WEFT_R_WC ... WEFT_R_WC_LAST:
		return true;
	default:
		return false;
	}
}

uint64_t weft_group_deadline(const struct weft *ctx)
{
	return weft_deadline(ctx->timeout_ms < 0 ? DEFAULT_TIMEOUT_MS : ctx->timeout_ms);
}

static struct weft_group *group_alloc(struct weft *ctx, unsigned int rank, unsigned int size)
{
	/* Without room on the ring, the listener could not be closed again. */
	struct weft_group *group = weft_make_room(ctx) ? NULL : weft_zalloc(ctx, 1, sizeof(*group));

	if (!group)
		return NULL;
	*group = (struct weft_group){ .ctx = ctx, .rank = rank, .size = size };
	group->addrs = weft_zalloc(ctx, size, sizeof(*group->addrs));
	group->liveness_blobs = weft_zalloc(ctx, size, sizeof(*group->liveness_blobs));
	group->findings = weft_zalloc(ctx, size, sizeof(*group->findings));
	if (!group->addrs || !group->liveness_blobs || !group->findings ||
	    weft_rank_addr_make(ctx, rank, size, &group->addr, &group->listener)) {
		weft_leave(group);
		return NULL;
	}
	group->addrs[rank] = group->addr;
	return group;
}

struct weft_group *weft_group_begin(struct weft *ctx, unsigned int rank, unsigned int size)
{
	struct weft_group *group = group_alloc(ctx, rank, size);
	struct rank_addr addr;

	if (!group)
		return NULL;
	if (weft_rank_addr_make(ctx, rank, size, &addr, &group->liveness)) {
		weft_leave(group);
		return NULL;
	}
	group->liveness_blob = addr.blob;
	return group;
}

struct weft_group *weft_group_begin_rest(const struct weft_group *old)
{
	struct weft_group *rest = group_alloc(old->ctx, old->rank, old->size);

	if (rest)
		rest->liveness_blob = old->liveness_blob;
	return rest;
}

int weft_group_finish(struct weft *ctx, struct weft_group *group, int err,
		      struct weft_group **result)
{
	put_result(result, err ? NULL : group);
	if (err || !result)
		weft_leave(group);
	if (err)
		weft_fail_call(ctx);
	return err;
}

void weft_leave(struct weft_group *group)
{
	if (!group)
		return;
	/* Close this first, or for a moment the rank would seem to have moved to a new group. */
	weft_close_quietly(group->ctx, &group->liveness);
	weft_close_quietly(group->ctx, &group->listener);
	weft_close_quietly(group->ctx, &group->handle);
	free(group->findings);
	free(group->liveness_blobs);
	free(group->addrs);
	free(group);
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
	if (rank >= group->size)
		return weft_fail(group->ctx, -EINVAL, WEFT_R_VALUE, rank, 0, group->size - 1);
	return le32toh(group->addrs[rank].rank);
}

weft_handle weft_group_handle(const struct weft_group *group)
{
	return group->handle;
}
