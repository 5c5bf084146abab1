// SPDX-License-Identifier: GPL-2.0
/* Checking a collective's request, and turning it into a plan. */
#include <linux/uaccess.h>

#include "coll/reduce/fpu.h"
#include "group.h"
#include "mem/buffer.h"

/* The context allocates each request as a struct weft_op. */
static_assert(sizeof(struct weft_collective) <= sizeof(struct weft_op));

enum {
	WEFT_IN_BLOCKS = BIT(0),	/* the buffer has a block for each rank */
	WEFT_OUT_BLOCKS = BIT(1),
	WEFT_IN_AT_ROOT = BIT(2),	/* only the root has the buffer */
	WEFT_OUT_AT_ROOT = BIT(3),
	WEFT_REDUCES = BIT(4),
};

static const u8 weft_shapes[] = {
	[WEFT_OP_ALL_REDUCE]		= WEFT_REDUCES,
	[WEFT_OP_ALL_GATHER]		= WEFT_OUT_BLOCKS,
	[WEFT_OP_REDUCE_SCATTER]	= WEFT_IN_BLOCKS | WEFT_REDUCES,
	[WEFT_OP_BROADCAST]		= WEFT_IN_AT_ROOT,
	[WEFT_OP_REDUCE]		= WEFT_OUT_AT_ROOT | WEFT_REDUCES,
	[WEFT_OP_GATHER]		= WEFT_OUT_BLOCKS | WEFT_OUT_AT_ROOT,
	[WEFT_OP_SCATTER]		= WEFT_IN_BLOCKS | WEFT_IN_AT_ROOT,
	[WEFT_OP_ALL_TO_ALL]		= WEFT_IN_BLOCKS | WEFT_OUT_BLOCKS,
	[WEFT_OP_ALL_TO_ALL_V]		= WEFT_IN_BLOCKS | WEFT_OUT_BLOCKS,
};

static const u8 weft_widths[WEFT_NR_TYPES] = {
	[WEFT_I8] = 1, [WEFT_U8] = 1, [WEFT_I32] = 4, [WEFT_U32] = 4, [WEFT_I64] = 8,
	[WEFT_U64] = 8, [WEFT_F16] = 2, [WEFT_BF16] = 2, [WEFT_F32] = 4, [WEFT_F64] = 8,
};

/* One of the two buffers, as the entry names it. */
struct weft_tensor {
	struct weft_buf buf;
	u32 blocks;			/* zero if this rank has no such buffer */
};

static int weft_collective_check_args(struct weft_request *req, u8 shape, u32 size)
{
	const struct weft_sqe *sqe = &req->sqe;

	if (!sqe->type || sqe->type >= WEFT_NR_TYPES)
		return weft_fail(&req->status, WEFT_R_VALUE, sqe->type, 1, WEFT_NR_TYPES - 1);
	if (sqe->root >= size)
		return weft_fail(&req->status, WEFT_R_VALUE, sqe->root, 0, size - 1);
	if (!(shape & WEFT_REDUCES))
		return 0;
	if (!sqe->reduction || sqe->reduction >= WEFT_NR_REDUCTIONS)
		return weft_fail(&req->status, WEFT_R_VALUE, sqe->reduction, 1,
				 WEFT_NR_REDUCTIONS - 1);
	if (sqe->reduction != WEFT_AVERAGE && !weft_kernels.combine[sqe->type][sqe->reduction])
		return weft_fail(&req->status, WEFT_R_REDUCTION, sqe->reduction, sqe->type);
	return 0;
}

static struct weft_tensor weft_tensor(const struct weft_plan *plan, struct weft_buf buf,
				      bool blocks, bool at_root)
{
	if (at_root && plan->rank != plan->root)
		return (struct weft_tensor){};
	return (struct weft_tensor){ buf, blocks ? plan->layout->size : 1 };
}

static int weft_tensor_fits(struct weft_collective *coll, const struct weft_tensor *tensor, u64 len)
{
	if (tensor->buf.len != len)
		return weft_fail(&coll->req.status, WEFT_R_LENGTH, tensor->buf.len, len);
	return 0;
}

/* Saturates, so that an overflow matches no buffer's length. */
static u64 weft_mul_sat(u64 a, u64 b)
{
	return check_mul_overflow(a, b, &a) ? U64_MAX : a;
}

/* The shorter buffer gives the count. */
static int weft_collective_count(struct weft_collective *coll, const struct weft_tensor *in,
				 const struct weft_tensor *out)
{
	const struct weft_tensor *by = in->blocks && (!out->blocks || in->blocks <= out->blocks) ?
				       in : out;
	struct weft_plan *plan = &coll->plan;

	plan->count = div_u64(by->buf.len, by->blocks * plan->width);
	return weft_tensor_fits(coll, in, weft_mul_sat(plan->count, in->blocks * plan->width)) ?:
	       weft_tensor_fits(coll, out, weft_mul_sat(plan->count, out->blocks * plan->width));
}

/* Turn the element counts at @pointer into the byte offset of each block. */
static int weft_collective_starts(struct weft_collective *coll, u64 pointer, u64 *starts,
				  const struct weft_tensor *tensor)
{
	size_t len = tensor->blocks * sizeof(u64);

	if (copy_from_user(starts + 1, u64_to_user_ptr(pointer), len))
		return weft_fail(&coll->req.status, WEFT_R_FAULT, pointer, len);
	starts[0] = 0;
	for (u32 i = 1; i <= tensor->blocks; i++) {
		if (check_add_overflow(starts[i - 1], weft_mul_sat(starts[i], coll->plan.width),
				       &starts[i]))
			starts[i] = U64_MAX;
	}
	return weft_tensor_fits(coll, tensor, starts[tensor->blocks]);
}

