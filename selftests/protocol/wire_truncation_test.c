// SPDX-License-Identifier: GPL-2.0
/* Short and empty messages by rendezvous, and receivers that want only a part. */
#include "lib/fixture.h"
#include "support/rendezvous.h"
#include "support/sides.h"

static const struct {
	uint32_t length, wanted;
} cases[] = {
	{ 100, 100 }, { 0, 0 }, { 100, 1 }, { LONG_LENGTH, 5000 }, { LONG_LENGTH, 0 },
};

static bool needs_truncate(size_t i)
{
	return !cases[i].wanted || cases[i].wanted < cases[i].length;
}

static void module_receives_part(size_t length, size_t wanted, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + wanted + PAGE) + SKEW;
	struct weft_cqe cqe;

	QUEUE(1, recv, ep, weft_ptr(data, wanted))->flags = WEFT_SQE_TRUNCATE;
	cqe = SUCCEEDS(1);
	ASSERT_EQ(wanted, cqe.len);
	ASSERT_EQ(seed, cqe.tag);
	ASSERT_EQ(length, cqe.flags & WEFT_CQE_TRUNCATED ? cqe.extra : cqe.len);
	ASSERT_TRUE(has_pattern(data, wanted, seed) && all_bytes(data + wanted, PAGE, 0));
}

MODULE_SIDE(module_truncates_messages)
{
	module_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		module_receives_part(cases[i].length, cases[i].wanted, i);
	module_pongs(ep);
}

PEER_SIDE(module_truncates_messages)
{
	peer_connects(1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		endpoint_send_rts(far, MESSAGE_ID, i, cases[i].length);
		if (needs_truncate(i)) {
			const struct frame *frame = endpoint_expect(far, FRAME_TRUNCATE);

			ASSERT_EQ(MESSAGE_ID, frame->truncate.id);
			ASSERT_EQ(cases[i].wanted, frame->truncate.length);
		}
		if (cases[i].wanted)
			peer_serves_all_cts(cases[i].wanted, i, false);
	}
	/* As if it had crossed the last TRUNCATE */
	peer_aborts(true);
	peer_pings(far);
}

MODULE_SIDE(peer_truncates_messages)
{
	uint8_t *data = map_memory(LONG_LENGTH);

	module_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fill(data, cases[i].length, i);
		OK(weft_send_tag(ctx, ep, weft_ptr(data, cases[i].length), i, WEFT_SQE_SYNC));
		ASSERT_EQ(cases[i].length, weft_last_cqe(ctx)->len);
	}
	module_pongs(ep);
}

PEER_SIDE(peer_truncates_messages)
{
	uint32_t id = 0;

	peer_connects(1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		id = peer_takes_rts(cases[i].length, i);
		if (needs_truncate(i))
			PUT(far, TRUNCATE, .truncate = { .id = id, .length = cases[i].wanted });
		if (cases[i].wanted)
			peer_receives_with_one_cts(id, cases[i].wanted, i);
	}
	/* The id is unknown by now, so this is dropped. */
	PUT(far, TRUNCATE, .truncate = { .id = id });
	peer_pings(far);
}

TEST_HARNESS_MAIN
