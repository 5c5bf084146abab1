/* SPDX-License-Identifier: MIT */
/* The device spec: the text, such as "mlx5_0" or "cuda:1", that chooses a device. */
#ifndef WEFT_DEVICE_SPEC_H
#define WEFT_DEVICE_SPEC_H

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

bool weft_parse_wish(const char *text, struct wish *wish);
bool weft_wants_device(const struct weft_options *options);

#pragma GCC visibility pop

#endif /* WEFT_DEVICE_SPEC_H */
