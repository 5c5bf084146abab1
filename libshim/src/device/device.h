/* SPDX-License-Identifier: MIT */
#ifndef WEFT_DEVICE_DEVICE_H
#define WEFT_DEVICE_DEVICE_H

#include <weft.h>

#pragma GCC visibility push(hidden)

/* core/context.c: what the module knows of a port. -ENOENT past the last. */
int weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info);

/* device.c: @root is where sysfs is mounted. */
const char *weft_protocol_name(unsigned int protocol);
int weft_choose_port_in(struct weft *ctx, const char *root, const char *device,
			unsigned int protocol, struct weft_port *port);

#pragma GCC visibility pop

#endif /* WEFT_DEVICE_DEVICE_H */
