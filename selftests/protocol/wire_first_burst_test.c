// SPDX-License-Identifier: GPL-2.0
/* Long messages whose bytes follow their RTS. */
#include "lib/fixture.h"
#include "support/rendezvous.h"
#include "support/sides.h"

#define BURST_LENGTH (2 * MAX_EAGER + 123)

/* Of a message of up to MAX_FIRST_BURST bytes with the pattern of @seed */
static void peer_sends_first_burst(uint32_t offset, size_t length, uint64_t seed)
{
	struct frame *frame = FRAME(FIRST_BURST, far->remote,
				    .first_burst = { MESSAGE_ID, offset });
	static uint8_t data[MAX_FIRST_BURST];

	fill(data, sizeof(data), seed);
	memcpy(frame->first_burst.data, data + offset, length);
	frame->length += length - 1;
	peer_put(peer, frame);
}

static void peer_takes_first_burst(uint32_t id, uint8_t *data, size_t length)
{
	for (size_t at = 0; at < length;) {
		const struct frame *frame = endpoint_expect(far, FRAME_FIRST_BURST);

		ASSERT_EQ(id, frame->first_burst.id);
		ASSERT_EQ(at, frame->first_burst.offset);
		ASSERT_GE(length, at + frame_extra(frame) + 1);
		memcpy(data + at, frame->first_burst.data, frame_extra(frame) + 1);
		at += frame_extra(frame) + 1;
	}
}

static void peer_takes_truncate(uint64_t length)
{
	const struct frame *frame = endpoint_expect(far, FRAME_TRUNCATE);

	ASSERT_EQ(MESSAGE_ID, frame->truncate.id);
	ASSERT_EQ(length, frame->truncate.length);
}

/* The message tells the peer that the receive is waiting. */
static struct area module_awaits_first_burst(size_t room)
{
	struct area area = new_area(SKEW + room + PAGE);

	QUEUE(2, recv, ep, weft_in(area.region, SKEW, room))->flags = WEFT_SQE_TRUNCATE;
	module_sends(ep, 0, 0);
	return area;
}

static void module_receives_first_burst(size_t room, size_t length, uint64_t seed)
{
	struct area area = module_awaits_first_burst(room);

	ASSERT_EQ(length, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data + SKEW, length, seed));
	ASSERT_TRUE(all_bytes(area.data, SKEW, 0) && all_bytes(area.data + SKEW + length, PAGE, 0));
}

/* Both in one packet, so that the module has no time to send a CTS. */
static void peer_starts_first_burst(uint64_t seed)
{
	peer_receives(far, 0, 0);
	endpoint_send_rts(far, MESSAGE_ID, seed, BURST_LENGTH);
	peer_sends_first_burst(0, MAX_EAGER, seed);
	peer_request_ack(peer);
}

MODULE_SIDE(waiting_receive_takes_a_first_burst)
{
	module_accepts();
	module_receives_first_burst(MAX_FIRST_BURST, BURST_LENGTH, 1);
	module_receives_first_burst(MAX_EAGER + 1, MAX_EAGER + 1, 2);
	module_pongs(ep);
}

PEER_SIDE(waiting_receive_takes_a_first_burst)
{
	peer_connects(1);
	for (uint64_t seed = 1; seed <= 2; seed++) {
		peer_starts_first_burst(seed);
		peer_sends_first_burst(MAX_EAGER, MAX_EAGER, seed);
		/* More than the RTS said, which must not land */
		peer_sends_first_burst(2 * MAX_EAGER, MAX_EAGER, seed);
		if (seed == 2)
			peer_takes_truncate(MAX_EAGER + 1);
		peer_takes_truncate(0);
	}
	peer_pings(far);
}

MODULE_SIDE(first_burst_that_does_not_fit_gets_a_cts)
{
	module_accepts();
	module_receives_first_burst(BURST_LENGTH, BURST_LENGTH, 1);
	pair_barrier();
	module_receives_long(SHORT_LENGTH, 2);
}

