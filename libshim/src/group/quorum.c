// SPDX-License-Identifier: MIT
/*
 * The reachable ranks continue if they outnumber the absent ranks that have not ended.
 * Two sides of a partition cannot both do so, provided that neither counts a member of
 * the other as ended. But a member of the winning side can exit later, while its group
 * continues without it. So a rank that is gone counts as ended only if:
 *
 * - it exited before it had begun to shrink; or
 * - it shared a node with a reachable rank, and so could not have shrunk without it; or
 * - all absent ranks are gone, so that no other group is left, and it was never
 *   unreachable. If it was, its group may have finished the job.
 */
#include <stdlib.h>

#include "group/mesh.h"
#include "group/quorum.h"

struct absent_ranks {
	unsigned int count; /* the absent ranks that have not ended */
	unsigned int lowest;
	bool in_doubt; /* one of them has FOUND_IN_DOUBT */
};

static void note_node(struct weft_group *old, unsigned int member, enum finding finding)
{
	for (unsigned int rank = 0; rank < old->size; rank++)
		if (old->addrs[rank].node == old->addrs[member].node)
			old->findings[rank] |= finding;
}

void weft_quorum_note_failure(struct weft_group *old)
{
	struct weft_group_state_arg info = { .arg.size = sizeof(info), .handle = old->handle };
	struct weft_status cause = {};
	uint64_t failed;

	if (weft_ioctl(old->ctx, WEFT_IOC_GROUP_STATE, &info.arg) ||
	    info.broken.reason != WEFT_R_RANK_FAILED || info.broken.detail[0] >= old->size)
		return;
	failed = info.broken.detail[0];
	cause.reason = info.broken.detail[1];
	/* A rank closes the group both to shrink and to leave, so a close proves no exit. */
	old->broke_by_departure = cause.reason == WEFT_R_PEER_EXITED ||
				  cause.reason == WEFT_R_PEER_CLOSED;
	if (cause.reason == WEFT_R_PEER_EXITED) {
		old->findings[failed] |= FOUND_EXITED | FOUND_GONE;
	} else if (cause.reason == WEFT_R_PEER_RESTARTED) {
		note_node(old, failed, FOUND_GONE);
	} else if (!old->broke_by_departure && weft_peer_lost(&cause)) {
		/* Only the first failed link is reported. Any other may have failed too. */
		for (unsigned int rank = 0; rank < old->size; rank++)
			if (rank != old->rank)
				old->findings[rank] |= FOUND_UNREACHABLE;
	}
}

static unsigned int old_rank(const struct weft_group *rest, unsigned int rank)
{
	return le32toh(rest->addrs[rank].rank);
}

static bool node_reachable(const struct weft_group *rest, __le64 node)
{
	for (unsigned int rank = 0; rank < rest->size; rank++)
		if (rest->addrs[rank].node == node)
			return true;
	return false;
}

/* @rest has its ranks in the old order, so *@next walks through them as @rank goes up. */
static bool is_absent(const struct weft_group *rest, unsigned int rank, unsigned int *next)
{
	if (*next == rest->size || old_rank(rest, *next) != rank)
		return true;
	++*next;
	return false;
}

static bool all_absent_are_gone(const struct weft_group *old, const struct weft_group *rest)
{
	for (unsigned int rank = 0, next = 0; rank < old->size; rank++)
		if (is_absent(rest, rank, &next) && !(old->findings[rank] & FOUND_GONE))
			return false;
	return true;
}

static bool has_ended(const struct weft_group *old, const struct weft_group *rest,
		      unsigned int rank, bool all_gone)
{
	uint8_t found = old->findings[rank];

	if (found & FOUND_EXITED)
		return true;
	return found & FOUND_GONE && ((all_gone && !(found & FOUND_UNREACHABLE)) ||
				      node_reachable(rest, old->addrs[rank].node));
}

static int check_quorum(const struct weft_group *old, const struct weft_group *rest)
{
	bool all_gone = all_absent_are_gone(old, rest);
	struct absent_ranks absent = {};

	for (unsigned int rank = 0, next = 0; rank < old->size; rank++) {
		if (!is_absent(rest, rank, &next) || has_ended(old, rest, rank, all_gone))
			continue;
		if (!absent.count++)
			absent.lowest = rank;
		absent.in_doubt |= old->findings[rank] & FOUND_IN_DOUBT;
	}
	if (!absent.in_doubt && (rest->size > absent.count ||
				 (rest->size == absent.count && old_rank(rest, 0) < absent.lowest)))
		return 0;
	return weft_fail(old->ctx, -ENOLINK, WEFT_R_NO_QUORUM, rest->size, absent.count, 0);
}

/*
 * The all-reduce can fail here and succeed on another rank, which then has a group that
 * counts this one as a member. This one must not help a second group to a majority.
 */
static void note_in_doubt(struct weft_group *old, const struct weft_group *rest)
{
	for (unsigned int rank = 0; rank < rest->size; rank++)
		old->findings[old_rank(rest, rank)] |= FOUND_IN_DOUBT;
}

int weft_quorum_decide(struct weft_group *old, struct weft_group *rest, bool allow_minority,
		       uint64_t deadline)
{
	/* The findings, and then whether any rank wants a majority */
	uint8_t *merged = weft_zalloc(old->ctx, old->size + 1, 1);
	struct weft_buf buf = weft_ptr(merged, old->size + 1);
	struct weft_sqe sqe = { .deadline = deadline };
	int err;

	if (!merged)
		return -ENOMEM;
	/* The reachable ranks are taking part here, so they are in no later group. */
	for (unsigned int rank = 0; rank < rest->size; rank++)
		old->findings[old_rank(rest, rank)] = 0;
	memcpy(merged, old->findings, old->size);
	merged[old->size] = !allow_minority;
	weft_prep_all_reduce(&sqe, rest->handle, buf, buf, WEFT_U8, WEFT_OR);
	err = weft_setup_collective(rest, &sqe);
	if (err) {
		note_in_doubt(old, rest);
	} else {
		memcpy(old->findings, merged, old->size);
		err = merged[old->size] ? check_quorum(old, rest) : 0;
	}
	free(merged);
	return err;
}
