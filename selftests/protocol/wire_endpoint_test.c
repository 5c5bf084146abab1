// SPDX-License-Identifier: GPL-2.0
/* CONNECT, ACCEPT, REFUSE and CLOSE. */
#include "lib/fixture.h"
#include "support/sides.h"

#define DEFAULT_BACKLOG 128

MODULE_SIDE(module_refuses_endpoints)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(module_refuses_endpoints)
{
	unsigned int accepted = 0;
	const struct frame *frame;

	peer_connects(1);
	frame = endpoint_expect(endpoint_request(peer, "nobody"), FRAME_REFUSE);
	ASSERT_EQ(WEFT_R_NO_SERVICE, frame->refuse.reason);
	ASSERT_FALSE(frame->refuse.retry);

	for (int i = 0; i <= DEFAULT_BACKLOG; i++)
		endpoint_request(peer, SERVICE);
	for (int i = 0; i <= DEFAULT_BACKLOG; i++) {
		frame = peer_next(peer);
		accepted += frame->type == FRAME_ACCEPT;
		ASSERT_TRUE(frame->type == FRAME_ACCEPT || frame->refuse.reason == WEFT_R_BACKLOG);
	}
	ASSERT_EQ(DEFAULT_BACKLOG, accepted);
	peer_pings(far);
}

static const struct {
	uint32_t sent, read;
} refusals[] = {
	{ WEFT_R_NO_SERVICE, WEFT_R_NO_SERVICE },
	{ WEFT_R_BACKLOG, WEFT_R_BACKLOG },
	{ WEFT_R_PEER_RESOURCES, WEFT_R_PEER_RESOURCES },
	{ UNKNOWN_REASON, WEFT_R_NO_SERVICE },
};

MODULE_SIDE(peer_refuses_endpoints)
{
	weft_handle refused;

	module_connects();
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		FAILS(weft_connect(ctx, PEER_IP ":other", &refused), refusals[i].read);
	module_pongs(ep);
}

PEER_SIDE(peer_refuses_endpoints)
{
	peer_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct endpoint *refused = endpoint_await(peer, "other");

		PUT(refused, REFUSE, .refuse = { .reason = refusals[i].sent });
	}
	peer_pings(far);
}

static const struct {
	uint32_t sent, read;
} closes[] = {
	{ WEFT_R_PEER_CLOSED, WEFT_R_PEER_CLOSED },
	{ WEFT_R_PEER_EXITED, WEFT_R_PEER_EXITED },
	{ UNKNOWN_REASON, WEFT_R_PEER_CLOSED },
};

MODULE_SIDE(peer_closes_endpoints)
{
	weft_handle other;

	module_connects();
	for (size_t i = 0; i < ARRAY_SIZE(closes); i++) {
		OK(weft_connect(ctx, PEER_IP ":other", &other));
		module_sends(other, 0, i);
		FAILS_WITH(weft_watch(ctx, other), closes[i].read, EITHER_EFFECT);
		module_receives(other, 10, i);
		module_pongs(ep);
	}
}

PEER_SIDE(peer_closes_endpoints)
{
	peer_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(closes); i++) {
		struct endpoint *other = endpoint_accept(peer, "other");

		peer_receives(other, 0, i);
		peer_sends(other, 10, i);
		PUT(other, CLOSE, .close = { .reason = closes[i].sent });
		endpoint_expect(other, FRAME_CLOSE);
		peer_pings(far);
	}
}

MODULE_SIDE(module_closes_endpoints)
{
	weft_handle other;

	module_accepts();
	OK(weft_accept(ctx, listener, &other));
	OK(weft_close(ctx, other));
	module_pongs(ep);
	renew_context();
}

PEER_SIDE(module_closes_endpoints)
{
	struct endpoint *other;

	peer_connects(1);
	other = endpoint_connect(peer, SERVICE);
	ASSERT_NE(far->remote, other->remote);
	ASSERT_EQ(WEFT_R_PEER_CLOSED, endpoint_expect(other, FRAME_CLOSE)->close.reason);
	/* As if it had crossed the CLOSE: dropped, and no offence */
	peer_sends(other, 10, 0);
	PUT(other, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	peer_pings(far);
	ASSERT_EQ(WEFT_R_PEER_EXITED, endpoint_expect(far, FRAME_CLOSE)->close.reason);
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
}

TEST_HARNESS_MAIN
