/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_REGION_H
#define WEFT_REGION_H

#include <linux/mm.h>

#include "context.h"

#define WEFT_RIGHTS	(WEFT_READ | WEFT_WRITE | WEFT_ATOMIC)

struct ib_device;
struct weft_map;

/* Pinned pages. Only the list of mappings ever changes. */
struct weft_region {
	struct weft_object object;
	struct weft_map *maps;
	u64 len;
	u32 head;		/* where it starts in its first page */
	u32 rights;
	unsigned long nr_pages;
	struct page *pages[];
};

/* Bytes of a region, as one device sees them. */
struct weft_span {
	const u64 *pages;	/* DMA addresses, from the first page on */
	u32 head;
	u32 len;
};

static inline struct weft_region *to_region(struct weft_object *object)
{
	return container_of(object, struct weft_region, object);
}

static inline bool weft_region_writable(const struct weft_region *region)
{
	return region->rights & (WEFT_WRITE | WEFT_ATOMIC);
}

static inline bool weft_range_fits(u64 offset, u64 len, u64 size)
{
	return offset <= size && len <= size - offset;
}

static inline u32 weft_span_pages(const struct weft_span *span)
{
	return PFN_UP(span->head + span->len);
}

/* The part of a span that lies in its page number @i. */
static inline u32 weft_span_page(const struct weft_span *span, u32 i, u64 *dma)
{
	u32 skip = i ? 0 : span->head;

	*dma = span->pages[i] + skip;
	return min_t(u32, PAGE_SIZE, span->head + span->len - i * PAGE_SIZE) - skip;
}

struct weft_region *weft_region_pin(struct weft_context *ctx, u64 addr, u64 len, u32 rights,
				    struct weft_status *status);
int weft_region_check(const struct weft_region *region, u64 offset, u64 len, u32 rights,
		      struct weft_status *status);
void *weft_region_kmap(const struct weft_region *region, u64 offset);
void weft_region_copy(const struct weft_region *region, u64 offset, void *data, size_t len,
		      bool into_region);
int weft_register_ioctl(struct weft_context *ctx, struct weft_arg *arg);

int weft_region_span(struct weft_region *region, struct ib_device *device, u64 offset, u32 len,
		     struct weft_span *span, struct weft_status *status);
void weft_region_unmap(struct weft_region *region);
void weft_maps_drop_device(struct ib_device *device);

#endif
