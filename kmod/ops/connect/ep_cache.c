// SPDX-License-Identifier: GPL-2.0
/*
 * The endpoint cache, which finds a context's endpoint by its destination. An endpoint that was
 * connected to an address is listed until it ends. An endpoint between two blobs is also listed
 * while it is connecting.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>

#include "service.h"

static DEFINE_HASHTABLE(weft_ep_cache, 12);

static bool weft_listed_as(const struct weft_endpoint *ep, const struct weft_context *ctx, u64 key)
{
	return ep->object.ctx == ctx && ep->cache_key == key;
}

void weft_ep_cache_add(struct weft_endpoint *ep)
{
	lockdep_assert_held(&weft_services_lock);

	if (!hash_hashed(&ep->ep_cache_node))
		hash_add(weft_ep_cache, &ep->ep_cache_node, ep->cache_key ^ ep->object.ctx->id);
}

static u64 weft_address_hash(const struct weft_address *address)
{
	return jhash(address, sizeof(*address), 0);
}

void weft_ep_cache_add_address(struct weft_endpoint *ep)
{
	mutex_lock(&weft_services_lock);
	ep->cache_key = weft_address_hash(&ep->address);
	weft_ep_cache_add(ep);
	mutex_unlock(&weft_services_lock);
}

void weft_ep_cache_remove(struct weft_endpoint *ep)
{
	mutex_lock(&weft_services_lock);
	hash_del(&ep->ep_cache_node);
	mutex_unlock(&weft_services_lock);
}

/*
 * A connected endpoint ranks above a connecting one. A context that has joined itself has two
 * connected endpoints, and finds the active side.
 */
static int weft_pair_rank(const struct weft_endpoint *ep)
{
	return weft_endpoint_connecting(ep) ? 0 : 1 + ep->active;
}

struct weft_endpoint *weft_ep_cache_pair(const struct weft_context *ctx, u64 pair,
					 const struct weft_endpoint *except)
{
	struct weft_endpoint *ep, *best = NULL;

	lockdep_assert_held(&weft_services_lock);

	hash_for_each_possible(weft_ep_cache, ep, ep_cache_node, pair ^ ctx->id) {
		if (weft_listed_as(ep, ctx, pair) && ep->by_blob && ep != except &&
		    (!best || weft_pair_rank(ep) > weft_pair_rank(best)))
			best = ep;
	}
	return best;
}

static struct weft_endpoint *weft_ep_cache_address(const struct weft_context *ctx,
						   const struct weft_address *address)
{
	u64 key = weft_address_hash(address);
	struct weft_endpoint *ep;

	hash_for_each_possible(weft_ep_cache, ep, ep_cache_node, key ^ ctx->id) {
		if (weft_listed_as(ep, ctx, key) && !ep->by_blob &&
		    !memcmp(&ep->address, address, sizeof(*address)))
			return ep;
	}
	return NULL;
}

int weft_find_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_find_arg *find = container_of(arg, struct weft_find_arg, arg);
	bool by_blob = arg->flags & WEFT_FIND_BLOB;
	struct weft_addr_list addr_list;
	struct weft_endpoint *ep;

	if (find->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*find), reserved));
	if (by_blob ? memchr_inv(&find->address, 0, sizeof(find->address)) :
		      memchr_inv(&find->blob, 0, sizeof(find->blob)))
		return weft_fail(&arg->status, WEFT_R_RESERVED,
				 by_blob ? offsetof(typeof(*find), address) :
					   offsetof(typeof(*find), blob));
	if (by_blob ? weft_blob_open(ctx, &find->blob, &addr_list, &arg->status) :
		      weft_address_normalize(&find->address, &arg->status))
		return arg->status.error;

	mutex_lock(&weft_services_lock);
	ep = by_blob ? weft_ep_cache_pair(ctx, addr_list.pair, NULL) :
		       weft_ep_cache_address(ctx, &find->address);
	find->handle = ep ? READ_ONCE(ep->handle) : 0;
	mutex_unlock(&weft_services_lock);
	return find->handle ? 0 : weft_fail(&arg->status, WEFT_R_NOT_FOUND);
}
