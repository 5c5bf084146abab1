// SPDX-License-Identifier: GPL-2.0
/*
 * A rail's life: it is connected, is up, fails, is closed, and is released.
 *
 * Closed, it can reach none of our memory. But a write that it had posted may
 * still reach the peer's, until the peer has closed its end too. Each side says
 * when it has, with DROPPED, and only then are those writes given back as lost.
 */
#include "handshake.h"
#include "link/data/queues.h"
#include "link/qos/qos.h"
#include "upkeep.h"

/* What they leave in the queue is as good as lost with the rail. */
#define WEFT_LAST_POLLS	4

static void weft_rail_release(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;

	weft_pieces_confirm(rail, false);
	weft_promise_kept(&rail->promise);

	mutex_lock(&weft_links_lock);
	WRITE_ONCE(link->rails[rail->slot], NULL);
	mutex_unlock(&weft_links_lock);
	kfree_sensitive(rail);
	wake_up(&link->event_wait);
}

static void weft_send_dropped(struct weft_link *link, u32 id, bool ask)
{
	struct weft_wire_pair *pair = weft_frame_add(link, WEFT_FRAME_DROPPED, 0, sizeof(*pair));

	*pair = (struct weft_wire_pair){ cpu_to_le32(id), cpu_to_le32(ask) };
}

int weft_on_dropped(struct weft_link *link, const struct weft_wire_pair *dropped)
{
	struct weft_rail *rail;

	if (link->loop)
		return -EPROTO;
	rail = weft_rail_find(link, le32_to_cpu(dropped->first));
	if (rail && rail->state == WEFT_CONN_CLOSED) {
		weft_rail_release(rail);
	} else if (rail) {
		rail->dropped = true;
		weft_rail_fail(rail, WEFT_R_DISCONNECTED);
	} else if (dropped->second) {
		weft_send_dropped(link, le32_to_cpu(dropped->first), false);
	}
	return 0;
}

/* Nobody posts on it or polls it after this. */
static void weft_rail_stop(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;

	weft_rail_trace(rail, "down");
	/* What came before the fault counts: it may be the peer's last packet. */
	for (int i = 0; rail->was_up && i < WEFT_LAST_POLLS && weft_link_usable(link); i++)
		weft_rail_poll(rail);
	weft_rail_set_state(rail, WEFT_CONN_STOPPED);
	if (rail->was_up) {
		WRITE_ONCE(link->rails_up, link->rails_up & ~BIT(rail->slot));
		wake_up(&link->event_wait);
		weft_gate_leave(rail);
		weft_way_lose(rail);
		weft_link_tick_now(link);
	}
	weft_handlers->rail(rail);
}

/* Its queue pairs are gone. Finish what was in flight, and let go of the device. */
static void weft_rail_close(struct weft_rail *rail)
{
	struct weft_device *device = rail->device;

	weft_rail_set_state(rail, WEFT_CONN_CLOSED);
	if (!device)
		return;
	weft_lanes_flush(rail);
	weft_keys_free(rail);
	weft_packets_recall(rail);
	weft_receives_free(rail);
	if (rail->pd)
		ib_dealloc_pd(rail->pd);

	mutex_lock(&weft_links_lock);
	rail->device = NULL;
	mutex_unlock(&weft_links_lock);
	weft_device_put(device);
}

static void weft_rail_settle(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;

	if (!rail->was_up)
		weft_way_judge(rail);
	if (rail->was_up || rail->dropped)
		weft_send_dropped(link, rail->id, !rail->dropped);
	if (rail->was_up && !rail->dropped && link->state != WEFT_LINK_DOWN)
		weft_promise_expect(link, &rail->promise);
	else
		weft_rail_release(rail);
}

static void weft_rail_teardown(struct work_struct *work)
{
	struct weft_rail *rail = container_of(work, struct weft_rail, teardown_work);
	struct weft_link *link = weft_link_get(rail->link);
	struct rdma_cm_id *offered;

	/* Whoever created it has finished by now, and no lane is offered to a failed rail. */
	mutex_lock(&weft_links_lock);
	offered = rail->offer.id;
	rail->offer.id = NULL;
	mutex_unlock(&weft_links_lock);
	cancel_work_sync(&rail->setup_work);

	weft_link_lock(link);
	weft_rail_stop(rail);
	weft_link_post(link);
	weft_link_unlock(link);

	if (offered)
		rdma_destroy_id(offered);
	weft_lanes_close(rail);

	weft_link_lock(link);
	weft_rail_close(rail);
	weft_rail_settle(rail);
	weft_link_post(link);
	weft_link_unlock(link);
	weft_link_put(link);
}

struct weft_rail *weft_rail_alloc(struct weft_link *link)
{
	struct weft_rail *rail = weft_context_zalloc(link->payer, sizeof(*rail));

