// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the oldest receive for an arrival, and the other way round.
 *
 * A receive is for one endpoint or any, and for one tag or several. It waits in
 * the one list that fits, and an arrival in all four, so that either finds the
 * other without walking past strangers. The lists by tag are hash buckets.
 */
#include <linux/hash.h>

#include "match.h"

#define WEFT_LEAST_BUCKETS	256U

/* The sizes that are kept for reuse, and how many of each: a burst of either is common. */
static const struct weft_spare_size {
	u32 least;
	u32 len;
	u32 count;
} weft_spare_sizes[WEFT_SPARE_SIZES] = {
	{ 0, SZ_256, 1024 },
	{ SZ_4K + 1, SZ_8K, 16 },
};

static_assert(sizeof(struct weft_arrival) + WEFT_MAX_EAGER <= SZ_8K);

struct weft_bucket {
	struct list_head receives;
	struct list_head arrivals[2];	/* by whether for any endpoint */
};

void weft_inbox_init(struct weft_inbox *inbox)
{
	for (int i = 0; i < WEFT_NR_CHANNELS; i++) {
		INIT_LIST_HEAD(&inbox->receives[i]);
		INIT_LIST_HEAD(&inbox->arrivals[i]);
	}
}

void weft_matcher_init(struct weft_matcher *matcher)
{
	mutex_init(&matcher->lock);
	weft_inbox_init(&matcher->any);
	matcher->salt = get_random_u64();
	for (int i = 0; i < WEFT_SPARE_SIZES; i++)
		matcher->spares[i].room = weft_spare_sizes[i].count;
}

void weft_matcher_free(struct weft_matcher *matcher)
{
	struct weft_arrival *arrival;

	for (int i = 0; i < WEFT_SPARE_SIZES; i++) {
		while ((arrival = matcher->spares[i].first)) {
			matcher->spares[i].first = arrival->next_spare;
			kvfree(arrival);
		}
	}
	kvfree(matcher->buckets);
}

static struct weft_spares *weft_spares_for(struct weft_matcher *matcher, u32 *len)
{
	for (int i = 0; i < WEFT_SPARE_SIZES; i++) {
		if (*len >= weft_spare_sizes[i].least && *len <= weft_spare_sizes[i].len) {
			*len = weft_spare_sizes[i].len;
			return &matcher->spares[i];
		}
	}
	return NULL;
}

/* With room for @size bytes of data. A receiver that is behind keeps one for every message. */
struct weft_arrival *weft_arrival_clone(struct weft_matcher *matcher,
					const struct weft_arrival *arrival, u32 size)
{
	u32 len = sizeof(*arrival) + size;
	struct weft_spares *spares = weft_spares_for(matcher, &len);
	struct weft_arrival *clone = spares ? spares->first : NULL;
	u16 overdraft = 0;

	if (clone) {
		spares->first = clone->next_spare;
		spares->room++;
	} else {
		clone = weft_context_alloc_promised(arrival->ep->object.ctx, len, &overdraft);
	}
	if (clone) {
		*clone = *arrival;
		clone->spares = overdraft ? NULL : spares;
		clone->overdraft = overdraft;
	}
	return clone;
}

void weft_arrival_put(struct weft_arrival *arrival)
{
	struct weft_spares *spares = arrival->spares;

	if (!spares || !spares->room) {
		weft_overdraft_return(arrival->ep->object.ctx, arrival->overdraft);
		kvfree(arrival);
		return;
	}
	arrival->next_spare = spares->first;
	spares->first = arrival;
	spares->room--;
}

/* For a context that can have @entries receives posted, which is a power of two. */
int weft_matcher_setup(struct weft_context *ctx, u32 entries)
{
	struct weft_matcher *matcher = &to_owner(ctx)->matcher;
	u32 count = max(entries / 2, WEFT_LEAST_BUCKETS);

	kvfree(matcher->buckets);
	matcher->buckets = kvmalloc_array(count, sizeof(*matcher->buckets),
					  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!matcher->buckets)
		return -ENOMEM;
	matcher->bits = ilog2(count);
	for (struct weft_bucket *bucket = matcher->buckets; count--; bucket++) {
		INIT_LIST_HEAD(&bucket->receives);
		INIT_LIST_HEAD(&bucket->arrivals[false]);
		INIT_LIST_HEAD(&bucket->arrivals[true]);
	}
	return 0;
}

static struct weft_bucket *weft_bucket(struct weft_matcher *matcher, struct weft_endpoint *ep,
				       u64 tag)
{
	return &matcher->buckets[hash_64((tag ^ matcher->salt) + (uintptr_t)ep, matcher->bits)];
}

