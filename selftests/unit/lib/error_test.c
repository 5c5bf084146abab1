// SPDX-License-Identifier: MIT
/* The sentences, checked against the reasons and comments in the uAPI header. */
#include <arpa/inet.h>

#include "host.h"

#define WC_STATUSES 21
#define LONGEST_IP "2001:db80:1111:2222:3333:4444:5555:6666"

static const struct {
	enum weft_reason reason;
	const char *comment; /* "ERRNO: what the details are" */
} reasons[] = {
#include "reasons.inc"
};

static const char *say(struct weft_status status)
{
	static char text[4 * WEFT_ERROR_SIZE];

	return weft_strerror(&status, text, sizeof(text));
}

static struct weft_status with_peer(unsigned int reason, const char *ip, uint64_t detail)
{
	struct weft_status status = { .error = -EIO, .reason = reason, .detail[2] = detail };

	inet_pton(AF_INET6, ip, status.detail);
	return status;
}

/* The named reasons, then the work completions; zero past the end. */
static unsigned int nth_reason(size_t n)
{
	if (n < ARRAY_SIZE(reasons))
		return reasons[n].reason;
	n -= ARRAY_SIZE(reasons);
	return n < WC_STATUSES ? WEFT_R_WC + 1 + n : 0;
}

TEST(every_reason_has_a_sentence_of_its_own)
{
	static char seen[ARRAY_SIZE(reasons) + WC_STATUSES][WEFT_ERROR_SIZE];

	ASSERT_LT(50, ARRAY_SIZE(reasons));
	for (size_t i = 0; nth_reason(i); i++) {
		struct weft_status status = { .reason = nth_reason(i) };

		weft_strerror(&status, seen[i], sizeof(seen[i]));
		EXPECT_EQ(NULL, strstr(seen[i], "newer libweft"));
		EXPECT_EQ(NULL, strchr(seen[i], '%'));
		if (status.reason > WEFT_R_WC)
			EXPECT_HAS(seen[i], "IB_WC_");
		for (size_t j = 0; j < i; j++)
			EXPECT_STRNE(seen[j], seen[i]);
	}
}

TEST(every_detail_shows)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		const char *at = strchr(reasons[i].comment, ':');
		int detail = at && !strncmp(at, ": peer", 6);

		for (; at; at = strchr(at + 1, ','), detail++) {
			struct weft_status status = { .reason = reasons[i].reason };
			char before[WEFT_ERROR_SIZE];

			weft_strerror(&status, before, sizeof(before));
			status.detail[detail] = strncmp(at + 1, " owner", 6) ? 1 : WEFT_OWNER_OTHER;
			EXPECT_STRNE(before, say(status));
		}
	}
}

TEST(peers_are_named)
{
	for (size_t i = 0; nth_reason(i); i++) {
		if (i < ARRAY_SIZE(reasons) && !strstr(reasons[i].comment, ": peer"))
			continue;
		EXPECT_HAS(say(with_peer(nth_reason(i), "2001:db8::7", 0)), "2001:db8::7");
		EXPECT_HAS(say(with_peer(nth_reason(i), "::ffff:192.0.2.7", 0)), "192.0.2.7");
		EXPECT_EQ(NULL,
			  strstr(say(with_peer(nth_reason(i), "::ffff:192.0.2.7", 0)), "ffff"));
	}
}

TEST(every_sentence_fits)
{
	for (size_t i = 0; nth_reason(i); i++) {
		struct weft_status status = with_peer(nth_reason(i), LONGEST_IP, UINT64_MAX);

		status.outcome = WEFT_MAYBE_EFFECT;
		EXPECT_HAS(say(status), "may have taken effect");
		EXPECT_GT(WEFT_ERROR_SIZE, strlen(say(status)));
	}
}

TEST(memlock_names_request_limit_and_use)
{
	struct weft_status status = {
		.reason = WEFT_R_MEMLOCK,
		.detail = { 64 << 20, 8 << 20, 1 << 20 },
	};

	EXPECT_STREQ("cannot pin 64 MiB: RLIMIT_MEMLOCK is 8 MiB and 1 MiB is in use "
		     "(raise it with ulimit -l)",
		     say(status));
	status.detail[0] = (8 << 20) + 4096;
	EXPECT_HAS(say(status), "pin 8196 KiB");
}

TEST(stages_are_named)
{
	EXPECT_HAS(say(with_peer(WEFT_R_UNREACHABLE, "::1", WEFT_STAGE_ROUTE)), "route");
	EXPECT_HAS(say(with_peer(WEFT_R_CONNECT_TIMEOUT, "::1", WEFT_STAGE_HANDSHAKE)),
		   "handshake");
	EXPECT_HAS(say(with_peer(WEFT_R_CONNECT_TIMEOUT, "::1", 77)), "stage 77");
}

