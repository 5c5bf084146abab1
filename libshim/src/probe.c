// SPDX-License-Identifier: MIT
/* Whether weft can be used on this node, and if not, what to do. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static int explain_open(struct weft *ctx, int err)
{
	switch (err) {
	case -ENOENT:
	case -ENODEV:
	case -ENXIO:
		return weft_fail_text(ctx, -ENOENT, WEFT_OK,
				      "the weft module is not loaded, or %s is missing "
				      "(load it with modprobe weft)",
				      WEFT_DEVICE_PATH);
	case -EACCES:
	case -EPERM:
		return weft_fail_text(ctx, -EACCES, WEFT_OK,
				      "no permission to open %s "
				      "(ask for read and write access to it)",
				      WEFT_DEVICE_PATH);
	default:
		return weft_fail_text(ctx, err, WEFT_OK, "cannot open %s: %s", WEFT_DEVICE_PATH,
				      strerror(-err));
	}
}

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
		return weft_fail(ctx, -ENODEV, WEFT_R_NO_DEVICE, 0, 0, 0);
	return weft_fail_text(ctx, -ENETDOWN, WEFT_OK,
			      "no RDMA port is up: port %u of %s is down (check the cable and "
			      "the subnet manager, or run ip link set IFACE up)",
			      device.port, device.name);
}

int weft_probe(char *why, size_t size)
{
	/* Queries need no rings. */
	struct weft ctx = { .fd = open(WEFT_DEVICE_PATH, O_RDWR | O_CLOEXEC) };
	int err;

	if (ctx.fd < 0) {
		err = explain_open(&ctx, -errno);
	} else {
		err = find_active_port(&ctx);
		close(ctx.fd);
	}
	if (why)
		snprintf(why, size, "%s", err ? weft_error(&ctx) : "");
	return err;
}
