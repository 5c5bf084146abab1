/* SPDX-License-Identifier: MIT */
#ifndef WEFT_POOL_SLAB_H
#define WEFT_POOL_SLAB_H

#include <sys/queue.h>

#include "core/context.h"

#define HUGE_PAGE (2UL << 20)
#define BLOCK_OUT UINT32_MAX

/* One region, cut into blocks. Peers may write to it, so it holds none of our state. */
struct slab {
	uint8_t *data;
	size_t len; /* registered, in whole pages */
	size_t map_len;
	bool huge;
	weft_handle region;

	struct bin *bin;
	LIST_ENTRY(slab) link; /* in the bin's list, while any block is ready */
	TAILQ_ENTRY(slab) idle_link;
	bool serves_minimum; /* and so is never given back */
	uint32_t blocks;
	uint32_t ready;
	uint32_t first_ready;
	uint32_t next_ready[]; /* for each block; BLOCK_OUT while it is out */
};

#pragma GCC visibility push(hidden)

int weft_slab_create(struct weft *ctx, uint32_t blocks, size_t stride, bool huge,
		     struct slab **result);
void weft_slab_destroy(void *object);
int weft_slab_compare(const void *a, const void *b);

#pragma GCC visibility pop

static inline uint32_t slab_pop(struct slab *slab)
{
	uint32_t index = slab->first_ready;

	slab->first_ready = slab->next_ready[index];
	slab->next_ready[index] = BLOCK_OUT;
	slab->ready--;
	return index;
}

static inline void slab_push(struct slab *slab, uint32_t index)
{
	slab->next_ready[index] = slab->first_ready;
	slab->first_ready = index;
	slab->ready++;
}

#endif /* WEFT_POOL_SLAB_H */
