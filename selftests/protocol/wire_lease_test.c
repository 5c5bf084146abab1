// SPDX-License-Identifier: GPL-2.0
/* ALLOC, DENY, RENEW and RETURN. */
#include "lib/fixture.h"
#include "support/leases.h"
#include "support/sides.h"

#define BRIEF_MS 100

MODULE_SIDE(module_lends_memory)
{
	struct weft_lease lease;

	module_accepts();
	pair_barrier();
	module_lends();
	pair_barrier();
	OK(weft_recv_lease(ctx, ep, &lease));
	ASSERT_EQ(LEASE_LENGTH, lease.len);
	ASSERT_EQ(WIDE, lease.tag);
	ASSERT_EQ(0, (uintptr_t)lease.data % LEASE_ALIGNMENT);
	ASSERT_EQ(2, *(uint64_t *)lease.data);
	ASSERT_TRUE(has_pattern((uint64_t *)lease.data + 1, LEASE_LENGTH - 8, 1));
	module_pongs(ep);
	EVENTUALLY(module_lends() == 0);
}

/* Returns the detail. */
static uint64_t peer_is_denied(uint64_t length, uint32_t ms, uint32_t reason)
{
	const uint32_t id = LEASE_ID + 1;
	const struct frame *frame;

	PUT(far, ALLOC, .alloc = { id, ms, length, MAX_ALIGNMENT });
	frame = endpoint_expect(far, FRAME_DENY);
	ASSERT_EQ(id, frame->deny.id);
	ASSERT_EQ(reason, frame->deny.reason);
	PUT(far, RELEASE, .release = { .id = id });
	return frame->deny.detail;
}

static void peer_counts(void)
{
	PUT(far, ATOMIC, .atomic = { LEASE_ID, ATOMIC_FETCH_ADD, 8, .value = 1 });
}

/* As if these had crossed the REVOKE */
static void peer_comes_too_late(uint32_t reason)
{
	peer_takes_revoke(LEASE_ID, reason);
	peer_counts();
	PUT(far, RENEW, .renew = { LEASE_ID, 0 });
	peer_takes_rpc_reply(reason);
	peer_takes_rpc_reply(reason);
	PUT(far, RELEASE, .release = { .id = LEASE_ID });
}

static void peer_fills_and_returns(struct rkey rkey)
{
	uint8_t data[LEASE_LENGTH] = {};

	fill(data + 8, sizeof(data) - 8, 1);
	memory_write(peer, 0, rkey, data, sizeof(data));
	peer_counts();
	PUT(far, RENEW, .renew = { LEASE_ID, MOST_MS + 1 });
	peer_counts();
	PUT(far, RENEW, .renew = { LEASE_ID, MOST_MS });
	PUT(far, RETURN, .hand_back = { .id = LEASE_ID, .tag = WIDE });
	ASSERT_EQ(0, peer_takes_rpc_reply(WEFT_OK));
	ASSERT_EQ(MOST_MS, peer_takes_rpc_reply(WEFT_R_LEASE_TIME));
	ASSERT_EQ(1, peer_takes_rpc_reply(WEFT_OK));
	peer_takes_rpc_reply(WEFT_OK);
	peer_takes_rpc_reply(WEFT_OK);
	peer_comes_too_late(WEFT_R_HANDED_BACK);
}

PEER_SIDE(module_lends_memory)
{
	struct rkey rkey;

	peer_connects(1);
	peer_is_denied(1, 0, WEFT_R_NO_LEASES);
	peer_barrier();
	peer_barrier();
	ASSERT_EQ(MOST_MS, peer_is_denied(1, MOST_MS + 1, WEFT_R_LEASE_TIME));
	rkey = peer_leases();
	ASSERT_EQ(LEASE_QUOTA - PAGE, peer_is_denied(MAX_LEASE, 0, WEFT_R_QUOTA));
	peer_fills_and_returns(rkey);

	peer_leases();
	PUT(far, RENEW, .renew = { LEASE_ID, BRIEF_MS });
	peer_takes_rpc_reply(WEFT_OK);
	peer_comes_too_late(WEFT_R_EXPIRED);

	peer_leases();
	PUT(far, RELEASE, .release = { .id = LEASE_ID });
	peer_pings(far);
}

static const struct {
	uint32_t sent, read;
	uint64_t detail;
} denials[] = {
	{ WEFT_R_NO_LEASES, WEFT_R_NO_LEASES, 0 },
	{ WEFT_R_QUOTA, WEFT_R_QUOTA, MAX_LEASE - PAGE },
	{ WEFT_R_LEASE_TIME, WEFT_R_LEASE_TIME, BRIEF_MS },
	{ UNKNOWN_REASON, WEFT_R_NO_LEASES, 0 },
};