PEER_SIDE(first_burst_that_does_not_fit_gets_a_cts)
{
	peer_connects(1);
	peer_starts_first_burst(1);
	peer_sends_first_burst(MAX_EAGER + 1, 100, 9);
	peer_sends_first_burst(MAX_EAGER, MAX_EAGER, 9);
	peer_serves_all_cts(BURST_LENGTH, 1, false);

	/* No receive is waiting for this one. */
	endpoint_send_rts(far, MESSAGE_ID, 2, SHORT_LENGTH);
	peer_sends_first_burst(0, MAX_EAGER, 9);
	peer_sends_first_burst(MAX_EAGER, 1, 9);
	peer_request_ack(peer);
	pair_barrier();
	peer_serves_all_cts(SHORT_LENGTH, 2, false);
}

MODULE_SIDE(receive_amid_a_first_burst_can_be_cancelled)
{
	struct area area;

	module_accepts();
	area = module_awaits_first_burst(BURST_LENGTH);
	pair_barrier();
	OK(weft_cancel(ctx, 2));
	ENDS(2, WEFT_R_CANCELLED, WEFT_MAYBE_EFFECT);
	module_pongs(ep);
	ASSERT_TRUE(all_bytes(area.data + SKEW + MAX_EAGER, BURST_LENGTH - MAX_EAGER, 0));
}

PEER_SIDE(receive_amid_a_first_burst_can_be_cancelled)
{
	peer_connects(1);
	peer_starts_first_burst(1);
	pair_barrier();
	endpoint_expect(far, FRAME_STOP);
	peer_sends_first_burst(MAX_EAGER, MAX_EAGER, 1);
	peer_aborts(true);
	peer_sends_first_burst(MAX_EAGER, MAX_EAGER, 1);
	peer_pings(far);
}

