// SPDX-License-Identifier: GPL-2.0
/* Byte streams */
#include <sys/param.h>

#include "lib/fixture.h"
#include "lib/steps.h"

#define WINDOW (256 * KIB)

static void put(const char *text)
{
	uint64_t len;

	OK(weft_stream_send(ctx, ep, weft_ptr(text, strlen(text)), &len));
	ASSERT_EQ(strlen(text), len);
}

/* One receive of up to @room bytes. The text lasts until the next. */
static const char *get(size_t room, unsigned int flags)
{
	static char text[64];
	uint64_t len;

	memset(text, 0, sizeof(text));
	OK(weft_stream_recv(ctx, ep, weft_ptr(text, room), flags, &len));
	ASSERT_EQ(strlen(text), len);
	return text;
}

static int try_get(unsigned int flags)
{
	char byte = 0;

	return weft_stream_recv(ctx, ep, weft_ptr(&byte, 1), flags, NULL);
}

static bool at_end(void)
{
	return weft_last_cqe(ctx)->flags & WEFT_CQE_END;
}

ENDPOINT_TEST(receive_takes_what_has_come_and_leaves_what_does_not_fit)
{
	FAILS(try_get(WEFT_SQE_NOWAIT), WEFT_R_WOULD_WAIT);
	pair_barrier();
	put("");
	put("abcde");
	put("fgh");
	flush_link();
	ASSERT_STREQ("ab", get(2, 0));
	ASSERT_STREQ("cdef", get(4, WEFT_SQE_NOWAIT));
	ASSERT_STREQ("gh", get(50, 0));
	ASSERT_FALSE(at_end());
	FAILS(try_get(WEFT_SQE_NOWAIT), WEFT_R_WOULD_WAIT);
}

ENDPOINT_TEST(waitall_fills_its_buffer_before_the_next_receive_gets_any)
{
	char first[8] = "", second[8] = "";

	QUEUE(1, stream_recv, ep, weft_ptr(first, 5))->flags = WEFT_SQE_WAITALL;
	START(2, stream_recv, ep, weft_ptr(second, 7));
	put("abc");
	flush_link();
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	put("def");
	ASSERT_EQ(5, SUCCEEDS(1).len);
	ASSERT_EQ(1, SUCCEEDS(2).len);
	ASSERT_STREQ("abcde", first);
	ASSERT_STREQ("f", second);
}

ENDPOINT_TEST(empty_receive_does_not_wait_behind_another)
{
	struct weft_cqe cqe;
	char text[8] = "";

	START(1, stream_recv, ep, weft_ptr(text, 7));
	START(2, stream_recv, ep, NOTHING);
	ASSERT_EQ(1, weft_reap(ctx, &cqe, 1));
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
	ASSERT_TRUE(cqe.user_data == 2 && !cqe.len && !cqe.flags);
	pair_barrier();
	put("abc");
	ASSERT_EQ(3, SUCCEEDS(1).len);
	ASSERT_STREQ("abc", text);
}

ENDPOINT_TEST(cancelled_waitall_says_how_much_it_took_and_loses_nothing)
{
	struct area in = new_area(LONG_LEN + 1);
	uint64_t took;

	QUEUE(1, stream_recv, ep, whole(&in))->flags = WEFT_SQE_WAITALL;
	/* More than a window, so the receive has taken some when this returns */
	OK(weft_stream_send(ctx, ep, patterned(LONG_LEN, 1), NULL));
	pair_barrier();
	OK(weft_cancel(ctx, 1));
	took = ENDS(1, WEFT_R_CANCELLED, WEFT_MAYBE_EFFECT).len;
	ASSERT_LE(LONG_LEN - WINDOW, took);
	pair_barrier();
	put("!");
	OK(weft_stream_recv(ctx, ep, weft_in(in.region, took, in.len - took), WEFT_SQE_WAITALL,
			    NULL));
	ASSERT_TRUE(has_pattern(in.data, LONG_LEN, 1));
	ASSERT_EQ('!', in.data[LONG_LEN]);
}

ENDPOINT_TEST(stream_and_messages_do_not_mix)
{
	put("stream");
	still_works();
	OK(weft_send(ctx, ep, patterned(10, 1)));
	OK(weft_shutdown(ctx, ep));
	ASSERT_STREQ("stream", get(50, WEFT_SQE_WAITALL));
	expect_message(ep, 10, 1);
	still_works();
}

