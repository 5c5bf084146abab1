/* SPDX-License-Identifier: MIT */
#ifndef WEFT_GROUP_GROUP_H
#define WEFT_GROUP_GROUP_H

#include "group/rank_addr.h"

/* How long a rank still waits after giving up, to report or learn which rank is at fault */
#define GRACE_MS 1000

struct weft_group {
	struct weft *ctx;
	weft_handle handle; /* zero until the mesh is made, and after a shrink */
	weft_handle listener; /* the one in our rank address; open until a shrink succeeds */
	unsigned int rank;
	unsigned int size;
	struct rank_addr addr;
	struct rank_addr *addrs; /* by rank */

	/*
	 * A second listener, which accepts nothing. A shrink passes it on to the new
	 * group. So connecting to it shows whether a rank has moved to a new group, or has
	 * exited or left.
	 */
	weft_handle liveness;
	struct weft_blob liveness_blob;
	struct weft_blob *liveness_blobs; /* by rank */

	uint8_t *findings; /* by rank, from all attempts to shrink; see quorum.h */
	bool broke_by_departure; /* a rank exited or closed the group, before any link failed */
};

#pragma GCC visibility push(hidden)

void *weft_zalloc(struct weft *ctx, size_t count, size_t size);
/* Close *@handle unless it is zero, and keep the context's last failure. */
void weft_close_quietly(struct weft *ctx, weft_handle *handle);
/* Whether the other rank is gone or out of reach, as against a failure on this side. */
bool weft_peer_lost(const struct weft_status *status);
uint64_t weft_group_deadline(const struct weft *ctx);
/* Allocate a group of @size, with only our own rank address filled in. NULL on failure. */
struct weft_group *weft_group_begin(struct weft *ctx, unsigned int rank, unsigned int size);
/* As weft_group_begin(), for the survivors of @old. It shares @old's liveness listener. */
struct weft_group *weft_group_begin_rest(const struct weft_group *old);
/* Store @group in @result. If @err is set, free it instead; it may then be NULL. */
int weft_group_finish(struct weft *ctx, struct weft_group *group, int err,
		      struct weft_group **result);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_GROUP_H */
