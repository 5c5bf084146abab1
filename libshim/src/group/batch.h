/* SPDX-License-Identifier: MIT */
/*
 * Any number of the library's own requests, on a ring that it shares with the
 * application. Only a window of them is in flight. Accepts, receives and watches
 * can wait for ever, so while others queue they take turns: they are cancelled,
 * which has no effect, and made again later.
 */
#ifndef WEFT_GROUP_BATCH_H
#define WEFT_GROUP_BATCH_H

#include <sys/queue.h>

#include "core/context.h"

#define BATCH_WINDOW 512

struct task {
	struct weft_sqe sqe;
	STAILQ_ENTRY(task) node;
	bool yielding; /* cancelled to make room */
};

STAILQ_HEAD(tasks, task);

struct batch {
	struct weft *ctx;
	struct tasks fresh;
	struct tasks rested; /* have had a turn */
	uint64_t turn_ends;
	uint32_t first_call; /* with a slot's index, the low half of its user_data */
	unsigned int window;
	unsigned int in_flight;
	struct task *slots[BATCH_WINDOW];
};

#pragma GCC visibility push(hidden)

int weft_batch_init(struct batch *batch, struct weft *ctx);
void weft_batch_add(struct batch *batch, struct task *task);
/*
 * Wait for a task to complete; NULL if the wait fails. Until the next call the
 * ring has room for a blocking call.
 */
struct task *weft_batch_next(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe);
/* Cancel those in flight. Each is then to be taken with weft_batch_drain(), until NULL. */
void weft_batch_cancel(struct batch *batch);
struct task *weft_batch_drain(struct batch *batch, struct weft_cqe *cqe);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_BATCH_H */
