// SPDX-License-Identifier: GPL-2.0
/* Registrations, and one read or write at a time. */
#include <string.h>

#include "peer.h"

static void start_work(struct peer *peer, unsigned int lane, struct ibv_send_wr *wr)
{
	wr->wr_id = WORK_ID(WORK_OTHER, 0);
	peer->rail->work_in_flight = true;
	peer_post(peer, lane, wr);
}

static void finish_work(struct peer *peer)
{
	PEER_WAIT(peer, !peer->rail->work_in_flight);
}

static void start_transfer(struct peer *peer, unsigned int lane, enum ibv_wr_opcode opcode,
			   struct key key, size_t length)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)peer->rail->buffers->bounce,
		.length = length,
		.lkey = peer->rail->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { .remote_addr = key.iova, .rkey = key.rkey },
	};

	start_work(peer, lane, &wr);
}

/* The data goes to the rail's bounce buffer, which is zeroed first. */
void memory_start_read(struct peer *peer, unsigned int lane, struct key key, size_t length)
{
	CHECK(length <= sizeof(peer->rail->buffers->bounce), "a read of %zu bytes", length);
	memset(peer->rail->buffers->bounce, 0, length);
	start_transfer(peer, lane, IBV_WR_RDMA_READ, key, length);
}

void memory_read(struct peer *peer, unsigned int lane, struct key key, void *data, size_t length)
{
	memory_start_read(peer, lane, key, length);
	finish_work(peer);
	memcpy(data, peer->rail->buffers->bounce, length);
}

void memory_start_write(struct peer *peer, unsigned int lane, struct key key, const void *data,
			size_t length)
{
	CHECK(length <= sizeof(peer->rail->buffers->bounce), "a write of %zu bytes", length);
	memcpy(peer->rail->buffers->bounce, data, length);
	start_transfer(peer, peer->iwarp ? 0 : lane, IBV_WR_RDMA_WRITE, key, length);
}

/* A SEND of any length, which starts with as much of @header as fits */
void memory_start_send(struct peer *peer, struct packet_header header, size_t length)
{
	CHECK(length <= sizeof(peer->rail->buffers->bounce), "a send of %zu bytes", length);
	memcpy(peer->rail->buffers->bounce, &header, sizeof(header));
	start_transfer(peer, 0, IBV_WR_SEND, (struct key){ 0 }, length);
}

/* Returns once the data is in the other side's memory. */
void memory_write(struct peer *peer, unsigned int lane, struct key key, const void *data,
		  size_t length)
{
	memory_start_write(peer, lane, key, data, length);
	finish_work(peer);
	if (peer->iwarp)
		peer_ask(peer);
}

static struct ibv_mr *register_bytes(struct rail *rail, void *start, size_t length, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(rail->pd, start, length, IBV_ACCESS_LOCAL_WRITE | access);

	CHECK(mr, "ibv_reg_mr: %m");
	CHECK(rail->region_count < RAIL_KEYS, "out of keys");
	rail->regions[rail->region_count++] = mr;
	return mr;
}

static struct key expose(struct peer *peer, void *start, size_t length, int access)
{
	return (struct key){
		.iova = (uintptr_t)start,
		.rkey = register_bytes(peer->rail, start, length, access)->rkey,
	};
}

/* A key for reading and writing exactly these bytes */
struct key memory_expose(struct peer *peer, void *start, size_t length)
{
	return expose(peer, start, length, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
}

static struct key bind_window(struct peer *peer, void *start, size_t length)
{
	struct ibv_mw *window = ibv_alloc_mw(peer->rail->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };

	CHECK(window, "ibv_alloc_mw: %m");
	wr.bind_mw.mw = window;
	wr.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		.mr = register_bytes(peer->rail, start, length, IBV_ACCESS_MW_BIND),
		.addr = (uintptr_t)start,
		.length = length,
		.mw_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	peer->rail->windows[peer->rail->window_count++] = window;
	start_work(peer, 0, &wr);
	finish_work(peer);
	return (struct key){ .iova = (uintptr_t)start, .rkey = wr.bind_mw.rkey };
}

/*
 * A key for a PULL, which the other side may invalidate. siw allows that for any
 * key. On RoCE a process has only memory windows for it, and a window belongs to
 * one queue pair, so the link must have a single lane.
 */
struct key memory_expose_once(struct peer *peer, void *start, size_t length)
{
	if (peer->iwarp)
		return expose(peer, start, length, IBV_ACCESS_REMOTE_WRITE);
	CHECK(peer->ours.lanes == 1, "a memory window cannot serve %u lanes", peer->ours.lanes);
	return bind_window(peer, start, length);
}
