// SPDX-License-Identifier: GPL-2.0
/*
 * A link's life: it waits for its first connection, is up, fails, and is torn down. Even an
 * idle link ends by failing, so there is only one way out.
 */
#include <linux/moduleparam.h>

#include "base/ucount.h"
#include "link/data/queues.h"
#include "link/qos/qos.h"
#include "upkeep.h"

#define WEFT_MAX_TIMEOUT_MS	(24U * 3600 * MSEC_PER_SEC)
#define WEFT_LAST_PACKET_WAIT	(HZ / 4)

static int weft_set_timeout(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, WEFT_MIN_TIMEOUT_MS, WEFT_MAX_TIMEOUT_MS);
}

static const struct kernel_param_ops weft_timeout_ops = {
	.set = weft_set_timeout,
	.get = param_get_uint,
};

static unsigned int peer_timeout_ms = 30000;
module_param_cb(peer_timeout_ms, &weft_timeout_ops, &peer_timeout_ms, 0644);
MODULE_PARM_DESC(peer_timeout_ms, "How long a peer may stay silent, for new links (default 30000)");

static int weft_set_linger(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint(text, param);

	mutex_lock(&weft_links_lock);
	weft_links_tick();
	mutex_unlock(&weft_links_lock);
	return err;
}

static const struct kernel_param_ops weft_linger_ops = {
	.set = weft_set_linger,
	.get = param_get_uint,
};

static unsigned int linger_ms = 10000;
module_param_cb(linger_ms, &weft_linger_ops, &linger_ms, 0644);
MODULE_PARM_DESC(linger_ms, "How long an unused link is kept (default 10000)");

u32 weft_peer_timeout_ms(void)
{
	return READ_ONCE(peer_timeout_ms);
}

static bool weft_link_rx_within(const struct weft_link *link, u32 ms)
{
	return time_before(jiffies, link->last_rx + msecs_to_jiffies(ms));
}

/* Returns whether the peer has been told not to reconnect, and is likely to get that packet. */
static bool weft_link_send_last(struct weft_link *link)
{
	unsigned long slots = link->loopback || link->peer_left ? 0 : weft_conns_usable(link);
	struct weft_conn *conn;

	weft_for_each_conn(conn, link, slots)
		weft_packet_send_empty(conn, WEFT_PACKET_LAST);
	return slots && weft_link_rx_within(link, link->timeout_ms / 2);
}

/* Connects to dead addresses tie up workers for long, so each user has only so many at once. */
bool weft_link_may_connect(struct weft_link *link, kuid_t uid)
{
	struct weft_status status;

	if (weft_link_is_up(link) || uid_valid(link->connect_uid) || !uid_valid(link->uid))
		return true;
	if (weft_ucount_inc(uid, WEFT_UCOUNT_CONNECTS, &status))
		return false;
	link->connect_uid = uid;
	return true;
}

static void weft_link_end_connect(struct weft_link *link)
{
	if (uid_valid(link->connect_uid))
		weft_ucount_dec(link->connect_uid, WEFT_UCOUNT_CONNECTS);
	link->connect_uid = INVALID_UID;
}

/* For a connection's setup_work. The peer calls back, and later reconnects, through the port. */
void weft_link_hold_port(struct weft_link *link)
{
	struct weft_status status;

	if (weft_port_get(&status))
		weft_link_fail_with(link, &status);
	else if (atomic_xchg(&link->holds_port, true))
		weft_port_put();
}

/* Release the link's ucounts, context and port, and drop its first reference. */
void weft_link_release(struct weft_link *link)
{
	weft_link_end_connect(link);
	if (uid_valid(link->uid))
		weft_ucount_dec(link->uid, WEFT_UCOUNT_LINKS);
	if (link->memcg_ctx)
		weft_context_put(link->memcg_ctx);
	if (atomic_read(&link->holds_port))
		weft_port_put();
	weft_link_put(link);
}

/*
 * The order matters. Once the link is off the list, no lookup or connect request finds it.
 * Once it is down, it starts no connection and brings none up. Once its connections have gone,
 * the devices use none of its buffers, and every chunk and MR has ended.
 */
static void weft_link_teardown(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, teardown_work);
	bool loopback = link->loopback;
	unsigned long conns_up;
	bool told;

	mutex_lock(&weft_links_lock);
	list_del(&link->node);
	mutex_unlock(&weft_links_lock);

	weft_link_lock(link);
	weft_link_set_state(link, WEFT_LINK_DOWN);
	weft_link_trace(link, "down");
	weft_handlers->down(link);
	told = weft_link_send_last(link);
	conns_up = link->conns_up;
	weft_link_unlock(link);

	hrtimer_cancel(&link->pause.timer);
	cancel_delayed_work_sync(&link->tick);
	cancel_delayed_work_sync(&link->poll_timeout);
	cancel_work_sync(&link->poll_work);
	/* Let the peer disconnect first. If we did, our last packet might not leave. */
	if (told)
		wait_event_idle_timeout(link->event_wait, READ_ONCE(link->conns_up) != conns_up,
					WEFT_LAST_PACKET_WAIT);
	if (link->loopback)
		weft_loopback_free(link);
	else
		weft_conns_end(link);

	weft_packets_free(link);
	kfree(link->peer_adv);
	weft_link_release(link);
	weft_links_uncount(loopback);
}

