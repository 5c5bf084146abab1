// SPDX-License-Identifier: GPL-2.0
/* A link's queue pairs, with what they share, and the accounts of their send queues. */
#include "internal.h"

#define WEFT_FRAME_LANE_DEPTH	256
#define WEFT_BULK_LANE_DEPTH	128
/* Kept for packets: all that the credits allow, and those not signalled yet. */
#define WEFT_PACKET_RESERVE	(WEFT_LINK_CREDITS + WEFT_SIGNAL_EVERY)

/* The longest chain: a work request for each page. */
static_assert(WEFT_PIECE_PAGES <= WEFT_BULK_LANE_DEPTH);

static void weft_async_event(struct ib_event *event, void *context)
{
	switch (event->event) {
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		weft_link_fault(context, WEFT_R_QP_ERROR, event->event);
		break;
	default:
		break;
	}
}

/* The first lane's address has chosen the device. */
static int weft_lanes_init(struct weft_link *link, struct ib_device *ib)
{
	struct ib_cq_init_attr attr = {
		.cqe = WEFT_LINK_CREDITS + WEFT_FRAME_LANE_DEPTH +
		       (link->nr_lanes - 1) * WEFT_BULK_LANE_DEPTH,
		.comp_vector = get_random_u32() % max(ib->num_comp_vectors, 1),
	};
	struct ib_pd *pd;
	struct ib_cq *cq;

	/* Under the list's lock, so that a removal either finds us or refuses us. */
	mutex_lock(&weft_links_lock);
	link->device = weft_device_get(ib);
	mutex_unlock(&weft_links_lock);
	if (!link->device)
		return -ENODEV;

	pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;
	cq = ib_create_cq(ib, weft_cq_event, weft_async_event, link, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	WRITE_ONCE(link->fired, false);
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

static int weft_lane_create_qp(struct weft_link *link, struct weft_lane *lane)
{
	const struct weft_device *device = link->device;
	bool frames = lane == link->lanes;
	struct ib_qp_init_attr attr = {
		.event_handler	= weft_async_event,
		.qp_context	= link,
		.send_cq	= link->cq,
		.recv_cq	= link->cq,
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
	err = rdma_create_qp(lane->id, link->pd, &attr);
	if (err)
		return err;
	lane->qp = lane->id->qp;
	return frames ? weft_packets_init(link) : 0;
}

/* Give the lane's rdma_cm id a queue pair. Failing to is the end of the link. */
int weft_lane_open(struct weft_link *link, struct weft_lane *lane)
{
	struct weft_status status;
	int err = 0;

	if (lane == link->lanes)
		err = weft_lanes_init(link, lane->id->device);
	if (!err)
		err = weft_lane_create_qp(link, lane);
	if (err) {
		weft_fail_errno(&status, err);
		weft_link_fail_with(link, &status);
	}
	return err;
}

/* After this no event comes for the link, and the device uses none of its memory. */
void weft_lanes_close(struct weft_link *link)
{
	struct weft_lane *lane;

	for (lane = link->lanes; lane < link->lanes + WEFT_MAX_LANES && lane->id; lane++) {
		if (lane->qp)
			rdma_disconnect(lane->id);
		rdma_destroy_id(lane->id);
		if (lane->qp)
			ib_destroy_qp(lane->qp);
		lane->id = NULL;
		lane->qp = NULL;
	}
	if (link->cq)
		ib_destroy_cq(link->cq);
	link->cq = NULL;
}

static void weft_work_finish(struct weft_link *link, struct weft_lane *lane, struct weft_work *work,
			     bool ok)
{
	lane->completed += work->count;
	list_del(&work->node);
	work->done(link, work, ok);
}

/* Fail what the closed lanes had in flight, and let go of the device. */
void weft_lanes_free(struct weft_link *link)
{
	struct weft_device *device = link->device;
	struct weft_work *work, *next;

	if (!device)
		return;
	mutex_lock(&link->lock);
	for (struct weft_lane *lane = link->lanes; lane < link->lanes + WEFT_MAX_LANES; lane++) {
		list_for_each_entry_safe(work, next, &lane->work, node)
			weft_work_finish(link, lane, work, false);
	}
	weft_pieces_confirm(link, false);
	weft_keys_free(link);
	weft_packets_free(link);
	mutex_unlock(&link->lock);

	if (link->pd)
		ib_dealloc_pd(link->pd);
	link->pd = NULL;
	mutex_lock(&weft_links_lock);
	link->device = NULL;
	mutex_unlock(&weft_links_lock);
	weft_device_put(device);
}

/* For work requests other than packets. */
u32 weft_lane_room(const struct weft_link *link, const struct weft_lane *lane)
{
	u32 taken = lane->posted - lane->completed;

	if (lane == link->lanes)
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
		return wr->num_sge == 1 && !device->iwarp;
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

/* Post a chain, which the caller has room for. If that fails, so does the link. */
void weft_lane_post(struct weft_link *link, struct weft_lane *lane, struct ib_send_wr *first,
		    struct weft_work *work)
{
	const struct ib_send_wr *bad;
	int err = 0;

	lockdep_assert_held(&link->lock);

	work->count = 0;
	for (struct ib_send_wr *wr = first; wr; wr = wr->next) {
		work->count++;
		wr->wr_id = (u64)(lane - link->lanes) << 32 | ++lane->posted;
		if (wr->send_flags & IB_SEND_SIGNALED)
			lane->signalled = lane->posted;
		if (link->device->strict &&
		    WARN_ONCE(!weft_wr_is_portable(link->device, wr) ||
			      lane->posted - lane->completed > lane->depth,
			      "weft: opcode %d breaks the strict limits\n", wr->opcode))
			err = -EINVAL;
	}
	work->end = lane->posted;
	work->signalled = lane->signalled == lane->posted;
	list_add_tail(&work->node, &lane->work);

	if (err || ib_post_send(lane->qp, first, &bad))
		weft_link_fail(link, WEFT_R_QP_ERROR, IB_EVENT_QP_FATAL);
}

/*
 * A completion also stands for the unsignalled work before it, but for no other:
 * siw completes a SEND ahead of an earlier READ that still awaits its data.
 */
void weft_lane_complete(struct weft_link *link, u64 wr_id)
{
	struct weft_lane *lane = &link->lanes[upper_32_bits(wr_id)];
	u32 end = lower_32_bits(wr_id);
	struct weft_work *work, *next;

	/* Callbacks can post more, but that comes after @end. */
	list_for_each_entry_safe(work, next, &lane->work, node) {
		if ((s32)(work->end - end) > 0)
			break;
		if (work->end == end || !work->signalled)
			weft_work_finish(link, lane, work, true);
	}
}
