// SPDX-License-Identifier: MIT
/*
 * Shrinking a group to its survivors. Each rank sends a new rank address to the old
 * listener of every other rank. An address is valid only while the connection that brought
 * it is open, so addresses from abandoned attempts are ignored. The mesh detects ranks
 * that disagree on who survived. Ranks that agree then decide whether they have a quorum.
 */
#include "core/call.h"
#include "group/mesh.h"
#include "group/quorum.h"
#include "group/wireup.h"

struct shrink {
	struct wireup wireup; /* of the old group */
	struct weft_group *rest; /* its addresses are indexed by old rank during the wire-up */
};

static struct weft_group *rest_of(struct wireup *wireup)
{
	return ((struct shrink *)((char *)wireup - offsetof(struct shrink, wireup)))->rest;
}

static int leave_out(struct wireup *wireup, struct conn *conn, enum finding finding)
{
	wireup->group->findings[conn->rank] |= finding;
	weft_wireup_mark(wireup, conn->rank, RANK_GONE, NULL);
	return weft_conn_close(wireup, conn);
}

/* What @status, from a lost connection or a refused liveness probe, shows about a rank */
static enum finding finding_of(const struct weft_group *old, const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_NO_SERVICE:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_PEER_EXITED:
	case WEFT_R_PEER_RESTARTED:
		return FOUND_GONE;
	case WEFT_R_NO_LISTENER:
		/*
		 * A node closes its port after its last listener. But on iWARP a lost device
		 * or a firewall looks the same, so this counts only if the network was whole.
		 */
		return old->broke_by_departure ? FOUND_GONE : FOUND_UNREACHABLE;
	default:
		return FOUND_UNREACHABLE;
	}
}

static int on_liveness_known(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	const struct weft_status *status = &cqe->status;
	bool alive = status->reason == WEFT_R_DEADLINE || status->reason == WEFT_R_BACKLOG;

	if (!alive && !weft_peer_lost(status))
		return weft_fail_status(wireup->group->ctx, status);
	return leave_out(wireup, conn, finding_of(wireup->group, status));
}

static int on_liveness_connected(struct wireup *wireup, struct conn *conn,
				 const struct weft_cqe *cqe)
{
	if (cqe->status.error)
		return on_liveness_known(wireup, conn, cqe);
	/* The rank is in a later group, unless it is exiting and has yet to close this listener. */
	weft_conn_watch(wireup, conn, on_liveness_known);
	conn->req.sqe.deadline = weft_deadline(GRACE_MS);
	return 0;
}

/* A connection that we made has failed or ended. */
static int on_lost(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	const struct weft_status *status = &cqe->status;
	struct weft_group *old = wireup->group;
	unsigned int rank = conn->rank;

	if (!weft_peer_lost(status))
		return weft_fail_status(old->ctx, status);
	if (status->reason != WEFT_R_PEER_CLOSED && status->reason != WEFT_R_NO_SERVICE)
		return leave_out(wireup, conn, finding_of(old, status));
	weft_conn_close(wireup, conn);
	/* The rank has left, or only abandoned an attempt. Connect again to find out. */
	if (status->reason == WEFT_R_PEER_CLOSED)
		return weft_wireup_connect(wireup, rank);
	/* The rank has left the job, or only the old group. Its liveness listener tells which. */
	weft_wireup_mark(wireup, rank, RANK_AWAITED, NULL);
	return weft_wireup_probe(wireup, rank, &old->liveness_blobs[rank], on_liveness_connected);
}

static int on_sent(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	return cqe->status.error ? on_lost(wireup, conn, cqe) :
				   weft_conn_watch(wireup, conn, on_lost);
}

static int on_addr_withdrawn(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	bool gave_up = cqe->status.reason == WEFT_R_PEER_CLOSED;

	if (wireup->ranks[conn->rank].conn == conn)
		weft_wireup_mark(wireup, conn->rank, gave_up ? RANK_GAVE_UP : RANK_AWAITED, NULL);
	return weft_conn_close(wireup, conn);
}

