// SPDX-License-Identifier: GPL-2.0
/* Running the reduction kernels over regions and plain pointers, a page at a time. */
#include <linux/highmem.h>

#include "fpu.h"
#include "mem/buffer.h"
#include "reduce.h"

static bool weft_reducer_copies(const struct weft_reducer *reducer)
{
	return !reducer->combine && !reducer->average && !reducer->finish;
}

/* A reduction kernel must not fault. The pin is too brief and too small to be charged. */
static int weft_operand_pin(struct weft_context *ctx, const struct weft_iov *iov,
			    bool written, struct weft_range *range, struct weft_status *status)
{
	*range = (struct weft_range){ iov->region, iov->addr, iov->len };
	if (iov->region)
		return 0;
	range->region = weft_pointer_pin(ctx, iov->addr, iov->len,
					 written ? WEFT_WRITE : 0, status);
	range->offset = 0;
	return range->region ? 0 : status->error;
}

static void weft_reduce_page(const struct weft_reducer *reducer, void **at, u32 len)
{
	if (weft_reducer_copies(reducer)) {
		if (at[0] != at[1])
			memcpy(at[0], at[1], len);
		return;
	}
	weft_fpu_begin();
	if (reducer->combine)
		reducer->combine(at[0], at[1], at[2], len / reducer->width);
	else if (reducer->average)
		reducer->average(at[0], at[1], at[2], len / reducer->width, reducer->weights);
	else
		reducer->finish(at[0], len / reducer->width);
	weft_fpu_end();
}

/* Elements are aligned, so none lies across two pages. Lengths are those before widening. */
static void weft_reduce_ranges(const struct weft_reducer *reducer, const struct weft_range *ranges,
			       int count)
{
	const u8 *widen = reducer->weights.widen;
	u32 total = ranges->len >> widen[0], len;
	void *at[WEFT_OPERANDS] = {};

	for (u32 done = 0; done < total; done += len) {
		len = total - done;
		for (int i = 0; i < count; i++) {
			at[i] = weft_region_kmap(ranges[i].region,
						 ranges[i].offset + (done << widen[i]));
			len = min_t(u32, len, (PAGE_SIZE - offset_in_page(at[i])) >> widen[i]);
		}
		weft_reduce_page(reducer, at, len);
		for (int i = count; i--;)
			kunmap_local(at[i]);
	}
}

/* Whether an operand is the result's own memory, whose pin then serves both. */
static bool weft_operand_shares(const struct weft_iov *operands, int i)
{
	return i && !operands[i].region && !operands->region && operands[i].addr == operands->addr;
}

static int weft_reduce_pinned(const struct weft_reducer *reducer, const struct weft_iov *operands,
			      struct weft_status *status)
{
	int count = reducer->weights.right ? WEFT_OPERANDS : WEFT_OPERANDS - 1, pinned;
	struct weft_range ranges[WEFT_OPERANDS];

	for (pinned = 0; pinned < count; pinned++) {
		if (weft_operand_shares(operands, pinned))
			ranges[pinned] = ranges[0];
		else if (weft_operand_pin(reducer->ctx, &operands[pinned], !pinned, &ranges[pinned],
					  status))
			break;
	}
	if (pinned == count)
		weft_reduce_ranges(reducer, ranges, count);

	for (int i = 0; i < pinned; i++) {
		if (!operands[i].region && !weft_operand_shares(operands, i)) {
			weft_region_unpin(ranges[i].region);
			kvfree(ranges[i].region);
		}
	}
	return pinned == count ? 0 : status->error;
}

/*
 * Called from mm work. @operands are the result, the left operand and, if weights.right is set,
 * the right operand.
 */
int weft_reduce(const struct weft_reducer *reducer, const struct weft_iov *operands,
		struct weft_status *status)
{
	bool into_user = !operands[0].region;
	const struct weft_iov *held = &operands[into_user], *plain = &operands[!into_user];
	struct weft_range range = { held->region, held->addr, held->len };

	if (!operands->len)
		return 0;
	/* A plain copy between a region and a pointer is allowed to fault, and so needs no pin. */
	if (!weft_reducer_copies(reducer) || !held->region || plain->region)
		return weft_reduce_pinned(reducer, operands, status);
	return weft_range_copy_user(reducer->ctx, &range, plain->addr, into_user, status);
}
