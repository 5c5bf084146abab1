// SPDX-License-Identifier: GPL-2.0
/* Fetch-add, swap and compare-and-swap on a peer's memory */
#include <stddef.h>

#include "lib/fixture.h"

#define WORD_AT 16
#define BATCH 50
#define ADDERS 3

/* Each step's old value also shows what the step before left. */
static void run_every_operation(unsigned int width)
{
	const uint64_t ones = width == 8 ? UINT64_MAX : UINT32_MAX;
	const uint64_t first = 0x1122334455667788, second = 0x8899aabbccddeeff;
	struct area area = share(PAGE, WEFT_ATOMIC);
	uint64_t old = 0;

	memset(area.data, 0xff, PAGE);
	pair_barrier();

	OK(weft_fetch_add(ctx, area.remote, WORD_AT, width, 3, &old));
	ASSERT_EQ(ones, old);
	OK(weft_swap(ctx, area.remote, WORD_AT, width, first, &old));
	ASSERT_EQ(2, old);
	OK(weft_cas(ctx, area.remote, WORD_AT, width, first ^ (ones / 2 + 1), 0, &old));
	ASSERT_EQ(first & ones, old);
	OK(weft_cas(ctx, area.remote, WORD_AT, width, first, second, &old));
	ASSERT_EQ(first & ones, old);
	OK(weft_fetch_add(ctx, area.remote, WORD_AT, width, UINT64_MAX, &old));
	ASSERT_EQ(second & ones, old);
	pair_barrier();

	old = 0;
	memcpy(&old, area.data + WORD_AT, width);
	ASSERT_EQ((second - 1) & ones, old);
	ASSERT_TRUE(all_bytes(area.data, WORD_AT, 0xff));
	ASSERT_TRUE(all_bytes(area.data + WORD_AT + width, 16, 0xff));
}

ENDPOINT_TEST(atomics_return_the_old_32_bit_value)
{
	run_every_operation(4);
}

ENDPOINT_TEST(atomics_return_the_old_64_bit_value)
{
	run_every_operation(8);
}

ENDPOINT_TEST(wrong_width_is_refused_and_named)
{
	static const unsigned int widths[] = { 0, 1, 2, 3, 5, 16 };
	struct area area = share(PAGE, WEFT_ATOMIC);

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		FAILS(weft_swap(ctx, area.remote, 0, widths[i], 1, NULL), WEFT_R_ATOMIC_WIDTH);
		DETAILS(widths[i]);
		SAYS("width");
	}
	still_works();
	ASSERT_TRUE(all_bytes(area.data, PAGE, 0));
}

ENDPOINT_TEST(alignment_is_that_of_the_owners_address)
{
	struct area area = new_area(2 * PAGE);
	weft_handle remote;

	offer(&area, PAGE - 3, 64, WEFT_ATOMIC);
	remote = take();
	FAILS(weft_fetch_add(ctx, remote, 0, 8, 1, NULL), WEFT_R_ATOMIC_ALIGN);
	DETAILS(0, 8, 5);
	SAYS("misaligned");
	FAILS(weft_cas(ctx, remote, 7, 8, 0, 1, NULL), WEFT_R_ATOMIC_ALIGN);
	DETAILS(7, 8, 4);
	FAILS(weft_swap(ctx, remote, 4, 4, 1, NULL), WEFT_R_ATOMIC_ALIGN);
	DETAILS(4, 4, 1);

	OK(weft_fetch_add(ctx, remote, 3, 8, 5, NULL));
	OK(weft_fetch_add(ctx, remote, 7, 4, 6, NULL));
	pair_barrier();
	ASSERT_TRUE(all_bytes(area.data, PAGE, 0));
	ASSERT_EQ(6ULL << 32 | 5, *(uint64_t *)(area.data + PAGE));
}

ENDPOINT_TEST(pipelined_adds_each_see_a_different_value)
{
	weft_handle remote = share(PAGE, WEFT_ATOMIC).remote;
	uint64_t seen = 0;

	for (int i = 0; i < 64; i++)
		QUEUE(1, fetch_add, remote, 0, 8, 1);
	for (int i = 0; i < 64; i++) {
		uint64_t old = SUCCEEDS(1).value;

		ASSERT_GT(64, old);
		seen |= 1ULL << old;
	}
	ASSERT_EQ(UINT64_MAX, seen);
}

