// SPDX-License-Identifier: GPL-2.0
/*
 * Rails: when to connect which pair of addresses, and what to do when that fails.
 *
 * The initiator keeps a connection on each rail. The other side connects only when no
 * connection is responsive, and gives the initiator a head start.
 */
#include <linux/nospec.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "handshake.h"
#include "link/qos/qos.h"
#include "upkeep.h"

#define WEFT_RECONNECTS		8
#define WEFT_MAX_NO_LISTENER	5
#define WEFT_MAX_STALE		4
#define WEFT_RECONNECT_DELAY	(HZ / 10)
#define WEFT_CONNECT_WAIT	(HZ / 4)
#define WEFT_HEAD_START		(HZ / 2)

#define weft_for_each_rail(rail, link) \
	for (rail = (link)->rails; rail < (link)->rails + WEFT_MAX_RAILS; rail++)

/* Without a @source, routing chooses one. Returns NULL if the link has WEFT_MAX_RAILS. */
struct weft_rail *weft_rail_add(struct weft_link *link, const struct weft_node_address *source,
				const struct weft_node_address *peer)
{
	struct weft_rail *rail;

	weft_for_each_rail(rail, link) {
		if (rail->used)
			continue;
		*rail = (struct weft_rail){
			.used = true, .peer = *peer, .max_mtu = weft_mtu_cap(), .due = jiffies,
		};
		if (source)
			rail->source = *source;
		link->nr_rails++;
		return rail;
	}
	return NULL;
}

/* A rail's connections, counted by state. */
struct weft_rail_counts {
	u8 responsive;
	u8 silent;
	u8 free_slots;	/* of the whole link */
	u8 connecting;
	u8 stale;	/* of @connecting: reconnects whose control QP is long unanswered */
};

static struct weft_rail_counts weft_rail_count_conns(const struct weft_link *link,
						     const struct weft_rail *rail)
{
	unsigned long limit = jiffies - 2 * weft_link_reply_timeout(link);
	struct weft_rail_counts counts = {};
	const struct weft_conn *conn;

	for (int i = 0; i < WEFT_MAX_CONNS; i++) {
		/* Pairs with the release in weft_conn_create(). */
		conn = smp_load_acquire(&link->conns[i]);
		counts.free_slots += !conn;
		if (!conn || conn->rail != rail)
			continue;
		counts.responsive += weft_conn_is_up(conn) && !conn->silent;
		counts.silent += weft_conn_is_up(conn) && conn->silent;
		counts.connecting += !conn->was_up;
		counts.stale += !conn->was_up && weft_link_is_up(link) &&
				!READ_ONCE(conn->cm_data.qp) && time_before(conn->since, limit);
	}
	return counts;
}

/*
 * iWARP cannot abort a connect, and TCP retries ever more rarely. So a stale connect gets
 * another beside it.
 */
static bool weft_rail_needs_conn(const struct weft_link *link, const struct weft_rail *rail)
{
	struct weft_rail_counts counts = weft_rail_count_conns(link, rail);

	if (counts.responsive || counts.connecting != counts.stale)
		return false;
	/* Leave enough slots for every rail. */
	return !counts.stale ||
	       (counts.stale < WEFT_MAX_STALE && counts.free_slots > 2 * link->nr_rails);
}

/* Remove the rails that have never connected and are not connecting now. */
void weft_rails_prune(struct weft_link *link)
{
	struct weft_rail *rail;

	weft_for_each_rail(rail, link) {
		if (rail->used && !rail->was_connected &&
		    !weft_rail_count_conns(link, rail).connecting) {
			rail->used = false;
			link->nr_rails--;
		}
	}
}

static struct weft_rail *weft_rail_find(struct weft_link *link,
					const struct weft_node_address *source,
					const struct weft_node_address *peer)
{
	struct weft_rail *rail;

	weft_for_each_rail(rail, link) {
		if (!rail->used || !ipv6_addr_equal(&rail->peer.ip, &peer->ip))
			continue;
		/* Before the link is up this is its first rail, whose source is not known yet. */
		if (ipv6_addr_equal(&rail->source.ip, &source->ip) || !weft_link_is_up(link))
			return rail;
	}
	return weft_rail_add(link, source, peer);
}

/* The handshake has succeeded. Returns false if the link has no room for the connection's rail. */
bool weft_rail_bind_conn(struct weft_conn *conn)
{
	const struct rdma_addr *ends = &conn->qps[WEFT_CTRL_QP].id->route.addr;
	struct weft_node_address source, peer;
	struct weft_rail *rail;

	source = weft_address_from(&ends->src_addr, ends->dev_addr.bound_dev_if);
	peer = weft_address_from(&ends->dst_addr, ends->dev_addr.bound_dev_if);
	rail = conn->rail ?: weft_rail_find(conn->link, &source, &peer);
	if (!rail)
		return false;
	if (!weft_link_is_up(conn->link)) {
		rail->source = source;
		rail->failures = 0;
	}
	strscpy_pad(rail->device, weft_device_name(conn->device), sizeof(rail->device));
	rail->was_connected = true;
	rail->no_listener_count = 0;
	rail->max_mtu = weft_mtu_cap();
	conn->rail = rail;
	return true;
}

