// SPDX-License-Identifier: GPL-2.0
/*
 * Atomics. They travel as frames and run on the target's CPU, so they work on
 * every device and agree with the owner's own atomic instructions.
 */
#include <linux/highmem.h>

#include "internal.h"

static_assert(WEFT_OP_SWAP - WEFT_OP_FETCH_ADD == WEFT_WIRE_SWAP - WEFT_WIRE_FETCH_ADD);
static_assert(WEFT_OP_CAS - WEFT_OP_FETCH_ADD == WEFT_WIRE_CAS - WEFT_WIRE_FETCH_ADD);

static enum weft_step weft_atomic_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	const struct weft_sqe *sqe = &op->req.sqe;
	struct weft_endpoint *ep = op->ep;
	struct weft_peer *peer = to_peer(ep->link);
	struct weft_wire_atomic *atomic;

	if (peer->atomics == WEFT_MAX_ATOMICS || !weft_frame_room(ep->link))
		return WEFT_STEP_NO_ROOM;
	atomic = weft_endpoint_frame(ep, WEFT_FRAME_ATOMIC, sizeof(*atomic));
	*atomic = (struct weft_wire_atomic){
		.id		= cpu_to_le32(op->remote->id),
		.operation	= sqe->opcode - WEFT_OP_FETCH_ADD + WEFT_WIRE_FETCH_ADD,
		.width		= sqe->len,
		.offset		= cpu_to_le64(sqe->offset),
		.value		= cpu_to_le64(sqe->value),
		.compare	= cpu_to_le64(sqe->compare),
	};

	peer->atomics++;
	op->awaiting = true;
	op->took_effect = true;
	weft_promise_expect(ep->link, &op->promise);
	weft_sched_remove(job);
	list_add_tail(&op->queue, &ep->atomics);
	return WEFT_STEP_MADE;
}

static void weft_atomic_start(struct weft_op *op)
{
	weft_sched_add(op->ep, WEFT_Q_ATOMICS, &op->job, weft_atomic_step);
}

static void weft_atomic_forget(struct weft_op *op)
{
	to_peer(op->ep->link)->atomics--;
	list_del(&op->queue);
}

static const struct weft_op_type weft_atomic_type = {
	.ordered	= true,
	.start		= weft_atomic_start,
	.forget		= weft_atomic_forget,
};

int weft_atomic_issue(struct weft_request *req)
{
	struct weft_remote *remote = to_remote(req->target);
	struct weft_op *op = weft_op_init(req, &weft_atomic_type, remote->ep);
	u64 offset = req->sqe.offset, width = req->sqe.len;
	u64 past = (remote->head + offset) & (width - 1);

	if (width != sizeof(u32) && width != sizeof(u64))
		return weft_fail(&req->status, WEFT_R_ATOMIC_WIDTH, width);
	if (weft_remote_check(remote, offset, width, WEFT_ATOMIC, &req->status))
		return req->status.error;
	if (past)
		return weft_fail(&req->status, WEFT_R_ATOMIC_ALIGN, offset, width, past);
	op->remote = remote;
	req->len = width;
	return weft_op_submit(op);
}

bool weft_on_result(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = list_first_entry_or_null(&ep->atomics, struct weft_op, queue);
	const struct weft_wire_result *result = body;

	if (!op)
		return false;
	weft_atomic_forget(op);
	weft_op_answered(op);
	op->req.value = le64_to_cpu(result->value);
	op->finished = !result->reason;
	op->took_effect = op->finished;
	if (!op->finished && !op->req.status.reason)
		op->req.status = weft_peer_status(ep, WEFT_R_REVOKED);
	weft_op_settle(op);
	return true;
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

bool weft_on_atomic(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_atomic *atomic = body;
	u64 offset = le64_to_cpu(atomic->offset);
	struct weft_wire_result result = {};
	struct weft_region *region;
	u32 width = atomic->width;
	void *at;

	if ((width != sizeof(u32) && width != sizeof(u64)) ||
	    atomic->operation < WEFT_WIRE_FETCH_ADD || atomic->operation > WEFT_WIRE_CAS)
		return false;
	region = weft_export_reach(ep, le32_to_cpu(atomic->id), &offset, width, WEFT_ATOMIC);
	if (IS_ERR(region) || (region && !IS_ALIGNED(region->head + offset, width)))
		return false;

	if (region) {
		at = weft_region_kmap(region, offset);
		result.value = cpu_to_le64(weft_atomic_apply(at, atomic));
		kunmap_local(at);
	} else {
		result.reason = cpu_to_le32(WEFT_R_REVOKED);
	}
	memcpy(weft_endpoint_frame(ep, WEFT_FRAME_RESULT, sizeof(result)), &result, sizeof(result));
	return true;
}