void weft_link_drop_endpoint(struct weft_link *link)
{
	link->idle_since = jiffies;
	if (--link->nr_endpoints)
		return;
	/* The link cannot end before the peer has acked all our frames. */
	if (link->primary)
		link->primary->must_request_ack = true;
	/* Nobody wants this connect any more, and the next user should start afresh. */
	if (!weft_link_is_up(link) && READ_ONCE(link->initiator))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* When the peer times out: for its silence, or for the oldest armed watchdog. */
static unsigned long weft_link_due(struct weft_link *link)
{
	unsigned long since = link->last_rx;
	const struct weft_watchdog *oldest;

	oldest = list_first_entry_or_null(&link->watchdogs, struct weft_watchdog, node);
	if (oldest && time_before(oldest->since, since))
		since = oldest->since;
	return since + msecs_to_jiffies(link->timeout_ms);
}

/* A link without endpoints is not worth reconnecting. Unacked frames get one more timeout. */
static bool weft_link_idle_expired(const struct weft_link *link)
{
	unsigned long end = link->idle_since + msecs_to_jiffies(READ_ONCE(linger_ms));

	if (!weft_link_is_up(link) || link->nr_endpoints)
		return false;
	if (link->frames_acked != link->frames_queued)
		return time_after(jiffies, end + msecs_to_jiffies(link->timeout_ms));
	return !link->conns_up || time_after_eq(jiffies, end);
}

static void weft_link_time_out(struct weft_link *link)
{
	link->worth_reconnect = false;
	if (weft_link_is_up(link))
		weft_link_fail(link, WEFT_R_PEER_TIMEOUT, link->timeout_ms);
	else
		weft_link_fail(link, WEFT_R_CONNECT_TIMEOUT, READ_ONCE(link->stage));
}

static void weft_link_tick(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, tick.work);
	long left, delay;

	/* Poll before checking the timeouts: the delay may have been ours. */
	weft_link_poll_work(&link->poll_work);

	weft_link_lock(link);
	left = weft_link_due(link) - jiffies;
	if (left <= 0)
		weft_link_time_out(link);
	else if (weft_link_idle_expired(link))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);

	if (!weft_link_failed(link)) {
		delay = min_t(long, weft_link_period(link), left);
		weft_link_keepalive(link);
		weft_addr_adv_update(link);
		delay = weft_rails_connect(link, delay);
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->tick, delay);
	}
	weft_link_post(link);
	weft_link_unlock(link);
}

/* The link's first connection is ready. */
void weft_link_start(struct weft_link *link)
{
	mutex_lock(&weft_links_lock);
	link->established = true;
	mutex_unlock(&weft_links_lock);

	weft_link_end_connect(link);
	weft_link_set_state(link, WEFT_LINK_UP);
	weft_link_trace(link, "up");
	link->worth_reconnect = true;
	link->stage = WEFT_STAGE_SERVICE;
	link->last_rx = jiffies;
	link->idle_since = jiffies;
}

struct weft_link *weft_link_alloc(const struct weft_node_address *address,
				  struct weft_context *memcg_ctx)
{
	struct weft_link *link = weft_context_zalloc(memcg_ctx, weft_handlers->size);

	if (!link)
		return NULL;
	kref_init(&link->ref);
	link->address = *address;
	link->uid = INVALID_UID;
	link->connect_uid = INVALID_UID;
	link->timeout_ms = weft_peer_timeout_ms();
	link->peer_timeout_ms = link->timeout_ms;
	link->stage = WEFT_STAGE_ADDRESS;
	link->last_rx = jiffies;
	link->urgent_until = jiffies;
	link->mr_size = SZ_1G;
	spin_lock_init(&link->event_lock);
	mutex_init(&link->lock);
	init_waitqueue_head(&link->event_wait);
	INIT_WORK(&link->poll_work, weft_link_poll_work);
	INIT_DELAYED_WORK(&link->poll_timeout, weft_link_poll_timeout);
	INIT_WORK(&link->teardown_work, weft_link_teardown);
	INIT_DELAYED_WORK(&link->tick, weft_link_tick);
	weft_pause_init(&link->pause);
	INIT_LIST_HEAD(&link->pollers);
	INIT_LIST_HEAD(&link->watchdogs);
	INIT_LIST_HEAD(&link->backlog);
	INIT_LIST_HEAD(&link->unacked);
	INIT_LIST_HEAD(&link->spare_packets);
	xa_init_flags(&link->mrs, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&link->to_copy);
	INIT_LIST_HEAD(&link->copied);
	weft_handlers->init(link);
	return link;
}
