// SPDX-License-Identifier: GPL-2.0
/* A rail's queue pairs, with what they share, and the accounts of their send queues. */
#include <linux/moduleparam.h>
#include <linux/rtnetlink.h>

#include "internal.h"

#define WEFT_FRAME_LANE_DEPTH	256
#define WEFT_BULK_LANE_DEPTH	128
#define WEFT_READ_LANES		2
/* With so many in all, READs get a third: one lane of rxe cannot keep the wire full. */
#define WEFT_AMPLE_LANES	8
/* Kept for packets: all that the credits allow, and those not signalled yet. */
#define WEFT_PACKET_RESERVE	(WEFT_LINK_CREDITS + WEFT_SIGNAL_EVERY)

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

static unsigned int weft_read_lanes(unsigned int all)
{
	return WEFT_READ_LANES + (all >= WEFT_AMPLE_LANES);
}

/* If READs must be kept apart, a dialler adds their lanes. An answer makes do with what it gets. */
static void weft_lanes_plan(struct weft_rail *rail)
{
	bool apart = rail->device->driver->reads_apart;

	if (apart && rail->dialled) {
		rail->nr_lanes += weft_read_lanes(rail->nr_lanes + WEFT_READ_LANES + 1);
		rail->nr_lanes = min_t(u8, rail->nr_lanes, WEFT_MAX_LANES);
		rail->greeting.lanes = rail->nr_lanes;
	}
	rail->read_lanes = rail->nr_lanes;
	if (apart && rail->nr_lanes > WEFT_READ_LANES)
		rail->read_lanes -= weft_read_lanes(rail->nr_lanes);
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

	weft_lanes_plan(rail);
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
	bool frames = lane == rail->lanes;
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
	int err = lane == rail->lanes ? weft_lanes_init(rail, lane->id) : 0;

	err = err ?: weft_lane_create_qp(rail, lane);
	if (err)
		weft_rail_fail(rail, WEFT_R_DEVICE);
	return err;
}

/*
 * A netdev that has lost its carrier drops packets until its neighbours are flushed;
 * from then on they wait for ARP. If such a drop failed the rail, the disconnect
 * would be dropped too. Both steps are taken under one hold of the RTNL.
 */
static void weft_await_linkwatch(void)
{
	rtnl_lock();
	rtnl_unlock();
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

static void weft_work_finish(struct weft_rail *rail, struct weft_lane *lane, struct weft_work *work,
			     bool ok)
{
	lane->completed += work->count;
	list_del(&work->node);
	work->done(rail, work, ok);
}

/* What the closed lanes had in flight ends here. A drain could wait for ever on a broken device. */
void weft_lanes_flush(struct weft_rail *rail)
{
	struct weft_work *work, *next;

	for (struct weft_lane *lane = rail->lanes; lane < rail->lanes + rail->nr_lanes; lane++) {
		list_for_each_entry_safe(work, next, &lane->work, node)
			weft_work_finish(rail, lane, work, false);
	}
}

/* For work requests other than packets. */
u32 weft_lane_room(const struct weft_rail *rail, const struct weft_lane *lane)
{
	u32 taken = lane->posted - lane->completed;

	if (lane == rail->lanes)
		taken += WEFT_PACKET_RESERVE;
	return taken < lane->depth ? lane->depth - taken : 0;
}

/* Whether the least capable driver would take this. */
static bool weft_wr_is_portable(const struct weft_device *device, const struct ib_send_wr *wr)
{
	if (wr->send_flags & ~IB_SEND_SIGNALED)
		return false;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_INV:
	case IB_WR_RDMA_WRITE:
		return wr->num_sge >= 1 && wr->num_sge <= device->send_sge;
	case IB_WR_RDMA_READ:
		/* iWARP places data only through a registration of its own. */
		return wr->num_sge >= 1 && wr->num_sge <= 1 + device->driver->reads_lie &&
		       !device->iwarp;
	case IB_WR_RDMA_READ_WITH_INV:
		return wr->num_sge == 1 && device->iwarp;
	case IB_WR_LOCAL_INV:
		return device->driver->replays_reg;
	case IB_WR_REG_MR:
		return PFN_UP(offset_in_page(reg_wr(wr)->mr->iova) + reg_wr(wr)->mr->length) <=
		       device->key_pages && !(reg_wr(wr)->access & IB_ACCESS_REMOTE_ATOMIC);
	default:
		return false;
	}
}

/* Post a chain, which the caller has room for. If that fails, so does the rail. */
void weft_lane_post(struct weft_rail *rail, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work)
{
	const struct ib_send_wr *bad;
	int err = 0;

	lockdep_assert_held(&rail->link->lock);

	work->count = 0;
	work->error = IB_WC_SUCCESS;
	for (struct ib_send_wr *wr = first; wr; wr = wr->next) {
		work->count++;
		wr->wr_id = (u64)(lane - rail->lanes) << 32 | ++lane->posted;
		if (wr->send_flags & IB_SEND_SIGNALED)
			lane->signalled = lane->posted;
		if (rail->device->strict &&
		    WARN_ONCE(!weft_wr_is_portable(rail->device, wr) ||
			      lane->posted - lane->completed > lane->depth,
			      "weft: opcode %d breaks the strict limits\n", wr->opcode))
			err = -EINVAL;
	}
	work->end = lane->posted;
	work->signalled = lane->signalled == lane->posted;
	list_add_tail(&work->node, &lane->work);

	/* Nothing may follow a chain that was left out: its completion would stand for both. */
	if (err || weft_rail_failed(rail) || weft_rail_trips(rail) ||
	    ib_post_send(lane->qp, first, &bad))
		weft_rail_fail(rail, WEFT_R_QP_ERROR);
}

/*
 * A completion also stands for the unsignalled work before it, but for no other:
 * siw completes a SEND ahead of an earlier READ that still awaits its data.
 */
void weft_lane_complete(struct weft_rail *rail, u64 wr_id)
{
	struct weft_lane *lane = &rail->lanes[upper_32_bits(wr_id)];
	u32 end = lower_32_bits(wr_id);
	struct weft_work *work, *next;

	/* Callbacks can post more, but that comes after @end. */
	list_for_each_entry_safe(work, next, &lane->work, node) {
		if ((s32)(work->end - end) > 0)
			break;
		if (work->end == end || !work->signalled)
			weft_work_finish(rail, lane, work, true);
	}
}

/* Mark the work that has failed, if it would fail on any rail. */
void weft_lane_blame(struct weft_rail *rail, const struct ib_wc *wc)
{
	struct weft_work *work;

	if (wc->wr_id == WEFT_WR_RECEIVE ||
	    (wc->status != IB_WC_REM_ACCESS_ERR && wc->status != IB_WC_LOC_PROT_ERR))
		return;
	list_for_each_entry(work, &rail->lanes[upper_32_bits(wc->wr_id)].work, node) {
		if (work->end - lower_32_bits(wc->wr_id) < work->count)
			work->error = wc->status;
	}
}
