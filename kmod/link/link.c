// SPDX-License-Identifier: GPL-2.0
/*
 * A link's life: it waits for its first rail, is up, fails, and is torn down.
 * Every end is a failure, that of an idle link too, so there is one way out.
 */
#include <linux/moduleparam.h>
#include <linux/wait_bit.h>
#include <net/ipv6.h>

#include "account.h"
#include "compat.h"
#include "internal.h"
#include "trace.h"

#define WEFT_MAX_TIMEOUT_MS	(24U * 3600 * MSEC_PER_SEC)
#define WEFT_PARTING		(HZ / 4)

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

u64 weft_incarnation;
const struct weft_link_handlers *weft_handlers;
struct workqueue_struct *weft_wqs[WEFT_NR_WQS];

/* Guards the list, newest first, and how each link and rail is being set up. */
DEFINE_MUTEX(weft_links_lock);
LIST_HEAD(weft_links);
/* Until their teardown has finished. Loops count apart: the limit on contexts bounds them. */
static atomic_t weft_nr_links[2];
static bool weft_links_closing;

u32 weft_peer_timeout_ms(void)
{
	return READ_ONCE(peer_timeout_ms);
}

static void weft_link_free(struct kref *ref)
{
	kvfree_sensitive(container_of(ref, struct weft_link, ref), weft_handlers->size);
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
		queue_work(weft_wqs[WEFT_WQ_TEARDOWN], &link->teardown_work);
	}
	spin_unlock_irqrestore(&link->event_lock, flags);
}

void weft_link_fail(struct weft_link *link, u16 reason, u64 detail)
{
	struct weft_status status;

	weft_address_status(&link->address, &status, reason, detail);
	weft_link_fail_with(link, &status);
}

static bool weft_link_heard_within(const struct weft_link *link, u32 ms)
{
	return time_before(jiffies, link->last_heard + msecs_to_jiffies(ms));
}

/* Returns whether the peer has been told not to resume, and is likely to hear it. */
static bool weft_link_part(struct weft_link *link)
{
	unsigned long slots = link->loop || link->dismissed ? 0 : weft_rails_usable(link);
	struct weft_rail *rail;

	weft_for_each_rail(rail, link, slots)
		weft_packet_signal(rail, WEFT_PACKET_LAST);
	return slots && weft_link_heard_within(link, link->timeout_ms / 2);
}

/* Calls to dead addresses take workers for long, so each user has only so many at once. */
bool weft_link_may_dial(struct weft_link *link, kuid_t uid)
{
	struct weft_status status;

	if (link->up || uid_valid(link->dial_uid) || !uid_valid(link->uid))
		return true;
	if (weft_account_take(uid, WEFT_ITEM_DIAL, &status))
		return false;
	link->dial_uid = uid;
	return true;
}

static void weft_link_end_dial(struct weft_link *link)
{
	if (uid_valid(link->dial_uid))
		weft_account_return(link->dial_uid, WEFT_ITEM_DIAL);
	link->dial_uid = INVALID_UID;
}

/* For a rail's worker. The peer calls back, and later resumes, through the port. */
void weft_link_hold_port(struct weft_link *link)
{
	struct weft_status status;

	if (weft_port_get(&status))
		weft_link_fail_with(link, &status);
	else if (atomic_xchg(&link->holds_port, true))
		weft_port_put();
}

/* Let go of all that it took of others, and of the first reference. */
static void weft_link_release(struct weft_link *link)
{
	weft_link_end_dial(link);
	if (uid_valid(link->uid))
		weft_account_return(link->uid, WEFT_ITEM_LINK);
	if (link->payer)
		weft_context_put(link->payer);
	if (atomic_read(&link->holds_port))
		weft_port_put();
	weft_link_put(link);
}

/*
 * The order matters. Off the list, nobody finds the link or offers it a rail.
 * Marked down, it dials none and brings none up. Once its rails have gone the
 * devices have let go of every buffer, and every piece and key has ended.
 */
