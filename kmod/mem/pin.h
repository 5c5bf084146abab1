/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_WINDOW_H
#define WEFT_WINDOW_H

#include "base/mm_work.h"
#include "region.h"

/* A place in line for a window. The claimant fills in the first six. */
struct weft_claim {
	struct weft_context *ctx;
	struct weft_chore *chore;	/* added when its turn has come */
	u64 addr;
	u64 len;			/* cut to what it gets */
	bool lent;
	u8 priority;
	u8 passed;			/* by so many of a higher one */
	u32 pages;			/* charged for it; zero if the limit leaves none */
	struct list_head node;
};

int weft_space_get(struct weft_context *ctx);
void weft_space_put(struct weft_space *space);

void weft_claim_enter(struct weft_claim *claim);
bool weft_claim_withdraw(struct weft_claim *claim);
struct weft_region *weft_claim_pin(struct weft_claim *claim, u32 rights,
				   struct weft_status *status);

#endif
