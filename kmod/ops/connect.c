// SPDX-License-Identifier: GPL-2.0
/* Connecting: finding or dialling a link, and asking its other end for a service. */
#include <linux/ctype.h>
#include <linux/nsproxy.h>
#include <net/ipv6.h>

#include "internal.h"

#define WEFT_MAX_REDIALS	3

/* Names reach logs and terminals, so they are plain. */
bool weft_service_valid(const char *service)
{
	size_t len = strnlen(service, WEFT_NAME_SIZE);

	for (size_t i = 0; i < len; i++) {
		if (!isascii(service[i]) || !(isalnum(service[i]) || strchr("._-", service[i])))
			return false;
	}
	return len && len < WEFT_NAME_SIZE;
}

/* What listening and connecting both need. */
int weft_network_check(const char *service, struct weft_status *status)
{
	if (!weft_service_valid(service))
		return weft_fail(status, WEFT_R_NAME);
	/* Links and names are the initial namespace's, and no other may borrow them. */
	if (!net_eq(current->nsproxy->net_ns, &init_net))
		return weft_fail(status, WEFT_R_NAMESPACE);
	return weft_devices_count() ? 0 : weft_fail(status, WEFT_R_NO_DEVICE);
}

static struct weft_node_address weft_address_node(const struct weft_address *address)
{
	struct weft_node_address node = {};

	memcpy(&node.ip, address->ip, sizeof(node.ip));
	if (ipv6_addr_type(&node.ip) & IPV6_ADDR_LINKLOCAL)
		node.scope_id = address->scope_id;
	return node;
}

static bool weft_node_is_unicast(const struct weft_node_address *node)
{
	__be32 ip4 = node->ip.s6_addr32[3];

	if (ipv6_addr_v4mapped(&node->ip))
		return ip4 && !ipv4_is_multicast(ip4) && !ipv4_is_lbcast(ip4);
	if (ipv6_addr_type(&node->ip) & IPV6_ADDR_LINKLOCAL && !node->scope_id)
		return false;
	return !ipv6_addr_any(&node->ip) && !ipv6_addr_is_multicast(&node->ip);
}

static int weft_address_read(struct weft_request *req, struct weft_address *address)
{
	struct weft_node_address node;
	size_t len;

	if (weft_op_read_argument(req, address, sizeof(*address)))
		return req->status.error;
	if (address->reserved)
		return weft_fail(&req->status, WEFT_R_RESERVED,
				 offsetof(struct weft_address, reserved));
	node = weft_address_node(address);
	if (!weft_node_is_unicast(&node))
		return weft_address_status(&node, &req->status, WEFT_R_ADDRESS, 0);

	/* Whatever follows the name must not reach the wire. */
	len = strnlen(address->service, WEFT_NAME_SIZE);
	memset(address->service + len, 0, WEFT_NAME_SIZE - len);
	return weft_network_check(address->service, &req->status);
}

static enum weft_step weft_connect_step(struct weft_job *job)
{
	struct weft_endpoint *ep = job_to_op(job)->ep;
	struct weft_wire_connect *connect;

	if (!weft_frame_room(ep->link))
		return WEFT_STEP_NO_ROOM;
	connect = weft_frame_add(ep->link, WEFT_FRAME_CONNECT, 0, sizeof(*connect));
	connect->source = cpu_to_le32(ep->id);
	connect->reserved = 0;
	memcpy(connect->service, ep->address.service, WEFT_NAME_SIZE);

