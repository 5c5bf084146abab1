// SPDX-License-Identifier: MIT
/* Atomics: the client counts the server's word up from zero. */
#include <inttypes.h>

#include "bench/bench.h"

#define WIDTH sizeof(uint64_t)

static void atomic_lat_client(struct run *run)
{
	struct session *session = run->session;
	uint64_t start, ns, old;

	run_start_clock(run);
	do {
		start = now_ns();
		session_check(session,
			      weft_fetch_add(session->ctx, run->remote, 0, WIDTH, 1, &old));
		ns = now_ns() - start;
		if (old != run->ops)
			session_fail(session, "atomic_lat: add %" PRIu64 " fetched %" PRIu64,
				     run->ops, old);
	} while (run_sample(run, ns));
	run_end_round(run, run->ops);
}

static void prep_add(struct run *run, struct weft_sqe *sqe, unsigned int slot)
{
	(void)slot;
	weft_prep_fetch_add(sqe, run->remote, 0, WIDTH, 1);
}

/* 0 + 1 + ... + (n - 1), halving first so that it wraps as the sum does */
static uint64_t sum_below(uint64_t n)
{
	return n % 2 ? (n - 1) / 2 * n : n / 2 * (n - 1);
}

static void atomic_rate_client(struct run *run)
{
	uint64_t sum = run_pipeline(run, prep_add);

	if (sum != sum_below(run->ops))
		session_fail(run->session, "atomic_rate: the fetched values are wrong");
	run_end_round(run, run->ops);
}

static void atomic_server(struct run *run)
{
	run_await_end(run);
	run->ops = __atomic_exchange_n((uint64_t *)run_data(run, 0), 0, __ATOMIC_SEQ_CST);
}

const struct bench atomic_lat = {
	.name = "atomic_lat",
	.unit = UNIT_LATENCY,
	.size = WIDTH,
	.fixed_size = true,
	.client = atomic_lat_client,
	.server = atomic_server,
};

const struct bench atomic_rate = {
	.name = "atomic_rate",
	.unit = UNIT_RATE,
	.size = WIDTH,
	.fixed_size = true,
	.depth = 1024,
	.slots = 1,
	.client = atomic_rate_client,
	.server = atomic_server,
};
