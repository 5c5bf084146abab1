/* SPDX-License-Identifier: MIT */
#ifndef WEFT_POOL_POOL_H
#define WEFT_POOL_POOL_H

#include "core/context.h"

#pragma GCC visibility push(hidden)

/* What an empty list of classes stands for */
extern const struct weft_pool_class weft_pool_defaults[WEFT_POOL_CLASSES];

/* What is wrong with @options, or NULL. */
const char *weft_pool_check(const struct weft_pool_options *options);

/* Call this after the rings are mapped. */
int weft_pool_open(struct weft *ctx, const struct weft_pool_options *options);
/* Call this before the rings are unmapped, even if the context was only partly opened. */
void weft_pool_exit(struct weft *ctx);

/* After a failure to pin: give back an idle slab. True if another try may succeed. */
bool weft_pool_make_room(struct weft *ctx);
/* After pinning: give back idle slabs until plain pointers have their reserve. */
void weft_pool_leave_room(struct weft *ctx);

/* core/context.c: weft_register(), without weft_pool_make_room() and weft_pool_leave_room() */
int weft_pin(struct weft *ctx, void *addr, size_t len, unsigned int rights, weft_handle *region);

#pragma GCC visibility pop

#endif /* WEFT_POOL_POOL_H */
