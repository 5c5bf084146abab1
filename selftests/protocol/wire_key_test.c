// SPDX-License-Identifier: GPL-2.0
/*
 * AUTH_INIT, CHALLENGE, PROOF and ADMIT. A listener hands out its oldest endpoint, so a
 * round trip on the one that it hands out next shows that no earlier PROOF made any.
 */
#include "lib/fixture.h"
#include "support/keys.h"
#include "support/sides.h"

static int module_starts_auth(weft_handle *endpoint)
{
	return weft_connect_key(ctx, PEER_IP ":" KEYED_SERVICE, PSK, strlen(PSK), endpoint);
}

static struct handshake peer_starts_auth(void)
{
	return handshake_start(peer, KEYED_SERVICE, PSK);
}

static struct handshake peer_takes_auth_init(void)
{
	return handshake_await(peer, KEYED_SERVICE, PSK);
}

static void module_admits(void)
{
	weft_handle admitted;

	OK(weft_accept(ctx, keyed_listener, &admitted));
	module_pongs(admitted);
}

/* Returns the PROOF that it was admitted with. */
static struct proof peer_proves(void)
{
	struct handshake shake = peer_starts_auth();
	struct proof proof = handshake_proof(&shake);

	peer_put(peer, FRAME(PROOF, 0, .proof = proof));
	peer_pings(handshake_admitted(&shake));
	return proof;
}

static void module_proves(void)
{
	weft_handle admitted;

	OK(module_starts_auth(&admitted));
	module_pongs(admitted);
}

static void peer_admits(void)
{
	struct handshake shake = peer_takes_auth_init();

	handshake_challenge(&shake);
	handshake_admit(&shake, FRAME_ADMIT);
	peer_pings(shake.endpoint);
}

static void module_awaits_callers(void)
{
	module_requires_the_key();
	pair_barrier();
}

MODULE_SIDE(keys_are_proven_both_ways_on_the_peers_link)
{
	module_awaits_callers();
	module_admits();
	module_proves();
}

PEER_SIDE(keys_are_proven_both_ways_on_the_peers_link)
{
	pair_barrier();
	peer_opens_conn();
	peer_proves();
	peer_admits();
}

MODULE_SIDE(keys_are_proven_both_ways_on_the_modules_link)
{
	module_awaits_callers();
	module_proves();
	module_admits();
}

PEER_SIDE(keys_are_proven_both_ways_on_the_modules_link)
{
	pair_barrier();
	link_accept(peer);
	peer_admits();
	peer_proves();
}

/* For the answer to a frame that brings its own source */
static struct endpoint *peer_poses_as(const struct auth_init *auth_init)
{
	struct endpoint *endpoint = endpoint_create(peer);

	endpoint->local = auth_init->source;
	return endpoint;
}

/* Returns the CHALLENGE. */
static const struct frame *peer_repeats_auth_init(const struct auth_init *auth_init)
{
	peer_put(peer, FRAME(AUTH_INIT, 0, .auth_init = *auth_init));
	return endpoint_expect(peer_poses_as(auth_init), FRAME_CHALLENGE);
}

static void proof_is_refused(const struct proof *proof, uint32_t reason)
{
	const struct frame *frame;

	peer_put(peer, FRAME(PROOF, 0, .proof = *proof));
	frame = endpoint_expect(peer_poses_as(&proof->auth_init), FRAME_REFUSE);
	ASSERT_EQ(reason, frame->refuse.reason);
}

MODULE_SIDE(proof_is_good_only_once)
{
	module_awaits_callers();
	module_admits();
	module_admits();
}

PEER_SIDE(proof_is_good_only_once)
{
	struct cm_data cm_data = peer->ours;
	struct proof proof;

	pair_barrier();
	peer_opens_conn();
	proof = peer_proves();
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);
	peer_end_link(peer);

	/* The same CM private data and frames in the same places: only the cookie differs. */
	peer = peer_create(PEER_IP);
	peer->ours = cm_data;
	peer_opens_conn();
	peer_repeats_auth_init(&proof.auth_init);
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);
	peer_proves();
}

MODULE_SIDE(proof_is_good_only_between_its_two_ends)
{
	module_awaits_callers();
	module_admits();
}

