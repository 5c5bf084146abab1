// SPDX-License-Identifier: GPL-2.0
/*
 * The arbiter: a bound on the bulk that all links together have in flight on one device, and
 * the order in which the links may post.
 *
 * Each connection waits in the run queue with one node, for the tx item that is first on its
 * link. No link can post for another, so the link that is picked is scheduled, and requests
 * again. The stall check keeps a stuck link from holding up the others.
 */
#include "qos.h"

#define WEFT_STALL_PERIOD	DIV_ROUND_UP(HZ, 20)
#define WEFT_STALL		(HZ / 4)

static struct weft_conn *weft_pick_conn(const struct weft_rq_choice *pick)
{
	return container_of(pick->node, struct weft_conn, client.rq_node);
}

/* The connection that the run queue picks, if the device has room for it. */
static struct weft_conn *weft_arbiter_next(struct weft_arbiter *arbiter,
					   struct weft_rq_choice *pick)
{
	lockdep_assert_held(&arbiter->lock);

	if (!weft_rq_pick(&arbiter->rq, pick) ||
	    !weft_window_open(&arbiter->full, arbiter->est.bytes, arbiter->pacing.arbiter,
			      &arbiter->pacing, pick->node->attr.priority >= WEFT_PRIORITY_HIGH))
		return NULL;
	return weft_pick_conn(pick);
}

static void weft_arbiter_wake_next(struct weft_arbiter *arbiter)
{
	struct weft_rq_choice pick;
	struct weft_conn *next = weft_arbiter_next(arbiter, &pick);

	if (next)
		weft_link_schedule(next->link);
}

static void weft_arbiter_write_off(struct weft_arbiter *arbiter, struct weft_arb_client *client)
{
	if (client->bytes)
		weft_rate_est_end(&arbiter->est, client->bytes, false, ktime_get_ns());
	client->bytes = 0;
	list_del_init(&client->node);
	weft_rq_dequeue(&client->rq_node);
}

static void weft_arbiter_check_stalls(struct work_struct *work)
{
	struct weft_arbiter *arbiter = container_of(work, struct weft_arbiter, stall_work.work);
	struct weft_arb_client *client, *next;
	struct weft_conn *absent;
	struct weft_rq_choice pick;

	spin_lock(&arbiter->lock);
	/* The picked connection has not posted for a whole period. It can request again later. */
	absent = arbiter->moved ? NULL : weft_arbiter_next(arbiter, &pick);
	if (absent) {
		weft_rq_dequeue(&absent->client.rq_node);
		weft_link_schedule(absent->link);
	}
	list_for_each_entry_safe(client, next, &arbiter->clients, node) {
		client->stalled = time_after(jiffies, client->moved_at + WEFT_STALL);
		if (client->stalled)
			weft_arbiter_write_off(arbiter, client);
	}
	arbiter->moved = false;
	weft_arbiter_wake_next(arbiter);
	if (!weft_rq_empty(&arbiter->rq))
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &arbiter->stall_work, WEFT_STALL_PERIOD);
	spin_unlock(&arbiter->lock);
}

void weft_arbiter_init(struct weft_arbiter *arbiter)
{
	arbiter->urgent_until = jiffies;
	spin_lock_init(&arbiter->lock);
	INIT_LIST_HEAD(&arbiter->clients);
	INIT_DELAYED_WORK(&arbiter->stall_work, weft_arbiter_check_stalls);
	weft_rq_init(&arbiter->rq);
	for (int i = 0; i < WEFT_ARBITER_ENTITIES; i++)
		weft_entity_init(&arbiter->entities[i]);
}

void weft_arbiter_exit(struct weft_arbiter *arbiter)
{
	cancel_delayed_work_sync(&arbiter->stall_work);
}

/* Returns whether the connection may post a chunk now. If not, it waits in the run queue. */
bool weft_arbiter_request(struct weft_conn *conn, const struct weft_pacing *pacing,
			  const struct weft_sched_attr *attr, u32 context)
{
	struct weft_arbiter *arbiter = &conn->device->arbiter;
	struct weft_sched_entity *entity = &arbiter->entities[context % WEFT_ARBITER_ENTITIES];
	struct weft_arb_client *client = &conn->client;
	struct weft_rq_node *rq_node = &client->rq_node;
	bool open = false;

	spin_lock(&arbiter->lock);
	if (client->stalled)
		goto unlock;
	if (rq_node->entity != entity || rq_node->attr.priority != attr->priority ||
	    rq_node->attr.deadline != attr->deadline) {
		weft_rq_dequeue(rq_node);
		rq_node->attr = *attr;
		weft_rq_enqueue(&arbiter->rq, entity, rq_node);
	}
	arbiter->pacing = *pacing;
	open = weft_arbiter_next(arbiter, &client->pick) == conn;
	/* A connection that waits only for its own chunks needs no stall check. */
	if (!open && (arbiter->est.bytes != client->bytes || client->pick.node != rq_node))
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &arbiter->stall_work, WEFT_STALL_PERIOD);
	client->asked = true;
	client->refused = !open;
unlock:
	spin_unlock(&arbiter->lock);
	return open;
}

/* The connection has posted the chunk that it requested. */
void weft_arbiter_posted(struct weft_conn *conn, u32 len, u64 now)
{
	struct weft_arbiter *arbiter = &conn->device->arbiter;
	struct weft_arb_client *client = &conn->client;

	spin_lock(&arbiter->lock);
	weft_rq_dequeue(&client->rq_node);
	weft_rq_charge(&arbiter->rq, &client->pick, len);
	weft_rate_est_begin(&arbiter->est, len, now);
	if (!client->bytes) {
		list_add_tail(&client->node, &arbiter->clients);
		client->moved_at = jiffies;
	}
	client->bytes += len;
	arbiter->moved = true;
	spin_unlock(&arbiter->lock);
}

/* A chunk has completed. The stall check may have written its bytes off already. */
void weft_arbiter_completed(struct weft_conn *conn, u32 len, u64 now)
{
	struct weft_arbiter *arbiter = &conn->device->arbiter;
	struct weft_arb_client *client = &conn->client;

	spin_lock(&arbiter->lock);
	len = min(len, client->bytes);
	if (len)
		weft_rate_est_end(&arbiter->est, len, true, now);
	client->bytes -= len;
	if (!client->bytes)
		list_del_init(&client->node);
	client->moved_at = jiffies;
	client->stalled = false;
	client->asked = true;
	spin_unlock(&arbiter->lock);
}

/* The link has run tx_run. Unless the connection was refused in that run, it wants no more. */
void weft_arbiter_yield(struct weft_conn *conn)
{
	struct weft_arbiter *arbiter = &conn->device->arbiter;
	struct weft_arb_client *client = &conn->client;

	if (!client->asked)
		return;
	spin_lock(&arbiter->lock);
	if (!client->refused)
		weft_rq_dequeue(&client->rq_node);
	weft_arbiter_wake_next(arbiter);
	spin_unlock(&arbiter->lock);
	client->asked = client->refused;
	client->refused = false;
}

/* The connection is down. */
void weft_arbiter_leave(struct weft_conn *conn)
{
	struct weft_arbiter *arbiter = &conn->device->arbiter;

	spin_lock(&arbiter->lock);
	weft_arbiter_write_off(arbiter, &conn->client);
	weft_arbiter_wake_next(arbiter);
	spin_unlock(&arbiter->lock);
}
