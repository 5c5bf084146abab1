// SPDX-License-Identifier: GPL-2.0
/*
 * The node's service names, and which callers each listener admits.
 *
 * Each user has a namespace of their own, so several listeners can have the same name. A caller
 * reaches another user's listener by having its pre-shared key, or if both sides allow anyone.
 * For root's listeners the caller need not allow anyone, since it trusts root anyway.
 */
#include <crypto/algapi.h>
#include <linux/hashtable.h>
#include <linux/stringhash.h>

#include "service.h"

DEFINE_MUTEX(weft_services_lock);	/* see service.h */
static DEFINE_HASHTABLE(weft_services, 10);

static u32 weft_service_hash(const char *service)
{
	return full_name_hash(NULL, service, strlen(service));
}

/* @name is padded with zeros. A blob's name is secret, so compare in constant time. */
static bool weft_listener_is_named(const struct weft_listener *listener, const char *name)
{
	return !crypto_memneq(listener->service, name, WEFT_NAME_SIZE);
}

static kuid_t weft_listener_uid(const struct weft_listener *listener)
{
	return listener->object.ctx->uid;
}

static bool weft_listener_is_roots(const struct weft_listener *listener)
{
	return uid_eq(weft_listener_uid(listener), GLOBAL_ROOT_UID);
}

/* Whether the listener serves other users who have no pre-shared key. */
static bool weft_listener_is_public(const struct weft_listener *listener)
{
	return listener->object.ctx->anyone && !listener->key.len;
}

/* The "owner" detail of a status that is reported to @uid. */
static u64 weft_listener_owner(const struct weft_listener *listener, kuid_t uid)
{
	if (uid_eq(weft_listener_uid(listener), uid))
		return 0;
	return weft_uid_number(weft_listener_uid(listener)) | WEFT_OWNER_OTHER |
	       (weft_listener_is_public(listener) ? WEFT_OWNER_ANYONE : 0);
}

/*
 * Check that @new's name is free. Two public listeners cannot share a name, since other users
 * could not tell them apart. Root is exempt, so that nobody can keep a name from root.
 */
int weft_service_check_free(const struct weft_listener *new, struct weft_status *status)
{
	bool exclusive = weft_listener_is_public(new) && !weft_listener_is_roots(new);
	kuid_t uid = weft_listener_uid(new);
	struct weft_listener *listener;

	lockdep_assert_held(&weft_services_lock);

	hash_for_each_possible(weft_services, listener, node, weft_service_hash(new->service)) {
		if (!weft_listener_is_named(listener, new->service))
			continue;
		if (uid_eq(weft_listener_uid(listener), uid) ||
		    (exclusive && weft_listener_is_public(listener)))
			return weft_fail(status, WEFT_R_SERVICE_IN_USE,
					 weft_listener_owner(listener, uid));
	}
	return 0;
}

void weft_service_add(struct weft_listener *listener)
{
	lockdep_assert_held(&weft_services_lock);

	hash_add(weft_services, &listener->node, weft_service_hash(listener->service));
}

static bool weft_service_req_has_key(const struct weft_service_req *req)
{
	return req->auth_init || req->proof;
}

/*
 * Returns why @listener refuses the caller, or zero. For an AUTH_INIT, zero only means that the
 * caller gets a CHALLENGE.
 */
static u16 weft_listener_check(const struct weft_listener *listener,
			       const struct weft_service_req *req, u8 admit_mac[WEFT_MAC_SIZE])
{
	if (listener->key.len && req->proof)
		return weft_proof_check(&listener->key, req->link, req->proof, admit_mac);
	if (listener->key.len)
		return req->auth_init ? 0 : WEFT_R_KEY_NEEDED;
	if (weft_service_req_has_key(req))
		return WEFT_R_KEY_UNPROVEN;
	if (req->by_blob || uid_eq(weft_listener_uid(listener), req->uid))
		return 0;
	if (weft_listener_is_public(listener) &&
	    (req->anyone || weft_listener_is_roots(listener)))
		return 0;
	return WEFT_R_OTHER_USER;
}

/*
 * Ranks listeners of the same name; the highest wins. For a caller without a key, the caller's
 * own listener hides all others.
 */
static int weft_listener_rank(const struct weft_listener *listener,
			      const struct weft_service_req *req, bool admits)
{
	bool own = uid_eq(weft_listener_uid(listener), req->uid);

	if (own && !weft_service_req_has_key(req))
		return INT_MAX;
	return admits << 3 | own << 2 | weft_listener_is_public(listener) << 1 |
	       weft_listener_is_roots(listener);
}

/* Returns the listener that admits the caller, or NULL with the refusal in @req. */
struct weft_listener *weft_service_find(struct weft_service_req *req)
{
	struct weft_listener *listener, *best = NULL;
	u8 admit_mac[WEFT_MAC_SIZE] = {};
	int rank, best_rank = 0;
	u16 reason;

	lockdep_assert_held(&weft_services_lock);

	req->refusal = WEFT_R_NO_SERVICE;
	/* The bucket is ordered newest first. */
	hash_for_each_possible(weft_services, listener, node, weft_service_hash(req->service)) {
		if (!weft_listener_is_named(listener, req->service))
			continue;
		reason = weft_listener_check(listener, req, admit_mac);
		rank = weft_listener_rank(listener, req, !reason);
		/* On a tie the oldest wins, so that a new listener takes no other's callers. */
		if (rank < best_rank)
			continue;
		best = listener;
		best_rank = rank;
		req->refusal = reason;
		req->owner = weft_listener_owner(listener, req->uid);
		memcpy(req->admit_mac, admit_mac, WEFT_MAC_SIZE);
	}
	return req->refusal ? NULL : best;
}
