// SPDX-License-Identifier: GPL-2.0
/* Short and empty messages by rendezvous, and receivers that want only a part. */
#include "lib/fixture.h"
#include "support/rendezvous.h"
#include "support/sides.h"

static const struct {
	uint32_t length, wanted;
} trims[] = {
	{ 100, 100 }, { 0, 0 }, { 100, 1 }, { LONG_LENGTH, 5000 }, { LONG_LENGTH, 0 },
};

static bool needs_trim(size_t i)
{
	return !trims[i].wanted || trims[i].wanted < trims[i].length;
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

MODULE_SIDE(module_trims_messages)
{
	module_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(trims); i++)
		module_receives_part(trims[i].length, trims[i].wanted, i);
	module_pongs(ep);
}

PEER_SIDE(module_trims_messages)
{
	peer_dials(1);
	for (size_t i = 0; i < ARRAY_SIZE(trims); i++) {
		endpoint_announce(far, MESSAGE_ID, i, trims[i].length);
		if (needs_trim(i)) {
			const struct frame *frame = endpoint_expect(far, FRAME_TRIM);

			ASSERT_EQ(MESSAGE_ID, frame->trim.id);
			ASSERT_EQ(trims[i].wanted, frame->trim.length);
		}
		if (trims[i].wanted)
			peer_pushes_all(trims[i].wanted, i, false);
	}
	/* As if it had crossed the last TRIM */
	peer_aborts(true);
	peer_pings(far);
}

MODULE_SIDE(peer_trims_messages)
{
	uint8_t *data = map_memory(LONG_LENGTH);

	module_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(trims); i++) {
		fill(data, trims[i].length, i);
		OK(weft_send_tag(ctx, ep, weft_ptr(data, trims[i].length), i, WEFT_SQE_SYNC));
		ASSERT_EQ(trims[i].length, weft_last_cqe(ctx)->len);
	}
	module_pongs(ep);
}

PEER_SIDE(peer_trims_messages)
{
	uint32_t id = 0;

	peer_dials(1);
	for (size_t i = 0; i < ARRAY_SIZE(trims); i++) {
		id = peer_takes_announce(trims[i].length, i);
		if (needs_trim(i))
			PUT(far, TRIM, .trim = { .id = id, .length = trims[i].wanted });
		if (trims[i].wanted)
			peer_pulls_at_once(id, trims[i].wanted, i);
	}
	/* The id is unknown by now, so this is dropped. */
	PUT(far, TRIM, .trim = { .id = id });
	peer_pings(far);
}

TEST_HARNESS_MAIN
