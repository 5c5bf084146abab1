/* SPDX-License-Identifier: MIT */
/* The device spec: the text, such as "mlx5_0" or "cuda:1", that chooses a device. */
#ifndef WEFT_DEVICE_SPEC_H
#define WEFT_DEVICE_SPEC_H

#include <stdbool.h>
#include <weft.h>

#define WEFT_DEVICE_SPEC_FORMS \
	"a device's name, any, cpu:N, cuda:N or an address like pci:0000:3b:00.0"

enum device_spec_kind {
	SPEC_ANY,
	SPEC_NAME,
	SPEC_CPU,
	SPEC_GPU,
	SPEC_PCI,
};

/* What &weft_options.device asks for */
struct device_spec {
	enum device_spec_kind kind;
	unsigned int number; /* of the CPU or the GPU */
	char text[WEFT_NAME_SIZE]; /* in canonical form */
};

#pragma GCC visibility push(hidden)

bool weft_parse_device_spec(const char *text, struct device_spec *spec);
bool weft_wants_device(const struct weft_options *options);

#pragma GCC visibility pop

#endif /* WEFT_DEVICE_SPEC_H */
