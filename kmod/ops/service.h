/* SPDX-License-Identifier: GPL-2.0 */
/* How endpoints come about: listening, connecting, and finding one again. */
#ifndef WEFT_SERVICE_H
#define WEFT_SERVICE_H

#include <net/net_namespace.h>

#include "internal.h"

/* Guards service names, all that changes in any listener, and the directory. */
extern struct mutex weft_services_lock;

/* A blob, as a connect works through it. */
struct weft_itinerary {
	u8 secret[WEFT_SECRET_SIZE];
	u64 pair;
	bool yields;
	bool local;
	u16 count;
	u16 at;
	struct in6_addr addresses[WEFT_BLOB_ADDRESSES];
	struct weft_status first_failure;
	unsigned long patience;		/* until when it starts over, once it has had to */
};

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

struct weft_listener {
	struct weft_object object;
	char service[WEFT_NAME_SIZE];
	struct hlist_node node;
	struct list_head accepts;
	struct list_head backlog;	/* endpoints, each with a reference */
	struct weft_passkey key;
	u32 room;
	bool private;
};

/* A CONNECT, a JOIN, a HAIL or a PROOF. */
struct weft_knock {
	struct weft_link *link;
	u32 source;
	kuid_t uid;
	char service[WEFT_NAME_SIZE];
	bool anyone;			/* any user's service will do */
	bool by_blob;
	u64 pair;			/* zero for a connection of its own */
	const struct weft_wire_hail *hail;
	const struct weft_wire_proof *proof;

	/* In the answer */
	u16 refusal;
	enum weft_retry retry;
	u64 owner;
	u8 counterproof[WEFT_MAC_SIZE];
};

/* Nodes name users as the user namespace that owns their network namespace does. */
static inline u32 weft_uid_number(kuid_t uid)
{
	return from_kuid(init_net.user_ns, uid);
}

static inline kuid_t weft_uid_from_wire(__le32 number)
{
	return make_kuid(init_net.user_ns, le32_to_cpu(number));
}

/* Its own connect is still under way. */
static inline bool weft_endpoint_dialling(const struct weft_endpoint *ep)
{
	return ep->dialled && !READ_ONCE(ep->handle);
}

/* connect.c */
int weft_network_check(const struct weft_context *ctx, struct weft_status *status);
int weft_address_tidy(struct weft_address *address, struct weft_status *status);
bool weft_connect_retry(struct weft_endpoint *ep, struct weft_status *failure);
void weft_connect_redial(struct work_struct *work);
weft_frame_fn weft_on_challenge, weft_on_admit;

/* service.c; these are called with the services' lock held. */
int weft_service_check_free(const struct weft_listener *new, struct weft_status *status);
void weft_service_add(struct weft_listener *listener);
struct weft_listener *weft_service_find(struct weft_knock *knock);

/* listener.c */
int weft_listener_create(struct weft_context *ctx, const char *service, u32 backlog, u32 *handle,
			 struct weft_arg *arg);
int weft_listener_hand_out(struct weft_endpoint *ep, struct weft_request *req);
void weft_endpoint_reveal(struct weft_endpoint *ep);
bool weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect);
bool weft_on_join(struct weft_link *link, const struct weft_wire_join *join);
bool weft_on_hail(struct weft_link *link, const struct weft_wire_hail *hail);
bool weft_on_proof(struct weft_link *link, const struct weft_wire_proof *proof);

/* proof.c; the first four need no lock. */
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

/* blob.c */
void weft_blob_service(char service[WEFT_NAME_SIZE], const u8 *secret);
int weft_blob_open(struct weft_context *ctx, const void *blob, struct weft_itinerary *to,
		   struct weft_status *status);

/* directory.c; the first two are called with the services' lock held. */
void weft_directory_add(struct weft_endpoint *ep);
struct weft_endpoint *weft_directory_pair(const struct weft_context *ctx, u64 pair,
					  const struct weft_endpoint *except);
void weft_directory_add_address(struct weft_endpoint *ep);
void weft_directory_remove(struct weft_endpoint *ep);

#endif
