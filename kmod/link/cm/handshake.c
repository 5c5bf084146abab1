// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting a connection's QPs, as the active or the passive side.
 *
 * The rdma_cm handler only records events. The connection's setup_work does the rest, one QP
 * after another. It makes one attempt; rail.c decides whether there is another.
 */
#include <linux/moduleparam.h>
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "link/quirks/quirks.h"
#include "upkeep.h"

static unsigned int bulk_lanes = 4;
module_param(bulk_lanes, uint, 0644);
MODULE_PARM_DESC(bulk_lanes, "Bulk QPs in each outgoing connection, 0 to 8 (default 4)");

static int weft_set_retry_count(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, 7);
}

static const struct kernel_param_ops weft_retry_ops = {
	.set = weft_set_retry_count,
	.get = param_get_uint,
};

static unsigned int retry_count = 7;
module_param_cb(retry_count, &weft_retry_ops, &retry_count, 0644);
MODULE_PARM_DESC(retry_count, "Packet retransmits on outgoing connections, 0 to 7 (default 7)");

static int weft_set_max_mtu(const char *text, const struct kernel_param *param)
{
	unsigned int mtu;

	if (kstrtouint(text, 0, &mtu) || (mtu && (mtu < 256 || mtu > 4096 || !is_power_of_2(mtu))))
		return -EINVAL;
	return param_set_uint(text, param);
}

static const struct kernel_param_ops weft_mtu_ops = {
	.set = weft_set_max_mtu,
	.get = param_get_uint,
};

static unsigned int max_mtu;
module_param_cb(max_mtu, &weft_mtu_ops, &max_mtu, 0644);
MODULE_PARM_DESC(max_mtu, "The greatest path MTU of new connections, 256 to 4096 (default 0: any)");

int weft_mtu_cap(void)
{
	return READ_ONCE(max_mtu) ?: INT_MAX;
}

void weft_cm_data_init(struct weft_cm_data *cm_data, u32 timeout_ms)
{
	*cm_data = (struct weft_cm_data){
		.magic		= cpu_to_le32(WEFT_CM_DATA_MAGIC),
		.version	= cpu_to_le16(WEFT_WIRE_VERSION),
		.incarnation	= cpu_to_le64(weft_incarnation),
		.timeout_ms	= cpu_to_le32(timeout_ms),
		.features	= cpu_to_le32(WEFT_WIRE_FEATURES),
	};
}

/* For the link's next outgoing connection. Under the link's lock and weft_links_lock. */
void weft_cm_data_init_connect(struct weft_cm_data *cm_data, struct weft_link *link)
{
	weft_cm_data_init(cm_data, link->timeout_ms);
	cm_data->qps = 1 + min(READ_ONCE(bulk_lanes), WEFT_MAX_QPS - 1U);
	cm_data->resume = link->established;
	cm_data->conn = cpu_to_le32(2 * ++link->connects + !link->initiator);
	memcpy(cm_data->secret, link->secret, WEFT_SECRET_SIZE);
}

/* Record what the peer says of itself on the link's first connection. Under weft_links_lock. */
void weft_link_note_peer(struct weft_link *link, const struct weft_cm_data *cm_data)
{
	link->peer_incarnation = le64_to_cpu(cm_data->incarnation);
	link->features = le32_to_cpu(cm_data->features) & WEFT_WIRE_FEATURES;
}

static void weft_cm_result_note(struct weft_conn *conn, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct weft_cm_result *result = &conn->result;

	spin_lock_irq(&conn->link->event_lock);
	WRITE_ONCE(result->reached, event->event);
	result->code = event->status;
	if (param->private_data && param->private_data_len >= sizeof(result->reply))
		memcpy(&result->reply, param->private_data, sizeof(result->reply));
	wake_up(&conn->link->event_wait);
	spin_unlock_irq(&conn->link->event_lock);
}

int weft_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct weft_conn *conn = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		weft_cm_result_note(conn, event);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
		weft_cm_result_note(conn, event);
		fallthrough;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		weft_conn_fail(conn, WEFT_R_DISCONNECTED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		weft_conn_fail(conn, WEFT_R_DEVICE_REMOVED);
		break;
	default:
		break;
	}
	return 0;
}

/* Take the event that has been recorded since the last call. */
static struct weft_cm_result weft_cm_result_take(struct weft_conn *conn)
{
	struct weft_cm_result result;

	spin_lock_irq(&conn->link->event_lock);
	result = conn->result;
	if (!conn->fault)
		conn->result = (struct weft_cm_result){ .reached = WEFT_NO_EVENT };
	spin_unlock_irq(&conn->link->event_lock);
	return result;
}

