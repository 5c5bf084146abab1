/* SPDX-License-Identifier: GPL-2.0 */
/* Work that runs in a context's address space. */
#ifndef WEFT_MM_WORK_H
#define WEFT_MM_WORK_H

#include "context.h"

/* Work that needs the context's address space. It runs once, with no lock held. */
struct weft_mm_work {
	struct list_head node;
	void (*run)(struct weft_mm_work *mm_work);
};

extern struct workqueue_struct *weft_mm_work_wq;

void weft_mm_work_add(struct weft_context *ctx, struct weft_mm_work *mm_work);
bool weft_context_use_mm(struct weft_context *ctx);
void weft_context_unuse_mm(struct weft_context *ctx);
void weft_mm_work_run(struct weft_context *ctx);
void weft_mm_runner_leave(struct weft_context *ctx);
void weft_mm_work_wait(struct weft_context *ctx);
void weft_mm_worker(struct work_struct *work);

/* Until weft_mm_runner_leave(), the caller must not sleep for long while mm work is due. */
static inline void weft_mm_runner_enter(struct weft_context *ctx)
{
	atomic_inc(&ctx->mm_runners);
}

static inline bool weft_mm_work_due(const struct weft_context *ctx)
{
	return !list_empty(&ctx->mm_works) && !READ_ONCE(ctx->mm_work_running);
}

static inline bool weft_mm_work_idle(const struct weft_context *ctx)
{
	return list_empty(&ctx->mm_works) && !READ_ONCE(ctx->mm_work_running);
}

#endif
