// SPDX-License-Identifier: GPL-2.0
/* The passive side of a connect: listeners, and the endpoints that wait to be accepted. */
#include <linux/hashtable.h>

#include "link/cm/cm.h"
#include "ops/msg/msg.h"
#include "ring/ring.h"
#include "service.h"

#define WEFT_DEFAULT_BACKLOG	128
#define WEFT_MAX_BACKLOG	4096

static struct weft_listener *to_listener(struct weft_object *object)
{
	return container_of(object, struct weft_listener, object);
}

static void weft_accept_complete(struct weft_op *op)
{
	op->done = true;
	list_del(&op->item.node);
	weft_request_complete(&op->req);
}

static void weft_backlog_remove(struct weft_endpoint *ep)
{
	list_del(&ep->backlog_node);
	ep->listener->room++;
	ep->listener = NULL;
	weft_object_put(&ep->object);
}

/* Take an endpoint from its backlog and give it a handle. On failure it stays in the backlog. */
int weft_listener_hand_out(struct weft_endpoint *ep, struct weft_request *req)
{
	lockdep_assert_held(&weft_services_lock);

	if (weft_endpoint_publish(ep, req, &req->status))
		return req->status.error;
	weft_backlog_remove(ep);
	return 0;
}

/*
 * For an endpoint that was handed out under the context's lock, which the caller still holds.
 * Takes the link's lock.
 */
void weft_endpoint_enable_matching(struct weft_endpoint *ep)
{
	weft_link_lock(ep->link);
	weft_matching_enable(ep);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
}

/*
 * Pair a waiting endpoint with a waiting accept. One of the two lists was empty until now, so
 * there is at most one pair. Returns the endpoint that got a handle, if any.
 */
static struct weft_endpoint *weft_listener_match(struct weft_listener *listener)
{
	struct weft_endpoint *ep;
	struct weft_op *op;
	int err;

	ep = list_first_entry_or_null(&listener->backlog, struct weft_endpoint, backlog_node);
	while (ep && (op = weft_first_op(&listener->accepts))) {
		err = weft_listener_hand_out(ep, &op->req);
		weft_accept_complete(op);
		if (!err)
			return ep;
	}
	return NULL;
}

int weft_accept_issue(struct weft_request *req)
{
	struct weft_listener *listener = to_listener(req->target);
	struct weft_op *op = weft_op_init(req, NULL, NULL);
	struct weft_endpoint *ep;

	mutex_lock(&weft_services_lock);
	list_add_tail(&op->item.node, &listener->accepts);
	ep = weft_listener_match(listener);
	mutex_unlock(&weft_services_lock);
	if (ep)
		weft_endpoint_enable_matching(ep);
	return 0;
}

void weft_accept_cancel(struct weft_request *req, u16 reason)
{
	mutex_lock(&weft_services_lock);
	if (!to_op(req)->done) {
		weft_fail(&req->status, reason);
		weft_accept_complete(to_op(req));
	}
	mutex_unlock(&weft_services_lock);
}

/* Whether the two contexts already have their endpoints, or our own JOIN is to create them. */
static bool weft_join_is_redundant(const struct weft_service_req *req, struct weft_context *ctx)
{
	struct weft_endpoint *ep = weft_ep_cache_pair(ctx, req->pair, NULL);

	return ep && !(weft_endpoint_connecting(ep) && ep->yields);
}

/*
 * Drop one backlog endpoint whose peer has gone and left nothing to receive. An owner that only
 * grants or lends never accepts, so such endpoints would fill its backlog.
 */
static bool weft_listener_make_room(struct weft_listener *listener)
{
	struct weft_endpoint *ep;

	list_for_each_entry(ep, &listener->backlog, backlog_node) {
		if (READ_ONCE(ep->drained)) {
			weft_backlog_remove(ep);
			return true;
		}
	}
	return false;
}

static void weft_service_req_accept(const struct weft_service_req *req, struct weft_endpoint *ep)
{
	u32 uid = weft_uid_number(ep->object.ctx->uid);
	struct weft_wire_admit *admit;

	if (!req->proof) {
		weft_send_pair(ep, WEFT_FRAME_ACCEPT, ep->id, uid);
		return;
	}
	admit = weft_endpoint_frame(ep, WEFT_FRAME_ADMIT, sizeof(*admit));
	*admit = (struct weft_wire_admit){ cpu_to_le32(ep->id), cpu_to_le32(uid) };
	memcpy(admit->mac, req->admit_mac, WEFT_MAC_SIZE);
}