static void weft_link_teardown(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, teardown_work);
	atomic_t *count = &weft_nr_links[link->loop];
	unsigned long rails_up;
	bool told;

	mutex_lock(&weft_links_lock);
	list_del(&link->node);
	mutex_unlock(&weft_links_lock);

	mutex_lock(&link->lock);
	WRITE_ONCE(link->up, false);
	link->down = true;
	trace_weft_link_state(link, "down");
	weft_handlers->down(link);
	told = weft_link_part(link);
	rails_up = link->rails_up;
	mutex_unlock(&link->lock);

	hrtimer_cancel(&link->pause.timer);
	cancel_delayed_work_sync(&link->tick);
	cancel_delayed_work_sync(&link->rescue_work);
	cancel_work_sync(&link->poll_work);
	/* The peer answers by disconnecting. Were we first, our last packet might not leave. */
	if (told)
		wait_event_idle_timeout(link->event_wait, READ_ONCE(link->rails_up) != rails_up,
					WEFT_PARTING);
	if (link->loop)
		weft_loop_free(link);
	else
		weft_rails_end(link);

	weft_packets_free(link);
	kfree(link->peer_survey);
	weft_link_release(link);
	if (atomic_dec_and_test(count))
		wake_up_var(count);
}

void weft_link_drop_user(struct weft_link *link)
{
	link->idle_since = jiffies;
	if (--link->users)
		return;
	/* It cannot end before the peer is known to have all our frames. */
	if (link->lead)
		link->lead->must_ask = true;
	/* Nobody wants our call any more, and the next should start afresh. */
	if (!link->up && READ_ONCE(link->founder))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* When the peer's time is up: for its silence, or for its oldest promise. */
static unsigned long weft_link_due(struct weft_link *link)
{
	unsigned long since = link->last_heard;
	const struct weft_promise *oldest;

	oldest = list_first_entry_or_null(&link->promises, struct weft_promise, node);
	if (oldest && time_before(oldest->since, since))
		since = oldest->since;
	return since + msecs_to_jiffies(link->timeout_ms);
}

/* A link without users is not worth a new rail either. Its last frames get one more timeout. */
static bool weft_link_spent(const struct weft_link *link)
{
	unsigned long end = link->idle_since + msecs_to_jiffies(READ_ONCE(linger_ms));

	if (!link->up || link->users)
		return false;
	if (link->frames_acked != link->frames_queued)
		return time_after(jiffies, end + msecs_to_jiffies(link->timeout_ms));
	return !link->rails_up || time_after_eq(jiffies, end);
}

static void weft_link_time_out(struct weft_link *link)
{
	link->worth_redial = false;
	if (link->up)
		weft_link_fail(link, WEFT_R_PEER_TIMEOUT, link->timeout_ms);
	else
		weft_link_fail(link, WEFT_R_CONNECT_TIMEOUT, READ_ONCE(link->stage));
}

static void weft_link_tick(struct work_struct *work)
{
	struct weft_link *link = container_of(work, struct weft_link, tick.work);
	long left, delay;

	/* Hear the peer out before judging it: the delay may have been ours. */
	weft_link_poll_work(&link->poll_work);

	weft_link_lock(link);
	left = weft_link_due(link) - jiffies;
	if (left <= 0)
		weft_link_time_out(link);
	else if (weft_link_spent(link))
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);

	if (!weft_link_failed(link)) {
		delay = min_t(long, weft_link_period(link), left);
		weft_rails_watch(link);
		weft_survey_keep_up(link);
		delay = weft_ways_dial(link, delay);
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->tick, delay);
	}
	weft_link_unlock(link);
}

/* Under the link's lock, or while it is on the list. */
void weft_link_tick_now(struct weft_link *link)
{
	if (!weft_link_failed(link))
		mod_delayed_work(weft_wqs[WEFT_WQ_POLL], &link->tick, 0);
}

void weft_links_tick(void)
{
	struct weft_link *link;

	lockdep_assert_held(&weft_links_lock);

	list_for_each_entry(link, &weft_links, node) {
		if (!link->loop)
			weft_link_tick_now(link);
	}
}

/* Its first rail is connected. */
void weft_link_start(struct weft_link *link)
{
	mutex_lock(&weft_links_lock);
	link->established = true;
	mutex_unlock(&weft_links_lock);

	weft_link_end_dial(link);
	WRITE_ONCE(link->up, true);
	trace_weft_link_state(link, "up");
	link->worth_redial = true;
	link->stage = WEFT_STAGE_SERVICE;
	link->last_heard = jiffies;
	link->idle_since = jiffies;
}

static struct weft_link *weft_link_alloc(const struct weft_node_address *address,
					 struct weft_context *payer)
{
	struct weft_link *link = weft_context_zalloc(payer, weft_handlers->size);

