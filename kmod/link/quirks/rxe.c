// SPDX-License-Identifier: GPL-2.0
/* Workarounds for rxe. Callers test the flags of the driver's row in table.c. */
#include <linux/random.h>
#include <linux/rtnetlink.h>

#include "base/compat.h"
#include "quirks.h"

#define WEFT_READ_QPS		2
/* With this many QPs in all, READs get a third QP: one rxe QP cannot keep the wire full. */
#define WEFT_AMPLE_QPS		8

/*
 * rxe can complete a READ that placed no data. If the responder's network stack refuses the
 * first packet of the response, rxe later sends that packet as a middle one, and the reader's
 * rxe reports success. Data lands in order, so the READ's last byte is steered into
 * chunk->canary, where it must overwrite a random byte.
 *
 * @last ends the chunk's chain, and its sg_list has room for one more entry.
 */
void weft_rxe_canary_add(struct weft_chunk *chunk, struct ib_send_wr *last)
{
	struct ib_sge *tail = &last->sg_list[last->num_sge - 1];
	struct weft_canary *canary = &chunk->canary;
	u32 lkey = tail->lkey;

	canary->dest = ib_virt_dma_to_ptr(tail->addr + --tail->length);
	canary->poison = get_random_u8();
	canary->byte = canary->poison;
	if (tail->length) {
		tail++;
		last->num_sge++;
	}
	*tail = (struct ib_sge){ (uintptr_t)&canary->byte, 1, lkey };
}

/*
 * Copy the last byte to its place, or return false if the canary is unchanged. One time in 256
 * that is because the data equals the canary.
 */
bool weft_rxe_canary_check(const struct weft_chunk *chunk)
{
	const struct weft_canary *canary = &chunk->canary;

	if (canary->byte == canary->poison)
		return false;
	*canary->dest = canary->byte;
	return true;
}

static unsigned int weft_read_qps(unsigned int all)
{
	return WEFT_READ_QPS + (all >= WEFT_AMPLE_QPS);
}

/* The active side adds QPs for READs. The passive side makes do with the QPs that it gets. */
void weft_rxe_plan_read_qps(struct weft_conn *conn)
{
	if (conn->active) {
		conn->nr_qps += weft_read_qps(conn->nr_qps + WEFT_READ_QPS + 1);
		conn->nr_qps = min_t(u8, conn->nr_qps, WEFT_MAX_QPS);
		conn->cm_data.qps = conn->nr_qps;
	}
	conn->first_read_qp = conn->nr_qps;
	if (conn->nr_qps > WEFT_READ_QPS)
		conn->first_read_qp -= weft_read_qps(conn->nr_qps);
}

/* A mask of the QPs that a READ may use. The first READ QP is for urgent and short READs. */
unsigned long weft_rxe_read_qps(const struct weft_chunk *chunk)
{
	const struct weft_conn *conn = chunk->conn;

	if (chunk->bulk && !chunk->urgent)
		return GENMASK(conn->nr_qps - 1, conn->first_read_qp + 1);
	return BIT(conn->first_read_qp);
}

/*
 * Put a LOCAL_INV before a REG_MR. It changes nothing, but waits until all earlier requests
 * are safe from a retransmit, which would run the REG_MR again.
 */
struct ib_send_wr *weft_rxe_guard_reg(const struct weft_mr *mr, struct ib_send_wr *barrier,
				      struct ib_reg_wr *wr)
{
	*barrier = (struct ib_send_wr){
		.next			= &wr->wr,
		.opcode			= IB_WR_LOCAL_INV,
		.ex.invalidate_rkey	= mr->old_rkey,
	};
	return barrier;
}

/* The low byte is the key, which changes with each registration. */
static u32 weft_rkey_index(u32 rkey)
{
	return rkey >> 8;
}

/* Record the MR's connection, in case another link's peer invalidates the MR. */
int weft_rxe_track_mr(struct weft_mr *mr)
{
	return xa_insert(&mr->conn->device->mrs, weft_rkey_index(mr->ib->rkey), mr->conn,
			 GFP_KERNEL);
}

void weft_rxe_untrack_mr(struct weft_mr *mr)
{
	xa_erase(&mr->conn->device->mrs, weft_rkey_index(mr->ib->rkey));
}

/* Returns whether the peer has invalidated another link's MR. That link then reconnects. */
bool weft_rxe_foreign_invalidate(struct weft_conn *conn, u32 rkey)
{
	struct xarray *mrs = &conn->device->mrs;
	struct weft_conn *victim;
	bool foreign;

	xa_lock(mrs);
	victim = xa_load(mrs, weft_rkey_index(rkey));
	foreign = victim && victim->link != conn->link;
	if (foreign)
		weft_conn_fail(victim, WEFT_R_QP_ERROR);
	xa_unlock(mrs);
	return foreign;
}

/*
 * A netdev that has lost its carrier drops packets until its neighbours are flushed; from then
 * on packets wait for ARP. If such a drop failed the connection, the disconnect would be
 * dropped too. Linkwatch takes both steps under one hold of the RTNL, so wait for the RTNL.
 */
void weft_rxe_await_linkwatch(void)
{
	rtnl_lock();
	rtnl_unlock();
}
