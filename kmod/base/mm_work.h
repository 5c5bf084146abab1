/* SPDX-License-Identifier: GPL-2.0 */
/* Work that runs in a context's address space. */
#ifndef WEFT_BASE_MM_WORK_H
#define WEFT_BASE_MM_WORK_H

#include "context.h"

/* Work that needs the context's address space. It runs once, with no lock held. */
struct weft_chore {
	struct list_head node;
	void (*run)(struct weft_chore *chore);
};

extern struct workqueue_struct *weft_chore_wq;

void weft_chore_add(struct weft_context *ctx, struct weft_chore *chore);
bool weft_context_borrow(struct weft_context *ctx);
void weft_context_give_back(struct weft_context *ctx);
void weft_chores_run(struct weft_context *ctx);
void weft_chores_leave(struct weft_context *ctx);
void weft_chores_await(struct weft_context *ctx);
void weft_chores_work(struct work_struct *work);

/* Until it leaves, the caller does not sleep for long while chores are due. */
static inline void weft_chores_attend(struct weft_context *ctx)
{
	atomic_inc(&ctx->attendants);
}

static inline bool weft_chores_due(const struct weft_context *ctx)
{
	return !list_empty(&ctx->chores) && !READ_ONCE(ctx->doing_chores);
}

static inline bool weft_chores_idle(const struct weft_context *ctx)
{
	return list_empty(&ctx->chores) && !READ_ONCE(ctx->doing_chores);
}

#endif
