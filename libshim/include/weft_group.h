/* SPDX-License-Identifier: MIT */
/**
 * DOC: Groups and collectives
 *
 * All ranks of a group make the same collectives in the same order. Each is one
 * request, which the module carries out with no help from the process.
 *
 * A buffer is one pointer or one part of a region, aligned to its elements. Its
 * length gives the count. Where only the root has a buffer, the others' is
 * ignored. To work in place, give the same buffer twice. If one buffer is N
 * blocks long, give this rank's block of it as the other.
 *
 * Each collective has a weft_prep_*() twin, which takes an entry and the group's
 * handle in place of the group. weft_error() of the context explains a failure.
 */
#ifndef WEFT_GROUP_H
#define WEFT_GROUP_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/* As a colour: be in no new group. */
#define WEFT_NO_COLOR (-1)

struct weft_group;

/* Gives every rank the @size bytes of each, in order of rank. Returns zero or a negative errno. */
typedef int(weft_all_gather_fn)(const void *mine, void *all, size_t size, void *arg);

/**
 * weft_join() - form a group with the other processes of a job
 * @ctx: the context
 * @group: receives the group
 *
 * Finds rank, size and the first rank's address in the variables of torchrun,
 * mpirun or srun, and goes on as weft_join_at(). The service is named after the
 * job and its attempt. If nothing tells the job from others, the call fails with
 * -EINVAL: set WEFT_JOB to a name of the job's own, on all ranks.
 *
 * Return: zero or a negative errno.
 */
int weft_join(struct weft *ctx, struct weft_group **group);

/**
 * weft_join_at() - form a group, with a bootstrap at a service of rank zero
 * @ctx: the context
 * @host_service: as for weft_resolve(); rank zero listens there during the call
 * @rank: the caller's rank, from zero
 * @size: the number of ranks, up to %WEFT_MAX_RANKS
 * @group: receives the group
 *
 * Ranks may start in any order. It waits for the context's timeout, or for five
 * minutes if there is none. It succeeds only if all ranks are connected to all.
 *
 * Return: zero, -ETIMEDOUT with %WEFT_R_RANKS_MISSING, or another negative errno.
 */
int weft_join_at(struct weft *ctx, const char *host_service, unsigned int rank, unsigned int size,
		 struct weft_group **group);

/**
 * weft_join_key() - weft_join(), among ranks that have a key
 * @ctx: the context
 * @key: as for weft_join_at_key()
 * @len: 1 to %WEFT_MAX_KEY_SIZE
 * @group: receives the group
 *
 * Return: as weft_join_at_key().
 */
int weft_join_key(struct weft *ctx, const void *key, size_t len, struct weft_group **group);

/**
 * weft_join_at_key() - weft_join_at(), among ranks that have a key
 * @ctx: the context
 * @host_service: as for weft_join_at()
 * @key: any bytes, in place of those of the context's key file
 * @len: 1 to %WEFT_MAX_KEY_SIZE
 * @rank: the caller's rank, from zero
 * @size: the number of ranks, up to %WEFT_MAX_RANKS
 * @group: receives the group
 *
 * A rank whose key is not that of rank zero fails at once, and can call again.
 * The others notice nothing.
 *
 * Return: as weft_join_at() or weft_connect_key().
 */
int weft_join_at_key(struct weft *ctx, const char *host_service, const void *key, size_t len,
		     unsigned int rank, unsigned int size, struct weft_group **group);

/**
 * weft_join_by() - form a group, with the application's all-gather as the bootstrap
 * @ctx: the context
 * @all_gather: called once
 * @arg: for @all_gather
 * @rank: the caller's rank, from zero
 * @size: the number of ranks, up to %WEFT_MAX_RANKS
 * @group: receives the group
 *
 * Return: as weft_join_at(), or what @all_gather returned.
 */
int weft_join_by(struct weft *ctx, weft_all_gather_fn *all_gather, void *arg, unsigned int rank,
		 unsigned int size, struct weft_group **group);

/**
 * weft_split() - form sub-groups; a collective of the whole group
 * @group: the group to split, which stays usable
 * @color: ranks with the same one form a group; or %WEFT_NO_COLOR
 * @key: orders the new ranks; equal keys keep their order
 * @part: receives the new group, or NULL for %WEFT_NO_COLOR
 *
 * Return: zero or a negative errno.
 */
int weft_split(struct weft_group *group, int color, int key, struct weft_group **part);

/**
 * weft_shrink() - form a group of the surviving ranks, which all call it
 * @group: the old group; afterwards it can only be passed to weft_leave()
 * @rest: receives the new group, with its ranks in the old order
 *
 * Ranks that have exited or left, or cannot be reached, are left out. A reachable
 * rank that does not call is reported as missing. A failed call can be repeated.
 *
 * At most one side of a partition continues: the one with more than half of the
 * ranks not known to have ended, or with half of them, including the lowest.
 *
 * Return: -ENOLINK with %WEFT_R_NO_QUORUM on any other side, or as weft_join_at().
 */
int weft_shrink(struct weft_group *group, struct weft_group **rest);

