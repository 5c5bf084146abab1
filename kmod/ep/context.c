// SPDX-License-Identifier: GPL-2.0
/* Which link a context has used last, and posting on it at the end of a batch. */
#include "context.h"
#include "link/data/data.h"

/* Post what the requests issued so far have queued. */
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

/* Posting waits for the end of the batch, so that its frames share packets. */
void weft_context_use_link(struct weft_context *ctx, struct weft_link *link)
{
	if (link != ctx->link) {
		weft_context_flush_link(ctx);
		weft_link_put(ctx->link);
		ctx->link = weft_link_get(link);
	}
	ctx->link_dirty = !!link;
}
