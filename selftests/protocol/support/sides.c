// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>

#include "sides.h"

weft_handle listener;
struct peer *peer;
struct endpoint *far;

void peer_barrier(void)
{
	peer_flush(peer);
	pair_barrier();
}

void run_sides(void (*module_side)(void), void (*peer_side)(void))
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
	/* A link that only lost its connection would outlast the test. */
	if (peer->conn->up && !peer->conn->lost)
		peer_end_link(peer);
}

void module_listens(void)
{
	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
}

void module_accepts(void)
{
	module_listens();
	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
}

struct endpoint *connect_link_and_endpoint(struct peer *connector, unsigned int qps)
{
	connector->ours.qps = qps;
	link_connect(connector, MODULE_IP);
	peer_start(connector);
	return endpoint_connect(connector, SERVICE);
}

void peer_opens_conn(void)
{
	link_connect(peer, MODULE_IP);
	peer_start(peer);
}

void peer_connects(unsigned int qps)
{
	pair_barrier();
	far = connect_link_and_endpoint(peer, qps);
	pair_barrier();
}

void module_connects(void)
{
	pair_barrier();
	OK(weft_connect(ctx, PEER_IP ":" SERVICE, &ep));
}

void peer_accepts(void)
{
	pair_barrier();
	link_accept(peer);
	far = endpoint_accept(peer, SERVICE);
}

void module_loses_the_link(int reason)
{
	FAILS_WITH(weft_watch(ctx, ep), reason, EITHER_EFFECT);
	REQUIRE(names_peer(weft_last_status(ctx)));
}

void module_sends(weft_handle endpoint, size_t length, uint64_t seed)
{
	static uint8_t data[MAX_EAGER];

	fill(data, length, seed);
	QUEUE(1, send, endpoint, weft_ptr(data, length))->tag = seed;
	SUCCEEDS(1);
}

void module_receives(weft_handle endpoint, size_t length, uint64_t seed)
{
	static uint8_t data[MAX_EAGER];
	struct weft_cqe cqe;

	QUEUE(1, recv, endpoint, weft_ptr(data, sizeof(data)));
	cqe = SUCCEEDS(1);
	REQUIRE_EQ(length, cqe.len);
	REQUIRE_EQ(seed, cqe.tag);
	REQUIRE(has_pattern(data, length, seed));
}

void peer_sends(struct endpoint *endpoint, size_t length, uint64_t seed)
{
	uint8_t data[MAX_EAGER];

	fill(data, length, seed);
	endpoint_send(endpoint, seed, data, length);
}

void peer_receives(struct endpoint *endpoint, size_t length, uint64_t seed)
{
	uint8_t data[MAX_EAGER];

	REQUIRE_EQ(seed, endpoint_receive(endpoint, data, length));
	REQUIRE(has_pattern(data, length, seed));
}

void module_pongs(weft_handle endpoint)
{
	module_receives(endpoint, 100, 1);
	module_sends(endpoint, 200, 2);
}

void peer_pings(struct endpoint *endpoint)
{
	peer_sends(endpoint, 100, 1);
	peer_receives(endpoint, 200, 2);
}

void module_grants(struct area *area, size_t offset, size_t length, unsigned int rights)
{
	OK(weft_grant(ctx, area->region, offset, length, rights, &area->grant, &area->token));
	OK(weft_send(ctx, ep, weft_ptr(&area->token, sizeof(area->token))));
}

struct token peer_takes_token(void)
{
	struct token token;

	endpoint_receive(far, &token, sizeof(token));
	return token;
}

void peer_imports(uint32_t id, struct rkey_table *table)
{
	struct token token = peer_takes_token();

	grant_import(far, id, &token, table);
}

struct weft_token module_takes_token(void)
{
	struct weft_token token = {};
	uint64_t length;

	OK(weft_recv(ctx, ep, weft_ptr(&token, sizeof(token)), &length));
	REQUIRE_EQ(sizeof(token), length);
	return token;
}

weft_handle module_imports(uint64_t length)
{
	struct weft_token token = module_takes_token();
	weft_handle remote;
	uint64_t imported;

	OK(weft_import(ctx, ep, &token, &remote, &imported));
	REQUIRE_EQ(length, imported);
	return remote;
}

uint32_t peer_offers_token(void)
{
	struct token token = grant_token(peer);
	const struct frame *frame;

	endpoint_send(far, 0, &token, sizeof(token));
	frame = endpoint_expect(far, FRAME_IMPORT);
	REQUIRE_EQ(0, memcmp(&frame->import.token, &token, sizeof(token)));
	return frame->import.id;
}

uint32_t peer_exports(uint32_t id, uint8_t *start, uint64_t length, unsigned int rights)
{
	struct rkey_table table = {
		.id = id,
		.rights = rights,
		.length = length,
		.mr_size = MIN_MR_SIZE,
	};

	grant_expose(peer, start, &table);
	grant_put(far, &table);
	return id;
}

uint32_t peer_grants(uint8_t *start, uint64_t length, unsigned int rights)
{
	return peer_exports(peer_offers_token(), start, length, rights);
}

void peer_takes_revoke(uint32_t id, uint32_t reason)
{
	const struct frame *frame = endpoint_expect(far, FRAME_REVOKE);

	REQUIRE_EQ(id, frame->revoke.id);
	REQUIRE_EQ(reason, frame->revoke.reason);
}

void peer_revokes(uint32_t id, uint32_t reason)
{
	PUT(far, REVOKE, .revoke = { id, reason });
	REQUIRE_EQ(id, endpoint_expect(far, FRAME_RELEASE)->release.id);
}

uint64_t peer_takes_rpc_reply(uint32_t reason)
{
	const struct frame *frame = endpoint_expect(far, FRAME_RPC_REPLY);

	REQUIRE_EQ(reason, frame->rpc_reply.reason);
	return frame->rpc_reply.value;
}

void *pass_barrier(void *passed)
{
	pair_barrier();
	atomic_store((atomic_bool *)passed, true);
	return NULL;
}
