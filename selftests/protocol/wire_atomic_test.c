// SPDX-License-Identifier: GPL-2.0
/* ATOMIC and RPC_REPLY. */
#include "lib/fixture.h"
#include "support/sides.h"

#define ATOMIC_IMPORT 77
#define FIRST_WORD 0x11111111ffffffff
#define SECOND_WORD 0x22222222ffffffff

/* Applied in order to FIRST_WORD and SECOND_WORD */
static const struct step {
	uint8_t operation, width;
	uint64_t offset, value, compare, old;
} steps[] = {
	{ ATOMIC_FETCH_ADD, 8, 0, 0x100000001, 0, FIRST_WORD },
	{ ATOMIC_SWAP, 8, 0, 0xa00000005, 0, 0x1111111300000000 },
	{ ATOMIC_CAS, 8, 0, 9, 5, 0xa00000005 },
	{ ATOMIC_CAS, 8, 0, 0xb00000006, 0xa00000005, 0xa00000005 },
	{ ATOMIC_FETCH_ADD, 4, 8, 2, 0, 0xffffffff },
	{ ATOMIC_SWAP, 4, 12, 0x33333333, 0, 0x22222222 },
	{ ATOMIC_CAS, 4, 8, 9, 0, 1 },
	{ ATOMIC_CAS, 4, 8, 7, 1, 1 },
};

MODULE_SIDE(peer_sends_atomics)
{
	struct area area = new_area(PAGE);
	uint64_t *words = (uint64_t *)area.data + 3;

	words[0] = FIRST_WORD;
	words[1] = SECOND_WORD;
	module_accepts();
	module_grants(&area, 3 * sizeof(*words), 2 * sizeof(*words), WEFT_ATOMIC);
	pair_barrier();
	ASSERT_EQ(0xb00000006, words[0]);
	ASSERT_EQ(0x3333333300000007, words[1]);
}

PEER_SIDE(peer_sends_atomics)
{
	struct rkey_table table;

	peer_connects(1);
	peer_imports(ATOMIC_IMPORT, &table);
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++)
		PUT(far, ATOMIC,
		    .atomic = { ATOMIC_IMPORT, step->operation, step->width, 0, step->offset,
				step->value, step->compare });
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		ASSERT_EQ(steps[i].old, peer_takes_rpc_reply(WEFT_OK));
	peer_barrier();
}

static int module_applies(weft_handle remote, const struct step *step, uint64_t *old)
{
	if (step->operation == ATOMIC_FETCH_ADD)
		return weft_fetch_add(ctx, remote, step->offset, step->width, step->value, old);
	if (step->operation == ATOMIC_SWAP)
		return weft_swap(ctx, remote, step->offset, step->width, step->value, old);
	return weft_cas(ctx, remote, step->offset, step->width, step->compare, step->value, old);
}

MODULE_SIDE(module_sends_atomics)
{
	weft_handle remote;
	uint64_t old;

	module_accepts();
	remote = module_imports(PAGE);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		OK(module_applies(remote, &steps[i], &old));
		ASSERT_EQ(steps[i].old, old);
	}
	FAILS_WITH(module_applies(remote, &steps[0], &old), WEFT_R_REVOKED, EITHER_EFFECT);
}

static void peer_takes_atomic(uint32_t id, const struct step *step)
{
	const struct frame *frame = endpoint_expect(far, FRAME_ATOMIC);

	ASSERT_EQ(id, frame->atomic.id);
	ASSERT_EQ(step->operation, frame->atomic.operation);
	ASSERT_EQ(step->width, frame->atomic.width);
	ASSERT_EQ(step->offset, frame->atomic.offset);
	ASSERT_EQ(step->value, frame->atomic.value);
	ASSERT_EQ(step->compare, frame->atomic.compare);
}

PEER_SIDE(module_sends_atomics)
{
	uint32_t id;

	peer_connects(1);
	id = peer_grants(map_memory(2 * PAGE) + 24, PAGE, WEFT_ATOMIC);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		peer_takes_atomic(id, &steps[i]);
		PUT(far, RPC_REPLY, .rpc_reply = { .value = steps[i].old });
	}
	peer_takes_atomic(id, &steps[0]);
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_R_REVOKED });
}

TEST_HARNESS_MAIN
