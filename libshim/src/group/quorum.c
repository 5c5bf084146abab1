// SPDX-License-Identifier: MIT
/*
 * The ranks in reach go on if they outnumber the absent ranks that have not ended. Two
 * sides cannot both do so, whatever each knows, provided that neither takes a member of
 * the other for ended. But a member of the winning side can exit later, and leave its
 * group to go on without it. So a rank that is gone has "ended" only if:
 *
 * - it exited before it had begun to shrink; or
 * - it shared a node with a rank in reach, and so could not have shrunk without that one; or
 * - all absent ranks are gone, so that no other group is left. Even then it counts if it
 *   was ever apart, because that group may have finished the job.
 */
#include <stdlib.h>

#include "group/mesh.h"
#include "group/quorum.h"

struct tally {
	unsigned int rivals; /* the absent ranks that have not ended */
	unsigned int lowest_rival;
	bool unsure; /* of one of them */
};

static void note_node(struct weft_group *old, unsigned int member, enum finding finding)
{
	for (unsigned int rank = 0; rank < old->size; rank++)
		if (old->cards[rank].node == old->cards[member].node)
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
	/* A rank that shrinks closes the group as one that leaves does, so that shows no end. */
	old->broke_by_departure = cause.reason == WEFT_R_PEER_EXITED ||
				  cause.reason == WEFT_R_PEER_CLOSED;
	if (cause.reason == WEFT_R_PEER_EXITED) {
		old->findings[failed] |= FOUND_EXITED | FOUND_GONE;
	} else if (cause.reason == WEFT_R_PEER_RESTARTED) {
		note_node(old, failed, FOUND_GONE);
	} else if (!old->broke_by_departure && weft_peer_lost(&cause)) {
		/* Only the first link to fail is named. Any other may have failed with it. */
		for (unsigned int rank = 0; rank < old->size; rank++)
			if (rank != old->rank)
				old->findings[rank] |= FOUND_APART;
	}
}

static unsigned int old_rank(const struct weft_group *rest, unsigned int rank)
{
	return le32toh(rest->cards[rank].rank);
}

static bool node_in_reach(const struct weft_group *rest, __le64 node)
{
	for (unsigned int rank = 0; rank < rest->size; rank++)
		if (rest->cards[rank].node == node)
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
	return found & FOUND_GONE &&
	       ((all_gone && !(found & FOUND_APART)) || node_in_reach(rest, old->cards[rank].node));
}

static int judge(const struct weft_group *old, const struct weft_group *rest)
{
	bool all_gone = all_absent_are_gone(old, rest);
	struct tally tally = {};

	for (unsigned int rank = 0, next = 0; rank < old->size; rank++) {
		if (!is_absent(rest, rank, &next) || has_ended(old, rest, rank, all_gone))
			continue;
		if (!tally.rivals++)
			tally.lowest_rival = rank;
		tally.unsure |= old->findings[rank] & FOUND_UNSURE;
	}
	if (!tally.unsure &&
	    (rest->size > tally.rivals ||
	     (rest->size == tally.rivals && old_rank(rest, 0) < tally.lowest_rival)))
		return 0;
	return weft_fail(old->ctx, -ENOLINK, WEFT_R_NO_QUORUM, rest->size, tally.rivals, 0);
}

/*
 * The all-reduce can fail here and succeed on another rank, which then has a group that
 * counts this one as a member. This one must not help a second group to a majority.
 */
static void note_unsure(struct weft_group *old, const struct weft_group *rest)
{
	for (unsigned int rank = 0; rank < rest->size; rank++)
		old->findings[old_rank(rest, rank)] |= FOUND_UNSURE;
}

int weft_quorum_decide(struct weft_group *old, struct weft_group *rest, bool insist,
		       uint64_t deadline)
{
	/* The findings, and then whether any rank wants a majority */
	uint8_t *pooled = weft_zalloc(old->ctx, old->size + 1, 1);
	struct weft_buf buf = weft_ptr(pooled, old->size + 1);
	struct weft_sqe sqe = { .deadline = deadline };
	int err;

	if (!pooled)
		return -ENOMEM;
	/* Every rank in reach is here, and so is in no later group. */
	for (unsigned int rank = 0; rank < rest->size; rank++)
		old->findings[old_rank(rest, rank)] = 0;
	memcpy(pooled, old->findings, old->size);
	pooled[old->size] = !insist;
	weft_prep_all_reduce(&sqe, rest->handle, buf, buf, WEFT_U8, WEFT_OR);
	err = weft_forming_call(rest, &sqe);
	if (err) {
		note_unsure(old, rest);
	} else {
		memcpy(old->findings, pooled, old->size);
		err = pooled[old->size] ? judge(old, rest) : 0;
	}
	free(pooled);
	return err;
}
