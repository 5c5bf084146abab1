// SPDX-License-Identifier: GPL-2.0
/*
 * Feeding a link from an operation's local buffer. A region is always at hand.
 * A plain pointer takes errands, which pin or copy its next part.
 *
 * Meanwhile the operation stays at the head of its flow. So whoever holds a
 * window can move, and nobody holds one behind another who waits for one.
 */
#include "mem/buffer.h"
#include "tx_sched.h"

#define WEFT_STAGE_SIZE		SZ_64K

static void weft_errand_chore(struct weft_chore *chore)
{
	struct weft_op *op = container_of(chore, struct weft_op, chore);
	struct weft_endpoint *ep = to_endpoint(weft_object_get(&op->ep->object));
	const struct weft_errand *errand = op->errand;
	struct weft_status status = {};

	errand->run(op, &status);

	weft_link_lock(ep->link);
	op->errand = NULL;
	if (status.error)
		weft_op_abort(op, status);
	op->pending--;
	errand->done(op, !status.error);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	weft_object_put(&ep->object);
}

static void weft_errand_prepare(struct weft_op *op, const struct weft_errand *errand)
{
	op->errand = errand;
	op->chore.run = weft_errand_chore;
	op->pending++;
}

void weft_op_run_errand(struct weft_op *op, const struct weft_errand *errand)
{
	weft_errand_prepare(op, errand);
	weft_chore_add(op->req.ctx, &op->chore);
}

static void weft_op_fed(struct weft_op *op, bool ok)
{
	if (!op->req.status.reason) {
		weft_sched_wake_job(&op->job);
		return;
	}
	weft_op_stop_feeding(op);
	weft_op_settle(op);
}

static void weft_op_pin(struct weft_op *op, struct weft_status *status)
{
	bool filled = op->claim.lent || op->req.sqe.opcode == WEFT_OP_READ;

	op->window = weft_claim_pin(&op->claim, filled ? WEFT_WRITE : 0, status);
	op->fed_at = op->posted;
	op->fed_end = op->posted + op->claim.len;
}

static const struct weft_errand weft_pin_errand = { weft_op_pin, weft_op_fed };

/* Let go of the window, or of the place in line for one. */
void weft_op_stop_feeding(struct weft_op *op)
{
	if (op->errand == &weft_pin_errand && weft_claim_withdraw(&op->claim)) {
		op->errand = NULL;
		op->pending--;
	}
	if (!op->errand && op->window) {
		weft_region_put(op->window);
		op->window = NULL;
	}
}

/*
 * Find up to @most of the next bytes in one region, pinning no further than
 * @end. Returns false if that takes an errand, which wakes the job.
 */
bool weft_op_reach(struct weft_op *op, u64 end, u32 most, struct weft_extent *extent)
{
	struct weft_segment at;

	if (op->errand)
		return false;
	if (op->window)
		at = (struct weft_segment){ op->window, op->posted - op->fed_at,
					    op->fed_end - op->posted };
	else
		at = weft_buffer_at(&op->req.buffer, op->posted);
	at.len = min(at.len, end - op->posted);

	if (at.region) {
		*extent = (struct weft_extent){ at.region, at.addr, min_t(u64, at.len, most) };
		return true;
	}
	op->claim = (struct weft_claim){
		.ctx	= op->req.ctx,
		.chore	= &op->chore,
		.addr	= at.addr,
		.len	= at.len,
		.lent	= op->req.sqe.opcode == WEFT_OP_RECV,
		.priority = op->req.sqe.priority,
	};
	weft_errand_prepare(op, &weft_pin_errand);
	weft_claim_enter(&op->claim);
	return false;
}

/* A piece or a loan has taken the next bytes. */
void weft_op_pass(struct weft_op *op, const struct weft_extent *extent)
{
	weft_op_hold(op, extent);
	op->posted += extent->len;
	if (op->posted == op->fed_end)
		weft_op_stop_feeding(op);
}

static void weft_op_stage(struct weft_op *op, struct weft_status *status)
{
	struct weft_request *req = &op->req;
	u32 len = min_t(u64, req->buffer.len - op->posted, WEFT_STAGE_SIZE);

	req->copy = req->copy ?: kvmalloc(len, GFP_KERNEL_ACCOUNT);
	if (!req->copy) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return;
	}
	op->fed_at = op->posted;
	op->fed_end = op->posted + len;
	weft_buffer_copy(req, op->posted, req->copy, len, false, status);
}

static const struct weft_errand weft_stage_errand = { weft_op_stage, weft_op_fed };

/* For data that frames will carry. Copying at once saves an errand, unless a fence forbids it. */
int weft_op_stage_early(struct weft_op *op)
{
	struct weft_request *req = &op->req;

	if (!req->buffer.plain)
		return 0;
	/* Only we add to that list. */
	if (req->buffer.len > WEFT_MAX_EAGER || (req->sqe.flags & WEFT_SQE_FENCE) ||
	    !list_empty_careful(&op->ep->held))
		return weft_buffer_check(req, 0);
	weft_op_stage(op, &req->status);
	return req->status.error;
}

/* How many of the next bytes can be copied. Zero means an errand, which wakes the job. */
u64 weft_op_staged(struct weft_op *op)
{
	if (!op->req.buffer.plain)
		return op->req.buffer.len - op->posted;
	if (op->errand)
		return 0;
	if (op->posted < op->fed_end)
		return op->fed_end - op->posted;
	weft_op_run_errand(op, &weft_stage_errand);
	return 0;
}

void weft_op_copy_out(struct weft_op *op, void *to, u32 len)
{
	if (op->req.buffer.plain)
		memcpy(to, op->req.copy + (op->posted - op->fed_at), len);
	else
		weft_buffer_copy(&op->req, op->posted, to, len, false, NULL);
	op->posted += len;
}
