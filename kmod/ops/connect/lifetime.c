// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating, ending and freeing endpoints.
 *
 * Ending an endpoint aborts all its operations. Once its last chunk is off the wire it sends
 * CLOSE, which tells the peer that the peer's rkeys are no longer used. The peer's CLOSE says
 * the same, and completes the operations that still wait for an answer. When both have been
 * sent, or the link is down, the endpoint is detached. Its handle can outlive that.
 */
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "ops/msg/msg.h"
#include "ops/rma/rma.h"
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
	INIT_DELAYED_WORK(&ep->reconnect_work, weft_reconnect_work);
	weft_watchdog_init(&ep->watchdog);
	INIT_LIST_HEAD(&ep->ops);
	INIT_LIST_HEAD(&ep->held);
	INIT_LIST_HEAD(&ep->rpcs);
	weft_sched_init(ep);
	weft_match_queues_init(&ep->queues);
	weft_credits_init(ep);
	weft_deferrals_init(&ep->deferrals);
	weft_stream_init(&ep->stream);
	weft_counters_init(&ep->counters);
	xa_init_flags(&ep->sends, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ep->imports, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ep->exports, XA_FLAGS_ACCOUNT);
	return ep;
}

static void weft_endpoint_abort_all(struct weft_endpoint *ep, struct weft_status status)
{
	struct weft_import *import;
	struct weft_op *op, *next;
	unsigned long id;

	if (ep->ended.reason)
		return;
	ep->ended = status;
	weft_ep_cache_remove(ep);
	weft_kernel_ep_notify(ep);
	/* Aborting one operation never completes another. */
	list_for_each_entry_safe(op, next, &ep->ops, ep_node)
		weft_op_abort(op, status);
	xa_for_each(&ep->imports, id, import)
		weft_import_end(import, status);
	weft_unexpected_drop_rts(ep);
	weft_stream_advance(ep);
}

/* Either the caller holds a reference or the endpoint is attached. This may drop the link's. */
void weft_endpoint_end(struct weft_endpoint *ep, struct weft_status status)
{
	weft_endpoint_abort_all(ep, status);
	weft_endpoint_advance(ep);
}

/* The peer will send no more answers, and has nothing in flight that could reach our memory. */
void weft_endpoint_lose_peer(struct weft_endpoint *ep, struct weft_status status)
{
	struct weft_op *op, *next;

	ep->peer_gone = true;
	weft_watchdog_disarm(&ep->watchdog);
	weft_endpoint_abort_all(ep, status);
	list_for_each_entry_safe(op, next, &ep->ops, ep_node) {
		if (!op->awaiting)
			continue;
		op->type->forget(op);
		weft_op_answered(op);
		weft_op_try_complete(op);
	}
	weft_exports_drop(ep);
	WRITE_ONCE(ep->drained, weft_unexpected_empty(ep) && !ep->stream.fill);
	weft_endpoint_advance(ep);
}

int weft_on_close(struct weft_endpoint *ep, const void *body, u32 len)
{
	bool exited = weft_pair_first(body) == WEFT_R_PEER_EXITED;

	weft_endpoint_lose_peer(ep, weft_peer_status(ep, exited ? WEFT_R_PEER_EXITED :
								  WEFT_R_PEER_CLOSED));
	return 0;
}

/* The endpoint's user is done with it. The caller holds a reference. */
void weft_endpoint_quit(struct weft_endpoint *ep, bool exiting)
{
	ep->exiting = exiting;
	weft_stream_close(ep);
	weft_endpoint_end(ep, weft_local_status(WEFT_R_CLOSED));
	weft_unexpected_drop(ep);
}

/* Takes the link's lock. */
bool weft_endpoint_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_endpoint *ep = to_endpoint(object);

	weft_link_lock(ep->link);
	weft_endpoint_quit(ep, !req);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	return false;
}
