// SPDX-License-Identifier: GPL-2.0
/* Short messages that are deferred, for want of credits. */
#include "lib/fixture.h"
#include "lib/steps.h"
#include "support/messages.h"
#include "support/sides.h"

#define DEFERRED_LENGTH 100

static void peer_defers(uint32_t id, uint64_t seed)
{
	endpoint_put_paying(far, FRAME(DEFER, far->remote,
				       .rts = { id, NORMAL_PRIORITY, seed, DEFERRED_LENGTH }));
}

static void peer_sends_data(uint32_t id, bool paid, uint64_t seed)
{
	struct frame *frame = FRAME(DATA, far->remote, .data = { id, paid });

	fill(frame->data.bytes, DEFERRED_LENGTH, seed);
	frame->length += DEFERRED_LENGTH;
	endpoint_put_paying(far, frame);
}

static uint32_t peer_takes_defer(uint64_t seed)
{
	const struct frame *frame = endpoint_expect(far, FRAME_DEFER);

	ASSERT_EQ(seed, frame->rts.tag);
	ASSERT_EQ(MAX_EAGER, frame->rts.length);
	return frame->rts.id;
}

static void peer_takes_data(uint32_t id, bool paid, uint64_t seed)
{
	const struct frame *frame = endpoint_expect(far, FRAME_DATA);

	ASSERT_EQ(id, frame->data.id);
	ASSERT_EQ(paid, frame->data.paid);
	ASSERT_EQ(MAX_EAGER, frame_extra(frame));
	ASSERT_TRUE(has_pattern(frame->data.bytes, MAX_EAGER, seed));
}

MODULE_SIDE(module_defers_what_it_has_no_credits_for)
{
	module_accepts();
	for (int i = 0; i < COVERED; i++)
		module_sends(ep, MAX_EAGER, i);
	for (int i = 1; i <= 3; i++)
		START(i, send_tag, ep, patterned(MAX_EAGER, i), i);
	SUCCEEDS(3);
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	SUCCEEDS(2);
}

PEER_SIDE(module_defers_what_it_has_no_credits_for)
{
	uint32_t ids[4];

	peer_connects(1);
	far->sees_deferrals = true;
	for (int i = 0; i < COVERED; i++)
		ASSERT_EQ(FRAME_MESSAGE, peer_next(peer)->type);
	for (int i = 1; i <= 3; i++)
		ids[i] = peer_takes_defer(i);
	/* These are for a long message, and so are dropped. */
	PUT(far, CTS, .cts = { .id = ids[3], .length = 1 });
	PUT(far, TRUNCATE, .truncate = { .id = ids[3] });

	PUT(far, FETCH, .fetch = { .id = ids[3] });
	peer_takes_data(ids[3], false, 3);
	ASSERT_EQ(ids[1], endpoint_expect(far, FRAME_ABORT)->abort.id);
	/* As if it had crossed the ABORT */
	PUT(far, FETCH, .fetch = { .id = ids[1] });
	PUT(far, CREDIT, .credit = { .messages = LARGEST_COST });
	far->theirs.messages += LARGEST_COST;
	peer_takes_data(ids[2], true, 2);
}

static void module_starts_receive(uint64_t id, uint8_t *data)
{
	START(id, recv_tag, ep, weft_ptr(data, DEFERRED_LENGTH), id, EXACT);
}

MODULE_SIDE(module_fetches_a_deferred_message_that_matches)
{
	uint8_t *data = map_memory(PAGE);

	module_accepts();
	OK(weft_recv_imm(ctx, ep, NULL, NULL));
	module_receives(ep, DEFERRED_LENGTH, 11);

	/* A cancel must not lose the data that is on its way. */
	module_starts_receive(12, data);
	OK(weft_cancel(ctx, 12));
	module_sends(ep, 0, 0);
	SUCCEEDS(12);
	ASSERT_TRUE(has_pattern(data, DEFERRED_LENGTH, 12));

	module_starts_receive(13, data);
	ENDS(13, WEFT_R_PEER_CANCELLED, WEFT_NO_EFFECT);
	module_starts_receive(14, data);
	SUCCEEDS(14);
	ASSERT_TRUE(has_pattern(data, DEFERRED_LENGTH, 14));

	FAILS(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED);
	FAILS(weft_probe_tag(ctx, WEFT_ANY, 0, 0, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
}

PEER_SIDE(module_fetches_a_deferred_message_that_matches)
{
	peer_connects(1);
	for (int i = 10; i <= 15; i++)
		peer_defers(i, i);
	/* Neither is answered, and the second keeps its place. */
	PUT(far, ABORT, .abort = { .id = 10 });
	peer_sends_data(11, true, 11);
	endpoint_immediate(far, 0, 0);

	ASSERT_EQ(12, endpoint_expect(far, FRAME_FETCH)->fetch.id);
	peer_receives(far, 0, 0);
	peer_sends_data(12, false, 12);
	ASSERT_EQ(13, endpoint_expect(far, FRAME_FETCH)->fetch.id);
	PUT(far, ABORT, .abort = { .id = 13 });
	/* As if it had crossed the FETCH */
	ASSERT_EQ(14, endpoint_expect(far, FRAME_FETCH)->fetch.id);
	peer_sends_data(14, true, 14);

	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	endpoint_expect(far, FRAME_CLOSE);
}

TEST_HARNESS_MAIN