	if (!rail)
		return NULL;
	rail->link = link;
	INIT_WORK(&rail->setup_work, weft_rail_setup);
	INIT_WORK(&rail->teardown_work, weft_rail_teardown);
	weft_promise_init(&rail->promise);
	INIT_LIST_HEAD(&rail->pass.node);
	INIT_LIST_HEAD(&rail->unconfirmed);
	INIT_LIST_HEAD(&rail->loans);
	INIT_LIST_HEAD(&rail->retired_keys);
	INIT_LIST_HEAD(&rail->spare_keys);
	for (int i = 0; i < WEFT_MAX_LANES; i++) {
		INIT_LIST_HEAD(&rail->lanes[i].work);
		weft_promise_init(&rail->lanes[i].promise);
	}
	return rail;
}

/* Founding calls to dead addresses, or from stalled nodes, must not hold up a resume. */
static const u8 weft_setup_queues[2][2] = {
	{ WEFT_WQ_DIAL, WEFT_WQ_ANSWER },
	{ WEFT_WQ_REDIAL, WEFT_WQ_REANSWER },
};

/* One that dials @way, or without that answers. It lasts at least while the list is locked. */
struct weft_rail *weft_rail_create(struct weft_link *link, const struct weft_greeting *greeting,
				   struct weft_way *way)
{
	struct weft_rail *rail;
	u8 slot = 0;

	lockdep_assert_held(&weft_links_lock);

	while (slot < WEFT_MAX_RAILS && link->rails[slot])
		slot++;
	rail = slot < WEFT_MAX_RAILS ? weft_rail_alloc(link) : NULL;
	if (!rail)
		return NULL;
	rail->slot = slot;
	rail->since = jiffies;
	rail->way = way;
	rail->dialled = way;
	rail->max_mtu = way ? way->max_mtu : 0;
	rail->greeting = *greeting;
	rail->id = le32_to_cpu(greeting->rail);
	rail->nr_lanes = greeting->lanes;

	weft_rail_trace(rail, way ? "dialling" : "answering");
	/* For those who hold only the link's lock. */
	smp_store_release(&link->rails[slot], rail);
	queue_work(weft_wqs[weft_setup_queues[greeting->resume][!way]], &rail->setup_work);
	return rail;
}

static void weft_rail_bring_up(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;

	if (!weft_link_is_up(link)) {
		link->driver = rail->device->ib->ops.driver_id;
		weft_link_start(link);
	}
	link->peer_timeout_ms = clamp(rail->peer_timeout_ms, WEFT_MIN_TIMEOUT_MS, link->timeout_ms);
	link->key_size = min_t(u32, link->key_size, rail->device->key_pages << PAGE_SHIFT);
	link->lead = link->lead ?: rail;
	WRITE_ONCE(link->rails_up, link->rails_up | BIT(rail->slot));

	weft_rail_set_state(rail, WEFT_CONN_UP);
	rail->since = jiffies;
	rail->last_heard = jiffies;
	/* The other side waits for the dialler's first packet. */
	rail->must_ask = rail->dialled;
	weft_rail_trace(rail, "up");
	weft_handlers->rail(rail);
	weft_link_tick_now(link);
}

/* The handshake is over: hand the queues to whoever holds the lock. Returns false if too late. */
bool weft_rail_start(struct weft_rail *rail)
{
	struct weft_link *link = rail->link;
	bool started;

	weft_link_lock(link);
	started = !weft_link_failed(link) && !weft_rail_failed(rail) && weft_way_prove(rail);
	if (started)
		weft_rail_bring_up(rail);
	weft_link_post(link);
	weft_link_unlock(link);

	weft_link_poll_work(&link->poll_work);
	return started;
}

/* For those on one port, or with zero on any. Takes the list's lock. */
void weft_rails_on_device(const struct weft_device *device, u32 port,
			  void (*act)(struct weft_rail *rail))
{
	struct weft_link *link;
	struct weft_rail *rail;

	mutex_lock(&weft_links_lock);
	list_for_each_entry(link, &weft_links, node) {
		for (int i = 0; !link->loop && i < WEFT_MAX_RAILS; i++) {
			rail = link->rails[i];
			if (rail && rail->device == device && (!port || rail->port == port))
				act(rail);
		}
	}
	mutex_unlock(&weft_links_lock);
}

static bool weft_rails_gone(const struct weft_link *link)
{
	for (int i = 0; i < WEFT_MAX_RAILS; i++) {
		if (READ_ONCE(link->rails[i]))
			return false;
	}
	return true;
}

/* The link is down, so no DROPPED will come. Takes the lock. */
void weft_rails_end(struct weft_link *link)
{
	struct weft_rail *rail;

	weft_link_lock(link);
	for (int i = 0; i < WEFT_MAX_RAILS; i++) {
		rail = link->rails[i];
		if (rail && rail->state == WEFT_CONN_CLOSED)
			weft_rail_release(rail);
		else if (rail)
			weft_rail_fail(rail, WEFT_R_DISCONNECTED);
	}
	weft_link_unlock(link);
	wait_event_idle(link->event_wait, weft_rails_gone(link));
}
