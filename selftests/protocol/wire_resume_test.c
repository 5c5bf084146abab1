// SPDX-License-Identifier: GPL-2.0
/* A link goes on over a new connection: reconnecting, resent frames, DROPPED and ADDRESSES. */
#include <pthread.h>
#include <stdatomic.h>

#include "lib/fixture.h"
#include "support/cm.h"
#include "support/grants.h"
#include "support/resuming.h"
#include "support/sides.h"

#define LOST_MESSAGES 3

static void module_pongs_times(unsigned int times)
{
	while (times--)
		module_pongs(ep);
}

MODULE_SIDE(peer_resumes_its_link)
{
	module_accepts();
	module_pongs_times(3);
}

PEER_SIDE(peer_resumes_its_link)
{
	uint32_t old;

	peer_connects(1);
	peer_pings(far);
	peer->ours.qps = 2;
	peer_resumes();
	peer_pings(far);

	/* The two DROPPEDs cross, so neither is answered. */
	old = peer_reconnects();
	peer_catches_up(old);
	drop_tell(peer, old, true);
	peer_pings(far);
}

MODULE_SIDE(peer_resumes_the_modules_link)
{
	module_connects();
	module_pongs_times(2);
}

PEER_SIDE(peer_resumes_the_modules_link)
{
	peer_accepts();
	peer_pings(far);
	peer->ours.qps = 1;
	peer_resumes();
	peer_pings(far);
}

/* link_accept() checks the call's secret, and whose number the connection has. */
static void peer_awaits_reconnect(void)
{
	uint64_t incarnation = peer->theirs.incarnation;
	uint32_t old = peer->conn->number;

	peer_pings(far);
	conn_drop(peer);
	peer->resume_refusal = REFUSAL_NONE;
	link_accept(peer);
	peer->resume_refusal = REFUSAL_BUSY;
	ASSERT_EQ(incarnation, peer->theirs.incarnation);
	ASSERT_NE(old, peer->conn->number);
	peer_completes_resume(old);
	peer_pings(far);
}

MODULE_SIDE(module_resumes_its_link)
{
	module_connects();
	module_pongs_times(2);
}

PEER_SIDE(module_resumes_its_link)
{
	peer_accepts();
	peer_awaits_reconnect();
}

MODULE_SIDE(module_resumes_the_peers_link)
{
	module_accepts();
	module_pongs_times(2);
}

PEER_SIDE(module_resumes_the_peers_link)
{
	peer_connects(1);
	peer_awaits_reconnect();
}

/* The pauses double from 0.1 s up to 1 s, so a sixth attempt takes 2.5 s. */
#define FLAPPING_MS 2400
#define MOST_ATTEMPTS 5

MODULE_SIDE(module_backs_off_from_conns_that_fail_at_once)
{
	module_connects();
	module_pongs_times(2);
}

/* Returns how many connections it has dropped. The last call is left unanswered. */
static unsigned int peer_flaps(uint32_t dropped[MOST_ATTEMPTS + 1])
{
	uint64_t end = now_ms() + FLAPPING_MS;

	for (unsigned int attempts = 0;; attempts++) {
		ASSERT_LE(attempts, MOST_ATTEMPTS);
		dropped[attempts] = peer->conn->number;
		conn_drop(peer);
		link_await_call(peer);
		if (now_ms() >= end)
			return attempts + 1;
		link_accept(peer);
	}
}

PEER_SIDE(module_backs_off_from_conns_that_fail_at_once)
{
	uint32_t dropped[MOST_ATTEMPTS + 1];
	unsigned int count;

	peer_accepts();
	peer_pings(far);
	peer_request_ack(peer);
	peer->resume_refusal = REFUSAL_NONE;
	/* A connection that brings an ack has been of use. */
	peer->mute = true;
	count = peer_flaps(dropped);
	peer->mute = false;
	link_accept(peer);
	peer->resume_refusal = REFUSAL_BUSY;

	history_replay(peer, peer->frames_acked);
	for (unsigned int i = 0; i < count; i++) {
		ASSERT_TRUE(drop_await(peer, dropped[i]).ask);
		drop_tell(peer, dropped[i], false);
	}
	peer_pings(far);
}

MODULE_SIDE(module_repeats_unacknowledged_frames)
{
	uint8_t data[LOST_MESSAGES][MAX_EAGER];

	module_accepts();
	module_pongs(ep);
	pair_barrier();
	for (int i = 0; i < LOST_MESSAGES; i++) {
		fill(data[i], MAX_EAGER, i);
		QUEUE(i, send, ep, weft_ptr(data[i], MAX_EAGER))->tag = i;
	}
	for (int i = 0; i < LOST_MESSAGES; i++)
		SUCCEEDS(i);
	module_pongs(ep);
}

PEER_SIDE(module_repeats_unacknowledged_frames)
{
	uint64_t acknowledged;

	peer_connects(1);
	peer_pings(far);
	peer_request_ack(peer);
	acknowledged = peer->frames_received;
	peer->lose_frames = true;
	pair_barrier();
	PEER_WAIT(peer, peer->conn->seq_in >= acknowledged + LOST_MESSAGES);
	peer->lose_frames = false;

	peer_resumes();
	ASSERT_EQ(acknowledged, peer->conn->first_seq_in);
	for (int i = 0; i < LOST_MESSAGES; i++)
		peer_receives(far, MAX_EAGER, i);
	peer_pings(far);
}