static int module_allocates(weft_handle *remote)
{
	return weft_alloc(ctx, ep, LEASE_LENGTH, LEASE_ALIGNMENT, MOST_MS, remote);
}

static void module_is_denied(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(denials); i++) {
		FAILS(module_allocates(NULL), denials[i].read);
		ASSERT_EQ(denials[i].detail, weft_last_status(ctx)->detail[2]);
	}
	FAILS(weft_alloc(ctx, ep, 1, 0, 0, NULL), WEFT_R_PEER_RESOURCES);
}

MODULE_SIDE(module_borrows_memory)
{
	uint8_t data[LEASE_LENGTH];
	weft_handle remote;

	module_accepts();
	module_is_denied();
	OK(module_allocates(&remote));
	OK(weft_renew(ctx, remote, BRIEF_MS));
	FAILS_WITH(weft_renew(ctx, remote, MOST_MS), WEFT_R_LEASE_TIME, EITHER_EFFECT);
	ASSERT_EQ(BRIEF_MS, weft_last_status(ctx)->detail[2]);
	fill(data, sizeof(data), 1);
	QUEUE(1, write, remote, 0, weft_ptr(data, sizeof(data)));
	OK(weft_hand_back(ctx, remote, WIDE));
	SUCCEEDS(1);
	module_pongs(ep);
	FAILS(weft_renew(ctx, remote, 0), WEFT_R_HANDED_BACK);

	OK(module_allocates(&remote));
	FAILS_WITH(weft_hand_back(ctx, remote, WIDE), WEFT_R_EXPIRED, EITHER_EFFECT);
	OK(weft_close(ctx, remote));
}

static uint32_t peer_takes_alloc(void)
{
	const struct frame *frame = endpoint_expect(far, FRAME_ALLOC);

	ASSERT_EQ(LEASE_LENGTH, frame->alloc.length);
	ASSERT_EQ(LEASE_ALIGNMENT, frame->alloc.alignment);
	ASSERT_EQ(MOST_MS, frame->alloc.ms);
	return frame->alloc.id;
}

static void peer_denies(void)
{
	const struct frame *frame;

	for (size_t i = 0; i < ARRAY_SIZE(denials); i++) {
		uint32_t id = peer_takes_alloc();

		PUT(far, DENY, .deny = { id, denials[i].sent, denials[i].detail });
		ASSERT_EQ(id, endpoint_expect(far, FRAME_RELEASE)->release.id);
	}
	/* The uAPI allows an alignment of zero, and the wire does not. */
	frame = endpoint_expect(far, FRAME_ALLOC);
	ASSERT_TRUE(is_power_of_two(frame->alloc.alignment));
	ASSERT_EQ(0, frame->alloc.ms);
	peer_revokes(frame->alloc.id, WEFT_R_PEER_RESOURCES);
}

static void peer_takes_renew(uint32_t id, uint32_t ms)
{
	const struct frame *frame = endpoint_expect(far, FRAME_RENEW);

	ASSERT_EQ(id, frame->renew.id);
	ASSERT_EQ(ms, frame->renew.ms);
}

static void peer_takes_return(uint32_t id)
{
	const struct frame *frame = endpoint_expect(far, FRAME_RETURN);

	ASSERT_EQ(id, frame->hand_back.id);
	ASSERT_EQ(WIDE, frame->hand_back.tag);
}

PEER_SIDE(module_borrows_memory)
{
	uint8_t *data = map_memory(LEASE_LENGTH);
	uint32_t id;

	peer_connects(2);
	peer_denies();
	id = peer_exports(peer_takes_alloc(), data, LEASE_LENGTH, ALL_RIGHTS);
	peer_takes_renew(id, BRIEF_MS);
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_OK });
	peer_takes_renew(id, MOST_MS);
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_R_LEASE_TIME, .value = BRIEF_MS });
	peer_takes_return(id);
	ASSERT_TRUE(has_pattern(data, LEASE_LENGTH, 1));
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_OK });
	peer_revokes(id, WEFT_R_HANDED_BACK);
	peer_pings(far);

	id = peer_exports(peer_takes_alloc(), data, LEASE_LENGTH, ALL_RIGHTS);
	peer_takes_return(id);
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_R_EXPIRED });
	peer_revokes(id, WEFT_R_EXPIRED);
}

TEST_HARNESS_MAIN
