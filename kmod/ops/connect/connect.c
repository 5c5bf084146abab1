// SPDX-License-Identifier: GPL-2.0
/*
 * The active side of a connect: find or create a link, and ask the peer node for a service.
 *
 * Between attempts the endpoint is detached from any link. Only its reconnect work and a cancel
 * can reach it then, and both take the context's lock.
 */
#include <linux/nsproxy.h>
#include <net/ipv6.h>

#include "ep/tx_sched.h"
#include "link/cm/cm.h"
#include "ops/msg/msg.h"
#include "ring/ring.h"
#include "service.h"

#define WEFT_MAX_RECONNECTS	3
#define WEFT_JOIN_PAUSE		DIV_ROUND_UP(HZ, 50)

/* Links and service names belong to the initial network namespace. No other may use them. */
int weft_network_check(const struct weft_context *ctx, struct weft_status *status)
{
	if (ctx->foreign || !net_eq(current->nsproxy->net_ns, &init_net))
		return weft_fail(status, WEFT_R_NAMESPACE);
	return 0;
}

static struct weft_node_address weft_address_node(const struct weft_address *address)
{
	struct weft_node_address node = {};

	memcpy(&node.ip, address->ip, sizeof(node.ip));
	if (ipv6_addr_type(&node.ip) & IPV6_ADDR_LINKLOCAL)
		node.scope_id = address->scope_id;
	return node;
}

/* Validate @address and zero its unused bytes, which must not reach the wire. */
int weft_address_normalize(struct weft_address *address, struct weft_status *status)
{
	struct weft_node_address node = weft_address_node(address);
	size_t len = strnlen(address->service, WEFT_NAME_SIZE);

	if (address->reserved)
		return weft_fail(status, WEFT_R_RESERVED, offsetof(struct weft_address, reserved));
	if (!weft_address_is_unicast(&node))
		return weft_address_status(&node, status, WEFT_R_ADDRESS, 0);
	if (!weft_name_valid(address->service))
		return weft_fail(status, WEFT_R_NAME);
	address->scope_id = node.scope_id;
	memset(address->service + len, 0, WEFT_NAME_SIZE - len);
	return 0;
}

/* Returns NULL unless the endpoint connects by a blob. */
static struct weft_addr_list *weft_addr_list(const struct weft_endpoint *ep)
{
	return ep->connect->req.copy;
}

static void weft_connect_fill(const struct weft_endpoint *ep, struct weft_wire_connect *connect)
{
	const struct weft_context *ctx = ep->object.ctx;

	*connect = (struct weft_wire_connect){
		.source	= cpu_to_le32(ep->id),
		.uid	= cpu_to_le32(weft_uid_number(ctx->uid)),
		.flags	= cpu_to_le32(ctx->anyone ? WEFT_CONNECT_ANYONE : 0),
	};
	memcpy(connect->service, ep->address.service, WEFT_NAME_SIZE);
}

static enum weft_xmit weft_connect_xmit(struct weft_tx_item *item)
{
	struct weft_op *op = item_to_op(item);
	struct weft_endpoint *ep = op->ep;
	struct weft_wire_connect *connect;
	struct weft_wire_auth_init *auth_init;
	struct weft_wire_join *join;

	if (!weft_frame_room(ep->link))
		return WEFT_XMIT_BUSY;
	if (ep->by_blob) {
		join = weft_op_frame(op, WEFT_FRAME_JOIN, sizeof(*join));
		*join = (struct weft_wire_join){
			.source	= cpu_to_le32(ep->id),
			.uid	= cpu_to_le32(weft_uid_number(ep->object.ctx->uid)),
			.pair	= cpu_to_le64(ep->cache_key),
		};
		memcpy(join->secret, weft_addr_list(ep)->secret, WEFT_SECRET_SIZE);
	} else if (ep->auth) {
		auth_init = weft_op_frame(op, WEFT_FRAME_AUTH_INIT, sizeof(*auth_init));
		weft_connect_fill(ep, &auth_init->connect);
		weft_auth_begin(ep->auth, auth_init);
	} else {
		connect = weft_op_frame(op, WEFT_FRAME_CONNECT, sizeof(*connect));
		weft_connect_fill(ep, connect);
	}

	ep->sent_connect = true;
	weft_watchdog_arm(ep->link, &ep->watchdog);
	weft_sched_remove(item);
	return WEFT_XMIT_OK;
}

/* Every connect that was issued ends here, so its pre-shared key is freed at once. */
static void weft_connect_forget(struct weft_endpoint *ep)
{
	ep->connect = NULL;
	weft_auth_free(ep->auth);
	ep->auth = NULL;
}

