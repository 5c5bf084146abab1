/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include "region.h"

int weft_buffer_take(struct weft_request *req, u32 rights);
int weft_buffer_check(struct weft_request *req, u32 rights);
void weft_buffer_release(struct weft_buffer *buffer);
struct weft_segment weft_buffer_at(struct weft_buffer *buffer, u64 offset);
int weft_buffer_copy(struct weft_request *req, u64 offset, void *data, size_t len,
		     bool into_buffer, struct weft_status *status);
bool weft_buffer_try_fill(struct weft_request *req, u64 offset, const void *data, size_t len);

#endif
