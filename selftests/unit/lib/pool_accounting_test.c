// SPDX-License-Identifier: MIT
/* The pool alone. This file stands in for the module, the memlock limit and the clock. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

#undef ARRAY_SIZE
#include "pool/state.h"

#define KIB 1024UL
#define MIB (1024 * KIB)

static struct region {
	uint8_t *data;
	size_t len; /* zero once closed */
	bool busy;
} regions[4096];
static unsigned int last_region, closes;
static size_t memlock = 8 * MIB, pinned;

static struct weft_rings shared;
static struct ring ring = { .shared = &shared };
static struct weft contexts[40] = { [0 ... 39] = { .ring = &ring } }, *pool = contexts;
static time_t seconds = 1000;
static bool proc_missing;
static size_t rival; /* what another thread pins just before the next registration */

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	*tp = (struct timespec){ .tv_sec = seconds };
	return 0;
}

struct memlock weft_memlock_read(void)
{
	return (struct memlock){ memlock, proc_missing ? 0 : pinned };
}

int ioctl(int fd, unsigned long request, ...)
{
	struct weft_register_arg *cmd;
	va_list args;

	va_start(args, request);
	cmd = va_arg(args, struct weft_register_arg *);
	va_end(args);
	if (request != WEFT_IOC_REGISTER || !cmd->len ||
	    cmd->rights != (WEFT_READ | WEFT_WRITE | WEFT_ATOMIC))
		abort();
	pinned += rival;
	rival = 0;
	if (pinned + cmd->len > memlock) {
		cmd->arg.status = (struct weft_status){
			.reason = WEFT_R_MEMLOCK,
			.detail = { cmd->len, memlock, pinned },
		};
		errno = ENOMEM;
		return -1;
	}
	pinned += cmd->len;
	cmd->handle = ++last_region;
	if (last_region == ARRAY_SIZE(regions))
		abort();
	regions[cmd->handle] = (struct region){ (void *)(uintptr_t)cmd->addr, cmd->len, false };
	return 0;
}

int weft_close(struct weft *ctx, weft_handle handle)
{
	if (!regions[handle].len)
		abort();
	ctx->cqe = (struct weft_cqe){ .opcode = WEFT_OP_CLOSE };
	if (regions[handle].busy)
		return weft_fail(ctx, -EBUSY, WEFT_R_REGION_BUSY, 1, 0, 0);
	closes++;
	pinned -= regions[handle].len;
	regions[handle].len = 0;
	return 0;
}

#define OPEN(...) weft_pool_open(pool, &(struct weft_pool_options){ __VA_ARGS__ })

static struct weft_pool_stats stats(unsigned int size_class)
{
	struct weft_pool_stats result = { .size = sizeof(result) };

	if (weft_pool_stats(pool, size_class, &result))
		abort();
	return result;
}

/* Aborts unless there is a block, whose pointer and buffer name the same bytes. */
static struct weft_block get(size_t len)
{
	const struct region *region;
	struct weft_block block;

	if (weft_pool_get(pool, len, &block)) {
		fprintf(stderr, "# %s\n", weft_error(pool));
		abort();
	}
	region = &regions[block.buf.region];
	if (block.data != region->data + block.buf.addr || block.buf.len != len ||
	    block.buf.addr + len > region->len || (uintptr_t)block.data % 64)
		abort();
	return block;
}

static void put(struct weft_block block)
{
	if (weft_pool_put(pool, &block))
		abort();
}

static struct weft_block taken[8 * MIB / (4 * KIB)];

/* Up to @most blocks, or as many as there are */
static size_t get_many(size_t len, size_t most)
{
	size_t count = 0;

	while (count < most && !weft_pool_get(pool, len, &taken[count]))
		count++;
	return count;
}

static size_t burst(size_t len, size_t most)
{
	size_t count = get_many(len, most);

	for (size_t i = 0; i < count; i++)
		put(taken[i]);
	return count;
}

static int register_bytes(size_t len)
{
	return weft_register(pool, NULL, len, WEFT_READ | WEFT_WRITE | WEFT_ATOMIC, NULL);
}

static bool is_mapped(void *page)
{
	return !msync(page, 1, MS_ASYNC);
}

TEST(opening_pins_nothing_and_gives_the_default_classes)
{
	static const size_t sizes[] = { 4 * KIB, 64 * KIB, MIB, 16 * MIB };

	ASSERT_EQ(0, OPEN());
	EXPECT_EQ(0, last_region);
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++)
		EXPECT_EQ(sizes[i], stats(i).block_size);
	EXPECT_FAILS(pool, weft_pool_stats(pool, 4, NULL), ENOENT, WEFT_R_NOT_FOUND);
}

