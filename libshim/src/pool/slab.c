// SPDX-License-Identifier: MIT
/* The memory behind the pool: mapping a slab and registering it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "pool/pool.h"
#include "pool/slab.h"

#define MAP_HUGE_PAGES (MAP_HUGETLB | __builtin_ctzl(HUGE_PAGE) << MAP_HUGE_SHIFT)

static bool map(struct slab *slab, size_t len, int flags)
{
	slab->map_len = len;
	slab->data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			  -1, 0);
	return slab->data != MAP_FAILED;
}

/* Transparent huge pages need an aligned start, which older kernels do not choose. */
static bool map_transparent(struct slab *slab)
{
	size_t head;

	if (!map(slab, slab->len + HUGE_PAGE, 0))
		return false;
	head = -(uintptr_t)slab->data % HUGE_PAGE;
	if (head)
		munmap(slab->data, head);
	slab->data += head;
	slab->map_len -= head;
	madvise(slab->data, slab->len, MADV_HUGEPAGE);
	return true;
}

static bool map_best(struct slab *slab, bool huge)
{
	slab->huge = huge && map(slab, roundup(slab->len, HUGE_PAGE), MAP_HUGE_PAGES);
	if (slab->huge)
		return true;
	return huge && slab->len >= HUGE_PAGE ? map_transparent(slab) : map(slab, slab->len, 0);
}

static int no_memory(struct weft *ctx, size_t len)
{
	weft_fail_text(ctx, -ENOMEM, WEFT_R_NO_MEMORY, "cannot allocate %zu bytes for the pool",
		       len);
	return -ENOMEM;
}

static int pin(struct weft *ctx, struct slab *slab)
{
	/* fork() would copy every pinned page, and fail if it ran out of huge ones. */
	if (madvise(slab->data, slab->map_len, MADV_DONTFORK))
		return no_memory(ctx, slab->len);
	return weft_pin(ctx, slab->data, slab->len, WEFT_READ | WEFT_WRITE | WEFT_ATOMIC,
			&slab->region);
}

/* All its @blocks are ready. */
int weft_slab_create(struct weft *ctx, uint32_t blocks, size_t stride, bool huge,
		     struct slab **result)
{
	size_t len = roundup(blocks * stride, (size_t)getpagesize());
	struct slab *slab = calloc(1, sizeof(*slab) + blocks * sizeof(slab->next_ready[0]));
	int err;

	if (!slab)
		return no_memory(ctx, len);
	slab->len = len;
	if (!map_best(slab, huge)) {
		free(slab);
		return no_memory(ctx, len);
	}
	err = pin(ctx, slab);
	if (err) {
		weft_slab_destroy(slab);
		return err;
	}
	slab->blocks = blocks;
	while (blocks)
		slab_push(slab, --blocks);
	*result = slab;
	return 0;
}

/* Leaves the region to the caller. Until that is closed, its pages stay pinned. */
void weft_slab_destroy(void *object)
{
	struct slab *slab = object;

	munmap(slab->data, slab->map_len);
	free(slab);
}

/* Slabs that overlap are equal, so any byte of one finds it. */
int weft_slab_compare(const void *a, const void *b)
{
	const struct slab *left = a, *right = b;
	uintptr_t from = (uintptr_t)left->data, to = (uintptr_t)right->data;

	if (from < to)
		return to - from < left->len ? 0 : -1;
	return from - to < right->len ? 0 : 1;
}
