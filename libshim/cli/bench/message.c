// SPDX-License-Identifier: MIT
/*
 * Messages. For latency and rate, each starts with its number in the round. For
 * bandwidth all in flight share one buffer, as in ucx_perftest.
 */
#include <inttypes.h>
#include <string.h>

#include "bench/bench.h"

static void stamp(struct run *run, unsigned int slot)
{
	__le64 number = htole64(run->ops);

	memcpy(run_data(run, slot), &number, sizeof(number));
}

/* @cqe is the receive of message number @expected, and its user_data is its slot. */
typedef void message_check(struct run *run, const struct weft_cqe *cqe, uint64_t expected);

static void check_stamp(struct run *run, const struct weft_cqe *cqe, uint64_t expected)
{
	__le64 number;

	memcpy(&number, run_data(run, cqe->user_data), sizeof(number));
	if (cqe->len != run->size || le64toh(number) != expected)
		session_fail(run->session, "%s: message %" PRIu64 " is lost or damaged",
			     run->bench->name, expected);
}

static void post_recv(struct run *run, unsigned int slot)
{
	weft_prep_recv(session_sqe(run->session, slot), run->session->endpoint,
		       run_buf(run, run->bench->slots == 1 ? 0 : slot));
}

/* Post the next receive, send, and wait for both, in one system call. Returns the receive. */
static struct weft_cqe exchange(struct run *run, unsigned int out, unsigned int in)
{
	struct weft_cqe cqes[2];

	post_recv(run, in);
	weft_prep_send(session_sqe(run->session, out), run->session->endpoint, run_buf(run, out));
	run_wait(run, cqes, 2, 2);
	return cqes[cqes[1].opcode == WEFT_OP_RECV];
}

static void msg_lat_client(struct run *run)
{
	struct weft_cqe echo;
	uint64_t start, ns;

	run_fill(run);
	run_start_clock(run);
	do {
		stamp(run, 0);
		start = now_ns();
		echo = exchange(run, 0, 1);
		ns = now_ns() - start;
		if (echo.len != run->size ||
		    memcmp(run_data(run, 0), run_data(run, 1), run->size) != 0)
			session_fail(run->session, "msg_lat: echo %" PRIu64 " is wrong", run->ops);
	} while (run_sample(run, ns / 2));
	run_end_round(run, run->ops);
}

static void msg_lat_server(struct run *run)
{
	struct weft_cqe cqe;

	post_recv(run, 0);
	run_wait(run, &cqe, 1, 1);
	for (; cqe.len; run->ops++)
		cqe = exchange(run, cqe.user_data, !cqe.user_data);
}

static void prep_send(struct run *run, struct weft_sqe *sqe, unsigned int slot)
{
	stamp(run, slot);
	weft_prep_send(sqe, run->session->endpoint, run_buf(run, slot));
}

static void msg_rate_client(struct run *run)
{
	run_pipeline(run, prep_send);
	/* A short send completes before it arrives: the clock runs until the server has all. */
	run_end_round(run, run->ops);
	run->elapsed = now_ns() - run->started;
}

/* Receives match in the order posted, but long messages may complete in any. */
static void receive_all(struct run *run, message_check *check)
{
	static struct weft_cqe cqes[BENCH_MAX_DEPTH];
	static uint64_t expected[BENCH_MAX_DEPTH];
	uint64_t posted, total = UINT64_MAX;

	for (posted = 0; posted < run->depth; posted++) {
		expected[posted] = posted;
		post_recv(run, posted);
	}
	while (run->ops < total) {
		unsigned int count = run_wait(run, cqes, 1, run->depth);

		for (const struct weft_cqe *cqe = cqes; cqe < cqes + count; cqe++) {
			unsigned int slot = cqe->user_data;

			if (cqe->len) {
				check(run, cqe, expected[slot]);
				run->ops++;
			} else {
				total = expected[slot];
			}
			expected[slot] = posted++;
			post_recv(run, slot);
		}
	}
	run_cancel(run, run->depth);
}

static void msg_rate_server(struct run *run)
{
	receive_all(run, check_stamp);
}

static void prep_shared_send(struct run *run, struct weft_sqe *sqe, unsigned int slot)
{
	(void)slot;
	weft_prep_send(sqe, run->session->endpoint, run_buf(run, 0));
}

/* An extra pair of empty messages stops the clock before the server checks the data. */
static void bandwidth_client(struct run *run)
{
	run_fill(run);
	run_pipeline(run, prep_shared_send);
	run_send_end(run);
	run_await_end(run);
	run->elapsed = now_ns() - run->started;
	run_end_round(run, run->ops);
}

static void check_length(struct run *run, const struct weft_cqe *cqe, uint64_t expected)
{
	if (cqe->len != run->size)
		session_fail(run->session, "%s: message %" PRIu64 " is cut short", run->bench->name,
			     expected);
}

static void bandwidth_server(struct run *run)
{
	receive_all(run, check_length);
	run_send_end(run);
	run_await_end(run);
	run_verify(run);
}

const struct bench msg_lat = {
	.name = "msg_lat",
	.unit = UNIT_LATENCY,
	.size = 8,
	.slots = 2,
	.client = msg_lat_client,
	.server = msg_lat_server,
};

const struct bench msg_rate = {
	.name = "msg_rate",
	.unit = UNIT_RATE,
	.size = 64,
	.depth = 1024,
	.client = msg_rate_client,
	.server = msg_rate_server,
};

const struct bench plain_bw = {
	.name = "plain_bw",
	.unit = UNIT_BANDWIDTH,
	.size = MIB,
	.depth = 8,
	.slots = 1,
	.plain = true,
	.client = bandwidth_client,
	.server = bandwidth_server,
};

const struct bench local_bw = {
	.name = "local_bw",
	.unit = UNIT_BANDWIDTH,
	.size = MIB,
	.depth = 8,
	.slots = 1,
	.same_node = true,
	.client = bandwidth_client,
	.server = bandwidth_server,
};