static void weft_rail_count_failure(struct weft_rail *rail)
{
	rail->failures = min(rail->failures + 1, WEFT_RECONNECTS);
}

static unsigned long weft_rail_backoff(const struct weft_link *link, const struct weft_rail *rail)
{
	if (!weft_link_is_up(link))
		return WEFT_RECONNECT_DELAY;
	if (!rail->failures)
		return 0;
	return min(WEFT_RECONNECT_DELAY << (rail->failures - 1),
		   rail->was_connected ? HZ : 30 * HZ);
}

/*
 * The connection has fallen silent, or gone down. If it died young and delivered nothing, that
 * counts as a failed connect.
 */
void weft_rail_conn_lost(struct weft_conn *conn)
{
	const struct weft_link *link = conn->link;
	struct weft_rail *rail = conn->rail;

	if (conn->useful || time_after(jiffies, conn->since + weft_link_reply_timeout(link)))
		rail->failures = 0;
	else
		weft_rail_count_failure(rail);
	rail->faults += !weft_conn_is_up(conn);
	rail->due = jiffies + weft_rail_backoff(link, rail) +
		    (link->initiator ? 0 : WEFT_HEAD_START);
}

/*
 * Whether a reject means that nobody listens. InfiniBand and siw say so. iWARP hardware
 * reports a reset, which may also be transient.
 */
static bool weft_no_listener(const struct weft_rail *rail, int code)
{
	return code == IB_CM_REJ_INVALID_SERVICE_ID || code == -ECONNREFUSED ||
	       (code == -ECONNRESET && rail->failures == WEFT_RECONNECTS);
}

static u8 weft_conn_refusal(const struct weft_conn *conn)
{
	const struct weft_cm_result *result = &conn->result;

	if (result->reached != RDMA_CM_EVENT_REJECTED ||
	    le32_to_cpu(result->reply.magic) != WEFT_CM_DATA_MAGIC)
		return 0;
	return result->reply.refusal;
}

/* A link's first connection has failed. So does the link, unless another attempt may succeed. */
static void weft_initial_connect_failed(struct weft_conn *conn, u8 refusal)
{
	const struct weft_cm_result *result = &conn->result;
	bool rejected = result->reached == RDMA_CM_EVENT_REJECTED;
	struct weft_link *link = conn->link;
	struct weft_status status;

	if (refusal == WEFT_REFUSE_CROSSED || refusal == WEFT_REFUSE_BUSY)
		return;
	/* The neighbour may yet reply to ARP. The link's own timeout ends the retries. */
	if (result->reached == RDMA_CM_EVENT_ADDR_ERROR && result->code == -ETIMEDOUT)
		return;
	if (conn->fault == WEFT_R_DEVICE) {
		weft_fail_errno(&status, conn->error);
		weft_link_fail_with(link, &status);
	} else if (conn->fault == WEFT_R_DEVICE_REMOVED) {
		weft_link_fail(link, WEFT_R_DEVICE_REMOVED, 0);
	} else if (!conn->active) {
		weft_link_fail(link, WEFT_R_UNREACHABLE, WEFT_STAGE_HANDSHAKE);
	} else if (conn->error == -EPROTO) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
	} else if (refusal == WEFT_REFUSE_VERSION) {
		weft_link_fail(link, WEFT_R_PEER_VERSION, le16_to_cpu(result->reply.version));
	} else if (conn->error == -ECONNREFUSED ||
		   (rejected && !refusal && weft_no_listener(conn->rail, result->code))) {
		weft_link_fail(link, WEFT_R_NO_LISTENER, weft_port);
	} else if (conn->stage != WEFT_STAGE_HANDSHAKE ||
		   result->reached == RDMA_CM_EVENT_UNREACHABLE ||
		   ++conn->rail->failures > WEFT_RECONNECTS) {
		/* Retry until then: a stale connection or a closing listener is soon gone. */
		weft_link_fail(link, WEFT_R_UNREACHABLE, conn->stage);
	}
}

/*
 * A peer that still has the link listens, so a missing listener means that it has lost the
 * link. But the listener is also missing briefly on a device just added, and on iWARP while
 * there is no device. So several connects in a row must find no listener.
 */