TEST(a_length_takes_the_smallest_class_that_holds_it)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN(.classes = { { .size = 5000 }, { .size = 100 } }));
	get(0);
	get(100);
	get(101);
	EXPECT_EQ(2, stats(0).in_use);
	EXPECT_EQ(1, stats(1).in_use);
	EXPECT_EQ(-EMSGSIZE, weft_pool_get(pool, 5001, &block));
	EXPECT_HAS(weft_error(pool), "no block holds 5001 bytes: the pool's largest has 5000");
	EXPECT_EQ(-EMSGSIZE, weft_pool_get(pool, SIZE_MAX, &block));
	EXPECT_EQ(-EINVAL, weft_pool_get(pool, 1, NULL));
}

TEST(counts_are_exact)
{
	struct weft_block blocks[5];

	ASSERT_EQ(0, OPEN());
	/* Four of these share a slab. */
	for (int i = 0; i < 5; i++)
		blocks[i] = get(64 * KIB);
	for (int i = 0; i < 5; i++)
		put(blocks[i]);
	get(64 * KIB);
	EXPECT_EQ(6, stats(1).allocations);
	EXPECT_EQ(4, stats(1).hits);
	EXPECT_EQ(2, stats(1).misses);
	EXPECT_EQ(1, stats(1).in_use);
	EXPECT_EQ(5, stats(1).peak);
	EXPECT_EQ(8, stats(1).blocks);
	EXPECT_EQ(pinned, stats(1).pinned_bytes);
	EXPECT_EQ(0, stats(0).allocations);
}

TEST(stats_respect_the_size_of_the_structure)
{
	struct {
		struct weft_pool_stats known;
		uint64_t later;
	} newer = { .known.size = sizeof(newer), .later = 1 };

	ASSERT_EQ(0, OPEN());
	EXPECT_EQ(0, weft_pool_stats(pool, 0, &newer.known));
	EXPECT_EQ(sizeof(newer), newer.known.size);
	EXPECT_EQ(0, newer.later);
	newer.known.size = 8;
	EXPECT_FAILS(pool, weft_pool_stats(pool, 0, &newer.known), EINVAL, WEFT_R_ARG_SIZE);
}

TEST(wrong_puts_are_refused_and_change_nothing)
{
	struct weft_block block, other;

	ASSERT_EQ(0, OPEN(.classes = { { 100, .max = 3 } }));
	block = get(100);
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, NULL));
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, &(struct weft_block){ &other, block.buf }));
	EXPECT_HAS(weft_error(pool), "no block of this context's pool starts at");
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, &(struct weft_block){ .data = block.data + 1 }));
	/* In the slab's page, but past its last block */
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, &(struct weft_block){ .data = block.data + 384 }));
	EXPECT_EQ(1, stats(0).in_use);

	put(block);
	EXPECT_EQ(-EALREADY, weft_pool_put(pool, &block));
	EXPECT_HAS(weft_error(pool), "already back in the pool");
	EXPECT_EQ(0, stats(0).in_use);
	block = get(100);
	other = get(100);
	EXPECT_NE(block.data, other.data);
}

TEST(a_class_stops_at_its_maximum)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN(.classes = { { 64 * KIB, .max = 5 }, { .size = MIB } }));
	for (int i = 0; i < 5; i++)
		block = get(1);
	EXPECT_EQ(-ENOBUFS, weft_pool_get(pool, 1, &block));
	EXPECT_HAS(weft_error(pool), "all 5 blocks of 65536 bytes are in use");
	EXPECT_EQ(5 * 64 * KIB, pinned);
	EXPECT_EQ(1, stats(0).failures);
	put(block);
	EXPECT_EQ(block.data, get(1).data);
}

TEST(the_first_get_fills_the_minimum)
{
	ASSERT_EQ(0, OPEN(.classes = { { MIB, .min = 3 } }));
	EXPECT_EQ(0, pinned);
	get(1);
	EXPECT_EQ(3 * MIB, pinned);
}

TEST(prefault_fills_exactly_the_minimums)
{
	memlock = 2 * MIB + 8 * KIB;
	ASSERT_EQ(0, OPEN(WEFT_POOL_PREFAULT, 0,
			  { { 4 * KIB, 2, 0 }, { 64 * KIB, 0, 0 }, { MIB, 2, 0 } }));
	EXPECT_EQ(memlock, pinned);
	get(MIB);
	EXPECT_EQ(1, stats(2).hits);
	weft_pool_exit(pool);

	EXPECT_FAILS(pool, OPEN(WEFT_POOL_PREFAULT, 0, { { MIB, 1, 0 } }), ENOMEM, WEFT_R_MEMLOCK);
	weft_pool_exit(pool);
}

