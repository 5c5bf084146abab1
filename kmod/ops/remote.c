// SPDX-License-Identifier: GPL-2.0
/* Remotes: the handles on an import, slices of them, and what else one can do with a lease. */
#include "internal.h"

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
 * This check, before anything is posted, is what makes a shared queue pair safe.
 * After it the request's offset counts from the start of the grant.
 */
int weft_remote_aim(struct weft_request *req, u64 len, u32 rights)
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

/* Make one with a handle, as the result of @req. */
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
	if (weft_remote_aim(req, req->sqe.len, rights))
		return req->status.error;

	weft_link_lock(import->ep->link);
	req->status = import->ended;
	if (!req->status.reason)
		weft_remote_create(import, req->sqe.offset, req->sqe.len, rights, req,
				   &req->status);
	weft_link_unlock(import->ep->link);
	weft_request_complete(req);
	return 0;
}

static enum weft_step weft_renew_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_wire_pair *renew = weft_question_ask(op, WEFT_FRAME_RENEW, sizeof(*renew));

	if (!renew)
		return WEFT_STEP_NO_ROOM;
	renew->first = cpu_to_le32(op->import->id);
	renew->second = cpu_to_le32(op->req.sqe.value);
	return WEFT_STEP_MADE;
}

static void weft_renew_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_QUESTIONS, weft_renew_step);
}

/* No fence holds it up, since the lease would lapse meanwhile. */
static const struct weft_op_type weft_renew_type = {
	.start	= weft_renew_start,
	.forget	= weft_question_forget,
};

static enum weft_step weft_return_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_wire_note *note = weft_question_ask(op, WEFT_FRAME_RETURN, sizeof(*note));

	if (!note)
		return WEFT_STEP_NO_ROOM;
	*note = (struct weft_wire_note){
		.id	= cpu_to_le32(op->import->id),
		.value	= cpu_to_le64(op->req.sqe.tag),
	};
	return WEFT_STEP_MADE;
}

static void weft_return_start(struct weft_op *op)
{
	weft_op_queue(op, WEFT_Q_QUESTIONS, weft_return_step);
}

static const struct weft_op_type weft_return_type = {
	.ordered	= true,
	.start		= weft_return_start,
	.forget		= weft_question_forget,
};

static int weft_lease_submit(struct weft_op *op)
{
	if (!op->import->lease)
		return weft_fail(&op->req.status, WEFT_R_NOT_LEASE);
	return weft_op_submit(op);
}

int weft_renew_issue(struct weft_request *req)
{
	if (req->sqe.value > U32_MAX)
		return weft_fail(&req->status, WEFT_R_VALUE, req->sqe.value, 0, U32_MAX);
	return weft_lease_submit(weft_remote_op(req, &weft_renew_type));
}

int weft_hand_back_issue(struct weft_request *req)
{
	req->sqe.flags |= WEFT_SQE_FENCE;
	return weft_lease_submit(weft_remote_op(req, &weft_return_type));
}
