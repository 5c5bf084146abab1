/* SPDX-License-Identifier: GPL-2.0 */
/* The book of a worker's requests: each gets one completion, in time, and fails only if it may. */
#ifndef CHAOS_REQUEST_H
#define CHAOS_REQUEST_H

#include "task.h"

struct request {
	struct request *next;
	struct task *task;
	uint64_t started;
	bool done;
	struct weft_sqe sqe;
	struct weft_cqe cqe;
};

/* Put a request on the ring with weft_prep_<op>(), and give its entry. */
#define ISSUE(request, priority, op, ...) \
	request_track(request, QUEUE(0, op, ##__VA_ARGS__), priority)

/* As FAIL(), from a task, and with all that may explain it */
#define WRONG(format, ...)                                                                         \
	do {                                                                                       \
		SAY("rank %u, %s, round %u (%s): " format, my_rank, current->name, current->round, \
		    current->doing, ##__VA_ARGS__);                                                \
		give_up();                                                                         \
	} while (0)

struct weft_sqe *request_track(struct request *request, struct weft_sqe *sqe,
			       unsigned int priority);
void request_cancel(struct request *request);

/* Each waits for it. The first gives the completion's value, and the third its outcome. */
uint64_t succeeds(struct request *request);
void moves(struct request *request, size_t len);
enum weft_outcome may_fail(struct request *request, int reason, int other_reason);
void must_fail(struct request *request, int reason);

void close_handle(weft_handle handle);

/* Run the tasks until all have ended. */
void requests_serve(void);
/* Report what is outstanding, and the rails, and end the process. */
_Noreturn void give_up(void);

#endif
