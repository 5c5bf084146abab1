// SPDX-License-Identifier: GPL-2.0
/*
 * Proof that a READ has landed, for a driver whose completion is none.
 *
 * If the stack refuses the first packet of its answer, rxe later sends that as a middle
 * one, and the reader's rxe reports success with nothing placed. Data lands in order, so
 * the last byte is steered into the piece, where it must displace a random one.
 */
#include <linux/random.h>

#include "compat.h"
#include "internal.h"

/* @last ends the piece's chain, and its list has room for one more. */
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
