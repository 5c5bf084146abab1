// SPDX-License-Identifier: GPL-2.0
/*
 * A link's life: it is set up, is up, fails, and is torn down. Every end is a
 * failure, that of an idle link too, so there is one way out.
 */
#include <linux/moduleparam.h>
#include <linux/wait_bit.h>
#include <net/ipv6.h>

#include "internal.h"
#include "trace.h"

#define WEFT_MAX_TIMEOUT_MS	(24U * 3600 * MSEC_PER_SEC)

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

static unsigned int linger_ms = 10000;
module_param(linger_ms, uint, 0644);
MODULE_PARM_DESC(linger_ms, "How long an unused link is kept (default 10000)");

u64 weft_incarnation;
const struct weft_link_handlers *weft_handlers;
struct workqueue_struct *weft_poll_wq;
struct workqueue_struct *weft_copy_wq;

/* These all block, so none may be able to use up the others' workers. */
static struct workqueue_struct *weft_dial_wq;
static struct workqueue_struct *weft_answer_wq;
static struct workqueue_struct *weft_teardown_wq;

/* Guards the list, newest first, and how each link is being set up. */
DEFINE_MUTEX(weft_links_lock);
LIST_HEAD(weft_links);
/* Until their teardown has finished. Loops count apart, so as to crowd out no other link. */
static atomic_t weft_nr_links[2];

u32 weft_peer_timeout_ms(void)
{
	return READ_ONCE(peer_timeout_ms);
}

static void weft_link_free(struct kref *ref)
{
	kvfree(container_of(ref, struct weft_link, ref));
}

void weft_link_put(struct weft_link *link)
{
	if (link)
		kref_put(&link->ref, weft_link_free);
}

/* For the reasons that name a peer. */
int weft_address_status(const struct weft_node_address *address, struct weft_status *status,
			u16 reason, u64 detail)
{
	u64 details[3] = { 0, 0, detail };

	memcpy(details, &address->ip, sizeof(address->ip));
	return weft_status_set(status, reason, details);
}

/* From any context. The first failure is the one that is reported. */
void weft_link_fail_with(struct weft_link *link, const struct weft_status *status)
{
	unsigned long flags;

	spin_lock_irqsave(&link->event_lock, flags);
	if (!link->failure.reason) {
		link->failure = *status;
		wake_up(&link->event_wait);
		queue_work(weft_teardown_wq, &link->teardown_work);
	}
	spin_unlock_irqrestore(&link->event_lock, flags);
}

void weft_link_fail(struct weft_link *link, u16 reason, u64 detail)
{
	struct weft_status status;

	weft_address_status(&link->address, &status, reason, detail);
	weft_link_fail_with(link, &status);
}

/* Those of one device, or all. */
void weft_links_fail(struct weft_device *device)
{
	struct weft_link *link;

	mutex_lock(&weft_links_lock);
	list_for_each_entry(link, &weft_links, node) {
		if (!device || link->device == device)
			weft_link_fail(link, WEFT_R_DEVICE_REMOVED, 0);
	}
	mutex_unlock(&weft_links_lock);
}

/*
 * The order matters. Off the list, nobody finds the link or offers it a lane.
 * Marked down, nobody touches its queues, and setup_work cannot bring it up.
 * Once the queue pairs are destroyed the device has let go of every buffer, so
 * whatever was in flight is finished from our own lists. That needs no drain,
 * which could wait for ever on a broken device.
 */
static void weft_link_teardown(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, teardown_work);
	atomic_t *count = &weft_nr_links[!!link->loop];

	mutex_lock(&weft_links_lock);
	list_del(&link->node);
	mutex_unlock(&weft_links_lock);

	mutex_lock(&link->lock);
	WRITE_ONCE(link->up, false);
	link->down = true;
	trace_weft_link_state(link, "down");
	weft_handlers->down(link);
	mutex_unlock(&link->lock);

	cancel_work_sync(&link->setup_work);
	cancel_delayed_work_sync(&link->tick);
	cancel_delayed_work_sync(&link->rescue_work);
	cancel_work_sync(&link->poll_work);
	if (link->offer.id)
		rdma_destroy_id(link->offer.id);
	weft_lanes_close(link);
	weft_lanes_free(link);
	if (link->loop)
		weft_loop_free(link);

	weft_link_put(link);
	if (atomic_dec_and_test(count))
		wake_up_var(count);
}

