/* SPDX-License-Identifier: GPL-2.0 */
/* Credit-based flow control between two endpoints. Called under the link's lock, except _init(). */
#ifndef WEFT_EP_CREDIT_H
#define WEFT_EP_CREDIT_H

#include "endpoint.h"

enum weft_xmit weft_credit_spend(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
bool weft_credit_take(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
void weft_credit_return(struct weft_endpoint *ep, enum weft_credit kind, u32 cost);
int weft_on_credit(struct weft_endpoint *ep, const void *body, u32 len);
void weft_credit_stored(struct weft_endpoint *ep, bool overdrawn);
void weft_credit_release(struct weft_endpoint *ep);
void weft_credits_init(struct weft_endpoint *ep);

static inline u32 weft_eager_cost(u32 len)
{
	return WEFT_MESSAGE_COST + len;
}

#endif