/* Both endpoints of a loopback link are local, so each can record the other's process. */
static void weft_endpoint_link_pids(struct weft_endpoint *ep)
{
	struct weft_endpoint *caller = xa_load(&to_ep_link(ep->link)->endpoints, ep->peer_id);

	ep->peer_pid = get_pid(caller->object.ctx->pid);
	caller->peer_pid = get_pid(ep->object.ctx->pid);
}

/* Create the caller's endpoint in the backlog. Returns the reason for refusing, or zero. */
static u16 weft_listener_admit(struct weft_listener *listener, struct weft_service_req *req)
{
	struct weft_link *link = req->link;
	struct weft_status status;
	struct weft_endpoint *ep;

	if (listener->private)
		req->pair = 0;
	if (req->pair && weft_join_is_redundant(req, listener->object.ctx)) {
		req->retry = WEFT_RETRY_PAIRED;
		return WEFT_R_NO_SERVICE;
	}
	if (!listener->room && !weft_listener_make_room(listener))
		return WEFT_R_BACKLOG;
	ep = weft_endpoint_alloc(listener->object.ctx);
	if (!ep)
		return WEFT_R_PEER_RESOURCES;
	if (weft_endpoint_attach(ep, link, &status)) {
		weft_object_put(&ep->object);
		return WEFT_R_PEER_RESOURCES;
	}

	ep->peer_id = req->source;
	ep->peer_uid = req->uid;
	if (link->loopback)
		weft_endpoint_link_pids(ep);
	memcpy(ep->address.ip, &link->address.ip, sizeof(ep->address.ip));
	ep->address.scope_id = link->address.scope_id;
	ep->private = listener->private;
	ep->by_blob = req->by_blob;
	ep->paired = req->pair;
	ep->cache_key = req->pair;
	if (ep->paired)
		weft_ep_cache_add(ep);
	if (!ep->by_blob)
		memcpy(ep->address.service, listener->service, WEFT_NAME_SIZE);
	weft_service_req_accept(req, ep);

	ep->listener = listener;
	list_add_tail(&ep->backlog_node, &listener->backlog);
	listener->room--;
	return 0;
}

static int weft_service_req_refuse(struct weft_service_req *req, u16 reason)
{
	struct weft_wire_refuse *refuse;

	if (reason == WEFT_R_NO_SERVICE && !req->retry && !weft_link_keeps_address(req->link))
		req->retry = WEFT_RETRY_MOVED;
	refuse = weft_frame_add(req->link, WEFT_FRAME_REFUSE, req->source, sizeof(*refuse));
	*refuse = (struct weft_wire_refuse){
		cpu_to_le32(reason), cpu_to_le32(req->retry), cpu_to_le64(req->owner),
	};
	return 0;
}

static int weft_service_req_handle(struct weft_service_req *req)
{
	struct weft_endpoint *accepted = NULL;
	struct weft_listener *listener;

	mutex_lock(&weft_services_lock);
	listener = weft_service_find(req);
	if (listener && !req->auth_init) {
		req->refusal = weft_listener_admit(listener, req);
		if (!req->refusal)
			accepted = weft_listener_match(listener);
	}
	mutex_unlock(&weft_services_lock);

	if (accepted)
		weft_matching_enable(accepted);
	if (req->refusal)
		return weft_service_req_refuse(req, req->refusal);
	if (req->auth_init)
		weft_challenge_send(req->link, req->auth_init);
	return 0;
}

static int weft_service_req_by_name(struct weft_service_req *req,
				    const struct weft_wire_connect *connect)
{
	req->source = le32_to_cpu(connect->source);
	req->uid = weft_uid_from_wire(connect->uid);
	req->anyone = le32_to_cpu(connect->flags) & WEFT_CONNECT_ANYONE;
	strscpy_pad(req->service, connect->service, WEFT_NAME_SIZE);
	/* A service name refers to the node that has the address now, which may no longer be us. */
	if (!weft_link_keeps_address(req->link))
		return weft_service_req_refuse(req, WEFT_R_NO_SERVICE);
	return weft_service_req_handle(req);
}

int weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect)
{
	struct weft_service_req req = { .link = link };

	return weft_service_req_by_name(&req, connect);
}

int weft_on_auth_init(struct weft_link *link, const struct weft_wire_auth_init *auth_init)
{
	struct weft_service_req req = { .link = link, .auth_init = auth_init };

	return weft_service_req_by_name(&req, &auth_init->connect);
}

int weft_on_proof(struct weft_link *link, const struct weft_wire_proof *proof)
{
	struct weft_service_req req = { .link = link, .proof = proof };

	return weft_service_req_by_name(&req, &proof->auth_init.connect);
}

