/* SPDX-License-Identifier: MIT */
/* Pre-shared keys. */
#ifndef WEFT_CONNECT_KEY_H
#define WEFT_CONNECT_KEY_H

#include <weft.h>

#pragma GCC visibility push(hidden)

int weft_key_load(struct weft *ctx, const char *path);
int weft_key_check(struct weft *ctx, const struct weft_buf *key);

#pragma GCC visibility pop

#endif /* WEFT_CONNECT_KEY_H */
