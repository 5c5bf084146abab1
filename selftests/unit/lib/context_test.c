// SPDX-License-Identifier: MIT
/* Probing, opening and forking, against the fake device. */
#include <fcntl.h>

#include "fake.h"
#include "host.h"

TEST(probe_says_what_to_do)
{
	static const struct {
		int open_errno;
		unsigned int ports;
		int result;
		const char *says;
	} cases[] = {
		{ ENOENT, 0, -ENOENT, "modprobe weft" },
		{ ENXIO, 0, -ENOENT, "modprobe weft" },
		{ EACCES, 0, -EACCES, "no permission to open /dev/weft" },
		{ EMFILE, 0, -EMFILE, "Too many open files" },
		{ 0, 0, -ENODEV, "weft setup IFACE" },
		{ 0, 0, -ENODEV, "the same-node path works without one" },
		{ 0, 1, -ENETDOWN, "port 1 of fake0 is down" },
	};
	char why[WEFT_ERROR_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fake.open_errno = cases[i].open_errno;
		fake.ports = cases[i].ports;
		EXPECT_EQ(cases[i].result, weft_probe(why, sizeof(why)));
		EXPECT_HAS(why, cases[i].says);
	}
}

TEST(probe_is_content_with_one_active_port)
{
	char why[WEFT_ERROR_SIZE] = "stale";

	fake.ports = 3;
	fake.active_ports = 1 << 2;
	EXPECT_EQ(0, weft_probe(NULL, 0));
	EXPECT_EQ(0, weft_probe(why, sizeof(why)));
	EXPECT_STREQ("", why);
}

TEST(options_may_grow_but_not_shrink)
{
	struct {
		struct weft_options known;
		uint64_t later;
	} options = { .known.size = sizeof(options) };
	struct weft *ctx;

	EXPECT_EQ(0, weft_open(&ctx, &options.known));
	weft_exit(ctx);
	options.later = 1;
	EXPECT_EQ(-E2BIG, weft_open(&ctx, &options.known));
	EXPECT_EQ(NULL, ctx);
	options.known.size = 0;
	EXPECT_EQ(-EINVAL, weft_open(&ctx, &options.known));
}

TEST(failure_outside_the_module_keeps_its_errno)
{
	struct weft *ctx;

	ASSERT_EQ(0, weft_open(&ctx, NULL));
	EXPECT_FAILS(ctx, weft_query(ctx, NULL), ENOTTY, WEFT_OK);
	EXPECT_STREQ(strerror(ENOTTY), weft_error(ctx));
}

static bool child_is_refused(struct weft *ctx)
{
	const uint64_t user_data = 0;
	int fd = weft_fd(ctx);

	if (weft_get_sqe(ctx) || weft_submit(ctx) != -EPERM || weft_reap(ctx, NULL, 1) != -EPERM ||
	    weft_wait(ctx, NULL, 1, 1, 0) != -EPERM || weft_close(ctx, 1) != -EPERM ||
	    weft_wait_for(ctx, &user_data, NULL, 1, 0) != -EPERM ||
	    weft_last_status(ctx)->reason != WEFT_R_NOT_OWNER)
		return false;
	weft_exit(ctx);
	return !fake.ends && fcntl(fd, F_GETFD) < 0;
}

TEST(forked_child_is_refused_and_harms_nothing)
{
	struct weft *ctx;
	int status;

	ASSERT_EQ(0, weft_open(&ctx, NULL));
	weft_prep_nop(weft_get_sqe(ctx));
	if (!fork())
		_exit(!child_is_refused(ctx));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(1, weft_wait(ctx, NULL, 1, 1, WEFT_FOREVER));
}

TEST(exit_tells_the_module_to_end_the_context)
{
	weft_exit(fake_open(0, 0, 0));
	EXPECT_EQ(1, fake.ends);
}

TEST_HARNESS_MAIN
