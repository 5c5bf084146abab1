// SPDX-License-Identifier: MIT
/* The rings, the waits and the blocking calls, against the fake device. */
#include "fake.h"
#include "host.h"

#define SQ 4
#define CQ 8

static void post(struct weft *ctx, enum weft_opcode opcode, uint64_t user_data)
{
	struct weft_sqe *sqe = weft_get_sqe(ctx);

	if (!sqe) {
		weft_submit(ctx);
		sqe = weft_get_sqe(ctx);
	}
	sqe->opcode = opcode;
	sqe->user_data = user_data;
}

static void post_many(struct weft *ctx, enum weft_opcode opcode, uint64_t first, int count)
{
	while (count--)
		post(ctx, opcode, first++);
}

/* The user_data of all that is unread, as decimal digits. */
static uint64_t drain(struct weft *ctx)
{
	struct weft_cqe cqe;
	uint64_t digits = 0;

	while (weft_reap(ctx, &cqe, 1) == 1)
		digits = digits * 10 + cqe.user_data;
	return digits;
}

static void complete_oldest(void)
{
	fake_complete(0)->value = 42;
}

static void complete_newest(void)
{
	fake_complete(fake.in_flight - 1);
}

TEST(entries_come_zeroed_until_the_ring_is_full)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	const struct weft_sqe zero = {};

	for (int i = 0; i < SQ; i++)
		memset(weft_get_sqe(ctx), 0xff, sizeof(zero));
	EXPECT_EQ(NULL, weft_get_sqe(ctx));
	EXPECT_HAS(weft_error(ctx), "ring of 4 entries is full");
	EXPECT_EQ(SQ, weft_submit(ctx));
	EXPECT_EQ(0, memcmp(&zero, weft_get_sqe(ctx), sizeof(zero)));
}

TEST(prep_keeps_what_the_caller_set)
{
	const struct weft_sqe set = { .user_data = 1, .deadline = 2, .flags = 3, .tag = 4 };
	struct weft_sqe sqe = set, want = set;

	want.opcode = WEFT_OP_WRITE_IMM;
	want.handle = 5;
	want.offset = 6;
	want.region = 7;
	want.addr = 8;
	want.len = 9;
	want.value = 10;
	weft_prep_write_imm(&sqe, 5, 6, weft_in(7, 8, 9), 10);
	EXPECT_EQ(0, memcmp(&want, &sqe, sizeof(sqe)));
}

TEST(submit_counts_what_was_taken)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	EXPECT_EQ(0, weft_submit(ctx));
	EXPECT_EQ(0, fake.ioctls);
	post_many(ctx, WEFT_OP_NOP, 1, CQ - 1);
	EXPECT_EQ(3, weft_submit(ctx));
	post_many(ctx, WEFT_OP_NOP, CQ, 2);
	EXPECT_EQ(1, weft_submit(ctx));
	EXPECT_FAILS(ctx, weft_submit(ctx), EBUSY, WEFT_R_RING_FULL);
	EXPECT_EQ(12345678, drain(ctx));
	EXPECT_EQ(1, weft_submit(ctx));
	EXPECT_EQ(9, drain(ctx));
}

TEST(wait_makes_one_system_call_or_none)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	struct weft_cqe cqes[2];

	post_many(ctx, WEFT_OP_NOP, 1, 4);
	EXPECT_EQ(2, weft_wait(ctx, cqes, 1, 2, WEFT_FOREVER));
	EXPECT_EQ(1, weft_wait(ctx, cqes, 1, 1, WEFT_FOREVER));
	EXPECT_EQ(3, cqes[0].user_data);
	EXPECT_EQ(4, drain(ctx));
	EXPECT_EQ(1, fake.ioctls);
}

TEST(wait_fails_only_with_nothing_to_give)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	post(ctx, WEFT_OP_NOP, 1);
	EXPECT_EQ(1, weft_wait(ctx, NULL, 2, 2, 0));
	EXPECT_FAILS(ctx, weft_wait(ctx, NULL, 1, 1, 0), ETIMEDOUT, WEFT_R_DEADLINE);
	fake.signals = 1;
	EXPECT_FAILS(ctx, weft_wait(ctx, NULL, 1, 1, WEFT_FOREVER), EINTR, WEFT_R_INTERRUPTED);
	EXPECT_FAILS(ctx, weft_wait(ctx, NULL, 2, 1, 0), EINVAL, WEFT_R_VALUE);
}

