// SPDX-License-Identifier: GPL-2.0
/* Long messages whose bytes follow their ANNOUNCE. */
#include "lib/fixture.h"
#include "support/rendezvous.h"
#include "support/sides.h"

#define PREVIEWED (2 * MAX_EAGER + 123)

/* Of a message of up to MAX_PREVIEW bytes with the pattern of @seed */
static void peer_previews(uint32_t offset, size_t length, uint64_t seed)
{
	struct frame *frame = FRAME(PREVIEW, far->remote, .preview = { MESSAGE_ID, offset });
	static uint8_t data[MAX_PREVIEW];

	fill(data, sizeof(data), seed);
	memcpy(frame->preview.data, data + offset, length);
	frame->length += length - 1;
	peer_put(peer, frame);
}

static void peer_takes_previews(uint32_t id, uint8_t *data, size_t length)
{
	for (size_t at = 0; at < length;) {
		const struct frame *frame = endpoint_expect(far, FRAME_PREVIEW);

		ASSERT_EQ(id, frame->preview.id);
		ASSERT_EQ(at, frame->preview.offset);
		ASSERT_GE(length, at + frame_extra(frame) + 1);
		memcpy(data + at, frame->preview.data, frame_extra(frame) + 1);
		at += frame_extra(frame) + 1;
	}
}

static void peer_takes_trim(uint64_t length)
{
	const struct frame *frame = endpoint_expect(far, FRAME_TRIM);

	ASSERT_EQ(MESSAGE_ID, frame->trim.id);
	ASSERT_EQ(length, frame->trim.length);
}

/* The message tells the peer that the receive is waiting. */
static struct area module_awaits_preview(size_t room)
{
	struct area area = new_area(SKEW + room + PAGE);

	QUEUE(2, recv, ep, weft_in(area.region, SKEW, room))->flags = WEFT_SQE_TRUNCATE;
	module_sends(ep, 0, 0);
	return area;
}

static void module_receives_previewed(size_t room, size_t length, uint64_t seed)
{
	struct area area = module_awaits_preview(room);

	ASSERT_EQ(length, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data + SKEW, length, seed));
	ASSERT_TRUE(all_bytes(area.data, SKEW, 0) && all_bytes(area.data + SKEW + length, PAGE, 0));
}

/* Both in one packet, so that the module has no time to pull. */
static void peer_starts_previewed(uint64_t seed)
{
	peer_receives(far, 0, 0);
	endpoint_announce(far, MESSAGE_ID, seed, PREVIEWED);
	peer_previews(0, MAX_EAGER, seed);
	peer_ask(peer);
}

MODULE_SIDE(waiting_receive_takes_a_preview)
{
	module_accepts();
	module_receives_previewed(MAX_PREVIEW, PREVIEWED, 1);
	module_receives_previewed(MAX_EAGER + 1, MAX_EAGER + 1, 2);
	module_pongs(ep);
}

PEER_SIDE(waiting_receive_takes_a_preview)
{
	peer_dials(1);
	for (uint64_t seed = 1; seed <= 2; seed++) {
		peer_starts_previewed(seed);
		peer_previews(MAX_EAGER, MAX_EAGER, seed);
		/* More than was announced, which must not land */
		peer_previews(2 * MAX_EAGER, MAX_EAGER, seed);
		if (seed == 2)
			peer_takes_trim(MAX_EAGER + 1);
		peer_takes_trim(0);
	}
	peer_pings(far);
}

MODULE_SIDE(preview_that_does_not_fit_is_pulled)
{
	module_accepts();
	module_receives_previewed(PREVIEWED, PREVIEWED, 1);
	pair_barrier();
	module_receives_long(SHORT_LENGTH, 2);
}

PEER_SIDE(preview_that_does_not_fit_is_pulled)
{
	peer_dials(1);
	peer_starts_previewed(1);
	peer_previews(MAX_EAGER + 1, 100, 9);
	peer_previews(MAX_EAGER, MAX_EAGER, 9);
	peer_pushes_all(PREVIEWED, 1, false);

	/* No receive is waiting for this one. */
	endpoint_announce(far, MESSAGE_ID, 2, SHORT_LENGTH);
	peer_previews(0, MAX_EAGER, 9);
	peer_previews(MAX_EAGER, 1, 9);
	peer_ask(peer);
	pair_barrier();
	peer_pushes_all(SHORT_LENGTH, 2, false);
}

MODULE_SIDE(receive_amid_a_preview_can_be_cancelled)
{
	struct area area;

	module_accepts();
	area = module_awaits_preview(PREVIEWED);
	pair_barrier();
	OK(weft_cancel(ctx, 2));
	ENDS(2, WEFT_R_CANCELLED, WEFT_MAYBE_EFFECT);
	module_pongs(ep);
	ASSERT_TRUE(all_bytes(area.data + SKEW + MAX_EAGER, PREVIEWED - MAX_EAGER, 0));
}

PEER_SIDE(receive_amid_a_preview_can_be_cancelled)
{
	peer_dials(1);
	peer_starts_previewed(1);
	pair_barrier();
	endpoint_expect(far, FRAME_STOP);
	peer_previews(MAX_EAGER, MAX_EAGER, 1);
	peer_aborts(true);
	peer_previews(MAX_EAGER, MAX_EAGER, 1);
	peer_pings(far);
}

MODULE_SIDE(receive_amid_a_preview_keeps_it_from_a_later_match)
{
	struct area area;

	module_accepts();
	area = module_awaits_preview(PREVIEWED);
	pair_barrier();
	START(3, recv, ep, weft_ptr(map_memory(SHORT_LENGTH), SHORT_LENGTH));
	ASSERT_EQ(PREVIEWED, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data + SKEW, PREVIEWED, 1));
	ENDS(3, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
}