ENDPOINT_TEST(shutdown_ends_one_direction_behind_its_sends)
{
	if (pair_rank()) {
		QUEUE(1, stream_send, ep, patterned(LONG_LEN, 1));
		QUEUE(1, stream_send, ep, weft_ptr("tail", 4));
		QUEUE(1, shutdown, ep);
		START(2, stream_send, ep, weft_ptr("late", 4));
		pair_barrier();
		ASSERT_EQ(0, ENDS(2, WEFT_R_SHUT_DOWN, WEFT_NO_EFFECT).len);
		for (int i = 0; i < 3; i++)
			SUCCEEDS(1);
		ASSERT_STREQ("reply", get(5, WEFT_SQE_WAITALL));
		return;
	}
	pair_barrier();
	expect_stream(ep, LONG_LEN, 1);
	ASSERT_FALSE(at_end());
	ASSERT_STREQ("tail", get(50, WEFT_SQE_WAITALL));
	for (int i = 0; i < 2; i++) {
		ASSERT_STREQ("", get(50, i ? WEFT_SQE_NOWAIT : 0));
		ASSERT_TRUE(at_end());
	}
	put("reply");
}

/* Node 1 sends, perhaps shuts down, and closes, all before node 0 reads. */
static void send_and_close(bool shut_down)
{
	if (pair_rank()) {
		put("last words");
		if (shut_down)
			OK(weft_shutdown(ctx, ep));
		OK(weft_close(ctx, ep));
		return;
	}
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	ASSERT_STREQ("last ", get(5, 0));
	ASSERT_STREQ("words", get(50, 0));
	if (shut_down) {
		ASSERT_STREQ("", get(50, 0));
		ASSERT_TRUE(at_end());
	} else {
		ASSERT_FALSE(at_end());
		FAILS(try_get(0), WEFT_R_PEER_CLOSED);
	}
}

ENDPOINT_TEST(close_after_a_shutdown_is_a_clean_end)
{
	send_and_close(true);
}

ENDPOINT_TEST(close_without_a_shutdown_gives_the_rest_and_then_the_cause)
{
	send_and_close(false);
}

ENDPOINT_TEST(sender_stays_a_window_ahead_and_says_how_far_it_came)
{
	weft_handle other = connect_pair();
	uint64_t sent;

	if (pair_rank()) {
		OK(weft_stream_send(ctx, ep, patterned(WINDOW / 2, 1), NULL));
		START(1, stream_send, ep, patterned(WINDOW, 2));
	}
	/* Neither messages nor other streams wait for it. */
	exchange(ep, LONG_LEN);
	OK(weft_stream_send(ctx, other, patterned(100, 3), NULL));
	expect_stream(other, 100, 3);
	if (pair_rank()) {
		OK(weft_cancel(ctx, 1));
		sent = ENDS(1, WEFT_R_CANCELLED, WEFT_MAYBE_EFFECT).len;
		ASSERT_GE(WINDOW / 2, sent);
		pair_send(&sent, sizeof(sent));
		put("next");
		return;
	}
	pair_recv(&sent, sizeof(sent));
	expect_stream(ep, WINDOW / 2, 1);
	expect_stream(ep, sent, 2);
	ASSERT_STREQ("next", get(4, WEFT_SQE_WAITALL));
}

ENDPOINT_TEST(long_stream_flows_both_ways_cut_at_other_places)
{
	const size_t len = scaled(4 * MIB, 600 * KIB) + 1;
	struct area out = new_area(len), in = new_area(len);
	size_t sends = 0, at, piece;
	uint64_t got;

	fill(out.data, len, pair_rank());
	for (at = 0, piece = 1; at < len; at += piece, sends++) {
		piece = MIN(piece * 3 % 400009, len - at);
		QUEUE(1, stream_send, ep, area_part(&out, at, piece, sends % 2));
	}
	for (at = 0, piece = 1; at < len; at += got) {
		piece = piece * 5 % 100003;
		OK(weft_stream_recv(ctx, ep, area_part(&in, at, MIN(piece, len - at), piece % 2), 0,
				    &got));
		ASSERT_TRUE(got && got <= piece);
	}
	ASSERT_TRUE(has_pattern(in.data, len, !pair_rank()));
	while (sends--)
		SUCCEEDS(1);
}

TEST_HARNESS_MAIN