/* If the peer accepts after all, the endpoint answers with its CLOSE. */
static void weft_connect_abort(struct weft_op *op)
{
	weft_connect_forget(op->ep);
	op->took_effect = op->ep->sent_connect && !op->ep->peer_gone;
	if (!op->ep->ended.reason)
		weft_endpoint_end(op->ep, op->req.status);
}

static const struct weft_op_type weft_connect_type = { .abort = weft_connect_abort };

/* Complete the connect of a detached endpoint, with the status already in its request. */
static void weft_connect_end(struct weft_endpoint *ep)
{
	struct weft_op *op = ep->connect;

	weft_connect_forget(ep);
	op->done = true;
	weft_ep_cache_remove(ep);
	weft_request_complete(&op->req);
}

static void weft_connect_start_over(struct weft_endpoint *ep, unsigned long delay)
{
	ep->counters.retries++;
	weft_context_count_retry(ep->object.ctx);
	ep->sent_connect = false;
	weft_sched_remove(&ep->connect->item);
	weft_endpoint_detach(ep);
	weft_endpoint_queue_work(ep, &ep->reconnect_work, delay);
}

static int weft_connect_route(struct weft_endpoint *ep, struct weft_route *route,
			      struct weft_status *status)
{
	const struct weft_addr_list *addr_list = weft_addr_list(ep);
	struct weft_context *ctx = ep->object.ctx;

	if (addr_list) {
		if (!addr_list->local && !addr_list->count)
			return weft_fail(status, WEFT_R_NO_ADDRESS);
		memcpy(ep->address.ip, addr_list->local ? &in6addr_loopback :
		       &addr_list->addresses[addr_list->at], sizeof(ep->address.ip));
	}
	*route = (struct weft_route){ weft_address_node(&ep->address), ctx };
	if (addr_list ? addr_list->local : !ctx->no_local && weft_address_is_local(&route->address))
		*route = (struct weft_route){ { in6addr_loopback }, ctx, .loopback = true };
	else if (!weft_address_is_unicast(&route->address))
		return weft_address_status(&route->address, status, WEFT_R_ADDRESS, 0);
	return 0;
}

/* Attach the endpoint to a link, and queue its CONNECT, AUTH_INIT or JOIN. */
static int weft_connect_queue(struct weft_endpoint *ep, struct weft_status *status)
{
	struct weft_context *ctx = ep->object.ctx;
	struct weft_route route;
	struct weft_link *link;
	int err;

	if (weft_connect_route(ep, &route, status))
		return status->error;
	link = weft_link_find_or_create(&route, status);
	if (!link)
		return status->error;
	err = weft_endpoint_attach(ep, link, status);
	if (!err)
		weft_op_queue(ep->connect, WEFT_Q_CONTROL, weft_connect_xmit);
	/* Once the link is unlocked, the connect can complete and free the endpoint. */
	weft_link_unlock(link);
	weft_context_use_link(ctx, link);
	weft_link_put(link);
	return err;
}

/*
 * Two contexts that connect by blobs share one pair of endpoints. Returns true if @ep is to
 * create that pair. Otherwise the connect has been completed, or will be retried.
 */
static bool weft_connect_claim_pair(struct weft_endpoint *ep)
{
	struct weft_request *req = &ep->connect->req;
	struct weft_endpoint *other, *taken = NULL;
	bool wait;

	mutex_lock(&weft_services_lock);
	other = weft_ep_cache_pair(req->ctx, ep->cache_key, ep);
	wait = other && weft_endpoint_connecting(other);
	if (!other)
		weft_ep_cache_add(ep);
	else if (!other->listener)
		req->value = READ_ONCE(other->handle);
	else if (!weft_listener_hand_out(other, req))
		taken = other;
	mutex_unlock(&weft_services_lock);

	if (taken)
		weft_endpoint_enable_matching(taken);
	if (wait)
		weft_endpoint_queue_work(ep, &ep->reconnect_work, 1);
	else if (other)
		weft_connect_end(ep);
	return !other;
}

static void weft_connect_attempt(struct weft_endpoint *ep)
{
	struct weft_status status = {};

	if ((ep->paired && !weft_connect_claim_pair(ep)) || !weft_connect_queue(ep, &status))
		return;
	ep->connect->req.status = status;
	weft_connect_end(ep);
}

static struct weft_endpoint *weft_connect_prepare(struct weft_request *req)
{
	struct weft_endpoint *ep = weft_endpoint_alloc(req->ctx);