/*
 * rdma_cm waits seconds before it repeats a lost request. Starting afresh is quicker, unless
 * that gives up QPs that are connected. A link's first connect waits until the link itself
 * times out. An accept gives up earlier, before the connects that wait on its link fail.
 */
static long weft_conn_wait_limit(const struct weft_conn *conn)
{
	if (conn->active && !conn->cm_data.resume)
		return MAX_SCHEDULE_TIMEOUT;
	if (conn->active && !conn->cm_data.qp)
		return 2 * weft_link_reply_timeout(conn->link);
	return msecs_to_jiffies(conn->link->timeout_ms / 2);
}

#define weft_conn_wait(conn, condition) ({						\
	long left_ = wait_event_idle_timeout((conn)->link->event_wait,			\
					     (condition) || weft_conn_failed(conn),	\
					     weft_conn_wait_limit(conn));		\
	left_ && !weft_conn_failed(conn) ? 0 : -ECONNABORTED;				\
})

static int weft_conn_wait_event(struct weft_conn *conn, enum rdma_cm_event_type event)
{
	return weft_conn_wait(conn, READ_ONCE(conn->result.reached) == event);
}

static void weft_conn_set_stage(struct weft_conn *conn, enum weft_stage stage)
{
	conn->stage = stage;
	if (!conn->cm_data.resume)
		WRITE_ONCE(conn->link->stage, stage);
}

/* Keep the timeout short: if rdma_cm misses the ARP reply, it looks again only then. */
int weft_resolve_addr(const struct weft_link *link, struct rdma_cm_id *id,
		      struct sockaddr_storage *to)
{
	int err;

	/* A device's removal cancels only a queued request. A later one would outlive the id. */
	rdma_lock_handler(id);
	err = rdma_resolve_addr(id, NULL, (struct sockaddr *)to,
				jiffies_to_msecs(weft_link_reply_timeout(link)));
	rdma_unlock_handler(id);
	return err;
}

static int weft_qp_resolve(struct weft_conn *conn, struct weft_qp *qp,
			   struct sockaddr_storage *from)
{
	const struct weft_link *link = conn->link;
	struct sockaddr_storage to;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, weft_cm_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	qp->id = id;
	weft_qp_set_tos(conn, qp);

