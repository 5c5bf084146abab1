// SPDX-License-Identifier: GPL-2.0
/* Workarounds for rxe. Callers test the flags of the driver's row in table.c. */
#include <linux/random.h>
#include <linux/rtnetlink.h>

#include "base/compat.h"
#include "quirks.h"

#define WEFT_READ_LANES		2
/* With so many in all, READs get a third: one lane of rxe cannot keep the wire full. */
#define WEFT_AMPLE_LANES	8

/*
 * Proof that a READ has landed, for a driver whose completion is none.
 *
 * If the stack refuses the first packet of its answer, rxe later sends that as a middle
 * one, and the reader's rxe reports success with nothing placed. Data lands in order, so
 * the last byte is steered into the piece, where it must displace a random one.
 *
 * @last ends the piece's chain, and its list has room for one more.
 */
void weft_witness_add(struct weft_piece *piece, struct ib_send_wr *last)
{
	struct ib_sge *tail = &last->sg_list[last->num_sge - 1];
	struct weft_witness *witness = &piece->witness;
	u32 lkey = tail->lkey;

	witness->home = ib_virt_dma_to_ptr(tail->addr + --tail->length);
	witness->decoy = get_random_u8();
	witness->byte = witness->decoy;
	if (tail->length) {
		tail++;
		last->num_sge++;
	}
	*tail = (struct ib_sge){ (uintptr_t)&witness->byte, 1, lkey };
}

/* Put the last byte in its place, if it has come. One time in 256 there is no telling. */
bool weft_witness_confirm(const struct weft_piece *piece)
{
	const struct weft_witness *witness = &piece->witness;

	if (witness->byte == witness->decoy)
		return false;
	*witness->home = witness->byte;
	return true;
}

static unsigned int weft_read_lanes(unsigned int all)
{
	return WEFT_READ_LANES + (all >= WEFT_AMPLE_LANES);
}

/* A dialler adds the lanes for READs. An answer makes do with what it gets. */
void weft_rxe_plan_read_lanes(struct weft_rail *rail)
{
	if (rail->dialled) {
		rail->nr_lanes += weft_read_lanes(rail->nr_lanes + WEFT_READ_LANES + 1);
		rail->nr_lanes = min_t(u8, rail->nr_lanes, WEFT_MAX_LANES);
		rail->greeting.lanes = rail->nr_lanes;
	}
	rail->read_lanes = rail->nr_lanes;
	if (rail->nr_lanes > WEFT_READ_LANES)
		rail->read_lanes -= weft_read_lanes(rail->nr_lanes);
}

/* Those that a READ may take, as bits. The first is for the urgent. */
unsigned long weft_rxe_read_lanes(const struct weft_piece *piece)
{
	const struct weft_rail *rail = piece->rail;

	if (piece->bulk && !piece->urgent)
		return GENMASK(rail->nr_lanes - 1, rail->read_lanes + 1);
	return BIT(rail->read_lanes);
}

/* It changes nothing, but waits until all before it is safe from a retransmit. */
struct ib_send_wr *weft_rxe_guard_reg(const struct weft_key *key, struct ib_send_wr *barrier,
				      struct ib_reg_wr *wr)
{
	*barrier = (struct ib_send_wr){
		.next			= &wr->wr,
		.opcode			= IB_WR_LOCAL_INV,
		.ex.invalidate_rkey	= key->old_rkey,
	};
	return barrier;
}

/* The rest is the key byte, which changes with each use. */
static u32 weft_key_index(u32 rkey)
{
	return rkey >> 8;
}

/* Note which rail the key belongs to, in case another link's peer invalidates it. */
int weft_rxe_track_key(struct weft_key *key)
{
	return xa_insert(&key->rail->device->keys, weft_key_index(key->mr->rkey), key->rail,
			 GFP_KERNEL);
}

void weft_rxe_untrack_key(struct weft_key *key)
{
	xa_erase(&key->rail->device->keys, weft_key_index(key->mr->rkey));
}

/* Returns whether the peer has invalidated another link's key. That link gets a new rail. */
bool weft_key_trespassed(struct weft_rail *rail, u32 rkey)
{
	struct xarray *keys = &rail->device->keys;
	struct weft_rail *victim;
	bool foreign;

	xa_lock(keys);
	victim = xa_load(keys, weft_key_index(rkey));
	foreign = victim && victim->link != rail->link;
	if (foreign)
		weft_rail_fail(victim, WEFT_R_QP_ERROR);
	xa_unlock(keys);
	return foreign;
}

/*
 * A netdev that has lost its carrier drops packets until its neighbours are flushed;
 * from then on they wait for ARP. If such a drop failed the rail, the disconnect
 * would be dropped too. Both steps are taken under one hold of the RTNL.
 */
void weft_await_linkwatch(void)
{
	rtnl_lock();
	rtnl_unlock();
}