	ep->asked = true;
	weft_promise_expect(ep->link, &ep->promise);
	weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

/* If the peer accepts after all, the endpoint answers with its CLOSE. */
static void weft_connect_abort(struct weft_op *op)
{
	op->ep->connect = NULL;
	op->took_effect = op->ep->asked && !op->ep->peer_gone;
	if (!op->ep->ended.reason)
		weft_endpoint_end(op->ep, op->req.status);
}

static const struct weft_op_type weft_connect_type = { .abort = weft_connect_abort };

/* Queue the CONNECT on a link to the endpoint's address. */
static int weft_connect_dial(struct weft_endpoint *ep, struct weft_status *status)
{
	struct weft_node_address node = weft_address_node(&ep->address);
	struct weft_link *link = weft_link_find_or_dial(&node, status);
	struct weft_context *ctx = ep->object.ctx;
	int err;

	if (!link)
		return status->error;
	err = weft_endpoint_attach(ep, link, status);
	if (!err)
		weft_sched_add(ep, WEFT_Q_CALLS, &ep->connect->job, weft_connect_step);
	/* From here on the connect can complete, and take the endpoint with it. */
	weft_link_unlock_lazily(link);
	weft_context_use_link(ctx, link);
	weft_link_put(link);
	return err;
}

int weft_connect_issue(struct weft_request *req)
{
	struct weft_endpoint *ep = weft_endpoint_alloc(req->ctx);

	if (!ep)
		return weft_fail(&req->status, WEFT_R_NO_MEMORY);
	req->target = &ep->object;
	ep->connect = weft_op_init(req, &weft_connect_type, ep);
	list_add(&ep->connect->ep_node, &ep->ops);
	return weft_address_read(req, &ep->address) ?: weft_connect_dial(ep, &req->status);
}

void weft_connect_cancel(struct weft_request *req, u16 reason)
{
	struct weft_op *op = to_op(req);
	struct weft_link *link = op->ep->link;
	struct weft_status status = weft_local_status(reason);

	weft_link_lock(link);
	if (reason == WEFT_R_DEADLINE)
		weft_address_status(&link->address, &status, WEFT_R_CONNECT_TIMEOUT,
				    READ_ONCE(link->stage));
	if (!op->done)
		weft_op_abort(op, status);
	weft_link_unlock(link);
}

/*
 * The link has gone down. If it had only been lingering, or was the peer's own
 * failed call, that says nothing about a new one: so a connect tries again.
 */
bool weft_connect_retry(struct weft_endpoint *ep)
{
	u16 reason = ep->link->failure.reason;

	if (!ep->connect || !ep->link->worth_redial || ep->redials == WEFT_MAX_REDIALS ||
	    reason == WEFT_R_PROTOCOL || reason == WEFT_R_DEVICE_REMOVED)
		return false;
	ep->redials++;
	ep->asked = false;
	weft_sched_remove(&ep->connect->job);
	weft_object_get(&ep->object);
	weft_endpoint_detach(ep);
	queue_delayed_work(weft_wq, &ep->redial_work, 0);
	return true;
}

/* Detached, the endpoint is reached only by cancelling, which takes the context's lock. */
void weft_connect_redial(struct work_struct *work)
{
	struct weft_endpoint *ep = container_of(work, struct weft_endpoint, redial_work.work);
	struct weft_context *ctx = ep->object.ctx;
	struct weft_status status = {};

	if (!mutex_trylock(&ctx->lock)) {
		queue_delayed_work(weft_wq, &ep->redial_work, 1);
		return;
	}
	if (ep->connect && weft_connect_dial(ep, &status)) {
		weft_link_lock(ep->link);
		weft_op_abort(ep->connect, status);
		weft_link_unlock(ep->link);
	}
	weft_context_flush_link(ctx);
	mutex_unlock(&ctx->lock);
	weft_object_put(&ep->object);
}

bool weft_on_accept(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_op *op = ep->connect;
	struct weft_status status;
	u32 handle;

	ep->peer_id = weft_pair_first(body);
	if (!ep->peer_id)
		return false;
	weft_promise_kept(&ep->promise);

	if (!op) {
		weft_endpoint_advance(ep);
	} else if (weft_handle_install(&ep->object, &handle, &status)) {
		weft_endpoint_end(ep, status);
	} else {
		ep->connect = NULL;
		op->req.value = handle;
		weft_op_finish(op);
	}
	return true;
}

bool weft_on_refuse(struct weft_endpoint *ep, const void *body, u32 len)
{
	u32 reason = weft_pair_first(body);

	if (reason != WEFT_R_BACKLOG && reason != WEFT_R_PEER_RESOURCES)
		reason = WEFT_R_NO_SERVICE;
	weft_endpoint_lose_peer(ep, weft_peer_status(ep, reason));
	return true;
}
