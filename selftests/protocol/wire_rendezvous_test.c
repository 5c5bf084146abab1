// SPDX-License-Identifier: GPL-2.0
/* Long messages, and the ways of giving one up. */
#include <inttypes.h>

#include "lib/fixture.h"
#include "support/rendezvous.h"
#include "support/sides.h"

/* The later ones meet the registrations that the earlier left behind. */
static void module_receives_three(void)
{
	module_accepts();
	module_receives_long(LONG_LENGTH, 1);
	module_receives_long(SHORT_LENGTH, 2);
	module_receives_long(SHORT_LENGTH, 3);
}

MODULE_SIDE(peer_serves_cts_with_plain_sends)
{
	module_receives_three();
}

PEER_SIDE(peer_serves_cts_with_plain_sends)
{
	peer_connects(3);
	peer_sends_long(LONG_LENGTH, 1, false);
	peer_sends_long(SHORT_LENGTH, 2, false);
	peer_sends_long(SHORT_LENGTH, 3, true);
}

MODULE_SIDE(peer_serves_cts_and_invalidates)
{
	module_receives_three();
}

PEER_SIDE(peer_serves_cts_and_invalidates)
{
	peer_connects(3);
	peer_sends_long(LONG_LENGTH, 1, true);
	peer_sends_long(SHORT_LENGTH, 2, true);
	peer_sends_long(SHORT_LENGTH, 3, false);
}

/* Sends all its CTS frames at once. Their FINs may come in any order. */
static void peer_receives_long(size_t length, uint64_t seed, const uint32_t *chunks, size_t count)
{
	uint32_t id = peer_takes_rts(length, seed);
	uint8_t *data = map_memory(length);
	uint64_t open[8];

	for (size_t i = 0, at = 0; i < count; at += chunks[i++]) {
		peer_sends_cts(id, data, at, chunks[i]);
		open[i] = at;
	}
	while (count) {
		const struct frame *frame = endpoint_expect(far, FRAME_FIN);
		size_t i = 0;

		ASSERT_EQ(id, frame->fin.id);
		while (i < count && open[i] != frame->fin.offset)
			i++;
		CHECK(i < count, "FIN for offset %" PRIu64 ", which is not open",
		      frame->fin.offset);
		open[i] = open[--count];
	}
	ASSERT_TRUE(has_pattern(data, length, seed));
}

MODULE_SIDE(module_serves_cts)
{
	module_accepts();
	module_starts_long(LONG_LENGTH, 1);
	ASSERT_EQ(LONG_LENGTH, SUCCEEDS(1).len);
	module_starts_long(SHORT_LENGTH, 2);
	ASSERT_EQ(SHORT_LENGTH, SUCCEEDS(1).len);
}

PEER_SIDE(module_serves_cts)
{
	const uint32_t uneven[] = { 1, MAX_CTS_LEN, 12345, MAX_CTS_LEN - 1 }, single = SHORT_LENGTH;

	/* See memory_expose_once(). */
	peer_connects(peer->iwarp ? 3 : 1);
	peer_receives_long(LONG_LENGTH, 1, uneven, ARRAY_SIZE(uneven));
	peer_receives_long(SHORT_LENGTH, 2, &single, 1);
}

MODULE_SIDE(rts_carries_a_priority)
{
	uint8_t *data = map_memory(SHORT_LENGTH);

	fill(data, SHORT_LENGTH, 1);
	module_accepts();
	for (int priority = WEFT_PRIORITY_LOW; priority <= WEFT_PRIORITY_CRITICAL; priority++) {
		QUEUE(1, send, ep, weft_ptr(data, SHORT_LENGTH))->priority = priority;
		SUCCEEDS(1);
	}
	module_receives_long(SHORT_LENGTH, 2);
	module_receives_long(SHORT_LENGTH, 3);
}