TEST(wait_for_takes_any_subset_at_any_place_on_the_ring)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	/* Seven of eight slots each time, so that the place moves round. */
	for (unsigned int subset = 0; subset < 1 << 7; subset++) {
		uint64_t wanted[7], rest = 0;
		struct weft_cqe cqes[7];
		int count = 0;

		for (int i = 7; i >= 1; i--)
			if (subset >> (i - 1) & 1)
				wanted[count++] = i;
		for (int i = 1; i <= 7; i++)
			if (!(subset >> (i - 1) & 1))
				rest = rest * 10 + i;
		post_many(ctx, WEFT_OP_NOP, 1, 7);
		ASSERT_EQ(0, weft_wait_for(ctx, wanted, cqes, count, WEFT_FOREVER));
		for (int i = 0; i < count; i++)
			ASSERT_EQ(wanted[i], cqes[i].user_data);
		ASSERT_EQ(rest, drain(ctx));
	}
}

TEST(wait_for_loses_nothing_when_it_fails)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	const uint64_t wanted[] = { 1, 2 };

	post(ctx, WEFT_OP_NOP, 1);
	post(ctx, WEFT_OP_RECV, 2);
	post(ctx, WEFT_OP_NOP, 3);
	EXPECT_FAILS(ctx, weft_wait_for(ctx, wanted, NULL, 2, 0), ETIMEDOUT, WEFT_R_DEADLINE);
	fake.signals = 1;
	EXPECT_EQ(-EINTR, weft_wait_for(ctx, wanted, NULL, 2, WEFT_FOREVER));
	fake_complete(0);
	EXPECT_EQ(132, drain(ctx));
}

TEST(wait_for_counts_a_repeated_value_each_time)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	const uint64_t wanted[] = { 5, 5 };

	for (int i = 0; i < 3; i++)
		post(ctx, WEFT_OP_NOP, 5);
	EXPECT_EQ(0, weft_wait_for(ctx, wanted, NULL, 2, WEFT_FOREVER));
	EXPECT_EQ(5, drain(ctx));
}

TEST(wait_for_refuses_a_wait_that_cannot_end)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	const uint64_t last = CQ + 1;

	post(ctx, WEFT_OP_NOP, 1);
	EXPECT_FAILS(ctx, weft_wait_for(ctx, &last, NULL, 1, WEFT_FOREVER), ENOENT,
		     WEFT_R_NOT_FOUND);
	EXPECT_HAS(weft_error(ctx), " 9 ");
	post_many(ctx, WEFT_OP_RECV, 2, CQ);
	EXPECT_FAILS(ctx, weft_wait_for(ctx, &last, NULL, 1, WEFT_FOREVER), EBUSY,
		     WEFT_R_RING_FULL);
}

TEST(wait_for_takes_thousands_in_one_system_call)
{
	static struct weft_cqe cqes[FAKE_MAX_ENTRIES];
	static uint64_t wanted[FAKE_MAX_ENTRIES];
	struct weft *ctx = fake_open(FAKE_MAX_ENTRIES, FAKE_MAX_ENTRIES, 0);

	for (int i = 0; i < FAKE_MAX_ENTRIES; i++) {
		wanted[i] = (uint64_t)i << 12;
		post(ctx, WEFT_OP_RECV, wanted[i]);
	}
	fake.on_sleep = complete_newest;
	ASSERT_EQ(0, weft_wait_for(ctx, wanted, cqes, FAKE_MAX_ENTRIES, WEFT_FOREVER));
	for (int i = 0; i < FAKE_MAX_ENTRIES; i++)
		ASSERT_EQ(wanted[i], cqes[i].user_data);
	EXPECT_EQ(1, fake.ioctls);
}

TEST(blocking_call_is_one_system_call)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	uint64_t old = 0;

	fake.on_sleep = complete_oldest;
	EXPECT_EQ(0, weft_cas(ctx, 1, 16, 4, 2, 3, &old));
	EXPECT_EQ(42, old);
	EXPECT_EQ(1, fake.ioctls);
	EXPECT_EQ(2, fake.last.compare);
	EXPECT_EQ(3, fake.last.value);
	EXPECT_EQ(0, fake.last.deadline);
	EXPECT_EQ(0, weft_swap(ctx, 1, 16, 4, 2, NULL));
}