static void weft_reconnect_failed(struct weft_conn *conn, u8 refusal)
{
	const struct weft_cm_result *result = &conn->result;
	struct weft_link *link = conn->link;
	struct weft_rail *rail = conn->rail;
	bool no_listener = result->reached == RDMA_CM_EVENT_REJECTED &&
			   result->code == IB_CM_REJ_INVALID_SERVICE_ID;
	bool other_node = (refusal == WEFT_REFUSE_UNKNOWN || refusal == WEFT_REFUSE_VERSION) &&
			  le64_to_cpu(result->reply.incarnation) != link->peer_incarnation;

	weft_rail_count_failure(rail);
	rail->no_listener_count = no_listener ?
				  min(rail->no_listener_count + 1, WEFT_MAX_NO_LISTENER) : 0;
	if (rail == link->rails && other_node)
		weft_link_lose_address(link);
	/* A rail that never connected may just lead to some other node. */
	if (!rail->was_connected || weft_conns_responsive(link))
		return;
	if (other_node)
		weft_link_fail(link, WEFT_R_PEER_RESTARTED, 0);
	else if (refusal == WEFT_REFUSE_UNKNOWN || rail->no_listener_count == WEFT_MAX_NO_LISTENER)
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* The connection is closed, and was never up. */
void weft_rail_conn_failed(struct weft_conn *conn)
{
	u8 refusal = conn->active ? weft_conn_refusal(conn) : 0;
	struct weft_link *link = conn->link;
	struct weft_rail *rail = conn->rail;
	bool initiator;

	mutex_lock(&weft_links_lock);
	initiator = link->initiator;
	link->connecting = initiator && !link->established;
	mutex_unlock(&weft_links_lock);

	/* Ignore a connect that has yielded to the peer's, and a reconnect that the peer made. */
	if (conn->cm_data.resume ? !conn->active : conn->active != initiator)
		return;
	link->worth_reconnect |= !conn->active;
	if (conn->cm_data.resume)
		weft_reconnect_failed(conn, refusal);
	else
		weft_initial_connect_failed(conn, refusal);
	if (!conn->active)
		return;

	rail->due = jiffies + weft_rail_backoff(link, rail);
	if (refusal == WEFT_REFUSE_MTU && le16_to_cpu(conn->result.reply.mtu) < rail->max_mtu) {
		rail->max_mtu = le16_to_cpu(conn->result.reply.mtu);
		rail->due = jiffies;
	}
	weft_link_tick_now(link);
}

static void weft_rail_connect(struct weft_link *link, struct weft_rail *rail)
{
	struct weft_cm_data cm_data;

	mutex_lock(&weft_links_lock);
	if (link->established || link->initiator) {
		weft_cm_data_init_connect(&cm_data, link);
		weft_conn_create(link, &cm_data, rail);
	}
	mutex_unlock(&weft_links_lock);
}

/* Connect the rails that are due. Returns when to look again: after @delay at the latest. */
unsigned long weft_rails_connect(struct weft_link *link, unsigned long delay)
{
	struct weft_rail *rail;
	long left;

	if (!READ_ONCE(link->initiator) && weft_conns_responsive(link))
		return delay;
	weft_for_each_rail(rail, link) {
		if (!rail->used || !weft_rail_needs_conn(link, rail))
			continue;
		if (time_after_eq(jiffies, rail->due) && !weft_link_may_connect(link, link->uid))
			rail->due = jiffies + WEFT_CONNECT_WAIT;
		left = rail->due - jiffies;
		if (left > 0)
			delay = min_t(unsigned long, delay, left);
		else
			weft_rail_connect(link, rail);
	}
	return delay;
}

/* Returns whether there is such a rail. */
bool weft_rail_describe(const struct weft_link *link, struct weft_stats_arg *info, bool next)
{
	u64 number = info->rail + (u64)next;
	const struct weft_conn *conn;
	const struct weft_rail *rail;
	struct weft_rail_counts counts;

	while (next && number <= WEFT_MAX_RAILS && !link->rails[number - 1].used)
		number++;
	if (!number || number > WEFT_MAX_RAILS)
		return false;
	rail = &link->rails[array_index_nospec(number - 1, WEFT_MAX_RAILS)];
	if (!rail->used)
		return false;

	counts = weft_rail_count_conns(link, rail);
	info->rail = number;
	memcpy(info->peer.ip, &rail->peer.ip, sizeof(info->peer.ip));
	info->peer.scope_id = rail->peer.scope_id;
	memcpy(info->device, rail->device, sizeof(info->device));
	info->rail_stats = (struct weft_rail_stats){
		.state		= counts.responsive ? WEFT_RAIL_UP :
				  counts.silent ? WEFT_RAIL_SILENT : WEFT_RAIL_DOWN,
		.utilization	= weft_rate_est_utilization(&rail->est),
		.bandwidth	= rail->est.bandwidth,
		.delay		= rail->est.delay,
		.bytes		= rail->bytes,
		.faults		= rail->faults,
	};
	memcpy(info->rail_stats.source, &rail->source.ip, sizeof(info->rail_stats.source));
	weft_for_each_conn(conn, link, link->conns_up) {
		struct weft_pacing pacing = weft_pacing(conn);

		if (conn->rail == rail)
			info->rail_stats.window = min(pacing.window, pacing.arbiter);
	}
	return true;
}
