// SPDX-License-Identifier: GPL-2.0
/* Memory that a peer allocates. In most tests each side lends to the other. */
#include "lib/fixture.h"
#include "lib/steps.h"

/* Outlasts any test */
#define LONG_MS 3600000
/* Outlasts a few round trips */
#define BRIEF_MS scaled(1500, 5000)
#define TAG 0x8000000100000002

static uint64_t quota;

/* Asking lends again, which changes nothing. */
static uint64_t on_lease(void)
{
	uint64_t bytes;

	OK(weft_lend(ctx, quota, LONG_MS, &bytes));
	return bytes;
}

/* Both nodes */
static void lend(uint64_t bytes)
{
	quota = bytes;
	on_lease();
	pair_barrier();
}

static void settles_at(uint64_t bytes)
{
	EVENTUALLY(on_lease() == bytes);
	pair_barrier();
}

static weft_handle borrow(uint64_t len, uint64_t alignment, unsigned int ms)
{
	struct weft_cqe cqe;

	START(1, alloc, ep, len, alignment, ms);
	cqe = SUCCEEDS(1);
	ASSERT_EQ(len, cqe.len);
	return cqe.value;
}

static int try_borrow(uint64_t len, uint64_t alignment, unsigned int ms)
{
	weft_handle remote;

	return weft_alloc(ctx, ep, len, alignment, ms, &remote);
}

static int touch(weft_handle remote)
{
	return weft_fetch_add(ctx, remote, 0, 8, 0, NULL);
}

static void await_expiry(weft_handle remote)
{
	EVENTUALLY(touch(remote));
	STATUS_IS(weft_last_status(ctx), WEFT_R_EXPIRED, EITHER_EFFECT);
}

ENDPOINT_TEST(context_lends_only_while_it_has_a_quota)
{
	weft_handle lease;

	FAILS(try_borrow(1, 0, 0), WEFT_R_NO_LEASES);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	pair_barrier();
	lend(MIB);
	lease = borrow(8, 0, 0);
	pair_barrier();
	lend(0);
	FAILS(try_borrow(1, 0, 0), WEFT_R_NO_LEASES);
	OK(touch(lease));
	ASSERT_EQ(PAGE, on_lease());
}

ENDPOINT_TEST(lease_is_zeroed_every_time_and_has_all_rights)
{
	const size_t len = scaled(MIB, 64 * KIB) + 13;
	uint8_t *copy = map_memory(len);
	uint64_t old;

	lend(2 * len);
	for (int round = 0; round < 2; round++) {
		weft_handle lease = borrow(len, 0, 0);

		memset(copy, CANARY, len);
		OK(weft_read(ctx, lease, 0, weft_ptr(copy, len)));
		ASSERT_TRUE(all_bytes(copy, len, 0));
		OK(weft_swap(ctx, lease, PAGE, 8, 5, NULL));
		OK(weft_cas(ctx, lease, PAGE, 8, 5, 6, &old));
		ASSERT_EQ(5, old);
		OK(weft_write(ctx, lease, 0, patterned(len, round)));
		OK(weft_read(ctx, lease, 0, weft_ptr(copy, len)));
		ASSERT_TRUE(has_pattern(copy, len, round));
		FAILS(weft_read(ctx, lease, len, weft_ptr(copy, 1)), WEFT_R_GRANT_RANGE);
		OK(weft_close(ctx, lease));
		pair_barrier();
		settles_at(0);
	}
}

ENDPOINT_TEST(quota_counts_whole_pages_until_the_last_remote_closes)
{
	weft_handle lease, slice;

	lend(4 * PAGE);
	lease = borrow(2 * PAGE + 1, 0, 0);
	FAILS(try_borrow(PAGE + 1, 0, 0), WEFT_R_QUOTA);
	ASSERT_EQ(PAGE, weft_last_status(ctx)->detail[2]);
	borrow(1, 0, 0);
	OK(weft_slice(ctx, lease, PAGE, 8, 0, &slice));
	OK(weft_close(ctx, lease));
	OK(touch(slice));
	pair_barrier();
	ASSERT_EQ(4 * PAGE, on_lease());
	pair_barrier();

	OK(weft_close(ctx, slice));
	settles_at(PAGE);
	borrow(3 * PAGE, 0, 0);
}

