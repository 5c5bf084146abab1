/* SPDX-License-Identifier: GPL-2.0 */
/* Authentication by pre-shared key. Functions after the first four need the link's lock. */
#ifndef WEFT_CONNECT_AUTH_H
#define WEFT_CONNECT_AUTH_H

#include "link/core/link.h"

/* The key that a listener requires, or that a connect offers. All zero if there is no key. */
struct weft_psk {
	struct crypto_shash *hmac;
	u8 len;
};

/* The state of the current attempt of a connect with a pre-shared key. */
struct weft_auth {
	struct weft_psk key;
	struct weft_wire_transcript transcript;
	bool challenged;
};

int weft_psk_init(struct weft_psk *key, const u8 *bytes, u8 len, struct weft_status *status);
void weft_psk_wipe(struct weft_psk *key);
struct weft_auth *weft_auth_create(u64 addr, u64 len, struct weft_status *status);
void weft_auth_free(struct weft_auth *auth);
void weft_auth_begin(struct weft_auth *auth, struct weft_wire_auth_init *auth_init);
int weft_auth_prove(struct weft_auth *auth, struct weft_link *link,
		    const struct weft_wire_challenge *challenge, struct weft_status *status);
bool weft_auth_verify_admit(struct weft_auth *auth, const struct weft_wire_admit *admit);
void weft_challenge_send(struct weft_link *link, const struct weft_wire_auth_init *auth_init);
u16 weft_proof_check(const struct weft_psk *key, struct weft_link *link,
		     const struct weft_wire_proof *proof, u8 admit_mac[WEFT_MAC_SIZE]);

#endif
