// SPDX-License-Identifier: MIT
/*
 * New connections over the link that the session already has. They stay open until
 * the server has a whole batch, so that closing one does not slow the next.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "bench/bench.h"

/* Within a listener's backlog */
#define BATCH 64

static void close_all(struct session *session, const weft_handle *endpoints, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		session_check(session, weft_close(session->ctx, endpoints[i]));
}

static void await_close(struct session *session, weft_handle endpoint)
{
	weft_watch(session->ctx, endpoint);
	if (weft_last_status(session->ctx)->reason != WEFT_R_PEER_CLOSED)
		session_broken(session, NULL);
}

static void connect_client(struct run *run)
{
	struct session *session = run->session;
	struct weft_endpoint_arg info;
	weft_handle endpoints[BATCH];
	struct weft_cqe cqe;
	uint64_t start, ns;

	session_check(session, weft_query_endpoint(session->ctx, session->endpoint, &info));
	memcpy(info.peer.service, run->service, sizeof(info.peer.service));
	run_start_clock(run);
	do {
		start = now_ns();
		weft_prep_connect(session_sqe(session, 0), &info.peer);
		run_wait(run, &cqe, 1, 1);
		ns = now_ns() - start;
		endpoints[run->ops % BATCH] = cqe.value;
		if (run->ops % BATCH == BATCH - 1) {
			await_close(session, cqe.value);
			close_all(session, endpoints, BATCH);
		}
	} while (run_sample(run, ns));
	run_end_round(run, run->ops);
	close_all(session, endpoints, run->ops % BATCH);
}

/* Under a name of its own, so that clients who wait for their turn are not counted. */
static void connect_listen(struct run *run)
{
	struct session *session = run->session;
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		session_fail(session, "cannot choose a service name: %s", strerror(errno));
	snprintf(run->service, sizeof(run->service), "weft-bench-%016" PRIx64, number);
	session_check(session, weft_listen(session->ctx, run->service, &run->listener));
}

static void post_accepts(struct run *run)
{
	for (int i = 0; i < BATCH; i++)
		weft_prep_accept(session_sqe(run->session, 0), run->listener);
}

/* Accepts are posted ahead, so that all of a round's complete before the receive that ends it. */
static void connect_server(struct run *run)
{
	struct session *session = run->session;
	weft_handle endpoints[BATCH] = {};
	struct weft_cqe cqe;

	post_accepts(run);
	weft_prep_recv(session_sqe(session, 0), session->endpoint, weft_ptr(NULL, 0));
	while (run_wait(run, &cqe, 1, 1) && cqe.opcode == WEFT_OP_ACCEPT) {
		endpoints[run->ops++ % BATCH] = cqe.value;
		if (run->ops % BATCH)
			continue;
		post_accepts(run);
		session_check(session, weft_submit(session->ctx));
		close_all(session, endpoints, BATCH);
	}
	run_cancel(run, BATCH - run->ops % BATCH);
	close_all(session, endpoints, run->ops % BATCH);
}

const struct bench connect_lat = {
	.name = "connect",
	.unit = UNIT_LATENCY,
	.size = BENCH_MIN_SIZE,
	.fixed_size = true,
	.prepare_server = connect_listen,
	.client = connect_client,
	.server = connect_server,
};
