// SPDX-License-Identifier: MIT
/* The entries that the collectives make, and the checks on a table of cards. */
#include "group/group.h"
#undef ARRAY_SIZE

#include "fake.h"
#include "host.h"

#define BUFFERS                                                                            \
	.addr = 8, .len = 16, .region = 3, .out_addr = 24, .out_len = 32, .out_region = 4, \
	.type = WEFT_F16

/* The module refuses an entry with any field set that its opcode does not read. */
#define EXPECT_ENTRY(call, ...)                                        \
	do {                                                           \
		struct weft_sqe want = { .handle = 9, __VA_ARGS__ };   \
                                                                       \
		EXPECT_EQ(0, call);                                    \
		want.user_data = fake.last.user_data;                  \
		EXPECT_EQ(0, memcmp(&want, &fake.last, sizeof(want))); \
	} while (0)

static void succeed(void)
{
	fake_complete(0);
}

TEST(each_collective_fills_just_its_fields)
{
	struct weft_group group = { .ctx = fake_open(0, 0, 0), .handle = 9 }, *g = &group;
	struct weft_buf in = weft_in(3, 8, 16), out = weft_in(4, 24, 32);
	uint64_t sends[1] = {}, receives[1] = {};

	fake.on_sleep = succeed;
	EXPECT_ENTRY(weft_barrier(g), .opcode = WEFT_OP_BARRIER);
	EXPECT_ENTRY(weft_all_reduce(g, in, out, WEFT_F16, WEFT_MAX), BUFFERS,
		     .opcode = WEFT_OP_ALL_REDUCE, .reduction = WEFT_MAX);
	EXPECT_ENTRY(weft_all_gather(g, in, out, WEFT_F16), BUFFERS, .opcode = WEFT_OP_ALL_GATHER);
	EXPECT_ENTRY(weft_reduce_scatter(g, in, out, WEFT_F16, WEFT_MIN), BUFFERS,
		     .opcode = WEFT_OP_REDUCE_SCATTER, .reduction = WEFT_MIN);
	EXPECT_ENTRY(weft_broadcast(g, in, out, WEFT_F16, 5), BUFFERS, .opcode = WEFT_OP_BROADCAST,
		     .root = 5);
	EXPECT_ENTRY(weft_reduce(g, in, out, WEFT_F16, WEFT_SUM, 5), BUFFERS,
		     .opcode = WEFT_OP_REDUCE, .reduction = WEFT_SUM, .root = 5);
	EXPECT_ENTRY(weft_gather(g, in, out, WEFT_F16, 5), BUFFERS, .opcode = WEFT_OP_GATHER,
		     .root = 5);
	EXPECT_ENTRY(weft_scatter(g, in, out, WEFT_F16, 5), BUFFERS, .opcode = WEFT_OP_SCATTER,
		     .root = 5);
	EXPECT_ENTRY(weft_all_to_all(g, in, out, WEFT_F16), BUFFERS, .opcode = WEFT_OP_ALL_TO_ALL);
	EXPECT_ENTRY(weft_all_to_all_v(g, in, sends, out, receives, WEFT_F16), BUFFERS,
		     .opcode = WEFT_OP_ALL_TO_ALL_V, .value = (uintptr_t)sends,
		     .compare = (uintptr_t)receives);
	weft_exit(group.ctx);
}

TEST(a_list_as_the_output_shows_in_the_entry)
{
	struct weft_buf part = weft_in(3, 0, 4);
	struct weft_sqe sqe = {};

	weft_prep_all_gather(&sqe, 9, part, weft_vec(&part, 1), WEFT_U8);
	EXPECT_EQ(WEFT_BUF_VECTOR, sqe.buf_flags);
}

static int give_blob(unsigned long request, void *arg)
{
	struct weft_blob_arg *cmd = arg;

	cmd->node = 0x0807060504030201;
	cmd->blob.bytes[0] = 0xbb;
	return 0;
}

TEST(cards_are_little_endian_and_checked)
{
	static const char start[] = "WCRD\2\0\0\0\1\0\0\0\2\0\0\0\1\2\3\4\5\6\7\10\xbb";
	struct weft *ctx = fake_open(0, 0, 0);
	struct rank_addr cards[2];
	weft_handle listener;

	fake.on_ioctl = give_blob;
	for (int rank = 0; rank < 2; rank++)
		ASSERT_EQ(0, weft_rank_addr_make(ctx, rank, 2, &cards[rank], &listener));
	EXPECT_EQ(0, memcmp(start, &cards[1], sizeof(start)));
	EXPECT_EQ(0, weft_rank_addrs_check(ctx, cards, 2));
	EXPECT_EQ(0, weft_rank_addr_version(cards, sizeof(*cards) - 1));
	EXPECT_FAILS(ctx, weft_rank_addrs_check(ctx, cards, 1), EINVAL, WEFT_R_VALUE);
	cards[1].version = htole32(7);
	EXPECT_FAILS(ctx, weft_rank_addrs_check(ctx, cards, 2), EPROTONOSUPPORT,
		     WEFT_R_PEER_VERSION);
	EXPECT_HAS(weft_error(ctx), "rank 1 forms groups by version 7");
	cards[1].magic++;
	EXPECT_FAILS(ctx, weft_rank_addrs_check(ctx, cards, 2), EBADMSG, WEFT_R_BLOB_DAMAGED);
	weft_exit(ctx);
}

TEST_HARNESS_MAIN