TEST(limits_are_named)
{
	struct weft_status status = { .reason = WEFT_R_LIMIT, .detail[1] = 4 };

	for (int limit = WEFT_LIMIT_HANDLES; limit <= WEFT_LIMIT_USER_LINKS; limit++) {
		status.detail[0] = limit;
		EXPECT_EQ(NULL, strstr(say(status), "objects of type"));
	}
	EXPECT_HAS(say(status), "limit of 4 links opened by one user");
}

static const char *say_of(unsigned int reason, uint64_t first, uint64_t second, uint64_t third)
{
	return say((struct weft_status){ .reason = reason, .detail = { first, second, third } });
}

static const char *say_mismatch(uint64_t field, uint64_t its, uint64_t others)
{
	return say_of(WEFT_R_MISMATCH, 3 | 1 << 16 | field << 32, its, others);
}

TEST(a_mismatch_names_rank_field_and_values)
{
	EXPECT_HAS(say_mismatch(WEFT_FIELD_TYPE, WEFT_BF16, WEFT_F32),
		   "rank 3 differs in the type: it has bfloat16 where rank 1 has float32");
	EXPECT_HAS(say_mismatch(WEFT_FIELD_KIND, WEFT_OP_BARRIER, WEFT_OP_ALL_REDUCE),
		   "kind of collective: it has barrier where rank 1 has all-reduce");
	EXPECT_HAS(say_mismatch(WEFT_FIELD_REDUCTION, WEFT_MAX, WEFT_SUM),
		   "operator: it has max where rank 1 has sum");
	EXPECT_HAS(say_mismatch(WEFT_FIELD_COUNT, 7, 8), "count: it has 7 where rank 1 has 8");
	EXPECT_HAS(say_mismatch(WEFT_FIELD_ROOT, 2, 0), "root: it has 2 where rank 1 has 0");
	EXPECT_HAS(say_of(WEFT_R_REDUCTION, WEFT_XOR, WEFT_F64, 0),
		   "xor does not apply to float64");
	EXPECT_HAS(say_of(WEFT_R_HANDLE, 5, WEFT_KIND_GROUP, 0), "not an open group");
}

TEST(ranks_are_listed)
{
	struct weft_status most = {
		.reason = WEFT_R_RANKS_LATE,
		.outcome = WEFT_MAYBE_EFFECT,
		.detail = { UINT64_MAX, UINT64_MAX, UINT64_MAX },
	};

	EXPECT_HAS(say_of(WEFT_R_RANKS_LATE, 1, 4095, 0), "waited for rank 4095 (");
	EXPECT_HAS(say_of(WEFT_R_RANKS_MISSING, 3, 0x000700020000, 0), "ranks 0, 2 and 7 did not");
	EXPECT_HAS(say_of(WEFT_R_RANKS_MISSING, 20, 0x0004000300020001, 0x0008000700060005),
		   "ranks 1, 2, 3, 4, 5, 6, 7, 8 and 12 more did not");
	EXPECT_GT(WEFT_ERROR_SIZE, strlen(say(most)));
}

static const char *say_fate(uint64_t reason)
{
	return say_of(WEFT_R_RANK_FAILED, 3, reason, 0);
}

TEST(a_failed_rank_is_named_with_its_cause)
{
	EXPECT_HAS(say_fate(WEFT_R_PEER_EXITED), "rank 3 has exited");
	EXPECT_HAS(say_fate(WEFT_R_PEER_CLOSED), "rank 3 has left the group");
	EXPECT_HAS(say_fate(WEFT_R_CANCELLED), "rank 3 cancelled the collective");
	EXPECT_HAS(say_fate(WEFT_R_PEER_TIMEOUT), "the node of rank 3 stopped answering");
	EXPECT_HAS(say_fate(WEFT_R_PEER_RESTARTED), "the node of rank 3 has rebooted");
	EXPECT_HAS(say_fate(WEFT_R_FAULT), "rank 3 failed: its buffer");
	EXPECT_HAS(say_fate(31), "rank 3 failed, for reason 31");
	for (size_t i = 0; nth_reason(i); i++)
		EXPECT_HAS(say_fate(nth_reason(i)), "rank 3");
}

TEST(unknown_reasons_give_their_number)
{
	EXPECT_HAS(say(with_peer(31, "::1", 0)), "Input/output error, for reason 31");
	EXPECT_HAS(say(with_peer(UINT16_MAX, "::1", 0)), "reason 65535");
	EXPECT_HAS(say(with_peer(WEFT_R_WC + 99, "::1", 0)), "ib_wc_status 99");
}

TEST(short_buffers_get_the_start)
{
	struct weft_status status = with_peer(WEFT_R_PEER_TIMEOUT, "2001:db8::7", 5000);
	const char *whole = say(status);

	for (size_t size = 0; size <= strlen(whole); size++) {
		char text[WEFT_ERROR_SIZE];

		memset(text, '#', sizeof(text));
		weft_strerror(&status, text, size);
		ASSERT_EQ('#', text[size]);
		if (size) {
			ASSERT_EQ(size - 1, strlen(text));
			ASSERT_EQ(0, strncmp(whole, text, size - 1));
		}
	}
}

TEST_HARNESS_MAIN
