// SPDX-License-Identifier: GPL-2.0
/* Eager messages, immediates, and the endpoint credits of both. */
#include "lib/fixture.h"
#include "support/messages.h"
#include "support/sides.h"

#define FLOOD (2 * MESSAGE_CREDITS / LARGEST_COST + 5)
#define IMMEDIATE_BATCH 100
#define IMMEDIATES (12 * IMMEDIATE_BATCH)

static const size_t eager_sizes[] = { 0, 1, 7, 8, 9, 4096, MAX_EAGER - 1, MAX_EAGER };

MODULE_SIDE(eager_messages)
{
	ASSERT_EQ(MAX_EAGER, query().max_eager);
	module_connects();
	for (size_t i = 0; i < ARRAY_SIZE(eager_sizes); i++) {
		module_sends(ep, eager_sizes[i], WIDE + i);
		module_receives(ep, eager_sizes[i], WIDE + 100 + i);
	}
}

PEER_SIDE(eager_messages)
{
	peer_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(eager_sizes); i++) {
		peer_receives(far, eager_sizes[i], WIDE + i);
		peer_sends(far, eager_sizes[i], WIDE + 100 + i);
	}
}

MODULE_SIDE(module_waits_for_message_credits)
{
	module_accepts();
	for (int i = 0; i < FLOOD; i++)
		module_sends(ep, MAX_EAGER, i);
}

PEER_SIDE(module_waits_for_message_credits)
{
	peer_connects(1);
	PEER_WAIT(peer, far->theirs.messages < LARGEST_COST);
	peer_idle(peer, QUIET_MS);
	for (int i = 0; i < FLOOD; i++)
		peer_receives(far, MAX_EAGER, i);
}

#define REMAINDER (MESSAGE_CREDITS % LARGEST_COST - MESSAGE_COST)

MODULE_SIDE(module_returns_message_credits)
{
	module_accepts();
	pair_barrier();
	for (int i = 0; i < COVERED; i++)
		module_receives(ep, MAX_EAGER, i);
	module_receives(ep, REMAINDER, 0);
	for (int i = 0; i < FLOOD; i++)
		module_receives(ep, MAX_EAGER, i);
}

PEER_SIDE(module_returns_message_credits)
{
	peer_connects(1);
	for (int i = 0; i < COVERED; i++)
		peer_sends(far, MAX_EAGER, i);
	peer_sends(far, REMAINDER, 0);
	peer_idle(peer, QUIET_MS);
	/* The very last credit may be spent, and none returns before delivery. */
	ASSERT_EQ(0, far->ours.messages);
	pair_barrier();
	for (int i = 0; i < FLOOD; i++)
		peer_sends(far, MAX_EAGER, i);
}

static void module_receives_immediate(uint64_t value, uint64_t length)
{
	uint64_t received, written;

	OK(weft_recv_imm(ctx, ep, &received, &written));
	ASSERT_EQ(value, received);
	ASSERT_EQ(length, written);
}

static void peer_receives_immediate(uint64_t value, uint64_t length)
{
	const struct frame *frame = endpoint_expect(far, FRAME_IMMEDIATE);

	ASSERT_EQ(value, frame->immediate.value);
	ASSERT_EQ(length, frame->immediate.length);
}

MODULE_SIDE(peer_sends_immediates)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_grants(&area, 0, PAGE, WEFT_WRITE);
	module_receives_immediate(WIDE, 1000);
	ASSERT_TRUE(has_pattern(area.data, 1000, 5));
	for (int i = 0; i < IMMEDIATES; i++)
		module_receives_immediate(WIDE + i, 0);
}

PEER_SIDE(peer_sends_immediates)
{
	struct rkey_table table;
	uint8_t data[1000];

	peer_connects(2);
	peer_imports(1, &table);
	fill(data, sizeof(data), 5);
	memory_write(peer, 1, table.rkey[0], data, sizeof(data));
	endpoint_immediate(far, WIDE, sizeof(data));
	for (int i = 0; i < IMMEDIATES; i++)
		endpoint_immediate(far, WIDE + i, 0);
}

/* One for the control QP, and one for the bulk QPs */
static const size_t written_sizes[] = { 100, 128 * KIB };

MODULE_SIDE(module_sends_immediates)
{
	uint8_t *data = map_memory(written_sizes[1]);
	weft_handle remote;

	module_connects();
	remote = module_imports(written_sizes[1]);
	for (size_t i = 0; i < ARRAY_SIZE(written_sizes); i++) {
		fill(data, written_sizes[i], i);
		OK(weft_write_imm(ctx, remote, 0, weft_ptr(data, written_sizes[i]), WIDE + i));
		module_pongs(ep);
	}
	for (int first = 0; first < IMMEDIATES; first += IMMEDIATE_BATCH) {
		for (int i = first; i < first + IMMEDIATE_BATCH; i++)
			QUEUE(i, write_imm, remote, 0, weft_ptr(NULL, 0), i);
		for (int i = first; i < first + IMMEDIATE_BATCH; i++)
			SUCCEEDS(i);
	}
}

/* Writes are unordered, and so are their immediates. */
static void peer_receives_each_immediate_once(void)
{
	bool seen[IMMEDIATES] = {};

	for (int i = 0; i < IMMEDIATES; i++) {
		uint64_t value = endpoint_expect(far, FRAME_IMMEDIATE)->immediate.value;

		ASSERT_LT(value, IMMEDIATES);
		ASSERT_FALSE(seen[value]);
		seen[value] = true;
	}
}

PEER_SIDE(module_sends_immediates)
{
	uint8_t *data = map_memory(written_sizes[1]);

	peer_accepts();
	peer_grants(data, written_sizes[1], WEFT_WRITE);
	for (size_t i = 0; i < ARRAY_SIZE(written_sizes); i++) {
		peer_receives_immediate(WIDE + i, written_sizes[i]);
		ASSERT_TRUE(has_pattern(data, written_sizes[i], i));
		peer_pings(far);
	}
	PEER_WAIT(peer, !far->theirs.immediates);
	peer_idle(peer, QUIET_MS);
	peer_receives_each_immediate_once();
}

TEST_HARNESS_MAIN