MODULE_SIDE(receive_amid_a_first_burst_keeps_it_from_a_later_match)
{
	struct area area;

	module_accepts();
	area = module_awaits_first_burst(BURST_LENGTH);
	pair_barrier();
	START(3, recv, ep, weft_ptr(map_memory(SHORT_LENGTH), SHORT_LENGTH));
	ASSERT_EQ(BURST_LENGTH, SUCCEEDS(2).len);
	ASSERT_TRUE(has_pattern(area.data + SKEW, BURST_LENGTH, 1));
	ENDS(3, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
}

PEER_SIDE(receive_amid_a_first_burst_keeps_it_from_a_later_match)
{
	peer_connects(1);
	peer_starts_first_burst(1);
	endpoint_send_rts(far, MESSAGE_ID + 1, 0, SHORT_LENGTH);
	peer_request_ack(peer);
	pair_barrier();
	ASSERT_EQ(MESSAGE_ID + 1, endpoint_expect(far, FRAME_CTS)->cts.id);
	peer_sends_first_burst(MAX_EAGER, MAX_EAGER, 1);
	peer_sends_first_burst(2 * MAX_EAGER, BURST_LENGTH - 2 * MAX_EAGER, 1);
	peer_takes_truncate(0);
	PUT(far, ABORT, .abort = { .id = MESSAGE_ID + 1 });
	endpoint_expect(far, FRAME_ABORTED);
}

MODULE_SIDE(link_uses_only_the_features_of_both_ends)
{
	module_accepts();
	pair_barrier();
	module_starts_long(MAX_FIRST_BURST, 1);
	ASSERT_EQ(MAX_FIRST_BURST, SUCCEEDS(1).len);
}

/* It is a later release, with many features but not that of first bursts. */
PEER_SIDE(link_uses_only_the_features_of_both_ends)
{
	peer->ours.features = ~FEATURE_FIRST_BURSTS;
	peer_connects(1);
	far->sees_first_bursts = true;
	pair_barrier();
	peer_receives_with_one_cts(peer_takes_rts(MAX_FIRST_BURST, 1), MAX_FIRST_BURST, 1);
}

MODULE_SIDE(module_sends_a_lone_message_of_middling_length_as_a_first_burst)
{
	module_accepts();
	pair_barrier();
	module_starts_long(MAX_FIRST_BURST, 1);
	module_starts_long(SHORT_LENGTH, 2);
	ASSERT_EQ(MAX_FIRST_BURST, SUCCEEDS(1).len);
	ASSERT_EQ(SHORT_LENGTH, SUCCEEDS(1).len);
	module_starts_long(MAX_FIRST_BURST + 1, 3);
	SUCCEEDS(1);
}

PEER_SIDE(module_sends_a_lone_message_of_middling_length_as_a_first_burst)
{
	uint8_t *data = map_memory(MAX_FIRST_BURST);
	uint32_t first, second;

	peer_connects(1);
	far->sees_first_bursts = true;
	pair_barrier();
	first = peer_takes_rts(MAX_FIRST_BURST, 1);
	peer_takes_first_burst(first, data, MAX_FIRST_BURST);
	ASSERT_TRUE(has_pattern(data, MAX_FIRST_BURST, 1));
	second = peer_takes_rts(SHORT_LENGTH, 2);
	PUT(far, TRUNCATE, .truncate = { .id = first });
	peer_receives_with_one_cts(second, SHORT_LENGTH, 2);
	peer_receives_with_one_cts(peer_takes_rts(MAX_FIRST_BURST + 1, 3), MAX_FIRST_BURST + 1, 3);
}

MODULE_SIDE(send_whose_cancel_comes_after_its_first_burst_was_taken_succeeds)
{
	module_accepts();
	module_starts_long(BURST_LENGTH, 1);
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	ASSERT_EQ(BURST_LENGTH, SUCCEEDS(1).len);
	module_pongs(ep);
}

PEER_SIDE(send_whose_cancel_comes_after_its_first_burst_was_taken_succeeds)
{
	uint32_t id;

	peer_connects(1);
	id = peer_takes_rts(BURST_LENGTH, 1);
	pair_barrier();
	endpoint_expect(far, FRAME_ABORT);
	/* As if it had crossed the ABORT */
	PUT(far, TRUNCATE, .truncate = { .id = id });
	PUT(far, ABORTED, .aborted = { id, true });
	peer_pings(far);
}

MODULE_SIDE(send_with_a_first_burst_admits_an_effect_when_the_peer_closes)
{
	module_accepts();
	module_starts_long(BURST_LENGTH, 1);
	ENDS(1, WEFT_R_PEER_CLOSED, WEFT_MAYBE_EFFECT);
}

PEER_SIDE(send_with_a_first_burst_admits_an_effect_when_the_peer_closes)
{
	peer_connects(1);
	peer_takes_rts(BURST_LENGTH, 1);
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	endpoint_expect(far, FRAME_CLOSE);
}

/* Its second frame's pages have never been touched, and no fault may be taken for them. */
MODULE_SIDE(first_burst_that_would_fault_is_void)
{
	uint8_t *data = map_memory(BURST_LENGTH);

	MUST(!madvise(data, BURST_LENGTH, MADV_NOHUGEPAGE));
	fill(data, MAX_EAGER, 1);
	module_accepts();
	pair_barrier();
	OK(weft_send(ctx, ep, weft_ptr(data, BURST_LENGTH)));
}

PEER_SIDE(first_burst_that_would_fault_is_void)
{
	uint8_t *data = map_memory(BURST_LENGTH);
	const struct frame *frame;
	uint32_t id;

	peer_connects(1);
	far->sees_first_bursts = true;
	pair_barrier();
	id = peer_takes_rts(BURST_LENGTH, 0);
	peer_takes_first_burst(id, data, MAX_EAGER);
	frame = endpoint_expect(far, FRAME_FIRST_BURST);
	ASSERT_EQ(UINT32_MAX, frame->first_burst.offset);
	ASSERT_TRUE(all_bytes(frame->first_burst.data, frame_extra(frame) + 1, 0));

	memset(data, 0xff, BURST_LENGTH);
	peer_sends_cts(id, data, 0, BURST_LENGTH);
	endpoint_expect(far, FRAME_FIN);
	ASSERT_TRUE(has_pattern(data, MAX_EAGER, 1));
	ASSERT_TRUE(all_bytes(data + MAX_EAGER, BURST_LENGTH - MAX_EAGER, 0));
}

TEST_HARNESS_MAIN
