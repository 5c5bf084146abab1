/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel endpoints: endpoints that a group uses in place of the process. */
#ifndef WEFT_KERNEL_EP_H
#define WEFT_KERNEL_EP_H

#include "ep/op.h"

/* All of these take the link's lock. */
int weft_kernel_ep_attach(struct weft_kernel_ep *kep, struct weft_context *ctx, u32 handle,
			  struct weft_status *status);
void weft_kernel_ep_detach(struct weft_kernel_ep *kep);
void weft_kernel_ep_leave(struct weft_kernel_ep *kep, u64 finished, const struct weft_status *cause,
			  bool exiting);
bool weft_kernel_ep_query(struct weft_kernel_ep *kep);
void weft_kernel_ep_post(struct weft_kernel_ep *kep, struct weft_op *op);

/* Frame handlers */
int weft_on_leave(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_progress_query(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_progress(struct weft_endpoint *ep, const void *body, u32 len);

#endif
