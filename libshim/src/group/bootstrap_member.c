// SPDX-License-Identifier: MIT
/* The bootstrap, as every rank but the root runs it. */
#include <sys/param.h>

#include "connect/connect.h"
#include "core/call.h"
#include "group/bootstrap.h"

#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 200

/* Every reply is received into the table, which has room for at least two rank addresses. */
static int receive(struct weft_group *group, weft_handle endpoint, uint64_t deadline)
{
	struct weft_sqe sqe = { .deadline = deadline, .flags = WEFT_SQE_TRUNCATE };

	weft_prep_recv(&sqe, endpoint, weft_ptr(group->addrs, group->size * sizeof(*group->addrs)));
	return weft_call(group->ctx, &sqe);
}

static int await_reply(struct weft_group *group, weft_handle endpoint, uint64_t deadline)
{
	int err = receive(group, endpoint, deadline);

	if (!err || group->ctx->status.reason != WEFT_R_DEADLINE)
		return err;
	/* Ask the root who is missing. If it has just closed, its reply has already arrived. */
	deadline = weft_deadline(GRACE_MS);
	err = bootstrap_send(group->ctx, endpoint, weft_ptr(NULL, 0), 0, deadline);
	return err == -EINTR ? err : receive(group, endpoint, deadline);
}

static int read_reply(struct weft_group *group, const struct weft_cqe *cqe)
{
	struct weft *ctx = group->ctx;
	__le64 body[3];

	if (cqe->tag == REPLY_TABLE && cqe->len == group->size * sizeof(*group->addrs))
		return weft_rank_addrs_check(ctx, group->addrs, group->size);
	memcpy(body, group->addrs, sizeof(body));
	switch (cqe->len == sizeof(body) ? cqe->tag : 0) {
	case REPLY_MISSING:
		return weft_fail(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING, le64toh(body[0]),
				 le64toh(body[1]), le64toh(body[2]));
	case REPLY_VERSION:
		return weft_fail_version(ctx, 0, le64toh(body[0]));
	case REPLY_SIZE:
		return weft_fail_size(ctx, 0, le64toh(body[0]), group->size);
	case REPLY_TAKEN:
		return weft_fail_text(ctx, -EADDRINUSE, WEFT_R_SERVICE_IN_USE,
				      "another process has already joined as rank %u "
				      "(give each rank once, and each job a service of its own)",
				      group->rank);
	default:
		return weft_fail_text(ctx, -EPROTO, WEFT_R_PROTOCOL,
				      "what listens on that service is not rank 0 of a group "
				      "(choose another service)");
	}
}

static int try_root(struct weft_group *group, const struct weft_address *addresses, int count,
		    const struct weft_buf *key, uint64_t deadline)
{
	struct weft_buf addr = weft_ptr(&group->addr, sizeof(group->addr));
	struct weft *ctx = group->ctx;
	weft_handle endpoint = 0;
	int err = weft_connect_any(ctx, addresses, count, key, WEFT_SQE_PRIVATE, deadline,
				   &endpoint);

	if (!err)
		err = bootstrap_send(ctx, endpoint, addr, 0, deadline);
	if (!err)
		err = await_reply(group, endpoint, deadline);
	if (!err)
		err = read_reply(group, &ctx->cqe);
	weft_close_quietly(ctx, &endpoint);
	return err;
}

static bool worth_retrying(const struct weft_status *status)
{
	return weft_peer_lost(status) || refused_by_other_user(status) ||
	       status->reason == WEFT_R_BACKLOG || status->reason == WEFT_R_DEADLINE;
}

/*
 * Sleep by waiting for one more completion than can come. Unlike nanosleep(), this
 * continues after a signal handler that has SA_RESTART.
 */
static int pause_until(struct weft *ctx, uint64_t time)
{
	int err = weft_enter(ctx, ring_outstanding(ctx->ring) + 1, time);

	return ctx->status.reason == WEFT_R_DEADLINE ? 0 : err;
}

/* Whether the failure in @status is a better one to report than @last. */
static bool is_more_informative(const struct weft_status *status, const struct weft_status *last,
				uint64_t deadline)
{
	if (!last->error || refused_by_other_user(status))
		return true;
	/* Keep that refusal: the other user's service may have been the root, and be gone now. */
	if (refused_by_other_user(last))
		return false;
	/* Otherwise prefer the newer failure, unless the deadline cut that try short. */
	return weft_deadline(0) < deadline;
}

static int fail_no_root(struct weft *ctx, const char *service, const struct weft_status *last)
{
	char why[WEFT_ERROR_SIZE];

	weft_fail_text(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING,
		       "rank 0 did not join the group in time, at the service %s: %s", service,
		       weft_strerror(last, why, sizeof(why)));
	ctx->status.detail[0] = 1;
	return -ETIMEDOUT;
}

int weft_bootstrap_member(struct weft_group *group, const struct weft_address *addresses, int count,
			  const struct weft_buf *key, uint64_t deadline)
{
	struct weft *ctx = group->ctx;
	int pause_ms = FIRST_PAUSE_MS;
	struct weft_status last = {};

	do {
		int err = try_root(group, addresses, count, key, deadline);
		uint64_t again = weft_deadline(pause_ms);

		if (!err || !worth_retrying(&ctx->status))
			return err;
		if (is_more_informative(&ctx->status, &last, deadline))
			last = ctx->status;
		err = pause_until(ctx, MIN(again, deadline));
		if (err)
			return err;
		pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
	} while (weft_deadline(0) < deadline);
	return fail_no_root(ctx, addresses[0].service, &last);
}
