// SPDX-License-Identifier: MIT
/* Reads and writes. As in perftest, all requests in flight share one buffer. */
#include "bench/bench.h"

static void prep_write(struct run *run, struct weft_sqe *sqe, unsigned int slot)
{
	(void)slot;
	weft_prep_write(sqe, run->remote, 0, run_buf(run, 0));
}

static void write_bw_client(struct run *run)
{
	run_fill(run);
	run_pipeline(run, prep_write);
	run_end_round(run, 0);
}

static void write_server(struct run *run)
{
	run_await_end(run);
	run_verify(run);
}

static void prep_read(struct run *run, struct weft_sqe *sqe, unsigned int slot)
{
	(void)slot;
	weft_prep_read(sqe, run->remote, 0, run_buf(run, 0));
}

static void read_bw_client(struct run *run)
{
	run_pipeline(run, prep_read);
	run_verify(run);
	run_end_round(run, 0);
}

static void read_lat_client(struct run *run)
{
	struct session *session = run->session;
	uint64_t start, ns;

	run_start_clock(run);
	do {
		start = now_ns();
		session_check(session, weft_read(session->ctx, run->remote, 0, run_buf(run, 0)));
		ns = now_ns() - start;
		run_verify(run);
	} while (run_sample(run, ns));
	run_end_round(run, 0);
}

const struct bench write_bw = {
	.name = "write_bw",
	.unit = UNIT_BANDWIDTH,
	.size = MIB,
	.depth = 8,
	.slots = 1,
	.client = write_bw_client,
	.server = write_server,
};

const struct bench read_bw = {
	.name = "read_bw",
	.unit = UNIT_BANDWIDTH,
	.size = MIB,
	.depth = 8,
	.slots = 1,
	.prepare_server = run_fill,
	.client = read_bw_client,
	.server = run_await_end,
};

const struct bench read_lat = {
	.name = "read_lat",
	.unit = UNIT_LATENCY,
	.size = 8,
	.prepare_server = run_fill,
	.client = read_lat_client,
	.server = run_await_end,
};
