/* SPDX-License-Identifier: GPL-2.0 */
/* The entry points of groups and collectives, for dev/. */
#ifndef WEFT_COLL_H
#define WEFT_COLL_H

#include "base/request.h"

int weft_group_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_group_state_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_collective_issue(struct weft_request *req);
void weft_collective_cancel(struct weft_request *req, u16 reason);

#endif
