/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two rings that a context shares with its process.
 *
 * Each side stores its own indices with release and loads the other's with
 * acquire. That orders an entry's contents before the tail that publishes it,
 * and the reading of an entry before the head that frees it.
 *
 * The process can write anything to the rings at any time. So the kernel keeps
 * its indices private, publishes only copies, and reads each request exactly once.
 */
#ifndef WEFT_RING_H
#define WEFT_RING_H

#include "base/request.h"

u32 weft_ring_unread(struct weft_context *ctx);
int weft_ring_check_room(struct weft_context *ctx, struct weft_status *status);
void weft_request_complete(struct weft_request *req);

/* Under cq_lock. */
static inline void weft_request_forget_deadline(struct weft_request *req)
{
	if (!RB_EMPTY_NODE(&req->deadline.node))
		timerqueue_del(&req->ctx->deadlines, &req->deadline);
}

#endif
