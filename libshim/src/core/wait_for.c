// SPDX-License-Identifier: MIT
/*
 * Waiting for a given set of requests. Completions stay on the ring until the
 * whole set is there, so a wait that fails has taken nothing. Each is looked up
 * once, in a hash table of the members still missing.
 */
#include <stdlib.h>
#include <string.h>

#include "core/context.h"

#define SMALL_SET 128 /* needs no allocation */
#define NONE UINT32_MAX

struct set {
	const uint64_t *user_data;
	struct weft_cqe *cqes;
	uint32_t count;
	uint32_t found;
	uint32_t scanned; /* the ring index of the first completion not looked at */
	/* Each has @count entries. A member is an index into @user_data. */
	uint32_t *buckets; /* the first missing member of each chain */
	uint32_t *next; /* the member after this one in its chain */
	uint32_t *indices; /* where on the ring the found completions are */
};

static uint32_t *set_bucket(const struct set *set, uint64_t user_data)
{
	uint64_t hash = user_data * 0x9e3779b97f4a7c15ULL >> 32;

	return &set->buckets[hash * set->count >> 32];
}

static void set_init(struct set *set, uint32_t *space)
{
	set->buckets = space;
	set->next = set->buckets + set->count;
	set->indices = set->next + set->count;
	memset(set->buckets, 0xff, set->count * sizeof(*set->buckets));

	/* Backwards, so that equal values match in the order listed. */
	for (uint32_t member = set->count; member--;) {
		uint32_t *bucket = set_bucket(set, set->user_data[member]);

		set->next[member] = *bucket;
		*bucket = member;
	}
}

/* The link that holds a missing member with @user_data, or else NONE. */
static uint32_t *set_find(const struct set *set, uint64_t user_data)
{
	uint32_t *link = set_bucket(set, user_data);

	while (*link != NONE && set->user_data[*link] != user_data)
		link = &set->next[*link];
	return link;
}

static uint64_t set_any_missing(const struct set *set)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (set->buckets[i] != NONE)
			return set->user_data[set->buckets[i]];
	return 0;
}

/* Match the completions that are new. Returns how many members are still missing. */
static uint32_t set_scan(struct set *set, const struct ring *ring)
{
	uint32_t tail = ring_cq_tail(ring);

	for (; set->scanned != tail && set->found < set->count; set->scanned++) {
		const struct weft_cqe *cqe = ring_cqe(ring, set->scanned);
		uint32_t *link = set_find(set, cqe->user_data);

		if (*link == NONE)
			continue;
		if (set->cqes)
			set->cqes[*link] = *cqe;
		*link = set->next[*link];
		set->indices[set->found++] = set->scanned;
	}
	return set->count - set->found;
}

/* Refuse a wait that could never end. */
static int set_check(struct weft *ctx, const struct set *set, uint32_t missing)
{
	const struct ring *ring = ctx->ring;

	if (missing > ring->sq_tail - set->scanned)
		return weft_fail(ctx, -ENOENT, WEFT_R_NOT_FOUND, set_any_missing(set), 0, 0);
	/* No completion is consumed during the wait, so these entries would never start. */
	for (uint32_t i = ring->cq_entries; i < ring_outstanding(ring); i++)
		if (*set_find(set, ring_sqe(ring, ring->cq_head + i)->user_data) != NONE)
			return weft_fail_ring_full(ctx, ring->cq_entries);
	if (set->scanned - ring->cq_head + missing > ring->cq_entries)
		return weft_fail_ring_full(ctx, ring->cq_entries);
	return 0;
}

static int set_wait(struct weft *ctx, struct set *set, uint64_t deadline)
{
	struct ring *ring = ctx->ring;
	uint32_t missing;
	int err = 0;

	while ((missing = set_scan(set, ring))) {
		if (!err)
			err = set_check(ctx, set, missing);
		if (err)
			return err;
		err = weft_enter(ctx, set->scanned - ring->cq_head + missing, deadline);
	}
	/*
	 * If the set was already complete, nothing has been submitted yet. Fenced requests
	 * must be submitted while the failures before them are unread.
	 */
	weft_submit(ctx);
	ring_remove(ring, set->indices, set->count);
	return 0;
}

int weft_wait_for(struct weft *ctx, const uint64_t *user_data, struct weft_cqe *cqes,
		  unsigned int count, int timeout_ms)
{
	struct set set = { .user_data = user_data, .cqes = cqes, .count = count };
	uint32_t small[3 * SMALL_SET], *space = small;
	int err = weft_check_owner(ctx);

	if (err)
		return err;
	if (count > ctx->ring->cq_entries)
		return weft_fail(ctx, -EINVAL, WEFT_R_VALUE, count, 0, ctx->ring->cq_entries);
	if (count > SMALL_SET)
		space = malloc(3 * sizeof(*space) * count);
	if (!space)
		return weft_fail(ctx, -ENOMEM, WEFT_R_NO_MEMORY, 0, 0, 0);
	if (count) {
		set.scanned = ctx->ring->cq_head;
		set_init(&set, space);
		err = set_wait(ctx, &set, weft_deadline(timeout_ms));
	}
	if (space != small)
		free(space);
	/* Taking the set may have made room for more. */
	if (!err)
		weft_submit(ctx);
	return err;
}
