// SPDX-License-Identifier: GPL-2.0
/* Remotes: importing a token, collecting its keys, and giving them back. */
#include "internal.h"

/* This check, before anything is posted, is what makes a shared queue pair safe. */
int weft_remote_check(const struct weft_remote *remote, u64 offset, u64 len, u32 rights,
		      struct weft_status *status)
{
	if (rights & ~remote->rights)
		return weft_fail(status, WEFT_R_GRANT_RIGHTS, rights, remote->rights);
	if (!weft_range_fits(offset, len, remote->len))
		return weft_fail(status, WEFT_R_GRANT_RANGE, offset, len, remote->len);
	return 0;
}

/* Release an ended remote once no piece uses its keys. This may free it. */
void weft_remote_advance(struct weft_remote *remote)
{
	struct weft_endpoint *ep = remote->ep;

	if (!remote->ended.reason || !remote->id || remote->pieces)
		return;
	if (!ep->ended.reason)
		weft_send_pair(ep, WEFT_FRAME_RELEASE, remote->id, 0);
	xa_erase(&ep->remotes, remote->id);
	remote->id = 0;
	weft_object_put(&remote->object);
}

void weft_remote_end(struct weft_remote *remote, struct weft_status status)
{
	struct weft_op *op, *next;

	if (remote->ended.reason)
		return;
	remote->ended = status;
	if (remote->import)
		weft_op_abort(remote->import, status);
	list_for_each_entry_safe(op, next, &remote->ops, remote_node)
		weft_op_abort(op, status);
	weft_remote_advance(remote);
}

static bool weft_remote_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_remote *remote = to_remote(object);
	struct weft_link *link = remote->ep->link;

	weft_link_lock(link);
	weft_remote_end(remote, weft_local_status(WEFT_R_CLOSED));
	weft_link_unlock(link);
	return false;
}

static void weft_remote_free(struct weft_object *object)
{
	struct weft_remote *remote = to_remote(object);

	weft_object_put(&remote->ep->object);
	kvfree(remote->keys);
	kvfree(remote);
}

static const struct weft_object_type weft_remote_type = {
	.kind	= WEFT_KIND_REMOTE,
	.close	= weft_remote_close,
	.free	= weft_remote_free,
};

/* Its first reference is the endpoint's. */
static struct weft_remote *weft_remote_create(struct weft_endpoint *ep)
{
	struct weft_remote *remote = weft_context_zalloc(ep->object.ctx, sizeof(*remote));

	if (!remote)
		return NULL;
	if (xa_alloc_cyclic(&ep->remotes, &remote->id, remote, xa_limit_32b, &ep->next_remote,
			    GFP_KERNEL) < 0) {
		kvfree(remote);
		return NULL;
	}
	weft_object_init(&remote->object, &weft_remote_type, ep->object.ctx);
	remote->ep = to_endpoint(weft_object_get(&ep->object));
	INIT_LIST_HEAD(&remote->ops);
	return remote;
}

static enum weft_step weft_import_step(struct weft_job *job)
{
	struct weft_op *op = job_to_op(job);
	struct weft_wire_import *import;

	if (!weft_frame_room(op->ep->link))
		return WEFT_STEP_NO_ROOM;
	weft_sched_remove(job);
	op->remote = weft_remote_create(op->ep);
	if (!op->remote) {
		weft_op_abort(op, weft_local_status(WEFT_R_NO_MEMORY));
		return WEFT_STEP_MADE;
	}
	op->remote->import = op;

	import = weft_endpoint_frame(op->ep, WEFT_FRAME_IMPORT, sizeof(*import));
	import->id = cpu_to_le32(op->remote->id);
	import->reserved = 0;
	memcpy(&import->token, op->req.copy, sizeof(import->token));
	weft_promise_expect(op->ep->link, &op->promise);
	return WEFT_STEP_MADE;
}

static void weft_import_start(struct weft_op *op)
{
	weft_sched_add(op->ep, WEFT_Q_CALLS, &op->job, weft_import_step);
}

