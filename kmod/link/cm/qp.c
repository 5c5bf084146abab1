// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying a connection's QPs, with their protection domain and CQ. */
#include <linux/moduleparam.h>

#include "handshake.h"
#include "link/data/queues.h"
#include "link/quirks/quirks.h"

#define WEFT_CTRL_QP_DEPTH	256
#define WEFT_BULK_QP_DEPTH	128

/* The longest chain: a work request for each page. */
static_assert(WEFT_CHUNK_PAGES <= WEFT_BULK_QP_DEPTH);

static u8 class_tos[WEFT_NR_CLASSES];
module_param_array(class_tos, byte, NULL, 0644);
MODULE_PARM_DESC(class_tos, "Each class's TOS on new connections (default 0: rdma_cm's)");

static enum weft_class weft_qp_class(const struct weft_conn *conn, unsigned int number)
{
	if (number && number >= conn->first_read_qp)
		return number == conn->first_read_qp ? WEFT_CLASS_REAL_TIME :
						       WEFT_CLASS_BEST_EFFORT;
	if (number <= WEFT_URGENT_QP)
		return WEFT_CLASS_REAL_TIME;
	if (number == WEFT_URGENT_QP + 1)
		return WEFT_CLASS_LOW_LATENCY;
	return number & 1 ? WEFT_CLASS_HIGH_BANDWIDTH : WEFT_CLASS_BEST_EFFORT;
}

/* Classes with the same TOS pool their QPs. On RoCE the active side's TOS is what counts. */
void weft_qp_set_tos(struct weft_conn *conn, struct weft_qp *qp)
{
	unsigned int number = qp - conn->qps;
	u8 tos = READ_ONCE(class_tos[weft_qp_class(conn, number)]);

	if (tos)
		rdma_set_service_type(qp->id, tos);
	for (int i = 0; number && number < conn->first_read_qp && i < WEFT_NR_CLASSES; i++) {
		if (READ_ONCE(class_tos[i]) == tos)
			conn->class_qps[i] |= BIT(number);
	}
}

static void weft_async_event(struct ib_event *event, void *context)
{
	switch (event->event) {
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		weft_conn_fail(context, WEFT_R_QP_ERROR);
		break;
	default:
		break;
	}
}

/* Resolving the control QP's address has chosen the device. */
static int weft_qps_init(struct weft_conn *conn, const struct rdma_cm_id *id)
{
	struct ib_cq_init_attr attr = {
		.comp_vector = get_random_u32() % max(id->device->num_comp_vectors, 1),
	};
	struct ib_pd *pd;
	struct ib_cq *cq;

	/* Under weft_links_lock, so that a device removal either finds us or refuses us. */
	mutex_lock(&weft_links_lock);
	conn->device = weft_device_get(id->device);
	conn->port = id->port_num;
	mutex_unlock(&weft_links_lock);
	if (!conn->device)
		return -ENODEV;

	conn->first_read_qp = conn->nr_qps;
	if (conn->device->driver->needs_read_qps)
		weft_rxe_plan_read_qps(conn);
	attr.cqe = WEFT_LINK_CREDITS + WEFT_CTRL_QP_DEPTH +
		   (conn->nr_qps - 1) * WEFT_BULK_QP_DEPTH;
	pd = ib_alloc_pd(id->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	conn->pd = pd;
	cq = ib_create_cq(id->device, weft_cq_event, weft_async_event, conn, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

static int weft_qp_create(struct weft_conn *conn, struct weft_qp *qp)
{
	const struct weft_device *device = conn->device;
	bool frames = qp == &conn->qps[WEFT_CTRL_QP];
	struct ib_qp_init_attr attr = {
		.event_handler	= weft_async_event,
		.qp_context	= conn,
		.send_cq	= conn->cq,
		.recv_cq	= conn->cq,
		.cap = {
			.max_send_wr	 = frames ? WEFT_CTRL_QP_DEPTH : WEFT_BULK_QP_DEPTH,
			.max_recv_wr	 = frames ? WEFT_LINK_CREDITS : 1,
			.max_send_sge	 = device->send_sge,
			.max_recv_sge	 = 1,
			.max_inline_data = frames ? device->max_inline : 0,
		},
		.sq_sig_type	= IB_SIGNAL_REQ_WR,
		.qp_type	= IB_QPT_RC,
	};
	int err;

	if (qp->id->device != device->ib)
		return -EXDEV;
	if (device->driver->ack_timeout)
		rdma_set_ack_timeout(qp->id, device->driver->ack_timeout);
	qp->depth = attr.cap.max_send_wr;
	err = rdma_create_qp(qp->id, conn->pd, &attr);
	if (err)
		return err;
	qp->ib = qp->id->qp;
	return frames ? weft_receives_init(conn) : 0;
}

/* Create the QP for qp->id. The control QP brings the PD and the CQ with it. */
int weft_qp_open(struct weft_conn *conn, struct weft_qp *qp)
{
	int err = qp == &conn->qps[WEFT_CTRL_QP] ? weft_qps_init(conn, qp->id) : 0;

	err = err ?: weft_qp_create(conn, qp);
	if (err)
		weft_conn_fail(conn, WEFT_R_DEVICE);
	return err;
}

/* After this the connection gets no event, and the device uses none of its memory. */
void weft_qps_close(struct weft_conn *conn)
{
	struct weft_qp *qp;

	if (conn->device && conn->device->driver->drop_ends_cm)
		weft_rxe_await_linkwatch();
	for (qp = conn->qps; qp < conn->qps + conn->nr_qps && qp->id; qp++) {
		if (qp->ib)
			rdma_disconnect(qp->id);
		rdma_destroy_id(qp->id);
		if (qp->ib) {
			weft_siw_await_qp_walk(conn->device);
			ib_destroy_qp(qp->ib);
		}
		qp->id = NULL;
		qp->ib = NULL;
	}
	if (conn->cq)
		ib_destroy_cq(conn->cq);
}
