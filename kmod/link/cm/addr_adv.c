// SPDX-License-Identifier: GPL-2.0
/*
 * Finding further ways: nodes with several ports tell each other their addresses.
 *
 * Whether an address has an RDMA port behind it changes some time after any
 * event that we could follow. So the node looks now and then, while it has links.
 */
#include <net/ipv6.h>

#include "link/data/data.h"
#include "upkeep.h"

#define WEFT_SURVEY_PERIOD	(2 * HZ)

struct weft_survey {
	u32 count;
	struct weft_wire_address addresses[WEFT_MAX_ADVERTISED];
};

/* Under weft_links_lock. */
static struct weft_survey weft_own;
static u32 weft_edition;
static unsigned long weft_surveyed_at = INITIAL_JIFFIES - WEFT_SURVEY_PERIOD;

static void weft_survey_publish(const struct in6_addr *ips, const u32 *ports, u32 count)
{
	struct weft_wire_address entry = {};
	bool changed = weft_own.count != count;

	for (u32 i = 0; i < count; i++) {
		entry.ip = ips[i];
		entry.port = cpu_to_le32(ports[i]);
		changed |= !!memcmp(&weft_own.addresses[i], &entry, sizeof(entry));
		weft_own.addresses[i] = entry;
	}
	weft_own.count = count;
	if (!changed)
		return;
	WRITE_ONCE(weft_edition, weft_edition + 1);
	weft_links_tick();
}

static void weft_survey_take(struct work_struct *work)
{
	struct in6_addr ips[WEFT_MAX_ADVERTISED];
	u32 ports[WEFT_MAX_ADVERTISED];
	int count = weft_addresses_list("", ips, ports, WEFT_MAX_ADVERTISED);

	mutex_lock(&weft_links_lock);
	WRITE_ONCE(weft_surveyed_at, jiffies);
	if (count >= 0)
		weft_survey_publish(ips, ports, count);
	mutex_unlock(&weft_links_lock);
}

static DECLARE_WORK(weft_survey_work, weft_survey_take);

/* The entries, as bits, on the port that has @ip. */
static u32 weft_survey_port(const struct weft_survey *survey, const struct in6_addr *ip)
{
	const struct weft_wire_address *all = survey->addresses;
	u32 entries = 0;

	for (u32 i = 0; i < survey->count; i++) {
		for (u32 j = 0; ipv6_addr_equal(&all[i].ip, ip) && j < survey->count; j++)
			entries |= all[j].port == all[i].port ? BIT(j) : 0;
	}
	return entries;
}

/* The family that the link was made with is known to work. */
static int weft_pair_merit(const struct weft_link *link, const struct in6_addr *own,
			   const struct in6_addr *far)
{
	int nearness = weft_address_nearness(own, far);

	return nearness + (nearness && weft_address_nearness(&link->address.ip, far) ? 256 : 0);
}

/* Add a way between the nearest two ports that have none. Returns whether there were any. */
static bool weft_survey_pair(struct weft_link *link)
{
	const struct weft_survey *far = link->peer_survey;
	struct weft_node_address source = {}, peer = {};
	u32 own_taken = 0, far_taken = 0;
	int best = 0, merit;

	for (int i = 0; i < WEFT_MAX_WAYS; i++) {
		if (!link->ways[i].used)
			continue;
		own_taken |= weft_survey_port(&weft_own, &link->ways[i].source.ip);
		far_taken |= weft_survey_port(far, &link->ways[i].peer.ip);
	}
	for (u32 i = 0; i < weft_own.count; i++) {
		/* Another driver may not reach the same memory: rxe beside a real NIC, say. */
		if (own_taken & BIT(i) ||
		    le32_to_cpu(weft_own.addresses[i].port) >> 24 != link->driver)
			continue;
		for (u32 j = 0; j < far->count; j++) {
			merit = weft_pair_merit(link, &weft_own.addresses[i].ip,
						&far->addresses[j].ip);
			if (merit <= best || far_taken & BIT(j))
				continue;
			best = merit;
			source.ip = weft_own.addresses[i].ip;
			peer.ip = far->addresses[j].ip;
		}
	}
	return best && weft_way_add(link, &source, &peer);
}

/* Nothing tells which ports a link-local address has taken. */
static bool weft_link_spreads(const struct weft_link *link)
{
	return link->founder && !link->wish[0] && !link->address.scope_id &&
	       link->peer_incarnation != weft_incarnation;
}

/* Not so often that a peer could have us dial, or hold the list's lock, without a pause. */
static void weft_survey_apply(struct weft_link *link)
{
	if (!link->peer_survey || !link->unpaired ||
	    (link->paired_at && jiffies - link->paired_at < WEFT_SURVEY_PERIOD))
		return;
	link->unpaired = false;
	link->paired_at = jiffies;
	weft_ways_prune(link);
	mutex_lock(&weft_links_lock);
	while (weft_survey_pair(link))
		;
	mutex_unlock(&weft_links_lock);
}

static void weft_survey_send(struct weft_link *link)
{
	struct weft_survey own;
	size_t len;

	mutex_lock(&weft_links_lock);
	own = weft_own;
	link->surveyed = weft_edition;
	mutex_unlock(&weft_links_lock);
	len = own.count * sizeof(*own.addresses);
	memcpy(weft_frame_add(link, WEFT_FRAME_ADDRESSES, 0, len), own.addresses, len);
	link->unpaired = true;
}

void weft_survey_keep_up(struct weft_link *link)
{
	if (!weft_link_is_up(link) || !weft_several_ports())
		return;
	if (jiffies - READ_ONCE(weft_surveyed_at) >= WEFT_SURVEY_PERIOD)
		queue_work(weft_wqs[WEFT_WQ_REDIAL], &weft_survey_work);
	if (link->surveyed != READ_ONCE(weft_edition))
		weft_survey_send(link);
	if (link->surveyed)
		weft_survey_apply(link);
}

int weft_on_addresses(struct weft_link *link, const void *body, u32 len)
{
	struct weft_survey *far = link->peer_survey;

	if (link->loop)
		return -EPROTO;
	if (!weft_link_spreads(link))
		return 0;
	/* Without the memory, the link makes do with the rails that it has. */
	far = far ?: kmalloc(sizeof(*far), GFP_KERNEL);
	if (!far)
		return 0;
	far->count = 0;
	for (const struct weft_wire_address *entry = body; (void *)entry < body + len; entry++) {
		struct weft_node_address address = { entry->ip };

		/* The peer is not to have us dial ourselves, or everybody. */
		if (weft_address_is_unicast(&address) && !weft_address_is_local(&address))
			far->addresses[far->count++] = *entry;
	}
	link->peer_survey = far;
	link->unpaired = true;
	weft_link_tick_now(link);
	return 0;
}
