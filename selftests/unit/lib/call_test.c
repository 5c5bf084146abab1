// SPDX-License-Identifier: MIT
/* What the calls ask of the fake device, and what they make of its answers. */
#include "fake.h"
#include "host.h"

static struct weft_cqe answer;

static void give_answer(void)
{
	struct weft_cqe *cqe = fake_complete(0);

	answer.user_data = cqe->user_data;
	*cqe = answer;
}

static struct weft *open_answering(struct weft_cqe cqe)
{
	answer = cqe;
	fake.on_sleep = give_answer;
	return fake_open(0, 0, 0);
}

/* @call succeeds, with a request that has these fields and no other. */
#define EXPECT_ASKS(call, op, ...)                                          \
	do {                                                                \
		struct weft_sqe want = { WEFT_OP_##op, __VA_ARGS__ };       \
		EXPECT_EQ(0, call);                                         \
		want.user_data = fake.last.user_data;                       \
		EXPECT_EQ(0, memcmp(&want, &fake.last, sizeof(fake.last))); \
	} while (0)

TEST(memory_operands_go_where_the_kernel_reads_them)
{
	struct weft *ctx = open_answering((struct weft_cqe){});
	const struct weft_buf list[2] = {};
	const char name[] = "table";

	EXPECT_ASKS(weft_write(ctx, 1, 5, weft_vec(list, 2)), WRITE, .handle = 1, .offset = 5,
		    .addr = (uintptr_t)list, .len = 2, .buf_flags = WEFT_BUF_VECTOR);
	EXPECT_ASKS(weft_lookup(ctx, 1, name, NULL, NULL), LOOKUP, .handle = 1,
		    .addr = (uintptr_t)name, .len = 5);
	EXPECT_ASKS(weft_slice(ctx, 1, 2, 3, 4, NULL), SLICE, .handle = 1, .offset = 2, .len = 3,
		    .value = 4);
	EXPECT_ASKS(weft_alloc(ctx, 1, 2, 4, 5, NULL), ALLOC, .handle = 1, .len = 2, .offset = 4,
		    .value = 5);
	EXPECT_ASKS(weft_renew(ctx, 1, 2), RENEW, .handle = 1, .value = 2);
	EXPECT_ASKS(weft_hand_back(ctx, 1, 2), HAND_BACK, .handle = 1, .tag = 2);
}

TEST(message_operands_go_where_the_kernel_reads_them)
{
	struct weft *ctx = open_answering((struct weft_cqe){});
	const struct weft_buf buf = weft_in(2, 0, 3);

	EXPECT_ASKS(weft_send_tag(ctx, 1, buf, 4, WEFT_SQE_SYNC), SEND, .handle = 1, .region = 2,
		    .len = 3, .tag = 4, .flags = WEFT_SQE_SYNC);
	EXPECT_ASKS(weft_recv_tag(ctx, 1, buf, 4, 5, WEFT_SQE_TRUNCATE, NULL), RECV, .handle = 1,
		    .region = 2, .len = 3, .tag = 4, .tag_mask = 5, .flags = WEFT_SQE_TRUNCATE);
	EXPECT_ASKS(weft_probe_tag(ctx, 1, 4, 5, WEFT_SQE_NOWAIT, NULL), PROBE, .handle = 1,
		    .tag = 4, .tag_mask = 5, .flags = WEFT_SQE_NOWAIT);
	EXPECT_ASKS(weft_stream_send(ctx, 1, buf, NULL), STREAM_SEND, .handle = 1, .region = 2,
		    .len = 3);
	EXPECT_ASKS(weft_stream_recv(ctx, 1, buf, WEFT_SQE_WAITALL, NULL), STREAM_RECV, .handle = 1,
		    .region = 2, .len = 3, .flags = WEFT_SQE_WAITALL);
	EXPECT_ASKS(weft_shutdown(ctx, 1), SHUTDOWN, .handle = 1);
}

TEST(priority_holds_for_later_blocking_calls_only)
{
	struct weft *ctx = open_answering((struct weft_cqe){});

	ASSERT_EQ(0, weft_set_priority(ctx, WEFT_PRIORITY_CRITICAL));
	EXPECT_ASKS(weft_renew(ctx, 1, 0), RENEW, .priority = WEFT_PRIORITY_CRITICAL, .handle = 1);
	EXPECT_FAILS(ctx, weft_set_priority(ctx, WEFT_PRIORITY_CRITICAL + 1), EINVAL, WEFT_R_VALUE);
	EXPECT_HAS(weft_error(ctx), "5 is out of range (give one from 0 to 4)");
	EXPECT_FAILS(ctx, weft_set_priority(ctx, 0x100), EINVAL, WEFT_R_VALUE);
	EXPECT_ASKS(weft_shutdown(ctx, 1), SHUTDOWN, .priority = WEFT_PRIORITY_CRITICAL,
		    .handle = 1);
	ASSERT_EQ(0, weft_set_priority(ctx, WEFT_PRIORITY_DEFAULT));
	EXPECT_ASKS(weft_shutdown(ctx, 1), SHUTDOWN, .handle = 1);
	ASSERT_EQ(0, weft_set_priority(ctx, WEFT_PRIORITY_LOW));
	EXPECT_EQ(WEFT_PRIORITY_DEFAULT, weft_get_sqe(ctx)->priority);
}

TEST(message_has_its_full_length_whether_or_not_it_fits)
{
	struct weft *ctx = open_answering((struct weft_cqe){ .source = 9, .len = 7, .tag = 5 });
	const struct weft_buf buf = weft_in(2, 0, 7);
	struct weft_message message;

	ASSERT_EQ(0, weft_recv_tag(ctx, WEFT_ANY, buf, 0, 0, 0, &message));
	EXPECT_EQ(9, message.source);
	EXPECT_EQ(5, message.tag);
	EXPECT_EQ(7, message.full_len);

	answer.flags = WEFT_CQE_TRUNCATED;
	answer.extra = 800;
	ASSERT_EQ(0, weft_recv_tag(ctx, WEFT_ANY, buf, 0, 0, WEFT_SQE_TRUNCATE, &message));
	EXPECT_EQ(WEFT_CQE_TRUNCATED, message.flags);
	EXPECT_EQ(7, message.len);
	EXPECT_EQ(800, message.full_len);

	answer = (struct weft_cqe){ .status = { -EMSGSIZE, WEFT_R_TOO_SMALL, .detail[0] = 900 } };
	EXPECT_EQ(-EMSGSIZE, weft_recv_tag(ctx, WEFT_ANY, buf, 0, 0, 0, &message));
	EXPECT_EQ(0, message.len);
	EXPECT_EQ(900, message.full_len);
}

TEST(stream_that_fails_says_what_it_moved)
{
	struct weft *ctx = open_answering((struct weft_cqe){ .len = 3, .status.error = -EPIPE });
	const struct weft_buf buf = weft_in(2, 0, 7);
	uint64_t sent = 0, received = 0;

	EXPECT_EQ(-EPIPE, weft_stream_send(ctx, 1, buf, &sent));
	EXPECT_EQ(3, sent);
	EXPECT_EQ(-EPIPE, weft_stream_recv(ctx, 1, buf, WEFT_SQE_WAITALL, &received));
	EXPECT_EQ(3, received);

	/* One that never started must not repeat the last one's count. */
	fake.refuse_enter = ENOMEM;
	EXPECT_EQ(-ENOMEM, weft_stream_send(ctx, 1, buf, &sent));
	EXPECT_EQ(0, sent);
	EXPECT_EQ(-ENOMEM, weft_last_cqe(ctx)->status.error);
}

TEST(flags_too_wide_for_an_entry_are_refused_not_cut)
{
	struct weft *ctx = open_answering((struct weft_cqe){});

	EXPECT_FAILS(ctx, weft_send_tag(ctx, 1, weft_ptr("", 0), 0, 0x10002), EINVAL, WEFT_R_FLAGS);
	EXPECT_HAS(weft_error(ctx), "0x10000");
	EXPECT_EQ(0, fake.ioctls);
}

static struct weft_grant_arg granted;

static int answer_grant(unsigned long request, void *arg)
{
	struct weft_grant_arg *cmd = arg;

	granted = *cmd;
	cmd->handle = 8;
	cmd->token.bytes[WEFT_TOKEN_SIZE - 1] = 9;
	return 0;
}

TEST(window_reaches_the_kernel_whole)
{
	const struct weft_window window = { sizeof(window), 1, 2, 3, 4, 5, 6, "table" };
	const struct weft_grant_arg want = {
		.arg.size = sizeof(want),
		.region = 1,
		.offset = 2,
		.len = 3,
		.rights = 4,
		.endpoint = 5,
		.expires = 6,
		.name = "table",
	};
	struct weft *ctx = fake_open(0, 0, 0);
	struct weft_token token;
	weft_handle grant;

	fake.on_ioctl = answer_grant;
	ASSERT_EQ(0, weft_grant_window(ctx, &window, &grant, &token));
	EXPECT_EQ(0, memcmp(&want, &granted, sizeof(want)));
	EXPECT_EQ(8, grant);
	EXPECT_EQ(9, token.bytes[WEFT_TOKEN_SIZE - 1]);
}

TEST(window_is_checked_for_its_size_and_name)
{
	struct weft *ctx = fake_open(0, 0, 0);
	struct {
		struct weft_window window;
		uint64_t newer;
	} later = {};

	fake.on_ioctl = answer_grant;
	EXPECT_FAILS(ctx, weft_grant_window(ctx, &later.window, NULL, NULL), EINVAL,
		     WEFT_R_ARG_SIZE);
	later.window.size = sizeof(later);
	EXPECT_EQ(0, weft_grant_window(ctx, &later.window, NULL, NULL));
	later.window.name = "a/b";
	EXPECT_FAILS(ctx, weft_grant_window(ctx, &later.window, NULL, NULL), EINVAL, WEFT_R_NAME);
	later.newer = 1;
	EXPECT_FAILS(ctx, weft_grant_window(ctx, &later.window, NULL, NULL), E2BIG,
		     WEFT_R_ARG_SIZE);
	EXPECT_EQ(1, fake.ioctls);
}

/* Contexts 1 to 3 exist. An answer that is sent back in is refused. */
static int answer_stats(unsigned long request, void *arg)
{
	struct weft_stats_arg *cmd = arg;

	if (cmd->arg.size != sizeof(*cmd) || cmd->arg.flags != WEFT_STATS_NEXT || cmd->pid)
		return fake_refuse(arg, EINVAL, WEFT_R_RESERVED);
	if (++cmd->context > 3)
		return fake_refuse(arg, ENOENT, WEFT_R_NOT_FOUND);
	cmd->pid = 100 + cmd->context;
	return 0;
}

TEST(statistics_are_walked_with_one_argument)
{
	struct weft_stats_arg info = { .arg.flags = WEFT_STATS_NEXT, .scope = WEFT_SCOPE_CONTEXT };
	struct weft *ctx = fake_open(0, 0, 0);

	fake.on_ioctl = answer_stats;
	for (int number = 1; number <= 3; number++) {
		ASSERT_EQ(0, weft_query_stats(ctx, &info));
		EXPECT_EQ(100 + number, info.pid);
	}
	EXPECT_FAILS(ctx, weft_query_stats(ctx, &info), ENOENT, WEFT_R_NOT_FOUND);
	EXPECT_HAS(weft_error(ctx), "no such context");
	EXPECT_EQ(3, info.context);
}

/* Link 7 has two rails. */
static int answer_rails(unsigned long request, void *arg)
{
	struct weft_stats_arg *cmd = arg;

	if (cmd->link != 7 || ++cmd->rail > 2)
		return fake_refuse(arg, ENOENT, WEFT_R_NOT_FOUND);
	cmd->rail_stats.faults += cmd->rail;
	return 0;
}

TEST(rails_of_a_link_are_walked)
{
	struct weft_stats_arg info = { .arg.flags = WEFT_STATS_NEXT,
				       .scope = WEFT_SCOPE_RAIL,
				       .link = 7 };
	struct weft *ctx = fake_open(0, 0, 0);

	fake.on_ioctl = answer_rails;
	for (int number = 1; number <= 2; number++) {
		ASSERT_EQ(0, weft_query_stats(ctx, &info));
		EXPECT_EQ(number, info.rail_stats.faults);
	}
	EXPECT_FAILS(ctx, weft_query_stats(ctx, &info), ENOENT, WEFT_R_NOT_FOUND);
}

TEST_HARNESS_MAIN
