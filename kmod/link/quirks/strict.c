// SPDX-License-Identifier: GPL-2.0
/* The "strict" parameter, for tests: it holds a software device to what all hardware can do. */
#include "quirks.h"

/* No more than the least that any driver offers to a kernel QP. */
#define WEFT_STRICT_SGE		2U
#define WEFT_STRICT_MR_PAGES	128U
#define WEFT_STRICT_READ_DEPTH	4

void weft_strict_set_limits(struct weft_device *device)
{
	device->send_sge = min(device->send_sge, WEFT_STRICT_SGE);
	device->read_sge = 1;
	device->max_inline = 0;
	device->mr_pages = min(device->mr_pages, WEFT_STRICT_MR_PAGES);
	device->read_depth = min_t(u8, device->read_depth, WEFT_STRICT_READ_DEPTH);
}

/* Whether the least capable driver would accept @wr. */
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
		/* iWARP places READ data only through an MR. */
		return wr->num_sge >= 1 && wr->num_sge <= 1 + device->driver->needs_read_canary &&
		       !device->iwarp;
	case IB_WR_RDMA_READ_WITH_INV:
		return wr->num_sge == 1 && device->iwarp;
	case IB_WR_LOCAL_INV:
		return device->driver->replays_reg;
	case IB_WR_REG_MR:
		return PFN_UP(offset_in_page(reg_wr(wr)->mr->iova) + reg_wr(wr)->mr->length) <=
		       device->mr_pages && !(reg_wr(wr)->access & IB_ACCESS_REMOTE_ATOMIC);
	default:
		return false;
	}
}

/* @wr is already counted as posted. */
bool weft_strict_refuses(const struct weft_device *device, const struct weft_qp *qp,
			 const struct ib_send_wr *wr)
{
	return WARN_ONCE(!weft_wr_is_portable(device, wr) ||
			 qp->posted - qp->completed > qp->depth,
			 "weft: opcode %d breaks the strict limits\n", wr->opcode);
}
