/* SPDX-License-Identifier: MIT */
/* Running one request to completion, which is what every blocking call does. */
#ifndef WEFT_CORE_CALL_H
#define WEFT_CORE_CALL_H

#include "core/context.h"

#pragma GCC visibility push(hidden)

/* Make sure that both rings can take one more request. */
int weft_make_room(struct weft *ctx);
/* Each of these leaves its completion in @ctx->cqe. */
int weft_fail_call(struct weft *ctx);
int weft_call(struct weft *ctx, const struct weft_sqe *request);
int weft_run(struct weft *ctx, struct weft_sqe *sqe, uint64_t *value, uint64_t *len);
int weft_run_for_handle(struct weft *ctx, struct weft_sqe *sqe, weft_handle *handle, uint64_t *len);

#pragma GCC visibility pop

/* The length that a received message had before it was cut to fit */
static inline uint64_t message_len(const struct weft_cqe *cqe)
{
	return cqe->flags & WEFT_CQE_TRUNCATED ? cqe->extra : cqe->len;
}

#endif /* WEFT_CORE_CALL_H */
