// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/param.h>

#include "request.h"
#include "survey.h"

#define TICK_MS 500

static struct request *outstanding;

static const char *describe(const struct request *request)
{
	static char text[200];

	snprintf(text, sizeof(text),
		 "request %llu of %s, round %u (%s): opcode %u, priority %u, handle %u, "
		 "%llu bytes, region %u, %" PRIu64 " ms old",
		 request->sqe.user_data, request->task->name, request->task->round,
		 request->task->doing, request->sqe.opcode, request->sqe.priority,
		 request->sqe.handle, request->sqe.len, request->sqe.region,
		 now_ms() - request->started);
	return text;
}

void give_up(void)
{
	for (const struct request *request = outstanding; request; request = request->next)
		SAY("  rank %u awaits %s", my_rank, describe(request));
	rails_report();
	_exit(EXIT_FAILURE);
}

struct weft_sqe *request_track(struct request *request, struct weft_sqe *sqe, unsigned int priority)
{
	sqe->user_data = ++figures.requests;
	sqe->priority = priority;
	*request = (struct request){
		.next = outstanding,
		.task = current,
		.started = now_ms(),
		.sqe = *sqe,
	};
	outstanding = request;
	return sqe;
}

void request_cancel(struct request *request)
{
	int err;

	OK(weft_submit(ctx));
	err = weft_cancel(ctx, request->sqe.user_data);
	if (err != -ENOENT)
		OK(err);
}

enum weft_outcome may_fail(struct request *request, int reason, int other_reason)
{
	const struct weft_status *status = &request->cqe.status;
	char text[WEFT_ERROR_SIZE];

	while (!request->done)
		task_sleep(NEVER);
	if (status->reason && status->reason != reason && status->reason != other_reason)
		WRONG("%s failed with reason %u: %s", describe(request), status->reason,
		      weft_strerror(status, text, sizeof(text)));
	if (!status->error != !status->reason || !status->error != (status->outcome == WEFT_DONE) ||
	    (status->error && request->cqe.len))
		WRONG("%s ended with error %d, reason %u, outcome %u and %llu bytes",
		      describe(request), status->error, status->reason, status->outcome,
		      request->cqe.len);
	return status->outcome;
}

void must_fail(struct request *request, int reason)
{
	if (may_fail(request, reason, WEFT_OK) == WEFT_DONE)
		WRONG("%s succeeded, but should fail with reason %d", describe(request), reason);
}

uint64_t succeeds(struct request *request)
{
	may_fail(request, WEFT_OK, WEFT_OK);
	return request->cqe.value;
}

void moves(struct request *request, size_t len)
{
	succeeds(request);
	if (request->cqe.len != len)
		WRONG("%s gave %llu bytes, not %zu", describe(request), request->cqe.len, len);
}

void close_handle(weft_handle handle)
{
	struct request request;

	ISSUE(&request, WEFT_PRIORITY_DEFAULT, close, handle);
	succeeds(&request);
}

static void raise_to(_Atomic uint64_t *most, uint64_t value)
{
	uint64_t old = *most;

	while (old < value && !atomic_compare_exchange_weak(most, &old, value))
		;
}

static void note_answer(const struct request *request)
{
	unsigned int node = request->task->node;
	uint64_t now = now_ms(), last;

	if (node == this_node())
		return;
	raise_to(&board->asked[node], request->started);
	last = atomic_exchange(&board->answered[node], now);
	if (last && last < now)
		raise_to(&board->longest_pause, now - last);
}

/* A byte counts once, so not where it is sent. Only a round trip shows that a link works. */
static void note_success(const struct request *request)
{
	switch (request->sqe.opcode) {
	case WEFT_OP_READ:
	case WEFT_OP_WRITE:
	case WEFT_OP_WRITE_IMM:
		figures.bytes += request->cqe.len;
		note_answer(request);
		break;
	case WEFT_OP_FETCH_ADD:
	case WEFT_OP_IMPORT:
	case WEFT_OP_CONNECT:
		note_answer(request);
		break;
	case WEFT_OP_RECV:
	case WEFT_OP_STREAM_RECV:
	case WEFT_OP_ALL_REDUCE ... WEFT_OP_ALL_TO_ALL_V:
		figures.bytes += request->cqe.len;
	}
}

/* No number is used twice, so a second completion finds no request. */
static void complete(const struct weft_cqe *cqe)
{
	struct request **at = &outstanding, *request;

	while (*at && (*at)->sqe.user_data != cqe->user_data)
		at = &(*at)->next;
	request = *at;
	if (!request || request->sqe.opcode != cqe->opcode) {
		SAY("rank %u: a completion too many: request %llu, opcode %u, reason %u", my_rank,
		    cqe->user_data, cqe->opcode, cqe->status.reason);
		give_up();
	}
	*at = request->next;
	request->cqe = *cqe;
	request->done = true;
	if (!cqe->status.error)
		note_success(request);
	task_wake(request->task);
}

static void check_for_hang(void)
{
	uint64_t now = now_ms();

	beat();
	if (board->failed)
		give_up();
	for (const struct request *request = outstanding; request; request = request->next) {
		if (now - request->started > patience_ms()) {
			SAY("rank %u hangs on %s", my_rank, describe(request));
			give_up();
		}
	}
}

static void reap_until(uint64_t end)
{
	struct weft_cqe cqes[32];
	uint64_t now = now_ms();
	int count = weft_wait(ctx, cqes, 1, ARRAY_SIZE(cqes), MAX(end, now) - now);

	if (count != -ETIMEDOUT)
		OK(count);
	for (int i = 0; i < count; i++)
		complete(&cqes[i]);
}

void requests_serve(void)
{
	for (uint64_t next = now_ms() + TICK_MS; tasks_run(&next); next = now_ms() + TICK_MS) {
		reap_until(next);
		check_for_hang();
	}
}
