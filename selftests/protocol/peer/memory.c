// SPDX-License-Identifier: GPL-2.0
/* Registrations, and one read or write at a time. */
#include <string.h>

#include "peer.h"

static void start_work(struct peer *peer, unsigned int qp, struct ibv_send_wr *wr)
{
	wr->wr_id = WORK_ID(WORK_OTHER, 0);
	peer->conn->work_in_flight = true;
	peer_post(peer, qp, wr);
}

static void finish_work(struct peer *peer)
{
	PEER_WAIT(peer, !peer->conn->work_in_flight);
}

static void start_transfer(struct peer *peer, unsigned int qp, enum ibv_wr_opcode opcode,
			   struct rkey rkey, size_t length)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)peer->conn->buffers->bounce,
		.length = length,
		.lkey = peer->conn->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { .remote_addr = rkey.iova, .rkey = rkey.rkey },
	};

	start_work(peer, qp, &wr);
}

/* The data goes to the connection's bounce buffer, which is zeroed first. */
void memory_start_read(struct peer *peer, unsigned int qp, struct rkey rkey, size_t length)
{
	CHECK(length <= sizeof(peer->conn->buffers->bounce), "a read of %zu bytes", length);
	memset(peer->conn->buffers->bounce, 0, length);
	start_transfer(peer, qp, IBV_WR_RDMA_READ, rkey, length);
}

void memory_read(struct peer *peer, unsigned int qp, struct rkey rkey, void *data, size_t length)
{
	memory_start_read(peer, qp, rkey, length);
	finish_work(peer);
	memcpy(data, peer->conn->buffers->bounce, length);
}

void memory_start_write(struct peer *peer, unsigned int qp, struct rkey rkey, const void *data,
			size_t length)
{
	CHECK(length <= sizeof(peer->conn->buffers->bounce), "a write of %zu bytes", length);
	memcpy(peer->conn->buffers->bounce, data, length);
	start_transfer(peer, peer->iwarp ? 0 : qp, IBV_WR_RDMA_WRITE, rkey, length);
}

/* A SEND of any length, which starts with as much of @header as fits */
void memory_start_send(struct peer *peer, struct packet_header header, size_t length)
{
	CHECK(length <= sizeof(peer->conn->buffers->bounce), "a send of %zu bytes", length);
	memcpy(peer->conn->buffers->bounce, &header, sizeof(header));
	start_transfer(peer, 0, IBV_WR_SEND, (struct rkey){ 0 }, length);
}

/* Returns once the data is in the other side's memory. */
void memory_write(struct peer *peer, unsigned int qp, struct rkey rkey, const void *data,
		  size_t length)
{
	memory_start_write(peer, qp, rkey, data, length);
	finish_work(peer);
	if (peer->iwarp)
		peer_request_ack(peer);
}

static struct ibv_mr *register_bytes(struct conn *conn, void *start, size_t length, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(conn->pd, start, length, IBV_ACCESS_LOCAL_WRITE | access);

	CHECK(mr, "ibv_reg_mr: %m");
	CHECK(conn->region_count < CONN_MRS, "out of MRs");
	conn->regions[conn->region_count++] = mr;
	return mr;
}

static struct rkey expose(struct peer *peer, void *start, size_t length, int access)
{
	return (struct rkey){
		.iova = (uintptr_t)start,
		.rkey = register_bytes(peer->conn, start, length, access)->rkey,
	};
}

/* An rkey for reading and writing exactly these bytes */
struct rkey memory_expose(struct peer *peer, void *start, size_t length)
{
	return expose(peer, start, length, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
}

static struct rkey bind_window(struct peer *peer, void *start, size_t length)
{
	struct ibv_mw *window = ibv_alloc_mw(peer->conn->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };

	CHECK(window, "ibv_alloc_mw: %m");
	wr.bind_mw.mw = window;
	wr.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		.mr = register_bytes(peer->conn, start, length, IBV_ACCESS_MW_BIND),
		.addr = (uintptr_t)start,
		.length = length,
		.mw_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	peer->conn->windows[peer->conn->window_count++] = window;
	start_work(peer, 0, &wr);
	finish_work(peer);
	return (struct rkey){ .iova = (uintptr_t)start, .rkey = wr.bind_mw.rkey };
}

/*
 * An rkey for a CTS, which the other side may invalidate. siw allows that for any
 * rkey. On RoCE a process has only memory windows for it, and a window belongs to
 * one QP, so the link must have no other.
 */
struct rkey memory_expose_once(struct peer *peer, void *start, size_t length)
{
	if (peer->iwarp)
		return expose(peer, start, length, IBV_ACCESS_REMOTE_WRITE);
	CHECK(peer->ours.qps == 1, "a memory window cannot serve %u QPs", peer->ours.qps);
	return bind_window(peer, start, length);
}