/* Time for the owner to begin on a large lease, and far too little to zero it */
#define GIVE_UP_MS 5

static void give_up_an_alloc(bool cancel)
{
	struct weft_cqe cqe;

	QUEUE(1, alloc, ep, quota, 0, 0)->deadline = cancel ? 0 : weft_deadline(GIVE_UP_MS);
	OK(weft_submit(ctx));
	if (cancel) {
		sleep_ms(GIVE_UP_MS);
		weft_cancel(ctx, 1);
	}
	cqe = finish(1);
	if (cqe.status.error)
		STATUS_IS(&cqe.status, cancel ? WEFT_R_CANCELLED : WEFT_R_DEADLINE, EITHER_EFFECT);
	else
		OK(weft_close(ctx, cqe.value));
}

/* One lease may still be on its way out while the next is filled. */
static size_t pinned_near_the_quota(void)
{
	size_t pinned = pinned_bytes();

	ASSERT_GE(2 * quota, pinned);
	return pinned;
}

ENDPOINT_TEST(allocs_that_gave_up_do_not_pile_up_at_the_owner)
{
	lend(scaled(64 * MIB, 16 * MIB));
	if (pair_rank()) {
		for (int round = 0; round < 16; round++)
			give_up_an_alloc(round % 2);
		OK(touch(borrow(quota, 0, 0)));
		OK(weft_send(ctx, ep, NOTHING));
		return;
	}
	EVENTUALLY(pinned_near_the_quota() == quota &&
		   !weft_recv_tag(ctx, ep, NOTHING, 0, 0, WEFT_SQE_NOWAIT, NULL));
	ASSERT_EQ(quota, on_lease());
}

ENDPOINT_TEST(bad_lease_requests_are_refused)
{
	weft_handle granted = share(PAGE, ALL_RIGHTS).remote, lease;

	lend(MIB);
	FAILS(try_borrow(0, 0, 0), WEFT_R_VALUE);
	FAILS(try_borrow(1, 24, 0), WEFT_R_ALIGNMENT);
	DETAILS(24, GIB);
	FAILS(try_borrow(1, 2 * GIB, 0), WEFT_R_ALIGNMENT);
	FAILS(try_borrow(GIB, 0, 0), WEFT_R_QUOTA);
	FAILS(try_borrow(1, 0, LONG_MS + 1), WEFT_R_LEASE_TIME);
	ASSERT_EQ(LONG_MS, weft_last_status(ctx)->detail[2]);
	FAILS(weft_renew(ctx, granted, 0), WEFT_R_NOT_LEASE);
	FAILS(weft_hand_back(ctx, granted, 0), WEFT_R_NOT_LEASE);

	lease = borrow(8, 0, LONG_MS);
	FAILS(weft_renew(ctx, lease, LONG_MS + 1), WEFT_R_LEASE_TIME);
	ASSERT_EQ(LONG_MS, weft_last_status(ctx)->detail[2]);
	OK(touch(lease));
	pair_barrier();
	ASSERT_EQ(PAGE, on_lease());
}

NODE_TEST(leases_count_against_the_owners_memlock_limit)
{
	weft_handle lease, region;

	become_user(16 * PAGE);
	ep = connect_pair();
	lend(MIB);
	FAILS(try_borrow(17 * PAGE, 0, 0), WEFT_R_PEER_RESOURCES);
	lease = borrow(12 * PAGE, 0, 0);
	pair_barrier();
	ASSERT_EQ(12 * PAGE, on_lease());
	FAILS(weft_register(ctx, map_memory(MIB), 5 * PAGE, WEFT_READ, &region), WEFT_R_MEMLOCK);
	DETAILS(5 * PAGE, 16 * PAGE, 12 * PAGE);
	pair_barrier();
	OK(weft_close(ctx, lease));
	EVENTUALLY(pinned_bytes() == 0);
}

RDMA_NODE_TEST(leases_are_charged_to_the_owners_cgroup)
{
	const long len = 8 * MIB;
	weft_handle lease;
	long before;

	reopen_in_cgroup();
	ep = connect_pair();
	before = cgroup_bytes();
	lend(len);
	lease = borrow(len, 0, 0);
	pair_barrier();
	/* Half, because the kernel charges in batches. */
	ASSERT_LT(len / 2, cgroup_bytes() - before);
	pair_barrier();
	OK(weft_close(ctx, lease));
	EVENTUALLY(cgroup_bytes() - before < len / 2);
}