/**
 * weft_shrink_minority() - weft_shrink(), even without a quorum
 * @group: as for weft_shrink()
 * @rest: receives the new group
 *
 * This is for a caller who knows that the ranks out of reach have stopped, or
 * that two groups do no harm. It needs a quorum after all if any rank in reach
 * calls weft_shrink() instead.
 *
 * Return: as weft_shrink().
 */
int weft_shrink_minority(struct weft_group *group, struct weft_group **rest);

/**
 * weft_leave() - leave a group and free it, before weft_exit()
 * @group: the group, or NULL
 *
 * The others still finish the collectives that this rank has finished. Like any
 * blocking call it needs room on the ring. If there is none, the handles stay open.
 */
void weft_leave(struct weft_group *group);

/**
 * weft_rank() - get this member's rank
 * @group: the group
 *
 * Return: the rank.
 */
unsigned int weft_rank(const struct weft_group *group);

/**
 * weft_size() - count a group's ranks
 * @group: the group
 *
 * Return: the count.
 */
unsigned int weft_size(const struct weft_group *group);

/**
 * weft_parent_rank() - get the rank that a member had before weft_split() or weft_shrink()
 * @group: the new group
 * @rank: a rank of @group
 *
 * Return: its rank in the old group, @rank if there was none, or -EINVAL.
 */
int weft_parent_rank(const struct weft_group *group, unsigned int rank);

/**
 * weft_group_handle() - get the handle for the weft_prep_*() helpers
 * @group: the group
 *
 * Return: the handle, which weft_leave() closes.
 */
weft_handle weft_group_handle(const struct weft_group *group);

/**
 * weft_barrier() - wait until all ranks have come this far
 * @group: the group
 *
 * Return: zero or a negative errno.
 */
int weft_barrier(struct weft_group *group);

/**
 * weft_all_reduce() - combine the ranks' blocks, element by element, for all
 * @group: the group
 * @in: this rank's block
 * @out: receives one block
 * @type: of the elements
 * @reduction: how to combine them
 *
 * Return: zero or a negative errno.
 */
int weft_all_reduce(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type, enum weft_reduction reduction);

/**
 * weft_all_gather() - give every rank the block of each
 * @group: the group
 * @in: this rank's block
 * @out: receives N blocks, in order of rank
 * @type: of the elements
 *
 * Return: zero or a negative errno.
 */
int weft_all_gather(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type);

/**
 * weft_reduce_scatter() - combine N blocks, and give each rank one of the results
 * @group: the group
 * @in: N blocks, in order of rank
 * @out: receives this rank's block of the result
 * @type: of the elements
 * @reduction: how to combine them
 *
 * Return: zero or a negative errno.
 */
int weft_reduce_scatter(struct weft_group *group, struct weft_buf in, struct weft_buf out,
			enum weft_type type, enum weft_reduction reduction);

/**
 * weft_broadcast() - give every rank the root's block
 * @group: the group
 * @in: the block, at the root
 * @out: receives it, at the root too
 * @type: of the elements
 * @root: the root's rank
 *
 * To broadcast one buffer, all ranks give it as both @in and @out.
 *
 * Return: zero or a negative errno.
 */
int weft_broadcast(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		   enum weft_type type, unsigned int root);

/**
 * weft_reduce() - combine the ranks' blocks, element by element, for the root
 * @group: the group
 * @in: this rank's block
 * @out: receives one block, at the root
 * @type: of the elements
 * @reduction: how to combine them
 * @root: the root's rank
 *
 * Return: zero or a negative errno.
 */
int weft_reduce(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		enum weft_type type, enum weft_reduction reduction, unsigned int root);

/**
 * weft_gather() - give the root the block of each rank
 * @group: the group
 * @in: this rank's block
 * @out: receives N blocks in order of rank, at the root
 * @type: of the elements
 * @root: the root's rank
 *
 * Return: zero or a negative errno.
 */
int weft_gather(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		enum weft_type type, unsigned int root);

/**
 * weft_scatter() - give each rank one of the root's blocks
 * @group: the group
 * @in: N blocks in order of rank, at the root
 * @out: receives this rank's block
 * @type: of the elements
 * @root: the root's rank
 *
 * Return: zero or a negative errno.
 */
int weft_scatter(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		 enum weft_type type, unsigned int root);

/**
 * weft_all_to_all() - give each rank a block of its own from each
 * @group: the group
 * @in: N blocks, one for each rank
 * @out: receives N blocks, one from each rank
 * @type: of the elements
 *
 * Return: zero or a negative errno.
 */
int weft_all_to_all(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type);

/**
 * weft_all_to_all_v() - as weft_all_to_all(), with blocks of any lengths
 * @group: the group
 * @in: the blocks for each rank, end to end
 * @send_counts: how many elements go to each rank
 * @out: receives the blocks from each rank, end to end
 * @receive_counts: how many come from each
 * @type: of the elements
 *
 * Return: zero, -EINVAL with %WEFT_R_COUNTS if the counts do not pair up, or
 * another negative errno.
 */
int weft_all_to_all_v(struct weft_group *group, struct weft_buf in, const uint64_t *send_counts,
		      struct weft_buf out, const uint64_t *receive_counts, enum weft_type type);

#endif /* WEFT_GROUP_H */
