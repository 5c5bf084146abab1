// SPDX-License-Identifier: MIT
/* Submitting requests, and taking completions in the order they come. */
#include <time.h>

#include "core/context.h"

uint64_t weft_deadline(int timeout_ms)
{
	struct timespec now;

	if (timeout_ms < 0)
		return 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec + timeout_ms * NSEC_PER_MSEC;
}

int weft_fail_ring_full(struct weft *ctx, uint32_t entries)
{
	uint32_t unread = ring_unread(ctx->ring);

	return weft_fail(ctx, -EBUSY, WEFT_R_RING_FULL, entries,
			 ring_outstanding(ctx->ring) - unread, unread);
}

int weft_enter(struct weft *ctx, uint32_t min_complete, uint64_t deadline)
{
	struct weft_enter_arg cmd = {
		.arg.size = sizeof(cmd),
		.min_complete = min_complete,
		.deadline = deadline,
	};

	ring_publish(ctx->ring);
	return weft_ioctl(ctx, WEFT_IOC_ENTER, &cmd.arg);
}

struct weft_sqe *weft_get_sqe(struct weft *ctx)
{
	struct ring *ring = ctx->ring;
	struct weft_sqe *sqe;

	if (weft_check_owner(ctx))
		return NULL;
	if (ring_prepared(ring) == ring->sq_entries) {
		weft_fail_ring_full(ctx, ring->sq_entries);
		return NULL;
	}
	sqe = ring_sqe(ring, ring->sq_tail++);
	*sqe = (struct weft_sqe){};
	return sqe;
}

int weft_room(struct weft *ctx)
{
	struct ring *ring = ctx->ring;
	int err = weft_check_owner(ctx);

	if (err)
		return err;
	if (ring_outstanding(ring) >= ring->cq_entries)
		return weft_fail_ring_full(ctx, ring->cq_entries);
	return ring->cq_entries - ring_outstanding(ring);
}

int weft_submit(struct weft *ctx)
{
	uint32_t prepared, taken;
	int err = weft_check_owner(ctx);

	if (err)
		return err;
	prepared = ring_prepared(ctx->ring);
	if (!prepared)
		return 0;
	err = weft_enter(ctx, 0, 0);
	taken = prepared - ring_prepared(ctx->ring);
	return taken ? (int)taken : err;
}

int weft_post(struct weft *ctx)
{
	int err = weft_check_owner(ctx);

	if (err)
		return err;
	if (!ctx->polled)
		return weft_fail_text(ctx, -EBADFD, WEFT_R_NOT_SET_UP,
				      "the context has no polling thread "
				      "(open it with WEFT_SETUP_POLL, or call weft_submit())");
	return ring_publish(ctx->ring);
}

static bool fence_prepared(const struct ring *ring)
{
	for (uint32_t i = ring->sq_tail - ring_prepared(ring); i != ring->sq_tail; i++)
		if (ring_sqe(ring, i)->flags & WEFT_SQE_FENCE ||
		    ring_sqe(ring, i)->opcode == WEFT_OP_HAND_BACK)
			return true;
	return false;
}

/*
 * A fenced request fails only while an earlier failure is unread. So submit any that is
 * prepared before such a failure is consumed.
 */
static void submit_fences(struct weft *ctx, uint32_t count)
{
	const struct ring *ring = ctx->ring;
	bool failure = false;

	for (uint32_t i = 0; i < count && !failure; i++)
		failure = ring_cqe(ring, ring->cq_head + i)->status.error &&
			  ring_cqe(ring, ring->cq_head + i)->extra;
	if (failure && fence_prepared(ring))
		weft_submit(ctx);
}

int weft_reap(struct weft *ctx, struct weft_cqe *cqes, unsigned int max)
{
	struct ring *ring = ctx->ring;
	int err = weft_check_owner(ctx);
	uint32_t count;

	if (err)
		return err;
	count = ring_unread(ring);
	if (count > max)
		count = max;
	if (!count)
		return 0;
	if (ring->sq_tail != ring_sq_head(ring))
		submit_fences(ctx, count);
	for (uint32_t i = 0; cqes && i < count; i++)
		cqes[i] = *ring_cqe(ring, ring->cq_head + i);
	ring_consume(ring, count);
	return count;
}

int weft_wait(struct weft *ctx, struct weft_cqe *cqes, unsigned int min, unsigned int max,
	      int timeout_ms)
{
	int count, err = weft_check_owner(ctx);

	if (err)
		return err;
	if (min > max)
		return weft_fail(ctx, -EINVAL, WEFT_R_VALUE, min, 0, max);
	if (ring_prepared(ctx->ring) || ring_unread(ctx->ring) < min)
		err = weft_enter(ctx, min, weft_deadline(timeout_ms));
	count = weft_reap(ctx, cqes, max);
	/* Entries that found no room go with a later call: the wait did not fail. */
	return count || err == -EBUSY ? count : err;
}
