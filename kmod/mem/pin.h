/* SPDX-License-Identifier: GPL-2.0 */
/* Temporary pins of plain pointers, and waiting for the budget to make them. */
#ifndef WEFT_PIN_H
#define WEFT_PIN_H

#include "base/mm_work.h"
#include "region.h"

/* A request for a pin, queued on the pin budget. The caller fills in the first six fields. */
struct weft_pin_waiter {
	struct weft_context *ctx;
	struct weft_mm_work *mm_work;	/* queued once the waiter is served */
	u64 addr;
	u64 len;			/* cut to the length that is allowed */
	bool rndv;
	u8 priority;
	u8 passed;			/* how many waiters of higher priority went ahead */
	u32 pages;			/* charged to the budget; zero if the limit leaves none */
	struct list_head node;
};

int weft_pin_budget_get(struct weft_context *ctx);
void weft_pin_budget_put(struct weft_pin_budget *budget);

void weft_pin_wait(struct weft_pin_waiter *waiter);
bool weft_pin_cancel(struct weft_pin_waiter *waiter);
struct weft_region *weft_pin_create(struct weft_pin_waiter *waiter, u32 rights,
				    struct weft_status *status);

#endif
