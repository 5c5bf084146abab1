// SPDX-License-Identifier: MIT
/*
 * How much the pool pins. RLIMIT_MEMLOCK covers the whole process, and nothing
 * can take memory from a context that is not being called. So the pool stops
 * growing short of the limit, and the puts that end a burst give memory back.
 * Memory that is soon needed again belongs to a steady load, and is then kept.
 */
#include <search.h>
#include <sys/param.h>
#include <unistd.h>

#include "pool/state.h"

#define USUAL_SLAB (256UL << 10)
#define MAX_SLAB (1UL << 30)
/* A reserve of this size lets the module pin plain pointers in its largest steps. */
#define MAX_RESERVE (4UL << 20)
#define STEADY_SECONDS 10

/* The vDSO serves the coarse clock on any machine, so this is no system call. */
static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	return time.tv_sec;
}

static uint64_t excess(uint64_t amount, uint64_t bound)
{
	return amount > bound ? amount - bound : 0;
}

/* The part of the limit that is kept for pinning plain pointers: at least two pages. */
static uint64_t reserve(uint64_t limit)
{
	return MAX(MIN(limit / 16, MAX_RESERVE), 2UL * getpagesize());
}

/* A close would submit the caller's entries, of which some may be half filled in. */
static bool may_be_preparing(const struct weft *ctx)
{
	return ctx->ring->sq_tail != ctx->ring->shared->sq_tail;
}

/* The caller's last failure and last completion stay as they are. */
static bool close_quietly(struct weft *ctx, weft_handle region)
{
	const struct weft before = *ctx;
	int err = weft_close(ctx, region);

	weft_restore_failure(ctx, &before);
	ctx->cqe = before.cqe;
	return !err;
}

static void note_release(struct bin *bin, uint64_t len)
{
	if (now() - bin->released_at > STEADY_SECONDS)
		bin->released = 0;
	bin->released += len;
	bin->released_at = now();
}

static void note_growth(struct weft_pool *pool, struct bin *bin, uint64_t len)
{
	uint64_t again = now() - bin->released_at > STEADY_SECONDS ? 0 : MIN(len, bin->released);

	bin->released -= again;
	pool->working_set += again;
}

uint32_t weft_pool_shortfall(const struct bin *bin)
{
	const struct size_class *class = bin->class;

	return MIN(excess(class->limits.min, class->stats.blocks), MAX_SLAB / bin->stride ?: 1);
}

int weft_pool_add_slab(struct weft *ctx, struct bin *bin, uint32_t blocks)
{
	struct weft_pool_stats *stats = &bin->class->stats;
	struct weft_pool *pool = ctx->pool;
	struct slab *slab;
	int err = weft_slab_create(ctx, blocks, bin->stride, pool->huge, &slab);

	if (err)
		return err;
	if (!tsearch(slab, &pool->slabs, weft_slab_compare)) {
		if (!may_be_preparing(ctx))
			close_quietly(ctx, slab->region);
		weft_slab_destroy(slab);
		return weft_fail(ctx, -ENOMEM, WEFT_R_NO_MEMORY, 0, 0, 0);
	}
	slab->bin = bin;
	slab->serves_minimum = weft_pool_shortfall(bin);
	if (slab->serves_minimum)
		pool->minimum_bytes += slab->len;
	else
		idle_add(pool, slab);
	LIST_INSERT_HEAD(&bin->ready, slab, link);
	stats->blocks += blocks;
	stats->pinned_bytes += slab->len;
	stats->huge_bytes += slab->huge ? slab->len : 0;
	note_growth(pool, bin, slab->len);
	return 0;
}

static void remove_slab(struct weft_pool *pool, struct slab *slab)
{
	struct weft_pool_stats *stats = &slab->bin->class->stats;

	note_release(slab->bin, slab->len);
	stats->blocks -= slab->blocks;
	stats->pinned_bytes -= slab->len;
	stats->huge_bytes -= slab->huge ? slab->len : 0;
	idle_remove(pool, slab);
	LIST_REMOVE(slab, link);
	tdelete(slab, &pool->slabs, weft_slab_compare);
	weft_slab_destroy(slab);
}

/* Give back one idle slab. A close fails if a grant or a request still uses the slab. */
static bool release_idle_slab(struct weft *ctx)
{
	if (may_be_preparing(ctx))
		return false;
	for (struct slab *slab = TAILQ_FIRST(&ctx->pool->idle); slab;
	     slab = TAILQ_NEXT(slab, idle_link)) {
		if (close_quietly(ctx, slab->region)) {
			remove_slab(ctx->pool, slab);
			return true;
		}
	}
	return false;
}

/* What has been idle all the time since the last review is no longer part of the load. */
static void review_working_set(struct weft_pool *pool)
{
	if (now() - pool->reviewed_at <= STEADY_SECONDS)
		return;
	pool->working_set = excess(pool->working_set, pool->least_idle);
	pool->least_idle = pool->idle_bytes;
	pool->reviewed_at = now();
}

