/* SPDX-License-Identifier: GPL-2.0 */
/* Reducers: applying a reduction kernel, or a copy, to regions and plain pointers. */
#ifndef WEFT_REDUCE_H
#define WEFT_REDUCE_H

#include "kernels.h"
#include "mem/region.h"

/* What to do to the elements. At most one kernel is set. With none, the elements are copied. */
struct weft_reducer {
	struct weft_context *ctx;
	weft_combine_fn combine;
	weft_average_fn average;
	weft_finish_fn finish;		/* in place */
	struct weft_weights weights;
	u8 width;
};

static inline struct weft_iov weft_iov_part(struct weft_iov whole, u64 offset, u32 len)
{
	return (struct weft_iov){ whole.region, whole.addr + offset, len };
}

static inline struct weft_iov weft_region_part(struct weft_region *region, u32 offset, u32 len)
{
	return (struct weft_iov){ region, offset, len };
}

int weft_reduce(const struct weft_reducer *reducer, const struct weft_iov *operands,
		struct weft_status *status);

#endif