PEER_SIDE(proof_is_good_only_between_its_two_ends)
{
	struct handshake shake, other;
	struct proof proof;

	pair_barrier();
	peer_opens_conn();
	shake = peer_starts_auth();

	/* Made for another node: as it is, and readdressed */
	other = shake;
	map_address(other.transcript.address, PEER_IP);
	proof = handshake_proof(&other);
	proof_is_refused(&proof, WEFT_R_NO_SERVICE);
	proof = handshake_proof(&other);
	map_address(proof.address, MODULE_IP);
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);

	/* Made by another node */
	other = shake;
	map_address(other.transcript.source, MODULE_IP);
	proof = handshake_proof(&other);
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);

	/* Made for another endpoint */
	proof = handshake_proof(&shake);
	proof.auth_init.source++;
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);
	peer_proves();
}

static void module_is_not_convinced(void)
{
	FAILS_WITH(module_starts_auth(NULL), WEFT_R_KEY_UNPROVEN, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
}

static void peer_is_dismissed(struct endpoint *endpoint)
{
	endpoint_expect(endpoint, FRAME_CLOSE);
	PUT(endpoint, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
}

MODULE_SIDE(modules_own_proof_opens_nothing)
{
	module_awaits_callers();
	module_is_not_convinced();
	module_admits();
}

PEER_SIDE(modules_own_proof_opens_nothing)
{
	struct handshake shake;
	struct proof proof;

	pair_barrier();
	link_accept(peer);
	shake = peer_takes_auth_init();
	/* The module gets to answer its own CHALLENGE. */
	memcpy(shake.transcript.cookie,
	       peer_repeats_auth_init(&shake.transcript.auth_init)->challenge.cookie,
	       sizeof(shake.transcript.cookie));
	proof = handshake_challenge(&shake);
	proof_is_refused(&proof, WEFT_R_NO_SERVICE);
	map_address(proof.address, MODULE_IP);
	proof_is_refused(&proof, WEFT_R_WRONG_KEY);

	/* Nor does its mac do for an ADMIT. */
	handshake_admit(&shake, FRAME_PROOF);
	peer_is_dismissed(shake.endpoint);
	peer_proves();
}

static void accepts_an_auth_init(struct handshake *shake)
{
	endpoint_welcome(shake->endpoint);
}

static void accepts_a_proof(struct handshake *shake)
{
	handshake_challenge(shake);
	endpoint_welcome(shake->endpoint);
}

static void admits_early(struct handshake *shake)
{
	handshake_admit(shake, FRAME_ADMIT);
}

static void admits_with_another_key(struct handshake *shake)
{
	handshake_challenge(shake);
	shake->key = "open barley";
	handshake_admit(shake, FRAME_ADMIT);
}

static void (*const pretences[])(struct handshake *shake) = {
	accepts_an_auth_init,
	accepts_a_proof,
	admits_early,
	admits_with_another_key,
};

MODULE_SIDE(listener_must_prove_the_key_too)
{
	module_connects();
	for (size_t i = 0; i < ARRAY_SIZE(pretences); i++)
		module_is_not_convinced();
	module_pongs(ep);
}

PEER_SIDE(listener_must_prove_the_key_too)
{
	peer_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(pretences); i++) {
		struct handshake shake = peer_takes_auth_init();

		pretences[i](&shake);
		peer_is_dismissed(shake.endpoint);
	}
	peer_pings(far);
}

MODULE_SIDE(second_challenge_costs_the_link)
{
	module_connects();
	FAILS_WITH(module_starts_auth(NULL), WEFT_R_PROTOCOL, EITHER_EFFECT);
	module_loses_the_link(WEFT_R_PROTOCOL);
	ASSERT_EQ(FRAME_CHALLENGE, weft_last_status(ctx)->detail[2]);
}

PEER_SIDE(second_challenge_costs_the_link)
{
	struct handshake shake;

	peer_accepts();
	shake = peer_takes_auth_init();
	handshake_challenge(&shake);
	PUT(shake.endpoint, CHALLENGE, .body = {});
	peer_flush(peer);
	PEER_WAIT(peer, peer->conn->lost);
	ASSERT_TRUE(peer->got_last);
}

TEST_HARNESS_MAIN
