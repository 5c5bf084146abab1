// SPDX-License-Identifier: MIT
/* New connections over the link that the session already has. */
#include "bench.h"

static void connect_client(struct run *run)
{
	struct session *session = run->session;
	struct weft_endpoint_arg info;
	struct weft_cqe cqe;
	uint64_t start, ns;

	session_check(session, weft_query_endpoint(session->ctx, session->endpoint, &info));
	run_start_clock(run);
	do {
		start = now_ns();
		weft_prep_connect(session_sqe(session, 0), &info.peer);
		run_wait(run, &cqe, 1, 1);
		ns = now_ns() - start;
		/* A connect does not wait for its accept: this keeps the backlog empty. */
		weft_watch(session->ctx, cqe.value);
		if (weft_last_status(session->ctx)->reason != WEFT_R_PEER_CLOSED)
			session_broken(session, NULL);
		session_check(session, weft_close(session->ctx, cqe.value));
	} while (run_sample(run, ns));
	run_end_round(run, run->ops);
}

static void connect_server(struct run *run)
{
	struct session *session = run->session;
	unsigned int in_flight = 2;
	struct weft_cqe cqe;

	weft_prep_recv(session_sqe(session, 0), session->endpoint, weft_ptr(NULL, 0));
	weft_prep_accept(session_sqe(session, 0), session->listener);
	do {
		in_flight -= run_wait(run, &cqe, 1, 1);
		if (cqe.opcode == WEFT_OP_ACCEPT) {
			weft_prep_accept(session_sqe(session, 0), session->listener);
			weft_prep_close(session_sqe(session, 0), cqe.value);
			in_flight += 2;
			run->ops++;
		}
	} while (cqe.opcode != WEFT_OP_RECV);
	run_cancel(run, in_flight);
}

const struct bench connect_lat = {
	.name = "connect",
	.unit = UNIT_LATENCY,
	.size = BENCH_MIN_SIZE,
	.fixed_size = true,
	.client = connect_client,
	.server = connect_server,
};
