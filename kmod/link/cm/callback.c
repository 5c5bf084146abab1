// SPDX-License-Identifier: GPL-2.0
/*
 * Making sure that a node's module, and not some verbs program there, founds a link.
 *
 * On InfiniBand and RoCE the caller's port is only a field of its request, and with AF_IB
 * addresses rdma_cm lets any user fill that in. But no user can listen on a privileged
 * port. So we call that port back, and its reject says whether the link is the module's.
 */
#include "handshake.h"
#include "upkeep.h"

struct weft_callback {
	struct weft_rail *rail;
	enum rdma_cm_event_type event;	/* the last */
	bool confirmed;
};

static int weft_callback_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	const struct weft_greeting *answer = conn->private_data;
	struct weft_callback *callback = id->context;

	if (event->event == RDMA_CM_EVENT_REJECTED && conn->private_data_len >= sizeof(*answer))
		callback->confirmed = le32_to_cpu(answer->magic) == WEFT_GREETING_MAGIC &&
				      answer->refusal == WEFT_REFUSE_CONFIRMED;
	WRITE_ONCE(callback->event, event->event);
	wake_up(&callback->rail->link->event_wait);
	return 0;
}

/* Returns whether the event that follows @last is the one @wanted. */
static bool weft_callback_await(struct weft_callback *callback, enum rdma_cm_event_type last,
				enum rdma_cm_event_type wanted)
{
	struct weft_rail *rail = callback->rail;

	wait_event_idle_timeout(rail->link->event_wait,
				READ_ONCE(callback->event) != last || weft_rail_failed(rail),
				msecs_to_jiffies(rail->link->timeout_ms / 2));
	return READ_ONCE(callback->event) == wanted;
}

static bool weft_callback_resolve(struct weft_callback *callback, struct rdma_cm_id *id)
{
	const struct rdma_addr *ends = &callback->rail->lanes[WEFT_CTRL_QP].id->route.addr;
	const struct weft_link *link = callback->rail->link;
	struct sockaddr_storage from, to;
	struct weft_node_address own;

	own = weft_address_from(&ends->src_addr, ends->dev_addr.bound_dev_if);
	weft_sockaddr(&own, 0, &from);
	weft_sockaddr(&link->address, weft_port, &to);
	return !rdma_bind_addr(id, (struct sockaddr *)&from) &&
	       !rdma_resolve_addr(id, NULL, (struct sockaddr *)&to,
				  jiffies_to_msecs(weft_link_patience(link))) &&
	       weft_callback_await(callback, WEFT_NO_EVENT, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       !rdma_resolve_route(id, link->timeout_ms) &&
	       weft_callback_await(callback, RDMA_CM_EVENT_ADDR_RESOLVED,
				   RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* For the worker of a link's first rail, which has been offered lane 0. */
bool weft_founder_confirmed(struct weft_rail *rail)
{
	struct weft_callback callback = { rail, WEFT_NO_EVENT };
	const struct rdma_cm_id *offered = rail->lanes[WEFT_CTRL_QP].id;
	struct weft_greeting greeting;
	struct rdma_conn_param param = {
		.private_data		= &greeting,
		.private_data_len	= sizeof(greeting),
		/* It has none. A connected one's number would get that disconnected as stale. */
		.qp_num			= 1,
	};
	struct rdma_cm_id *id;

	if (rdma_protocol_iwarp(offered->device, offered->port_num))
		return true;
	id = rdma_create_id(&init_net, weft_callback_event, &callback, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return false;

	weft_greeting_init(&greeting, rail->link->timeout_ms);
	greeting.lanes = 1;
	greeting.resume = WEFT_CALL_BACK;
	memcpy(greeting.secret, rail->greeting.secret, WEFT_SECRET_SIZE);
	if (weft_callback_resolve(&callback, id) && !rdma_connect(id, &param))
		weft_callback_await(&callback, RDMA_CM_EVENT_ROUTE_RESOLVED,
				    RDMA_CM_EVENT_REJECTED);
	/* This waits for the handler. */
	rdma_destroy_id(id);
	return callback.confirmed;
}
