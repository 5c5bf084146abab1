/* SPDX-License-Identifier: GPL-2.0 */
/* Internal to this folder: listeners, service requests, connects and the endpoint cache. */
#ifndef WEFT_CONNECT_SERVICE_H
#define WEFT_CONNECT_SERVICE_H

#include <net/net_namespace.h>

#include "auth.h"
#include "connect.h"

/* Guards the service names, the mutable state of all listeners, and the endpoint cache. */
extern struct mutex weft_services_lock;

/* A decoded blob, and how far a connect has got through its addresses. */
struct weft_addr_list {
	u8 secret[WEFT_SECRET_SIZE];
	u64 pair;
	bool yields;
	bool local;
	u16 count;
	u16 at;
	struct in6_addr addresses[WEFT_BLOB_ADDRESSES];
	struct weft_status first_failure;
	unsigned long give_up_at;	/* when to stop retrying a refused JOIN, or zero */
};

struct weft_listener {
	struct weft_object object;
	char service[WEFT_NAME_SIZE];
	struct hlist_node node;
	struct list_head accepts;
	struct list_head backlog;	/* endpoints, each with a reference */
	struct weft_psk key;
	u32 room;
	bool private;
};

/* A received CONNECT, JOIN, AUTH_INIT or PROOF. */
struct weft_service_req {
	struct weft_link *link;
	u32 source;
	kuid_t uid;
	char service[WEFT_NAME_SIZE];
	bool anyone;			/* any user's service will do */
	bool by_blob;
	u64 pair;			/* zero for a private endpoint, or one by name */
	const struct weft_wire_auth_init *auth_init;
	const struct weft_wire_proof *proof;

	/* For the answer */
	u16 refusal;
	enum weft_retry retry;
	u64 owner;
	u8 admit_mac[WEFT_MAC_SIZE];
};

/* On the wire, uids are those of the user namespace that owns the initial network namespace. */
static inline u32 weft_uid_number(kuid_t uid)
{
	return from_kuid(init_net.user_ns, uid);
}

static inline kuid_t weft_uid_from_wire(__le32 number)
{
	return make_kuid(init_net.user_ns, le32_to_cpu(number));
}

/* Whether the endpoint's own connect is still in progress. */
static inline bool weft_endpoint_connecting(const struct weft_endpoint *ep)
{
	return ep->active && !READ_ONCE(ep->handle);
}

/* connect.c */
int weft_network_check(const struct weft_context *ctx, struct weft_status *status);
int weft_address_normalize(struct weft_address *address, struct weft_status *status);
void weft_reconnect_work(struct work_struct *work);

/* service.c; called with weft_services_lock held. */
int weft_service_check_free(const struct weft_listener *new, struct weft_status *status);
void weft_service_add(struct weft_listener *listener);
struct weft_listener *weft_service_find(struct weft_service_req *req);

/* listener.c; _hand_out() is called with weft_services_lock held, the others without it. */
int weft_listener_hand_out(struct weft_endpoint *ep, struct weft_request *req);
void weft_endpoint_enable_matching(struct weft_endpoint *ep);
int weft_listener_create(struct weft_context *ctx, const char *service, u32 backlog, u32 *handle,
			 struct weft_arg *arg);

/* blob.c */
void weft_blob_service(char service[WEFT_NAME_SIZE], const u8 *secret);
int weft_blob_open(struct weft_context *ctx, const void *bytes, struct weft_addr_list *to,
		   struct weft_status *status);

/* ep_cache.c; _add() and _pair() are called with weft_services_lock held, the others take it. */
void weft_ep_cache_add(struct weft_endpoint *ep);
void weft_ep_cache_add_address(struct weft_endpoint *ep);
void weft_ep_cache_remove(struct weft_endpoint *ep);
struct weft_endpoint *weft_ep_cache_pair(const struct weft_context *ctx, u64 pair,
					 const struct weft_endpoint *except);

/* lifetime.c */
struct weft_endpoint *weft_endpoint_alloc(struct weft_context *ctx);
bool weft_endpoint_close(struct weft_object *object, struct weft_request *req);

#endif
