// SPDX-License-Identifier: MIT
/* Mapping a lease that has come back. The fake device is a file, which stands in for its pages. */
#include <fcntl.h>
#include <sys/resource.h>

#include "fake.h"
#include "host.h"

#define REGION 0x7ffffff0 /* its offset needs more than 32 bits */
#define LEN 10000
#define TEXT "the end"

static const struct weft_cqe arrival = {
	.opcode = WEFT_OP_RECV_LEASE,
	.source = 3,
	.len = LEN,
	.value = REGION,
	.tag = 77,
	.extra = 1 << 30,
};

static void arrive(void)
{
	struct weft_cqe *cqe = fake_complete(0);
	uint64_t user_data = cqe->user_data;

	*cqe = arrival;
	cqe->user_data = user_data;
}

static struct weft *open_with_lease(void)
{
	off_t at = (off_t)REGION * getpagesize() + LEN - (off_t)sizeof(TEXT);
	struct weft *ctx = fake_open(0, 0, 0);

	if (pwrite(weft_fd(ctx), TEXT, sizeof(TEXT), at) != sizeof(TEXT))
		abort();
	fake.on_sleep = arrive;
	return ctx;
}

static const char *text_in(const struct weft_lease *lease)
{
	return (char *)lease->data + LEN - sizeof(TEXT);
}

/* The size of the address space. Plain open() would reach the fake device. */
static size_t mapped_bytes(void)
{
	int fd = openat(AT_FDCWD, "/proc/self/statm", O_RDONLY);
	char text[128] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		abort();
	close(fd);
	return strtoul(text, NULL, 10) * getpagesize();
}

TEST(lease_is_mapped_at_each_alignment_and_nothing_else_stays)
{
	size_t page = getpagesize(), pages = (LEN + page - 1) / page;
	struct weft *ctx = open_with_lease();
	size_t before = mapped_bytes();

	for (uint64_t alignment = 0; alignment <= 1 << 30; alignment = 2 * alignment ?: 1) {
		struct weft_cqe cqe = arrival;
		struct weft_lease lease;

		cqe.extra = alignment;
		ASSERT_EQ(0, weft_map_lease(ctx, &cqe, &lease));
		EXPECT_EQ(0, (uintptr_t)lease.data % (alignment ?: 1));
		EXPECT_STREQ(TEXT, text_in(&lease));
		EXPECT_EQ(before + pages * page, mapped_bytes());
		ASSERT_EQ(0, weft_free_lease(ctx, &lease));
		EXPECT_EQ(before, mapped_bytes());
	}
}

TEST(lease_is_received_and_closed_once)
{
	struct weft *ctx = open_with_lease();
	struct weft_lease lease;

	ASSERT_EQ(0, weft_recv_lease(ctx, WEFT_ANY, &lease));
	EXPECT_EQ(3, lease.source);
	EXPECT_EQ(LEN, lease.len);
	EXPECT_EQ(77, lease.tag);
	EXPECT_STREQ(TEXT, text_in(&lease));
	EXPECT_EQ(0, weft_free_lease(ctx, &lease));
	EXPECT_EQ(0, weft_free_lease(ctx, &lease));
	EXPECT_EQ(WEFT_OP_CLOSE, fake.last.opcode);
	EXPECT_EQ(REGION, fake.last.handle);
	EXPECT_EQ(2, fake.ioctls);
}

TEST(lease_that_cannot_be_mapped_is_not_lost)
{
	struct weft *ctx = open_with_lease();
	struct rlimit usual, tight;
	struct weft_lease lease;

	ASSERT_EQ(0, getrlimit(RLIMIT_AS, &usual));
	tight = (struct rlimit){ mapped_bytes() + (1 << 20), usual.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &tight));
	EXPECT_EQ(-ENOMEM, weft_recv_lease(ctx, WEFT_ANY, &lease));
	EXPECT_HAS(weft_error(ctx), "cannot map the 10000 bytes");
	EXPECT_EQ(REGION, lease.region);
	EXPECT_EQ(NULL, lease.data);
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &usual));
	ASSERT_EQ(0, weft_map_lease(ctx, weft_last_cqe(ctx), &lease));
	EXPECT_STREQ(TEXT, text_in(&lease));
}

TEST(lease_stays_mapped_when_its_close_fails)
{
	struct weft *ctx = open_with_lease();
	struct weft_lease lease;

	ASSERT_EQ(0, weft_recv_lease(ctx, WEFT_ANY, &lease));
	fake.refuse_enter = ENOMEM;
	EXPECT_EQ(-ENOMEM, weft_free_lease(ctx, &lease));
	EXPECT_EQ(REGION, lease.region);
	EXPECT_STREQ(TEXT, text_in(&lease));
}

TEST(only_a_lease_is_mapped)
{
	struct weft *ctx = open_with_lease();
	struct weft_lease lease = { .region = 1, .data = &lease };
	struct weft_cqe cqe = arrival;

	cqe.opcode = WEFT_OP_RECV;
	EXPECT_FAILS(ctx, weft_map_lease(ctx, &cqe, &lease), EINVAL, WEFT_R_NOT_LEASE);
	EXPECT_EQ(0, lease.region);
	EXPECT_EQ(NULL, lease.data);
	fake.signals = 1;
	EXPECT_FAILS(ctx, weft_recv_lease(ctx, WEFT_ANY, &lease), EINTR, WEFT_R_INTERRUPTED);
	EXPECT_EQ(0, lease.region);
}

TEST_HARNESS_MAIN
