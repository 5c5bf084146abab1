// SPDX-License-Identifier: MIT
/* The pool: size classes, and getting and putting their blocks. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "pool/state.h"

/* Keeps atomics aligned, and neighbours off each other's cache lines. */
#define BLOCK_ALIGN 64
#define MAX_BLOCK MIN(512ULL << 30, SIZE_MAX / 2)

const struct weft_pool_class weft_pool_defaults[WEFT_POOL_CLASSES] = {
	{ .size = 4 << 10 },
	{ .size = 64 << 10 },
	{ .size = 1 << 20 },
	{ .size = 16 << 20 },
};

static void take_block(struct weft_pool *pool, struct bin *bin, size_t len,
		       struct weft_block *block)
{
	struct weft_pool_stats *stats = &bin->class->stats;
	struct slab *slab = LIST_FIRST(&bin->ready);
	size_t offset;

	if (slab_is_idle(slab))
		idle_remove(pool, slab);
	offset = slab_pop(slab) * bin->stride;
	if (!slab->ready)
		LIST_REMOVE(slab, link);
	stats->allocations++;
	stats->in_use++;
	stats->peak = MAX(stats->peak, stats->in_use);
	block->data = slab->data + offset;
	block->buf = weft_in(slab->region, offset, len);
}

/* The first bin of the class, from @bin on, that has a block of up to @most bytes ready */
static struct bin *find_ready(struct bin *bin, size_t most)
{
	const struct bin *last = bin->class->last_bin;

	while (LIST_EMPTY(&bin->ready))
		if (bin++ == last || bin->stride > most)
			return NULL;
	return bin;
}

/*
 * A block of up to twice the size is acceptable, so that mixed lengths share slabs. Any
 * size is, once the bins have evicted more of each other's bytes than the memlock limit.
 */
static size_t largest_fit(const struct weft_pool *pool, const struct bin *bin)
{
	return pool->working_set > pool->limit ? SIZE_MAX : 2 * bin->stride;
}

static int grow(struct weft *ctx, struct bin *bin)
{
	const struct size_class *class = bin->class;

	if (class->limits.max && class->stats.blocks == class->limits.max)
		return weft_fail_text(ctx, -ENOBUFS, WEFT_OK,
				      "all %u blocks of %" PRIu64 " bytes are in use "
				      "(put one back, or raise the class's maximum)",
				      class->limits.max, class->limits.size);
	return weft_pool_grow(ctx, bin);
}

/* If no slab can be added, a block of any size is better than none. */
static int get_cold(struct weft *ctx, struct bin *bin, size_t len, struct weft_block *block)
{
	struct weft_pool_stats *stats = &bin->class->stats;
	const struct weft before = *ctx;
	int err = grow(ctx, bin);

	bin = find_ready(bin, SIZE_MAX);
	if (!bin) {
		stats->failures++;
		return err;
	}
	weft_restore_failure(ctx, &before);
	if (err)
		stats->hits++;
	else
		stats->misses++;
	take_block(ctx->pool, bin, len, block);
	return 0;
}

static int get_from(struct weft *ctx, struct size_class *class, size_t len,
		    struct weft_block *block)
{
	struct bin *best = class->first_bin, *ready;

	while (best->stride < len)
		best++;
	ready = find_ready(best, largest_fit(ctx->pool, best));
	if (!ready)
		return get_cold(ctx, best, len, block);
	class->stats.hits++;
	take_block(ctx->pool, ready, len, block);
	return 0;
}

int weft_pool_get(struct weft *ctx, size_t len, struct weft_block *block)
{
	struct weft_pool *pool = ctx->pool;
	int err = weft_check_owner(ctx);

	if (err)
		return err;
	if (!block)
		return weft_fail_text(ctx, -EINVAL, WEFT_OK, "there is no place for the block");
	for (unsigned int i = 0; i < pool->count; i++)
		if (len <= pool->classes[i].limits.size)
			return get_from(ctx, &pool->classes[i], len, block);
	return weft_fail_text(ctx, -EMSGSIZE, WEFT_OK,
			      "no block holds %zu bytes: the pool's largest has %" PRIu64
			      " (add a larger class, or use weft_register())",
			      len, pool->classes[pool->count - 1].limits.size);
}

/* The slab that @block is from, or NULL */
static struct slab *find_block(const struct weft_pool *pool, const struct weft_block *block,
			       uint32_t *index)
{
	const struct slab key = { .data = block->data, .len = 1 };
	struct slab **node = tfind(&key, &pool->slabs, weft_slab_compare);
	size_t offset, stride;

	/* The address may have been that of another slab, even of another context's. */
	if (!node || (block->buf.region && block->buf.region != (*node)->region))
		return NULL;
	offset = key.data - (*node)->data;
	stride = (*node)->bin->stride;
	*index = offset / stride;
	return offset % stride || *index >= (*node)->blocks ? NULL : *node;
}

int weft_pool_put(struct weft *ctx, const struct weft_block *block)
{
	void *data = block ? block->data : NULL;
	struct weft_pool *pool = ctx->pool;
	int err = weft_check_owner(ctx);
	struct slab *slab;
	uint32_t index;

	if (err)
		return err;
	slab = block ? find_block(pool, block, &index) : NULL;
	if (!slab)
		return weft_fail_text(ctx, -EINVAL, WEFT_OK,
				      "no block of this context's pool starts at %p", data);
	if (slab->next_ready[index] != BLOCK_OUT)
		return weft_fail_text(ctx, -EALREADY, WEFT_OK,
				      "the block at %p is already back in the pool", data);
	if (!slab->ready)
		LIST_INSERT_HEAD(&slab->bin->ready, slab, link);
	slab_push(slab, index);
	slab->bin->class->stats.in_use--;
	if (slab_is_idle(slab))
		idle_add(pool, slab);
	if (pool->idle_bytes > pool->share)
		weft_pool_trim(ctx);
	return 0;
}

