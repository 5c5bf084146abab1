// SPDX-License-Identifier: GPL-2.0
/* Blobs, JOIN, and the one endpoint that a pair of contexts has. */
#include "lib/fixture.h"
#include "support/blobs.h"
#include "support/sides.h"

/* Bytewise below and above a random one, but not as little-endian numbers */
static const uint8_t low_secret[16] = { [8 ... 15] = 0xff };
static const uint8_t high_secret[16] = { [0 ... 7] = 0xff };

static weft_handle module_joins(void)
{
	struct weft_blob blob;
	weft_handle joined;

	pair_recv(&blob, sizeof(blob));
	OK(weft_connect_blob(ctx, &blob, &joined));
	module_pongs(joined);
	return joined;
}

static void peer_is_told_again(const struct blob *ours)
{
	ASSERT_TRUE(
		endpoint_expect(blob_join(peer, ours, &module_blob), FRAME_REFUSE)->refuse.retry);
}

MODULE_SIDE(peer_joins_by_blob)
{
	module_gives_blob();
	OK(weft_accept(ctx, listener, &ep));
	ASSERT_EQ(ep, module_joins());
}

PEER_SIDE(peer_joins_by_blob)
{
	struct blob ours = blob_create(peer, PEER_IP, some_secret), wrong;
	const struct frame *frame;

	/* The 16-byte test vector of SipHash-2-4 */
	ASSERT_EQ(0x3f2acc7f57c29bdb, siphash_of(some_secret, some_secret));
	peer_takes_blob();
	link_connect(peer, MODULE_IP);
	peer_start(peer);
	ASSERT_EQ(peer->theirs.incarnation, module_blob.incarnation);

	wrong = module_blob;
	wrong.secret[15] ^= 1;
	frame = endpoint_expect(blob_join(peer, &ours, &wrong), FRAME_REFUSE);
	ASSERT_EQ(WEFT_R_NO_SERVICE, frame->refuse.reason);
	ASSERT_FALSE(frame->refuse.retry);

	far = endpoint_accepted(blob_join(peer, &ours, &module_blob));
	peer_is_told_again(&ours);
	/* The module must know the pair again, and send no JOIN of its own. */
	peer_gives_blob(some_secret);
	peer_pings(far);
}

MODULE_SIDE(module_joins_by_blob)
{
	module_gives_blob();
	for (int i = 0; i < 3; i++)
		module_joins();
}

static void peer_makes_the_module_try_again(void)
{
	struct blob ours = peer_gives_blob(some_secret);

	link_accept(peer);
	peer_says_again(blob_await(peer, &ours, &module_blob));
	peer_pings(endpoint_welcome(blob_await(peer, &ours, &module_blob)));
	peer_is_told_again(&ours);
}

static void peer_crosses_and_loses(void)
{
	struct blob ours = peer_gives_blob(low_secret);
	struct endpoint *theirs = blob_await(peer, &ours, &module_blob);

	peer_is_told_again(&ours);
	peer_pings(endpoint_welcome(theirs));
}

/* The higher secret refuses, so it is its own JOIN that makes the endpoint. */
static void peer_crosses_and_wins(void)
{
	struct blob ours = peer_gives_blob(high_secret);
	struct endpoint *theirs = blob_await(peer, &ours, &module_blob);

	far = endpoint_accepted(blob_join(peer, &ours, &module_blob));
	peer_says_again(theirs);
	peer_pings(far);
}

PEER_SIDE(module_joins_by_blob)
{
	peer_takes_blob();
	peer_makes_the_module_try_again();
	peer_crosses_and_loses();
	peer_crosses_and_wins();
}

TEST_HARNESS_MAIN
