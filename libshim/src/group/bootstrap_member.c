// SPDX-License-Identifier: MIT
/* The other ranks' side of the meeting. */
#include <sys/param.h>

#include "connect/connect.h"
#include "core/call.h"
#include "group/bootstrap.h"

#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 200

/* Any answer is put where the table goes, which has room for at least two cards. */
static int receive(struct weft_group *group, weft_handle endpoint, uint64_t deadline)
{
	struct weft_sqe sqe = { .deadline = deadline, .flags = WEFT_SQE_TRUNCATE };

	weft_prep_recv(&sqe, endpoint, weft_ptr(group->cards, group->size * sizeof(*group->cards)));
	return weft_call(group->ctx, &sqe);
}

static int await_answer(struct weft_group *group, weft_handle endpoint, uint64_t deadline)
{
	int err = receive(group, endpoint, deadline);

	if (!err || group->ctx->status.reason != WEFT_R_DEADLINE)
		return err;
	/* Only the host knows who is missing. If it has just hung up, its answer is there. */
	deadline = weft_deadline(GRACE_MS);
	err = meet_send(group->ctx, endpoint, weft_ptr(NULL, 0), 0, deadline);
	return err == -EINTR ? err : receive(group, endpoint, deadline);
}

static int read_answer(struct weft_group *group, const struct weft_cqe *cqe)
{
	struct weft *ctx = group->ctx;
	__le64 body[3];

	if (cqe->tag == ANSWER_TABLE && cqe->len == group->size * sizeof(*group->cards))
		return weft_cards_check(ctx, group->cards, group->size);
	memcpy(body, group->cards, sizeof(body));
	switch (cqe->len == sizeof(body) ? cqe->tag : 0) {
	case ANSWER_MISSING:
		return weft_fail(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING, le64toh(body[0]),
				 le64toh(body[1]), le64toh(body[2]));
	case ANSWER_VERSION:
		return weft_fail_version(ctx, 0, le64toh(body[0]));
	case ANSWER_SIZE:
		return weft_fail_size(ctx, 0, le64toh(body[0]), group->size);
	case ANSWER_TAKEN:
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

static int visit(struct weft_group *group, const struct weft_address *addresses, int count,
		 const struct weft_buf *key, uint64_t deadline)
{
	struct weft_buf card = weft_ptr(&group->card, sizeof(group->card));
	struct weft *ctx = group->ctx;
	weft_handle endpoint = 0;
	int err = weft_connect_any(ctx, addresses, count, key, WEFT_SQE_PRIVATE, deadline,
				   &endpoint);

	if (!err)
		err = meet_send(ctx, endpoint, card, 0, deadline);
	if (!err)
		err = await_answer(group, endpoint, deadline);
	if (!err)
		err = read_answer(group, &ctx->cqe);
	weft_discard(ctx, &endpoint);
	return err;
}

static bool host_may_come(const struct weft_status *status)
{
	return weft_peer_lost(status) || refused_by_other_user(status) ||
	       status->reason == WEFT_R_BACKLOG || status->reason == WEFT_R_DEADLINE;
}

/*
 * Wait for one more completion than can come. Unlike a sleep, which any handler
 * interrupts, this goes on after one with SA_RESTART.
 */
static int pause_until(struct weft *ctx, uint64_t time)
{
	int err = weft_enter(ctx, ring_outstanding(ctx->ring) + 1, time);

	return ctx->status.reason == WEFT_R_DEADLINE ? 0 : err;
}

/* Whether the try that has just failed with @status explains more than the @last. */
static bool says_more(const struct weft_status *status, const struct weft_status *last,
		      uint64_t deadline)
{
	if (!last->error || refused_by_other_user(status))
		return true;
	/* The other user's service may have been the one meant, and have given up first. */
	if (refused_by_other_user(last))
		return false;
	/* Otherwise it does, unless the deadline cut it short. */
	return weft_deadline(0) < deadline;
}

static int fail_no_host(struct weft *ctx, const char *service, const struct weft_status *last)
{
	char why[WEFT_ERROR_SIZE];

	weft_fail_text(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING,
		       "rank 0 did not join the group in time, at the service %s: %s", service,
		       weft_strerror(last, why, sizeof(why)));
	ctx->status.detail[0] = 1;
	return -ETIMEDOUT;
}

int weft_meet_as_guest(struct weft_group *group, const struct weft_address *addresses, int count,
		       const struct weft_buf *key, uint64_t deadline)
{
	struct weft *ctx = group->ctx;
	int pause_ms = FIRST_PAUSE_MS;
	struct weft_status last = {};

	do {
		int err = visit(group, addresses, count, key, deadline);
		uint64_t again = weft_deadline(pause_ms);

		if (!err || !host_may_come(&ctx->status))
			return err;
		if (says_more(&ctx->status, &last, deadline))
			last = ctx->status;
		err = pause_until(ctx, MIN(again, deadline));
		if (err)
			return err;
		pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
	} while (weft_deadline(0) < deadline);
	return fail_no_host(ctx, addresses[0].service, &last);
}
