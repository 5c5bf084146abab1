// SPDX-License-Identifier: MIT
/* Building the mesh: each rank connects to the lower ranks, and accepts the higher ones. */
#include <stdlib.h>
#include <sys/param.h>

#include "core/call.h"
#include "group/mesh.h"
#include "group/wireup.h"

static int fail_rank(struct wireup *wireup, unsigned int rank, const struct weft_status *cause)
{
	if (!weft_peer_lost(cause))
		return weft_fail_status(wireup->group->ctx, cause);
	return weft_fail(wireup->group->ctx, -ECONNRESET, WEFT_R_RANK_FAILED, rank, cause->reason,
			 0);
}

static int on_ended(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	uint64_t soon = weft_deadline(GRACE_MS);

	if (cqe->status.reason != WEFT_R_PEER_CLOSED)
		return fail_rank(wireup, conn->rank, &cqe->status);
	/* The peer gave up, probably on a third rank. Wait briefly, to report that one. */
	wireup->deadline = MIN(wireup->deadline, soon);
	return 0;
}

static int mark_connected(struct wireup *wireup, struct conn *conn)
{
	weft_wireup_mark(wireup, conn->rank, RANK_PRESENT, conn);
	return weft_conn_watch(wireup, conn, on_ended);
}

static int on_sent(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	return cqe->status.error ? fail_rank(wireup, conn->rank, &cqe->status) :
				   mark_connected(wireup, conn);
}

static int on_hello(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	const struct hello *ours = (const void *)(uintptr_t)wireup->first_msg.addr;
	const struct hello *hello = &conn->rx.hello;
	const struct weft_group *group = wireup->group;

	if (cqe->len != sizeof(*hello) || hello->magic != ours->magic)
		return weft_conn_close(wireup, conn);
	conn->rank = le32toh(hello->rank);
	if (hello->table != ours->table)
		return weft_fail_text(group->ctx, -EPROTO, WEFT_R_PROTOCOL,
				      "rank %u and this rank disagree on who is in the group "
				      "(a rank may have failed meanwhile: try again)",
				      conn->rank);
	if (conn->rank <= group->rank || conn->rank >= group->size ||
	    wireup->ranks[conn->rank].conn)
		return weft_conn_close(wireup, conn);
	return mark_connected(wireup, conn);
}

static int create_kernel_group(struct wireup *wireup)
{
	struct weft_group *group = wireup->group;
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
		members[rank].node = le64toh(group->addrs[rank].node);
		if (rank != group->rank)
			members[rank].endpoint = wireup->ranks[rank].conn->endpoint;
	}
	err = weft_ioctl(group->ctx, WEFT_IOC_GROUP, &cmd.arg);
	free(members);
	if (err)
		return err;
	group->handle = cmd.handle;
	for (unsigned int rank = 0; rank < group->size; rank++)
		if (rank != group->rank)
			wireup->ranks[rank].conn->endpoint = 0;
	return 0;
}

int weft_setup_collective(struct weft_group *group, const struct weft_sqe *sqe)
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
	return weft_setup_collective(group, &sqe);
}

int weft_mesh(struct weft_group *group, uint64_t deadline)
{
	struct hello hello = {
		.magic = htole32(HELLO_MAGIC),
		.rank = htole32(group->rank),
		.table = htole64(weft_hash(0, group->addrs, group->size * sizeof(*group->addrs))),
	};
	struct wireup wireup = {
		.group = group,
		.deadline = deadline,
		.first_msg = weft_ptr(&hello, sizeof(hello)),
		.sent = on_sent,
		.received = on_hello,
	};
	int err = weft_wireup_open(&wireup, group->listener);

	if (err)
		return err;
	/* Downwards, so that the ranks do not all start with the same one. */
	for (unsigned int rank = group->rank; rank && !err; rank--)
		err = weft_wireup_connect(&wireup, rank - 1);
	if (!err)
		err = weft_wireup_run(&wireup) ?: create_kernel_group(&wireup);
	weft_wireup_close(&wireup);
	return err ?: confirm(group, deadline);
}
