// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's life: it connects, is up, fails, is closed, and is released.
 *
 * A closed connection can reach none of our memory. But a write that it had posted may still
 * reach the peer's memory, until the peer has closed its end too. Each side sends DROPPED when
 * it has closed, and those writes are reported as lost only when the peer's DROPPED has come.
 */
#include "handshake.h"
#include "link/data/queues.h"
#include "link/qos/qos.h"
#include "upkeep.h"

/* Completions that these polls leave in the CQ are lost with the connection. */
#define WEFT_LAST_POLLS	4

static void weft_conn_release(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;

	weft_chunks_confirm(conn, false);
	weft_watchdog_disarm(&conn->watchdog);

	mutex_lock(&weft_links_lock);
	WRITE_ONCE(link->conns[conn->slot], NULL);
	mutex_unlock(&weft_links_lock);
	kfree_sensitive(conn);
	wake_up(&link->event_wait);
}

static void weft_send_dropped(struct weft_link *link, u32 id, bool want_reply)
{
	struct weft_wire_pair *pair = weft_frame_add(link, WEFT_FRAME_DROPPED, 0, sizeof(*pair));

	*pair = (struct weft_wire_pair){ cpu_to_le32(id), cpu_to_le32(want_reply) };
}

int weft_on_dropped(struct weft_link *link, const struct weft_wire_pair *dropped)
{
	struct weft_conn *conn;

	if (link->loopback)
		return -EPROTO;
	conn = weft_conn_find(link, le32_to_cpu(dropped->first));
	if (conn && conn->state == WEFT_CONN_CLOSED) {
		weft_conn_release(conn);
	} else if (conn) {
		conn->dropped = true;
		weft_conn_fail(conn, WEFT_R_DISCONNECTED);
	} else if (dropped->second) {
		weft_send_dropped(link, le32_to_cpu(dropped->first), false);
	}
	return 0;
}

/* Nobody posts on the connection or polls it after this. */
static void weft_conn_stop(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;

	weft_conn_trace(conn, "down");
	/* Completions from before the fault count: one may be the peer's last packet. */
	for (int i = 0; conn->was_up && i < WEFT_LAST_POLLS && weft_link_usable(link); i++)
		weft_conn_poll(conn);
	weft_conn_set_state(conn, WEFT_CONN_STOPPED);
	if (conn->was_up) {
		WRITE_ONCE(link->conns_up, link->conns_up & ~BIT(conn->slot));
		wake_up(&link->event_wait);
		weft_arbiter_leave(conn);
		weft_rail_conn_lost(conn);
		weft_link_tick_now(link);
	}
	weft_handlers->conn(conn);
}

/* The QPs are gone. Finish what was in flight, and release the device. */
static void weft_conn_close(struct weft_conn *conn)
{
	struct weft_device *device = conn->device;

	weft_conn_set_state(conn, WEFT_CONN_CLOSED);
	if (!device)
		return;
	weft_qps_flush(conn);
	weft_mrs_free(conn);
	weft_packets_requeue(conn);
	weft_receives_free(conn);
	if (conn->pd)
		ib_dealloc_pd(conn->pd);

	mutex_lock(&weft_links_lock);
	conn->device = NULL;
	mutex_unlock(&weft_links_lock);
	weft_device_put(device);
}

static void weft_conn_notify_closed(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;

	if (!conn->was_up)
		weft_rail_conn_failed(conn);
	if (conn->was_up || conn->dropped)
		weft_send_dropped(link, conn->id, !conn->dropped);
	if (conn->was_up && !conn->dropped && link->state != WEFT_LINK_DOWN)
		weft_watchdog_arm(link, &conn->watchdog);
	else
		weft_conn_release(conn);
}

static void weft_conn_teardown(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn, teardown_work);
	struct weft_link *link = weft_link_get(conn->link);
	struct rdma_cm_id *req_id;

	/* Under this lock the creator has finished, and no request goes to a failed connection. */
	mutex_lock(&weft_links_lock);
	req_id = conn->conn_req.id;
	conn->conn_req.id = NULL;
	mutex_unlock(&weft_links_lock);
	cancel_work_sync(&conn->setup_work);

	weft_link_lock(link);
	weft_conn_stop(conn);
	weft_link_post(link);
	weft_link_unlock(link);

	if (req_id)
		rdma_destroy_id(req_id);
	weft_qps_close(conn);

	weft_link_lock(link);
	weft_conn_close(conn);
	weft_conn_notify_closed(conn);
	weft_link_post(link);
	weft_link_unlock(link);
	weft_link_put(link);
}