PEER_SIDE(receive_amid_a_preview_keeps_it_from_a_later_match)
{
	peer_dials(1);
	peer_starts_previewed(1);
	endpoint_announce(far, MESSAGE_ID + 1, 0, SHORT_LENGTH);
	peer_ask(peer);
	pair_barrier();
	ASSERT_EQ(MESSAGE_ID + 1, endpoint_expect(far, FRAME_PULL)->pull.id);
	peer_previews(MAX_EAGER, MAX_EAGER, 1);
	peer_previews(2 * MAX_EAGER, PREVIEWED - 2 * MAX_EAGER, 1);
	peer_takes_trim(0);
	PUT(far, ABORT, .abort = { .id = MESSAGE_ID + 1 });
	endpoint_expect(far, FRAME_ABORTED);
}

MODULE_SIDE(link_uses_only_the_features_of_both_ends)
{
	module_accepts();
	pair_barrier();
	module_starts_long(MAX_PREVIEW, 1);
	ASSERT_EQ(MAX_PREVIEW, SUCCEEDS(1).len);
}

/* It is a later release, with many features but not that of previews. */
PEER_SIDE(link_uses_only_the_features_of_both_ends)
{
	peer->ours.features = ~FEATURE_PREVIEWS;
	peer_dials(1);
	far->sees_previews = true;
	pair_barrier();
	peer_pulls_at_once(peer_takes_announce(MAX_PREVIEW, 1), MAX_PREVIEW, 1);
}

MODULE_SIDE(module_previews_a_lone_message_of_middling_length)
{
	module_accepts();
	pair_barrier();
	module_starts_long(MAX_PREVIEW, 1);
	module_starts_long(SHORT_LENGTH, 2);
	ASSERT_EQ(MAX_PREVIEW, SUCCEEDS(1).len);
	ASSERT_EQ(SHORT_LENGTH, SUCCEEDS(1).len);
	module_starts_long(MAX_PREVIEW + 1, 3);
	SUCCEEDS(1);
}

PEER_SIDE(module_previews_a_lone_message_of_middling_length)
{
	uint8_t *data = map_memory(MAX_PREVIEW);
	uint32_t first, second;

	peer_dials(1);
	far->sees_previews = true;
	pair_barrier();
	first = peer_takes_announce(MAX_PREVIEW, 1);
	peer_takes_previews(first, data, MAX_PREVIEW);
	ASSERT_TRUE(has_pattern(data, MAX_PREVIEW, 1));
	second = peer_takes_announce(SHORT_LENGTH, 2);
	PUT(far, TRIM, .trim = { .id = first });
	peer_pulls_at_once(second, SHORT_LENGTH, 2);
	peer_pulls_at_once(peer_takes_announce(MAX_PREVIEW + 1, 3), MAX_PREVIEW + 1, 3);
}

MODULE_SIDE(send_whose_cancel_comes_after_its_preview_was_taken_succeeds)
{
	module_accepts();
	module_starts_long(PREVIEWED, 1);
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	ASSERT_EQ(PREVIEWED, SUCCEEDS(1).len);
	module_pongs(ep);
}

PEER_SIDE(send_whose_cancel_comes_after_its_preview_was_taken_succeeds)
{
	uint32_t id;

	peer_dials(1);
	id = peer_takes_announce(PREVIEWED, 1);
	pair_barrier();
	endpoint_expect(far, FRAME_ABORT);
	/* As if it had crossed the ABORT */
	PUT(far, TRIM, .trim = { .id = id });
	PUT(far, ABORTED, .aborted = { id, true });
	peer_pings(far);
}

MODULE_SIDE(previewed_send_admits_an_effect_when_the_peer_closes)
{
	module_accepts();
	module_starts_long(PREVIEWED, 1);
	ENDS(1, WEFT_R_PEER_CLOSED, WEFT_MAYBE_EFFECT);
}

PEER_SIDE(previewed_send_admits_an_effect_when_the_peer_closes)
{
	peer_dials(1);
	peer_takes_announce(PREVIEWED, 1);
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	endpoint_expect(far, FRAME_CLOSE);
}

/* Its second frame's pages have never been touched, and no fault may be taken for them. */
MODULE_SIDE(preview_that_would_fault_is_void)
{
	uint8_t *data = map_memory(PREVIEWED);

	MUST(!madvise(data, PREVIEWED, MADV_NOHUGEPAGE));
	fill(data, MAX_EAGER, 1);
	module_accepts();
	pair_barrier();
	OK(weft_send(ctx, ep, weft_ptr(data, PREVIEWED)));
}

PEER_SIDE(preview_that_would_fault_is_void)
{
	uint8_t *data = map_memory(PREVIEWED);
	const struct frame *frame;
	uint32_t id;

	peer_dials(1);
	far->sees_previews = true;
	pair_barrier();
	id = peer_takes_announce(PREVIEWED, 0);
	peer_takes_previews(id, data, MAX_EAGER);
	frame = endpoint_expect(far, FRAME_PREVIEW);
	ASSERT_EQ(UINT32_MAX, frame->preview.offset);
	ASSERT_TRUE(all_bytes(frame->preview.data, frame_extra(frame) + 1, 0));

	memset(data, 0xff, PREVIEWED);
	peer_pulls(id, data, 0, PREVIEWED);
	endpoint_expect(far, FRAME_PUSHED);
	ASSERT_TRUE(has_pattern(data, MAX_EAGER, 1));
	ASSERT_TRUE(all_bytes(data + MAX_EAGER, PREVIEWED - MAX_EAGER, 0));
}

TEST_HARNESS_MAIN
