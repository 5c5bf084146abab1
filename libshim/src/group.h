/* SPDX-License-Identifier: MIT */
#ifndef WEFT_SRC_GROUP_H
#define WEFT_SRC_GROUP_H

#include "internal.h"

struct weft_group {
	struct weft *ctx;
	weft_handle handle;
	unsigned int rank;
	unsigned int size;
};

#endif /* WEFT_SRC_GROUP_H */
