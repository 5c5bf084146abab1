// SPDX-License-Identifier: GPL-2.0
/* The node's table of links: finding the link to an address, or creating it. */
#include <linux/wait_bit.h>
#include <net/ipv6.h>

#include "base/compat.h"
#include "base/ucount.h"
#include "link/data/data.h"
#include "link/quirks/quirks.h"
#include "upkeep.h"

#define WEFT_MAX_LINKS		4096

/*
 * Links whose teardown has not finished, indexed by link->loopback. Loopback links are counted
 * apart, since the limit on contexts bounds them.
 */
static atomic_t weft_nr_links[2];
static bool weft_links_closing;

/* The first reference passes to the link's teardown. */
static bool weft_link_publish(struct weft_link *link)
{
	static u32 last_number;

	lockdep_assert_held(&weft_links_lock);

	if (weft_links_closing ||
	    !atomic_add_unless(&weft_nr_links[link->loopback], 1,
			       link->loopback ? -1 : WEFT_MAX_LINKS))
		return false;
	link->number = ++last_number;
	list_add(&link->node, &weft_links);
	if (link->loopback) {
		weft_link_set_state(link, WEFT_LINK_UP);
		link->established = true;
		link->stage = WEFT_STAGE_SERVICE;
		return true;
	}
	weft_link_trace(link, link->initiator ? "dialling" : "answering");
	weft_link_tick_now(link);
	return true;
}

/* A link's teardown has finished. */
void weft_links_uncount(bool loopback)
{
	if (atomic_dec_and_test(&weft_nr_links[loopback]))
		wake_up_var(&weft_nr_links[loopback]);
}

/* Create a link for a connect request. The link lasts at least while weft_links_lock is held. */
struct weft_link *weft_link_accept(const struct weft_node_address *address)
{
	struct weft_link *link = weft_link_alloc(address, NULL);

	if (!link)
		return NULL;
	if (weft_link_publish(link))
		return link;
	weft_link_put(link);
	return NULL;
}

bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address)
{
	return !weft_link_failed(link) && ipv6_addr_equal(&link->address.ip, &address->ip) &&
	       link->address.scope_id == address->scope_id;
}

/* Whether this node still has the address by which the peer knows the link. */
bool weft_link_keeps_address(const struct weft_link *link)
{
	return link->loopback || weft_address_is_local(&link->rails[0].source);
}

/* The link's endpoints go on over its other rails, but no new connect finds the link. */
void weft_link_lose_address(struct weft_link *link)
{
	mutex_lock(&weft_links_lock);
	link->moved = true;
	mutex_unlock(&weft_links_lock);
}

static bool weft_link_serves(const struct weft_link *link, const struct weft_route *route)
{
	if (link->moved || !weft_link_leads_to(link, &route->address))
		return false;
	if (link->loopback || route->loopback)
		return route->loopback && link->memcg_ctx == route->ctx;
	/* An unbound link spreads over all ports, so the bindings must match. */
	return !strcmp(link->bound_dev, route->ctx->device) || !weft_several_ports();
}

/* Prefer the newest established link: an older one may lead to a node that has rebooted. */
static struct weft_link *weft_link_find(const struct weft_route *route)
{
	struct weft_link *link, *pending = NULL;

	list_for_each_entry(link, &weft_links, node) {
		if (!weft_link_serves(link, route))
			continue;
		if (link->established)
			return link;
		pending = link;
	}
	return pending;
}

static int weft_link_init_loopback(struct weft_link *link, struct weft_context *ctx,
				   struct weft_status *status)
{
	struct weft_conn *conn;

	link->memcg_ctx = ctx;
	conn = weft_conn_alloc(link);
	if (!conn)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	kref_get(&ctx->ref);
	link->loopback = true;
	conn->rail = link->rails;
	weft_conn_set_state(conn, WEFT_CONN_UP);
	link->conns[0] = conn;
	link->conns_up = BIT(0);
	link->primary = conn;
	return 0;
}

static int weft_link_init_rdma(struct weft_link *link, struct weft_context *ctx,
			       struct weft_status *status)
{
	/* Only a new link needs a device: an existing link waits for its device to return. */
	if (!weft_devices_count())
		return weft_fail(status, WEFT_R_NO_DEVICE);
	if (weft_ucount_inc(ctx->uid, WEFT_UCOUNT_LINKS, status))
		return status->error;
	link->uid = ctx->uid;
	link->initiator = true;
	link->connecting = true;
	get_random_bytes(link->secret, sizeof(link->secret));
	strscpy(link->bound_dev, ctx->device, sizeof(link->bound_dev));
	weft_rail_add(link, NULL, &link->address);
	return 0;
}

