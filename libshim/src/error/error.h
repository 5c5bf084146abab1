/* SPDX-License-Identifier: MIT */
/* Recording the last failure of a context, for weft_error() and weft_last_status(). */
#ifndef WEFT_ERROR_ERROR_H
#define WEFT_ERROR_ERROR_H

#include <errno.h>
#include <weft.h>

#define RANKS_NAMED 8 /* the most ranks that a status lists */

#pragma GCC visibility push(hidden)

/* Each records a failure and returns its negative errno. */
int weft_fail_status(struct weft *ctx, const struct weft_status *status);
int weft_fail(struct weft *ctx, int error, enum weft_reason reason, uint64_t detail0,
	      uint64_t detail1, uint64_t detail2);
int weft_fail_text(struct weft *ctx, int error, enum weft_reason reason, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
/* Restore the failure in @before, a copy of the context, so that cleaning up does not hide it. */
void weft_restore_failure(struct weft *ctx, const struct weft *before);

#pragma GCC visibility pop

#endif /* WEFT_ERROR_ERROR_H */
