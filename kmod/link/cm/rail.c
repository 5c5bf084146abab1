// SPDX-License-Identifier: GPL-2.0
/*
 * Ways: when to dial which pair of addresses, and what to make of a failure.
 *
 * The founder keeps a rail on each. The other side dials only when no rail
 * answers, and gives the founder a head start.
 */
#include <linux/nospec.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "link/qos/qos.h"
#include "upkeep.h"

#define WEFT_REDIALS		8
#define WEFT_VACANCIES		5
#define WEFT_MAX_STALE		4
#define WEFT_REDIAL_PAUSE	(HZ / 10)
#define WEFT_DIAL_WAIT		(HZ / 4)
#define WEFT_HEAD_START		(HZ / 2)

#define weft_for_each_way(way, link) \
	for (way = (link)->ways; way < (link)->ways + WEFT_MAX_WAYS; way++)

/* Without a @source, routing chooses one. Returns NULL if the link has all that it can. */
struct weft_way *weft_way_add(struct weft_link *link, const struct weft_node_address *source,
			      const struct weft_node_address *peer)
{
	struct weft_way *way;

	weft_for_each_way(way, link) {
		if (way->used)
			continue;
		*way = (struct weft_way){
			.used = true, .peer = *peer, .max_mtu = weft_mtu_cap(), .due = jiffies,
		};
		if (source)
			way->source = *source;
		link->nr_ways++;
		return way;
	}
	return NULL;
}

/* What a way has on it. */
struct weft_census {
	u8 answering;
	u8 silent;
	u8 free_slots;	/* of the whole link */
	u8 connecting;
	u8 stale;	/* of those: resuming, and long without an answer to the first lane */
};

static struct weft_census weft_way_census(const struct weft_link *link, const struct weft_way *way)
{
	unsigned long limit = jiffies - 2 * weft_link_patience(link);
	struct weft_census census = {};
	const struct weft_rail *rail;

	for (int i = 0; i < WEFT_MAX_RAILS; i++) {
		/* Pairs with the release in weft_rail_create(). */
		rail = smp_load_acquire(&link->rails[i]);
		census.free_slots += !rail;
		if (!rail || rail->way != way)
			continue;
		census.answering += weft_rail_is_up(rail) && !rail->silent;
		census.silent += weft_rail_is_up(rail) && rail->silent;
		census.connecting += !rail->was_up;
		census.stale += !rail->was_up && weft_link_is_up(link) && !READ_ONCE(rail->greeting.lane) &&
				time_before(rail->since, limit);
	}
	return census;
}

/* iWARP cannot give up a connect, and TCP repeats it ever more rarely. So another joins it. */
static bool weft_way_vacant(const struct weft_link *link, const struct weft_way *way)
{
	struct weft_census census = weft_way_census(link, way);

	if (census.answering || census.connecting != census.stale)
		return false;
	/* Each way must still find a slot. */
	return !census.stale ||
	       (census.stale < WEFT_MAX_STALE && census.free_slots > 2 * link->nr_ways);
}

/* Forget the guesses that have come to nothing. */
void weft_ways_prune(struct weft_link *link)
{
	struct weft_way *way;

	weft_for_each_way(way, link) {
		if (way->used && !way->proven && !weft_way_census(link, way).connecting) {
			way->used = false;
			link->nr_ways--;
		}
	}
}

static struct weft_way *weft_way_find(struct weft_link *link,
				      const struct weft_node_address *source,
				      const struct weft_node_address *peer)
{
	struct weft_way *way;

	weft_for_each_way(way, link) {
		if (!way->used || !ipv6_addr_equal(&way->peer.ip, &peer->ip))
			continue;
		/* Or it is the first, which the link would have dialled itself. */
		if (ipv6_addr_equal(&way->source.ip, &source->ip) || !weft_link_is_up(link))
			return way;
	}
	return weft_way_add(link, source, peer);
}

/* The rail is connected. Returns false if there is no room for its way. */
bool weft_way_prove(struct weft_rail *rail)
{
	const struct rdma_addr *ends = &rail->lanes[WEFT_CTRL_QP].id->route.addr;
	struct weft_node_address source, peer;
	struct weft_way *way;

	source = weft_address_from(&ends->src_addr, ends->dev_addr.bound_dev_if);
	peer = weft_address_from(&ends->dst_addr, ends->dev_addr.bound_dev_if);
	way = rail->way ?: weft_way_find(rail->link, &source, &peer);
	if (!way)
		return false;
	if (!weft_link_is_up(rail->link)) {
		way->source = source;
		way->failures = 0;
	}
	strscpy_pad(way->device, weft_device_name(rail->device), sizeof(way->device));
	way->proven = true;
	way->vacancies = 0;
	way->max_mtu = weft_mtu_cap();
	rail->way = way;
	return true;
}

