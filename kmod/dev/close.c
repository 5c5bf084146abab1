// SPDX-License-Identifier: GPL-2.0
/* Closing handles: one by request, or all as their context ends. */
#include "dev.h"
#include "ep/context.h"
#include "ring/ring.h"

/* Returns true if the object will complete @req itself. */
static bool weft_handle_close(struct weft_object *object, u32 handle, struct weft_request *req)
{
	bool taken;

	weft_handle_remove(object, handle);
	taken = object->type->close && object->type->close(object, req);
	weft_object_put(object);
	return taken;
}

int weft_close_issue(struct weft_request *req)
{
	struct weft_object *object = req->target;

	/* Post the batch's earlier requests first. */
	weft_context_flush_link(req->ctx);
	if (object->type->busy && object->type->busy(object, &req->status))
		return req->status.error;
	if (weft_handle_close(object, req->sqe.handle, req))
		return 0;

	/* Free the object first: a region must be unpinned by the time its close completes. */
	req->target = NULL;
	weft_object_put(object);
	weft_request_complete(req);
	return 0;
}

static void weft_handles_close_kind(struct weft_context *ctx, enum weft_kind kind)
{
	struct weft_object *object;
	unsigned long handle;

	xa_for_each(&ctx->handles, handle, object) {
		if (kind == WEFT_KIND_ANY || kind == object->type->kind)
			weft_handle_close(object, handle, NULL);
		cond_resched();
	}
}

void weft_handles_close(struct weft_context *ctx)
{
	weft_handles_seal(ctx);
	/*
	 * Listeners first, so that a peer that learns of the exit finds the service names free.
	 * Endpoints next, so that the peer sees the exit before any revocation.
	 */
	weft_handles_close_kind(ctx, WEFT_KIND_LISTENER);
	weft_handles_close_kind(ctx, WEFT_KIND_ENDPOINT);
	weft_handles_close_kind(ctx, WEFT_KIND_ANY);
}
