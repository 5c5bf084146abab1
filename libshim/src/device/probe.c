// SPDX-License-Identifier: MIT
/* Whether weft can be used on this node, and if not, what to do. */
#include "config/config.h"
#include "core/context.h"
#include "device/device.h"

static int find_active_port(struct weft *ctx)
{
	struct weft_device_arg device;
	unsigned int index;
	int err;

	for (index = 0; !(err = weft_query_device(ctx, index, &device)); index++)
		if (device.state & WEFT_DEVICE_ACTIVE)
			return 0;
	if (err != -ENOENT)
		return err;
	if (!index)
		return weft_fail_text(ctx, -ENODEV, WEFT_R_NO_DEVICE,
				      "there is no usable RDMA device: the same-node path works "
				      "without one (to reach other nodes, run weft setup IFACE)");
	return weft_fail_text(ctx, -ENETDOWN, WEFT_OK,
			      "no RDMA port is up: port %u of %s is down (check the cable and "
			      "the subnet manager, or run ip link set IFACE up)",
			      device.port, device.name);
}

/* Open a whole context, so that anything that would stop weft_open() is found here too. */
int weft_probe(char *why, size_t size)
{
	struct weft *ctx;
	int err = weft_open_why(&ctx, NULL, why, size);

	if (err)
		return err;
	err = find_active_port(ctx);
	if (err)
		weft_copy_why(why, size, weft_error(ctx), err);
	weft_exit(ctx);
	return err;
}