void weft_pool_trim(struct weft *ctx)
{
	struct weft_pool *pool = ctx->pool;

	review_working_set(pool);
	while (pool->idle_bytes > pool->share + pool->working_set && release_idle_slab(ctx))
		;
}

/*
 * Read the limit, and set the pool's share of idle memory. A pool takes half of what
 * others leave of the lower half of the limit, so that many pools together still leave the
 * upper half free. Returns how large a slab should be.
 */
static size_t update_budget(struct weft_pool *pool, struct memlock *memlock)
{
	uint64_t own = 0, others, least;

	for (unsigned int i = 0; i < pool->count; i++)
		own += pool->classes[i].stats.pinned_bytes;
	*memlock = weft_memlock_read();
	memlock->used = MAX(memlock->used, own);
	others = memlock->used - own + pool->minimum_bytes;
	least = excess(memlock->limit, others + reserve(memlock->limit)) / 16;
	pool->limit = memlock->limit;
	pool->share = MAX(excess(memlock->limit / 2, others) / 2, least);
	return pool->huge ? HUGE_PAGE : MIN(USUAL_SLAB, least);
}

void weft_pool_leave_room(struct weft *ctx)
{
	struct weft_pool *pool = ctx->pool;
	struct memlock memlock;
	uint64_t keep;

	if (!pool || !pool->idle_bytes)
		return;
	update_budget(pool, &memlock);
	keep = excess(pool->idle_bytes,
		      excess(memlock.used + reserve(memlock.limit), memlock.limit));
	while (pool->idle_bytes > keep && release_idle_slab(ctx))
		;
}

static void add_advice(struct weft *ctx, const char *advice)
{
	const struct weft_status cause = ctx->status;
	char text[WEFT_ERROR_SIZE];

	weft_fail_text(ctx, cause.error, cause.reason, "%s; %s",
		       weft_strerror(&cause, text, sizeof(text)), advice);
	ctx->status = cause;
}

/* Whether the last failure was to pin something that could fit under the limit */
static bool lacked_room(const struct weft *ctx)
{
	const struct weft_status *status = &ctx->status;

	return status->reason == WEFT_R_MEMLOCK && status->detail[0] <= status->detail[1];
}

bool weft_pool_make_room(struct weft *ctx)
{
	if (!ctx->pool || !ctx->pool->idle_bytes || !lacked_room(ctx))
		return false;
	if (may_be_preparing(ctx))
		add_advice(ctx, "or submit the prepared requests first, "
				"so that the pool can give back idle memory");
	return release_idle_slab(ctx);
}

static int fail_at_reserve(struct weft *ctx, const struct bin *bin, const struct memlock *memlock)
{
	uint64_t len = roundup(bin->stride, (size_t)getpagesize());

	weft_fail(ctx, -ENOMEM, WEFT_R_MEMLOCK, len, memlock->limit, memlock->used);
	if (memlock->used + len <= memlock->limit)
		add_advice(ctx, "the pool leaves the rest for plain pointers");
	return -ENOMEM;
}

/* Only a class's minimum may use the reserve. */
static uint32_t next_slab_blocks(const struct bin *bin, size_t usual, const struct memlock *memlock)
{
	const struct size_class *class = bin->class;
	uint64_t room = excess(memlock->limit, memlock->used + reserve(memlock->limit));
	uint64_t blocks = (room - room % getpagesize()) / bin->stride;

	blocks = MIN(blocks, usual / bin->stride ?: 1);
	blocks = MAX(blocks, weft_pool_shortfall(bin));
	return class->limits.max ? MIN(blocks, class->limits.max - class->stats.blocks) : blocks;
}

static int add_what_fits(struct weft *ctx, struct bin *bin)
{
	struct memlock memlock;
	size_t usual = update_budget(ctx->pool, &memlock);
	int err = 0;

	for (uint32_t blocks = next_slab_blocks(bin, usual, &memlock); blocks; blocks /= 2) {
		err = weft_pool_add_slab(ctx, bin, blocks);
		if (!err || ctx->status.reason != WEFT_R_MEMLOCK)
			break;
	}
	if (err)
		return err;
	/* Another thread may have taken the same room meanwhile. */
	if (!LIST_EMPTY(&bin->ready))
		weft_pool_leave_room(ctx);
	return LIST_EMPTY(&bin->ready) ? fail_at_reserve(ctx, bin, &memlock) : 0;
}

int weft_pool_grow(struct weft *ctx, struct bin *bin)
{
	int err;

	do
		err = add_what_fits(ctx, bin);
	while (err && weft_pool_make_room(ctx));
	/* A load that runs into the limit must not keep the whole of it when it ends. */
	if (err && lacked_room(ctx))
		ctx->pool->working_set = 0;
	return err;
}
