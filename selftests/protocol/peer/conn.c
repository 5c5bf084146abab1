// SPDX-License-Identifier: GPL-2.0
/* What lives and dies with a connection: its queues, its buffers and its MRs. */
#include "peer.h"

#define CQ_ENTRIES (4 * LINK_CREDITS)

struct conn *conn_create(struct peer *peer)
{
	struct ibv_context *verbs = peer->device->verbs;
	/* iWARP places a READ's data as if it were a WRITE. */
	int access = IBV_ACCESS_LOCAL_WRITE | (peer->iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);
	struct conn *conn = calloc(1, sizeof(*conn));

	CHECK(conn, "out of memory");
	conn->pd = ibv_alloc_pd(verbs);
	conn->cq = ibv_create_cq(verbs, CQ_ENTRIES, NULL, peer->wakeups, 0);
	conn->buffers = calloc(1, sizeof(*conn->buffers));
	CHECK(conn->pd && conn->cq && conn->buffers, "allocating: %m");
	conn->mr = ibv_reg_mr(conn->pd, conn->buffers, sizeof(*conn->buffers), access);
	CHECK(conn->mr, "ibv_reg_mr: %m");
	conn->least_ack = peer->frames_acked;
	conn->our_credits = LINK_CREDITS;
	conn->their_credits = LINK_CREDITS;
	for (unsigned int index = 0; index < MAX_QPS; index++)
		conn->qps[index].conn = conn;
	return conn;
}

void conn_destroy(struct conn *conn)
{
	/* A bound window holds its queue pair and its region. */
	while (conn->window_count)
		ibv_dealloc_mw(conn->windows[--conn->window_count]);
	for (unsigned int index = 0; index < MAX_QPS && conn->qps[index].id; index++) {
		rdma_disconnect(conn->qps[index].id);
		rdma_destroy_qp(conn->qps[index].id);
		rdma_destroy_id(conn->qps[index].id);
	}
	while (conn->region_count)
		ibv_dereg_mr(conn->regions[--conn->region_count]);
	ibv_dereg_mr(conn->mr);
	ibv_destroy_cq(conn->cq);
	ibv_dealloc_pd(conn->pd);
	free(conn->buffers);
	free(conn);
}

void conn_lose(struct conn *conn, const char *why)
{
	if (!conn->lost)
		conn->lost = why;
}

/*
 * Turns to a connection that is yet to be made, and returns the old one, whose
 * packets go unread from now on. The draft is lost, but not to history_replay().
 */
struct conn *conn_replace(struct peer *peer)
{
	struct conn *old = peer->conn;

	if (old->up) {
		peer->ours.resume = true;
		peer->ours.conn += 2;
	}
	peer->draft_size = 0;
	peer->draft_frames = 0;
	peer->conn = conn_create(peer);
	return old;
}

void conn_drop(struct peer *peer)
{
	conn_destroy(conn_replace(peer));
}

/*
 * No write of the other side completes after this. On iWARP it is enough to
 * stay silent; on RoCE the device would acknowledge. The peer must not wait
 * again before it drops the connection.
 */
void conn_stop_acknowledging(struct peer *peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	for (unsigned int index = 0; !peer->iwarp && index < peer->ours.qps; index++)
		CHECK(!ibv_modify_qp(peer->conn->qps[index].id->qp, &attr, IBV_QP_STATE),
		      "ibv_modify_qp: %m");
}
