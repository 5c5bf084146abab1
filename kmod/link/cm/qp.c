// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying a rail's queue pairs, with their protection domain and CQ. */
#include <linux/moduleparam.h>

#include "handshake.h"
#include "link/data/queues.h"
#include "link/quirks/quirks.h"

#define WEFT_FRAME_LANE_DEPTH	256
#define WEFT_BULK_LANE_DEPTH	128

/* The longest chain: a work request for each page. */
static_assert(WEFT_PIECE_PAGES <= WEFT_BULK_LANE_DEPTH);

static u8 class_tos[WEFT_NR_CLASSES];
module_param_array(class_tos, byte, NULL, 0644);
MODULE_PARM_DESC(class_tos, "The type of service of each class on new rails (default 0: rdma_cm's)");

static enum weft_class weft_lane_class(const struct weft_rail *rail, unsigned int number)
{
	if (number && number >= rail->read_lanes)
		return number == rail->read_lanes ? WEFT_CLASS_REAL_TIME : WEFT_CLASS_BEST_EFFORT;
	if (number <= WEFT_EXPRESS_LANE)
		return WEFT_CLASS_REAL_TIME;
	if (number == WEFT_EXPRESS_LANE + 1)
		return WEFT_CLASS_LOW_LATENCY;
	return number & 1 ? WEFT_CLASS_HIGH_BANDWIDTH : WEFT_CLASS_BEST_EFFORT;
}

/* Classes that look alike on the wire pool their lanes. On RoCE the dialler's choice counts. */
void weft_lane_set_tos(struct weft_rail *rail, struct weft_lane *lane)
{
	unsigned int number = lane - rail->lanes;
	u8 tos = READ_ONCE(class_tos[weft_lane_class(rail, number)]);

	if (tos)
		rdma_set_service_type(lane->id, tos);
	for (int i = 0; number && number < rail->read_lanes && i < WEFT_NR_CLASSES; i++) {
		if (READ_ONCE(class_tos[i]) == tos)
			rail->class_lanes[i] |= BIT(number);
	}
}

static void weft_async_event(struct ib_event *event, void *context)
{
	switch (event->event) {
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		weft_rail_fail(context, WEFT_R_QP_ERROR);
		break;
	default:
		break;
	}
}

/* The first lane's address has chosen the device. */
static int weft_lanes_init(struct weft_rail *rail, const struct rdma_cm_id *id)
{
	struct ib_cq_init_attr attr = {
		.comp_vector = get_random_u32() % max(id->device->num_comp_vectors, 1),
	};
	struct ib_pd *pd;
	struct ib_cq *cq;

	/* Under the list's lock, so that a removal either finds us or refuses us. */
	mutex_lock(&weft_links_lock);
	rail->device = weft_device_get(id->device);
	rail->port = id->port_num;
	mutex_unlock(&weft_links_lock);
	if (!rail->device)
		return -ENODEV;

	rail->read_lanes = rail->nr_lanes;
	if (rail->device->driver->reads_apart)
		weft_rxe_plan_read_lanes(rail);
	attr.cqe = WEFT_LINK_CREDITS + WEFT_FRAME_LANE_DEPTH +
		   (rail->nr_lanes - 1) * WEFT_BULK_LANE_DEPTH;
	pd = ib_alloc_pd(id->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	rail->pd = pd;
	cq = ib_create_cq(id->device, weft_cq_event, weft_async_event, rail, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	rail->cq = cq;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

static int weft_lane_create_qp(struct weft_rail *rail, struct weft_lane *lane)
{
	const struct weft_device *device = rail->device;
	bool frames = lane == &rail->lanes[WEFT_CTRL_QP];
	struct ib_qp_init_attr attr = {
		.event_handler	= weft_async_event,
		.qp_context	= rail,
		.send_cq	= rail->cq,
		.recv_cq	= rail->cq,
		.cap = {
			.max_send_wr	 = frames ? WEFT_FRAME_LANE_DEPTH : WEFT_BULK_LANE_DEPTH,
			.max_recv_wr	 = frames ? WEFT_LINK_CREDITS : 1,
			.max_send_sge	 = device->send_sge,
			.max_recv_sge	 = 1,
			.max_inline_data = frames ? device->max_inline : 0,
		},
		.sq_sig_type	= IB_SIGNAL_REQ_WR,
		.qp_type	= IB_QPT_RC,
	};
	int err;

	if (lane->id->device != device->ib)
		return -EXDEV;
	if (device->driver->ack_timeout)
		rdma_set_ack_timeout(lane->id, device->driver->ack_timeout);
	lane->depth = attr.cap.max_send_wr;
	err = rdma_create_qp(lane->id, rail->pd, &attr);
	if (err)
		return err;
	lane->qp = lane->id->qp;
	return frames ? weft_receives_init(rail) : 0;
}

/* Give the lane's rdma_cm id a queue pair. */
int weft_lane_open(struct weft_rail *rail, struct weft_lane *lane)
{
	int err = lane == &rail->lanes[WEFT_CTRL_QP] ? weft_lanes_init(rail, lane->id) : 0;

	err = err ?: weft_lane_create_qp(rail, lane);
	if (err)
		weft_rail_fail(rail, WEFT_R_DEVICE);
	return err;
}

/* After this no event comes for the rail, and the device uses none of its memory. */
void weft_lanes_close(struct weft_rail *rail)
{
	struct weft_lane *lane;

	if (rail->device && rail->device->driver->frail_cm)
		weft_await_linkwatch();
	for (lane = rail->lanes; lane < rail->lanes + rail->nr_lanes && lane->id; lane++) {
		if (lane->qp)
			rdma_disconnect(lane->id);
		rdma_destroy_id(lane->id);
		if (lane->qp) {
			weft_walk_await(rail->device);
			ib_destroy_qp(lane->qp);
		}
		lane->id = NULL;
		lane->qp = NULL;
	}
	if (rail->cq)
		ib_destroy_cq(rail->cq);
}