static int on_rank_addr(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	const struct rank_addr *addr = &conn->rx.addr;

	conn->rank = le32toh(addr->rank);
	if (weft_rank_addr_version(addr, message_len(cqe)) != RANK_ADDR_VERSION ||
	    le32toh(addr->size) != wireup->group->size || conn->rank == wireup->group->rank ||
	    weft_conn_ended(wireup, conn))
		return weft_conn_close(wireup, conn);
	/* The rank can reach us, but we could not reach it, and the mesh may need that. */
	if (wireup->ranks[conn->rank].presence == RANK_GONE)
		return 0;
	rest_of(wireup)->addrs[conn->rank] = *addr;
	weft_wireup_mark(wireup, conn->rank, RANK_PRESENT, conn);
	return weft_conn_watch(wireup, conn, on_addr_withdrawn);
}

static void renumber_ranks(struct weft_group *rest, const struct wireup *wireup)
{
	rest->size = 0;
	for (unsigned int rank = 0; rank < wireup->group->size; rank++) {
		if (rank == wireup->group->rank)
			rest->rank = rest->size;
		if (wireup->ranks[rank].presence == RANK_PRESENT)
			rest->addrs[rest->size++] = rest->addrs[rank];
	}
}

static int find_survivors(struct wireup *wireup)
{
	struct weft_group *old = wireup->group;
	int err = 0;

	for (unsigned int i = 1; i < old->size && !err; i++) {
		unsigned int rank = (old->rank + i) % old->size;

		if (old->findings[rank] & FOUND_EXITED)
			weft_wireup_mark(wireup, rank, RANK_GONE, NULL);
		else
			err = weft_wireup_connect(wireup, rank);
	}
	if (!err)
		err = weft_wireup_run(wireup);
	/* A connect that never finished may have been to the far side of a partition. */
	for (unsigned int rank = 0; rank < old->size; rank++)
		if (wireup->ranks[rank].connecting)
			old->findings[rank] |= FOUND_UNREACHABLE;
	return err;
}

static int regroup(struct weft_group *old, struct weft_group *rest, bool allow_minority)
{
	struct shrink shrink = {
		.wireup.group = old,
		.wireup.deadline = weft_group_deadline(old->ctx),
		.wireup.first_msg = weft_ptr(&rest->addr, sizeof(rest->addr)),
		.wireup.sent = on_sent,
		.wireup.received = on_rank_addr,
		.rest = rest,
	};
	struct wireup *wireup = &shrink.wireup;
	int err;

	if (old->handle)
		weft_quorum_note_failure(old);
	/* This also ends the collectives of ranks that have yet to notice anything. */
	weft_close_quietly(old->ctx, &old->handle);
	err = weft_wireup_open(wireup, old->listener);
	if (err)
		return err;
	err = find_survivors(wireup);
	if (!err) {
		renumber_ranks(rest, wireup);
		err = weft_mesh(rest, wireup->deadline) ?:
			      weft_quorum_decide(old, rest, allow_minority, wireup->deadline);
	}
	/* Not earlier: a slower rank would take a closed connection for an abandoned attempt. */
	weft_wireup_close(wireup);
	return err;
}

static int shrink(struct weft_group *old, bool allow_minority, struct weft_group **result)
{
	struct weft *ctx = old->ctx;
	struct weft_group *rest = NULL;
	int err;

	if (old->listener)
		rest = weft_group_begin_rest(old);
	else
		weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			       "the group has already been shrunk (shrink the new group instead)");
	err = rest ? regroup(old, rest, allow_minority) : ctx->status.error;
	if (rest && !err) {
		rest->liveness = old->liveness;
		old->liveness = 0;
		/* Ranks that were left out now learn at once that this one will not come. */
		weft_close_quietly(ctx, &old->listener);
	}
	return weft_group_finish(ctx, rest, err, result);
}

int weft_shrink(struct weft_group *group, struct weft_group **rest)
{
	return shrink(group, false, rest);
}

int weft_shrink_minority(struct weft_group *group, struct weft_group **rest)
{
	return shrink(group, true, rest);
}
