/* SPDX-License-Identifier: GPL-2.0 */
/* Taking, checking and copying a request's local buffer. */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include "region.h"

int weft_iov_take(struct weft_request *req, const struct weft_buf *buf, u32 rights,
		  struct weft_iov *iov);
int weft_iovs_check(struct weft_request *req, const struct weft_iov *iov, u32 count,
		    u32 rights);
int weft_range_copy_user(struct weft_context *ctx, const struct weft_range *range, u64 addr,
			 bool into_user, struct weft_status *status);

int weft_buffer_take(struct weft_request *req, u32 rights);
void weft_buffer_release(struct weft_buffer *buffer);
struct weft_iov weft_buffer_at(struct weft_buffer *buffer, u64 offset);
int weft_buffer_copy(struct weft_request *req, u64 offset, void *data, size_t len,
		     bool into_buffer, struct weft_status *status);
bool weft_buffer_try_read(struct weft_request *req, u64 offset, void *data, size_t len);
bool weft_buffer_try_fill(struct weft_request *req, u64 offset, const void *data, size_t len);

static inline int weft_buffer_check(struct weft_request *req, u32 rights)
{
	const struct weft_buffer *buffer = &req->buffer;

	if (!buffer->plain)
		return 0;
	return weft_iovs_check(req, buffer->iovs, buffer->count, rights);
}

#endif
