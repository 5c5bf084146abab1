// SPDX-License-Identifier: GPL-2.0
/* Tracks the link that a context used last, and posts on that link at the end of a batch. */
#include "context.h"
#include "link/data/data.h"

/* Post the work that this batch's requests have queued on the context's current link. */
void weft_context_flush_link(struct weft_context *ctx)
{
	lockdep_assert_held(&ctx->lock);

	if (!ctx->link_dirty)
		return;
	ctx->link_dirty = false;
	weft_link_lock(ctx->link);
	weft_link_post(ctx->link);
	weft_link_unlock(ctx->link);
}

/* Posting is delayed until the batch ends or changes links, so that frames can share packets. */
void weft_context_use_link(struct weft_context *ctx, struct weft_link *link)
{
	if (link != ctx->link) {
		weft_context_flush_link(ctx);
		weft_link_put(ctx->link);
		ctx->link = weft_link_get(link);
	}
	ctx->link_dirty = !!link;
}
