/* SPDX-License-Identifier: GPL-2.0 */
/* Tenants: how the layer above uses an endpoint, in place of the process. */
#ifndef WEFT_TENANT_H
#define WEFT_TENANT_H

#include "ops.h"

struct weft_tenant;

/* These run under the link's lock, and no more once the tenant has left. */
struct weft_tenant_type {
	/* The endpoint has ended. Without a farewell, @finished is zero. */
	void (*ended)(struct weft_tenant *tenant, u64 finished, const struct weft_status *cause);
	/* What to answer when the peer calls the roll, and what the peer has answered. */
	u64 (*progress)(struct weft_tenant *tenant);
	void (*heard)(struct weft_tenant *tenant, u64 progress);
};

struct weft_tenant {
	const struct weft_tenant_type *type;
	struct weft_object *endpoint;		/* which it holds */
	struct weft_link *link;
};

/* All of these take the link's lock. */
int weft_tenant_enter(struct weft_tenant *tenant, struct weft_context *ctx, u32 handle,
		      struct weft_status *status);
void weft_tenant_back_out(struct weft_tenant *tenant);
void weft_tenant_leave(struct weft_tenant *tenant, u64 finished, const struct weft_status *cause,
		       bool exiting);
bool weft_tenant_ask(struct weft_tenant *tenant);
void weft_tenant_post(struct weft_tenant *tenant, struct weft_op *op);

#endif