TEST(slabs_shrink_until_only_the_reserve_is_left)
{
	memlock = 384 * KIB;
	ASSERT_EQ(0, OPEN());
	EXPECT_EQ(90, get_many(4 * KIB, SIZE_MAX));
	EXPECT_EQ(WEFT_R_MEMLOCK, weft_last_status(pool)->reason);
	EXPECT_HAS(weft_error(pool), "cannot pin 4 KiB: RLIMIT_MEMLOCK is 384 KiB");
	EXPECT_HAS(weft_error(pool), "the pool leaves the rest for plain pointers");
}

TEST(the_reserve_is_at_least_two_pages)
{
	memlock = 64 * KIB;
	ASSERT_EQ(0, OPEN());
	EXPECT_EQ(14, get_many(4 * KIB, SIZE_MAX));
}

TEST(the_reserve_holds_for_all_contexts_together)
{
	size_t count = 0;

	for (; pool < contexts + 5; pool++) {
		ASSERT_EQ(0, OPEN());
		count += get_many(128 * KIB, 16);
	}
	EXPECT_EQ(60, count);
	EXPECT_EQ(512 * KIB, memlock - pinned);
}

TEST(the_reserve_survives_a_race_for_the_last_room)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN());
	ASSERT_EQ(6, get_many(MIB, 6));
	rival = MIB;
	EXPECT_FAILS(pool, weft_pool_get(pool, MIB, &block), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_EQ(7 * MIB, pinned);
}

TEST(without_proc_the_pool_counts_its_own_memory)
{
	proc_missing = true;
	ASSERT_EQ(0, OPEN());
	EXPECT_EQ(60, burst(128 * KIB, SIZE_MAX));
	EXPECT_EQ(2 * MIB, pinned);
}

TEST(a_minimum_may_take_the_reserve_and_is_kept)
{
	ASSERT_EQ(0, OPEN(.classes = { { MIB, .min = 8 } }));
	EXPECT_EQ(8, burst(1, SIZE_MAX));
	EXPECT_FAILS(pool, register_bytes(MIB), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_EQ(8, stats(0).blocks);
}

TEST(default_blocks_fit_their_length)
{
	memlock = 1024 * MIB;
	for (size_t len = 1; len <= 16 * MIB; len += len / 7 + 1) {
		struct weft_block block;

		ASSERT_EQ(0, OPEN());
		block = get(len);
		EXPECT_EQ(0, (uintptr_t)block.data % (4 * KIB));
		EXPECT_GE(len + len / 4 + 4 * KIB, pinned / (stats(0).blocks + stats(1).blocks +
							     stats(2).blocks + stats(3).blocks));
		weft_pool_exit(pool);
		pinned = 0;
	}
}

TEST(the_default_list_fits_when_written_out_and_no_other_does)
{
	ASSERT_EQ(0, OPEN(.classes = { { .size = 16 * MIB },
				       { .size = MIB },
				       { .size = 64 * KIB },
				       { .size = 4 * KIB } }));
	get(128 * KIB);
	EXPECT_EQ(256 * KIB, stats(2).pinned_bytes);
	pool++;
	ASSERT_EQ(0, OPEN(.classes = { { .size = 64 * KIB }, { .size = MIB } }));
	memset(get(128 * KIB).data, 1, MIB);
	EXPECT_EQ(MIB, stats(1).pinned_bytes);
}

TEST(at_the_limit_a_much_larger_block_serves)
{
	ASSERT_EQ(0, OPEN());
	get(64 * KIB);
	/* Those that fill the room, and the three beside the first */
	EXPECT_EQ((7 * MIB + 256 * KIB) / (8 * KIB) + 3, get_many(8 * KIB, SIZE_MAX));
	EXPECT_EQ(1, stats(1).failures);
	EXPECT_EQ(stats(1).allocations, stats(1).hits + stats(1).misses);
}

TEST(bursts_are_given_back)
{
	ASSERT_EQ(0, OPEN());
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(60, burst(128 * KIB, SIZE_MAX));
		EXPECT_EQ(2 * MIB, pinned);
	}
	for (int i = 0; i < 3; i++) {
		seconds += 11;
		EXPECT_EQ(50, burst(128 * KIB, 50));
		EXPECT_EQ(2 * MIB, pinned);
	}
	EXPECT_EQ(16, stats(2).blocks);
	EXPECT_EQ(pinned, stats(2).pinned_bytes);
}

