/* SPDX-License-Identifier: GPL-2.0 */
/* Objects, and the handles by which a context names them. */
#ifndef WEFT_OBJECT_H
#define WEFT_OBJECT_H

#include "context.h"

struct weft_request;

struct weft_object_type {
	enum weft_kind kind;
	/* Returns an error if the handle cannot be closed yet. Optional. */
	int (*busy)(struct weft_object *object, struct weft_status *status);
	/*
	 * Called once the handle is removed. @req is NULL if the context is ending. Returns
	 * true if the object will complete @req itself. Optional.
	 */
	bool (*close)(struct weft_object *object, struct weft_request *req);
	void (*free)(struct weft_object *object);
};

/* An object holds a reference on its context. Its handle and its requests each hold the object. */
struct weft_object {
	struct kref ref;
	const struct weft_object_type *type;
	struct weft_context *ctx;
};

void weft_object_init(struct weft_object *object, const struct weft_object_type *type,
		      struct weft_context *ctx);
void weft_object_free(struct kref *ref);

static inline void weft_object_put(struct weft_object *object)
{
	if (object)
		kref_put(&object->ref, weft_object_free);
}

static inline struct weft_object *weft_object_get(struct weft_object *object)
{
	if (object)
		kref_get(&object->ref);
	return object;
}

void weft_handles_init(void);
void weft_handles_seal(struct weft_context *ctx);
int weft_handle_install(struct weft_object *object, u32 *handle, struct weft_status *status);
void weft_handle_remove(struct weft_object *object, u32 handle);
struct weft_object *weft_handle_get(struct weft_context *ctx, u32 handle, enum weft_kind kind,
				    struct weft_status *status);
struct weft_object *weft_handle_get_locked(struct weft_context *ctx, u32 handle,
					   enum weft_kind kind, struct weft_status *status);

#endif
