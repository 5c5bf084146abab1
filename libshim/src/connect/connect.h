/* SPDX-License-Identifier: MIT */
/* Listening and connecting, with the options that the group bootstrap needs. */
#ifndef WEFT_CONNECT_CONNECT_H
#define WEFT_CONNECT_CONNECT_H

#include <stdbool.h>
#include <weft.h>

#pragma GCC visibility push(hidden)

/* Fill in @cmd and run it. In both calls, a NULL @key means the context's key, if any. */
int weft_listen_with(struct weft *ctx, struct weft_listen_arg *cmd, const char *service,
		     const struct weft_buf *key, weft_handle *listener);
int weft_connect_any(struct weft *ctx, const struct weft_address *addresses, int count,
		     const struct weft_buf *key, unsigned int flags, uint64_t deadline,
		     weft_handle *endpoint);

#pragma GCC visibility pop

/* Whether another user's service refused a connect. The caller's own may yet appear. */
static inline bool refused_by_other_user(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_OTHER_USER:
	case WEFT_R_KEY_NEEDED:
	case WEFT_R_WRONG_KEY:
	case WEFT_R_KEY_UNPROVEN:
		return status->detail[2] & WEFT_OWNER_OTHER;
	default:
		return false;
	}
}

#endif /* WEFT_CONNECT_CONNECT_H */
