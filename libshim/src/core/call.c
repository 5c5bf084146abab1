// SPDX-License-Identifier: MIT
/* Submitting one request, waiting for its completion, and cancelling it after a signal. */
#include "core/call.h"
#include "core/context.h"

int weft_make_room(struct weft *ctx)
{
	struct ring *ring = ctx->ring;
	int room = weft_room(ctx);

	/* The completion ring is full. Only the caller can empty it, so do not wait. */
	if (room < 0)
		return room;
	return ring_prepared(ring) == ring->sq_entries ? weft_enter(ctx, 0, 0) : 0;
}

/* Move @index on to the completion with @user_data, waiting until there is one. */
static int find_completion(struct weft *ctx, uint64_t user_data, uint32_t *index)
{
	const struct ring *ring = ctx->ring;
	int err;

	do {
		err = weft_enter(ctx, *index - ring->cq_head + 1, 0);
		for (uint32_t tail = ring_cq_tail(ring); *index != tail; ++*index)
			if (ring_cqe(ring, *index)->user_data == user_data)
				return 0;
	} while (!err);
	return err;
}

/* The kernel may still use the caller's buffer, so further signals do not end this wait. */
static int cancel_and_find(struct weft *ctx, uint64_t user_data, uint32_t *index)
{
	int err;

	do {
		weft_cancel(ctx, user_data);
		err = find_completion(ctx, user_data, index);
	} while (err == -EINTR);
	return err;
}

/* The wait has failed with @err. Returns zero if there is a completion at @index after all. */
static int abandon(struct weft *ctx, uint64_t user_data, uint32_t *index, int err)
{
	struct weft_status cause = ctx->status, *status;
	struct ring *ring = ctx->ring;

	/*
	 * Our entry is the last, so if any is unsubmitted, ours is. Take it back, unless a
	 * polling thread may start it.
	 */
	if (!ctx->polled && ring_prepared(ring)) {
		ring->sq_tail--;
		ring_publish(ring);
		return err;
	}
	err = cancel_and_find(ctx, user_data, index);
	if (err)
		return err;
	status = &ring_cqe(ring, *index)->status;
	if (status->error) {
		cause.outcome = status->outcome;
		*status = cause;
	}
	return 0;
}

/* The call failed without a completion. Make one up from the failure just recorded. */
int weft_fail_call(struct weft *ctx)
{
	ctx->cqe = (struct weft_cqe){ .status = ctx->status };
	return ctx->status.error;
}

int weft_call(struct weft *ctx, const struct weft_sqe *request)
{
	uint64_t user_data = WEFT_USER_DATA_RESERVED | ctx->calls++;
	struct ring *ring = ctx->ring;
	struct weft_sqe *sqe;
	uint32_t index;
	int err;

	if (weft_make_room(ctx))
		return weft_fail_call(ctx);
	sqe = ring_sqe(ring, ring->sq_tail++);
	*sqe = *request;
	sqe->user_data = user_data;

	index = ring_cq_tail(ring);
	err = find_completion(ctx, user_data, &index);
	if (err)
		err = abandon(ctx, user_data, &index, err);
	if (err)
		return weft_fail_call(ctx);
	ctx->cqe = *ring_cqe(ring, index);
	ring_remove(ring, &index, 1);
	return ctx->cqe.status.error ? weft_fail_status(ctx, &ctx->cqe.status) : 0;
}

/* Run @sqe with the context's timeout and priority, and pass on its @value and @len. */
int weft_run(struct weft *ctx, struct weft_sqe *sqe, uint64_t *value, uint64_t *len)
{
	int err;

	sqe->deadline = weft_deadline(ctx->timeout_ms);
	sqe->priority = ctx->priority;
	err = weft_call(ctx, sqe);
	if (err)
		return err;
	put_result(value, ctx->cqe.value);
	put_result(len, ctx->cqe.len);
	return 0;
}

int weft_run_for_handle(struct weft *ctx, struct weft_sqe *sqe, weft_handle *handle, uint64_t *len)
{
	int err = weft_run(ctx, sqe, NULL, len);

	if (!err)
		put_result(handle, ctx->cqe.value);
	return err;
}

const struct weft_cqe *weft_last_cqe(const struct weft *ctx)
{
	return &ctx->cqe;
}
