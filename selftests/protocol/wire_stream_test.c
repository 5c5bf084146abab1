// SPDX-License-Identifier: GPL-2.0
/* STREAM, STREAM_CREDIT and SHUTDOWN. */
#include "lib/fixture.h"
#include "support/sides.h"

#define STREAM_LENGTH (2 * STREAM_CREDITS + 12345)

MODULE_SIDE(streams_keep_to_their_credits)
{
	uint8_t *data = map_memory(STREAM_LENGTH + 1);
	uint64_t length;

	module_accepts();
	fill(data, STREAM_LENGTH, 1);
	OK(weft_stream_send(ctx, ep, weft_ptr(data, STREAM_LENGTH), &length));
	ASSERT_EQ(STREAM_LENGTH, length);
	OK(weft_shutdown(ctx, ep));

	module_pongs(ep);
	pair_barrier();
	OK(weft_stream_recv(ctx, ep, weft_ptr(data, STREAM_LENGTH + 1), WEFT_SQE_WAITALL, &length));
	ASSERT_EQ(STREAM_LENGTH, length);
	ASSERT_TRUE(has_pattern(data, STREAM_LENGTH, 2));
	OK(weft_stream_recv(ctx, ep, weft_ptr(data, 1), 0, &length));
	ASSERT_EQ(0, length);
	ASSERT_EQ(WEFT_CQE_END, weft_last_cqe(ctx)->flags);
}

PEER_SIDE(streams_keep_to_their_credits)
{
	uint8_t *data = map_memory(STREAM_LENGTH);

	peer_connects(1);
	PEER_WAIT(peer, far->theirs.stream < MAX_EAGER);
	peer_idle(peer, QUIET_MS);
	endpoint_read_stream(far, data, STREAM_LENGTH);
	ASSERT_TRUE(has_pattern(data, STREAM_LENGTH, 1));
	endpoint_expect(far, FRAME_SHUTDOWN);

	/* This direction is still open, and spent stream credits hold back no message. */
	fill(data, STREAM_LENGTH, 2);
	endpoint_write_stream(far, data, 1);
	endpoint_write_stream(far, data + 1, STREAM_CREDITS - 1);
	peer_pings(far);
	ASSERT_EQ(0, far->ours.stream);
	peer_barrier();
	endpoint_write_stream(far, data + STREAM_CREDITS, STREAM_LENGTH - STREAM_CREDITS);
	PUT(far, SHUTDOWN, .body = {});
}

TEST_HARNESS_MAIN
