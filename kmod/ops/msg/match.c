// SPDX-License-Identifier: GPL-2.0
/*
 * Tag matching: finding the oldest receive for an envelope, and the oldest envelope for a
 * receive.
 *
 * A receive is for one endpoint or any, and for one tag or several. It is on the one posted
 * list for that combination, and an envelope is on all four unexpected lists. So a search
 * seldom walks past entries that cannot match. The lists by tag are hash buckets.
 */
#include <linux/hash.h>

#include "match.h"

#define WEFT_MIN_BUCKETS	256U

/* The envelope sizes that are kept for reuse, and how many of each. Bursts of both are common. */
static const struct weft_spare_size {
	u32 least;
	u32 len;
	u32 count;
} weft_spare_sizes[WEFT_SPARE_SIZES] = {
	{ 0, SZ_256, 1024 },
	{ SZ_4K + 1, SZ_8K, 16 },
};

static_assert(sizeof(struct weft_envelope) + WEFT_MAX_EAGER <= SZ_8K);

struct weft_bucket {
	struct list_head posted;
	struct list_head unexpected[2];	/* indexed by: for any endpoint? */
};

void weft_match_queues_init(struct weft_match_queues *queues)
{
	for (int i = 0; i < WEFT_NR_MATCH_CLASSES; i++) {
		INIT_LIST_HEAD(&queues->posted[i]);
		INIT_LIST_HEAD(&queues->unexpected[i]);
	}
}

void weft_matcher_init(struct weft_matcher *matcher)
{
	mutex_init(&matcher->lock);
	weft_match_queues_init(&matcher->any);
	matcher->salt = get_random_u64();
	for (int i = 0; i < WEFT_SPARE_SIZES; i++)
		matcher->spares[i].room = weft_spare_sizes[i].count;
}