static void weft_way_count_failure(struct weft_way *way)
{
	way->failures = min(way->failures + 1, WEFT_REDIALS);
}

static unsigned long weft_way_pause(const struct weft_link *link, const struct weft_way *way)
{
	if (!weft_link_is_up(link))
		return WEFT_REDIAL_PAUSE;
	if (!way->failures)
		return 0;
	return min(WEFT_REDIAL_PAUSE << (way->failures - 1), way->proven ? HZ : 30 * HZ);
}

/* Its rail has fallen silent, or gone down. One that dies of its first work is a failed dial. */
void weft_way_lose(struct weft_rail *rail)
{
	const struct weft_link *link = rail->link;
	struct weft_way *way = rail->way;

	if (rail->useful || time_after(jiffies, rail->since + weft_link_patience(link)))
		way->failures = 0;
	else
		weft_way_count_failure(way);
	way->faults += !weft_rail_is_up(rail);
	way->due = jiffies + weft_way_pause(link, way) + (link->founder ? 0 : WEFT_HEAD_START);
}

/* InfiniBand and siw say so. iWARP hardware reports a reset, which may also be a passing one. */
static bool weft_nobody_there(const struct weft_way *way, int code)
{
	return code == IB_CM_REJ_INVALID_SERVICE_ID || code == -ECONNREFUSED ||
	       (code == -ECONNRESET && way->failures == WEFT_REDIALS);
}

static u8 weft_rail_refusal(const struct weft_rail *rail)
{
	const struct weft_attempt *attempt = &rail->attempt;

	if (attempt->reached != RDMA_CM_EVENT_REJECTED ||
	    le32_to_cpu(attempt->reply.magic) != WEFT_GREETING_MAGIC)
		return 0;
	return attempt->reply.refusal;
}

/* A link's first rail has failed. So does the link, unless another attempt may do better. */
static void weft_founding_judge(struct weft_rail *rail, u8 refusal)
{
	const struct weft_attempt *attempt = &rail->attempt;
	bool rejected = attempt->reached == RDMA_CM_EVENT_REJECTED;
	struct weft_link *link = rail->link;
	struct weft_status status;

	if (refusal == WEFT_REFUSE_CROSSED || refusal == WEFT_REFUSE_BUSY)
		return;
	/* The neighbour may yet answer. The link's own timeout ends this. */
	if (attempt->reached == RDMA_CM_EVENT_ADDR_ERROR && attempt->code == -ETIMEDOUT)
		return;
	if (rail->fault == WEFT_R_DEVICE) {
		weft_fail_errno(&status, rail->error);
		weft_link_fail_with(link, &status);
	} else if (rail->fault == WEFT_R_DEVICE_REMOVED) {
		weft_link_fail(link, WEFT_R_DEVICE_REMOVED, 0);
	} else if (!rail->dialled) {
		weft_link_fail(link, WEFT_R_UNREACHABLE, WEFT_STAGE_HANDSHAKE);
	} else if (rail->error == -EPROTO) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
	} else if (refusal == WEFT_REFUSE_VERSION) {
		weft_link_fail(link, WEFT_R_PEER_VERSION, le16_to_cpu(attempt->reply.version));
	} else if (rail->error == -ECONNREFUSED ||
		   (rejected && !refusal && weft_nobody_there(rail->way, attempt->code))) {
		weft_link_fail(link, WEFT_R_NO_LISTENER, weft_port);
	} else if (rail->stage != WEFT_STAGE_HANDSHAKE ||
		   attempt->reached == RDMA_CM_EVENT_UNREACHABLE ||
		   ++rail->way->failures > WEFT_REDIALS) {
		/* A stale connection, or a listener that closed as we came, is gone next time. */
		weft_link_fail(link, WEFT_R_UNREACHABLE, rail->stage);
	}
}

/*
 * A peer that has the link listens, so an empty port says that it has not. But
 * it is briefly so on a device just added, and on iWARP while there is none.
 */
