/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_FOLD_H
#define WEFT_FOLD_H

#include "kernels.h"
#include "mem/region.h"

/* What to do to the elements: one of the functions at most. With none, they are copied. */
struct weft_recipe {
	struct weft_context *ctx;
	weft_combine_fn combine;
	weft_average_fn average;
	weft_finish_fn finish;		/* in place */
	struct weft_weights weights;
	u8 width;
};

static inline struct weft_segment weft_segment_part(struct weft_segment whole, u64 offset, u32 len)
{
	return (struct weft_segment){ whole.region, whole.addr + offset, len };
}

static inline struct weft_segment weft_region_part(struct weft_region *region, u32 offset, u32 len)
{
	return (struct weft_segment){ region, offset, len };
}

int weft_fold(const struct weft_recipe *recipe, const struct weft_segment *operands,
	      struct weft_status *status);

#endif
