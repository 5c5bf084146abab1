// SPDX-License-Identifier: GPL-2.0
/*
 * Atomics. They travel as frames and run on the target's CPU, so they work on
 * every device and agree with the owner's own atomic instructions.
 */
#include <linux/highmem.h>

#include "ep/tx_sched.h"
#include "grant.h"

static_assert(WEFT_OP_SWAP - WEFT_OP_FETCH_ADD == WEFT_WIRE_SWAP - WEFT_WIRE_FETCH_ADD);
static_assert(WEFT_OP_CAS - WEFT_OP_FETCH_ADD == WEFT_WIRE_CAS - WEFT_WIRE_FETCH_ADD);

static enum weft_xmit weft_atomic_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	const struct weft_sqe *sqe = &op->req.sqe;
	struct weft_wire_atomic *atomic = weft_rpc_call(op, WEFT_FRAME_ATOMIC, sizeof(*atomic));

	if (!atomic)
		return WEFT_XMIT_BUSY;
	*atomic = (struct weft_wire_atomic){
		.id		= cpu_to_le32(op->import->id),
		.operation	= sqe->opcode - WEFT_OP_FETCH_ADD + WEFT_WIRE_FETCH_ADD,
		.width		= sqe->len,
		.offset		= cpu_to_le64(sqe->offset),
		.value		= cpu_to_le64(sqe->value),
		.compare	= cpu_to_le64(sqe->compare),
	};
	return WEFT_XMIT_OK;
}

static bool weft_atomic_fast_path(struct weft_op *op)
{
	return weft_sched_clear(op->ep->link, WEFT_RES_RPC) &&
	       weft_atomic_xmit(&op->item) == WEFT_XMIT_OK;
}

static void weft_atomic_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_RPCS, weft_atomic_xmit);
}

static const struct weft_op_type weft_atomic_type = {
	.ordered	= true,
	.fast_path	= weft_atomic_fast_path,
	.start		= weft_atomic_start,
	.forget		= weft_rpc_forget,
};

int weft_atomic_issue(struct weft_request *req)
{
	struct weft_op *op = weft_remote_op(req, &weft_atomic_type);
	u64 offset = req->sqe.offset, width = req->sqe.len, past;

	if (width != sizeof(u32) && width != sizeof(u64))
		return weft_fail(&req->status, WEFT_R_ATOMIC_WIDTH, width);
	if (weft_remote_resolve(req, width, WEFT_ATOMIC))
		return req->status.error;
	past = (op->import->head + req->sqe.offset) & (width - 1);
	if (past)
		return weft_fail(&req->status, WEFT_R_ATOMIC_ALIGN, offset, width, past);
	req->len = width;
	return weft_op_submit(op);
}

static u64 weft_atomic_apply(void *at, const struct weft_wire_atomic *atomic)
{
	u64 value = le64_to_cpu(atomic->value), compare = le64_to_cpu(atomic->compare);
	bool wide = atomic->width == sizeof(u64);

	switch (atomic->operation) {
	case WEFT_WIRE_FETCH_ADD:
		return wide ? atomic64_fetch_add(value, at) : (u32)atomic_fetch_add(value, at);
	case WEFT_WIRE_SWAP:
		return wide ? atomic64_xchg(at, value) : (u32)atomic_xchg(at, value);
	default:
		return wide ? atomic64_cmpxchg(at, compare, value) :
			      (u32)atomic_cmpxchg(at, compare, value);
	}
}

int weft_on_atomic(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_atomic *atomic = body;
	u64 offset = le64_to_cpu(atomic->offset), old;
	const struct weft_grant *grant;
	struct weft_export *export;
	u32 width = atomic->width;
	void *at;

	if ((width != sizeof(u32) && width != sizeof(u64)) ||
	    atomic->operation < WEFT_WIRE_FETCH_ADD || atomic->operation > WEFT_WIRE_CAS)
		return -EPROTO;
	export = weft_export_for_rpc(ep, le32_to_cpu(atomic->id));
	if (!export)
		return 0;
	grant = export->grant;
	if (!grant->region || !(grant->rights & WEFT_ATOMIC) ||
	    !weft_range_fits(offset, width, grant->len) || !IS_ALIGNED(grant->head + offset, width))
		return -EPROTO;

	at = weft_region_kmap(grant->region, grant->offset + offset);
	old = weft_atomic_apply(at, atomic);
	kunmap_local(at);
	weft_send_rpc_reply(ep, WEFT_OK, old);
	return 0;
}
