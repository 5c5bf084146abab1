// SPDX-License-Identifier: GPL-2.0
/* Connecting by address blobs, and finding endpoints again */
#include "lib/fixture.h"
#include "lib/steps.h"

/* Where the protocol puts the version */
#define BLOB_VERSION 4

static struct weft_blob own, peers;
static weft_handle listener;

/* Both nodes */
static void swap_blobs(void)
{
	OK(weft_get_blob(ctx, &own, &listener));
	pair_send(&own, sizeof(own));
	pair_recv(&peers, sizeof(peers));
}

static weft_handle join(const struct weft_blob *blob)
{
	weft_handle endpoint;

	OK(weft_connect_blob(ctx, blob, &endpoint));
	return endpoint;
}

static weft_handle found_by_blob(void)
{
	weft_handle endpoint;

	OK(weft_find_blob(ctx, &peers, &endpoint));
	return endpoint;
}

static void nobody_waits_to_be_accepted(void)
{
	START(1, accept, listener);
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

NODE_TEST(one_side_connects_and_the_other_accepts)
{
	weft_handle again;

	if (pair_rank()) {
		/* This side has asked for no blob of its own. */
		pair_recv(&peers, sizeof(peers));
		ep = join(&peers);
	} else {
		OK(weft_get_blob(ctx, &own, &listener));
		pair_send(&own, sizeof(own));
		OK(weft_accept(ctx, listener, &ep));
		OK(weft_get_blob(ctx, &own, &again));
		ASSERT_EQ(listener, again);
	}
	exchange(ep, LONG_LEN);
	ASSERT_EQ(pair_forked() ? WEFT_PATH_LOCAL : WEFT_PATH_RDMA, path_of(ep));
}

NODE_TEST(side_that_connects_later_gets_the_same_connection)
{
	swap_blobs();
	FAILS(weft_find_blob(ctx, &peers, &ep), WEFT_R_NOT_FOUND);
	pair_barrier();
	if (pair_rank()) {
		ep = join(&peers);
		OK(weft_send(ctx, ep, patterned(10, 1)));
	}
	pair_barrier();
	if (!pair_rank()) {
		ep = join(&peers);
		expect_message(ep, 10, 1);
	}
	still_works();
	nobody_waits_to_be_accepted();
}

NODE_TEST(connecting_again_and_finding_give_the_same_handle)
{
	swap_blobs();
	if (pair_rank())
		ep = join(&peers);
	else
		OK(weft_accept(ctx, listener, &ep));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(ep, found_by_blob());
		ASSERT_EQ(ep, join(&peers));
	}
	still_works();
}

/* Each side asks twice, and all four requests race. */
static void join_at_once(void)
{
	swap_blobs();
	QUEUE(1, connect_blob, &peers);
	QUEUE(2, connect_blob, &peers);
	pair_barrier();
	ep = SUCCEEDS(1).value;
	ASSERT_EQ(ep, SUCCEEDS(2).value);
	still_works();
	ASSERT_EQ(ep, found_by_blob());
	nobody_waits_to_be_accepted();
	pair_barrier();
	renew_context();
}

NODE_TEST(both_sides_connecting_at_once_get_one_connection)
{
	for (size_t round = 0; round < scaled(60, 8); round++)
		join_at_once();
}

RDMA_NODE_TEST(both_sides_connecting_at_once_without_a_link_get_one_connection)
{
	for (size_t round = 0; round < scaled(2, 1); round++) {
		drop_links();
		join_at_once();
	}
}

NODE_TEST(connection_that_has_ended_is_replaced)
{
	weft_handle first;

	swap_blobs();
	first = join(&peers);
	exchange(first, 1);
	pair_barrier();
	if (pair_rank())
		OK(weft_close(ctx, first));
	else
		FAILS_WITH(weft_watch(ctx, first), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	FAILS(weft_find_blob(ctx, &peers, &ep), WEFT_R_NOT_FOUND);
	pair_barrier();
	ep = join(&peers);
	ASSERT_NE(first, ep);
	still_works();
}

NODE_TEST(blob_dies_with_its_listener_or_its_context)
{
	struct weft *gone = new_context();
	struct weft_blob orphan;
	weft_handle unused;

	ASSERT_EQ(0, weft_get_blob(gone, &orphan, &unused));
	weft_exit(gone);
	pair_send(&orphan, sizeof(orphan));
	pair_recv(&orphan, sizeof(orphan));
	swap_blobs();
	OK(weft_close(ctx, listener));
	/* So that weft still listens on this node */
	OK(weft_listen(ctx, pair_rank() ? "one" : "zero", &unused));
	pair_barrier();
	FAILS(weft_connect_blob(ctx, &peers, &ep), WEFT_R_NO_SERVICE);
	FAILS(weft_connect_blob(ctx, &orphan, &ep), WEFT_R_NO_SERVICE);
}

SOLO_TEST(own_blob_gives_one_end_and_its_listener_the_other)
{
	weft_handle dialled, accepted;

	OK(weft_get_blob(ctx, &own, &listener));
	dialled = join(&own);
	OK(weft_accept(ctx, listener, &accepted));
	ASSERT_NE(dialled, accepted);
	ASSERT_EQ(dialled, join(&own));
	ASSERT_EQ(WEFT_PATH_LOCAL, path_of(dialled));
	OK(weft_send(ctx, dialled, patterned(10, 1)));
	OK(weft_send(ctx, accepted, patterned(20, 2)));
	expect_message(accepted, 10, 1);
	expect_message(dialled, 20, 2);
}

SOLO_TEST(blob_damaged_in_any_byte_is_refused)
{
	struct weft_blob blob;

	OK(weft_get_blob(ctx, &own, &listener));
	for (size_t at = 0; at < WEFT_BLOB_SIZE; at++) {
		int err;

		blob = own;
		blob.bytes[at] ^= 1 << at % 8;
		err = weft_connect_blob(ctx, &blob, &ep);
		/* Another version may keep its checksum elsewhere. */
		if (at / 2 == BLOB_VERSION / 2 && err == -EPROTONOSUPPORT)
			FAILS(err, WEFT_R_BLOB_VERSION);
		else
			FAILS(err, WEFT_R_BLOB_DAMAGED);
	}
	FAILS(weft_find_blob(ctx, &blob, &ep), WEFT_R_BLOB_DAMAGED);
	START(1, connect_blob, NULL);
	ENDS(1, WEFT_R_FAULT, WEFT_NO_EFFECT);
	join(&own);
}

ENDPOINT_TEST(address_finds_the_newest_working_endpoint_that_was_dialled)
{
	weft_handle newer = connect_pair(), newest = connect_pair(), found;

	if (!pair_rank()) {
		FAILS(weft_find(ctx, peer_service(SERVICE), &found), WEFT_R_NOT_FOUND);
		pair_barrier();
		OK(weft_close(ctx, newer));
		return;
	}
	FAILS(weft_find(ctx, peer_service(SERVICE "2"), &found), WEFT_R_NOT_FOUND);
	OK(weft_find(ctx, peer_service(SERVICE), &found));
	ASSERT_EQ(newest, found);
	OK(weft_close(ctx, newest));
	OK(weft_find(ctx, peer_service(SERVICE), &found));
	ASSERT_EQ(newer, found);
	pair_barrier();
	FAILS_WITH(weft_watch(ctx, newer), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	OK(weft_find(ctx, peer_service(SERVICE), &found));
	ASSERT_EQ(ep, found);
}

TEST_HARNESS_MAIN
