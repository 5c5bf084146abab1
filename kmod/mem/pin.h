/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_PIN_H
#define WEFT_PIN_H

#include "base/mm_work.h"
#include "region.h"

/* A place in line for a window. The claimant fills in the first six. */
struct weft_pin_waiter {
	struct weft_context *ctx;
	struct weft_mm_work *mm_work;	/* added when its turn has come */
	u64 addr;
	u64 len;			/* cut to what it gets */
	bool rndv;
	u8 priority;
	u8 passed;			/* by so many of a higher one */
	u32 pages;			/* charged for it; zero if the limit leaves none */
	struct list_head node;
};

int weft_pin_budget_get(struct weft_context *ctx);
void weft_pin_budget_put(struct weft_pin_budget *budget);

void weft_pin_wait(struct weft_pin_waiter *waiter);
bool weft_pin_cancel(struct weft_pin_waiter *waiter);
struct weft_region *weft_pin_create(struct weft_pin_waiter *waiter, u32 rights,
				    struct weft_status *status);

#endif