static int weft_collective_counts(struct weft_collective *coll, const struct weft_tensor *in,
				  const struct weft_tensor *out)
{
	u64 *starts = kvmalloc_array(2 * (in->blocks + 1), sizeof(u64), GFP_KERNEL_ACCOUNT);

	if (!starts)
		return weft_fail(&coll->req.status, WEFT_R_NO_MEMORY);
	coll->req.copy = starts;
	coll->plan.sends = starts;
	coll->plan.receives = starts + in->blocks + 1;
	return weft_collective_starts(coll, coll->req.sqe.value, starts, in) ?:
	       weft_collective_starts(coll, coll->req.sqe.compare, starts + in->blocks + 1, out);
}

static int weft_collective_place(struct weft_collective *coll, const struct weft_tensor *in,
				 const struct weft_tensor *out)
{
	struct weft_plan *plan = &coll->plan;
	u64 own = plan->rank * plan->count * plan->width;

	if (!in->buf.len || !out->buf.len || in->buf.region != out->buf.region ||
	    (in->buf.addr - out->buf.addr >= out->buf.len &&
	     out->buf.addr - in->buf.addr >= in->buf.len))
		return 0;
	plan->in_place = in->buf.addr + (in->blocks > out->blocks ? own : 0) ==
			 out->buf.addr + (out->blocks > in->blocks ? own : 0);
	if (plan->sends && memcmp(plan->sends, plan->receives, (in->blocks + 1) * sizeof(u64)))
		plan->in_place = false;
	return plan->in_place ? 0 : weft_fail(&coll->req.status, WEFT_R_OVERLAP);
}

static int weft_tensor_take(struct weft_collective *coll, const struct weft_tensor *tensor,
			    u32 rights, struct weft_iov *iov)
{
	struct weft_request *req = &coll->req;
	u64 start;

	if (weft_iov_take(req, &tensor->buf, rights, iov) || !iov->len)
		return req->status.error;
	start = iov->addr + (iov->region ? iov->region->head : 0);
	if (!IS_ALIGNED(start, coll->plan.width))
		return weft_fail(&req->status, WEFT_R_ELEMENT, iov->addr, coll->plan.width);
	if (!iov->region)
		return weft_iovs_check(req, iov, 1, rights);
	return iov->region->no_cpu ? weft_fail(&req->status, WEFT_R_NO_CPU) : 0;
}

static int weft_tensor_check_len(struct weft_collective *coll, const struct weft_tensor *tensor)
{
	if (IS_ALIGNED(tensor->buf.len, coll->plan.width))
		return 0;
	return weft_fail(&coll->req.status, WEFT_R_ELEMENT, tensor->buf.len, coll->plan.width);
}

static int weft_collective_prepare(struct weft_collective *coll)
{
	const struct weft_sqe *sqe = &coll->req.sqe;
	struct weft_plan *plan = &coll->plan;
	u8 shape = weft_shapes[sqe->opcode];
	struct weft_tensor in, out;
	bool unchanged;

	if (weft_collective_check_args(&coll->req, shape, plan->layout->size))
		return coll->req.status.error;
	plan->width = weft_widths[sqe->type];
	plan->widen = weft_widening(sqe->type, sqe->reduction);
	in = weft_tensor(plan, (struct weft_buf){ sqe->addr, sqe->len, sqe->region },
			 shape & WEFT_IN_BLOCKS, shape & WEFT_IN_AT_ROOT);
	out = weft_tensor(plan, (struct weft_buf){ sqe->out_addr, sqe->out_len, sqe->out_region },
			  shape & WEFT_OUT_BLOCKS, shape & WEFT_OUT_AT_ROOT);

	if (weft_tensor_check_len(coll, &in) || weft_tensor_check_len(coll, &out) ||
	    (sqe->opcode == WEFT_OP_ALL_TO_ALL_V ? weft_collective_counts(coll, &in, &out) :
						   weft_collective_count(coll, &in, &out)) ||
	    weft_collective_place(coll, &in, &out))
		return coll->req.status.error;
	unchanged = plan->in_place && (shape & WEFT_IN_AT_ROOT);
	return weft_tensor_take(coll, &in, 0, &coll->in) ?:
	       weft_tensor_take(coll, &out, unchanged ? 0 : WEFT_WRITE, &coll->out);
}

int weft_collective_issue(struct weft_request *req)
{
	struct weft_collective *coll = container_of(req, struct weft_collective, req);
	struct weft_group *group = to_group(req->target);

	memset_after(coll, 0, req);
	coll->plan = (struct weft_plan){
		.layout	= &group->layout,
		.rank	= group->rank,
		.root	= req->sqe.root,
		.kind	= req->sqe.opcode,
		.width	= 1,
	};
	if (req->sqe.opcode != WEFT_OP_BARRIER && weft_collective_prepare(coll)) {
		weft_region_put(coll->in.region);
		weft_region_put(coll->out.region);
		return req->status.error;
	}
	req->len = coll->out.len;
	weft_group_submit(group, coll);
	return 0;
}
