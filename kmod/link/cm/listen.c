// SPDX-License-Identifier: GPL-2.0
/*
 * The node's one rdma_cm port: checking connect requests, and finding each its connection.
 *
 * A peer believes what we say about our users. So we listen on a privileged port, and initiate
 * links from a privileged port, which an ordinary user's verbs program cannot do. Where the
 * source port can be forged, callback.c verifies the initiator. All later connect requests of
 * a link present the link's secret.
 */
#include <crypto/algapi.h>
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/sched/task.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "upkeep.h"

#define WEFT_MAX_HALF_OPEN	256
/* So that one node cannot take all the half-open links. */
#define WEFT_MAX_FROM_ADDRESS	32
#define WEFT_SOURCE_PORTS	256	/* the highest of the privileged ports */

unsigned short weft_port = 293;
module_param_named(port, weft_port, ushort, 0444);
MODULE_PARM_DESC(port, "The rdma_cm port, the same on all nodes (default 293)");

static DEFINE_MUTEX(weft_port_lock);
static unsigned int weft_port_users;
static struct rdma_cm_id *weft_listener4, *weft_listener6;

/* Both families have the port in the same place. */
static __be16 *weft_sockaddr_port(struct sockaddr_storage *address)
{
	return &((struct sockaddr_in *)address)->sin_port;
}

/* As in rdma_cm's own wildcard bind: a link-local destination names the interface to use. */
static void weft_wildcard_source(struct rdma_cm_id *id, struct sockaddr_storage *source,
				 const struct sockaddr_storage *to)
{
	u32 scope = ((const struct sockaddr_in6 *)to)->sin6_scope_id;

	source->ss_family = to->ss_family;
	if (to->ss_family != AF_INET6 || !scope)
		return;
	((struct sockaddr_in6 *)source)->sin6_scope_id = scope;
	id->route.addr.dev_addr.bound_dev_if = scope;
}

/*
 * Bind to a privileged source port. Only a worker has the privilege. Links can share a port,
 * but on iWARP not two links to one address, so each link takes the next port. @from may be
 * empty.
 */
int weft_port_bind_source(struct rdma_cm_id *id, const struct sockaddr_storage *from,
			  const struct sockaddr_storage *to)
{
	struct sockaddr_storage source = *from;
	int err = rdma_set_reuseaddr(id, 1);
	static atomic_t next;
	u32 turn;

	if (err)
		return err;
	if (!source.ss_family)
		weft_wildcard_source(id, &source, to);
	for (int i = 0; i < WEFT_SOURCE_PORTS; i++) {
		turn = weft_incarnation + atomic_inc_return(&next);
		*weft_sockaddr_port(&source) = htons(PROT_SOCK - 1 - turn % WEFT_SOURCE_PORTS);
		if (*weft_sockaddr_port(&source) == htons(weft_port))
			continue;
		err = rdma_bind_addr(id, (struct sockaddr *)&source);
		if (err != -EADDRINUSE && err != -EADDRNOTAVAIL)
			break;
	}
	return err;
}

/* On RoCE the path has the active side's MTU, whether or not our port can carry that. */
static enum weft_refusal weft_mtu_check(struct rdma_cm_id *id, const struct weft_cm_data *cm_data,
					struct weft_cm_data *reply)
{
	struct ib_port_attr port;
	int mtu;

	if (rdma_protocol_iwarp(id->device, id->port_num))
		return 0;
	if (ib_query_port(id->device, id->port_num, &port))
		return WEFT_REFUSE_BUSY;
	mtu = min(ib_mtu_enum_to_int(port.active_mtu), weft_mtu_cap());
	reply->mtu = cpu_to_le16(mtu);
	return le16_to_cpu(cm_data->mtu) > mtu ? WEFT_REFUSE_MTU : 0;
}

/* Both nodes are connecting at once, and the peer wins: it becomes the initiator. */
static void weft_link_yield(struct weft_link *link)
{
	link->connecting = false;
	WRITE_ONCE(link->initiator, false);
	for (int i = 0; i < WEFT_MAX_CONNS; i++) {
		if (!link->conns[i])
			continue;
		/* Even ids belong to the initiator, which is now the peer. */
		link->conns[i]->id |= 1;
		weft_conn_fail(link->conns[i], WEFT_R_DISCONNECTED);
	}
}