void weft_link_drop_user(struct weft_link *link)
{
	link->idle_since = jiffies;
	/* Nobody wants our call any more, and the next should start afresh. */
	if (!--link->users && !link->up && !READ_ONCE(link->answering))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

static bool weft_link_overdue(struct weft_link *link)
{
	unsigned long limit = jiffies - msecs_to_jiffies(link->timeout_ms);
	const struct weft_promise *oldest;

	oldest = list_first_entry_or_null(&link->promises, struct weft_promise, node);
	return time_before(link->last_heard, limit) ||
	       (oldest && time_before(oldest->since, limit));
}

static unsigned long weft_link_tick_period(const struct weft_link *link)
{
	return min(msecs_to_jiffies(min(link->timeout_ms, link->peer_timeout_ms) / 8), HZ + 0UL);
}

static void weft_link_keep_up(struct weft_link *link, unsigned long period)
{
	if (!link->users &&
	    time_after_eq(jiffies, link->idle_since + msecs_to_jiffies(READ_ONCE(linger_ms))))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
	else if (time_after(jiffies + period,
			    link->last_sent + msecs_to_jiffies(link->peer_timeout_ms / 4)))
		weft_packet_heartbeat(link);
}

static void weft_link_tick(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, tick.work);
	unsigned long period;

	/* Hear the peer out before judging it: the delay may have been ours. */
	weft_link_poll_work(&link->poll_work);

	weft_link_lock(link);
	period = weft_link_tick_period(link);
	if (weft_link_overdue(link)) {
		link->worth_redial = false;
		if (link->up)
			weft_link_fail(link, WEFT_R_PEER_TIMEOUT, link->timeout_ms);
		else
			weft_link_fail(link, WEFT_R_CONNECT_TIMEOUT, READ_ONCE(link->stage));
	} else if (link->up) {
		weft_link_keep_up(link, period);
	}
	if (!link->down)
		queue_delayed_work(weft_poll_wq, &link->tick, period);
	weft_link_unlock(link);
}

/* The handshake is over: hand the queues from setup_work to whoever holds the lock. */
void weft_link_start(struct weft_link *link)
{
	weft_link_lock(link);
	if (!link->down) {
		WRITE_ONCE(link->up, true);
		trace_weft_link_state(link, "up");
		link->worth_redial = true;
		link->stage = WEFT_STAGE_SERVICE;
		link->last_heard = jiffies;
		link->idle_since = jiffies;
		/* The other side waits for the dialler's first packet. */
		if (!link->answering)
			weft_packet_heartbeat(link);
		mod_delayed_work(weft_poll_wq, &link->tick, weft_link_tick_period(link));
	}
	weft_link_unlock(link);

	mutex_lock(&weft_links_lock);
	link->answering = false;
	mutex_unlock(&weft_links_lock);
	weft_link_poll_work(&link->poll_work);
}

static struct weft_link *weft_link_alloc(const struct weft_node_address *address)
{
	struct weft_link *link = kvzalloc(weft_handlers->size, GFP_KERNEL);

	if (!link)
		return NULL;
	kref_init(&link->ref);
	link->address = *address;
	link->timeout_ms = weft_peer_timeout_ms();
	link->peer_timeout_ms = link->timeout_ms;
	link->stage = WEFT_STAGE_ADDRESS;
	link->last_heard = jiffies;
	link->last_sent = jiffies;
	spin_lock_init(&link->event_lock);
	mutex_init(&link->lock);
	init_waitqueue_head(&link->event_wait);
	INIT_WORK(&link->setup_work, weft_link_setup);
	INIT_WORK(&link->poll_work, weft_link_poll_work);
	INIT_DELAYED_WORK(&link->rescue_work, weft_link_rescue_work);
	INIT_WORK(&link->teardown_work, weft_link_teardown);
	INIT_DELAYED_WORK(&link->tick, weft_link_tick);
	INIT_LIST_HEAD(&link->pollers);
	INIT_LIST_HEAD(&link->promises);
	INIT_LIST_HEAD(&link->unconfirmed);
	INIT_LIST_HEAD(&link->backlog);
	INIT_LIST_HEAD(&link->spare_packets);
	INIT_LIST_HEAD(&link->loans);
	INIT_LIST_HEAD(&link->retired_keys);
	INIT_LIST_HEAD(&link->spare_keys);
	xa_init_flags(&link->keys, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&link->to_copy);
	INIT_LIST_HEAD(&link->copied);
	for (int i = 0; i < WEFT_MAX_LANES; i++) {
		INIT_LIST_HEAD(&link->lanes[i].work);
		weft_promise_init(&link->lanes[i].promise);
	}
	weft_handlers->init(link);
	return link;
}

/* The first reference passes to the link's teardown. */
static bool weft_link_publish(struct weft_link *link, struct workqueue_struct *wq)
{
	static u32 last_number;

	lockdep_assert_held(&weft_links_lock);

	if (!atomic_add_unless(&weft_nr_links[!!link->loop], 1, WEFT_MAX_LINKS))
		return false;
	link->number = ++last_number;
	list_add(&link->node, &weft_links);
	if (link->loop) {
		link->up = true;
		link->established = true;
		link->stage = WEFT_STAGE_SERVICE;
		return true;
	}
	trace_weft_link_state(link, link->answering ? "answering" : "dialling");
	queue_delayed_work(weft_poll_wq, &link->tick, weft_link_tick_period(link));
	queue_work(wq, &link->setup_work);
	return true;
}

