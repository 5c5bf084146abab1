// SPDX-License-Identifier: GPL-2.0
/* Both ends of a connect with a key. */
#include <arpa/inet.h>
#include <nettle/hmac.h>

#include "peer.h"

static void map_socket_address(uint8_t address[16], const struct sockaddr_in *socket)
{
	map_address(address, inet_ntoa(socket->sin_addr));
}

/* All that the link decides. The peer's connections all join the same two addresses. */
static struct handshake handshake_create(struct endpoint *endpoint, const char *key, bool calling)
{
	const struct peer *peer = endpoint->peer;
	const struct rdma_addr *ends = &peer->conn->qps[0].id->route.addr;
	bool initiator = peer->ours.conn % 2 == 0;
	struct transcript transcript = {
		.magic = TRANSCRIPT_MAGIC,
		.key_length = strlen(key),
		.initiated = initiator == calling,
		.caller = calling ? peer->ours.incarnation : peer->theirs.incarnation,
		.listener = calling ? peer->theirs.incarnation : peer->ours.incarnation,
	};

	memcpy(transcript.secret, peer->ours.secret, sizeof(transcript.secret));
	map_socket_address(calling ? transcript.source : transcript.address,
			   &peer->device->route.addr.src_sin);
	map_socket_address(calling ? transcript.address : transcript.source, &ends->dst_sin);
	return (struct handshake){ endpoint, key, transcript };
}

void handshake_sign(const struct handshake *shake, enum frame_type type, uint8_t mac[MAC_SIZE])
{
	struct transcript transcript = shake->transcript;
	struct hmac_sha256_ctx hmac;

	transcript.type = type;
	hmac_sha256_set_key(&hmac, strlen(shake->key), (const uint8_t *)shake->key);
	hmac_sha256_update(&hmac, sizeof(transcript), (const uint8_t *)&transcript);
	hmac_sha256_digest(&hmac, MAC_SIZE, mac);
}

/* Sends AUTH_INIT, and takes the CHALLENGE. */
struct handshake handshake_start(struct peer *peer, const char *service, const char *key)
{
	struct handshake shake = handshake_create(endpoint_create(peer), key, true);
	struct auth_init *auth_init = &shake.transcript.auth_init;
	const struct frame *frame;

	auth_init->source = shake.endpoint->local;
	snprintf(auth_init->service, sizeof(auth_init->service), "%s", service);
	draw_random(auth_init->nonce, sizeof(auth_init->nonce));
	peer_put(peer, FRAME(AUTH_INIT, 0, .auth_init = *auth_init));
	frame = endpoint_expect(shake.endpoint, FRAME_CHALLENGE);
	memcpy(shake.transcript.cookie, frame->challenge.cookie, sizeof(shake.transcript.cookie));
	return shake;
}

static struct proof proof_of(const struct handshake *shake)
{
	struct proof proof = { .auth_init = shake->transcript.auth_init };

	memcpy(proof.address, shake->transcript.address, sizeof(proof.address));
	handshake_sign(shake, FRAME_PROOF, proof.mac);
	return proof;
}

/* It is good as the link's next frame. */
struct proof handshake_proof(struct handshake *shake)
{
	const struct peer *peer = shake->endpoint->peer;

	shake->transcript.number = peer->conn->seq_out + peer->draft_frames;
	return proof_of(shake);
}

struct endpoint *handshake_admitted(const struct handshake *shake)
{
	const struct frame *frame = endpoint_expect(shake->endpoint, FRAME_ADMIT);
	uint8_t mac[MAC_SIZE];

	handshake_sign(shake, FRAME_ADMIT, mac);
	CHECK(memcmp(frame->admit.mac, mac, sizeof(mac)) == 0, "ADMIT has a wrong mac");
	CHECK(frame->admit.source, "ADMIT from endpoint zero");
	shake->endpoint->remote = frame->admit.source;
	return shake->endpoint;
}

/* Takes an AUTH_INIT, and leaves the answer to the caller. */
struct handshake handshake_await(struct peer *peer, const char *service, const char *key)
{
	const struct frame *frame = peer_next(peer);
	struct endpoint *endpoint = endpoint_called(peer, frame, FRAME_AUTH_INIT);
	struct handshake shake = handshake_create(endpoint, key, false);

	CHECK(strcmp(frame->auth_init.service, service) == 0, "AUTH_INIT names \"%s\", not \"%s\"",
	      frame->auth_init.service, service);
	CHECK(!all_zero(frame->auth_init.nonce, sizeof(frame->auth_init.nonce)),
	      "AUTH_INIT has no nonce");
	shake.transcript.auth_init = frame->auth_init;
	draw_random(shake.transcript.cookie, sizeof(shake.transcript.cookie));
	return shake;
}

/* Sends the transcript's cookie, and returns the PROOF, which must be good. */
struct proof handshake_challenge(struct handshake *shake)
{
	struct frame *challenge = FRAME(CHALLENGE, shake->endpoint->remote, .body = {});
	struct peer *peer = shake->endpoint->peer;
	const struct frame *frame;
	struct proof proof;

	memcpy(challenge->challenge.cookie, shake->transcript.cookie,
	       sizeof(shake->transcript.cookie));
	peer_put(peer, challenge);
	frame = peer_next(peer);
	CHECK(frame->type == FRAME_PROOF && !frame->endpoint, "expected PROOF, got %s for %u",
	      frame_name(frame->type), frame->endpoint);
	shake->transcript.number = peer->current->number;
	proof = proof_of(shake);
	CHECK(memcmp(&frame->proof, &proof, offsetof(struct proof, mac)) == 0,
	      "PROOF has another body than its AUTH_INIT, or another address than ours");
	CHECK(memcmp(frame->proof.mac, proof.mac, MAC_SIZE) == 0, "PROOF has a wrong mac");
	return proof;
}

void handshake_admit(const struct handshake *shake, enum frame_type signed_as)
{
	struct endpoint *endpoint = shake->endpoint;
	struct frame *frame = FRAME(ADMIT, endpoint->remote,
				    .admit = { .source = endpoint->local });

	handshake_sign(shake, signed_as, frame->admit.mac);
	peer_put(endpoint->peer, frame);
}
