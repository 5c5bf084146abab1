// SPDX-License-Identifier: GPL-2.0
/*
 * The first burst: a long message's data, sent in frames right behind its RTS. A receive that
 * is already posted takes the data, which saves the two round trips of CTS and WRITE.
 *
 * A first burst is speculative. The receiver never buffers one, so it costs no credits. If
 * anything goes wrong, the receiver sends a CTS as if there had been no first burst.
 */
#include "ep/tx_sched.h"
#include "mem/buffer.h"
#include "msg.h"

/* An offset that no receive expects, so the receiver falls back to a CTS. */
#define WEFT_VOID_OFFSET	U32_MAX

bool weft_first_burst_possible(const struct weft_op *op)
{
	return op->req.len && op->req.len <= WEFT_MAX_FIRST_BURST && !op->req.buffer.no_cpu &&
	       op->ep->link->features & WEFT_WIRE_FIRST_BURSTS;
}

/* Called by the submitter, which runs in the address space of the buffer. */
void weft_first_burst_send(struct weft_op *op)
{
	struct weft_wire_first_burst *first_burst;
	u32 part;

	for (u32 at = 0; at < op->req.len; at += part) {
		part = min_t(u32, op->req.len - at, WEFT_MAX_EAGER);
		first_burst = weft_op_frame(op, WEFT_FRAME_FIRST_BURST,
					    sizeof(*first_burst) + part);
		first_burst->id = cpu_to_le32(op->id);
		first_burst->offset = cpu_to_le32(at);
		if (!weft_buffer_try_read(&op->req, at, first_burst->data, part)) {
			first_burst->offset = cpu_to_le32(WEFT_VOID_OFFSET);
			memset(first_burst->data, 0, part);
			return;
		}
	}
}

/*
 * A receive has matched an RTS. It does not displace a receive that is in the middle of a first
 * burst, because that one is not queued to send a CTS.
 */
void weft_first_burst_expect(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;

	if (!op->req.buffer.no_cpu && !(ep->burst_recv && ep->burst_recv->moved))
		ep->burst_recv = op;
}

/* @op takes no more FIRST_BURST frames. */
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
