// SPDX-License-Identifier: GPL-2.0
/* The table of differences between RDMA drivers. */
#include "quirks.h"

/* The last row is for all other drivers. */
static const struct weft_driver weft_drivers[] = {
	/* A shorter ACK timeout lets busy QPs start a storm of retransmits. */
	{ .id = RDMA_DRIVER_RXE, .software = true, .max_inline = 512, .ack_timeout = 18,
	  .replays_reg = true, .needs_read_qps = true, .needs_read_canary = true,
	  .invalidates_any = true, .drop_ends_cm = true },
	{ .id = RDMA_DRIVER_SIW, .software = true, .reads_block_sq = true, .lazy_dereg = true },
	{ .id = RDMA_DRIVER_MLX5, .max_inline = 128 },
	/* A longer page list may get two levels, and REG_MR would post it as one. */
	{ .id = RDMA_DRIVER_IRDMA, .max_mr_pages = 512 },
	/* ocrdma takes an MR's offset from its iova, which weft makes random. */
	{ .id = RDMA_DRIVER_OCRDMA, .unsupported = true },
	{ .id = RDMA_DRIVER_UNKNOWN },
};

const struct weft_driver *weft_driver_find(const struct ib_device *ib)
{
	const struct weft_driver *driver = weft_drivers;

	while (driver->id != ib->ops.driver_id && driver->id != RDMA_DRIVER_UNKNOWN)
		driver++;
	return driver;
}