ENDPOINT_TEST(lease_expires_unless_it_is_renewed_or_handed_back)
{
	weft_handle renewed, lapsed;
	struct weft_lease back;
	uint64_t start;

	lend(MIB);
	OK(weft_hand_back(ctx, borrow(PAGE, 0, BRIEF_MS), TAG));
	renewed = borrow(2 * PAGE, 0, BRIEF_MS);
	OK(weft_renew(ctx, renewed, 0));
	start = now_ms();
	lapsed = borrow(4 * PAGE, 0, BRIEF_MS);
	await_expiry(lapsed);
	/* A tenth is for the two nodes' clocks. */
	ASSERT_LE(BRIEF_MS * 9 / 10, now_ms() - start);
	FAILS(weft_renew(ctx, lapsed, 0), WEFT_R_EXPIRED);
	FAILS(weft_hand_back(ctx, lapsed, 0), WEFT_R_EXPIRED);
	OK(touch(renewed));

	OK(weft_recv_lease(ctx, ep, &back));
	ASSERT_EQ(PAGE, back.len);
	/* Reclaimed, though its remote is still open */
	settles_at(2 * PAGE);
}

ENDPOINT_TEST(lease_without_a_time_lasts_the_owners_most)
{
	OK(weft_lend(ctx, PAGE, BRIEF_MS, NULL));
	pair_barrier();
	await_expiry(borrow(PAGE, 0, 0));
	pair_barrier();
	OK(weft_lend(ctx, MIB, 0, NULL));
	pair_barrier();
	FAILS(try_borrow(PAGE, 0, 60001), WEFT_R_LEASE_TIME);
	ASSERT_EQ(60000, weft_last_status(ctx)->detail[2]);
}