struct weft_conn *weft_conn_alloc(struct weft_link *link)
{
	struct weft_conn *conn = weft_context_zalloc(link->memcg_ctx, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->link = link;
	INIT_WORK(&conn->setup_work, weft_conn_setup);
	INIT_WORK(&conn->teardown_work, weft_conn_teardown);
	weft_watchdog_init(&conn->watchdog);
	INIT_LIST_HEAD(&conn->client.node);
	INIT_LIST_HEAD(&conn->unconfirmed);
	INIT_LIST_HEAD(&conn->rndv_mrs);
	INIT_LIST_HEAD(&conn->retired_mrs);
	INIT_LIST_HEAD(&conn->spare_mrs);
	for (int i = 0; i < WEFT_MAX_QPS; i++) {
		INIT_LIST_HEAD(&conn->qps[i].sq);
		weft_watchdog_init(&conn->qps[i].watchdog);
	}
	return conn;
}

/* First connections to dead addresses, or from stalled nodes, must not hold up a reconnect. */
static const u8 weft_setup_queues[2][2] = {
	{ WEFT_WQ_CONNECT, WEFT_WQ_ACCEPT },
	{ WEFT_WQ_RECONNECT, WEFT_WQ_REACCEPT },
};

/*
 * Create a connection that connects on @rail, or that accepts if @rail is NULL. The connection
 * lasts at least while weft_links_lock is held.
 */
struct weft_conn *weft_conn_create(struct weft_link *link, const struct weft_cm_data *cm_data,
				   struct weft_rail *rail)
{
	struct weft_conn *conn;
	u8 slot = 0;

	lockdep_assert_held(&weft_links_lock);

	while (slot < WEFT_MAX_CONNS && link->conns[slot])
		slot++;
	conn = slot < WEFT_MAX_CONNS ? weft_conn_alloc(link) : NULL;
	if (!conn)
		return NULL;
	conn->slot = slot;
	conn->since = jiffies;
	conn->rail = rail;
	conn->active = rail;
	conn->max_mtu = rail ? rail->max_mtu : 0;
	conn->cm_data = *cm_data;
	conn->id = le32_to_cpu(cm_data->conn);
	conn->nr_qps = cm_data->qps;

	weft_conn_trace(conn, rail ? "dialling" : "answering");
	/* For readers that hold only the link's lock. */
	smp_store_release(&link->conns[slot], conn);
	queue_work(weft_wqs[weft_setup_queues[cm_data->resume][!rail]], &conn->setup_work);
	return conn;
}

static void weft_conn_bring_up(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;

	if (!weft_link_is_up(link)) {
		link->driver = conn->device->ib->ops.driver_id;
		weft_link_start(link);
	}
	link->peer_timeout_ms = clamp(conn->peer_timeout_ms, WEFT_MIN_TIMEOUT_MS, link->timeout_ms);
	link->mr_size = min_t(u32, link->mr_size, conn->device->mr_pages << PAGE_SHIFT);
	link->primary = link->primary ?: conn;
	WRITE_ONCE(link->conns_up, link->conns_up | BIT(conn->slot));

	weft_conn_set_state(conn, WEFT_CONN_UP);
	conn->since = jiffies;
	conn->last_rx = jiffies;
	/* The passive side waits for the active side's first packet. */
	conn->must_request_ack = conn->active;
	weft_conn_trace(conn, "up");
	weft_handlers->conn(conn);
	weft_link_tick_now(link);
}

/* The handshake is over: put the queues under the link's lock. Returns false if too late. */
bool weft_conn_start(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;
	bool started;

	weft_link_lock(link);
	started = !weft_link_failed(link) && !weft_conn_failed(conn) && weft_rail_bind_conn(conn);
	if (started)
		weft_conn_bring_up(conn);
	weft_link_post(link);
	weft_link_unlock(link);

	weft_link_poll_work(&link->poll_work);
	return started;
}

/* Call @act for each connection on @port, or on any port if that is zero. Takes weft_links_lock. */
void weft_conns_on_device(const struct weft_device *device, u32 port,
			  void (*act)(struct weft_conn *conn))
{
	struct weft_link *link;
	struct weft_conn *conn;

	mutex_lock(&weft_links_lock);
	list_for_each_entry(link, &weft_links, node) {
		for (int i = 0; !link->loopback && i < WEFT_MAX_CONNS; i++) {
			conn = link->conns[i];
			if (conn && conn->device == device && (!port || conn->port == port))
				act(conn);
		}
	}
	mutex_unlock(&weft_links_lock);
}

static bool weft_conns_gone(const struct weft_link *link)
{
	for (int i = 0; i < WEFT_MAX_CONNS; i++) {
		if (READ_ONCE(link->conns[i]))
			return false;
	}
	return true;
}

/* End every connection. The link is down, so no DROPPED will come. Takes the link's lock. */
void weft_conns_end(struct weft_link *link)
{
	struct weft_conn *conn;

	weft_link_lock(link);
	for (int i = 0; i < WEFT_MAX_CONNS; i++) {
		conn = link->conns[i];
		if (conn && conn->state == WEFT_CONN_CLOSED)
			weft_conn_release(conn);
		else if (conn)
			weft_conn_fail(conn, WEFT_R_DISCONNECTED);
	}
	weft_link_unlock(link);
	wait_event_idle(link->event_wait, weft_conns_gone(link));
}