MODULE_SIDE(repeated_frames_apply_once)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_grants(&area, 0, PAGE, ALL_RIGHTS);
	module_receives(ep, 8, 1);
	module_receives(ep, 8, 10);
	module_pongs(ep);
	ASSERT_EQ(11, *(uint64_t *)area.data);
}

/* Adds @value, sends a message of that seed, and returns the old value. */
static uint64_t peer_adds_and_tells(uint64_t value)
{
	PUT(far, ATOMIC, .atomic = { IMPORT_ID, ATOMIC_FETCH_ADD, 8, .value = value });
	peer_sends(far, 8, value);
	return peer_takes_rpc_reply(WEFT_OK);
}

PEER_SIDE(repeated_frames_apply_once)
{
	struct rkey_table table;
	uint32_t old;

	peer_connects(1);
	peer_imports(IMPORT_ID, &table);
	ASSERT_EQ(0, peer_adds_and_tells(1));
	old = peer_reconnects();
	grant_take(far, IMPORT_ID, &table);
	/* Everything since the CONNECT, in one packet with two new frames */
	history_replay(peer, 0);
	ASSERT_EQ(1, peer_adds_and_tells(10));
	drop_await(peer, old);
	drop_tell(peer, old, false);
	peer_pings(far);
}

MODULE_SIDE(only_the_peer_may_resume)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(only_the_peer_may_resume)
{
	uint32_t old;

	peer_connects(1);
	old = peer->conn->number;
	conn_drop(peer);
	expect_refusal(SPOILT(secret[15] ^= 1), REFUSAL_UNKNOWN, 0);
	expect_refusal(SPOILT(incarnation ^= 1ULL << 63), REFUSAL_UNKNOWN, 0);
	/* A node that connects to itself tells its two ends apart by parity. */
	expect_refusal(SPOILT(conn++), REFUSAL_UNKNOWN, 0);
	expect_refusal(SPOILT(conn = old), REFUSAL_MALFORMED, 0);
	peer_opens_conn();
	peer_completes_resume(old);
	peer_pings(far);
}

/* siw may lose a reject, so only the module's side can tell when one has arrived. */
static void peer_forgets_the_link(void)
{
	atomic_bool passed = false;
	pthread_t thread;

	peer_pings(far);
	peer_request_ack(peer);
	conn_drop(peer);
	peer->resume_refusal = REFUSAL_UNKNOWN;
	ASSERT_EQ(0, pthread_create(&thread, NULL, pass_barrier, &passed));
	PEER_WAIT(peer, atomic_load(&passed));
	pthread_join(thread, NULL);
}

static void module_reconnects_in_vain(int reason)
{
	module_connects();
	module_pongs(ep);
	module_loses_the_link(reason);
	pair_barrier();
}

MODULE_SIDE(link_ends_if_the_peer_has_forgotten_it)
{
	module_reconnects_in_vain(WEFT_R_DISCONNECTED);
}

PEER_SIDE(link_ends_if_the_peer_has_forgotten_it)
{
	peer_accepts();
	peer_forgets_the_link();
}

MODULE_SIDE(link_ends_if_the_peer_has_restarted)
{
	module_reconnects_in_vain(WEFT_R_PEER_RESTARTED);
}

PEER_SIDE(link_ends_if_the_peer_has_restarted)
{
	peer_accepts();
	peer->ours.incarnation++;
	peer_forgets_the_link();
}

/* On iWARP that may be a passing state, so the module waits out its timeout. */
MODULE_SIDE(link_ends_if_nobody_listens)
{
	if (on_siw())
		set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_reconnects_in_vain(on_siw() ? WEFT_R_PEER_TIMEOUT : WEFT_R_DISCONNECTED);
}

PEER_SIDE(link_ends_if_nobody_listens)
{
	peer_accepts();
	peer_pings(far);
	peer_request_ack(peer);
	link_stop_listening(peer);
	conn_drop(peer);
	pair_barrier();
}

MODULE_SIDE(module_drops_a_conn_when_asked)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(module_drops_a_conn_when_asked)
{
	struct conn *old;

	peer_connects(1);
	old = conn_replace(peer);
	peer_opens_conn();
	history_replay(peer, peer->frames_acked);
	/* The queue pairs stay, so that the frame is all that the module has to go by. */
	drop_tell(peer, old->number, true);
	drop_await(peer, old->number);
	PEER_WAIT(peer, old->lost);
	conn_destroy(old);
	peer_pings(far);
}

MODULE_SIDE(unknown_conn_is_answered_only_if_asked)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(unknown_conn_is_answered_only_if_asked)
{
	peer_connects(1);
	drop_tell(peer, UNKNOWN_CONN + 2, false);
	drop_tell(peer, UNKNOWN_CONN, true);
	ASSERT_FALSE(drop_await(peer, UNKNOWN_CONN).ask);
	peer_pings(far);
	ASSERT_EQ(1, peer->drop_count);
}

MODULE_SIDE(module_takes_addresses)
{
	module_accepts();
	module_pongs_times(2);
}

static void peer_lists_addresses(unsigned int count)
{
	struct frame frame = {
		.type = FRAME_ADDRESSES,
		.length = count * sizeof(struct port_address),
	};

	for (unsigned int i = 0; i < count; i++)
		map_address(frame.addresses[i].address, PEER_IP);
	peer_put(peer, &frame);
	peer_pings(far);
}

PEER_SIDE(module_takes_addresses)
{
	peer_connects(1);
	peer_lists_addresses(MAX_ADDRESSES);
	peer_lists_addresses(0);
}

TEST_HARNESS_MAIN
