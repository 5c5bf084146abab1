// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a link access to an operation's local buffer. A region is always accessible. A plain
 * pointer needs op work, which pins or copies the next part of the buffer.
 *
 * Meanwhile the operation stays at the head of its flow. So an operation that holds a pin can
 * always make progress: it is never queued behind one that waits for a pin.
 */
#include "mem/buffer.h"
#include "tx_sched.h"

#define WEFT_BOUNCE_SIZE	SZ_64K

static void weft_op_work_run(struct weft_mm_work *mm_work)
{
	struct weft_op *op = container_of(mm_work, struct weft_op, mm_work);
	struct weft_endpoint *ep = to_endpoint(weft_object_get(&op->ep->object));
	const struct weft_op_work *work = op->work;
	struct weft_status status = {};

	work->run(op, &status);

	weft_link_lock(ep->link);
	op->work = NULL;
	if (status.error)
		weft_op_abort(op, status);
	op->pending--;
	work->done(op, !status.error);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	weft_object_put(&ep->object);
}

static void weft_op_work_prepare(struct weft_op *op, const struct weft_op_work *work)
{
	op->work = work;
	op->mm_work.run = weft_op_work_run;
	op->pending++;
}

void weft_op_queue_work(struct weft_op *op, const struct weft_op_work *work)
{
	weft_op_work_prepare(op, work);
	weft_mm_work_add(op->req.ctx, &op->mm_work);
}

static void weft_op_buffer_ready(struct weft_op *op, bool ok)
{
	if (!op->req.status.reason) {
		weft_sched_wake_item(&op->item);
		return;
	}
	weft_op_unpin(op);
	weft_op_try_complete(op);
}

static void weft_op_pin(struct weft_op *op, struct weft_status *status)
{
	bool filled = op->waiter.rndv || op->req.sqe.opcode == WEFT_OP_READ;

	op->pin = weft_pin_create(&op->waiter, filled ? WEFT_WRITE : 0, status);
	op->ready_at = op->posted;
	op->ready_end = op->posted + op->waiter.len;
}

static const struct weft_op_work weft_pin_work = { weft_op_pin, weft_op_buffer_ready };

/* Release the operation's pin, or stop waiting for one. */
void weft_op_unpin(struct weft_op *op)
{
	if (op->work == &weft_pin_work && weft_pin_cancel(&op->waiter)) {
		op->work = NULL;
		op->pending--;
	}
	if (!op->work && op->pin) {
		weft_region_put(op->pin);
		op->pin = NULL;
	}
}

/*
 * Find up to @most of the next bytes in one region, pinning no further than @end. Returns false
 * if that needs op work, which wakes the tx item when it is done.
 */
bool weft_op_next_range(struct weft_op *op, u64 end, u32 most, struct weft_range *range)
{
	struct weft_iov at;

	if (op->work)
		return false;
	if (op->pin)
		at = (struct weft_iov){ op->pin, op->posted - op->ready_at,
					op->ready_end - op->posted };
	else
		at = weft_buffer_at(&op->req.buffer, op->posted);
	at.len = min(at.len, end - op->posted);

	if (at.region) {
		*range = (struct weft_range){ at.region, at.addr, min_t(u64, at.len, most) };
		return true;
	}
	op->waiter = (struct weft_pin_waiter){
		.ctx		= op->req.ctx,
		.mm_work	= &op->mm_work,
		.addr		= at.addr,
		.len		= at.len,
		.rndv		= op->req.sqe.opcode == WEFT_OP_RECV,
		.priority	= op->req.sqe.priority,
	};
	weft_op_work_prepare(op, &weft_pin_work);
	weft_pin_wait(&op->waiter);
	return false;
}

/* A chunk or a rendezvous buffer has taken the next bytes, @range. */
void weft_op_advance(struct weft_op *op, const struct weft_range *range)
{
	weft_op_hold(op, range);
	op->posted += range->len;
	if (op->posted == op->ready_end)
		weft_op_unpin(op);
}

static void weft_op_bounce(struct weft_op *op, struct weft_status *status)
{
	struct weft_request *req = &op->req;
	u32 len = min_t(u64, req->buffer.len - op->posted, WEFT_BOUNCE_SIZE);

	req->copy = req->copy ?: kvmalloc(len, GFP_KERNEL_ACCOUNT);
	if (!req->copy) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return;
	}
	op->ready_at = op->posted;
	op->ready_end = op->posted + len;
	weft_buffer_copy(req, op->posted, req->copy, len, false, status);
}

static const struct weft_op_work weft_bounce_work = { weft_op_bounce, weft_op_buffer_ready };

/*
 * For data that frames will carry. Copying it at submission saves op work later. But a fence
 * forbids that, since an earlier request may still change the buffer.
 */
int weft_op_bounce_early(struct weft_op *op)
{
	struct weft_request *req = &op->req;

	if (!req->buffer.plain)
		return 0;
	/* Only the submitter adds to the held list, so it can be tested without the lock. */
	if (req->buffer.len > WEFT_MAX_EAGER || (req->sqe.flags & WEFT_SQE_FENCE) ||
	    !list_empty_careful(&op->ep->held))
		return weft_buffer_check(req, 0);
	weft_op_bounce(op, &req->status);
	return req->status.error;
}

/* How many of the next bytes can be copied now. If none, op work will wake the tx item. */
u64 weft_op_bytes_ready(struct weft_op *op)
{
	if (!op->req.buffer.plain)
		return op->req.buffer.len - op->posted;
	if (op->work)
		return 0;
	if (op->posted < op->ready_end)
		return op->ready_end - op->posted;
	weft_op_queue_work(op, &weft_bounce_work);
	return 0;
}

void weft_op_copy_out(struct weft_op *op, void *to, u32 len)
{
	if (op->req.buffer.plain)
		memcpy(to, op->req.copy + (op->posted - op->ready_at), len);
	else
		weft_buffer_copy(&op->req, op->posted, to, len, false, NULL);
	op->posted += len;
}
