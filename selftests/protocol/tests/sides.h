/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A test has two sides. MODULE_SIDE() runs on node 0 and drives the module with
 * libweft; PEER_SIDE() runs on node 1 and speaks the protocol itself. Most helpers
 * here come in pairs, which pass the same barriers.
 *
 * The module of node 1 has no link or listener, so the port there is the peer's.
 * It tells a module that tries to resume that it is busy. So the link neither ends
 * for want of a listener, nor resumes unless the test says so.
 */
#ifndef WIRE_SIDES_H
#define WIRE_SIDES_H

#include "lib/fixture.h"
#include "../peer/peer.h"

#define MODULE_IP "10.77.0.1"
#define PEER_IP "10.77.0.2"
/*
 * The peer answers nothing while it is at a barrier. The next test can wait this
 * long for a link that a failed one has left.
 */
#define LONG_TIMEOUT_MS scaled(40000, 120000)
#define SHORT_TIMEOUT_MS scaled(3000, 20000)
/* How long to watch for what must not happen. A slow node can only miss a fault. */
#define QUIET_MS 300
#define UNKNOWN_REASON 9999
/* Uses both halves of a value */
#define WIDE 0x8123456700000000

#define MODULE_SIDE(name)                              \
	static void name##_module(void);               \
	static void name##_peer(void);                 \
	NODE_TEST(name)                                \
	{                                              \
		run_sides(name##_module, name##_peer); \
	}                                              \
	static void name##_module(void)

#define PEER_SIDE(name) static void name##_peer(void)

static weft_handle listener;
static struct peer *peer;
/* The peer's end of ep */
static struct endpoint *far;

static void peer_barrier(void)
{
	peer_flush(peer);
	pair_barrier();
}

static void run_sides(void (*module_side)(void), void (*peer_side)(void))
{
	/* The module would use a link that an earlier test left to node 1. */
	drop_links();
	if (pair_rank() == 0) {
		set_parameter("peer_timeout_ms", LONG_TIMEOUT_MS);
		set_parameter("linger_ms", LONG_TIMEOUT_MS);
		module_side();
		pair_barrier();
		return;
	}
	peer = peer_create(PEER_IP);
	link_listen(peer, PEER_IP);
	peer_side();
	peer_barrier();
	/* A link that only lost its rail would outlast the test. */
	if (peer->rail->up && !peer->rail->lost)
		peer_end_link(peer);
}

static void module_listens(void)
{
	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
}

static void module_accepts(void)
{
	module_listens();
	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
}

static struct endpoint *dial_and_connect(struct peer *dialler, unsigned int lanes)
{
	dialler->ours.lanes = lanes;
	link_dial(dialler, MODULE_IP);
	peer_start(dialler);
	return endpoint_connect(dialler, SERVICE);
}

static void peer_connects_rail(void)
{
	link_dial(peer, MODULE_IP);
	peer_start(peer);
}

static void peer_dials(unsigned int lanes)
{
	pair_barrier();
	far = dial_and_connect(peer, lanes);
	pair_barrier();
}

static void module_dials(void)
{
	pair_barrier();
	OK(weft_connect(ctx, PEER_IP ":" SERVICE, &ep));
}

static void peer_answers(void)
{
	pair_barrier();
	link_answer(peer);
	far = endpoint_accept(peer, SERVICE);
}

static void module_loses_the_link(int reason)
{
	FAILS_WITH(weft_watch(ctx, ep), reason, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
}

/* The eager messages of these helpers hold the pattern of @seed, and have it as their tag. */
static void module_sends(weft_handle endpoint, size_t length, uint64_t seed)
{
	static uint8_t data[MAX_EAGER];

	fill(data, length, seed);
	QUEUE(1, send, endpoint, weft_ptr(data, length))->tag = seed;
	SUCCEEDS(1);
}

static void module_receives(weft_handle endpoint, size_t length, uint64_t seed)
{
	static uint8_t data[MAX_EAGER];
	struct weft_cqe cqe;

	QUEUE(1, recv, endpoint, weft_ptr(data, sizeof(data)));
	cqe = SUCCEEDS(1);
	ASSERT_EQ(length, cqe.len);
	ASSERT_EQ(seed, cqe.tag);
	ASSERT_TRUE(has_pattern(data, length, seed));
}

static void peer_sends(struct endpoint *endpoint, size_t length, uint64_t seed)
{
	uint8_t data[MAX_EAGER];

	fill(data, length, seed);
	endpoint_send(endpoint, seed, data, length);
}

static void peer_receives(struct endpoint *endpoint, size_t length, uint64_t seed)
{
	uint8_t data[MAX_EAGER];

	ASSERT_EQ(seed, endpoint_receive(endpoint, data, length));
	ASSERT_TRUE(has_pattern(data, length, seed));
}

/* A round trip. It also shows that the module has dealt with all earlier frames. */
static void module_pongs(weft_handle endpoint)
{
	module_receives(endpoint, 100, 1);
	module_sends(endpoint, 200, 2);
}

static void peer_pings(struct endpoint *endpoint)
{
	peer_sends(endpoint, 100, 1);
	peer_receives(endpoint, 200, 2);
}

/* The module's grant, imported by the peer */
static void module_grants(struct area *area, size_t offset, size_t length, unsigned int rights)
{
	OK(weft_grant(ctx, area->region, offset, length, rights, &area->grant, &area->token));
	OK(weft_send(ctx, ep, weft_ptr(&area->token, sizeof(area->token))));
}

static struct token peer_takes_token(void)
{
	struct token token;

	endpoint_receive(far, &token, sizeof(token));
	return token;
}

static void peer_imports(uint32_t id, struct keyring *ring)
{
	struct token token = peer_takes_token();

	grant_import(far, id, &token, ring);
}

/* The peer's grant, imported by the module */
static struct weft_token module_takes_token(void)
{
	struct weft_token token = {};
	uint64_t length;

	OK(weft_recv(ctx, ep, weft_ptr(&token, sizeof(token)), &length));
	ASSERT_EQ(sizeof(token), length);
	return token;
}

static weft_handle module_imports(uint64_t length)
{
	struct weft_token token = module_takes_token();
	weft_handle remote;
	uint64_t imported;

	OK(weft_import(ctx, ep, &token, &remote, &imported));
	ASSERT_EQ(length, imported);
	return remote;
}

/* Returns the id of the IMPORT that follows. */
static uint32_t peer_offers_token(void)
{
	struct token token = grant_token(peer);
	const struct frame *frame;

	endpoint_send(far, 0, &token, sizeof(token));
	frame = endpoint_expect(far, FRAME_IMPORT);
	ASSERT_EQ(0, memcmp(&frame->import.token, &token, sizeof(token)));
	return frame->import.id;
}

/* Answers an IMPORT, a LOOKUP or an ALLOC, and returns its @id. */
static uint32_t peer_exports(uint32_t id, uint8_t *start, uint64_t length, unsigned int rights)
{
	struct keyring ring = {
		.id = id,
		.rights = rights,
		.length = length,
		.key_size = MIN_KEY_SIZE,
	};

	grant_expose(peer, start, &ring);
	grant_put(far, &ring);
	return id;
}

static uint32_t peer_grants(uint8_t *start, uint64_t length, unsigned int rights)
{
	return peer_exports(peer_offers_token(), start, length, rights);
}

static void peer_takes_revoke(uint32_t id, uint32_t reason)
{
	const struct frame *frame = endpoint_expect(far, FRAME_REVOKE);

	ASSERT_EQ(id, frame->revoke.id);
	ASSERT_EQ(reason, frame->revoke.reason);
}

static void peer_revokes(uint32_t id, uint32_t reason)
{
	PUT(far, REVOKE, .revoke = { id, reason });
	ASSERT_EQ(id, endpoint_expect(far, FRAME_RELEASE)->release.id);
}

/* Returns its value. */
static uint64_t peer_takes_result(uint32_t reason)
{
	const struct frame *frame = endpoint_expect(far, FRAME_RESULT);

	ASSERT_EQ(reason, frame->result.reason);
	return frame->result.value;
}

#endif
