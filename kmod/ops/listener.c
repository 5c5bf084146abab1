// SPDX-License-Identifier: GPL-2.0
/* Listeners: the node's service names, and the connections that wait to be accepted. */
#include <linux/hashtable.h>
#include <linux/stringhash.h>

#include "internal.h"

#define WEFT_DEFAULT_BACKLOG	128
#define WEFT_MAX_BACKLOG	4096

struct weft_listener {
	struct weft_object object;
	char service[WEFT_NAME_SIZE];
	struct hlist_node node;
	struct list_head accepts;
	struct list_head backlog;	/* endpoints, each with a reference */
	u32 room;
};

/* Guards the table, and all that changes in any listener. */
static DEFINE_MUTEX(weft_services_lock);
static DEFINE_HASHTABLE(weft_services, 10);

static struct weft_listener *to_listener(struct weft_object *object)
{
	return container_of(object, struct weft_listener, object);
}

static u32 weft_service_hash(const char *service)
{
	return full_name_hash(NULL, service, strlen(service));
}

static struct weft_listener *weft_listener_find(const char *service)
{
	struct weft_listener *listener;

	lockdep_assert_held(&weft_services_lock);

	hash_for_each_possible(weft_services, listener, node, weft_service_hash(service)) {
		if (!strcmp(listener->service, service))
			return listener;
	}
	return NULL;
}

static void weft_accept_complete(struct weft_op *op)
{
	op->done = true;
	list_del(&op->job.node);
	weft_request_complete(&op->req);
}

/* A connection that cannot be given a handle stays, for the next accept. */
static void weft_listener_match(struct weft_listener *listener)
{
	struct weft_endpoint *ep;
	struct weft_op *op;
	u32 handle;

	while ((op = weft_first_op(&listener->accepts)) && !list_empty(&listener->backlog)) {
		ep = list_first_entry(&listener->backlog, struct weft_endpoint, backlog_node);
		if (!weft_handle_install(&ep->object, &handle, &op->req.status)) {
			op->req.value = handle;
			list_del(&ep->backlog_node);
			listener->room++;
			weft_object_put(&ep->object);
		}
		weft_accept_complete(op);
	}
}

int weft_accept_issue(struct weft_request *req)
{
	struct weft_listener *listener = to_listener(req->target);
	struct weft_op *op = weft_op_init(req, NULL, NULL);

	mutex_lock(&weft_services_lock);
	list_add_tail(&op->job.node, &listener->accepts);
	weft_listener_match(listener);
	mutex_unlock(&weft_services_lock);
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

/* Returns why not, or zero. */
static u16 weft_listener_admit(struct weft_listener *listener, struct weft_link *link, u32 source)
{
	struct weft_status status;
	struct weft_endpoint *ep;

	if (!listener)
		return WEFT_R_NO_SERVICE;
	if (!listener->room)
		return WEFT_R_BACKLOG;
	ep = weft_endpoint_alloc(listener->object.ctx);
	if (!ep)
		return WEFT_R_PEER_RESOURCES;
	if (weft_endpoint_attach(ep, link, &status)) {
		weft_object_put(&ep->object);
		return WEFT_R_PEER_RESOURCES;
	}

	ep->peer_id = source;
	memcpy(ep->address.ip, &link->address.ip, sizeof(ep->address.ip));
	ep->address.scope_id = link->address.scope_id;
	memcpy(ep->address.service, listener->service, WEFT_NAME_SIZE);
	weft_send_pair(ep, WEFT_FRAME_ACCEPT, ep->id, 0);

	list_add_tail(&ep->backlog_node, &listener->backlog);
	listener->room--;
	weft_listener_match(listener);
	return 0;
}

bool weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect)
{
	u32 source = le32_to_cpu(connect->source);
	struct weft_wire_pair *refuse;
	char service[WEFT_NAME_SIZE];
	u16 reason;

	memcpy(service, connect->service, sizeof(service));
	if (!source || !weft_service_valid(service))
		return false;

	mutex_lock(&weft_services_lock);
	reason = weft_listener_admit(weft_listener_find(service), link, source);
	mutex_unlock(&weft_services_lock);

	if (reason) {
		refuse = weft_frame_add(link, WEFT_FRAME_REFUSE, source, sizeof(*refuse));
		*refuse = (struct weft_wire_pair){ .first = cpu_to_le32(reason) };
	}
	return true;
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

	/* Nothing can reach the backlog now, and closing takes the links' locks. */
	list_for_each_entry_safe(ep, next, &listener->backlog, backlog_node) {
		weft_endpoint_close(&ep->object, req);
		weft_object_put(&ep->object);
	}
	weft_port_put();
	return false;
}

static void weft_listener_free(struct weft_object *object)
{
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
	if (weft_listener_find(listener->service))
		err = weft_fail(status, WEFT_R_SERVICE_IN_USE);
	else
		err = weft_handle_install(&listener->object, handle, status);
	if (!err)
		hash_add(weft_services, &listener->node, weft_service_hash(listener->service));
	mutex_unlock(&weft_services_lock);
	if (err)
		weft_port_put();
	return err;
}

int weft_listen_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_listen_arg *listen = container_of(arg, struct weft_listen_arg, arg);
	struct weft_listener *listener;
	int err;

	if (listen->backlog > WEFT_MAX_BACKLOG)
		return weft_fail(&arg->status, WEFT_R_VALUE, listen->backlog, 0, WEFT_MAX_BACKLOG);
	if (weft_network_check(listen->service, &arg->status))
		return arg->status.error;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	if (!listener)
		return weft_fail(&arg->status, WEFT_R_NO_MEMORY);

	weft_object_init(&listener->object, &weft_listener_type, ctx);
	strscpy_pad(listener->service, listen->service, WEFT_NAME_SIZE);
	INIT_LIST_HEAD(&listener->accepts);
	INIT_LIST_HEAD(&listener->backlog);
	listener->room = listen->backlog ?: WEFT_DEFAULT_BACKLOG;
	err = weft_listener_publish(listener, &listen->handle, &arg->status);
	weft_object_put(&listener->object);
	return err;
}