TEST(blocking_call_leaves_other_completions_on_the_ring)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	post_many(ctx, WEFT_OP_NOP, 1, 2);
	post_many(ctx, WEFT_OP_RECV, 3, 2);
	fake.on_sleep = complete_oldest;
	EXPECT_EQ(0, weft_watch(ctx, 1));
	EXPECT_EQ(4, fake.rings->cq_tail - fake.rings->cq_head);
	EXPECT_EQ(1234, drain(ctx));
}

TEST(blocking_call_needs_room_for_its_completion)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	post_many(ctx, WEFT_OP_RECV, 1, CQ);
	EXPECT_FAILS(ctx, weft_close(ctx, 1), EBUSY, WEFT_R_RING_FULL);
	fake_complete(0);
	EXPECT_EQ(1, drain(ctx));
	EXPECT_EQ(0, weft_close(ctx, 1));
}

TEST(timeout_becomes_the_deadline_except_of_a_close)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	uint64_t earliest = weft_deadline(0) + 5000000000ULL;

	fake.on_sleep = complete_oldest;
	weft_set_timeout(ctx, 5000);
	EXPECT_EQ(0, weft_accept(ctx, 1, NULL));
	EXPECT_GE(fake.last.deadline, earliest);
	EXPECT_LE(fake.last.deadline, weft_deadline(5000));
	EXPECT_EQ(0, weft_close(ctx, 1));
	EXPECT_EQ(0, fake.last.deadline);
}

TEST(signal_cancels_and_waits_for_the_completion)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	fake.signals = 3;
	EXPECT_FAILS(ctx, weft_send(ctx, 1, weft_ptr("", 1)), EINTR, WEFT_R_INTERRUPTED);
	EXPECT_HAS(weft_error(ctx), "may have taken effect");
	EXPECT_EQ(0, fake.in_flight);
	EXPECT_EQ(0, weft_reap(ctx, NULL, CQ));
}

TEST(signal_that_comes_too_late_hides_no_success)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	uint64_t len = 0;

	fake.signals = 1;
	fake.cancel_too_late = true;
	EXPECT_EQ(0, weft_recv(ctx, 1, weft_in(2, 0, 7), &len));
	EXPECT_EQ(7, len);
	EXPECT_EQ(1, fake.cancels);
}

TEST(request_that_was_not_taken_is_withdrawn)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);

	post(ctx, WEFT_OP_NOP, 1);
	fake.refuse_enter = ENOMEM;
	EXPECT_EQ(-ENOMEM, weft_watch(ctx, 1));
	EXPECT_EQ(1, weft_submit(ctx));
	EXPECT_EQ(0, fake.in_flight);
}

static void refuse_short_buffer(void)
{
	fake_fail(0, EMSGSIZE, WEFT_R_TOO_SMALL)->status.detail[0] = 900;
}

TEST(recv_gives_the_length_needed)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	uint64_t len = 0;

	fake.on_sleep = refuse_short_buffer;
	EXPECT_FAILS(ctx, weft_recv(ctx, 1, weft_in(2, 0, 7), &len), EMSGSIZE, WEFT_R_TOO_SMALL);
	EXPECT_EQ(900, len);
}

TEST(checked_completion_becomes_the_last_failure)
{
	struct weft *ctx = fake_open(SQ, CQ, 0);
	struct weft_cqe cqes[2];

	weft_prep_recv(weft_get_sqe(ctx), 1, weft_in(2, 0, 7));
	weft_prep_nop(weft_get_sqe(ctx));
	fake.on_sleep = refuse_short_buffer;
	ASSERT_EQ(2, weft_wait(ctx, cqes, 2, 2, WEFT_FOREVER));
	ASSERT_EQ(-EINVAL, weft_wait(ctx, NULL, 2, 1, 0));
	EXPECT_HAS(weft_error(ctx), "out of range");

	EXPECT_EQ(0, weft_check_cqe(ctx, &cqes[0]));
	EXPECT_HAS(weft_error(ctx), "out of range");
	EXPECT_FAILS(ctx, weft_check_cqe(ctx, &cqes[1]), EMSGSIZE, WEFT_R_TOO_SMALL);
	EXPECT_HAS(weft_error(ctx), "900");
}

TEST_HARNESS_MAIN