/* A link for a node that is calling. It lasts at least while the list is locked. */
struct weft_link *weft_link_answer(const struct weft_node_address *address)
{
	struct weft_link *link = weft_link_alloc(address);

	if (!link)
		return NULL;
	link->answering = true;
	if (weft_link_publish(link, weft_answer_wq))
		return link;
	weft_link_put(link);
	return NULL;
}

bool weft_link_leads_to(const struct weft_link *link, const struct weft_node_address *address)
{
	return !weft_link_failed(link) && ipv6_addr_equal(&link->address.ip, &address->ip) &&
	       link->address.scope_id == address->scope_id;
}

static bool weft_link_serves(const struct weft_link *link, const struct weft_route *route)
{
	if (link->loop != route->loop || !weft_link_leads_to(link, &route->address))
		return false;
	return !route->device[0] ||
	       !strcmp(link->device ? weft_device_name(link->device) : link->wish, route->device);
}

/* The newest that works, since an older one may lead to a node that has rebooted. */
static struct weft_link *weft_link_find(const struct weft_route *route)
{
	struct weft_link *link, *coming = NULL;

	list_for_each_entry(link, &weft_links, node) {
		if (!weft_link_serves(link, route))
			continue;
		if (READ_ONCE(link->established))
			return link;
		coming = link;
	}
	return coming;
}

/* Returns it locked, or NULL. If another has appeared meanwhile, no status is set. */
static struct weft_link *weft_link_create(const struct weft_route *route,
					  struct weft_status *status)
{
	struct weft_link *link = weft_link_alloc(&route->address);
	bool published = false;

	if (!link) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	link->loop = route->loop;
	link->dialling = !link->loop;
	strscpy(link->wish, route->device, sizeof(link->wish));

	/* Locked from birth, so that it cannot go down before it has its user. */
	weft_link_lock(link);
	mutex_lock(&weft_links_lock);
	if (!weft_link_find(route)) {
		published = weft_link_publish(link, weft_dial_wq);
		if (!published)
			weft_fail(status, WEFT_R_LIMIT, WEFT_LIMIT_LINKS, WEFT_MAX_LINKS);
	}
	mutex_unlock(&weft_links_lock);
	if (published)
		return weft_link_get(link);

	weft_link_unlock(link);
	weft_link_put(link);
	return NULL;
}

/* Returns a link that is not down, locked and with a reference. It may not be up yet. */
struct weft_link *weft_link_find_or_dial(const struct weft_route *route,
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
		if (!weft_link_failed(link))
			return link;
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
		if (!link->loop && link->number >= first && link->number <= last)
			found = link;
	}
	weft_link_get(found);
	mutex_unlock(&weft_links_lock);
	return found;
}

static void weft_links_destroy_queues(void)
{
	if (weft_teardown_wq)
		destroy_workqueue(weft_teardown_wq);
	if (weft_answer_wq)
		destroy_workqueue(weft_answer_wq);
	if (weft_dial_wq)
		destroy_workqueue(weft_dial_wq);
	if (weft_copy_wq)
		destroy_workqueue(weft_copy_wq);
	if (weft_poll_wq)
		destroy_workqueue(weft_poll_wq);
}

int weft_links_init(const struct weft_link_handlers *handlers)
{
	int err = -ENOMEM;

	weft_handlers = handlers;
	weft_incarnation = get_random_u64();
	weft_poll_wq = alloc_workqueue("weft_poll", WQ_HIGHPRI, 0);
	weft_copy_wq = alloc_workqueue("weft_copy", WQ_UNBOUND, 0);
	weft_dial_wq = alloc_workqueue("weft_dial", WQ_UNBOUND, 0);
	weft_answer_wq = alloc_workqueue("weft_answer", WQ_UNBOUND, 0);
	weft_teardown_wq = alloc_workqueue("weft_teardown", WQ_UNBOUND, 0);
	if (weft_poll_wq && weft_copy_wq && weft_dial_wq && weft_answer_wq && weft_teardown_wq)
		err = weft_devices_init();
	if (err)
		weft_links_destroy_queues();
	return err;
}

/* Nothing listens or dials any more, so no link can appear. */
void weft_links_exit(void)
{
	weft_links_fail(NULL);
	for (int i = 0; i < ARRAY_SIZE(weft_nr_links); i++)
		wait_var_event(&weft_nr_links[i], !atomic_read(&weft_nr_links[i]));
	weft_devices_exit();
	weft_links_destroy_queues();
}
