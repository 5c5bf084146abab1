// SPDX-License-Identifier: MIT
/* The bootstrap, as the root (rank zero) runs it. */
#include "connect/connect.h"
#include "core/call.h"
#include "group/bootstrap.h"
#include "group/wireup.h"

/* An unreachable member must not fail the others, so only a signal counts as a failure. */
static int send_reply(struct weft *ctx, const struct conn *conn, enum bootstrap_reply reply,
		      const __u64 numbers[3])
{
	__le64 body[3] = { htole64(numbers[0]), htole64(numbers[1]), htole64(numbers[2]) };
	int err = bootstrap_send(ctx, conn->endpoint, weft_ptr(body, sizeof(body)), reply,
				 weft_deadline(GRACE_MS));

	return err == -EINTR ? err : 0;
}

static int reject(struct wireup *wireup, struct conn *conn, enum bootstrap_reply reply,
		  uint64_t number)
{
	return send_reply(wireup->group->ctx, conn, reply, (__u64[3]){ number }) ?:
		       weft_conn_close(wireup, conn);
}

/* The member has timed out and asks who is missing, or has died. It may connect again. */
static int on_member_leaves(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	__u64 missing[3];

	if (wireup->ranks[conn->rank].conn == conn)
		weft_wireup_mark(wireup, conn->rank,
				 cqe->status.error ? RANK_AWAITED : RANK_GAVE_UP, NULL);
	weft_wireup_missing(wireup, missing);
	return send_reply(wireup->group->ctx, conn, REPLY_MISSING, missing) ?:
		       weft_conn_close(wireup, conn);
}

static bool rank_taken(struct wireup *wireup, unsigned int rank)
{
	const struct conn *holder = wireup->ranks[rank].conn;

	return !rank || (holder && !weft_conn_ended(wireup, holder));
}

static int on_rank_addr(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	const struct rank_addr *addr = &conn->rx.addr;
	uint32_t version = weft_rank_addr_version(addr, message_len(cqe));
	struct weft_group *group = wireup->group;

	/* A message can still be received after its sender has gone. */
	if (!version || weft_conn_ended(wireup, conn))
		return weft_conn_close(wireup, conn);
	if (version != RANK_ADDR_VERSION)
		return reject(wireup, conn, REPLY_VERSION, RANK_ADDR_VERSION);
	if (le32toh(addr->size) != group->size)
		return reject(wireup, conn, REPLY_SIZE, group->size);
	conn->rank = le32toh(addr->rank);
	if (rank_taken(wireup, conn->rank))
		return reject(wireup, conn, REPLY_TAKEN, 0);
	group->addrs[conn->rank] = *addr;
	weft_wireup_mark(wireup, conn->rank, RANK_PRESENT, conn);
	return weft_conn_recv(wireup, conn, on_member_leaves);
}

static void send_missing_to_all(struct wireup *wireup)
{
	struct weft *ctx = wireup->group->ctx, before = *ctx;
	struct conn *conn = LIST_FIRST(&wireup->conns);

	for (; conn; conn = LIST_NEXT(conn, node))
		if (conn->endpoint && send_reply(ctx, conn, REPLY_MISSING, before.status.detail))
			break;
	weft_restore_failure(ctx, &before);
}

/* A member that has died is ignored here. The mesh finds it, and all ranks can then name it. */
static int send_table(struct wireup *wireup)
{
	struct weft_group *group = wireup->group;
	struct weft_buf table = weft_ptr(group->addrs, group->size * sizeof(*group->addrs));

	for (unsigned int rank = 1; rank < group->size; rank++) {
		int err = bootstrap_send(group->ctx, wireup->ranks[rank].conn->endpoint, table,
					 REPLY_TABLE, wireup->deadline);

		if (group->ctx->cqe.status.reason == WEFT_R_DEADLINE)
			return weft_fail(group->ctx, err, WEFT_R_RANKS_MISSING, 1, rank, 0);
		if (err && !weft_peer_lost(&group->ctx->status))
			return err;
	}
	return 0;
}

static int root_listen(struct weft *ctx, const char *service, const struct weft_buf *key,
		       weft_handle *listener)
{
	struct weft_listen_arg cmd = {
		.arg.flags = WEFT_LISTEN_PRIVATE,
		.backlog = WEFT_MAX_RANKS,
	};
	int err = weft_listen_with(ctx, &cmd, service, key, listener);

	if (cmd.arg.status.reason == WEFT_R_SERVICE_IN_USE)
		return weft_fail_text(ctx, err, WEFT_R_SERVICE_IN_USE,
				      "rank 0 cannot listen on %s: another listener has that name "
				      "(start rank 0 once, and give each job its own service or "
				      "MASTER_PORT)",
				      service);
	return err;
}

int weft_bootstrap_root(struct weft_group *group, const char *service, const struct weft_buf *key,
			uint64_t deadline)
{
	struct wireup wireup = { .group = group, .deadline = deadline, .received = on_rank_addr };
	weft_handle listener = 0;
	int err = root_listen(group->ctx, service, key, &listener) ?:
			  weft_wireup_open(&wireup, listener);

	if (err) {
		weft_close_quietly(group->ctx, &listener);
		return err;
	}
	err = weft_wireup_run(&wireup);
	/* Stop listening before any reply, so that a rank's next join cannot reach this one. */
	weft_close_quietly(group->ctx, &listener);
	if (!err)
		err = send_table(&wireup);
	else if (group->ctx->status.reason == WEFT_R_RANKS_MISSING)
		send_missing_to_all(&wireup);
	weft_wireup_close(&wireup);
	return err;
}
