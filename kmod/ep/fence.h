/* SPDX-License-Identifier: GPL-2.0 */
/* Fences: requests that wait for all earlier ordered requests on their endpoint. */
#ifndef WEFT_EP_FENCE_H
#define WEFT_EP_FENCE_H

#include "op.h"

u32 weft_fence_endpoint(struct weft_object *target);
void weft_fence_scan(struct weft_context *ctx);
bool weft_fence_fails(struct weft_op *op);
bool weft_fence_hold(struct weft_op *op);
void weft_fence_withdraw(struct weft_op *op);
void weft_fence_release(struct weft_op *done);

static inline void weft_fence_pass(struct weft_op *op)
{
	op->started = true;
	op->ep->ordered++;
}

#endif
