// SPDX-License-Identifier: GPL-2.0
/* The pool on the real device. pool_accounting_test has its bookkeeping. */
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/fixture.h"

#define HUGE_PAGE (2 * MIB)
#define RESERVED_PAGES "/proc/sys/vm/nr_hugepages"

#define REOPEN(...) reopen(&(struct weft_pool_options){ __VA_ARGS__ })

static int reopen(const struct weft_pool_options *pool)
{
	struct weft_options options = { .size = sizeof(options), .pool = *pool };
	int err;

	weft_exit(ctx);
	EVENTUALLY(!pinned_bytes());
	err = weft_open(&ctx, &options);
	if (!err)
		weft_set_timeout(ctx, patience_ms());
	return err;
}

static struct weft_pool_stats stats(unsigned int size_class)
{
	struct weft_pool_stats result = { .size = sizeof(result) };

	OK(weft_pool_stats(ctx, size_class, &result));
	return result;
}

static struct weft_block get(size_t len)
{
	struct weft_block block;

	OK(weft_pool_get(ctx, len, &block));
	return block;
}

static void put(struct weft_block block)
{
	OK(weft_pool_put(ctx, &block));
}

/* Both nodes: a message crosses each way, from a block into a block. */
static void exchange_blocks(size_t len)
{
	struct weft_block out = get(len), in = get(len);

	fill(out.data, len, len + pair_rank());
	QUEUE(1, recv, ep, in.buf);
	START(2, send, ep, out.buf);
	ASSERT_EQ(len, SUCCEEDS(2).len);
	ASSERT_EQ(len, SUCCEEDS(1).len);
	ASSERT_TRUE(has_pattern(in.data, len, len + !pair_rank()));
	put(in);
	put(out);
}

static void reserve_huge_pages(unsigned int count)
{
	set_file_number(RESERVED_PAGES, count);
	ASSERT_EQ(count, file_number(RESERVED_PAGES, ""));
}

static long free_huge_pages(void)
{
	return file_number("/proc/meminfo", "HugePages_Free:");
}

NODE_TEST(memory_is_pinned_on_demand_and_until_the_exit)
{
	ASSERT_EQ(0, pinned_bytes());
	put(get(1));
	put(get(16 * MIB));
	ASSERT_EQ(16 * MIB, stats(3).pinned_bytes);
	ASSERT_EQ(stats(0).pinned_bytes + 16 * MIB, pinned_bytes());
	renew_context();
	EVENTUALLY(!pinned_bytes());
}

NODE_TEST(prefault_pins_the_minimums_or_fails_the_open)
{
	drop_privileges(8 * MIB);
	ASSERT_EQ(0, REOPEN(WEFT_POOL_PREFAULT, 0, { { PAGE, 3, 0 }, { MIB, 2, 0 } }));
	ASSERT_EQ(3 * PAGE + 2 * MIB, pinned_bytes());
	get(MIB);
	ASSERT_EQ(1, stats(1).hits);
	ASSERT_EQ(0, stats(1).misses);

	ASSERT_EQ(-ENOMEM, REOPEN(WEFT_POOL_PREFAULT, 0, { { PAGE, 3, 0 }, { MIB, 8, 0 } }));
	ASSERT_EQ(-EINVAL, REOPEN(0, 0, { { PAGE, 3, 2 } }));
	ASSERT_EQ(0, REOPEN(0, 0, { { MIB, 8, 0 } }));
	ASSERT_EQ(0, pinned_bytes());
}

static int churn_without_system_calls(void)
{
	static const size_t sizes[] = { PAGE, 64 * KIB, MIB };
	struct weft_block block;
	int err = 0;

	ctx = new_context();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		put(get(sizes[i]));
	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (size_t i = 0; i < 3000 && !err; i++)
		err = weft_pool_get(ctx, sizes[i % 3], &block) ?: weft_pool_put(ctx, &block);
	return err || stats(2).hits != 1000;
}

NODE_TEST(a_warm_pool_makes_no_system_call)
{
	pid_t child = spawn();

	/* Strict mode does not allow exit_group(). */
	if (!child)
		syscall(SYS_exit, churn_without_system_calls());
	ASSERT_EQ(0, child_status(child));
}

static struct weft_block taken[8 * MIB / PAGE];

