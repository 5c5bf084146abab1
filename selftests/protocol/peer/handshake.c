// SPDX-License-Identifier: GPL-2.0
/* Both ends of a connect with a key. */
#include <arpa/inet.h>
#include <nettle/hmac.h>

#include "peer.h"

static void map_socket_address(uint8_t address[16], const struct sockaddr_in *socket)
{
	map_address(address, inet_ntoa(socket->sin_addr));
}

/* All that the link decides. The peer's rails all join the same two addresses. */
static struct handshake handshake_create(struct endpoint *endpoint, const char *key, bool calling)
{
	const struct peer *peer = endpoint->peer;
	const struct rdma_addr *ends = &peer->rail->lanes[0].id->route.addr;
	bool founder = peer->ours.rail % 2 == 0;
	struct claim claim = {
		.magic = CLAIM_MAGIC,
		.key_length = strlen(key),
		.founded = founder == calling,
		.caller = calling ? peer->ours.incarnation : peer->theirs.incarnation,
		.listener = calling ? peer->theirs.incarnation : peer->ours.incarnation,
	};

	memcpy(claim.secret, peer->ours.secret, sizeof(claim.secret));
	map_socket_address(calling ? claim.source : claim.address,
			   &peer->device->route.addr.src_sin);
	map_socket_address(calling ? claim.address : claim.source, &ends->dst_sin);
	return (struct handshake){ endpoint, key, claim };
}

void handshake_sign(const struct handshake *shake, enum frame_type type, uint8_t mac[MAC_SIZE])
{
	struct claim claim = shake->claim;
	struct hmac_sha256_ctx hmac;

	claim.type = type;
	hmac_sha256_set_key(&hmac, strlen(shake->key), (const uint8_t *)shake->key);
	hmac_sha256_update(&hmac, sizeof(claim), (const uint8_t *)&claim);
	hmac_sha256_digest(&hmac, MAC_SIZE, mac);
}

/* Sends HAIL, and takes the CHALLENGE. */
struct handshake handshake_hail(struct peer *peer, const char *service, const char *key)
{
	struct handshake shake = handshake_create(endpoint_create(peer), key, true);
	struct hail *hail = &shake.claim.hail;
	const struct frame *frame;

	hail->source = shake.endpoint->local;
	snprintf(hail->service, sizeof(hail->service), "%s", service);
	draw_random(hail->nonce, sizeof(hail->nonce));
	peer_put(peer, FRAME(HAIL, 0, .hail = *hail));
	frame = endpoint_expect(shake.endpoint, FRAME_CHALLENGE);
	memcpy(shake.claim.cookie, frame->challenge.cookie, sizeof(shake.claim.cookie));
	return shake;
}

static struct proof proof_of(const struct handshake *shake)
{
	struct proof proof = { .hail = shake->claim.hail };

	memcpy(proof.address, shake->claim.address, sizeof(proof.address));
	handshake_sign(shake, FRAME_PROOF, proof.mac);
	return proof;
}

/* It is good as the link's next frame. */
struct proof handshake_proof(struct handshake *shake)
{
	const struct peer *peer = shake->endpoint->peer;

	shake->claim.number = peer->rail->seq_out + peer->draft_frames;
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

/* Takes a HAIL, and leaves the answer to the caller. */
struct handshake handshake_await(struct peer *peer, const char *service, const char *key)
{
	const struct frame *frame = peer_next(peer);
	struct endpoint *endpoint = endpoint_called(peer, frame, FRAME_HAIL);
	struct handshake shake = handshake_create(endpoint, key, false);

	CHECK(strcmp(frame->hail.service, service) == 0, "HAIL names \"%s\", not \"%s\"",
	      frame->hail.service, service);
	CHECK(!all_zero(frame->hail.nonce, sizeof(frame->hail.nonce)), "HAIL has no nonce");
	shake.claim.hail = frame->hail;
	draw_random(shake.claim.cookie, sizeof(shake.claim.cookie));
	return shake;
}

/* Sends the claim's cookie, and returns the PROOF, which must be good. */
struct proof handshake_challenge(struct handshake *shake)
{
	struct frame *challenge = FRAME(CHALLENGE, shake->endpoint->remote, .body = {});
	struct peer *peer = shake->endpoint->peer;
	const struct frame *frame;
	struct proof proof;

	memcpy(challenge->challenge.cookie, shake->claim.cookie, sizeof(shake->claim.cookie));
	peer_put(peer, challenge);
	frame = peer_next(peer);
	CHECK(frame->type == FRAME_PROOF && !frame->endpoint, "expected PROOF, got %s for %u",
	      frame_name(frame->type), frame->endpoint);
	shake->claim.number = peer->current->number;
	proof = proof_of(shake);
	CHECK(memcmp(&frame->proof, &proof, offsetof(struct proof, mac)) == 0,
	      "PROOF has another body than its HAIL, or another address than ours");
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