ENDPOINT_TEST(lease_handed_back_becomes_the_owners_region)
{
	const size_t len = LONG_LEN + 5;
	weft_handle lease, slice;
	struct weft_lease back;
	struct area own;

	lend(MIB);
	lease = borrow(len, 0, 0);
	OK(weft_slice(ctx, lease, 0, 8, 0, &slice));
	/* The hand-back waits for the write by itself. */
	QUEUE(1, write, lease, 0, patterned(len, pair_rank()));
	START(1, hand_back, lease, TAG);
	OK(weft_recv_lease(ctx, WEFT_ANY, &back));
	ASSERT_TRUE(back.source == ep && back.tag == TAG && back.len == len);
	ASSERT_TRUE(has_pattern(back.data, len, !pair_rank()));
	ASSERT_EQ(0, on_lease());
	SUCCEEDS(1);
	SUCCEEDS(1);
	FAILS(touch(lease), WEFT_R_HANDED_BACK);
	FAILS(weft_write(ctx, slice, 0, weft_ptr("x", 1)), WEFT_R_HANDED_BACK);
	FAILS(weft_hand_back(ctx, lease, TAG), WEFT_R_HANDED_BACK);
	OK(weft_close(ctx, slice));
	OK(weft_close(ctx, lease));

	own = (struct area){ .region = back.region };
	offer(&own, 0, len, ALL_RIGHTS);
	OK(weft_write(ctx, take(), 0, weft_ptr("again", 6)));
	pair_barrier();
	ASSERT_STREQ("again", back.data);
	OK(weft_revoke(ctx, own.grant));
	OK(weft_free_lease(ctx, &back));
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(leases_come_back_in_order_and_aligned)
{
	static const uint64_t alignments[] = { 1, 64, 64 * KIB, 2 * MIB, GIB };
	struct weft_lease back;
	struct weft_cqe cqe;

	QUEUE(2, recv_lease, ep)->flags = WEFT_SQE_NOWAIT;
	ENDS(2, WEFT_R_WOULD_WAIT, WEFT_NO_EFFECT);
	lend(MIB);
	for (size_t i = 0; i < ARRAY_SIZE(alignments); i++)
		OK(weft_hand_back(ctx, borrow(100, alignments[i], 0), i));
	for (size_t i = 0; i < ARRAY_SIZE(alignments); i++) {
		START(2, recv_lease, ep);
		cqe = SUCCEEDS(2);
		ASSERT_EQ(i, cqe.tag);
		ASSERT_LE(alignments[i], cqe.extra);
		OK(weft_map_lease(ctx, &cqe, &back));
		ASSERT_EQ(0, (uintptr_t)back.data % alignments[i]);
		ASSERT_TRUE(all_bytes(back.data, PAGE, 0));
		OK(weft_free_lease(ctx, &back));
	}
}

static void *map_region(weft_handle region, size_t len, int flags)
{
	return mmap(NULL, len, PROT_READ | PROT_WRITE, flags, weft_fd(ctx), (off_t)region * PAGE);
}

ENDPOINT_TEST(lease_maps_only_whole_and_shared_and_outlives_its_handle)
{
	const size_t len = 2 * PAGE;
	weft_handle lease, region, own = new_area(len).region;
	uint8_t *data;

	lend(MIB);
	lease = borrow(len, 0, 0);
	OK(weft_write(ctx, lease, 0, patterned(len, 1)));
	OK(weft_hand_back(ctx, lease, 0));
	START(1, recv_lease, ep);
	region = SUCCEEDS(1).value;
	EXPECT_EQ(MAP_FAILED, map_region(region, len, MAP_PRIVATE));
	EXPECT_EQ(MAP_FAILED, map_region(region, len - PAGE, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map_region(region, len + PAGE, MAP_SHARED));
	EXPECT_EQ(MAP_FAILED, map_region(own, len, MAP_SHARED));
	OK(weft_close(ctx, own));
	data = map_region(region, len, MAP_SHARED);
	MUST(data != MAP_FAILED);

	OK(weft_close(ctx, region));
	ASSERT_TRUE(has_pattern(data, len, 1));
	ASSERT_EQ(len, pinned_bytes());
	MUST(!munmap(data, len));
	EVENTUALLY(pinned_bytes() == 0);
}

ENDPOINT_TEST(leases_end_with_their_endpoint)
{
	weft_handle first = ep, kept, lost;

	lend(MIB);
	kept = borrow(PAGE, 0, 0);
	ep = connect_pair();
	lost = borrow(2 * PAGE, 0, 0);
	pair_barrier();
	if (pair_rank())
		OK(weft_close(ctx, ep));
	settles_at(PAGE);
	FAILS(touch(lost), pair_rank() ? WEFT_R_CLOSED : WEFT_R_PEER_CLOSED);
	OK(touch(kept));

	/* One that was handed back but never received goes when its owner closes. */
	OK(weft_hand_back(ctx, kept, 0));
	pair_barrier();
	OK(weft_close(ctx, first));
	settles_at(0);
	EVENTUALLY(pinned_bytes() == 0);
}

#define STOPPED_LEN (5 * PAGE)

static void lend_and_stop(void)
{
	struct weft_lease back;

	OK(weft_lend(ctx, STOPPED_LEN, LONG_MS, NULL));
	raise(SIGSTOP);
	OK(weft_recv_lease(ctx, ep, &back));
	ASSERT_EQ(STOPPED_LEN, back.len);
	ASSERT_EQ(7, *(uint64_t *)back.data);
	ASSERT_TRUE(has_pattern(back.data + 8, STOPPED_LEN - 8, 1));
}

/* The quota has room for one lease, and a freed one leaves it in a while. */
static weft_handle borrow_when_reclaimed(void)
{
	weft_handle lease = 0;

	EVENTUALLY(weft_alloc(ctx, ep, STOPPED_LEN, 0, 0, &lease) != -EDQUOT);
	OK(touch(lease));
	return lease;
}

static void borrow_from_stopped_owner(void)
{
	weft_handle lease;

	OK(weft_close(ctx, borrow(STOPPED_LEN, 0, 0)));
	lease = borrow_when_reclaimed();
	OK(weft_renew(ctx, lease, 1));
	await_expiry(lease);

	lease = borrow_when_reclaimed();
	OK(weft_write(ctx, lease, 8, patterned(STOPPED_LEN - 8, 1)));
	OK(weft_fetch_add(ctx, lease, 0, 8, 7, NULL));
	OK(weft_hand_back(ctx, lease, 0));
}

NODE_TEST(leases_live_and_end_while_the_owner_is_stopped)
{
	while_stopped(lend_and_stop, borrow_from_stopped_owner);
}

TEST_HARNESS_MAIN
