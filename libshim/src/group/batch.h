/* SPDX-License-Identifier: MIT */
/*
 * A batch runs any number of the library's own requests, on the ring that it shares with
 * the application. Only a limited number are in flight at once. Accepts, receives and
 * watches can wait for ever, so they are time-sliced while others are queued: they are
 * cancelled, which has no effect, and submitted again later.
 */
#ifndef WEFT_GROUP_BATCH_H
#define WEFT_GROUP_BATCH_H

#include <sys/queue.h>

#include "core/context.h"

#define BATCH_SLOTS 512

struct batch_req {
	struct weft_sqe sqe;
	STAILQ_ENTRY(batch_req) node;
	bool yielding; /* cancelled to make room */
};

STAILQ_HEAD(batch_queue, batch_req);

struct batch {
	struct weft *ctx;
	struct batch_queue new_reqs;
	struct batch_queue requeued; /* cancelled at the end of a time slice */
	uint64_t timeslice_end;
	uint32_t first_call; /* with a slot's index, the low half of its user_data */
	unsigned int max_in_flight;
	unsigned int in_flight;
	struct batch_req *slots[BATCH_SLOTS];
};

#pragma GCC visibility push(hidden)

int weft_batch_init(struct batch *batch, struct weft *ctx);
void weft_batch_add(struct batch *batch, struct batch_req *req);
/*
 * Wait for a request to complete. Returns NULL if the wait fails. Until the next call, the
 * ring has room for a blocking call.
 */
struct batch_req *weft_batch_next(struct batch *batch, uint64_t deadline, struct weft_cqe *cqe);
/* Cancel the requests in flight. Then call weft_batch_drain() until it returns NULL. */
void weft_batch_cancel(struct batch *batch);
struct batch_req *weft_batch_drain(struct batch *batch, struct weft_cqe *cqe);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_BATCH_H */
