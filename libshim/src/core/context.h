/* SPDX-License-Identifier: MIT */
/* The context: an open /dev/weft, its rings, and its last failure. */
#ifndef WEFT_CORE_CONTEXT_H
#define WEFT_CORE_CONTEXT_H

#include <stdbool.h>
#include <string.h>
#include <weft.h>

#include "core/ring.h"
#include "error/error.h"
#include "util/macros.h"

#define WEFT_DEVICE_PATH "/dev/weft"

struct weft {
	struct ring *ring;
	struct weft_pool *pool;
	int fd;
	bool polled; /* opened with WEFT_SETUP_POLL */
	uint8_t priority; /* of blocking calls */
	int timeout_ms;
	int connect_timeout_ms; /* none unless positive */
	uint32_t calls; /* numbers the requests of blocking calls */
	struct weft_cqe cqe; /* of the last blocking call */
	struct weft_status status;
	char text[WEFT_ERROR_SIZE]; /* explains @status; empty until someone asks */
};

#pragma GCC visibility push(hidden)

int weft_ioctl(struct weft *ctx, unsigned long request, struct weft_arg *arg);

#pragma GCC visibility pop

/* Call this before using the rings: a forked child does not have them. */
static inline int weft_check_owner(struct weft *ctx)
{
	if (__builtin_expect(!!ctx->ring->shared, 1))
		return 0;
	weft_fail(ctx, -EPERM, WEFT_R_NOT_OWNER, 0, 0, 0);
	return -EPERM;
}

/*
 * Copy a result to @to, unless that is NULL. The first 32 bits of @to give its size. If it
 * is longer than @size, the rest is zeroed.
 */
static inline int weft_copy_sized(struct weft *ctx, void *to, const void *from, size_t size)
{
	uint32_t room;

	if (!to)
		return 0;
	memcpy(&room, to, sizeof(room));
	if (room < size)
		return weft_fail(ctx, -EINVAL, WEFT_R_ARG_SIZE, room, size, 0);
	memset(to, 0, room);
	memcpy(to, from, size);
	memcpy(to, &room, sizeof(room));
	return 0;
}

#endif /* WEFT_CORE_CONTEXT_H */
