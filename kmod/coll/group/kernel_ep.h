/* SPDX-License-Identifier: GPL-2.0 */
/* Tenants: how the layer above uses an endpoint, in place of the process. */
#ifndef WEFT_TENANT_H
#define WEFT_TENANT_H

#include "ep/op.h"

/* All of these take the link's lock. */
int weft_tenant_enter(struct weft_tenant *tenant, struct weft_context *ctx, u32 handle,
		      struct weft_status *status);
void weft_tenant_back_out(struct weft_tenant *tenant);
void weft_tenant_leave(struct weft_tenant *tenant, u64 finished, const struct weft_status *cause,
		       bool exiting);
bool weft_tenant_ask(struct weft_tenant *tenant);
void weft_tenant_post(struct weft_tenant *tenant, struct weft_op *op);

/* Frame handlers */
int weft_on_farewell(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_roll(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_present(struct weft_endpoint *ep, const void *body, u32 len);

#endif
