// SPDX-License-Identifier: GPL-2.0
/*
 * The exchange in which a caller and a listener prove that they have the same pre-shared key.
 *
 * The listener's node keeps no state between an AUTH_INIT and its PROOF. It recomputes the
 * cookie, which ties a proof to one link. The MAC also covers the PROOF's frame number, which
 * never repeats on that link. The listener sends its own MAC last, so a caller without the key
 * gets nothing to test guesses against.
 */
#include <crypto/algapi.h>
#include <crypto/hash.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/uaccess.h>
#include <net/ipv6.h>

#include "auth.h"
#include "link/data/data.h"

static int weft_hmac_fail(struct weft_status *status, int err)
{
	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return weft_fail(status, WEFT_R_HMAC, -err);
}

/* @key must be zeroed. The caller must call weft_psk_wipe() even if this fails. */
int weft_psk_init(struct weft_psk *key, const u8 *bytes, u8 len, struct weft_status *status)
{
	struct crypto_shash *hmac;
	int err;

	if (!len)
		return 0;
	hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(hmac))
		return weft_hmac_fail(status, PTR_ERR(hmac));
	*key = (struct weft_psk){ hmac, len };
	err = crypto_shash_setkey(hmac, bytes, len);
	return err ? weft_hmac_fail(status, err) : 0;
}

/* The transform has the only copy of the key, and is zeroed when it is freed. */
void weft_psk_wipe(struct weft_psk *key)
{
	crypto_free_shash(key->hmac);
}

/* The MAC covers the key's length, since HMAC ignores trailing zeros in a key. */
static int weft_transcript_sign(struct weft_wire_transcript *transcript, u8 type,
				const struct weft_psk *key, u8 mac[WEFT_MAC_SIZE])
{
	transcript->type = type;
	transcript->key_len = key->len;
	return crypto_shash_tfm_digest(key->hmac, (const u8 *)transcript, sizeof(*transcript), mac);
}

/* Tie the transcript to @link. On a loopback link both ends are ours, and neither initiated. */
static void weft_transcript_bind(struct weft_wire_transcript *transcript,
				 const struct weft_link *link, bool calling)
{
	__le64 theirs = cpu_to_le64(link->loopback ? weft_incarnation : link->peer_incarnation);
	__le64 ours = cpu_to_le64(weft_incarnation);

	transcript->magic = cpu_to_le32(WEFT_TRANSCRIPT_MAGIC);
	transcript->caller_initiated = !link->loopback && link->initiator == calling;
	transcript->number = cpu_to_le64(calling ? link->frames_queued : link->frames_received - 1);
	transcript->caller_incarnation = calling ? ours : theirs;
	transcript->listener_incarnation = calling ? theirs : ours;
	memcpy(transcript->secret, link->secret, WEFT_SECRET_SIZE);
	if (!link->loopback)
		transcript->source = calling ? link->rails[0].source.ip : link->address.ip;
}

void weft_auth_free(struct weft_auth *auth)
{
	if (!auth)
		return;
	weft_psk_wipe(&auth->key);
	kfree_sensitive(auth);
}

static int weft_psk_read(struct weft_psk *key, u64 addr, u64 len, struct weft_status *status)
{
	u8 bytes[WEFT_MAX_KEY_SIZE];
	int err;

	if (!len || len > sizeof(bytes))
		return weft_fail(status, WEFT_R_VALUE, len, 1, sizeof(bytes));
	if (copy_from_user(bytes, u64_to_user_ptr(addr), len))
		err = weft_fail(status, WEFT_R_FAULT, addr, len);
	else
		err = weft_psk_init(key, bytes, len, status);
	memzero_explicit(bytes, sizeof(bytes));
	return err;
}

/* Reads the pre-shared key from user memory. Returns NULL on failure. */
struct weft_auth *weft_auth_create(u64 addr, u64 len, struct weft_status *status)
{
	struct weft_auth *auth = kzalloc(sizeof(*auth), GFP_KERNEL_ACCOUNT);

	if (!auth) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	if (weft_psk_read(&auth->key, addr, len, status)) {
		weft_auth_free(auth);
		return NULL;
	}
	return auth;
}

