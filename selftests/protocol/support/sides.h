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

#include "lib/client.h"
#include "lib/node.h"
#include "lib/pair.h"
#include "protocol/peer/peer.h"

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

/* Assertions for these helpers. Only the file that holds the tests can see the harness's. */
#define REQUIRE(condition) CHECK(condition, "expected %s", #condition)
#define REQUIRE_EQ(expected, seen)                                                    \
	do {                                                                          \
		typeof(expected) expected_ = (expected);                              \
		typeof(seen) seen_ = (seen);                                          \
		CHECK(expected_ == seen_, "expected %s (%jd) == %s (%jd)", #expected, \
		      (intmax_t)expected_, #seen, (intmax_t)seen_);                   \
	} while (0)

#define MODULE_SIDE(name)                              \
	static void name##_module(void);               \
	static void name##_peer(void);                 \
	NODE_TEST(name)                                \
	{                                              \
		run_sides(name##_module, name##_peer); \
	}                                              \
	static void name##_module(void)

#define PEER_SIDE(name) static void name##_peer(void)

extern weft_handle listener;
extern struct peer *peer;
/* The peer's end of ep */
extern struct endpoint *far;

void peer_barrier(void);
void run_sides(void (*module_side)(void), void (*peer_side)(void));
void module_listens(void);
void module_accepts(void);
struct endpoint *connect_link_and_endpoint(struct peer *connector, unsigned int qps);
void peer_opens_conn(void);
void peer_connects(unsigned int qps);
void module_connects(void);
void peer_accepts(void);
void module_loses_the_link(int reason);
/* The eager messages of these helpers hold the pattern of @seed, and have it as their tag. */
void module_sends(weft_handle endpoint, size_t length, uint64_t seed);
void module_receives(weft_handle endpoint, size_t length, uint64_t seed);
void peer_sends(struct endpoint *endpoint, size_t length, uint64_t seed);
void peer_receives(struct endpoint *endpoint, size_t length, uint64_t seed);
/* A round trip. It also shows that the module has dealt with all earlier frames. */
void module_pongs(weft_handle endpoint);
void peer_pings(struct endpoint *endpoint);
/* The module's grant, imported by the peer */
void module_grants(struct area *area, size_t offset, size_t length, unsigned int rights);
struct token peer_takes_token(void);
void peer_imports(uint32_t id, struct rkey_table *table);
/* The peer's grant, imported by the module */
struct weft_token module_takes_token(void);
weft_handle module_imports(uint64_t length);
/* Returns the id of the IMPORT that follows. */
uint32_t peer_offers_token(void);
/* Answers an IMPORT, a LOOKUP or an ALLOC, and returns its @id. */
uint32_t peer_exports(uint32_t id, uint8_t *start, uint64_t length, unsigned int rights);
uint32_t peer_grants(uint8_t *start, uint64_t length, unsigned int rights);
void peer_takes_revoke(uint32_t id, uint32_t reason);
void peer_revokes(uint32_t id, uint32_t reason);
/* Returns its value. */
uint64_t peer_takes_rpc_reply(uint32_t reason);
void *pass_barrier(void *passed);

#endif
