// SPDX-License-Identifier: MIT
/* Connecting to a host that may have several addresses. */
#include "internal.h"

#define MAX_ADDRESSES 16

/* An equal share of the time left, so that a silent address cannot use it all. */
static uint64_t share_deadline(uint64_t deadline, int shares)
{
	uint64_t now;

	if (!deadline || shares == 1)
		return deadline;
	now = weft_deadline(0);
	return now < deadline ? now + (deadline - now) / shares : deadline;
}

/* Of several failures, report the one that came furthest. */
static int progress(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_ADDRESS:
	case WEFT_R_NO_DEVICE:
		return 0;
	case WEFT_R_UNREACHABLE:
	case WEFT_R_CONNECT_TIMEOUT:
		return (int)status->detail[2];
	default:
		return WEFT_STAGE_SERVICE + 1;
	}
}

int weft_connect(struct weft *ctx, const char *host_service, weft_handle *endpoint)
{
	uint64_t deadline = weft_deadline(ctx->timeout_ms);
	struct weft_address addresses[MAX_ADDRESSES];
	struct weft_status best = {};
	int count;

	count = weft_lookup(ctx, host_service, addresses, MAX_ADDRESSES);
	if (count < 0)
		return count;
	for (int i = 0; i < count; i++) {
		struct weft_sqe sqe = { .deadline = share_deadline(deadline, count - i) };
		struct weft_cqe cqe;
		int err;

		weft_prep_connect(&sqe, &addresses[i]);
		err = weft_call(ctx, &sqe, &cqe);
		if (!err)
			put_result(endpoint, cqe.value);
		if (!err || err == -EINTR)
			return err;
		if (!i || progress(&ctx->status) > progress(&best))
			best = ctx->status;
	}
	return weft_fail_status(ctx, &best);
}