TEST(idle_pools_leave_room_for_the_next_context)
{
	for (; pool < contexts + 5; pool++) {
		ASSERT_EQ(0, OPEN());
		EXPECT_LE(24, burst(128 * KIB, SIZE_MAX));
	}
	EXPECT_GE(4 * MIB + 256 * KIB, pinned);
	for (; pool < contexts + ARRAY_SIZE(contexts); pool++) {
		ASSERT_EQ(0, OPEN());
		put(get(1));
	}
}

TEST(giving_back_keeps_the_last_failure_and_completion)
{
	ASSERT_EQ(0, OPEN());
	pool->cqe.opcode = WEFT_OP_RECV;
	ASSERT_EQ(-EINVAL, weft_pool_put(pool, NULL));
	burst(MIB, 7);
	ASSERT_EQ(0, register_bytes(7 * MIB));
	get(512 * KIB);
	EXPECT_EQ(7, closes);
	EXPECT_EQ(WEFT_OP_RECV, pool->cqe.opcode);
	EXPECT_HAS(weft_error(pool), "no block of this context's pool");
}

TEST(a_steady_load_keeps_its_memory)
{
	unsigned int warm;

	ASSERT_EQ(0, OPEN());
	burst(128 * KIB, 56);
	burst(128 * KIB, 56);
	warm = last_region + closes;
	for (int i = 0; i < 100; i++, seconds += 3)
		ASSERT_EQ(56, burst(128 * KIB, 56));
	EXPECT_EQ(warm, last_region + closes);
}

TEST(a_load_that_has_ended_is_given_back)
{
	ASSERT_EQ(0, OPEN());
	burst(MIB, 7);
	burst(MIB, 7);
	ASSERT_EQ(7 * MIB, pinned);
	for (int i = 0; i < 25; i++, seconds++)
		burst(MIB, 3);
	EXPECT_EQ(3 * MIB, pinned);
}

/* Seven blocks of any length fit the limit, but not a supply of each size. */
TEST(a_steady_load_of_mixed_lengths_settles)
{
	unsigned int seed = 1, warm = 0;

	ASSERT_EQ(0, OPEN());
	for (int round = 0; round < 4000; round++) {
		if (round == 2000)
			warm = last_region + closes;
		for (int i = 0; i < 7; i++)
			taken[i] = get(64 * KIB + 1 + rand_r(&seed) % (960 * KIB));
		for (int i = 0; i < 7; i++)
			put(taken[i]);
	}
	EXPECT_EQ(warm, last_region + closes);
}

TEST(a_registration_takes_idle_memory_and_leaves_the_reserve)
{
	ASSERT_EQ(0, OPEN());
	burst(128 * KIB, 56);
	burst(128 * KIB, 56);
	ASSERT_EQ(7 * MIB, pinned);
	/* This one fits exactly, with nothing left for plain pointers. */
	EXPECT_EQ(0, register_bytes(MIB));
	EXPECT_EQ(512 * KIB, memlock - pinned);
	EXPECT_EQ(0, register_bytes(7 * MIB));
	EXPECT_EQ(0, stats(2).blocks);
	EXPECT_FAILS(pool, register_bytes(MIB), ENOMEM, WEFT_R_MEMLOCK);
}

TEST(idle_slabs_above_the_minimum_are_given_back)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN(.classes = { { MIB, .min = 1 }, { .size = 3 * MIB } }));
	burst(MIB, 7);
	ASSERT_EQ(7, burst(MIB, 7));
	get(3 * MIB);
	EXPECT_EQ(4, stats(0).blocks);
	get(3 * MIB);
	EXPECT_FAILS(pool, weft_pool_get(pool, 3 * MIB, &block), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_EQ(1, stats(0).blocks);
	EXPECT_EQ(pinned, stats(0).pinned_bytes + stats(1).pinned_bytes);
}

TEST(a_block_beyond_the_limit_costs_no_idle_slab)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN());
	put(get(MIB));
	EXPECT_FAILS(pool, weft_pool_get(pool, 16 * MIB, &block), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_HAS(weft_error(pool), "cannot pin 16 MiB");
	EXPECT_FAILS(pool, register_bytes(9 * MIB), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_EQ(0, closes);
}

TEST(a_block_of_another_context_is_refused)
{
	struct weft_block theirs, ours;

	ASSERT_EQ(0, OPEN());
	theirs = get(1);
	pool++;
	ASSERT_EQ(0, OPEN());
	ours = get(1);
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, &theirs));
	/* As if that context had ended, and this one had been given the same address */
	theirs.data = ours.data;
	EXPECT_EQ(-EINVAL, weft_pool_put(pool, &theirs));
	EXPECT_EQ(1, stats(0).in_use);
	put((struct weft_block){ .data = ours.data });
}