/* Begin an attempt: add the nonce to an AUTH_INIT whose connect part is filled in. */
void weft_auth_begin(struct weft_auth *auth, struct weft_wire_auth_init *auth_init)
{
	get_random_bytes(auth_init->nonce, sizeof(auth_init->nonce));
	auth->transcript.auth_init = *auth_init;
	auth->challenged = false;
}

/* Answer a CHALLENGE with the PROOF. */
int weft_auth_prove(struct weft_auth *auth, struct weft_link *link,
		    const struct weft_wire_challenge *challenge, struct weft_status *status)
{
	struct weft_wire_transcript *transcript = &auth->transcript;
	struct weft_wire_proof proof = { transcript->auth_init, link->address.ip };
	int err;

	auth->challenged = true;
	transcript->address = proof.address;
	transcript->challenge = *challenge;
	weft_transcript_bind(transcript, link, true);
	err = weft_transcript_sign(transcript, WEFT_FRAME_PROOF, &auth->key, proof.mac);
	if (err)
		return weft_hmac_fail(status, err);
	memcpy(weft_frame_add(link, WEFT_FRAME_PROOF, 0, sizeof(proof)), &proof, sizeof(proof));
	return 0;
}

bool weft_auth_verify_admit(struct weft_auth *auth, const struct weft_wire_admit *admit)
{
	u8 mac[WEFT_MAC_SIZE];

	return auth->challenged &&
	       !weft_transcript_sign(&auth->transcript, WEFT_FRAME_ADMIT, &auth->key, mac) &&
	       !crypto_memneq(mac, admit->mac, WEFT_MAC_SIZE);
}

/*
 * The cookie uses our own number for the link. The initiator chooses everything that the CM
 * private data says about a link, but cannot choose that number.
 */
static void weft_challenge_make(struct weft_wire_challenge *challenge, const struct weft_link *link,
				const struct weft_wire_auth_init *auth_init)
{
	static siphash_key_t secret;
	u64 nonce[2];

	get_random_once(&secret, sizeof(secret));
	memcpy(nonce, auth_init->nonce, sizeof(nonce));
	for (int i = 0; i < ARRAY_SIZE(challenge->cookie); i++)
		challenge->cookie[i] = cpu_to_le64(siphash_4u64(i, link->number, nonce[0], nonce[1],
								&secret));
}

void weft_challenge_send(struct weft_link *link, const struct weft_wire_auth_init *auth_init)
{
	struct weft_wire_challenge *challenge;

	challenge = weft_frame_add(link, WEFT_FRAME_CHALLENGE,
				   le32_to_cpu(auth_init->connect.source), sizeof(*challenge));
	weft_challenge_make(challenge, link, auth_init);
}

/*
 * A node that was called could relay the exchange to a third node, or back to the caller's,
 * over a link that it initiates with the same CM private data. Only the destination address in
 * the proof reveals such a relay.
 */
static bool weft_proof_is_for_us(const struct weft_link *link, const struct in6_addr *ip)
{
	struct weft_node_address address = { *ip };

	if (ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL)
		address.scope_id = link->address.scope_id;
	return weft_address_is_local(&address);
}

/*
 * Check the PROOF that is being received. Returns the reason for refusing it, or zero with the
 * MAC for the ADMIT in @admit_mac.
 */
u16 weft_proof_check(const struct weft_psk *key, struct weft_link *link,
		     const struct weft_wire_proof *proof, u8 admit_mac[WEFT_MAC_SIZE])
{
	struct weft_wire_transcript transcript = {
		.address = proof->address, .auth_init = proof->auth_init
	};
	u8 mac[WEFT_MAC_SIZE];

	if (!weft_proof_is_for_us(link, &transcript.address))
		return WEFT_R_NO_SERVICE;
	weft_challenge_make(&transcript.challenge, link, &transcript.auth_init);
	weft_transcript_bind(&transcript, link, false);
	if (weft_transcript_sign(&transcript, WEFT_FRAME_PROOF, key, mac) ||
	    weft_transcript_sign(&transcript, WEFT_FRAME_ADMIT, key, admit_mac))
		return WEFT_R_PEER_RESOURCES;
	return crypto_memneq(mac, proof->mac, WEFT_MAC_SIZE) ? WEFT_R_WRONG_KEY : 0;
}
