// SPDX-License-Identifier: GPL-2.0
/*
 * Endpoints, and how they end.
 *
 * Ending aborts every operation. Once our last piece is off the wire we send
 * CLOSE, which tells the peer that its keys are free. Its CLOSE tells us the
 * same, and settles whatever still awaited an answer. With both sent, or the
 * link down, the endpoint is detached. Its handle can stay for longer.
 */
#include "service.h"

static void weft_endpoint_free(struct weft_object *object)
{
	struct weft_endpoint *ep = to_endpoint(object);

	kvfree(ep->stream.ring);
	weft_overdraft_return(object->ctx, ep->stream.overdraft);
	put_pid(ep->peer_pid);
	weft_link_put(ep->link);
	kvfree(ep);
}

static const struct weft_object_type weft_endpoint_type = {
	.kind	= WEFT_KIND_ENDPOINT,
	.close	= weft_endpoint_close,
	.free	= weft_endpoint_free,
};

struct weft_endpoint *weft_endpoint_alloc(struct weft_context *ctx)
{
	struct weft_endpoint *ep = weft_context_zalloc(ctx, sizeof(*ep));

	if (!ep)
		return NULL;
	weft_object_init(&ep->object, &weft_endpoint_type, ctx);
	INIT_DELAYED_WORK(&ep->redial_work, weft_connect_redial);
	weft_promise_init(&ep->promise);
	INIT_LIST_HEAD(&ep->ops);
	INIT_LIST_HEAD(&ep->held);
	INIT_LIST_HEAD(&ep->questions);
	weft_sched_init(ep);
	weft_inbox_init(&ep->inbox);
	weft_credits_init(ep);
	weft_deferrals_init(&ep->deferrals);
	weft_stream_init(&ep->stream);
	weft_meter_init(&ep->meter);
	xa_init_flags(&ep->sends, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ep->imports, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ep->exports, XA_FLAGS_ACCOUNT);
	return ep;
}

/* Whether or not this succeeds, @link is the endpoint's from now on. */
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status)
{
	struct weft_peer *peer = to_peer(link);
	u32 id;

	weft_link_put(ep->link);
	ep->link = weft_link_get(link);

	if (weft_sched_attach(ep))
		return weft_fail(status, WEFT_R_NO_MEMORY);
	if (ep->stake->endpoints > WEFT_MAX_ENDPOINTS) {
		weft_sched_detach(ep);
		return weft_fail(status, WEFT_R_LIMIT, WEFT_LIMIT_ENDPOINTS, WEFT_MAX_ENDPOINTS);
	}
	if (xa_alloc_cyclic(&peer->endpoints, &id, ep, xa_limit_32b, &peer->next_endpoint,
			    GFP_KERNEL) < 0) {
		weft_sched_detach(ep);
		return weft_fail(status, WEFT_R_NO_MEMORY);
	}
	ep->id = id;
	weft_object_get(&ep->object);
	weft_link_add_user(link);
	return 0;
}

/* Give it a handle, as the result of @req. Its arrivals are yet to be revealed. */
int weft_endpoint_publish(struct weft_endpoint *ep, struct weft_request *req,
			  struct weft_status *status)
{
	u32 handle;

	if (weft_handle_install(&ep->object, &handle, status))
		return status->error;
	WRITE_ONCE(ep->handle, handle);
	req->value = handle;
	return 0;
}

/* The work puts the reference that it gets here. */
void weft_endpoint_queue_work(struct weft_endpoint *ep, struct delayed_work *work,
			      unsigned long delay)
{
	weft_object_get(&ep->object);
	if (!queue_delayed_work(weft_wq, work, delay))
		weft_object_put(&ep->object);
}

void weft_endpoint_detach(struct weft_endpoint *ep)
{
	xa_erase(&to_peer(ep->link)->endpoints, ep->id);
	to_peer(ep->link)->recent = NULL;
	ep->id = 0;
	weft_sched_detach(ep);
	weft_promise_kept(&ep->promise);
	weft_link_drop_user(ep->link);
	weft_object_put(&ep->object);
}

/* Take the next step of the ending, if there is one. This may free the endpoint. */
void weft_endpoint_advance(struct weft_endpoint *ep)
{
	if (!ep->ended.reason || !ep->id || ep->pieces)
		return;
	if (ep->peer_id && !ep->sent_close) {
		ep->sent_close = true;
		weft_send_pair(ep, WEFT_FRAME_CLOSE,
			       ep->exiting ? WEFT_R_PEER_EXITED : WEFT_R_PEER_CLOSED, 0);
		weft_promise_expect(ep->link, &ep->promise);
	}
	if (ep->peer_gone || !(ep->peer_id || ep->asked))
		weft_endpoint_detach(ep);
}

