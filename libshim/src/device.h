/* SPDX-License-Identifier: MIT */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <stdbool.h>
#include <weft.h>

#define WEFT_WISH_FORMS "a device's name, any, cpu:N, cuda:N or an address like pci:0000:3b:00.0"

enum wish_kind {
	WISH_ANY,
	WISH_NAME,
	WISH_CPU,
	WISH_GPU,
	WISH_PCI,
};

/* What &weft_options.device asks for */
struct wish {
	enum wish_kind kind;
	unsigned int number; /* of the CPU or the GPU */
	char text[WEFT_NAME_SIZE]; /* in its one proper spelling */
};

#pragma GCC visibility push(hidden)

/* context.c: what the module knows of a port. -ENOENT past the last. */
int weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info);

/* wish.c */
bool weft_parse_wish(const char *text, struct wish *wish);
bool weft_wants_device(const struct weft_options *options);

/* device.c: @root is where sysfs is mounted. */
const char *weft_protocol_name(unsigned int protocol);
int weft_choose_port_in(struct weft *ctx, const char *root, const char *device,
			unsigned int protocol, struct weft_port *port);

#pragma GCC visibility pop

#endif /* WEFT_DEVICE_H */
