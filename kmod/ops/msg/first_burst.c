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

bool weft_preview_possible(const struct weft_op *op)
{
	return op->req.len && op->req.len <= WEFT_MAX_PREVIEW && !op->req.buffer.no_cpu &&
	       op->ep->link->features & WEFT_WIRE_PREVIEWS;
}

/* For the submitter, who has the address space. */
void weft_preview_send(struct weft_op *op)
{
	struct weft_wire_preview *preview;
	u32 part;

	for (u32 at = 0; at < op->req.len; at += part) {
		part = min_t(u32, op->req.len - at, WEFT_MAX_EAGER);
		preview = weft_op_frame(op, WEFT_FRAME_PREVIEW, sizeof(*preview) + part);
		preview->id = cpu_to_le32(op->id);
		preview->offset = cpu_to_le32(at);
		if (!weft_buffer_try_read(&op->req, at, preview->data, part)) {
			preview->offset = cpu_to_le32(WEFT_VOID_OFFSET);
			memset(preview->data, 0, part);
			return;
		}
	}
}

/* A receive has matched. One that is amid a preview keeps its place, since it is not queued. */
void weft_preview_expect(struct weft_op *op)
{
	struct weft_endpoint *ep = op->ep;

	if (!op->req.buffer.no_cpu && !(ep->previewer && ep->previewer->moved))
		ep->previewer = op;
}

/* It takes no more of one. */
void weft_preview_end(struct weft_op *op)
{
	if (op->ep->previewer == op)
		op->ep->previewer = NULL;
}

int weft_on_preview(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_preview *preview = body;
	struct weft_op *op = ep->previewer;
	u32 part;

	if (!op || op->id != le32_to_cpu(preview->id) || op->req.status.reason)
		return 0;
	weft_sched_remove(&op->job);
	part = min_t(u64, len - sizeof(*preview), op->req.len - op->moved);
	if (le32_to_cpu(preview->offset) != op->moved ||
	    !weft_buffer_try_fill(&op->req, op->moved, preview->data, part)) {
		weft_preview_end(op);
		weft_long_recv_pull(op);
		return 0;
	}

	op->moved += part;
	if (op->moved == op->req.len) {
		weft_preview_end(op);
		weft_send_note(ep, WEFT_FRAME_TRIM, op->id, 0, 0);
		weft_op_answered(op);
		weft_op_finish(op);
	}
	return 0;
}
