/* SPDX-License-Identifier: GPL-2.0 */
/* Long messages, and the ways of giving one up. */
#ifndef WIRE_RENDEZVOUS_H
#define WIRE_RENDEZVOUS_H

#include <inttypes.h>

#include "sides.h"

#define LONG_LENGTH (2 * MAX_PULL + 12345)
#define SHORT_LENGTH (MAX_EAGER + 1)
/* Of the buffers within their pages */
#define SKEW 333
#define MESSAGE_ID 0xfedc0001

static void module_receives_long(size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + length + PAGE);
	struct weft_cqe cqe;

	QUEUE(1, recv, ep, weft_ptr(data + SKEW, length + PAGE));
	cqe = SUCCEEDS(1);
	ASSERT_EQ(length, cqe.len);
	ASSERT_EQ(seed, cqe.tag);
	ASSERT_TRUE(has_pattern(data + SKEW, length, seed));
	ASSERT_TRUE(all_bytes(data, SKEW, 0) && all_bytes(data + SKEW + length, PAGE, 0));
}

static struct pull peer_takes_pull(size_t offset, size_t left)
{
	struct pull pull = endpoint_expect(far, FRAME_PULL)->pull;

	ASSERT_EQ(MESSAGE_ID, pull.id);
	ASSERT_EQ(offset, pull.offset);
	ASSERT_EQ(peer->rail->number, pull.rail);
	ASSERT_TRUE(pull.length >= 1 && pull.length <= MAX_PULL && pull.length <= left);
	return pull;
}

/* Serves a PULL from the message at @data, and returns how many bytes it took. */
static size_t peer_pushes(struct pull pull, const uint8_t *data, unsigned int lane, bool invalidate)
{
	struct key key = { .iova = pull.iova, .rkey = pull.rkey };

	memory_write(peer, lane, key, data + pull.offset, pull.length);
	PUT(far, PUSHED, .pushed = { .id = pull.id, .offset = pull.offset });
	if (invalidate)
		peer_flush_invalidating(peer, key.rkey);
	return pull.length;
}

/* Serves PULLs of whatever sizes until they add up to @length. */
static void peer_pushes_all(size_t length, uint64_t seed, bool invalidate)
{
	uint8_t *data = map_memory(length);
	unsigned int turn = 0;

	fill(data, length, seed);
	for (size_t done = 0; done < length; turn++)
		done += peer_pushes(peer_takes_pull(done, length - done), data,
				    turn % peer->ours.lanes, invalidate);
}

static void peer_sends_long(size_t length, uint64_t seed, bool invalidate)
{
	endpoint_announce(far, MESSAGE_ID, seed, length);
	peer_pushes_all(length, seed, invalidate);
}

/* The later ones meet the registrations that the earlier left behind. */
static void module_receives_three(void)
{
	module_accepts();
	module_receives_long(LONG_LENGTH, 1);
	module_receives_long(SHORT_LENGTH, 2);
	module_receives_long(SHORT_LENGTH, 3);
}

MODULE_SIDE(peer_pushes_with_plain_sends)
{
	module_receives_three();
}

PEER_SIDE(peer_pushes_with_plain_sends)
{
	peer_dials(3);
	peer_sends_long(LONG_LENGTH, 1, false);
	peer_sends_long(SHORT_LENGTH, 2, false);
	peer_sends_long(SHORT_LENGTH, 3, true);
}

MODULE_SIDE(peer_pushes_and_invalidates)
{
	module_receives_three();
}

PEER_SIDE(peer_pushes_and_invalidates)
{
	peer_dials(3);
	peer_sends_long(LONG_LENGTH, 1, true);
	peer_sends_long(SHORT_LENGTH, 2, true);
	peer_sends_long(SHORT_LENGTH, 3, false);
}

static void module_starts_long(size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + length) + SKEW;

	fill(data, length, seed);
	QUEUE(1, send, ep, weft_ptr(data, length))->tag = seed;
	OK(weft_submit(ctx));
}

static uint32_t peer_takes_announce(size_t length, uint64_t seed)
{
	const struct frame *frame = endpoint_expect(far, FRAME_ANNOUNCE);

	ASSERT_EQ(length, frame->announce.length);
	ASSERT_EQ(seed, frame->announce.tag);
	ASSERT_EQ(NORMAL_PRIORITY, frame->announce.priority);
	return frame->announce.id;
}

/* A part of the message at @data */
static void peer_pulls(uint32_t id, uint8_t *data, uint64_t offset, uint32_t length)
{
	struct key key = memory_expose_once(peer, data + offset, length);

	PUT(far, PULL, .pull = { id, key.rkey, key.iova, length, peer->rail->number, offset });
}