static void weft_resuming_judge(struct weft_rail *rail, u8 refusal)
{
	const struct weft_attempt *attempt = &rail->attempt;
	struct weft_link *link = rail->link;
	struct weft_way *way = rail->way;
	bool vacant = attempt->reached == RDMA_CM_EVENT_REJECTED &&
		      attempt->code == IB_CM_REJ_INVALID_SERVICE_ID;
	bool stranger = (refusal == WEFT_REFUSE_UNKNOWN || refusal == WEFT_REFUSE_VERSION) &&
			le64_to_cpu(attempt->reply.incarnation) != link->peer_incarnation;

	weft_way_count_failure(way);
	way->vacancies = vacant ? min(way->vacancies + 1, WEFT_VACANCIES) : 0;
	if (way == link->ways && stranger)
		weft_link_lose_address(link);
	/* Otherwise the address may just be some other node's. */
	if (!way->proven || weft_rails_answering(link))
		return;
	if (stranger)
		weft_link_fail(link, WEFT_R_PEER_RESTARTED, 0);
	else if (refusal == WEFT_REFUSE_UNKNOWN || way->vacancies == WEFT_VACANCIES)
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* The rail is closed, and was never up. */
void weft_way_judge(struct weft_rail *rail)
{
	u8 refusal = rail->dialled ? weft_rail_refusal(rail) : 0;
	struct weft_link *link = rail->link;
	struct weft_way *way = rail->way;
	bool founder;

	mutex_lock(&weft_links_lock);
	founder = link->founder;
	link->dialling = founder && !link->established;
	mutex_unlock(&weft_links_lock);

	/* A call that has yielded to the peer's says nothing. Nor does the peer's own failure. */
	if (rail->greeting.resume ? !rail->dialled : rail->dialled != founder)
		return;
	link->worth_redial |= !rail->dialled;
	if (rail->greeting.resume)
		weft_resuming_judge(rail, refusal);
	else
		weft_founding_judge(rail, refusal);
	if (!rail->dialled)
		return;

	way->due = jiffies + weft_way_pause(link, way);
	if (refusal == WEFT_REFUSE_MTU && le16_to_cpu(rail->attempt.reply.mtu) < way->max_mtu) {
		way->max_mtu = le16_to_cpu(rail->attempt.reply.mtu);
		way->due = jiffies;
	}
	weft_link_tick_now(link);
}

static void weft_way_dial(struct weft_link *link, struct weft_way *way)
{
	struct weft_greeting greeting;

	mutex_lock(&weft_links_lock);
	if (link->established || link->founder) {
		weft_greeting_call(&greeting, link);
		weft_rail_create(link, &greeting, way);
	}
	mutex_unlock(&weft_links_lock);
}

/* Dial those that are due. Returns when to look again: after @delay at the latest. */
unsigned long weft_ways_dial(struct weft_link *link, unsigned long delay)
{
	struct weft_way *way;
	long left;

	if (!READ_ONCE(link->founder) && weft_rails_answering(link))
		return delay;
	weft_for_each_way(way, link) {
		if (!way->used || !weft_way_vacant(link, way))
			continue;
		if (time_after_eq(jiffies, way->due) && !weft_link_may_dial(link, link->uid))
			way->due = jiffies + WEFT_DIAL_WAIT;
		left = way->due - jiffies;
		if (left > 0)
			delay = min_t(unsigned long, delay, left);
		else
			weft_way_dial(link, way);
	}
	return delay;
}

/* Returns whether there is such a way. */
bool weft_way_stats(const struct weft_link *link, struct weft_stats_arg *info, bool next)
{
	u64 number = info->rail + (u64)next;
	const struct weft_rail *rail;
	const struct weft_way *way;
	struct weft_census census;

	while (next && number <= WEFT_MAX_WAYS && !link->ways[number - 1].used)
		number++;
	if (!number || number > WEFT_MAX_WAYS)
		return false;
	way = &link->ways[array_index_nospec(number - 1, WEFT_MAX_WAYS)];
	if (!way->used)
		return false;

	census = weft_way_census(link, way);
	info->rail = number;
	memcpy(info->peer.ip, &way->peer.ip, sizeof(info->peer.ip));
	info->peer.scope_id = way->peer.scope_id;
	memcpy(info->device, way->device, sizeof(info->device));
	info->rail_stats = (struct weft_rail_stats){
		.state		= census.answering ? WEFT_RAIL_UP :
				  census.silent ? WEFT_RAIL_SILENT : WEFT_RAIL_DOWN,
		.utilization	= weft_gauge_utilization(&way->gauge),
		.bandwidth	= way->gauge.bandwidth,
		.delay		= way->gauge.delay,
		.bytes		= way->bytes,
		.faults		= way->faults,
	};
	memcpy(info->rail_stats.source, &way->source.ip, sizeof(info->rail_stats.source));
	weft_for_each_rail(rail, link, link->rails_up) {
		struct weft_pace pace = weft_pace(rail);

		if (rail->way == way)
			info->rail_stats.window = min(pace.window, pace.gate);
	}
	return true;
}
