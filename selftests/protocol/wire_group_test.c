// SPDX-License-Identifier: GPL-2.0
/* PROGRESS_QUERY, PROGRESS and LEAVE. In the group, the module is rank 0 and the peer rank 1. */
#include "lib/fixture.h"
#include "lib/raw.h"
#include "support/sides.h"

static weft_handle module_forms_a_group(void)
{
	struct weft_listen_arg private = ARG(weft_listen_arg, .arg.flags = WEFT_LISTEN_PRIVATE,
					     .service = SERVICE);
	struct weft_member members[] = { { .node = 1 }, { .node = 2 } };
	struct weft_group_arg group = ARG(weft_group_arg, .members = (uintptr_t)members, .size = 2);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &private);
	pair_barrier();
	OK(weft_accept(ctx, private.handle, &members[1].endpoint));
	ACCEPTED(weft_fd(ctx), WEFT_IOC_GROUP, &group);
	pair_barrier();
	return group.handle;
}

static uint64_t peer_queries_progress(void)
{
	PUT(far, PROGRESS_QUERY, .body = {});
	return endpoint_expect(far, FRAME_PROGRESS)->progress.submitted;
}

static void peer_agrees_on_a_barrier(void)
{
	const struct candidate expected[2] = { { .votes = 1, .kind = WEFT_OP_BARRIER } };
	struct candidate header[2];

	ASSERT_EQ(0, endpoint_receive(far, header, sizeof(header)));
	ASSERT_EQ(0, memcmp(expected, header, sizeof(header)));
}

static void peer_takes_leave(const struct frame *expected)
{
	const struct frame *frame = endpoint_expect(far, FRAME_LEAVE);

	ASSERT_EQ(expected->leave.finished, frame->leave.finished);
	ASSERT_EQ(expected->leave.reason, frame->leave.reason);
	ASSERT_EQ(0,
		  memcmp(expected->leave.detail, frame->leave.detail, sizeof(frame->leave.detail)));
	endpoint_expect(far, FRAME_CLOSE);
}

MODULE_SIDE(module_answers_progress_queries_and_sends_leave)
{
	weft_handle group = module_forms_a_group();

	pair_barrier();
	START(1, barrier, group);
	SUCCEEDS(1);
	OK(weft_close(ctx, group));
}

PEER_SIDE(module_answers_progress_queries_and_sends_leave)
{
	const struct candidate header[2] = { { .votes = 1, .rank = 1, .kind = WEFT_OP_BARRIER } };

	peer_connects(1);
	ASSERT_EQ(0, peer_queries_progress());
	pair_barrier();
	peer_agrees_on_a_barrier();
	ASSERT_EQ(1, peer_queries_progress());
	endpoint_send(far, 0, header, sizeof(header));
	peer_takes_leave(FRAME(LEAVE, 0, .leave = { .finished = 1 }));
}

MODULE_SIDE(module_queries_progress_at_a_deadline)
{
	weft_handle group = module_forms_a_group();
	struct weft_cqe cqe;

	QUEUE(1, barrier, group)->deadline = weft_deadline(SHORT_TIMEOUT_MS / 3);
	cqe = ENDS(1, WEFT_R_RANKS_LATE, EITHER_EFFECT);
	DETAILS_OF(&cqe.status, 1, 1, 0);
}

PEER_SIDE(module_queries_progress_at_a_deadline)
{
	peer_connects(1);
	peer_agrees_on_a_barrier();
	endpoint_expect(far, FRAME_PROGRESS_QUERY);
	PUT(far, PROGRESS, .progress = { .submitted = 0 });
	peer_takes_leave(
		FRAME(LEAVE, 0, .leave = { .reason = WEFT_R_RANKS_LATE, .detail = { 1, 1 } }));
}

MODULE_SIDE(module_reports_the_reason_of_a_leave)
{
	weft_handle group = module_forms_a_group();
	struct weft_cqe cqe;

	START(1, barrier, group);
	cqe = ENDS(1, WEFT_R_RANK_FAILED, EITHER_EFFECT);
	DETAILS_OF(&cqe.status, 1, WEFT_R_NO_MEMORY);
}

PEER_SIDE(module_reports_the_reason_of_a_leave)
{
	peer_connects(1);
	peer_agrees_on_a_barrier();
	PUT(far, LEAVE,
	    .leave = { .reason = WEFT_R_RANK_FAILED, .detail = { 1, WEFT_R_NO_MEMORY } });
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	endpoint_expect(far, FRAME_CLOSE);
}

TEST_HARNESS_MAIN