static enum weft_refusal weft_link_to_create(const struct weft_conn_req *conn_req,
					     struct weft_link **found)
{
	struct rdma_addr *ends = &conn_req->id->route.addr;
	u64 incarnation = le64_to_cpu(conn_req->cm_data.incarnation);
	struct weft_node_address address;
	unsigned int half_open = 0, same = 0;
	struct weft_link *link;

	if (ntohs(*weft_sockaddr_port(&ends->dst_addr)) >= PROT_SOCK)
		return WEFT_REFUSE_UNPRIVILEGED;
	address = weft_address_from(&ends->dst_addr, ends->dev_addr.bound_dev_if);
	list_for_each_entry(link, &weft_links, node) {
		half_open += !link->initiator && !link->established;
		same += !link->initiator && weft_link_leads_to(link, &address);
		/*
		 * Look for a connect of ours that crosses this request. A node that connects
		 * to itself needs both links. A bound link stays apart, since the request may
		 * use another device.
		 */
		if (!link->connecting || link->bound_dev[0] ||
		    !weft_link_leads_to(link, &address) || incarnation == weft_incarnation)
			continue;
		if (incarnation < weft_incarnation && link->connects)
			return WEFT_REFUSE_CROSSED;
		weft_link_yield(link);
		goto adopt;
	}
	if (half_open >= WEFT_MAX_HALF_OPEN || same >= WEFT_MAX_FROM_ADDRESS)
		return WEFT_REFUSE_BUSY;
	link = weft_link_accept(&address);
	if (!link)
		return WEFT_REFUSE_BUSY;
adopt:
	memcpy(link->secret, conn_req->cm_data.secret, WEFT_SECRET_SIZE);
	weft_link_note_peer(link, &conn_req->cm_data);
	*found = link;
	return 0;
}

/* A node that connects to itself has both links. The parity of the connection id tells which. */
static bool weft_link_matches(const struct weft_link *link, const struct weft_cm_data *cm_data)
{
	return !link->loopback && !weft_link_failed(link) &&
	       link->peer_incarnation == le64_to_cpu(cm_data->incarnation) &&
	       link->initiator == (le32_to_cpu(cm_data->conn) & 1) &&
	       !crypto_memneq(link->secret, cm_data->secret, WEFT_SECRET_SIZE);
}

static enum weft_refusal weft_link_to_resume(const struct weft_cm_data *cm_data,
					     struct weft_link **found)
{
	struct weft_link *link;

	list_for_each_entry(link, &weft_links, node) {
		if (!weft_link_matches(link, cm_data))
			continue;
		if (weft_conn_find(link, le32_to_cpu(cm_data->conn)))
			return WEFT_REFUSE_MALFORMED;
		*found = link;
		return link->established ? 0 : WEFT_REFUSE_BUSY;
	}
	return WEFT_REFUSE_UNKNOWN;
}

static enum weft_refusal weft_conn_for_first_qp(const struct weft_conn_req *conn_req,
						struct weft_conn **found)
{
	enum weft_refusal refusal;
	struct weft_link *link;

	refusal = conn_req->cm_data.resume ? weft_link_to_resume(&conn_req->cm_data, &link) :
					     weft_link_to_create(conn_req, &link);
	if (refusal)
		return refusal;
	*found = weft_conn_create(link, &conn_req->cm_data, NULL);
	if (!*found && !link->established)
		weft_link_fail(link, WEFT_R_UNREACHABLE, WEFT_STAGE_HANDSHAKE);
	return *found ? 0 : WEFT_REFUSE_BUSY;
}

static enum weft_refusal weft_conn_for_next_qp(const struct weft_cm_data *cm_data,
					       struct weft_conn **found)
{
	struct weft_link *link;
	struct weft_conn *conn;

	list_for_each_entry(link, &weft_links, node) {
		if (!weft_link_matches(link, cm_data))
			continue;
		conn = weft_conn_find(link, le32_to_cpu(cm_data->conn));
		if (conn && !weft_conn_failed(conn) && !conn->conn_req.id &&
		    conn->next_qp == cm_data->qp && conn->nr_qps == cm_data->qps) {
			*found = conn;
			return 0;
		}
	}
	return WEFT_REFUSE_MALFORMED;
}

