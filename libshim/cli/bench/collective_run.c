// SPDX-License-Identifier: MIT
/* Timing a collective at one size. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "bench/collective.h"

static void alloc_buffer(struct trial *trial)
{
	uint64_t block = block_bytes(trial), page = getpagesize(), bytes;
	bool wide_in = trial->collective->wide_in, wide_out = trial->collective->wide_out;

	if (trial->in_place) {
		trial->in_offset = wide_out && !wide_in ? trial->rank * block : 0;
		trial->out_offset = wide_in && !wide_out ? trial->rank * block : 0;
		bytes = most_blocks(trial) * block;
	} else {
		trial->out_offset = (in_blocks(trial) * block + page - 1) / page * page;
		bytes = trial->out_offset + out_blocks(trial) * block;
	}
	if (trial->regions)
		session_check(&trial->session,
			      buffer_try_alloc(&trial->session, &trial->buffer, bytes));
	else
		buffer_alloc_plain(&trial->session, &trial->buffer, bytes ?: 1);
}

static struct weft_buf part(const struct trial *trial, uint64_t offset, unsigned int blocks)
{
	uint64_t len = blocks * block_bytes(trial);

	if (trial->regions)
		return weft_in(trial->buffer.region, offset, len);
	return weft_ptr(trial->buffer.data + offset, len);
}

static void prepare(const struct trial *trial, struct weft_sqe *sqe)
{
	struct weft_buf in = part(trial, trial->in_offset, in_blocks(trial));
	struct weft_buf out = part(trial, trial->out_offset, out_blocks(trial));
	weft_handle group = weft_group_handle(trial->group);
	enum weft_type type = trial->element->type;

	switch (trial->collective->opcode) {
	case WEFT_OP_ALL_REDUCE:
		weft_prep_all_reduce(sqe, group, in, out, type, trial->reduction);
		break;
	case WEFT_OP_ALL_GATHER:
		weft_prep_all_gather(sqe, group, in, out, type);
		break;
	case WEFT_OP_REDUCE_SCATTER:
		weft_prep_reduce_scatter(sqe, group, in, out, type, trial->reduction);
		break;
	case WEFT_OP_BROADCAST:
		weft_prep_broadcast(sqe, group, in, out, type, trial->root);
		break;
	case WEFT_OP_REDUCE:
		weft_prep_reduce(sqe, group, in, out, type, trial->reduction, trial->root);
		break;
	case WEFT_OP_GATHER:
		weft_prep_gather(sqe, group, in, out, type, trial->root);
		break;
	case WEFT_OP_SCATTER:
		weft_prep_scatter(sqe, group, in, out, type, trial->root);
		break;
	case WEFT_OP_ALL_TO_ALL:
		weft_prep_all_to_all(sqe, group, in, out, type);
		break;
	default:
		weft_prep_barrier(sqe, group);
	}
	sqe->deadline = weft_deadline(trial->timeout_ms);
}

static void run_once(struct trial *trial, uint64_t sleep_ns)
{
	struct session *session = &trial->session;
	struct weft_cqe cqe;

	prepare(trial, session_sqe(session, 0));
	if (sleep_ns) {
		struct timespec span = { sleep_ns / NSEC_PER_SEC, sleep_ns % NSEC_PER_SEC };

		session_check(session, weft_submit(session->ctx));
		nanosleep(&span, NULL);
	}
	session_check(session, weft_wait(session->ctx, &cqe, 1, 1, WEFT_FOREVER));
	session_check_cqe(session, &cqe);
}

static uint64_t over_ranks(struct trial *trial, uint64_t value, enum weft_reduction reduction)
{
	struct weft_buf buf = weft_ptr(&value, sizeof(value));

	session_check(&trial->session,
		      weft_all_reduce(trial->group, buf, buf, WEFT_U64, reduction));
	return value;
}

/* Returns the mean time, and adds this rank's wrong elements to @wrong. */
static double run_round(struct trial *trial, uint64_t iters, uint64_t sleep_ns, uint64_t *wrong)
{
	uint64_t start, slowest;

	trial_fill(trial);
	session_check(&trial->session, weft_barrier(trial->group));
	start = now_ns();
	for (uint64_t i = 0; i < iters; i++)
		run_once(trial, sleep_ns);
	slowest = over_ranks(trial, now_ns() - start, WEFT_MAX);
	/* In place, only the first has the input that it was given. */
	if (!trial->in_place || iters == 1)
		*wrong += trial_count_wrong(trial);
	return (double)slowest / (double)iters;
}

struct measurement trial_measure(struct trial *trial)
{
	struct measurement measurement;
	uint64_t wrong = 0;

	alloc_buffer(trial);
	run_round(trial, 1, 0, &wrong);
	for (uint64_t i = 0; i < trial->iters / WARM_UP_SHARE; i++)
		run_once(trial, 0);
	measurement.ns = measurement.alone_ns = run_round(trial, trial->iters, 0, &wrong);
	if (trial->overlap)
		measurement.ns = run_round(trial, trial->iters, (uint64_t)measurement.alone_ns,
					   &wrong);
	/* A broken all-reduce must not hide its own mistakes. */
	measurement.wrong = over_ranks(trial, wrong, WEFT_SUM) ?: wrong;
	buffer_free(&trial->session, &trial->buffer);
	return measurement;
}
