// SPDX-License-Identifier: GPL-2.0
/* What lives and dies with a rail: its queues, its buffers and its keys. */
#include "peer.h"

#define CQ_ENTRIES (4 * LINK_CREDITS)

struct rail *rail_create(struct peer *peer)
{
	struct ibv_context *verbs = peer->device->verbs;
	/* iWARP places a READ's data as if it were a WRITE. */
	int access = IBV_ACCESS_LOCAL_WRITE | (peer->iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);
	struct rail *rail = calloc(1, sizeof(*rail));

	CHECK(rail, "out of memory");
	rail->pd = ibv_alloc_pd(verbs);
	rail->cq = ibv_create_cq(verbs, CQ_ENTRIES, NULL, peer->wakeups, 0);
	rail->buffers = calloc(1, sizeof(*rail->buffers));
	CHECK(rail->pd && rail->cq && rail->buffers, "allocating: %m");
	rail->mr = ibv_reg_mr(rail->pd, rail->buffers, sizeof(*rail->buffers), access);
	CHECK(rail->mr, "ibv_reg_mr: %m");
	rail->least_ack = peer->frames_acked;
	rail->our_credits = LINK_CREDITS;
	rail->their_credits = LINK_CREDITS;
	for (unsigned int index = 0; index < MAX_LANES; index++)
		rail->lanes[index].rail = rail;
	return rail;
}

void rail_destroy(struct rail *rail)
{
	/* A bound window holds its queue pair and its region. */
	while (rail->window_count)
		ibv_dealloc_mw(rail->windows[--rail->window_count]);
	for (unsigned int index = 0; index < MAX_LANES && rail->lanes[index].id; index++) {
		rdma_disconnect(rail->lanes[index].id);
		rdma_destroy_qp(rail->lanes[index].id);
		rdma_destroy_id(rail->lanes[index].id);
	}
	while (rail->region_count)
		ibv_dereg_mr(rail->regions[--rail->region_count]);
	ibv_dereg_mr(rail->mr);
	ibv_destroy_cq(rail->cq);
	ibv_dealloc_pd(rail->pd);
	free(rail->buffers);
	free(rail);
}

void rail_lose(struct rail *rail, const char *why)
{
	if (!rail->lost)
		rail->lost = why;
}

/*
 * Turns to a rail that is yet to be connected, and returns the old one, whose
 * packets go unread from now on. The draft is lost, but not to history_replay().
 */
struct rail *rail_replace(struct peer *peer)
{
	struct rail *old = peer->rail;

	if (old->up) {
		peer->ours.resume = true;
		peer->ours.rail += 2;
	}
	peer->draft_size = 0;
	peer->draft_frames = 0;
	peer->rail = rail_create(peer);
	return old;
}

void rail_drop(struct peer *peer)
{
	rail_destroy(rail_replace(peer));
}

/*
 * No write of the other side completes after this. On iWARP it is enough to
 * stay silent; on RoCE the device would acknowledge. The peer must not wait
 * again before it drops the rail.
 */
void rail_stop_acknowledging(struct peer *peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	for (unsigned int index = 0; !peer->iwarp && index < peer->ours.lanes; index++)
		CHECK(!ibv_modify_qp(peer->rail->lanes[index].id->qp, &attr, IBV_QP_STATE),
		      "ibv_modify_qp: %m");
}