int weft_pool_stats(struct weft *ctx, unsigned int size_class, struct weft_pool_stats *stats)
{
	const struct weft_pool *pool = ctx->pool;

	if (size_class >= pool->count)
		return weft_fail_text(ctx, -ENOENT, WEFT_R_NOT_FOUND,
				      "the pool has no class %u: its last is %u", size_class,
				      pool->count - 1);
	return weft_copy_sized(ctx, stats, &pool->classes[size_class].stats, sizeof(*stats));
}

static const char *check_class(const struct weft_pool_class *classes, unsigned int index)
{
	const struct weft_pool_class *class = &classes[index];

	if (!class->size)
		return class->min || class->max ? "a class of the pool has no size" : NULL;
	if (class->size > MAX_BLOCK)
		return "a class of the pool is larger than any region";
	if (class->max && class->min > class->max)
		return "a class of the pool has a minimum above its maximum";
	for (unsigned int i = 0; i < index; i++) {
		if (!classes[i].size)
			return "a class of the pool follows the end of the list";
		if (classes[i].size == class->size)
			return "two classes of the pool have the same size";
	}
	return NULL;
}

const char *weft_pool_check(const struct weft_pool_options *options)
{
	const char *problem = NULL;

	if (options->flags & ~(WEFT_POOL_PREFAULT | WEFT_POOL_HUGE) || options->reserved)
		return "the pool's options have an unknown flag or field";
	for (unsigned int i = 0; i < WEFT_POOL_CLASSES && !problem; i++)
		problem = check_class(options->classes, i);
	return problem;
}

static int compare_classes(const void *a, const void *b)
{
	const struct size_class *left = a, *right = b;

	return (left->limits.size > right->limits.size) - (left->limits.size < right->limits.size);
}

static void set_classes(struct weft_pool *pool, const struct weft_pool_class *list)
{
	for (; pool->count < WEFT_POOL_CLASSES && list->size; list++)
		pool->classes[pool->count++] = (struct size_class){
			.limits = *list,
			.stats.block_size = list->size,
		};
	qsort(pool->classes, pool->count, sizeof(pool->classes[0]), compare_classes);
}

/* Also true if the defaults are spelt out, as weft config prints them. */
static bool has_default_classes(const struct weft_pool *pool)
{
	for (unsigned int i = 0; i < WEFT_POOL_CLASSES; i++)
		if (memcmp(&pool->classes[i].limits, &weft_pool_defaults[i],
			   sizeof(weft_pool_defaults[i])) != 0)
			return false;
	return true;
}

/*
 * The next block size: whole pages, and at most a quarter larger. With huge pages it
 * doubles, because only powers of two fill them.
 */
static size_t next_stride(size_t stride, bool huge)
{
	size_t page = getpagesize(), step = page;

	while (step * (huge ? 2 : 8) <= stride)
		step *= 2;
	return roundup(stride + 1, step);
}

static void set_bins(struct weft_pool *pool)
{
	bool fitted = has_default_classes(pool);
	struct bin *bin = pool->bins;
	size_t stride = 0;

	for (unsigned int i = 0; i < pool->count; i++) {
		struct size_class *class = &pool->classes[i];
		size_t largest = roundup(class->limits.size, BLOCK_ALIGN);

		class->first_bin = bin;
		do {
			stride = fitted ? MIN(next_stride(stride, pool->huge), largest) : largest;
			*bin = (struct bin){ .class = class, .stride = stride };
			class->last_bin = bin++;
		} while (stride < largest);
	}
}

/* Pin only the minimum: more could leave no room for the minimum of the next class. */
static int prefault(struct weft *ctx, struct bin *bin)
{
	int err = 0;

	while (!err && weft_pool_shortfall(bin))
		err = weft_pool_add_slab(ctx, bin, weft_pool_shortfall(bin));
	return err;
}

int weft_pool_open(struct weft *ctx, const struct weft_pool_options *options)
{
	const char *problem = weft_pool_check(options);
	int err = 0;

	if (problem)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE, "%s", problem);
	ctx->pool = calloc(1, sizeof(*ctx->pool));
	if (!ctx->pool)
		return weft_fail(ctx, -ENOMEM, WEFT_R_NO_MEMORY, 0, 0, 0);
	ctx->pool->huge = options->flags & WEFT_POOL_HUGE;
	set_classes(ctx->pool, options->classes[0].size ? options->classes : weft_pool_defaults);
	set_bins(ctx->pool);
	TAILQ_INIT(&ctx->pool->idle);
	if (options->flags & WEFT_POOL_PREFAULT)
		for (unsigned int i = 0; i < ctx->pool->count && !err; i++)
			err = prefault(ctx, ctx->pool->classes[i].first_bin);
	return err;
}

void weft_pool_exit(struct weft *ctx)
{
	if (!ctx->pool)
		return;
	/* In a forked child, something else may be mapped where the slabs were. */
	tdestroy(ctx->pool->slabs, ctx->ring->shared ? weft_slab_destroy : free);
	free(ctx->pool);
	ctx->pool = NULL;
}
