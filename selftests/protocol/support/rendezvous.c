// SPDX-License-Identifier: GPL-2.0
#include "rendezvous.h"

void module_receives_long(size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + length + PAGE);
	struct weft_cqe cqe;

	QUEUE(1, recv, ep, weft_ptr(data + SKEW, length + PAGE));
	cqe = SUCCEEDS(1);
	REQUIRE_EQ(length, cqe.len);
	REQUIRE_EQ(seed, cqe.tag);
	REQUIRE(has_pattern(data + SKEW, length, seed));
	REQUIRE(all_bytes(data, SKEW, 0) && all_bytes(data + SKEW + length, PAGE, 0));
}

struct pull peer_takes_pull(size_t offset, size_t left)
{
	struct pull pull = endpoint_expect(far, FRAME_PULL)->pull;

	REQUIRE_EQ(MESSAGE_ID, pull.id);
	REQUIRE_EQ(offset, pull.offset);
	REQUIRE_EQ(peer->rail->number, pull.rail);
	REQUIRE(pull.length >= 1 && pull.length <= MAX_PULL && pull.length <= left);
	return pull;
}

size_t peer_pushes(struct pull pull, const uint8_t *data, unsigned int lane, bool invalidate)
{
	struct key key = { .iova = pull.iova, .rkey = pull.rkey };

	memory_write(peer, lane, key, data + pull.offset, pull.length);
	PUT(far, PUSHED, .pushed = { .id = pull.id, .offset = pull.offset });
	if (invalidate)
		peer_flush_invalidating(peer, key.rkey);
	return pull.length;
}

void peer_pushes_all(size_t length, uint64_t seed, bool invalidate)
{
	uint8_t *data = map_memory(length);
	unsigned int turn = 0;

	fill(data, length, seed);
	for (size_t done = 0; done < length; turn++)
		done += peer_pushes(peer_takes_pull(done, length - done), data,
				    turn % peer->ours.lanes, invalidate);
}

void peer_sends_long(size_t length, uint64_t seed, bool invalidate)
{
	endpoint_announce(far, MESSAGE_ID, seed, length);
	peer_pushes_all(length, seed, invalidate);
}

void module_starts_long(size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + length) + SKEW;

	fill(data, length, seed);
	QUEUE(1, send, ep, weft_ptr(data, length))->tag = seed;
	OK(weft_submit(ctx));
}

uint32_t peer_takes_announce(size_t length, uint64_t seed)
{
	const struct frame *frame = endpoint_expect(far, FRAME_ANNOUNCE);

	REQUIRE_EQ(length, frame->announce.length);
	REQUIRE_EQ(seed, frame->announce.tag);
	REQUIRE_EQ(NORMAL_PRIORITY, frame->announce.priority);
	return frame->announce.id;
}

void peer_pulls(uint32_t id, uint8_t *data, uint64_t offset, uint32_t length)
{
	struct key key = memory_expose_once(peer, data + offset, length);

	PUT(far, PULL, .pull = { id, key.rkey, key.iova, length, peer->rail->number, offset });
}

void peer_pulls_at_once(uint32_t id, size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(length);
	const struct frame *frame;

	peer_pulls(id, data, 0, length);
	frame = endpoint_expect(far, FRAME_PUSHED);
	REQUIRE_EQ(id, frame->pushed.id);
	REQUIRE_EQ(0, frame->pushed.offset);
	REQUIRE(has_pattern(data, length, seed));
}

void peer_aborts(bool matched)
{
	const struct frame *frame;

	PUT(far, ABORT, .abort = { .id = MESSAGE_ID });
	frame = endpoint_expect_after(far, FRAME_PULL, FRAME_ABORTED);
	REQUIRE_EQ(MESSAGE_ID, frame->aborted.id);
	REQUIRE_EQ(matched, !!frame->aborted.matched);
}