ENDPOINT_TEST(fence_orders_atomics_against_writes_both_ways)
{
	const size_t len = 256 * KIB;
	weft_handle remote = share(len, WEFT_READ | WEFT_WRITE | WEFT_ATOMIC).remote;
	struct area local = new_area(len);
	uint64_t last = 0;

	/* The word that would be last to land */
	((uint64_t *)local.data)[len / 8 - 1] = 40;
	QUEUE(1, write, remote, 0, whole(&local));
	QUEUE(2, fetch_add, remote, len - 8, 8, 1)->flags = WEFT_SQE_FENCE;
	START(3, fetch_add, remote, len - 8, 8, 1);
	SUCCEEDS(1);
	ASSERT_EQ(40, SUCCEEDS(2).value);
	ASSERT_EQ(41, SUCCEEDS(3).value);

	QUEUE(4, fetch_add, remote, len - 8, 8, 1);
	QUEUE(5, read, remote, len - 8, weft_ptr(&last, 8))->flags = WEFT_SQE_FENCE;
	OK(weft_submit(ctx));
	ASSERT_EQ(42, SUCCEEDS(4).value);
	SUCCEEDS(5);
	ASSERT_EQ(43, last);
	pair_barrier();
}

struct counters {
	uint64_t wide;
	uint32_t narrow;
	uint32_t adders_done;
};

#define AT_FIELD(name) offsetof(struct counters, name)

static void add_remotely(const struct weft_token *token, size_t batches)
{
	weft_handle remote;

	ctx = new_context();
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
	OK(weft_import(ctx, ep, token, &remote, NULL));
	OK(weft_recv(ctx, ep, NOTHING, NULL));
	while (batches--) {
		for (int i = 0; i < BATCH; i++) {
			QUEUE(1, fetch_add, remote, AT_FIELD(wide), 8, 1);
			QUEUE(1, fetch_add, remote, AT_FIELD(narrow), 4, 1);
		}
		for (int i = 0; i < 2 * BATCH; i++)
			SUCCEEDS(1);
	}
	OK(weft_fetch_add(ctx, remote, AT_FIELD(adders_done), 4, 1, NULL));
}

static void add_locally(struct counters *counters, uint64_t remote_adds)
{
	uint64_t end = now_ms() + patience_ms(), adds = 0;

	while (__atomic_load_n(&counters->adders_done, __ATOMIC_ACQUIRE) < ADDERS) {
		for (int i = 0; i < 1000; i++, adds++) {
			__atomic_fetch_add(&counters->wide, 1, __ATOMIC_RELAXED);
			__atomic_fetch_add(&counters->narrow, 1, __ATOMIC_RELAXED);
		}
		ASSERT_GT(end, now_ms());
	}
	ASSERT_EQ(adds + remote_adds, counters->wide);
	ASSERT_EQ((uint32_t)(adds + remote_adds), counters->narrow);
}

NODE_TEST(adds_of_several_processes_and_the_owners_cpu_total_exactly)
{
	const size_t batches = scaled(20, 2);
	struct area area = new_area(PAGE);
	weft_handle listener = 0, accepted[ADDERS];
	struct weft_token token;
	pid_t adders[ADDERS];

	if (!pair_rank())
		OK(weft_listen(ctx, SERVICE, &listener));
	OK(weft_grant(ctx, area.region, 0, PAGE, WEFT_ATOMIC, &area.grant, &area.token));
	token = peer_token(&area);
	if (!pair_rank()) {
		for (int i = 0; i < ADDERS; i++)
			OK(weft_accept(ctx, listener, &accepted[i]));
		/* All start together. */
		for (int i = 0; i < ADDERS; i++)
			OK(weft_send(ctx, accepted[i], NOTHING));
		add_locally((struct counters *)area.data, ADDERS * batches * BATCH);
		return;
	}
	for (int i = 0; i < ADDERS; i++) {
		adders[i] = spawn();
		if (!adders[i]) {
			add_remotely(&token, batches);
			_exit(0);
		}
	}
	for (int i = 0; i < ADDERS; i++)
		ASSERT_EQ(0, child_status(adders[i]));
}

TEST_HARNESS_MAIN
