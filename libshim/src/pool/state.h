/* SPDX-License-Identifier: MIT */
/* What pool.c, which serves gets and puts, shares with limit.c, which gives memory back. */
#ifndef WEFT_POOL_STATE_H
#define WEFT_POOL_STATE_H

#include <time.h>

#include "pool/pool.h"
#include "pool/slab.h"

/* The default classes have 1 to 8 pages of 4 KiB, then four sizes to each doubling up to 16 MiB. */
#define MAX_BINS (8 + 4 * 9)

/* The blocks of one size. A configured class has one bin, and a default class several. */
struct bin {
	struct size_class *class;
	size_t stride;
	LIST_HEAD(, slab) ready; /* the slabs that have a block ready */
	uint64_t released; /* bytes given back lately, and not pinned again */
	time_t released_at;
};

struct size_class {
	struct weft_pool_class limits;
	struct bin *first_bin, *last_bin;
	struct weft_pool_stats stats;
};

struct weft_pool {
	bool huge;
	unsigned int count;
	struct size_class classes[WEFT_POOL_CLASSES]; /* smallest first */
	struct bin bins[MAX_BINS]; /* likewise */
	void *slabs; /* all of them, in a tree by address */

	/* The slabs that have no block out and serve no minimum, longest idle first */
	TAILQ_HEAD(, slab) idle;
	uint64_t idle_bytes;
	/* Idle bytes beyond the sum of these two are given back. */
	uint64_t share;
	uint64_t working_set; /* bytes that were given back, and soon needed again */
	uint64_t least_idle; /* since the working set was last reviewed */
	time_t reviewed_at;

	uint64_t limit; /* as last seen */
	uint64_t minimum_bytes; /* in the slabs that serve minimums */
};

/* RLIMIT_MEMLOCK as it applies to this thread, and what the whole process has pinned */
struct memlock {
	uint64_t limit; /* UINT64_MAX for none */
	uint64_t used; /* zero without a limit, or if unknown */
};

#pragma GCC visibility push(hidden)

/* memlock.c */
struct memlock weft_memlock_read(void);

/* limit.c */
int weft_pool_add_slab(struct weft *ctx, struct bin *bin, uint32_t blocks);
/* Add a slab that leaves room for plain pointers, giving back idle ones if that takes it. */
int weft_pool_grow(struct weft *ctx, struct bin *bin);
void weft_pool_trim(struct weft *ctx);
/* How many blocks the bin's class lacks of its minimum, as far as one slab holds them */
uint32_t weft_pool_shortfall(const struct bin *bin);

#pragma GCC visibility pop

static inline bool slab_is_idle(const struct slab *slab)
{
	return slab->ready == slab->blocks && !slab->serves_minimum;
}

static inline void idle_add(struct weft_pool *pool, struct slab *slab)
{
	TAILQ_INSERT_TAIL(&pool->idle, slab, idle_link);
	pool->idle_bytes += slab->len;
}

static inline void idle_remove(struct weft_pool *pool, struct slab *slab)
{
	TAILQ_REMOVE(&pool->idle, slab, idle_link);
	pool->idle_bytes -= slab->len;
	if (pool->idle_bytes < pool->least_idle)
		pool->least_idle = pool->idle_bytes;
}

#endif /* WEFT_POOL_STATE_H */
