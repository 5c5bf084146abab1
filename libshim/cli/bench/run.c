// SPDX-License-Identifier: MIT
/* What the benchmarks share: buffers, timing, and the end of a round. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"

void run_alloc(struct run *run)
{
	uint64_t bytes = run->size * (run->bench->slots ?: run->depth);

	if (bytes > BENCH_MAX_MEMORY)
		session_fail(run->session, "%s would pin over %llu GiB (lower --size or --depth)",
			     run->bench->name, BENCH_MAX_MEMORY / GIB);
	if (run->bench->plain)
		buffer_alloc_plain(run->session, &run->buffer, bytes);
	else
		session_check(run->session, buffer_try_alloc(run->session, &run->buffer, bytes));
}

void run_free(struct run *run)
{
	struct session *session = run->session;

	if (!run->bench->plain)
		session_check(session, weft_close(session->ctx, run->grant ?: run->remote));
	if (run->listener)
		session_check(session, weft_close(session->ctx, run->listener));
	buffer_free(session, &run->buffer);
	free(run->samples);
}

/* Never zero, and with no short period. */
static uint8_t pattern(uint64_t offset)
{
	return offset * 0x9e3779b97f4a7c15ULL >> 56 | 1;
}

/* Put the pattern in the first slot. */
void run_fill(struct run *run)
{
	uint8_t *data = run_data(run, 0);

	for (uint64_t i = 0; i < run->size; i++)
		data[i] = pattern(i);
}

/* Check the pattern, and wipe it so that it has to arrive again. */
void run_verify(struct run *run)
{
	uint8_t *data = run_data(run, 0);

	for (uint64_t i = 0; i < run->size; i++)
		if (data[i] != pattern(i))
			session_fail(run->session, "%s: wrong data at byte %" PRIu64,
				     run->bench->name, i);
	memset(data, 0, run->size);
}

void run_start_clock(struct run *run)
{
	run->started = now_ns();
}

static bool run_wants_more(const struct run *run, uint64_t now)
{
	return run->ops < run->max_ops && now - run->started < run->max_ns;
}

/* Count one operation with its latency. Returns whether to do another. */
bool run_sample(struct run *run, uint64_t ns)
{
	if (run->ops == run->max_samples) {
		run->max_samples = 2 * run->max_samples ?: 4096;
		run->samples = reallocarray(run->samples, run->max_samples, sizeof(*run->samples));
		if (!run->samples)
			session_fail(run->session, "out of memory");
	}
	run->samples[run->ops++] = ns;
	return run_wants_more(run, now_ns());
}

/* Submit and wait in one system call. Every completion must be a success. */
unsigned int run_wait(struct run *run, struct weft_cqe *cqes, unsigned int min, unsigned int max)
{
	struct session *session = run->session;
	int count = session_check(session, weft_wait(session->ctx, cqes, min, max, WEFT_FOREVER));

	for (int i = 0; i < count; i++)
		session_check_cqe(session, &cqes[i]);
	return count;
}

static void pipeline_post(struct run *run, pipeline_prep *prep, unsigned int slot)
{
	prep(run, session_sqe(run->session, slot), slot);
	run->ops++;
}

/* Keep @run->depth requests in flight. Returns the sum of their completions' values. */
uint64_t run_pipeline(struct run *run, pipeline_prep *prep)
{
	static struct weft_cqe cqes[BENCH_MAX_DEPTH];
	unsigned int in_flight = 0;
	uint64_t sum = 0, now;

	run_start_clock(run);
	while (in_flight < run->depth && run->ops < run->max_ops)
		pipeline_post(run, prep, in_flight++);
	do {
		/* Wake for a quarter: a batch worth a system call, and the wire stays busy. */
		unsigned int count = run_wait(run, cqes, (in_flight + 3) / 4, in_flight);

		now = now_ns();
		for (unsigned int i = 0; i < count; i++) {
			sum += cqes[i].value;
			if (run_wants_more(run, now))
				pipeline_post(run, prep, cqes[i].user_data);
			else
				in_flight--;
		}
	} while (in_flight);
	run->elapsed = now - run->started;
	return sum;
}

/* Take back the requests that the round did not use. */
void run_cancel(struct run *run, unsigned int in_flight)
{
	struct session *session = run->session;

	session_check(session, weft_submit(session->ctx));
	session_check(session, weft_cancel_all(session->ctx));
	session_check(session, weft_wait(session->ctx, NULL, in_flight, in_flight, WEFT_FOREVER));
}

void run_send_end(struct run *run)
{
	struct session *session = run->session;

	session_check(session, weft_send(session->ctx, session->endpoint, weft_ptr(NULL, 0)));
}

/* The client ends a round, in which the server must have counted @ops. */
void run_end_round(struct run *run, uint64_t ops)
{
	struct session *session = run->session;
	struct bench_count count;

	run_send_end(run);
	message_recv(session, MSG_BENCH_COUNT, &count, sizeof(count));
	if (le64toh(count.ops) != ops)
		session_fail(session, "%s: the client counted %" PRIu64 " and the server %" PRIu64,
			     run->bench->name, ops, (uint64_t)le64toh(count.ops));
}

void run_await_end(struct run *run)
{
	struct session *session = run->session;

	session_check(session, weft_recv(session->ctx, session->endpoint, weft_ptr(NULL, 0), NULL));
}

static int compare_samples(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static double median_us(uint64_t *samples, size_t count)
{
	uint64_t middle_two;

	qsort(samples, count, sizeof(*samples), compare_samples);
	middle_two = samples[(count - 1) / 2] + samples[count / 2];
	return (double)middle_two / 2 / 1000;
}

double run_result(struct run *run)
{
	switch (run->bench->unit) {
	case UNIT_BANDWIDTH:
		return mib_per_second(run->ops * run->size, run->elapsed);
	case UNIT_RATE:
		return (double)run->ops * NSEC_PER_SEC / (double)run->elapsed;
	default:
		return median_us(run->samples, run->ops);
	}
}
