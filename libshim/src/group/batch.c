// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "core/call.h"
#include "group/batch.h"

#define TURN_MS 10

int weft_batch_init(struct batch *batch, struct weft *ctx)
{
	int err = weft_make_room(ctx);

	if (err)
		return err;
	*batch = (struct batch){
		.ctx = ctx,
		.first_call = ctx->calls,
		.window = MIN(ctx->ring->cq_entries - ring_outstanding(ctx->ring), BATCH_WINDOW),
	};
	STAILQ_INIT(&batch->fresh);
	STAILQ_INIT(&batch->rested);
	ctx->calls += BATCH_WINDOW;
	return 0;
}

void weft_batch_add(struct batch *batch, struct task *task)
{
	STAILQ_INSERT_TAIL(&batch->fresh, task, node);
}

/* Empty the slot that @user_data names. Returns NULL if that is not one of ours. */
static struct task *batch_release(struct batch *batch, uint64_t user_data)
{
	uint32_t slot = (uint32_t)user_data - batch->first_call;
	struct task *task;

	if (user_data < WEFT_USER_DATA_RESERVED || slot >= batch->window || !batch->slots[slot])
		return NULL;
	task = batch->slots[slot];
	batch->slots[slot] = NULL;
	batch->in_flight--;
	return task;
}

static int batch_start(struct batch *batch, struct tasks *queue, unsigned int limit)
{
	struct ring *ring = batch->ctx->ring;
	uint32_t slot = 0;

	while (batch->in_flight < limit && !STAILQ_EMPTY(queue)) {
		struct task *task = STAILQ_FIRST(queue);
		int err = weft_make_room(batch->ctx);

		if (err)
			return err;
		while (batch->slots[slot])
			slot++;
		STAILQ_REMOVE_HEAD(queue, node);
		batch->slots[slot] = task;
		batch->in_flight++;
		task->yielding = false;
		task->sqe.user_data = WEFT_USER_DATA_RESERVED | (batch->first_call + slot);
		*ring_sqe(ring, ring->sq_tail++) = task->sqe;
	}
	return 0;
}

static bool task_can_yield(const struct task *task)
{
	return task->sqe.opcode == WEFT_OP_ACCEPT || task->sqe.opcode == WEFT_OP_RECV ||
	       task->sqe.opcode == WEFT_OP_WATCH;
}

static void batch_cancel(struct batch *batch, bool all)
{
	/* A cancel would miss an entry that the kernel has yet to take. */
	weft_submit(batch->ctx);
	for (unsigned int slot = 0; slot < batch->window; slot++) {
		struct task *task = batch->slots[slot];

		if (task && (all || task_can_yield(task))) {
			task->yielding = true;
			weft_cancel(batch->ctx, task->sqe.user_data);
		}
	}
}

/* Fill the window, and bring @wake forward if tasks are left to wait for a turn. */
static int batch_schedule(struct batch *batch, uint64_t *wake)
{
	/* Those that have waited in vain leave half of it to those that may not have to. */
	int err = batch_start(batch, &batch->fresh, batch->window) ?:
			  batch_start(batch, &batch->rested, (batch->window + 1) / 2);

	if (err || (STAILQ_EMPTY(&batch->fresh) && STAILQ_EMPTY(&batch->rested)))
		return err;
	if (weft_deadline(0) >= batch->turn_ends) {
		batch_cancel(batch, false);
		batch->turn_ends = weft_deadline(TURN_MS);
	}
	*wake = MIN(*wake, batch->turn_ends);
	return 0;
}

/* Take the first completion that is ours, waiting if there is none. */
static struct task *batch_take(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe)
{
	struct ring *ring = batch->ctx->ring;
	uint32_t index = ring->cq_head;

	do {
		for (uint32_t tail = ring_cq_tail(ring); index != tail; index++) {
			struct task *task = batch_release(batch, ring_cqe(ring, index)->user_data);

			if (task) {
				*cqe = *ring_cqe(ring, index);
				ring_remove(ring, &index, 1);
				return task;
			}
		}
	} while (!weft_enter(batch->ctx, index - ring->cq_head + 1, deadline));
	return NULL;
}

static bool task_yielded(const struct task *task, const struct weft_cqe *cqe)
{
	return task->yielding && cqe->status.reason == WEFT_R_CANCELLED &&
	       cqe->status.outcome == WEFT_NO_EFFECT;
}

struct task *weft_batch_next(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe)
{
	while (weft_deadline(0) < deadline) {
		uint64_t wake = deadline;
		struct task *task;

		if (batch_schedule(batch, &wake))
			return NULL;
		task = batch_take(batch, wake, cqe);
		if (task && task_yielded(task, cqe))
			STAILQ_INSERT_TAIL(&batch->rested, task, node);
		else if (task || batch->ctx->status.reason != WEFT_R_DEADLINE)
			return task;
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

/* The kernel may be using the tasks' buffers, so signals have to wait. */
struct task *weft_batch_drain(struct batch *batch, struct weft_cqe *cqe)
{
	struct task *task;

	if (!batch->in_flight)
		return NULL;
	do {
		task = batch_take(batch, 0, cqe);
	} while (!task && batch->ctx->status.error == -EINTR);
	return task;
}