/* Returns the new link locked, or NULL. If another has appeared meanwhile, no status is set. */
static struct weft_link *weft_link_create(const struct weft_route *route,
					  struct weft_status *status)
{
	struct weft_link *link = weft_link_alloc(&route->address,
						 route->loopback ? route->ctx : NULL);
	bool published = false;

	if (!link) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	if (route->loopback ? weft_link_init_loopback(link, route->ctx, status) :
			      weft_link_init_rdma(link, route->ctx, status)) {
		weft_link_put(link);
		return NULL;
	}

	/* Locked before it is published, so that it cannot go down before it has its user. */
	weft_link_lock(link);
	mutex_lock(&weft_links_lock);
	if (!weft_link_find(route)) {
		published = weft_link_publish(link);
		if (!published)
			weft_fail(status, WEFT_R_LIMIT, WEFT_LIMIT_LINKS, WEFT_MAX_LINKS);
	}
	mutex_unlock(&weft_links_lock);
	if (published)
		return weft_link_get(link);

	weft_link_unlock(link);
	kvfree(link->conns[0]);
	weft_link_release(link);
	return NULL;
}

/* Returns a link that is not down, locked and with a reference. It may not be up yet. */
struct weft_link *weft_link_find_or_create(const struct weft_route *route,
					   struct weft_status *status)
{
	struct weft_link *link;

	for (;;) {
		mutex_lock(&weft_links_lock);
		link = weft_link_get(weft_link_find(route));
		mutex_unlock(&weft_links_lock);

		if (!link) {
			link = weft_link_create(route, status);
			if (link || status->error)
				return link;
			continue;
		}
		weft_link_lock(link);
		if (!weft_link_failed(link)) {
			/* The link may be held up by another user's limit on connects. */
			weft_link_may_connect(link, route->ctx->uid);
			return link;
		}
		weft_link_unlock(link);
		weft_link_put(link);
	}
}

/* The link to another node with the lowest number in the range, with a reference. */
struct weft_link *weft_link_by_number(u64 first, u64 last)
{
	struct weft_link *link, *found = NULL;

	mutex_lock(&weft_links_lock);
	list_for_each_entry(link, &weft_links, node) {
		if (!link->loopback && link->number >= first && link->number <= last)
			found = link;
	}
	weft_link_get(found);
	mutex_unlock(&weft_links_lock);
	return found;
}

static void weft_links_destroy_queues(void)
{
	for (int i = 0; i < WEFT_NR_WQS && weft_wqs[i]; i++)
		destroy_workqueue(weft_wqs[i]);
}

int weft_links_init(const struct weft_link_handlers *handlers)
{
	static const char *const names[WEFT_NR_WQS] = {
		"teardown", "conn", "connect", "accept", "reconnect", "reaccept", "copy", "poll",
	};
	int err = 0;

	weft_handlers = handlers;
	weft_incarnation = get_random_u64();
	for (int i = 0; !err && i < WEFT_NR_WQS; i++) {
		unsigned int flags = i == WEFT_WQ_POLL ? WQ_PERCPU | WQ_HIGHPRI : WQ_UNBOUND;

		weft_wqs[i] = alloc_workqueue("weft_%s", flags, 0, names[i]);
		err = weft_wqs[i] ? 0 : -ENOMEM;
	}
	err = err ?: weft_devices_init();
	if (err)
		weft_links_destroy_queues();
	else
		weft_fault_inject_init();
	return err;
}

/* No context is left, but the port is open until the last link has gone. */
void weft_links_exit(void)
{
	struct weft_link *link;

	mutex_lock(&weft_links_lock);
	weft_links_closing = true;
	list_for_each_entry(link, &weft_links, node)
		weft_link_fail(link, WEFT_R_DEVICE_REMOVED, 0);
	mutex_unlock(&weft_links_lock);

	for (int i = 0; i < ARRAY_SIZE(weft_nr_links); i++)
		wait_var_event(&weft_nr_links[i], !atomic_read(&weft_nr_links[i]));
	weft_fault_inject_exit();
	weft_devices_exit();
	weft_links_destroy_queues();
}