int weft_on_join(struct weft_link *link, const struct weft_wire_join *join)
{
	struct weft_service_req req = {
		.link		= link,
		.source		= le32_to_cpu(join->source),
		.uid		= weft_uid_from_wire(join->uid),
		.by_blob	= true,
		.pair		= le64_to_cpu(join->pair),
	};

	weft_blob_service(req.service, join->secret);
	return weft_service_req_handle(&req);
}

static bool weft_listener_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_listener *listener = to_listener(object);
	struct weft_endpoint *ep, *next;
	struct weft_op *op;

	mutex_lock(&weft_services_lock);
	hash_del(&listener->node);
	while ((op = weft_first_op(&listener->accepts))) {
		weft_fail(&op->req.status, WEFT_R_CLOSED);
		weft_accept_complete(op);
	}
	mutex_unlock(&weft_services_lock);

	/* The backlog is unreachable now. Close it unlocked, since closing takes link locks. */
	list_for_each_entry_safe(ep, next, &listener->backlog, backlog_node) {
		weft_endpoint_close(&ep->object, req);
		weft_object_put(&ep->object);
	}
	weft_port_put();
	return false;
}

static void weft_listener_free(struct weft_object *object)
{
	weft_psk_wipe(&to_listener(object)->key);
	kfree(to_listener(object));
}

static const struct weft_object_type weft_listener_type = {
	.kind	= WEFT_KIND_LISTENER,
	.close	= weft_listener_close,
	.free	= weft_listener_free,
};

static int weft_listener_publish(struct weft_listener *listener, u32 *handle,
				 struct weft_status *status)
{
	int err = weft_port_get(status);

	if (err)
		return err;
	mutex_lock(&weft_services_lock);
	err = weft_service_check_free(listener, status) ?:
	      weft_handle_install(&listener->object, handle, status);
	if (!err)
		weft_service_add(listener);
	mutex_unlock(&weft_services_lock);
	if (err)
		weft_port_put();
	return err;
}

static struct weft_listener *weft_listener_alloc(struct weft_context *ctx, const char *service,
						 u32 backlog, struct weft_arg *arg)
{
	struct weft_listener *listener;

	if (weft_network_check(ctx, &arg->status))
		return NULL;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	if (!listener) {
		weft_fail(&arg->status, WEFT_R_NO_MEMORY);
		return NULL;
	}

	weft_object_init(&listener->object, &weft_listener_type, ctx);
	strscpy_pad(listener->service, service, WEFT_NAME_SIZE);
	INIT_LIST_HEAD(&listener->accepts);
	INIT_LIST_HEAD(&listener->backlog);
	listener->room = backlog;
	listener->private = arg->flags & WEFT_LISTEN_PRIVATE;
	return listener;
}

/* Create a listener without a pre-shared key. */
int weft_listener_create(struct weft_context *ctx, const char *service, u32 backlog, u32 *handle,
			 struct weft_arg *arg)
{
	struct weft_listener *listener = weft_listener_alloc(ctx, service, backlog, arg);
	int err;

	if (!listener)
		return arg->status.error;
	err = weft_listener_publish(listener, handle, &arg->status);
	weft_object_put(&listener->object);
	return err;
}

static int weft_listen_check(const struct weft_listen_arg *listen, struct weft_status *status)
{
	if (listen->backlog > WEFT_MAX_BACKLOG)
		return weft_fail(status, WEFT_R_VALUE, listen->backlog, 0, WEFT_MAX_BACKLOG);
	if (!weft_name_valid(listen->service))
		return weft_fail(status, WEFT_R_NAME);
	if (listen->reserved)
		return weft_fail(status, WEFT_R_RESERVED, offsetof(typeof(*listen), reserved));
	if (listen->key_len > WEFT_MAX_KEY_SIZE)
		return weft_fail(status, WEFT_R_VALUE, listen->key_len, 0, WEFT_MAX_KEY_SIZE);
	/* A key whose length was left out must not create a listener without a key. */
	if (memchr_inv(listen->key + listen->key_len, 0, WEFT_MAX_KEY_SIZE - listen->key_len))
		return weft_fail(status, WEFT_R_RESERVED,
				 offsetof(typeof(*listen), key) + listen->key_len);
	return 0;
}

int weft_listen_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_listen_arg *listen = container_of(arg, struct weft_listen_arg, arg);
	u32 backlog = listen->backlog ?: WEFT_DEFAULT_BACKLOG;
	struct weft_listener *listener;
	int err;

	if (weft_listen_check(listen, &arg->status))
		return arg->status.error;
	listener = weft_listener_alloc(ctx, listen->service, backlog, arg);
	if (!listener)
		return arg->status.error;
	err = weft_psk_init(&listener->key, listen->key, listen->key_len, &arg->status) ?:
	      weft_listener_publish(listener, &listen->handle, &arg->status);
	weft_object_put(&listener->object);
	return err;
}
