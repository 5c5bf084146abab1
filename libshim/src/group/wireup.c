// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "group/wireup.h"

static struct conn *to_conn(struct batch_req *req)
{
	return (struct conn *)((char *)req - offsetof(struct conn, req));
}

static struct conn *conn_new(struct wireup *wireup)
{
	struct conn *conn = weft_zalloc(wireup->group->ctx, 1, sizeof(*conn));

	if (conn)
		LIST_INSERT_HEAD(&wireup->conns, conn, node);
	return conn;
}

/* Queue a request, which the caller then fills. */
static struct weft_sqe *conn_request(struct wireup *wireup, struct conn *conn, unsigned int flags,
				     conn_fn *done)
{
	conn->done = done;
	conn->req.sqe = (struct weft_sqe){ .flags = flags };
	weft_batch_add(&wireup->batch, &conn->req);
	return &conn->req.sqe;
}

int weft_conn_recv(struct wireup *wireup, struct conn *conn, conn_fn *done)
{
	/* Fault the buffer in. The receive is then one step, so a cancel cannot lose a message. */
	memset(&conn->rx, 0, sizeof(conn->rx));
	weft_prep_recv(conn_request(wireup, conn, WEFT_SQE_TRUNCATE, done), conn->endpoint,
		       weft_ptr(&conn->rx, sizeof(conn->rx)));
	return 0;
}

int weft_conn_watch(struct wireup *wireup, struct conn *conn, conn_fn *done)
{
	weft_prep_watch(conn_request(wireup, conn, 0, done), conn->endpoint);
	return 0;
}

int weft_conn_close(struct wireup *wireup, struct conn *conn)
{
	weft_close_quietly(wireup->group->ctx, &conn->endpoint);
	LIST_REMOVE(conn, node);
	free(conn);
	return 0;
}

bool weft_conn_ended(struct wireup *wireup, const struct conn *conn)
{
	struct weft_endpoint_arg info;

	return weft_query_endpoint(wireup->group->ctx, conn->endpoint, &info) || info.ended.error;
}

/* The connection owns a new endpoint, even if its request was being cancelled. */
static void conn_take_endpoint(struct conn *conn, const struct weft_cqe *cqe)
{
	if (!cqe->status.error &&
	    (cqe->opcode == WEFT_OP_ACCEPT || cqe->opcode == WEFT_OP_CONNECT_BLOB))
		conn->endpoint = cqe->value;
}

static bool rank_pending(const struct rank_state *state)
{
	return state->presence < RANK_PRESENT || state->connecting;
}

static void rank_update(struct wireup *wireup, unsigned int rank, struct rank_state state)
{
	wireup->pending += rank_pending(&state) - rank_pending(&wireup->ranks[rank]);
	wireup->ranks[rank] = state;
}

void weft_wireup_mark(struct wireup *wireup, unsigned int rank, enum presence presence,
		      struct conn *conn)
{
	rank_update(wireup, rank,
		    (struct rank_state){ presence, wireup->ranks[rank].connecting, conn });
}

static void mark_connecting(struct wireup *wireup, unsigned int rank, bool connecting)
{
	struct rank_state state = wireup->ranks[rank];

	state.connecting = connecting;
	rank_update(wireup, rank, state);
}

static void list_pending(const struct wireup *wireup, bool gave_up, __u64 detail[3])
{
	for (uint64_t rank = 0; rank < wireup->group->size; rank++) {
		const struct rank_state *state = &wireup->ranks[rank];

		if (!rank_pending(state) || (state->presence == RANK_GAVE_UP) != gave_up)
			continue;
		if (detail[0] < RANKS_NAMED)
			detail[1 + detail[0] / 4] |= rank << detail[0] % 4 * 16;
		detail[0]++;
	}
}

void weft_wireup_missing(const struct wireup *wireup, __u64 detail[3])
{
	memset(detail, 0, 3 * sizeof(*detail));
	list_pending(wireup, false, detail);
	if (!detail[0])
		list_pending(wireup, true, detail);
}