static size_t get_all(struct weft *from, size_t len)
{
	size_t count = 0;

	while (count < ARRAY_SIZE(taken) && !weft_pool_get(from, len, &taken[count]))
		count++;
	ASSERT_EQ(WEFT_R_MEMLOCK, weft_last_status(from)->reason);
	return count;
}

static void put_all(struct weft *to, size_t count)
{
	while (count)
		ASSERT_EQ(0, weft_pool_put(to, &taken[--count]));
}

/* Both nodes: a long message crosses each way, between plain pointers. */
static void exchange_pointers(void)
{
	uint8_t *out = map_memory(MIB), *in = map_memory(MIB);

	fill(out, MIB, pair_rank());
	QUEUE(1, recv, ep, weft_ptr(in, MIB));
	START(2, send, ep, weft_ptr(out, MIB));
	ASSERT_EQ(MIB, SUCCEEDS(2).len);
	ASSERT_EQ(MIB, SUCCEEDS(1).len);
	ASSERT_TRUE(has_pattern(in, MIB, !pair_rank()));
}

NODE_TEST(an_ordinary_user_can_fill_all_but_the_reserve_with_any_size)
{
	static const size_t sizes[] = { PAGE, MIB, 64 * KIB, 128 * KIB };
	struct weft_block block;

	drop_privileges(8 * MIB);
	renew_context();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t count = get_all(ctx, sizes[i]);

		ASSERT_EQ((8 * MIB - 512 * KIB) / sizes[i], count);
		ASSERT_EQ(count * sizes[i], pinned_bytes());
		DETAILS(sizes[i], 8 * MIB, count * sizes[i]);
		put_all(ctx, count);
		ASSERT_EQ(2 * MIB, pinned_bytes());
	}
	FAILS(weft_pool_get(ctx, 16 * MIB, &block), WEFT_R_MEMLOCK);
	SAYS("cannot pin 16 MiB: RLIMIT_MEMLOCK is 8 MiB");
}

NODE_TEST(plain_pointers_move_while_two_pools_are_exhausted)
{
	struct weft *other;

	drop_privileges(8 * MIB);
	renew_context();
	ep = connect_pair();
	other = new_context();
	get(4 * MIB);
	ASSERT_EQ(28, get_all(other, 128 * KIB));
	ASSERT_EQ(0, get_all(ctx, PAGE));
	exchange_pointers();
	pair_barrier();
	weft_exit(other);
}

NODE_TEST(registrations_fit_after_a_burst)
{
	uint8_t *data = map_memory(7 * MIB);
	weft_handle region;
	struct weft *other;

	drop_privileges(8 * MIB);
	renew_context();
	other = new_context();
	put_all(ctx, get_all(ctx, 128 * KIB));
	ASSERT_EQ(0, weft_register(other, data, 5 * MIB, ALL_RIGHTS, &region));
	ASSERT_EQ(0, weft_close(other, region));
	weft_exit(other);
	OK(weft_register(ctx, data, 7 * MIB, ALL_RIGHTS, &region));
	ASSERT_EQ(8 * MIB - 512 * KIB, pinned_bytes());
}

static int churn_beyond_the_share(void)
{
	int err = 0;

	drop_privileges(8 * MIB);
	ctx = new_context();
	for (int round = 0; round < 100 && !err; round++) {
		if (round == 2)
			MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
		for (int i = 0; i < 7; i++)
			err |= weft_pool_get(ctx, MIB, &taken[i]);
		for (int i = 0; i < 7; i++)
			err |= weft_pool_put(ctx, &taken[i]);
	}
	return !!err;
}

NODE_TEST(a_steady_load_near_the_limit_makes_no_system_call)
{
	pid_t child = spawn();

	if (!child)
		syscall(SYS_exit, churn_beyond_the_share());
	ASSERT_EQ(0, child_status(child));
}

NODE_TEST(a_slab_is_not_given_back_under_a_grant_or_a_prepared_request)
{
	struct weft_block block;
	weft_handle grant;

	drop_privileges(8 * MIB);
	renew_context();
	block = get(7 * MIB);
	OK(weft_grant(ctx, block.buf.region, block.buf.addr, MIB, WEFT_READ, &grant, NULL));
	put(block);
	FAILS(weft_pool_get(ctx, MIB, &block), WEFT_R_MEMLOCK);
	OK(weft_revoke(ctx, grant));

	QUEUE(1, nop);
	FAILS(weft_pool_get(ctx, MIB, &block), WEFT_R_MEMLOCK);
	SAYS("submit the prepared requests first");
	ASSERT_FALSE(stray_completion());
	SUCCEEDS(1);
	get(MIB);
	ASSERT_EQ(0, stats(3).blocks);
}

