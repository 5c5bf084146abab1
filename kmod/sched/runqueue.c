// SPDX-License-Identifier: GPL-2.0
/* The run queue. A pick looks at each waiting entity, but not at each node. */
#include <linux/minmax.h>

#include "runqueue.h"

/* A further bit in a pick's @owes and @repays: the minimum share within an entity. */
#define WEFT_MIN_SHARE_OWN	WEFT_NR_MIN_SHARES

void weft_rq_init(struct weft_runqueue *rq)
{
	*rq = (struct weft_runqueue){};
	INIT_LIST_HEAD(&rq->entities);
}

void weft_entity_init(struct weft_sched_entity *entity)
{
	*entity = (struct weft_sched_entity){};
	INIT_LIST_HEAD(&entity->by_age);
}

static bool weft_sched_attr_above(const struct weft_sched_attr *a, const struct weft_sched_attr *b)
{
	if (a->priority != b->priority)
		return a->priority > b->priority;
	return a->deadline < b->deadline;
}

static bool weft_outranks(const struct weft_rq_node *a, const struct weft_rq_node *b)
{
	return weft_sched_attr_above(&a->attr, &b->attr);
}

static bool weft_rq_node_less(struct rb_node *a, const struct rb_node *b)
{
	return weft_outranks(rb_entry(a, struct weft_rq_node, by_attr),
			     rb_entry(b, struct weft_rq_node, by_attr));
}

/*
 * Virtual time stands still while entities that start at it are served, so an endless supply
 * of new entities would starve the rest. New entities therefore start a little ahead.
 */
static void weft_entity_enter(struct weft_runqueue *rq, struct weft_sched_entity *entity)
{
	for (int i = 0; i < WEFT_NR_VTIMES && !entity->known; i++)
		entity->vruntime[i] = rq->starts[i];
	entity->known = true;
	entity->passed = false;
	list_add_tail(&entity->node, &rq->entities);
}

void weft_rq_enqueue(struct weft_runqueue *rq, struct weft_sched_entity *entity,
		     struct weft_rq_node *node)
{
	if (list_empty(&entity->by_age))
		weft_entity_enter(rq, entity);
	list_add_tail(&node->by_age, &entity->by_age);
	rb_add_cached(&node->by_attr, &entity->by_attr, weft_rq_node_less);
	node->entity = entity;
}

void weft_rq_dequeue(struct weft_rq_node *node)
{
	struct weft_sched_entity *entity = node->entity;

	if (!entity)
		return;
	node->entity = NULL;
	rb_erase_cached(&node->by_attr, &entity->by_attr);
	list_del(&node->by_age);
	if (list_empty(&entity->by_age))
		list_del(&entity->node);
}

static struct weft_rq_node *weft_entity_first(const struct weft_sched_entity *entity)
{
	return rb_entry(rb_first_cached(&entity->by_attr), struct weft_rq_node, by_attr);
}

static u8 weft_rq_node_vtime(const struct weft_rq_node *node)
{
	return WEFT_NR_MIN_SHARES + node->attr.priority - WEFT_PRIORITY_LOW;
}

/* An entity cannot save up virtual time that it did not use. */
static u64 weft_entity_vruntime(const struct weft_runqueue *rq,
				const struct weft_sched_entity *entity, u8 vtime)
{
	return max(entity->vruntime[vtime], rq->vtimes[vtime]);
}

static bool weft_had_less(const struct weft_runqueue *rq, const struct weft_rq_node *a,
			  const struct weft_rq_node *b, u8 vtime)
{
	return weft_entity_vruntime(rq, a->entity, vtime) <
	       weft_entity_vruntime(rq, b->entity, vtime);
}

static bool weft_goes_before(const struct weft_runqueue *rq, const struct weft_rq_node *a,
			     const struct weft_rq_node *b)
{
	if (weft_outranks(b, a))
		return false;
	return weft_outranks(a, b) || weft_had_less(rq, a, b, weft_rq_node_vtime(a));
}

static struct weft_rq_node *weft_rq_best(const struct weft_runqueue *rq)
{
	struct weft_rq_node *best = NULL, *first;
	const struct weft_sched_entity *entity;

	list_for_each_entry(entity, &rq->entities, node) {
		first = weft_entity_first(entity);
		if (!best || weft_goes_before(rq, first, best))
			best = first;
	}
	return best;
}

static bool weft_min_share_covers(enum weft_min_share min_share, const struct weft_rq_node *best,
				  const struct weft_rq_node *other)
{
	if (!weft_outranks(best, other))
		return false;
	return min_share == WEFT_MIN_SHARE_ALL ||
	       (!best->attr.trusted && best->attr.user != other->attr.user &&
		other->attr.priority != WEFT_PRIORITY_LOW);
}

