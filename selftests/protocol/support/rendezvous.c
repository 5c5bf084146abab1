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

struct cts peer_takes_cts(size_t offset, size_t left)
{
	struct cts cts = endpoint_expect(far, FRAME_CTS)->cts;

	REQUIRE_EQ(MESSAGE_ID, cts.id);
	REQUIRE_EQ(offset, cts.offset);
	REQUIRE_EQ(peer->conn->number, cts.conn);
	REQUIRE(cts.length >= 1 && cts.length <= MAX_CTS_LEN && cts.length <= left);
	return cts;
}

size_t peer_serves_cts(struct cts cts, const uint8_t *data, unsigned int qp, bool invalidate)
{
	struct rkey rkey = { .iova = cts.iova, .rkey = cts.rkey };

	memory_write(peer, qp, rkey, data + cts.offset, cts.length);
	PUT(far, FIN, .fin = { .id = cts.id, .offset = cts.offset });
	if (invalidate)
		peer_flush_invalidating(peer, rkey.rkey);
	return cts.length;
}

void peer_serves_all_cts(size_t length, uint64_t seed, bool invalidate)
{
	uint8_t *data = map_memory(length);
	unsigned int turn = 0;

	fill(data, length, seed);
	for (size_t done = 0; done < length; turn++)
		done += peer_serves_cts(peer_takes_cts(done, length - done), data,
					turn % peer->ours.qps, invalidate);
}

void peer_sends_long(size_t length, uint64_t seed, bool invalidate)
{
	endpoint_send_rts(far, MESSAGE_ID, seed, length);
	peer_serves_all_cts(length, seed, invalidate);
}

void module_starts_long(size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(SKEW + length) + SKEW;

	fill(data, length, seed);
	QUEUE(1, send, ep, weft_ptr(data, length))->tag = seed;
	OK(weft_submit(ctx));
}

uint32_t peer_takes_rts(size_t length, uint64_t seed)
{
	const struct frame *frame = endpoint_expect(far, FRAME_RTS);

	REQUIRE_EQ(length, frame->rts.length);
	REQUIRE_EQ(seed, frame->rts.tag);
	REQUIRE_EQ(NORMAL_PRIORITY, frame->rts.priority);
	return frame->rts.id;
}

void peer_sends_cts(uint32_t id, uint8_t *data, uint64_t offset, uint32_t length)
{
	struct rkey rkey = memory_expose_once(peer, data + offset, length);

	PUT(far, CTS, .cts = { id, rkey.rkey, rkey.iova, length, peer->conn->number, offset });
}

void peer_receives_with_one_cts(uint32_t id, size_t length, uint64_t seed)
{
	uint8_t *data = map_memory(length);
	const struct frame *frame;

	peer_sends_cts(id, data, 0, length);
	frame = endpoint_expect(far, FRAME_FIN);
	REQUIRE_EQ(id, frame->fin.id);
	REQUIRE_EQ(0, frame->fin.offset);
	REQUIRE(has_pattern(data, length, seed));
}

void peer_aborts(bool matched)
{
	const struct frame *frame;

	PUT(far, ABORT, .abort = { .id = MESSAGE_ID });
	frame = endpoint_expect_after(far, FRAME_CTS, FRAME_ABORTED);
	REQUIRE_EQ(MESSAGE_ID, frame->aborted.id);
	REQUIRE_EQ(matched, !!frame->aborted.matched);
}
