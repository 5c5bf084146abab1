// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "core/call.h"
#include "group/batch.h"

#define TIMESLICE_MS 10

int weft_batch_init(struct batch *batch, struct weft *ctx)
{
	int err = weft_make_room(ctx);

	if (err)
		return err;
	*batch = (struct batch){
		.ctx = ctx,
		.first_call = ctx->calls,
		.max_in_flight = MIN(ctx->ring->cq_entries - ring_outstanding(ctx->ring),
				     BATCH_SLOTS),
	};
	STAILQ_INIT(&batch->new_reqs);
	STAILQ_INIT(&batch->requeued);
	ctx->calls += BATCH_SLOTS;
	return 0;
}

void weft_batch_add(struct batch *batch, struct batch_req *req)
{
	STAILQ_INSERT_TAIL(&batch->new_reqs, req, node);
}

/* Empty the slot that @user_data names. Returns NULL if that is not one of ours. */
static struct batch_req *batch_release(struct batch *batch, uint64_t user_data)
{
	uint32_t slot = (uint32_t)user_data - batch->first_call;
	struct batch_req *req;

	if (user_data < WEFT_USER_DATA_RESERVED || slot >= batch->max_in_flight ||
	    !batch->slots[slot])
		return NULL;
	req = batch->slots[slot];
	batch->slots[slot] = NULL;
	batch->in_flight--;
	return req;
}

static int batch_start(struct batch *batch, struct batch_queue *queue, unsigned int limit)
{
	struct ring *ring = batch->ctx->ring;
	uint32_t slot = 0;

	while (batch->in_flight < limit && !STAILQ_EMPTY(queue)) {
		struct batch_req *req = STAILQ_FIRST(queue);
		int err = weft_make_room(batch->ctx);

		if (err)
			return err;
		while (batch->slots[slot])
			slot++;
		STAILQ_REMOVE_HEAD(queue, node);
		batch->slots[slot] = req;
		batch->in_flight++;
		req->yielding = false;
		req->sqe.user_data = WEFT_USER_DATA_RESERVED | (batch->first_call + slot);
		*ring_sqe(ring, ring->sq_tail++) = req->sqe;
	}
	return 0;
}

static bool req_can_yield(const struct batch_req *req)
{
	return req->sqe.opcode == WEFT_OP_ACCEPT || req->sqe.opcode == WEFT_OP_RECV ||
	       req->sqe.opcode == WEFT_OP_WATCH;
}

static void batch_cancel(struct batch *batch, bool all)
{
	/* A cancel would miss an entry that the kernel has yet to take. */
	weft_submit(batch->ctx);
	for (unsigned int slot = 0; slot < batch->max_in_flight; slot++) {
		struct batch_req *req = batch->slots[slot];

		if (req && (all || req_can_yield(req))) {
			req->yielding = true;
			weft_cancel(batch->ctx, req->sqe.user_data);
		}
	}
}

/* Start what fits. If requests remain queued, move @wake up to the end of the time slice. */
static int batch_schedule(struct batch *batch, uint64_t *wake)
{
	/* Requeued requests get only half of the slots, since new ones may complete at once. */
	int err = batch_start(batch, &batch->new_reqs, batch->max_in_flight) ?:
			  batch_start(batch, &batch->requeued, (batch->max_in_flight + 1) / 2);

	if (err || (STAILQ_EMPTY(&batch->new_reqs) && STAILQ_EMPTY(&batch->requeued)))
		return err;
	if (weft_deadline(0) >= batch->timeslice_end) {
		batch_cancel(batch, false);
		batch->timeslice_end = weft_deadline(TIMESLICE_MS);
	}
	*wake = MIN(*wake, batch->timeslice_end);
	return 0;
}

/* Take the first completion that is ours, waiting if there is none. */
static struct batch_req *batch_take(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe)
{
	struct ring *ring = batch->ctx->ring;
	uint32_t index = ring->cq_head;

	do {
		for (uint32_t tail = ring_cq_tail(ring); index != tail; index++) {
			struct batch_req *req = batch_release(batch,
							      ring_cqe(ring, index)->user_data);

			if (req) {
				*cqe = *ring_cqe(ring, index);
				ring_remove(ring, &index, 1);
				return req;
			}
		}
	} while (!weft_enter(batch->ctx, index - ring->cq_head + 1, deadline));
	return NULL;
}

static bool req_yielded(const struct batch_req *req, const struct weft_cqe *cqe)
{
	return req->yielding && cqe->status.reason == WEFT_R_CANCELLED &&
	       cqe->status.outcome == WEFT_NO_EFFECT;
}

struct batch_req *weft_batch_next(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe)
{
	while (weft_deadline(0) < deadline) {
		uint64_t wake = deadline;
		struct batch_req *req;

		if (batch_schedule(batch, &wake))
			return NULL;
		req = batch_take(batch, wake, cqe);
		if (req && req_yielded(req, cqe))
			STAILQ_INSERT_TAIL(&batch->requeued, req, node);
		else if (req || batch->ctx->status.reason != WEFT_R_DEADLINE)
			return req;
	}
	weft_fail(batch->ctx, -ETIMEDOUT, WEFT_R_DEADLINE, 0, 0, 0);
	return NULL;
}

void weft_batch_cancel(struct batch *batch)
{
	struct ring *ring = batch->ctx->ring;

	/* Ours are the last entries. Without a polling thread, those left never started. */
	while (!batch->ctx->polled && ring_prepared(ring) &&
	       batch_release(batch, ring_sqe(ring, ring->sq_tail - 1)->user_data))
		ring->sq_tail--;
	ring_publish(ring);
	batch_cancel(batch, true);
}

/* The kernel may still use the requests' buffers, so signals do not end this wait. */
struct batch_req *weft_batch_drain(struct batch *batch, struct weft_cqe *cqe)
{
	struct batch_req *req;

	if (!batch->in_flight)
		return NULL;
	do {
		req = batch_take(batch, 0, cqe);
	} while (!req && batch->ctx->status.error == -EINTR);
	return req;
}
