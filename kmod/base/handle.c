// SPDX-License-Identifier: GPL-2.0
/* Objects, and the handles by which a context names them. */
#include <linux/random.h>

#include "object.h"

/* As many handles as one node of an xarray holds. */
#define WEFT_HANDLE_BLOCK	64

/*
 * All contexts draw handles from one sequence, a block at a time, so that one context's handle
 * is invalid in another. The sequence starts at random, to differ between nodes too.
 */
static atomic_t weft_next_block;

void weft_handles_init(void)
{
	atomic_set(&weft_next_block, get_random_u32());
}

static u32 weft_handle_next(struct weft_context *ctx)
{
	u32 handle;

	xa_lock(&ctx->handles);
	if (!(ctx->next_handle % WEFT_HANDLE_BLOCK))
		ctx->next_handle = (u32)atomic_inc_return(&weft_next_block) * WEFT_HANDLE_BLOCK;
	handle = ctx->next_handle++ & S32_MAX;
	xa_unlock(&ctx->handles);
	return handle;
}

/* Once the sequence has wrapped, a number may still be in use. */
static int weft_handle_reserve(struct weft_context *ctx, u32 *handle)
{
	int err;

	do {
		*handle = weft_handle_next(ctx);
		err = *handle ? weft_charged_to(ctx, xa_insert(&ctx->handles, *handle, NULL,
							       WEFT_GFP_CHARGED)) : -EBUSY;
	} while (err == -EBUSY);
	return err;
}

void weft_object_init(struct weft_object *object, const struct weft_object_type *type,
		      struct weft_context *ctx)
{
	kref_init(&object->ref);
	object->type = type;
	object->ctx = ctx;
	kref_get(&ctx->ref);
}

void weft_object_free(struct kref *ref)
{
	struct weft_object *object = container_of(ref, struct weft_object, ref);
	struct weft_context *ctx = object->ctx;

	object->type->free(object);
	weft_context_put(ctx);
}

/* Publish a finished object. The handle takes a reference of its own. */
int weft_handle_install(struct weft_object *object, u32 *handle, struct weft_status *status)
{
	struct weft_context *ctx = object->ctx;
	int err = 0;

	/* Allocating may drop the lock, so only reserve the number at first. */
	if (weft_handle_reserve(ctx, handle))
		return weft_fail(status, WEFT_R_NO_MEMORY);

	xa_lock(&ctx->handles);
	if (ctx->dead)
		err = weft_fail(status, WEFT_R_CLOSED);
	else if (ctx->nr_handles >= WEFT_MAX_HANDLES)
		err = weft_fail(status, WEFT_R_LIMIT, WEFT_LIMIT_HANDLES, WEFT_MAX_HANDLES);

	if (err) {
		__xa_erase(&ctx->handles, *handle);
	} else {
		__xa_store(&ctx->handles, *handle, weft_object_get(object), GFP_ATOMIC);
		ctx->nr_handles++;
	}
	xa_unlock(&ctx->handles);
	return err;
}

struct weft_object *weft_handle_get(struct weft_context *ctx, u32 handle, enum weft_kind kind,
				    struct weft_status *status)
{
	struct weft_object *object;

	xa_lock(&ctx->handles);
	object = xa_load(&ctx->handles, handle);
	if (!object) {
		weft_fail(status, WEFT_R_HANDLE, handle, kind);
	} else if (kind != WEFT_KIND_ANY && kind != object->type->kind) {
		weft_fail(status, WEFT_R_HANDLE_KIND, handle, kind, object->type->kind);
		object = NULL;
	} else {
		weft_object_get(object);
	}
	xa_unlock(&ctx->handles);
	return object;
}

/* Caches the last lookup: requests tend to repeat handles, and under ctx->lock none goes away. */
struct weft_object *weft_handle_get_locked(struct weft_context *ctx, u32 handle,
					   enum weft_kind kind, struct weft_status *status)
{
	struct weft_handle_cache *recent = &ctx->recent[kind];

	lockdep_assert_held(&ctx->lock);

	if (recent->object && recent->handle == handle)
		return weft_object_get(recent->object);
	*recent = (struct weft_handle_cache){ handle, weft_handle_get(ctx, handle, kind, status) };
	return recent->object;
}

/* The handle's reference passes to the caller. */
void weft_handle_remove(struct weft_object *object, u32 handle)
{
	struct weft_context *ctx = object->ctx;

	lockdep_assert_held(&ctx->lock);

	ctx->recent[object->type->kind].object = NULL;
	ctx->recent[WEFT_KIND_ANY].object = NULL;
	xa_lock(&ctx->handles);
	__xa_erase(&ctx->handles, handle);
	ctx->nr_handles--;
	xa_unlock(&ctx->handles);
}

void weft_handles_seal(struct weft_context *ctx)
{
	xa_lock(&ctx->handles);
	WRITE_ONCE(ctx->dead, true);
	xa_unlock(&ctx->handles);
}
