/* SPDX-License-Identifier: GPL-2.0 */
/* Pre-shared keys. The first four functions need no lock. */
#ifndef WEFT_OPS_CONNECT_AUTH_H
#define WEFT_OPS_CONNECT_AUTH_H

#include "link/core/link.h"

/* The key that a listener requires, or that a connect gives. Without one it is all zero. */
struct weft_passkey {
	struct crypto_shash *hmac;
	u8 len;
};

/* A connect with a key, in its present attempt. */
struct weft_prover {
	struct weft_passkey key;
	struct weft_wire_claim claim;
	bool challenged;
};

int weft_passkey_init(struct weft_passkey *key, const u8 *bytes, u8 len,
		      struct weft_status *status);
void weft_passkey_wipe(struct weft_passkey *key);
struct weft_prover *weft_prover_create(u64 addr, u64 len, struct weft_status *status);
void weft_prover_free(struct weft_prover *prover);
void weft_prover_hail(struct weft_prover *prover, struct weft_wire_hail *hail);
int weft_prover_answer(struct weft_prover *prover, struct weft_link *link,
		       const struct weft_wire_challenge *challenge, struct weft_status *status);
bool weft_prover_convinced(struct weft_prover *prover, const struct weft_wire_admit *admit);
void weft_challenge_send(struct weft_link *link, const struct weft_wire_hail *hail);
u16 weft_proof_check(const struct weft_passkey *key, struct weft_link *link,
		     const struct weft_wire_proof *proof, u8 counterproof[WEFT_MAC_SIZE]);

#endif
