// SPDX-License-Identifier: GPL-2.0
/*
 * Previews: a long message's bytes, sent in frames right behind its ANNOUNCE. A receive
 * that is waiting takes them, and saves the two round trips of a pull.
 *
 * They are only a guess. The receiver keeps none for later, so they cost no credits,
 * and whatever goes wrong with one, the message is pulled as if there had been none.
 */
#include "ep/tx_sched.h"
#include "mem/buffer.h"
#include "msg.h"

/* It fits no receive, which then pulls. */
#define WEFT_VOID_OFFSET	U32_MAX

bool weft_first_burst_possible(const struct weft_op *op)
{
	return op->req.len && op->req.len <= WEFT_MAX_FIRST_BURST && !op->req.buffer.no_cpu &&
	       op->ep->link->features & WEFT_WIRE_FIRST_BURSTS;
}

/* For the submitter, who has the address space. */
void weft_first_burst_send(struct weft_op *op)
{
	struct weft_wire_first_burst *first_burst;
	u32 part;

	for (u32 at = 0; at < op->req.len; at += part) {
		part = min_t(u32, op->req.len - at, WEFT_MAX_EAGER);
		first_burst = weft_op_frame(op, WEFT_FRAME_FIRST_BURST, sizeof(*first_burst) + part);
		first_burst->id = cpu_to_le32(op->id);
		first_burst->offset = cpu_to_le32(at);
		if (!weft_buffer_try_read(&op->req, at, first_burst->data, part)) {
			first_burst->offset = cpu_to_le32(WEFT_VOID_OFFSET);
			memset(first_burst->data, 0, part);
			return;
		}
	}
}

/* A receive has matched. One that is amid a preview keeps its place, since it is not queued. */
void weft_first_burst_expect(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;

	if (!op->req.buffer.no_cpu && !(ep->burst_recv && ep->burst_recv->moved))
		ep->burst_recv = op;
}

/* It takes no more of one. */
void weft_first_burst_end(struct weft_op *op)
{
	if (op->ep->burst_recv == op)
		op->ep->burst_recv = NULL;
}

int weft_on_first_burst(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_first_burst *first_burst = body;
	struct weft_op *op = ep->burst_recv;
	u32 part;

	if (!op || op->id != le32_to_cpu(first_burst->id) || op->req.status.reason)
		return 0;
	weft_sched_remove(&op->item);
	part = min_t(u64, len - sizeof(*first_burst), op->req.len - op->moved);
	if (le32_to_cpu(first_burst->offset) != op->moved ||
	    !weft_buffer_try_fill(&op->req, op->moved, first_burst->data, part)) {
		weft_first_burst_end(op);
		weft_rndv_recv_queue_cts(op);
		return 0;
	}

	op->moved += part;
	if (op->moved == op->req.len) {
		weft_first_burst_end(op);
		weft_send_note(ep, WEFT_FRAME_TRUNCATE, op->id, 0, 0);
		weft_op_answered(op);
		weft_op_finish(op);
	}
	return 0;
}