static void weft_endpoint_abort_all(struct weft_endpoint *ep, struct weft_status status)
{
	struct weft_import *import;
	struct weft_op *op, *next;
	unsigned long id;

	if (ep->ended.reason)
		return;
	ep->ended = status;
	weft_directory_remove(ep);
	weft_tenant_notify(ep);
	/* Aborting one operation never completes another. */
	list_for_each_entry_safe(op, next, &ep->ops, ep_node)
		weft_op_abort(op, status);
	xa_for_each(&ep->imports, id, import)
		weft_import_end(import, status);
	weft_channels_drop_announced(ep);
	weft_stream_advance(ep);
}

/* The caller holds a reference, or the endpoint is attached; that one may go. */
void weft_endpoint_end(struct weft_endpoint *ep, struct weft_status status)
{
	weft_endpoint_abort_all(ep, status);
	weft_endpoint_advance(ep);
}

/* The peer will answer nothing more, and has nothing in flight that could reach us. */
void weft_endpoint_lose_peer(struct weft_endpoint *ep, struct weft_status status)
{
	struct weft_op *op, *next;

	ep->peer_gone = true;
	weft_promise_kept(&ep->promise);
	weft_endpoint_abort_all(ep, status);
	list_for_each_entry_safe(op, next, &ep->ops, ep_node) {
		if (!op->awaiting)
			continue;
		op->type->forget(op);
		weft_op_answered(op);
		weft_op_settle(op);
	}
	weft_exports_drop(ep);
	WRITE_ONCE(ep->spent, weft_channels_empty(ep) && !ep->stream.fill);
	weft_endpoint_advance(ep);
}

bool weft_on_close(struct weft_endpoint *ep, const void *body, u32 len)
{
	bool exited = weft_pair_first(body) == WEFT_R_PEER_EXITED;

	weft_endpoint_lose_peer(ep, weft_peer_status(ep, exited ? WEFT_R_PEER_EXITED :
								  WEFT_R_PEER_CLOSED));
	return true;
}

/* Nobody will use it again. The caller holds a reference. */
void weft_endpoint_quit(struct weft_endpoint *ep, bool exiting)
{
	ep->exiting = exiting;
	weft_stream_close(ep);
	weft_endpoint_end(ep, weft_local_status(WEFT_R_CLOSED));
	weft_channels_drop(ep);
}

/* Takes the lock. */
bool weft_endpoint_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_endpoint *ep = to_endpoint(object);

	weft_link_lock(ep->link);
	weft_endpoint_quit(ep, !req);
	weft_link_unlock(ep->link);
	return false;
}

/* It only waits to be aborted. */
static const struct weft_op_type weft_watch_type;

int weft_watch_issue(struct weft_request *req)
{
	return weft_op_submit(weft_op_init(req, &weft_watch_type, to_endpoint(req->target)));
}

int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_endpoint_arg *info = container_of(arg, struct weft_endpoint_arg, arg);
	struct weft_object *object;
	struct weft_endpoint *ep;

	object = weft_handle_get(ctx, info->handle, WEFT_KIND_ENDPOINT, &arg->status);
	if (!object)
		return arg->status.error;
	ep = to_endpoint(object);

	weft_link_lock(ep->link);
	info->ended = ep->ended;
	info->peer = ep->address;
	weft_link_describe(ep->link, &info->path, info->device);
	weft_link_unlock(ep->link);
	weft_object_put(object);
	return 0;
}

/* Neither changes once the endpoint has a handle. */
int weft_credentials_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_credentials_arg *info = container_of(arg, struct weft_credentials_arg, arg);
	struct weft_object *object;

	if (info->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*info), reserved));
	object = weft_handle_get(ctx, info->handle, WEFT_KIND_ENDPOINT, &arg->status);
	if (!object)
		return arg->status.error;
	info->uid = from_kuid_munged(current_user_ns(), to_endpoint(object)->peer_uid);
	info->pid = pid_vnr(to_endpoint(object)->peer_pid);
	weft_object_put(object);
	return 0;
}

void weft_endpoint_stats(struct weft_object *object, struct weft_stats_arg *info)
{
	struct weft_endpoint *ep = to_endpoint(object);

	weft_link_lock(ep->link);
	info->link = ep->link->loop ? 0 : ep->link->number;
	info->peer = ep->address;
	weft_link_describe(ep->link, &info->path, info->device);
	weft_meter_read(&ep->meter, &info->stats);
	weft_link_unlock(ep->link);
}