static struct list_head *weft_receives(struct weft_matcher *matcher, struct weft_endpoint *ep,
				       enum weft_channel channel, bool by_tag, u64 tag)
{
	if (by_tag)
		return &weft_bucket(matcher, ep, tag)->receives;
	return &(ep ? &ep->inbox : &matcher->any)->receives[channel];
}

static struct list_head *weft_arrivals(struct weft_matcher *matcher, struct weft_endpoint *ep,
				       enum weft_channel channel, bool by_tag, u64 tag)
{
	if (by_tag)
		return &weft_bucket(matcher, ep, tag)->arrivals[!ep];
	return &(ep ? &ep->inbox : &matcher->any)->arrivals[channel];
}

static bool weft_recv_by_tag(const struct weft_op *op)
{
	return op->req.sqe.tag_mask == U64_MAX;
}

static bool weft_matches(const struct weft_op *op, const struct weft_arrival *arrival)
{
	return (op->ep ? op->ep == arrival->ep : !arrival->ep->private) &&
	       !((op->req.sqe.tag ^ arrival->value) & op->req.sqe.tag_mask);
}

/* In how many of its endpoint's lists, and as many for any, an arrival belongs. */
static int weft_arrival_ways(const struct weft_arrival *arrival)
{
	return arrival->channel == WEFT_MESSAGES ? 2 : 1;
}

void weft_match_add_receive(struct weft_matcher *matcher, struct weft_op *op)
{
	op->order = matcher->posted++;
	list_add_tail(&op->queue, weft_receives(matcher, op->ep, weft_recv_channel(op),
						weft_recv_by_tag(op), op->req.sqe.tag));
}

/* The first in @receives that matches, if it is older than @best. */
static struct weft_op *weft_better_receive(struct list_head *receives, struct weft_op *best,
					   const struct weft_arrival *arrival)
{
	struct weft_op *op;

	list_for_each_entry(op, receives, queue) {
		if (best && op->order > best->order)
			break;
		if (weft_matches(op, arrival))
			return op;
	}
	return best;
}

/* Takes it off its list. */
struct weft_op *weft_match_receive(struct weft_matcher *matcher, const struct weft_arrival *arrival)
{
	struct weft_op *best = NULL;
	struct list_head *list;

	if (!arrival->ep->revealed)
		return NULL;
	for (int by_tag = 0; by_tag < weft_arrival_ways(arrival); by_tag++) {
		for (int any = 0; any < 2; any++) {
			list = weft_receives(matcher, any ? NULL : arrival->ep, arrival->channel,
					     by_tag, arrival->value);
			best = weft_better_receive(list, best, arrival);
		}
	}
	if (best)
		list_del_init(&best->queue);
	return best;
}

/* Until its endpoint is revealed, it is only in that one's inbox. */
void weft_match_add_arrival(struct weft_matcher *matcher, struct weft_arrival *arrival)
{
	struct list_head *node;

	for (int by_tag = 0; by_tag < 2; by_tag++) {
		for (int any = 0; any < 2; any++) {
			node = &arrival->nodes[any][by_tag];
			if (by_tag == weft_arrival_ways(arrival) || (any && arrival->ep->private) ||
			    (!arrival->ep->revealed && (any || by_tag)))
				INIT_LIST_HEAD(node);
			else
				list_add_tail(node, weft_arrivals(matcher, any ? NULL : arrival->ep,
								  arrival->channel, by_tag,
								  arrival->value));
		}
	}
}

/* @new takes its place in line. */
void weft_match_replace_arrival(struct weft_arrival *old, struct weft_arrival *new)
{
	for (int any = 0; any < 2; any++) {
		for (int by_tag = 0; by_tag < 2; by_tag++) {
			list_add(&new->nodes[any][by_tag], &old->nodes[any][by_tag]);
			list_del(&old->nodes[any][by_tag]);
		}
	}
}

void weft_match_remove_arrival(struct weft_arrival *arrival)
{
	for (int any = 0; any < 2; any++) {
		list_del(&arrival->nodes[any][false]);
		list_del(&arrival->nodes[any][true]);
	}
}

/* Leaves it on its lists. */
struct weft_arrival *weft_match_arrival(struct weft_matcher *matcher, const struct weft_op *op)
{
	bool any = !op->ep, by_tag = weft_recv_by_tag(op);
	struct list_head *node, *list;
	struct weft_arrival *arrival;

	list = weft_arrivals(matcher, op->ep, weft_recv_channel(op), by_tag, op->req.sqe.tag);
	list_for_each(node, list) {
		arrival = container_of(node - (2 * any + by_tag), struct weft_arrival, nodes[0][0]);
		if (weft_matches(op, arrival))
			return arrival;
	}
	return NULL;
}