/* It need not wait: the RELEASE undoes whatever the owner does meanwhile. */
static void weft_import_abort(struct weft_op *op)
{
	if (!op->remote)
		return;
	op->remote->import = NULL;
	weft_remote_end(op->remote, op->req.status);
}

static const struct weft_op_type weft_import_type = {
	.start	= weft_import_start,
	.abort	= weft_import_abort,
};

int weft_import_issue(struct weft_request *req)
{
	struct weft_op *op = weft_op_init(req, &weft_import_type, to_endpoint(req->target));

	req->copy = kmalloc(WEFT_TOKEN_SIZE, GFP_KERNEL_ACCOUNT);
	if (!req->copy)
		return weft_fail(&req->status, WEFT_R_NO_MEMORY);
	return weft_op_read_argument(req, req->copy, WEFT_TOKEN_SIZE) ?:
	       weft_token_check(req->copy, &req->status) ?: weft_op_submit(op);
}

static void weft_import_finish(struct weft_remote *remote)
{
	struct weft_op *op = remote->import;
	struct weft_status status;
	u32 handle;

	if (weft_handle_install(&remote->object, &handle, &status)) {
		weft_remote_end(remote, status);
		return;
	}
	remote->import = NULL;
	op->req.value = handle;
	op->req.len = remote->len;
	weft_op_finish(op);
}

/* The first KEYS frame gives the grant's shape. Returns whether that is possible. */
static bool weft_remote_shape(struct weft_remote *remote, const struct weft_wire_keys *keys)
{
	u64 most;

	remote->len = le64_to_cpu(keys->len);
	remote->rights = le32_to_cpu(keys->rights) & WEFT_RIGHTS;
	remote->head = le32_to_cpu(keys->head);
	remote->key_size = le32_to_cpu(keys->key_size);
	most = (u64)remote->key_size * WEFT_MAX_KEYS;
	if (!is_power_of_2(remote->key_size) || remote->key_size < SZ_4K ||
	    remote->head >= remote->key_size || !remote->len ||
	    !weft_range_fits(remote->head, remote->len, most))
		return false;

	remote->nr_keys = DIV_ROUND_UP_ULL(remote->head + remote->len, remote->key_size);
	remote->keys = weft_context_zalloc(remote->object.ctx,
					   remote->nr_keys * sizeof(*remote->keys));
	return true;
}

bool weft_on_keys(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_keys *keys = body;
	struct weft_remote *remote = xa_load(&ep->remotes, le32_to_cpu(keys->id));
	u32 count = (len - sizeof(*keys)) / sizeof(keys->keys[0]);

	if (!count || len != struct_size(keys, keys, count))
		return false;
	if (!remote)
		return true;
	if (!remote->import || (!remote->keys && !weft_remote_shape(remote, keys)) ||
	    count > remote->nr_keys - remote->keys_known)
		return false;
	if (!remote->keys) {
		weft_remote_end(remote, weft_local_status(WEFT_R_NO_MEMORY));
		return true;
	}

	for (u32 i = 0; i < count; i++)
		remote->keys[remote->keys_known++] = (struct weft_remote_key){
			.iova = le64_to_cpu(keys->keys[i].iova),
			.rkey = le32_to_cpu(keys->keys[i].rkey),
		};
	if (remote->keys_known == remote->nr_keys)
		weft_import_finish(remote);
	else
		weft_promise_expect(ep->link, &remote->import->promise);
	return true;
}

bool weft_on_revoke(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_remote *remote = xa_load(&ep->remotes, weft_pair_first(body));
	u32 reason = weft_pair_second(body);

	if (reason != WEFT_R_TOKEN_DAMAGED && reason != WEFT_R_TOKEN_OWNER &&
	    reason != WEFT_R_PEER_RESOURCES)
		reason = WEFT_R_REVOKED;
	if (remote)
		weft_remote_end(remote, weft_peer_status(ep, reason));
	return true;
}