void weft_matcher_free(struct weft_matcher *matcher)
{
	struct weft_envelope *envelope;

	for (int i = 0; i < WEFT_SPARE_SIZES; i++) {
		while ((envelope = matcher->spares[i].first)) {
			matcher->spares[i].first = envelope->next_spare;
			kvfree(envelope);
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

/*
 * Copy @envelope, with room for @size bytes of data. A receiver that is behind does this for
 * every message, hence the spares.
 */
struct weft_envelope *weft_envelope_clone(struct weft_matcher *matcher,
					  const struct weft_envelope *envelope, u32 size)
{
	u32 len = sizeof(*envelope) + size;
	struct weft_spares *spares = weft_spares_for(matcher, &len);
	struct weft_envelope *clone = spares ? spares->first : NULL;
	u16 overdraft = 0;

	if (clone) {
		spares->first = clone->next_spare;
		spares->room++;
	} else {
		clone = weft_context_alloc_credited(envelope->ep->object.ctx, len, &overdraft);
	}
	if (clone) {
		*clone = *envelope;
		clone->spares = overdraft ? NULL : spares;
		clone->overdraft = overdraft;
	}
	return clone;
}

void weft_envelope_put(struct weft_envelope *envelope)
{
	struct weft_spares *spares = envelope->spares;

	if (!spares || !spares->room) {
		weft_overdraft_return(envelope->ep->object.ctx, envelope->overdraft);
		kvfree(envelope);
		return;
	}
	envelope->next_spare = spares->first;
	spares->first = envelope;
	spares->room--;
}

/* @entries, a power of two, is how many receives the context can have posted. */
int weft_matcher_setup(struct weft_context *ctx, u32 entries)
{
	struct weft_matcher *matcher = &to_ep_context(ctx)->matcher;
	u32 count = max(entries / 2, WEFT_MIN_BUCKETS);

	kvfree(matcher->buckets);
	matcher->buckets = kvmalloc_array(count, sizeof(*matcher->buckets),
					  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!matcher->buckets)
		return -ENOMEM;
	matcher->bits = ilog2(count);
	for (struct weft_bucket *bucket = matcher->buckets; count--; bucket++) {
		INIT_LIST_HEAD(&bucket->posted);
		INIT_LIST_HEAD(&bucket->unexpected[false]);
		INIT_LIST_HEAD(&bucket->unexpected[true]);
	}
	return 0;
}

static struct weft_bucket *weft_bucket(struct weft_matcher *matcher, struct weft_endpoint *ep,
				       u64 tag)
{
	return &matcher->buckets[hash_64((tag ^ matcher->salt) + (uintptr_t)ep, matcher->bits)];
}

static struct list_head *weft_posted_list(struct weft_matcher *matcher, struct weft_endpoint *ep,
					  enum weft_match_class match_class, bool by_tag, u64 tag)
{
	if (by_tag)
		return &weft_bucket(matcher, ep, tag)->posted;
	return &(ep ? &ep->queues : &matcher->any)->posted[match_class];
}

static struct list_head *weft_unexpected_list(struct weft_matcher *matcher,
					      struct weft_endpoint *ep,
					      enum weft_match_class match_class, bool by_tag,
					      u64 tag)
{
	if (by_tag)
		return &weft_bucket(matcher, ep, tag)->unexpected[!ep];
	return &(ep ? &ep->queues : &matcher->any)->unexpected[match_class];
}

static bool weft_recv_by_tag(const struct weft_op *op)
{
	return op->req.sqe.tag_mask == U64_MAX;
}

static bool weft_matches(const struct weft_op *op, const struct weft_envelope *envelope)
{
	return (op->ep ? op->ep == envelope->ep : !envelope->ep->private) &&
	       !((op->req.sqe.tag ^ envelope->value) & op->req.sqe.tag_mask);
}

/* How many of its endpoint's lists an envelope is on. It is on as many lists for any endpoint. */
static int weft_envelope_nr_lists(const struct weft_envelope *envelope)
{
	return envelope->match_class == WEFT_MESSAGES ? 2 : 1;
}

void weft_match_add_receive(struct weft_matcher *matcher, struct weft_op *op)
{
	op->order = matcher->nr_posted++;
	list_add_tail(&op->queue, weft_posted_list(matcher, op->ep, weft_recv_class(op),
						   weft_recv_by_tag(op), op->req.sqe.tag));
}

/* Returns the first match in @receives if that is older than @best, and otherwise @best. */
static struct weft_op *weft_better_receive(struct list_head *receives, struct weft_op *best,
					   const struct weft_envelope *envelope)
{
	struct weft_op *op;

	list_for_each_entry(op, receives, queue) {
		if (best && op->order > best->order)
			break;
		if (weft_matches(op, envelope))
			return op;
	}
	return best;
}

/* Find the oldest matching receive, and take it off its posted list. */
struct weft_op *weft_match_receive(struct weft_matcher *matcher,
				   const struct weft_envelope *envelope)
{
	struct weft_op *best = NULL;
	struct list_head *list;

	if (!envelope->ep->matching)
		return NULL;
	for (int by_tag = 0; by_tag < weft_envelope_nr_lists(envelope); by_tag++) {
		for (int any = 0; any < 2; any++) {
			list = weft_posted_list(matcher, any ? NULL : envelope->ep,
						envelope->match_class, by_tag, envelope->value);
			best = weft_better_receive(list, best, envelope);
		}
	}
	if (best)
		list_del_init(&best->queue);
	return best;
}

/* Until matching is enabled on the endpoint, the envelope is only on the endpoint's own list. */
void weft_match_add_envelope(struct weft_matcher *matcher, struct weft_envelope *envelope)
{
	struct list_head *node;

	for (int by_tag = 0; by_tag < 2; by_tag++) {
		for (int any = 0; any < 2; any++) {
			node = &envelope->nodes[any][by_tag];
			if (by_tag == weft_envelope_nr_lists(envelope) ||
			    (any && envelope->ep->private) ||
			    (!envelope->ep->matching && (any || by_tag)))
				INIT_LIST_HEAD(node);
			else
				list_add_tail(node,
					      weft_unexpected_list(matcher,
								   any ? NULL : envelope->ep,
								   envelope->match_class, by_tag,
								   envelope->value));
		}
	}
}

/* @new takes the place of @old on all lists. */
void weft_match_replace_envelope(struct weft_envelope *old, struct weft_envelope *new)
{
	for (int any = 0; any < 2; any++) {
		for (int by_tag = 0; by_tag < 2; by_tag++) {
			list_add(&new->nodes[any][by_tag], &old->nodes[any][by_tag]);
			list_del(&old->nodes[any][by_tag]);
		}
	}
}

void weft_match_remove_envelope(struct weft_envelope *envelope)
{
	for (int any = 0; any < 2; any++) {
		list_del(&envelope->nodes[any][false]);
		list_del(&envelope->nodes[any][true]);
	}
}

/* Find the oldest matching envelope, and leave it on its lists. */
struct weft_envelope *weft_match_envelope(struct weft_matcher *matcher, const struct weft_op *op)
{
	bool any = !op->ep, by_tag = weft_recv_by_tag(op);
	struct list_head *node, *list;
	struct weft_envelope *envelope;

	list = weft_unexpected_list(matcher, op->ep, weft_recv_class(op), by_tag, op->req.sqe.tag);
	list_for_each(node, list) {
		envelope = container_of(node - (2 * any + by_tag), struct weft_envelope,
					nodes[0][0]);
		if (weft_matches(op, envelope))
			return envelope;
	}
	return NULL;
}
