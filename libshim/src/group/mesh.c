// SPDX-License-Identifier: MIT
/* From a table of cards to a group: each rank dials those below it, and accepts the rest. */
#include <stdlib.h>
#include <sys/param.h>

#include "core/call.h"
#include "group/mesh.h"
#include "group/wireup.h"

static int fail_rank(struct roll *roll, unsigned int rank, const struct weft_status *cause)
{
	if (!weft_peer_lost(cause))
		return weft_fail_status(roll->group->ctx, cause);
	return weft_fail(roll->group->ctx, -ECONNRESET, WEFT_R_RANK_FAILED, rank, cause->reason, 0);
}

static int on_ended(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	uint64_t soon = weft_deadline(GRACE_MS);

	if (cqe->status.reason != WEFT_R_PEER_CLOSED)
		return fail_rank(roll, line->rank, &cqe->status);
	/* It has given up, probably on another rank: that is the one to name, if it stays away. */
	roll->deadline = MIN(roll->deadline, soon);
	return 0;
}

static int seat(struct roll *roll, struct line *line)
{
	weft_roll_mark(roll, line->rank, RANK_PRESENT, line);
	return weft_line_watch(roll, line, on_ended);
}

static int on_dialled(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	return cqe->status.error ? fail_rank(roll, line->rank, &cqe->status) : seat(roll, line);
}

static int on_hello(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	const struct hello *ours = (const void *)(uintptr_t)roll->greeting.addr;
	const struct hello *hello = &line->heard.hello;
	const struct weft_group *group = roll->group;

	if (cqe->len != sizeof(*hello) || hello->magic != ours->magic)
		return weft_line_drop(roll, line);
	line->rank = le32toh(hello->rank);
	if (hello->table != ours->table)
		return weft_fail_text(group->ctx, -EPROTO, WEFT_R_PROTOCOL,
				      "rank %u and this rank disagree on who is in the group "
				      "(a rank may have failed meanwhile: try again)",
				      line->rank);
	if (line->rank <= group->rank || line->rank >= group->size || roll->seats[line->rank].line)
		return weft_line_drop(roll, line);
	return seat(roll, line);
}

static int hand_over(struct roll *roll)
{
	struct weft_group *group = roll->group;
	struct weft_member *members = weft_zalloc(group->ctx, group->size, sizeof(*members));
	struct weft_group_arg cmd = {
		.arg.size = sizeof(cmd),
		.members = (uintptr_t)members,
		.rank = group->rank,
		.size = group->size,
	};
	int err;

	if (!members)
		return -ENOMEM;
	for (unsigned int rank = 0; rank < group->size; rank++) {
		members[rank].node = le64toh(group->cards[rank].node);
		if (rank != group->rank)
			members[rank].endpoint = roll->seats[rank].line->endpoint;
	}
	err = weft_ioctl(group->ctx, WEFT_IOC_GROUP, &cmd.arg);
	free(members);
	if (err)
		return err;
	group->handle = cmd.handle;
	for (unsigned int rank = 0; rank < group->size; rank++)
		if (rank != group->rank)
			roll->seats[rank].line->endpoint = 0;
	return 0;
}

int weft_forming_call(struct weft_group *group, const struct weft_sqe *sqe)
{
	struct weft_status *status = &group->ctx->status;
	int err = weft_call(group->ctx, sqe);

	if (err && status->reason == WEFT_R_RANKS_LATE)
		status->reason = WEFT_R_RANKS_MISSING;
	if (err)
		status->outcome = WEFT_NO_EFFECT;
	return err;
}

/* A connect succeeds before its accept, so only a collective shows that all are connected. */
static int confirm(struct weft_group *group, uint64_t deadline)
{
	size_t size = sizeof(group->liveness_blob);
	struct weft_sqe sqe = { .deadline = deadline };

	weft_prep_all_gather(&sqe, group->handle, weft_ptr(&group->liveness_blob, size),
			     weft_ptr(group->liveness_blobs, group->size * size), WEFT_U8);
	return weft_forming_call(group, &sqe);
}

int weft_mesh(struct weft_group *group, uint64_t deadline)
{
	struct hello hello = {
		.magic = htole32(HELLO_MAGIC),
		.rank = htole32(group->rank),
		.table = htole64(weft_hash(0, group->cards, group->size * sizeof(*group->cards))),
	};
	struct roll roll = {
		.group = group,
		.deadline = deadline,
		.greeting = weft_ptr(&hello, sizeof(hello)),
		.dialled = on_dialled,
		.called = on_hello,
	};
	int err = weft_roll_open(&roll, group->listener);

	if (err)
		return err;
	/* Downwards, so that the ranks do not all start with the same one. */
	for (unsigned int rank = group->rank; rank && !err; rank--)
		err = weft_roll_dial(&roll, rank - 1);
	if (!err)
		err = weft_roll_call(&roll) ?: hand_over(&roll);
	weft_roll_close(&roll);
	return err ?: confirm(group, deadline);
}