	if (!link)
		return NULL;
	kref_init(&link->ref);
	link->address = *address;
	link->uid = INVALID_UID;
	link->dial_uid = INVALID_UID;
	link->timeout_ms = weft_peer_timeout_ms();
	link->peer_timeout_ms = link->timeout_ms;
	link->stage = WEFT_STAGE_ADDRESS;
	link->last_heard = jiffies;
	link->urgent_until = jiffies;
	link->key_size = SZ_1G;
	spin_lock_init(&link->event_lock);
	mutex_init(&link->lock);
	init_waitqueue_head(&link->event_wait);
	INIT_WORK(&link->poll_work, weft_link_poll_work);
	INIT_DELAYED_WORK(&link->rescue_work, weft_link_rescue_work);
	INIT_WORK(&link->teardown_work, weft_link_teardown);
	INIT_DELAYED_WORK(&link->tick, weft_link_tick);
	weft_pause_init(&link->pause);
	INIT_LIST_HEAD(&link->pollers);
	INIT_LIST_HEAD(&link->promises);
	INIT_LIST_HEAD(&link->backlog);
	INIT_LIST_HEAD(&link->unacked);
	INIT_LIST_HEAD(&link->spare_packets);
	xa_init_flags(&link->keys, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&link->to_copy);
	INIT_LIST_HEAD(&link->copied);
	weft_handlers->init(link);
	return link;
}

/* The first reference passes to the link's teardown. */
static bool weft_link_publish(struct weft_link *link)
{
	static u32 last_number;

	lockdep_assert_held(&weft_links_lock);

	if (weft_links_closing ||
	    !atomic_add_unless(&weft_nr_links[link->loop], 1, link->loop ? -1 : WEFT_MAX_LINKS))
		return false;
	link->number = ++last_number;
	list_add(&link->node, &weft_links);
	if (link->loop) {
		link->up = true;
		link->established = true;
		link->stage = WEFT_STAGE_SERVICE;
		return true;
	}
	trace_weft_link_state(link, link->founder ? "dialling" : "answering");
	weft_link_tick_now(link);
	return true;
}

/* A link for a node that is calling. It lasts at least while the list is locked. */
struct weft_link *weft_link_answer(const struct weft_node_address *address)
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
	return link->loop || weft_address_is_local(&link->ways[0].source);
}

/* Its endpoints go on over the other rails, but no connect finds it again. */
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
	if (link->loop || route->loop)
		return route->loop && link->payer == route->ctx;
	/* One without a wish spreads over all ports. */
	return !strcmp(link->wish, route->ctx->device) || !weft_several_ports();
}

/* The newest that works, since an older one may lead to a node that has rebooted. */
static struct weft_link *weft_link_find(const struct weft_route *route)
{
	struct weft_link *link, *coming = NULL;

	list_for_each_entry(link, &weft_links, node) {
		if (!weft_link_serves(link, route))
			continue;
		if (link->established)
			return link;
		coming = link;
	}
	return coming;
}

static int weft_link_aim(struct weft_link *link, struct weft_context *ctx,
			 struct weft_status *status)
{
	/* Only a new link needs one: an old one waits for its device to return. */
	if (!weft_devices_count())
		return weft_fail(status, WEFT_R_NO_DEVICE);
	if (weft_account_take(ctx->uid, WEFT_ITEM_LINK, status))
		return status->error;
	link->uid = ctx->uid;
	link->founder = true;
	link->dialling = true;
	get_random_bytes(link->secret, sizeof(link->secret));
	strscpy(link->wish, ctx->device, sizeof(link->wish));
	weft_way_add(link, NULL, &link->address);
	return 0;
}

/* Returns it locked, or NULL. If another has appeared meanwhile, no status is set. */
static struct weft_link *weft_link_create(const struct weft_route *route,
					  struct weft_status *status)
{
	struct weft_link *link = weft_link_alloc(&route->address, route->loop ? route->ctx : NULL);
	bool published = false;

	if (!link) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	if (route->loop ? weft_loop_init(link, route->ctx, status) :
			  weft_link_aim(link, route->ctx, status)) {
		weft_link_put(link);
		return NULL;
	}

	/* Locked from birth, so that it cannot go down before it has its user. */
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
	kvfree(link->rails[0]);
	weft_link_release(link);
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
		if (!weft_link_failed(link)) {
			/* It may be waiting for another user's turn. */
			weft_link_may_dial(link, route->ctx->uid);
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
		if (!link->loop && link->number >= first && link->number <= last)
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
		"teardown", "rail", "dial", "answer", "redial", "reanswer", "copy", "poll",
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
		weft_trip_init();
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
	weft_trip_exit();
	weft_devices_exit();
	weft_links_destroy_queues();
}