NODE_TEST(blocks_belong_to_one_context_and_one_process)
{
	struct weft_block block = get(PAGE), ours;
	struct weft *other = new_context();
	pid_t child;

	ASSERT_EQ(0, weft_pool_get(other, PAGE, &ours));
	ASSERT_EQ(-EINVAL, weft_pool_put(other, &block));
	weft_exit(other);

	fill(block.data, PAGE, 1);
	child = spawn();
	if (!child) {
		FAILS(weft_pool_get(ctx, 1, &ours), WEFT_R_NOT_OWNER);
		/* What the child maps in the block's place outlives its weft_exit(). */
		MUST(mmap(block.data, PAGE, PROT_READ,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == block.data);
		weft_exit(ctx);
		_exit(!all_bytes(block.data, PAGE, 0));
	}
	ASSERT_EQ(0, child_status(child));
	ASSERT_TRUE(has_pattern(block.data, PAGE, 1));
	put(block);
	ASSERT_EQ(-EALREADY, weft_pool_put(ctx, &block));
}

ENDPOINT_TEST(messages_move_between_blocks_of_every_class)
{
	exchange_blocks(1);
	exchange_blocks(PAGE + 1);
	exchange_blocks(64 * KIB + 1);
	exchange_blocks(MIB + 1);
	for (unsigned int i = 0; i < 4; i++) {
		ASSERT_EQ(2, stats(i).allocations);
		ASSERT_EQ(0, stats(i).in_use);
	}
}

ENDPOINT_TEST(a_granted_block_takes_writes_reads_and_atomics)
{
	struct weft_block before = get(PAGE), block = get(PAGE), after = get(PAGE);
	struct weft_block out = get(PAGE), in = get(PAGE);
	struct area area = { .region = block.buf.region };
	weft_handle remote;
	uint64_t old;

	memset(before.data, CANARY, PAGE);
	memset(after.data, CANARY, PAGE);
	offer(&area, block.buf.addr, block.buf.len, ALL_RIGHTS);
	remote = take();
	fill(out.data, PAGE, pair_rank());
	OK(weft_write(ctx, remote, 0, out.buf));
	OK(weft_fetch_add(ctx, remote, 0, sizeof(old), 0, &old));
	OK(weft_read(ctx, remote, 0, in.buf));
	FAILS(weft_write(ctx, remote, 1, out.buf), WEFT_R_GRANT_RANGE);
	pair_barrier();
	ASSERT_EQ(*(uint64_t *)out.data, old);
	ASSERT_TRUE(has_pattern(in.data, PAGE, pair_rank()));
	ASSERT_TRUE(has_pattern(block.data, PAGE, !pair_rank()));
	ASSERT_TRUE(all_bytes(before.data, PAGE, CANARY) && all_bytes(after.data, PAGE, CANARY));
}

NODE_TEST(without_huge_pages_ordinary_ones_serve)
{
	reserve_huge_pages(0);
	ASSERT_EQ(0, REOPEN(.flags = WEFT_POOL_HUGE));
	ep = connect_pair();
	exchange_blocks(MIB / 2);
	ASSERT_EQ(HUGE_PAGE, stats(2).pinned_bytes);
	ASSERT_EQ(0, stats(2).huge_bytes);
}

NODE_TEST(huge_pages_serve_while_they_last)
{
	reserve_huge_pages(1);
	ASSERT_EQ(0, REOPEN(.flags = WEFT_POOL_HUGE));
	ep = connect_pair();
	exchange_blocks(MIB / 2);
	ASSERT_EQ(HUGE_PAGE, stats(2).huge_bytes);
	ASSERT_EQ(0, free_huge_pages());

	exchange_blocks(PAGE);
	ASSERT_EQ(HUGE_PAGE, stats(0).pinned_bytes);
	ASSERT_EQ(0, stats(0).huge_bytes);
	pair_barrier();
	renew_context();
	EVENTUALLY(free_huge_pages() == 1);
}

NODE_TEST(the_example_runs)
{
	CONTAINS(shell("\"$WEFT_BUILD\"/examples/pool"), "65536 bytes: hits 19, misses 1, peak 2");
}

TEST_HARNESS_MAIN