/*
 * Of the entities that @best passes over, find the one that has had least of @min_share, and
 * return its first node. An entity that was passed over earlier stays eligible, or it could
 * starve by being the best just whenever the minimum share is due.
 */
static struct weft_rq_node *weft_min_share_first(const struct weft_runqueue *rq,
						 enum weft_min_share min_share,
						 const struct weft_rq_node *best)
{
	bool waiters = min_share == WEFT_MIN_SHARE_ALL && rq->owed[min_share] >= WEFT_BURST;
	struct weft_rq_node *least = NULL, *first;
	const struct weft_sched_entity *entity;

	list_for_each_entry(entity, &rq->entities, node) {
		first = weft_entity_first(entity);
		if (!weft_min_share_covers(min_share, best, first) && !(waiters && entity->passed))
			continue;
		if (!least || weft_had_less(rq, first, least, min_share))
			least = first;
	}
	return least;
}

/* @other, if there is one, is picked if enough is owed. Otherwise the pick adds to the debt. */
static void weft_pick_apply(struct weft_rq_choice *pick, unsigned int min_share, s32 owed,
			    struct weft_rq_node *other)
{
	if (other && owed >= WEFT_BURST) {
		pick->node = other;
		pick->repays |= 1U << min_share;
	} else if (other) {
		pick->owes |= 1U << min_share;
	}
}

static void weft_pick_min_shares(struct weft_rq_choice *pick, const struct weft_runqueue *rq,
				 const struct weft_rq_node *best)
{
	for (int i = 0; i < WEFT_NR_MIN_SHARES; i++) {
		weft_pick_apply(pick, i, rq->owed[i], weft_min_share_first(rq, i, best));
		if (pick->repays) {
			pick->owes = 0;
			pick->vtime = i;
			return;
		}
	}
}

bool weft_rq_pick(const struct weft_runqueue *rq, struct weft_rq_choice *pick)
{
	struct weft_rq_node *best = weft_rq_best(rq), *oldest;

	if (!best)
		return false;
	*pick = (struct weft_rq_choice){
		.node	= best,
		.best	= best->attr,
		.vtime	= weft_rq_node_vtime(best),
	};
	if (!list_is_singular(&rq->entities))
		weft_pick_min_shares(pick, rq, best);

	pick->entity = pick->node->entity;
	oldest = list_first_entry(&pick->entity->by_age, struct weft_rq_node, by_age);
	weft_pick_apply(pick, WEFT_MIN_SHARE_OWN, pick->entity->owed,
			weft_outranks(pick->node, oldest) ? oldest : NULL);
	return true;
}

static void weft_min_share_charge(s32 *owed, const struct weft_rq_choice *pick,
				  unsigned int min_share, u32 cost, u32 rate)
{
	if (pick->owes & 1U << min_share)
		*owed += cost;
	else if (pick->repays & 1U << min_share)
		*owed -= cost * rate;
}

static void weft_rq_mark_passed(struct weft_runqueue *rq, const struct weft_sched_attr *best)
{
	struct weft_sched_entity *entity;

	list_for_each_entry(entity, &rq->entities, node)
		entity->passed |= weft_sched_attr_above(best, &weft_entity_first(entity)->attr);
}

void weft_rq_charge(struct weft_runqueue *rq, const struct weft_rq_choice *pick, u32 cost)
{
	struct weft_sched_entity *entity = pick->entity;
	u64 began = weft_entity_vruntime(rq, entity, pick->vtime);

	rq->vtimes[pick->vtime] = began;
	rq->starts[pick->vtime] = began + (cost + 1) / 2;
	entity->vruntime[pick->vtime] = began + cost;
	weft_min_share_charge(&rq->owed[WEFT_MIN_SHARE_ALL], pick, WEFT_MIN_SHARE_ALL, cost,
			      WEFT_MIN_SHARE);
	weft_min_share_charge(&rq->owed[WEFT_MIN_SHARE_USERS], pick, WEFT_MIN_SHARE_USERS, cost, 1);
	weft_min_share_charge(&entity->owed, pick, WEFT_MIN_SHARE_OWN, cost, WEFT_MIN_SHARE);

	if (pick->owes & 1U << WEFT_MIN_SHARE_ALL)
		weft_rq_mark_passed(rq, &pick->best);
	entity->passed = false;
	if (!list_empty(&entity->by_age))
		list_move_tail(&entity->node, &rq->entities);
}
