// SPDX-License-Identifier: GPL-2.0
/* Our side of the rings, and the record of what each request is owed. */
#include "fuzz.h"

#define MAX_REQUESTS 4096
#define RESULT_MS scaled(500, 3000)

#define LOAD(index) __atomic_load_n(&(index), __ATOMIC_ACQUIRE)
#define STORE(index, value) __atomic_store_n(&(index), value, __ATOMIC_RELEASE)

/* By user_data */
static struct request requests[MAX_REQUESTS];
static atomic_uint nr_requests;

/* A group whose collective has failed is mostly broken, or out of step. */
static bool ends_target(const struct weft_cqe *cqe, const struct object *target)
{
	if (target->kind == WEFT_KIND_GROUP && cqe->status.error)
		return cqe->status.reason != WEFT_R_MISMATCH;
	switch (cqe->status.reason) {
	case WEFT_OK:
		return cqe->opcode == WEFT_OP_CLOSE || cqe->opcode == WEFT_OP_HAND_BACK;
	case WEFT_R_HANDLE:
		return cqe->status.detail[0] == target->handle;
	case WEFT_R_CLOSED:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_PEER_EXITED:
	case WEFT_R_REVOKED:
	case WEFT_R_EXPIRED:
		return true;
	default:
		return false;
	}
}

static void learn_from(struct request *request, const struct weft_cqe *cqe)
{
	unsigned int kind = cqe->opcode < nr_opcodes ? opcodes[cqe->opcode].makes : 0;
	struct object made = { .context = request->context, .handle = cqe->value, .len = cqe->len };
	struct object *target = request->target;

	if (target && cqe->source == target->handle && ends_target(cqe, target))
		target->gone = true;
	if (kind == WEFT_KIND_REMOTE || kind == KIND_LEASE)
		made.parent = target;
	if (kind && !cqe->status.error)
		request->made = object_add(kind, &made);
}

static void complete(struct context *context, const struct weft_cqe *cqe)
{
	struct request *request = &requests[cqe->user_data % MAX_REQUESTS];
	bool owed = cqe->user_data < MAX_REQUESTS && request->context == context && request->owed;
	struct tally *tally = &board->opcodes[cqe->opcode];

	if (!context->scribbled) {
		if (!owed)
			FAIL("a completion that is not owed: opcode %u, user_data %#llx",
			     cqe->opcode, cqe->user_data);
		check_completion(cqe);
		context->completions++;
		atomic_fetch_add(cqe->status.error ? &tally->failed : &tally->succeeded, 1);
	}
	if (owed) {
		learn_from(request, cqe);
		request->owed--;
	}
}

static void reap_locked(struct context *context)
{
	struct raw *raw = &context->raw;
	uint32_t head = LOAD(raw->rings->cq_head), tail = LOAD(raw->rings->cq_tail);

	if (tail - head > raw->setup.cq_entries) {
		if (!context->scribbled)
			FAIL("the completion ring of %u entries runs from %u to %u",
			     raw->setup.cq_entries, head, tail);
		head = tail;
	}
	for (; head != tail; head++)
		complete(context, &raw->cq[head & (raw->setup.cq_entries - 1)]);
	STORE(raw->rings->cq_head, head);
}

void reap(struct context *context)
{
	pthread_mutex_lock(&context->ring_lock);
	if (!context->unmapped)
		reap_locked(context);
	pthread_mutex_unlock(&context->ring_lock);
}

void enter(struct context *context, unsigned int min_complete)
{
	struct weft_enter_arg arg = ARG(weft_enter_arg, .min_complete = min_complete);
	const struct weft_status *status = &arg.arg.status;

	if (control(context, WEFT_IOC_ENTER, &arg) || status->reason != WEFT_R_RING_FULL)
		return;
	/* With none unread, it is full of requests that may wait for ever. */
	if (!status->detail[2])
		control(context, WEFT_IOC_CANCEL,
			&ARG(weft_cancel_arg, .arg.flags = WEFT_CANCEL_ALL));
	reap(context);
}

/* An entry whose user_data was twisted gets that of the one before it. */
static struct request *record(struct context *context, const struct weft_sqe *sqe,
			      struct object *target)
{
	struct request *request = context->last;
	unsigned int index;

	if (!request || !sqe->user_data) {
		index = nr_requests++;
		if (index >= MAX_REQUESTS)
			return NULL;
		request = &requests[index];
		request->target = target;
		request->context = context;
	}
	request->owed++;
	context->last = request;
	return request;
}

static bool has_room(struct context *context, const struct weft_sqe *sqe)
{
	struct raw *raw = &context->raw;
	uint32_t head = LOAD(raw->rings->sq_head), used = LOAD(raw->rings->sq_tail) - head;

	if (context->unmapped || (context->scribbled && is_connect(sqe->opcode)))
		return false;
	if (context->scribbled && used > raw->setup.sq_entries) {
		STORE(raw->rings->sq_tail, head);
		return true;
	}
	return used < raw->setup.sq_entries;
}

static struct request *push(struct context *context, struct weft_sqe sqe, struct object *target)
{
	struct request *request;

	pthread_mutex_lock(&context->ring_lock);
	request = has_room(context, &sqe) ? record(context, &sqe, target) : NULL;
	if (request) {
		sqe.user_data = request - requests;
		raw_push(&context->raw, sqe);
	}
	pthread_mutex_unlock(&context->ring_lock);
	return request;
}

struct request *submit(struct context *context, struct weft_sqe *sqe, struct object *target)
{
	bool polled = context->raw.setup.arg.flags & WEFT_SETUP_POLL;
	struct request *request;

	twist_sqe(sqe);
	plant(sqe, sizeof(*sqe));
	confine(sqe);
	request = push(context, *sqe, target);
	if (!request) {
		reap(context);
		enter(context, 0);
		request = push(context, *sqe, target);
	}
	/* The others wait for a batch, or for the polling thread. */
	if (polled ? one_in(4) : !one_in(4))
		enter(context, 0);
	if (!one_in(4))
		reap(context);
	return request;
}

struct object *result_now(struct request *request)
{
	if (request && request->owed) {
		reap(request->context);
		enter(request->context, 0);
		reap(request->context);
	}
	return request && !request->owed ? request->made : NULL;
}

struct object *result_soon(struct request *request)
{
	uint64_t end = now_ms() + RESULT_MS;

	if (!request)
		return NULL;
	result_now(request);
	while (request->owed && context_usable(request->context) && !request->context->scribbled) {
		if (now_ms() > end) {
			board->waits_given_up++;
			break;
		}
		enter(request->context, 1);
		reap(request->context);
	}
	return request->owed ? NULL : request->made;
}

uint64_t recent_request(struct context **context)
{
	unsigned int count = nr_requests % MAX_REQUESTS, back = below(8);
	unsigned int index = count > back ? count - back - 1 : 0;

	for (unsigned int tries = 16; tries && index && !requests[index].owed; tries--)
		index--;
	*context = requests[index].context ?: any_context();
	return index;
}
