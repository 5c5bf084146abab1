// SPDX-License-Identifier: GPL-2.0
/*
 * Finding further rails: nodes with several ports advertise their addresses to each other.
 *
 * An address gains or loses its RDMA port some time after any event that we could follow. So
 * the node scans its addresses periodically, while it has links.
 */
#include <net/ipv6.h>

#include "link/data/data.h"
#include "upkeep.h"

#define WEFT_ADDR_ADV_PERIOD	(2 * HZ)

struct weft_addr_adv {
	u32 count;
	struct weft_wire_address addresses[WEFT_MAX_ADVERTISED];
};

/* Under weft_links_lock. */
static struct weft_addr_adv weft_own_adv;
static u32 weft_generation;
static unsigned long weft_scanned_at = INITIAL_JIFFIES - WEFT_ADDR_ADV_PERIOD;

static void weft_addr_adv_publish(const struct in6_addr *ips, const u32 *ports, u32 count)
{
	struct weft_wire_address entry = {};
	bool changed = weft_own_adv.count != count;

	for (u32 i = 0; i < count; i++) {
		entry.ip = ips[i];
		entry.port = cpu_to_le32(ports[i]);
		changed |= !!memcmp(&weft_own_adv.addresses[i], &entry, sizeof(entry));
		weft_own_adv.addresses[i] = entry;
	}
	weft_own_adv.count = count;
	if (!changed)
		return;
	WRITE_ONCE(weft_generation, weft_generation + 1);
	weft_links_tick();
}

static void weft_addr_adv_scan(struct work_struct *work)
{
	struct in6_addr ips[WEFT_MAX_ADVERTISED];
	u32 ports[WEFT_MAX_ADVERTISED];
	int count = weft_addresses_list("", ips, ports, WEFT_MAX_ADVERTISED);

	mutex_lock(&weft_links_lock);
	WRITE_ONCE(weft_scanned_at, jiffies);
	if (count >= 0)
		weft_addr_adv_publish(ips, ports, count);
	mutex_unlock(&weft_links_lock);
}

static DECLARE_WORK(weft_addr_adv_work, weft_addr_adv_scan);

/* A mask of the entries of @adv that are on the same port as @ip. */
static u32 weft_addr_adv_port(const struct weft_addr_adv *adv, const struct in6_addr *ip)
{
	const struct weft_wire_address *all = adv->addresses;
	u32 entries = 0;

	for (u32 i = 0; i < adv->count; i++) {
		for (u32 j = 0; ipv6_addr_equal(&all[i].ip, ip) && j < adv->count; j++)
			entries |= all[j].port == all[i].port ? BIT(j) : 0;
	}
	return entries;
}

/* Prefer the address family that the link was made with, which is known to work. */
static int weft_pair_score(const struct weft_link *link, const struct in6_addr *own,
			   const struct in6_addr *far)
{
	int nearness = weft_address_nearness(own, far);

	return nearness + (nearness && weft_address_nearness(&link->address.ip, far) ? 256 : 0);
}

/* Add a rail between the nearest two ports that have none. Returns whether it added a rail. */
static bool weft_addr_adv_pair(struct weft_link *link)
{
	const struct weft_addr_adv *far = link->peer_adv;
	struct weft_node_address source = {}, peer = {};
	u32 own_taken = 0, far_taken = 0;
	int best = 0, score;

	for (int i = 0; i < WEFT_MAX_RAILS; i++) {
		if (!link->rails[i].used)
			continue;
		own_taken |= weft_addr_adv_port(&weft_own_adv, &link->rails[i].source.ip);
		far_taken |= weft_addr_adv_port(far, &link->rails[i].peer.ip);
	}
	for (u32 i = 0; i < weft_own_adv.count; i++) {
		/* Another driver may not reach the same memory: rxe beside a real NIC, say. */
		if (own_taken & BIT(i) ||
		    le32_to_cpu(weft_own_adv.addresses[i].port) >> 24 != link->driver)
			continue;
		for (u32 j = 0; j < far->count; j++) {
			score = weft_pair_score(link, &weft_own_adv.addresses[i].ip,
						&far->addresses[j].ip);
			if (score <= best || far_taken & BIT(j))
				continue;
			best = score;
			source.ip = weft_own_adv.addresses[i].ip;
			peer.ip = far->addresses[j].ip;
		}
	}
	return best && weft_rail_add(link, &source, &peer);
}

/* Whether this side adds rails. Not with a link-local address, whose ports are unknown. */
static bool weft_link_adds_rails(const struct weft_link *link)
{
	return link->initiator && !link->bound_dev[0] && !link->address.scope_id &&
	       link->peer_incarnation != weft_incarnation;
}

/* Rate-limited, so that a peer cannot keep us connecting, or holding weft_links_lock. */
static void weft_addr_adv_apply(struct weft_link *link)
{
	if (!link->peer_adv || !link->unpaired ||
	    (link->paired_at && jiffies - link->paired_at < WEFT_ADDR_ADV_PERIOD))
		return;
	link->unpaired = false;
	link->paired_at = jiffies;
	weft_rails_prune(link);
	mutex_lock(&weft_links_lock);
	while (weft_addr_adv_pair(link))
		;
	mutex_unlock(&weft_links_lock);
}

static void weft_addr_adv_send(struct weft_link *link)
{
	struct weft_addr_adv own;
	size_t len;

	mutex_lock(&weft_links_lock);
	own = weft_own_adv;
	link->adv_sent = weft_generation;
	mutex_unlock(&weft_links_lock);
	len = own.count * sizeof(*own.addresses);
	memcpy(weft_frame_add(link, WEFT_FRAME_ADDRESSES, 0, len), own.addresses, len);
	link->unpaired = true;
}

void weft_addr_adv_update(struct weft_link *link)
{
	if (!weft_link_is_up(link) || !weft_several_ports())
		return;
	if (jiffies - READ_ONCE(weft_scanned_at) >= WEFT_ADDR_ADV_PERIOD)
		queue_work(weft_wqs[WEFT_WQ_RECONNECT], &weft_addr_adv_work);
	if (link->adv_sent != READ_ONCE(weft_generation))
		weft_addr_adv_send(link);
	if (link->adv_sent)
		weft_addr_adv_apply(link);
}

int weft_on_addresses(struct weft_link *link, const void *body, u32 len)
{
	struct weft_addr_adv *far = link->peer_adv;

	if (link->loopback)
		return -EPROTO;
	if (!weft_link_adds_rails(link))
		return 0;
	/* Without the memory, the link makes do with the rails that it has. */
	far = far ?: kmalloc(sizeof(*far), GFP_KERNEL);
	if (!far)
		return 0;
	far->count = 0;
	for (const struct weft_wire_address *entry = body; (void *)entry < body + len; entry++) {
		struct weft_node_address address = { entry->ip };

		/* The peer must not make us connect to ourselves, or to a multicast address. */
		if (weft_address_is_unicast(&address) && !weft_address_is_local(&address))
			far->addresses[far->count++] = *entry;
	}
	link->peer_adv = far;
	link->unpaired = true;
	weft_link_tick_now(link);
	return 0;
}