static void peer_pulls_at_once(uint32_t id, size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(length);
	const struct frame *frame;

	peer_pulls(id, data, 0, length);
	frame = endpoint_expect(far, FRAME_PUSHED);
	ASSERT_EQ(id, frame->pushed.id);
	ASSERT_EQ(0, frame->pushed.offset);
	ASSERT_TRUE(has_pattern(data, length, seed));
}

/* Opens all its PULLs at once. Their PUSHEDs may come in any order. */
static void peer_receives_long(size_t length, uint64_t seed, const uint32_t *pieces, size_t count)
{
	uint32_t id = peer_takes_announce(length, seed);
	uint8_t *data = map_memory(length);
	uint64_t open[8];

	for (size_t i = 0, at = 0; i < count; at += pieces[i++]) {
		peer_pulls(id, data, at, pieces[i]);
		open[i] = at;
	}
	while (count) {
		const struct frame *frame = endpoint_expect(far, FRAME_PUSHED);
		size_t i = 0;

		ASSERT_EQ(id, frame->pushed.id);
		while (i < count && open[i] != frame->pushed.offset)
			i++;
		CHECK(i < count, "PUSHED for offset %" PRIu64 ", which is not open",
		      frame->pushed.offset);
		open[i] = open[--count];
	}
	ASSERT_TRUE(has_pattern(data, length, seed));
}

MODULE_SIDE(module_pushes)
{
	module_accepts();
	module_starts_long(LONG_LENGTH, 1);
	ASSERT_EQ(LONG_LENGTH, SUCCEEDS(1).len);
	module_starts_long(SHORT_LENGTH, 2);
	ASSERT_EQ(SHORT_LENGTH, SUCCEEDS(1).len);
}

PEER_SIDE(module_pushes)
{
	const uint32_t uneven[] = { 1, MAX_PULL, 12345, MAX_PULL - 1 }, single = SHORT_LENGTH;

	/* See memory_expose_once(). */
	peer_dials(peer->iwarp ? 3 : 1);
	peer_receives_long(LONG_LENGTH, 1, uneven, ARRAY_SIZE(uneven));
	peer_receives_long(SHORT_LENGTH, 2, &single, 1);
}

MODULE_SIDE(announces_carry_a_priority)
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

PEER_SIDE(announces_carry_a_priority)
{
	peer_dials(1);
	for (uint32_t priority = 1; priority <= 4; priority++) {
		const struct frame *frame = endpoint_expect(far, FRAME_ANNOUNCE);

		ASSERT_EQ(priority, frame->announce.priority);
		peer_pulls_at_once(frame->announce.id, SHORT_LENGTH, 1);
	}
	far->priority = 0;
	peer_sends_long(SHORT_LENGTH, 2, false);
	far->priority = UINT32_MAX;
	peer_sends_long(SHORT_LENGTH, 3, false);
}

static void peer_aborts(bool matched)
{
	const struct frame *frame;

	PUT(far, ABORT, .abort = { .id = MESSAGE_ID });
	frame = endpoint_expect_after(far, FRAME_PULL, FRAME_ABORTED);
	ASSERT_EQ(MESSAGE_ID, frame->aborted.id);
	ASSERT_EQ(matched, !!frame->aborted.matched);
}

MODULE_SIDE(peer_aborts_before_a_match)
{
	module_accepts();
	pair_barrier();
	module_pongs(ep);
}

PEER_SIDE(peer_aborts_before_a_match)
{
	peer_dials(1);
	endpoint_announce(far, MESSAGE_ID, 0, SHORT_LENGTH);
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
	peer_dials(1);
	endpoint_announce(far, MESSAGE_ID, 0, LONG_LENGTH);
	endpoint_expect(far, FRAME_PULL);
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
	peer_dials(1);
	endpoint_announce(far, MESSAGE_ID, 0, LONG_LENGTH);
	endpoint_expect(far, FRAME_PULL);
	pair_barrier();
	ASSERT_EQ(MESSAGE_ID, endpoint_expect_after(far, FRAME_PULL, FRAME_STOP)->stop.id);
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

	peer_dials(1);
	id = peer_takes_announce(SHORT_LENGTH, 1);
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

	peer_dials(1);
	id = peer_takes_announce(SHORT_LENGTH, 1);
	PUT(far, STOP, .stop = { .id = id });
	ASSERT_EQ(id, endpoint_expect(far, FRAME_ABORT)->abort.id);
	/* The module must drop a PULL that comes too late, and a STOP. */
	peer_pulls(id, data, 0, SHORT_LENGTH);
	PUT(far, ABORTED, .aborted = { id, true });
	PUT(far, STOP, .stop = { .id = id });
	peer_pings(far);
	ASSERT_TRUE(all_bytes(data, SHORT_LENGTH, 0));
}

#endif
