// SPDX-License-Identifier: GPL-2.0
/* ROLL, PRESENT and FAREWELL, in a group where the module is rank 0 and the peer rank 1. */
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

static uint64_t peer_calls_the_roll(void)
{
	PUT(far, ROLL, .body = {});
	return endpoint_expect(far, FRAME_PRESENT)->present.submitted;
}

static void peer_takes_a_vote_for_a_barrier(void)
{
	const struct choice expected[2] = { { .votes = 1, .kind = WEFT_OP_BARRIER } };
	struct choice ballot[2];

	ASSERT_EQ(0, endpoint_receive(far, ballot, sizeof(ballot)));
	ASSERT_EQ(0, memcmp(expected, ballot, sizeof(ballot)));
}

static void peer_takes_farewell(const struct frame *expected)
{
	const struct frame *frame = endpoint_expect(far, FRAME_FAREWELL);

	ASSERT_EQ(expected->farewell.finished, frame->farewell.finished);
	ASSERT_EQ(expected->farewell.reason, frame->farewell.reason);
	ASSERT_EQ(0, memcmp(expected->farewell.detail, frame->farewell.detail,
			    sizeof(frame->farewell.detail)));
	endpoint_expect(far, FRAME_CLOSE);
}

MODULE_SIDE(module_answers_rolls_and_says_farewell)
{
	weft_handle group = module_forms_a_group();

	pair_barrier();
	START(1, barrier, group);
	SUCCEEDS(1);
	OK(weft_close(ctx, group));
}

PEER_SIDE(module_answers_rolls_and_says_farewell)
{
	const struct choice ballot[2] = { { .votes = 1, .rank = 1, .kind = WEFT_OP_BARRIER } };

	peer_dials(1);
	ASSERT_EQ(0, peer_calls_the_roll());
	pair_barrier();
	peer_takes_a_vote_for_a_barrier();
	ASSERT_EQ(1, peer_calls_the_roll());
	endpoint_send(far, 0, ballot, sizeof(ballot));
	peer_takes_farewell(FRAME(FAREWELL, 0, .farewell = { .finished = 1 }));
}

MODULE_SIDE(module_calls_the_roll_at_a_deadline)
{
	weft_handle group = module_forms_a_group();
	struct weft_cqe cqe;

	QUEUE(1, barrier, group)->deadline = weft_deadline(SHORT_TIMEOUT_MS / 3);
	cqe = ENDS(1, WEFT_R_RANKS_LATE, EITHER_EFFECT);
	DETAILS_OF(&cqe.status, 1, 1, 0);
}

PEER_SIDE(module_calls_the_roll_at_a_deadline)
{
	peer_dials(1);
	peer_takes_a_vote_for_a_barrier();
	endpoint_expect(far, FRAME_ROLL);
	PUT(far, PRESENT, .present = { .submitted = 0 });
	peer_takes_farewell(FRAME(FAREWELL, 0,
				  .farewell = { .reason = WEFT_R_RANKS_LATE, .detail = { 1, 1 } }));
}

MODULE_SIDE(module_reports_the_reason_of_a_farewell)
{
	weft_handle group = module_forms_a_group();
	struct weft_cqe cqe;

	START(1, barrier, group);
	cqe = ENDS(1, WEFT_R_RANK_FAILED, EITHER_EFFECT);
	DETAILS_OF(&cqe.status, 1, WEFT_R_NO_MEMORY);
}

PEER_SIDE(module_reports_the_reason_of_a_farewell)
{
	peer_dials(1);
	peer_takes_a_vote_for_a_barrier();
	PUT(far, FAREWELL,
	    .farewell = { .reason = WEFT_R_RANK_FAILED, .detail = { 1, WEFT_R_NO_MEMORY } });
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	endpoint_expect(far, FRAME_CLOSE);
}

TEST_HARNESS_MAIN
