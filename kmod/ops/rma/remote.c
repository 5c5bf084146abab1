// SPDX-License-Identifier: GPL-2.0
/* Remotes: the handles that refer to an import, or to a slice of one. */
#include "ring/ring.h"
#include "rma.h"

static int weft_remote_check(const struct weft_remote *remote, u64 offset, u64 len, u32 rights,
			     struct weft_status *status)
{
	if (rights & ~remote->rights)
		return weft_fail(status, WEFT_R_GRANT_RIGHTS, rights, remote->rights);
	if (!weft_range_fits(offset, len, remote->len))
		return weft_fail(status, WEFT_R_GRANT_RANGE, offset, len, remote->len);
	return 0;
}

struct weft_op *weft_remote_op(struct weft_request *req, const struct weft_op_type *type)
{
	struct weft_import *import = to_remote(req->target)->import;
	struct weft_op *op = weft_op_init(req, type, import->ep);

	op->import = import;
	return op;
}

/*
 * Check the access before anything is posted. That makes it safe to share a QP, which a remote
 * access error would break. Afterwards sqe.offset counts from the start of the grant.
 */
int weft_remote_resolve(struct weft_request *req, u64 len, u32 rights)
{
	const struct weft_remote *remote = to_remote(req->target);

	if (weft_remote_check(remote, req->sqe.offset, len, rights, &req->status))
		return req->status.error;
	req->sqe.offset += remote->offset;
	return 0;
}

static bool weft_remote_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_import *import = to_remote(object)->import;
	struct weft_status closed = weft_local_status(WEFT_R_CLOSED);
	struct weft_link *link = import->ep->link;
	struct weft_op *op, *next;

	weft_link_lock(link);
	list_for_each_entry_safe(op, next, &import->ops, import_node) {
		if (op->req.target == object)
			weft_op_abort(op, closed);
	}
	if (!--import->remotes)
		weft_import_end(import, closed);
	weft_link_post(link);
	weft_link_unlock(link);
	return false;
}

static void weft_remote_free(struct weft_object *object)
{
	weft_object_put(&to_remote(object)->import->object);
	kvfree(to_remote(object));
}

static const struct weft_object_type weft_remote_type = {
	.kind	= WEFT_KIND_REMOTE,
	.close	= weft_remote_close,
	.free	= weft_remote_free,
};

/* Create a remote with a handle, as the result of @req. */
int weft_remote_create(struct weft_import *import, u64 offset, u64 len, u32 rights,
		       struct weft_request *req, struct weft_status *status)
{
	struct weft_remote *remote = weft_context_zalloc(req->ctx, sizeof(*remote));
	u32 handle;
	int err;

	if (!remote)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	*remote = (struct weft_remote){
		.import = import, .offset = offset, .len = len, .rights = rights,
	};
	weft_object_init(&remote->object, &weft_remote_type, req->ctx);
	weft_object_get(&import->object);

	err = weft_handle_install(&remote->object, &handle, status);
	if (!err) {
		import->remotes++;
		req->value = handle;
		req->len = len;
	}
	weft_object_put(&remote->object);
	return err;
}

int weft_slice_issue(struct weft_request *req)
{
	const struct weft_remote *whole = to_remote(req->target);
	struct weft_import *import = whole->import;
	u64 rights = req->sqe.value ?: whole->rights;

	if (rights & ~(u64)WEFT_RIGHTS)
		return weft_fail(&req->status, WEFT_R_FLAGS, rights & ~(u64)WEFT_RIGHTS);
	if (!req->sqe.len)
		return weft_fail(&req->status, WEFT_R_VALUE, 0, 1, whole->len);
	if (weft_remote_resolve(req, req->sqe.len, rights))
		return req->status.error;

	weft_link_lock(import->ep->link);
	req->status = import->ended;
	if (!req->status.reason)
		weft_remote_create(import, req->sqe.offset, req->sqe.len, rights, req,
				   &req->status);
	weft_link_post(import->ep->link);
	weft_link_unlock(import->ep->link);
	weft_request_complete(req);
	return 0;
}
