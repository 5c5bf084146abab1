/* SPDX-License-Identifier: MIT */
/**
 * DOC: The pool
 *
 * Each context has a pool of registered buffers, called blocks, in classes by
 * size. A request on a block pins nothing. The pool grows as needed, leaves part of
 * RLIMIT_MEMLOCK to plain pointers, and shrinks after a burst. weft_exit() frees it.
 */
/* Include weft.h, which includes this. */
#ifndef WEFT_POOL_H
#define WEFT_POOL_H

#include <linux/weft.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weft;

#define WEFT_POOL_CLASSES 8

/* Fill each class to its minimum in weft_open(), which fails if they do not fit. */
#define WEFT_POOL_PREFAULT 0x1U
/* Use reserved huge pages of 2 MiB while there are any, and then ordinary memory. */
#define WEFT_POOL_HUGE 0x2U

/**
 * struct weft_pool_class - blocks of one size
 * @size: in bytes; zero ends the list
 * @min: how many blocks the class makes when it is first used, and then keeps
 * @max: the most that it ever has, or zero for no maximum
 */
struct weft_pool_class {
	uint64_t size;
	uint32_t min;
	uint32_t max;
};

/**
 * struct weft_pool_options - what a context's pool holds; all zero for the defaults
 * @flags: WEFT_POOL_*
 * @reserved: zero
 * @classes: in any order, each with a size of its own. An empty list means 4 KiB,
 *	64 KiB, 1 MiB and 16 MiB, with no minimum or maximum. In that list alone, a
 *	block is cut to fit its get, and may be smaller than its class.
 */
struct weft_pool_options {
	uint32_t flags;
	uint32_t reserved;
	struct weft_pool_class classes[WEFT_POOL_CLASSES];
};

/**
 * struct weft_block - a buffer from the pool
 * @data: its first byte, aligned to at least 64; names the block to weft_pool_put()
 * @buf: the same bytes for a request or a grant, in a region with all rights
 */
struct weft_block {
	void *data;
	struct weft_buf buf;
};

/**
 * struct weft_pool_stats - the state and history of one class
 * @size: in: sizeof(struct weft_pool_stats)
 * @reserved: zero
 * @block_size: the longest get that the class serves, in bytes
 * @allocations: gets that succeeded, which is @hits plus @misses
 * @hits: those that found a block ready
 * @misses: those that had to register memory
 * @failures: gets that failed at the class's maximum, or for want of memory
 * @in_use: blocks that are out now
 * @peak: the most that have been out at once
 * @blocks: those out plus those ready
 * @pinned_bytes: what they count against RLIMIT_MEMLOCK
 * @huge_bytes: the part of that in reserved huge pages
 */
struct weft_pool_stats {
	uint32_t size;
	uint32_t reserved;
	uint64_t block_size;
	uint64_t allocations;
	uint64_t hits;
	uint64_t misses;
	uint64_t failures;
	uint64_t in_use;
	uint64_t peak;
	uint64_t blocks;
	uint64_t pinned_bytes;
	uint64_t huge_bytes;
};

/**
 * weft_pool_get() - take a block from the smallest class that holds a length
 * @ctx: the context
 * @len: the bytes needed, which becomes the length of @block->buf
 * @block: receives the block, which holds whatever its last user left; not NULL
 *
 * Makes no system call if a block is ready, and never submits a prepared request.
 *
 * Return: zero, -EMSGSIZE if no class is that large, -ENOBUFS if the class is at
 * its maximum, -ENOMEM with %WEFT_R_MEMLOCK or %WEFT_R_NO_MEMORY, or another
 * negative errno.
 */
int weft_pool_get(struct weft *ctx, size_t len, struct weft_block *block);

/**
 * weft_pool_put() - give a block back
 * @ctx: the context
 * @block: the block, whose requests have completed and whose grants are revoked
 *
 * Makes no system call, except to unpin the memory that a burst has left idle.
 * It never submits a prepared request.
 *
 * Return: zero, -EALREADY if it is back already, or -EINVAL if it is not from
 * this context's pool, or is back and its memory has been unpinned.
 */
int weft_pool_put(struct weft *ctx, const struct weft_block *block);

/**
 * weft_pool_stats() - get the counts of one class
 * @ctx: the context
 * @size_class: counts from zero, smallest first
 * @stats: with its size set; receives the rest, and zero where this library ends
 *
 * Return: zero, -ENOENT past the last class, or -EINVAL for too small a size.
 */
int weft_pool_stats(struct weft *ctx, unsigned int size_class, struct weft_pool_stats *stats);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_POOL_H */