	weft_conn_set_stage(conn, WEFT_STAGE_ADDRESS);
	weft_sockaddr(&conn->rail->peer, weft_port, &to);
	/* rdma_resolve_addr() could bind too, but warns if the device is removed just then. */
	if (!conn->cm_data.resume && !conn->cm_data.qp)
		err = weft_port_bind_source(id, from, &to);
	else
		err = from->ss_family ? rdma_bind_addr(id, (struct sockaddr *)from) : 0;
	err = err ?: weft_resolve_addr(link, id, &to) ?:
	      weft_conn_wait_event(conn, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (err)
		return err;
	if (link->bound_dev[0] && strcmp(dev_name(&id->device->dev), link->bound_dev))
		return -ENODEV;

	weft_conn_set_stage(conn, WEFT_STAGE_ROUTE);
	return rdma_resolve_route(id, link->timeout_ms) ?:
	       weft_conn_wait_event(conn, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static struct rdma_conn_param weft_conn_param(const struct weft_cm_data *cm_data, u8 read_depth)
{
	return (struct rdma_conn_param){
		.private_data		= cm_data,
		.private_data_len	= sizeof(*cm_data),
		.responder_resources	= read_depth,
		.initiator_depth	= read_depth,
		.retry_count		= READ_ONCE(retry_count),
		.rnr_retry_count	= 7,
	};
}

/* Once the peer has accepted a QP of our first connection, the link can no longer yield. */
static int weft_qp_connected(struct weft_conn *conn)
{
	struct weft_cm_data reply = weft_cm_result_take(conn).reply;
	u64 incarnation = le64_to_cpu(reply.incarnation);
	struct weft_link *link = conn->link;
	int err = 0;

	mutex_lock(&weft_links_lock);
	if (weft_conn_failed(conn)) {
		err = -ECONNABORTED;
	} else if (le32_to_cpu(reply.magic) != WEFT_CM_DATA_MAGIC ||
		   le16_to_cpu(reply.version) != WEFT_WIRE_VERSION ||
		   (link->established && incarnation != link->peer_incarnation)) {
		err = -EPROTO;
	} else if (!link->established) {
		link->connecting = false;
		weft_link_note_peer(link, &reply);
	}
	mutex_unlock(&weft_links_lock);
	conn->peer_timeout_ms = le32_to_cpu(reply.timeout_ms);
	return err;
}

static int weft_qp_connect(struct weft_conn *conn, u8 number, struct sockaddr_storage *from)
{
	struct weft_qp *qp = &conn->qps[number];
	struct rdma_conn_param param;
	struct sa_path_rec *path;
	int err;

	WRITE_ONCE(conn->cm_data.qp, number);
	weft_cm_result_take(conn);
	err = weft_qp_resolve(conn, qp, from);
	if (err)
		return err;

	weft_conn_set_stage(conn, WEFT_STAGE_HANDSHAKE);
	err = weft_qp_open(conn, qp);
	if (err || weft_conn_should_fail(conn))
		return err ?: -ECONNABORTED;
	if (!conn->device->iwarp) {
		path = qp->id->route.path_rec;
		path->mtu = min_t(int, path->mtu, ib_mtu_int_to_enum(conn->max_mtu));
		conn->cm_data.mtu = cpu_to_le16(ib_mtu_enum_to_int(path->mtu));
	}
	qp->read_depth = conn->device->read_depth;
	param = weft_conn_param(&conn->cm_data, qp->read_depth);
	return rdma_connect(qp->id, &param) ?:
	       weft_conn_wait_event(conn, RDMA_CM_EVENT_ESTABLISHED) ?: weft_qp_connected(conn);
}

/* A rail's addresses do not change while it has a connection. */
static int weft_conn_connect(struct weft_conn *conn)
{
	struct sockaddr_storage from = {};
	int err = 0;

	weft_conn_set_stage(conn, WEFT_STAGE_ADDRESS);
	if (conn->cm_data.resume)
		weft_sockaddr(&conn->rail->source, 0, &from);
	else
		err = weft_address_source(conn->link, &from);
	for (u8 number = 0; !err && number < conn->nr_qps; number++)
		err = weft_qp_connect(conn, number, &from);
	return err;
}

static int weft_qp_accept(struct weft_conn *conn, u8 number)
{
	struct weft_qp *qp = &conn->qps[number];
	struct rdma_conn_param param;
	struct weft_cm_data reply;
	struct weft_conn_req conn_req;
	int err;

	err = weft_conn_wait(conn, READ_ONCE(conn->conn_req.id));
	if (err)
		return err;
	mutex_lock(&weft_links_lock);
	conn_req = conn->conn_req;
	conn->conn_req.id = NULL;
	mutex_unlock(&weft_links_lock);
	/* The connection's teardown has taken the request. */
	if (!conn_req.id)
		return -ECONNABORTED;

	qp->id = conn_req.id;
	weft_cm_result_take(conn);
	if (!number && !conn_req.cm_data.resume && !weft_initiator_confirmed(conn)) {
		weft_cm_data_init(&reply, conn->link->timeout_ms);
		reply.refusal = WEFT_REFUSE_UNPRIVILEGED;
		rdma_reject(qp->id, &reply, sizeof(reply), IB_CM_REJ_CONSUMER_DEFINED);
		return -EACCES;
	}
	weft_qp_set_tos(conn, qp);
	err = weft_qp_open(conn, qp);
	if (err || weft_conn_should_fail(conn))
		return err ?: -ECONNABORTED;

	weft_cm_data_init(&reply, conn->link->timeout_ms);
	reply.qp = number;
	reply.qps = conn->nr_qps;
	reply.mtu = conn_req.cm_data.mtu;
	reply.conn = conn_req.cm_data.conn;
	qp->read_depth = min(conn_req.read_depth, conn->device->read_depth);
	param = weft_conn_param(&reply, qp->read_depth);
	rdma_lock_handler(qp->id);
	err = rdma_accept(qp->id, &param);
	rdma_unlock_handler(qp->id);
	return err ?: weft_conn_wait_event(conn, RDMA_CM_EVENT_ESTABLISHED);
}

static int weft_conn_accept(struct weft_conn *conn)
{
	int err = 0;

	weft_conn_set_stage(conn, WEFT_STAGE_HANDSHAKE);
	conn->peer_timeout_ms = le32_to_cpu(conn->cm_data.timeout_ms);
	for (u8 number = 0; !err && number < conn->nr_qps; number++)
		err = weft_qp_accept(conn, number);
	/* On iWARP the active side must be the first to send. */
	return err ?: weft_conn_wait(conn, READ_ONCE(conn->notified));
}

void weft_conn_setup(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn, setup_work);

	if (!conn->cm_data.resume)
		weft_link_hold_port(conn->link);
	conn->error = conn->active ? weft_conn_connect(conn) : weft_conn_accept(conn);
	if (conn->error || weft_conn_should_fail(conn) || !weft_conn_start(conn))
		weft_conn_fail(conn, WEFT_R_UNREACHABLE);
}