PEER_SIDE(rts_carries_a_priority)
{
	peer_connects(1);
	for (uint32_t priority = 1; priority <= 4; priority++) {
		const struct frame *frame = endpoint_expect(far, FRAME_RTS);

		ASSERT_EQ(priority, frame->rts.priority);
		peer_receives_with_one_cts(frame->rts.id, SHORT_LENGTH, 1);
	}
	far->priority = 0;
	peer_sends_long(SHORT_LENGTH, 2, false);
	far->priority = UINT32_MAX;
	peer_sends_long(SHORT_LENGTH, 3, false);
}

MODULE_SIDE(peer_aborts_before_a_match)
{
	module_accepts();
	pair_barrier();
	module_pongs(ep);
}

PEER_SIDE(peer_aborts_before_a_match)
{
	peer_connects(1);
	endpoint_send_rts(far, MESSAGE_ID, 0, SHORT_LENGTH);
	peer_aborts(false);
	/* The id is unknown by now, like that of a message that has been received. */
	peer_aborts(true);
	pair_barrier();
	peer_pings(far);
}

MODULE_SIDE(peer_aborts_after_a_match)
{
	module_accepts();
	START(1, recv, ep, weft_ptr(map_memory(LONG_LENGTH), LONG_LENGTH));
	ENDS(1, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
	module_receives_long(SHORT_LENGTH, 1);
}

PEER_SIDE(peer_aborts_after_a_match)
{
	peer_connects(1);
	endpoint_send_rts(far, MESSAGE_ID, 0, LONG_LENGTH);
	endpoint_expect(far, FRAME_CTS);
	peer_aborts(true);
	peer_sends_long(SHORT_LENGTH, 1, true);
}

MODULE_SIDE(module_stops_a_message)
{
	module_accepts();
	START(1, recv, ep, weft_ptr(map_memory(LONG_LENGTH), LONG_LENGTH));
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, EITHER_EFFECT);
	module_pongs(ep);
}

PEER_SIDE(module_stops_a_message)
{
	peer_connects(1);
	endpoint_send_rts(far, MESSAGE_ID, 0, LONG_LENGTH);
	endpoint_expect(far, FRAME_CTS);
	pair_barrier();
	ASSERT_EQ(MESSAGE_ID, endpoint_expect_after(far, FRAME_CTS, FRAME_STOP)->stop.id);
	peer_aborts(true);
	peer_pings(far);
}

MODULE_SIDE(module_aborts_a_message)
{
	module_accepts();
	module_starts_long(SHORT_LENGTH, 1);
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	module_pongs(ep);
}

PEER_SIDE(module_aborts_a_message)
{
	uint32_t id;

	peer_connects(1);
	id = peer_takes_rts(SHORT_LENGTH, 1);
	pair_barrier();
	ASSERT_EQ(id, endpoint_expect(far, FRAME_ABORT)->abort.id);
	PUT(far, ABORTED, .aborted = { id, false });
	peer_pings(far);
}

MODULE_SIDE(peer_stops_a_message)
{
	module_accepts();
	module_starts_long(SHORT_LENGTH, 1);
	ENDS(1, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
	module_pongs(ep);
}

PEER_SIDE(peer_stops_a_message)
{
	uint8_t *data = map_memory(SHORT_LENGTH);
	uint32_t id;

	peer_connects(1);
	id = peer_takes_rts(SHORT_LENGTH, 1);
	PUT(far, STOP, .stop = { .id = id });
	ASSERT_EQ(id, endpoint_expect(far, FRAME_ABORT)->abort.id);
	/* The module must drop a CTS that comes too late, and a STOP. */
	peer_sends_cts(id, data, 0, SHORT_LENGTH);
	PUT(far, ABORTED, .aborted = { id, true });
	PUT(far, STOP, .stop = { .id = id });
	peer_pings(far);
	ASSERT_TRUE(all_bytes(data, SHORT_LENGTH, 0));
}

TEST_HARNESS_MAIN