static int on_sent(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	mark_connecting(wireup, conn->rank, false);
	return wireup->sent(wireup, conn, cqe);
}

static int on_connected(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	if (cqe->status.error)
		return on_sent(wireup, conn, cqe);
	weft_prep_send(conn_request(wireup, conn, 0, on_sent), conn->endpoint, wireup->first_msg);
	return 0;
}

int weft_wireup_probe(struct wireup *wireup, unsigned int rank, const struct weft_blob *blob,
		      conn_fn *done)
{
	struct conn *conn = conn_new(wireup);

	if (!conn)
		return -ENOMEM;
	conn->rank = rank;
	weft_prep_connect_blob(conn_request(wireup, conn, WEFT_SQE_PRIVATE, done), blob);
	return 0;
}

int weft_wireup_connect(struct wireup *wireup, unsigned int rank)
{
	mark_connecting(wireup, rank, true);
	return weft_wireup_probe(wireup, rank, &wireup->group->addrs[rank].blob, on_connected);
}

static int wireup_accept(struct wireup *wireup, weft_handle listener);

static int on_accepted(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe)
{
	weft_handle listener = conn->req.sqe.handle;

	if (cqe->status.error)
		return weft_fail_status(wireup->group->ctx, &cqe->status);
	weft_conn_recv(wireup, conn, wireup->received);
	return wireup_accept(wireup, listener);
}

static int wireup_accept(struct wireup *wireup, weft_handle listener)
{
	struct conn *conn = conn_new(wireup);

	if (!conn)
		return -ENOMEM;
	weft_prep_accept(conn_request(wireup, conn, 0, on_accepted), listener);
	return 0;
}

int weft_wireup_open(struct wireup *wireup, weft_handle listener)
{
	struct weft_group *group = wireup->group;
	int err = weft_batch_init(&wireup->batch, group->ctx);

	if (err)
		return err;
	LIST_INIT(&wireup->conns);
	wireup->ranks = weft_zalloc(group->ctx, group->size, sizeof(*wireup->ranks));
	if (!wireup->ranks || wireup_accept(wireup, listener)) {
		free(wireup->ranks);
		return -ENOMEM;
	}
	wireup->pending = group->size;
	weft_wireup_mark(wireup, group->rank, RANK_PRESENT, NULL);
	return 0;
}

static int wireup_step(struct wireup *wireup)
{
	struct weft *ctx = wireup->group->ctx;
	struct weft_cqe cqe;
	struct batch_req *req = weft_batch_next(&wireup->batch, wireup->deadline, &cqe);
	__u64 missing[3];

	if (req) {
		conn_take_endpoint(to_conn(req), &cqe);
		return to_conn(req)->done(wireup, to_conn(req), &cqe);
	}
	if (ctx->status.reason != WEFT_R_DEADLINE)
		return ctx->status.error;
	weft_wireup_missing(wireup, missing);
	return weft_fail(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING, missing[0], missing[1], missing[2]);
}

static void wireup_stop(struct wireup *wireup)
{
	struct weft before = *wireup->group->ctx;
	struct weft_cqe cqe;
	struct batch_req *req;

	weft_batch_cancel(&wireup->batch);
	while ((req = weft_batch_drain(&wireup->batch, &cqe)))
		conn_take_endpoint(to_conn(req), &cqe);
	weft_restore_failure(wireup->group->ctx, &before);
}

int weft_wireup_run(struct wireup *wireup)
{
	int err = 0;

	while (!err && wireup->pending)
		err = wireup_step(wireup);
	wireup_stop(wireup);
	return err;
}

void weft_wireup_close(struct wireup *wireup)
{
	for (struct conn *conn = LIST_FIRST(&wireup->conns), *next; conn; conn = next) {
		next = LIST_NEXT(conn, node);
		weft_conn_close(wireup, conn);
	}
	free(wireup->ranks);
}