TEST(a_slab_that_is_still_granted_stays)
{
	struct weft_block idle, block;

	ASSERT_EQ(0, OPEN());
	idle = get(7 * MIB);
	regions[idle.buf.region].busy = true;
	put(idle);
	EXPECT_FAILS(pool, weft_pool_get(pool, MIB, &block), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_TRUE(is_mapped(idle.data));
	regions[idle.buf.region].busy = false;
	get(MIB);
}

TEST(prepared_requests_are_never_submitted)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN());
	ring.sq_tail++;
	put(get(7 * MIB));
	EXPECT_FAILS(pool, weft_pool_get(pool, MIB, &block), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_HAS(weft_error(pool), "submit the prepared requests first");
	EXPECT_FAILS(pool, register_bytes(2 * MIB), ENOMEM, WEFT_R_MEMLOCK);
	EXPECT_HAS(weft_error(pool), "so that the pool can give back idle memory");
	EXPECT_EQ(0, closes);
	ring_publish(&ring);
	get(MIB);
}

/* Whole blocks are written, in use and after their put, as a peer might. */
TEST(blocks_never_overlap_and_hold_no_bookkeeping)
{
	static const size_t sizes[] = { 100, 4 * KIB, 60000 };
	static struct weft_block held[255];
	unsigned int seed = 1;

	memlock = 16 * MIB;
	ASSERT_EQ(0,
		  OPEN(.classes = { { sizes[0], 0, 0 }, { sizes[1], 0, 0 }, { sizes[2], 0, 0 } }));
	for (int round = 0; round < 5000; round++) {
		uint8_t slot = rand_r(&seed) % ARRAY_SIZE(held), *data = held[slot].data;
		size_t len = held[slot].buf.len;

		if (data) {
			ASSERT_TRUE(*data == slot && !memcmp(data, data + 1, len - 1));
			put(held[slot]);
			memset(data, 0xff, len);
		}
		held[slot] = get(sizes[rand_r(&seed) % ARRAY_SIZE(sizes)]);
		memset(held[slot].data, slot, held[slot].buf.len);
	}
	EXPECT_EQ(ARRAY_SIZE(held), stats(0).in_use + stats(1).in_use + stats(2).in_use);
}

TEST(a_warm_pool_makes_no_system_call)
{
	struct weft_block block;
	int status;

	ASSERT_EQ(0, OPEN());
	put(get(1));
	if (!fork()) {
		/* Nothing but read, write and exit is allowed from here on. */
		status = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
		for (int i = 0; i < 1000; i++)
			status |= weft_pool_get(pool, 1, &block) ?: weft_pool_put(pool, &block);
		syscall(SYS_exit, !!status);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

TEST(huge_slabs_are_aligned_with_or_without_reserved_pages)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN(.flags = WEFT_POOL_HUGE));
	block = get(4 * KIB);
	EXPECT_EQ(0, (uintptr_t)block.data % (2 * MIB));
	EXPECT_EQ(512, stats(0).blocks);
	memset(block.data, 1, 2 * MIB);
}

TEST(exit_unmaps_but_not_in_a_forked_child)
{
	struct weft_block block;

	ASSERT_EQ(0, OPEN());
	block = get(1);
	weft_pool_exit(pool);
	EXPECT_FALSE(is_mapped(block.data));

	ASSERT_EQ(0, OPEN());
	block = get(1);
	ring.shared = NULL;
	EXPECT_FAILS(pool, weft_pool_get(pool, 1, &block), EPERM, WEFT_R_NOT_OWNER);
	EXPECT_FAILS(pool, weft_pool_put(pool, &block), EPERM, WEFT_R_NOT_OWNER);
	weft_pool_exit(pool);
	EXPECT_TRUE(is_mapped(block.data));
}

TEST(bad_options_are_named)
{
	static const struct {
		const char *says;
		struct weft_pool_options options;
	} cases[] = {
		{ "unknown flag", { .flags = 4 } },
		{ "unknown flag", { .reserved = 1 } },
		{ "has no size", { .classes = { { .min = 1 } } } },
		{ "larger than any region", { .classes = { { .size = UINT64_MAX } } } },
		{ "minimum above its maximum", { .classes = { { 64, 3, 2 } } } },
		{ "follows the end", { .classes = { [1] = { .size = 64 } } } },
		{ "same size", { .classes = { { .size = 64 }, { .size = 1 }, { .size = 64 } } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, weft_pool_open(pool, &cases[i].options));
		EXPECT_HAS(weft_error(pool), cases[i].says);
	}
}

TEST_HARNESS_MAIN