	if (!ep) {
		weft_fail(&req->status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	req->target = &ep->object;
	ep->active = true;
	ep->private = req->sqe.flags & WEFT_SQE_PRIVATE;
	ep->connect = weft_op_init(req, &weft_connect_type, ep);
	list_add(&ep->connect->ep_node, &ep->ops);
	return ep;
}

int weft_connect_issue(struct weft_request *req)
{
	struct weft_endpoint *ep = weft_connect_prepare(req);

	if (!ep || weft_op_read_argument(req, &ep->address, sizeof(ep->address)) ||
	    weft_address_normalize(&ep->address, &req->status) ||
	    weft_network_check(req->ctx, &req->status))
		return req->status.error;
	if (req->sqe.out_addr || req->sqe.out_len) {
		ep->auth = weft_auth_create(req->sqe.out_addr, req->sqe.out_len, &req->status);
		if (!ep->auth)
			return req->status.error;
	}
	weft_connect_attempt(ep);
	return 0;
}

int weft_connect_blob_issue(struct weft_request *req)
{
	struct weft_endpoint *ep = weft_connect_prepare(req);
	struct weft_addr_list *addr_list;
	struct weft_wire_blob blob;

	if (!ep || weft_op_read_argument(req, &blob, sizeof(blob)))
		return req->status.error;
	addr_list = kmalloc(sizeof(*addr_list), GFP_KERNEL_ACCOUNT);
	if (!addr_list)
		return weft_fail(&req->status, WEFT_R_NO_MEMORY);
	req->copy = addr_list;
	if (weft_blob_open(req->ctx, &blob, addr_list, &req->status) ||
	    weft_network_check(req->ctx, &req->status))
		return req->status.error;

	weft_addresses_sort(addr_list->addresses, addr_list->count);
	ep->by_blob = true;
	ep->paired = !ep->private;
	ep->cache_key = ep->paired ? addr_list->pair : 0;
	ep->yields = addr_list->yields;
	weft_connect_attempt(ep);
	return 0;
}

void weft_connect_cancel(struct weft_request *req, u16 reason)
{
	struct weft_op *op = to_op(req);
	struct weft_link *link = op->ep->link;
	struct weft_status status = weft_local_status(reason);

	/* The connect has no link: it has only waited for another connect to the same blob. */
	if (!link) {
		req->status = status;
		weft_connect_end(op->ep);
		return;
	}
	weft_link_lock(link);
	if (reason == WEFT_R_DEADLINE)
		weft_address_status(&link->address, &status, WEFT_R_CONNECT_TIMEOUT,
				    READ_ONCE(link->stage));
	if (!op->done)
		weft_op_abort(op, status);
	weft_link_post(link);
	weft_link_unlock(link);
}

/*
 * Move on to the blob's next address, and return false if there is none. @failure becomes that
 * of the first address, which was the likeliest to work.
 */
static bool weft_addr_list_advance(struct weft_addr_list *addr_list, struct weft_status *failure)
{
	if (!addr_list || addr_list->local)
		return false;
	if (!addr_list->at)
		addr_list->first_failure = *failure;
	*failure = addr_list->first_failure;
	return ++addr_list->at < addr_list->count;
}

/*
 * The link has gone down. Returns true if the endpoint's connect starts over. If the link was
 * only lingering, or was the peer's own failed attempt, a new link may well work. Otherwise the
 * blob's next address is tried, if there is one.
 */
bool weft_connect_retry(struct weft_endpoint *ep, struct weft_status *failure)
{
	if (!ep->connect)
		return false;
	if (ep->link->worth_reconnect && ep->reconnects < WEFT_MAX_RECONNECTS &&
	    failure->reason != WEFT_R_PROTOCOL && failure->reason != WEFT_R_DEVICE_REMOVED)
		ep->reconnects++;
	else if (!weft_addr_list_advance(weft_addr_list(ep), failure))
		return false;
	weft_connect_start_over(ep, 0);
	return true;
}

void weft_reconnect_work(struct work_struct *work)
{
	struct weft_endpoint *ep = container_of(work, struct weft_endpoint, reconnect_work.work);
	struct weft_context *ctx = ep->object.ctx;

	if (!mutex_trylock(&ctx->lock)) {
		queue_delayed_work(weft_wq, &ep->reconnect_work, 1);
		return;
	}
	if (ep->connect)
		weft_connect_attempt(ep);
	weft_context_flush_link(ctx);
	mutex_unlock(&ctx->lock);
	weft_object_put(&ep->object);
}

/* The peer has created its endpoint. Unless the peer is @trusted, close the endpoint again. */
static void weft_connect_accepted(struct weft_endpoint *ep, u32 peer_id, __le32 uid, bool trusted)
{
	struct weft_op *op = ep->connect;
	struct weft_status status;

	ep->peer_id = peer_id;
	ep->peer_uid = weft_uid_from_wire(uid);
	weft_watchdog_disarm(&ep->watchdog);

	if (!op) {
		weft_endpoint_advance(ep);
	} else if (!trusted) {
		weft_endpoint_end(ep, weft_peer_status(ep, WEFT_R_KEY_UNPROVEN));
	} else if (weft_endpoint_publish(ep, &op->req, &status)) {
		weft_endpoint_end(ep, status);
	} else {
		weft_connect_forget(ep);
		if (!ep->by_blob && !ep->private)
			weft_ep_cache_add_address(ep);
		weft_matching_enable(ep);
		weft_op_finish(op);
	}
}

int weft_on_accept(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_pair *accept = body;

	if (!accept->first)
		return -EPROTO;
	weft_connect_accepted(ep, le32_to_cpu(accept->first), accept->second, !ep->auth);
	return 0;
}

/* Only one CHALLENGE is allowed, so that the peer cannot keep a connect waiting forever. */
int weft_on_challenge(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_status status = ep->ended;

	if (ep->connect && (!ep->auth || ep->auth->challenged))
		return -EPROTO;
	/* The peer keeps no state until it gets a PROOF, so there is nothing to close. */
	if (!ep->connect || weft_auth_prove(ep->auth, ep->link, body, &status))
		weft_endpoint_lose_peer(ep, status);
	else
		weft_watchdog_arm(ep->link, &ep->watchdog);
	return 0;
}

int weft_on_admit(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_admit *admit = body;

	if (ep->connect && !ep->auth)
		return -EPROTO;
	weft_connect_accepted(ep, le32_to_cpu(admit->source), admit->uid,
			      ep->auth && weft_auth_verify_admit(ep->auth, admit));
	return 0;
}

/*
 * Retry a JOIN that was refused because the contexts are already paired. Either the peer's own
 * JOIN is in flight, or the peer has yet to notice that the old endpoint has ended.
 */
static void weft_join_retry(struct weft_endpoint *ep)
{
	struct weft_addr_list *addr_list = weft_addr_list(ep);
	unsigned long timeout = msecs_to_jiffies(ep->link->peer_timeout_ms);
	struct weft_status status;

	if (!addr_list->give_up_at) {
		addr_list->give_up_at = (jiffies + timeout + HZ) | 1;
		weft_connect_start_over(ep, 0);
	} else if (time_before(jiffies, addr_list->give_up_at)) {
		weft_connect_start_over(ep, WEFT_JOIN_PAUSE);
	} else {
		weft_address_status(&ep->link->address, &status, WEFT_R_CONNECT_TIMEOUT,
				    WEFT_STAGE_SERVICE);
		weft_endpoint_lose_peer(ep, status);
	}
}

static u16 weft_refusal_reason(const struct weft_endpoint *ep, u32 reason)
{
	switch (reason) {
	case WEFT_R_BACKLOG:
	case WEFT_R_PEER_RESOURCES:
		return reason;
	case WEFT_R_OTHER_USER:
	case WEFT_R_KEY_NEEDED:
		return ep->auth || ep->by_blob ? WEFT_R_NO_SERVICE : reason;
	case WEFT_R_WRONG_KEY:
	case WEFT_R_KEY_UNPROVEN:
		return ep->auth ? reason : WEFT_R_NO_SERVICE;
	default:
		return WEFT_R_NO_SERVICE;
	}
}

/* The link leads to a node that has given up the address. A new link will find the new holder. */
static void weft_connect_follow(struct weft_endpoint *ep)
{
	struct weft_status status;

	weft_link_lose_address(ep->link);
	if (ep->reconnects++ < WEFT_MAX_RECONNECTS) {
		weft_connect_start_over(ep, 0);
		return;
	}
	weft_address_status(&ep->link->address, &status, WEFT_R_UNREACHABLE, WEFT_STAGE_SERVICE);
	weft_endpoint_lose_peer(ep, status);
}

static void weft_connect_refused(struct weft_endpoint *ep, const struct weft_wire_refuse *refuse)
{
	u16 reason = weft_refusal_reason(ep, le32_to_cpu(refuse->reason));
	struct weft_status status = weft_peer_status(ep, reason);

	if (reason != WEFT_R_NO_SERVICE && reason != WEFT_R_BACKLOG &&
	    reason != WEFT_R_PEER_RESOURCES)
		status.detail[2] = le64_to_cpu(refuse->owner) &
				   (U32_MAX | WEFT_OWNER_OTHER | WEFT_OWNER_ANYONE);
	weft_endpoint_lose_peer(ep, status);
}

int weft_on_refuse(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_refuse *refuse = body;
	u32 retry = ep->connect ? le32_to_cpu(refuse->retry) : 0;

	if (retry == WEFT_RETRY_PAIRED && ep->paired)
		weft_join_retry(ep);
	else if (retry == WEFT_RETRY_MOVED)
		weft_connect_follow(ep);
	else
		weft_connect_refused(ep, refuse);
	return 0;
}
