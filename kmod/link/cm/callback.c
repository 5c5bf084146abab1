// SPDX-License-Identifier: GPL-2.0
/*
 * Verifying that a link's initiator is the peer's weft module, and not a verbs program there.
 *
 * On InfiniBand and RoCE the source port is only a field of the connect request, and with
 * AF_IB addresses rdma_cm lets any user fill that field in. But no ordinary user can listen on
 * a privileged port. So we call back to the peer's weft port, and the reject says whether the
 * module is initiating this link.
 */
#include "handshake.h"
#include "upkeep.h"

struct weft_callback {
	struct weft_conn *conn;
	enum rdma_cm_event_type event;	/* the latest */
	bool confirmed;
};

static int weft_callback_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	const struct weft_cm_data *answer = param->private_data;
	struct weft_callback *callback = id->context;

	if (event->event == RDMA_CM_EVENT_REJECTED && param->private_data_len >= sizeof(*answer))
		callback->confirmed = le32_to_cpu(answer->magic) == WEFT_CM_DATA_MAGIC &&
				      answer->refusal == WEFT_REFUSE_CONFIRMED;
	WRITE_ONCE(callback->event, event->event);
	wake_up(&callback->conn->link->event_wait);
	return 0;
}

/* Returns whether the event that follows @last is the one @wanted. */
static bool weft_callback_await(struct weft_callback *callback, enum rdma_cm_event_type last,
				enum rdma_cm_event_type wanted)
{
	struct weft_conn *conn = callback->conn;

	wait_event_idle_timeout(conn->link->event_wait,
				READ_ONCE(callback->event) != last || weft_conn_failed(conn),
				msecs_to_jiffies(conn->link->timeout_ms / 2));
	return READ_ONCE(callback->event) == wanted;
}

static bool weft_callback_resolve(struct weft_callback *callback, struct rdma_cm_id *id)
{
	const struct rdma_addr *ends = &callback->conn->qps[WEFT_CTRL_QP].id->route.addr;
	const struct weft_link *link = callback->conn->link;
	struct sockaddr_storage from, to;
	struct weft_node_address own;

	own = weft_address_from(&ends->src_addr, ends->dev_addr.bound_dev_if);
	weft_sockaddr(&own, 0, &from);
	weft_sockaddr(&link->address, weft_port, &to);
	return !rdma_bind_addr(id, (struct sockaddr *)&from) &&
	       !weft_resolve_addr(link, id, &to) &&
	       weft_callback_await(callback, WEFT_NO_EVENT, RDMA_CM_EVENT_ADDR_RESOLVED) &&
	       !rdma_resolve_route(id, link->timeout_ms) &&
	       weft_callback_await(callback, RDMA_CM_EVENT_ADDR_RESOLVED,
				   RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* For the setup_work of a link's first connection, before it accepts the control QP. */
bool weft_initiator_confirmed(struct weft_conn *conn)
{
	struct weft_callback callback = { conn, WEFT_NO_EVENT };
	const struct rdma_cm_id *req_id = conn->qps[WEFT_CTRL_QP].id;
	struct weft_cm_data cm_data;
	struct rdma_conn_param param = {
		.private_data		= &cm_data,
		.private_data_len	= sizeof(cm_data),
		/*
		 * There is no QP. A connected QP's number would get that QP dropped as stale.
		 * Of two call-backs at once to one node, one may be refused: its initiator retries.
		 */
		.qp_num			= 1,
	};
	struct rdma_cm_id *id;

	if (rdma_protocol_iwarp(req_id->device, req_id->port_num))
		return true;
	id = rdma_create_id(&init_net, weft_callback_event, &callback, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return false;

	weft_cm_data_init(&cm_data, conn->link->timeout_ms);
	cm_data.qps = 1;
	cm_data.resume = WEFT_CALL_BACK;
	memcpy(cm_data.secret, conn->cm_data.secret, WEFT_SECRET_SIZE);
	if (weft_callback_resolve(&callback, id) && !rdma_connect(id, &param))
		weft_callback_await(&callback, RDMA_CM_EVENT_ROUTE_RESOLVED,
				    RDMA_CM_EVENT_REJECTED);
	/* This waits for the handler. */
	rdma_destroy_id(id);
	return callback.confirmed;
}