static enum weft_refusal weft_conn_req_hand_over(const struct weft_conn_req *conn_req)
{
	enum weft_refusal refusal;
	struct weft_conn *conn;

	mutex_lock(&weft_links_lock);
	if (conn_req->cm_data.qp)
		refusal = weft_conn_for_next_qp(&conn_req->cm_data, &conn);
	else
		refusal = weft_conn_for_first_qp(conn_req, &conn);
	if (!refusal) {
		conn_req->id->context = conn;
		conn_req->id->event_handler = weft_cm_event;
		conn->next_qp = conn_req->cm_data.qp + 1;
		conn->conn_req = *conn_req;
		wake_up(&conn->link->event_wait);
	}
	mutex_unlock(&weft_links_lock);
	return refusal;
}

static enum weft_refusal weft_callback_reply(const struct weft_cm_data *cm_data)
{
	enum weft_refusal answer = WEFT_REFUSE_UNKNOWN;
	struct weft_link *link;

	mutex_lock(&weft_links_lock);
	list_for_each_entry(link, &weft_links, node) {
		if (link->connecting &&
		    !crypto_memneq(link->secret, cm_data->secret, WEFT_SECRET_SIZE))
			answer = WEFT_REFUSE_CONFIRMED;
	}
	mutex_unlock(&weft_links_lock);
	return answer;
}

static enum weft_refusal weft_conn_req_take(const struct weft_conn_req *conn_req,
					    struct weft_cm_data *reply)
{
	if (conn_req->cm_data.resume == WEFT_CALL_BACK)
		return weft_callback_reply(&conn_req->cm_data);
	return weft_mtu_check(conn_req->id, &conn_req->cm_data, reply) ?:
	       weft_conn_req_hand_over(conn_req);
}

static int weft_port_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct weft_conn_req conn_req = { .id = id };
	struct weft_cm_data reply;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	conn_req.read_depth = min(param->initiator_depth, param->responder_resources);

	weft_cm_data_init(&reply, weft_peer_timeout_ms());
	reply.refusal = weft_cm_data_parse(&conn_req.cm_data, param->private_data,
					   param->private_data_len) ?:
			weft_conn_req_take(&conn_req, &reply);
	if (!reply.refusal)
		return 0;

	rdma_reject(id, &reply, sizeof(reply), IB_CM_REJ_CONSUMER_DEFINED);
	/* This has rdma_cm destroy the request's id. */
	return -ECONNREFUSED;
}

static int weft_port_listen(struct rdma_cm_id **listener, void *address)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_port_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, address) ?:
	      rdma_listen(id, WEFT_MAX_HALF_OPEN);
	if (err)
		rdma_destroy_id(id);
	else
		*listener = id;
	return err;
}

static int weft_port_open(void)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6, .sin6_port = htons(weft_port) };
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = htons(weft_port) };
	int err;

	err = weft_port_listen(&weft_listener4, &any4);
	if (err)
		return err;
	weft_listener6 = NULL;
	err = weft_port_listen(&weft_listener6, &any6);
	/* A node without IPv6 is still a node. */
	if (!err || err == -EAFNOSUPPORT)
		return 0;
	rdma_destroy_id(weft_listener4);
	return err;
}

/* The process that happens to need the port first may lack the privilege to bind it. */
static int weft_port_open_as_kernel(void)
{
	struct cred *kernel = prepare_kernel_cred(&init_task);
	const struct cred *own;
	int err;

	if (!kernel)
		return -ENOMEM;
	own = override_creds(kernel);
	err = weft_port_open();
	revert_creds(own);
	put_cred(kernel);
	return err;
}

/* The port is open only while a context wants to be reached, or a link may have to reconnect. */
int weft_port_get(struct weft_status *status)
{
	int err = 0;

	mutex_lock(&weft_port_lock);
	if (!weft_port_users)
		err = weft_port_open_as_kernel();
	if (!err)
		weft_port_users++;
	mutex_unlock(&weft_port_lock);

	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return err ? weft_fail(status, WEFT_R_PORT, weft_port, -err) : 0;
}

void weft_port_put(void)
{
	mutex_lock(&weft_port_lock);
	if (!--weft_port_users) {
		rdma_destroy_id(weft_listener4);
		if (weft_listener6)
			rdma_destroy_id(weft_listener6);
	}
	mutex_unlock(&weft_port_lock);
}
