// SPDX-License-Identifier: GPL-2.0
/* Running the reduction loops over regions and plain pointers, a page at a time. */
#include <linux/highmem.h>

#include "fpu.h"
#include "mem/buffer.h"
#include "reduce.h"

static bool weft_recipe_copies(const struct weft_recipe *recipe)
{
	return !recipe->combine && !recipe->average && !recipe->finish;
}

/* No fault may come within a loop. The pin is too brief, and too small, to be charged. */
static int weft_operand_pin(struct weft_context *ctx, const struct weft_segment *segment,
			    bool written, struct weft_extent *extent, struct weft_status *status)
{
	*extent = (struct weft_extent){ segment->region, segment->addr, segment->len };
	if (segment->region)
		return 0;
	extent->region = weft_pointer_pin(ctx, segment->addr, segment->len,
					  written ? WEFT_WRITE : 0, status);
	extent->offset = 0;
	return extent->region ? 0 : status->error;
}

static void weft_fold_page(const struct weft_recipe *recipe, void **at, u32 len)
{
	if (weft_recipe_copies(recipe)) {
		if (at[0] != at[1])
			memcpy(at[0], at[1], len);
		return;
	}
	weft_vector_begin();
	if (recipe->combine)
		recipe->combine(at[0], at[1], at[2], len / recipe->width);
	else if (recipe->average)
		recipe->average(at[0], at[1], at[2], len / recipe->width, recipe->weights);
	else
		recipe->finish(at[0], len / recipe->width);
	weft_vector_end();
}

/* Elements are aligned, so none lies across two pages. Lengths are those before widening. */
static void weft_fold_extents(const struct weft_recipe *recipe, const struct weft_extent *extents,
			      int count)
{
	const u8 *widen = recipe->weights.widen;
	u32 total = extents->len >> widen[0], len;
	void *at[WEFT_OPERANDS] = {};

	for (u32 done = 0; done < total; done += len) {
		len = total - done;
		for (int i = 0; i < count; i++) {
			at[i] = weft_region_kmap(extents[i].region,
						 extents[i].offset + (done << widen[i]));
			len = min_t(u32, len, (PAGE_SIZE - offset_in_page(at[i])) >> widen[i]);
		}
		weft_fold_page(recipe, at, len);
		for (int i = count; i--;)
			kunmap_local(at[i]);
	}
}

/* Whether an operand is the result's own memory, whose pin then serves both. */
static bool weft_operand_shares(const struct weft_segment *operands, int i)
{
	return i && !operands[i].region && !operands->region && operands[i].addr == operands->addr;
}

static int weft_fold_pinned(const struct weft_recipe *recipe, const struct weft_segment *operands,
			    struct weft_status *status)
{
	int count = recipe->weights.right ? WEFT_OPERANDS : WEFT_OPERANDS - 1, pinned;
	struct weft_extent extents[WEFT_OPERANDS];

	for (pinned = 0; pinned < count; pinned++) {
		if (weft_operand_shares(operands, pinned))
			extents[pinned] = extents[0];
		else if (weft_operand_pin(recipe->ctx, &operands[pinned], !pinned, &extents[pinned],
					  status))
			break;
	}
	if (pinned == count)
		weft_fold_extents(recipe, extents, count);

	for (int i = 0; i < pinned; i++) {
		if (!operands[i].region && !weft_operand_shares(operands, i)) {
			weft_region_unpin(extents[i].region);
			kvfree(extents[i].region);
		}
	}
	return pinned == count ? 0 : status->error;
}

/* For a chore. The operands are the result, the left one and, given a weight, the right one. */
int weft_fold(const struct weft_recipe *recipe, const struct weft_segment *operands,
	      struct weft_status *status)
{
	bool into_user = !operands[0].region;
	const struct weft_segment *held = &operands[into_user], *plain = &operands[!into_user];
	struct weft_extent extent = { held->region, held->addr, held->len };

	if (!operands->len)
		return 0;
	/* A mere copy between a region and a pointer may fault, and so needs no pin. */
	if (!weft_recipe_copies(recipe) || !held->region || plain->region)
		return weft_fold_pinned(recipe, operands, status);
	return weft_extent_copy_user(recipe->ctx, &extent, plain->addr, into_user, status);
}
