/* SPDX-License-Identifier: GPL-2.0 */
/* Regions of pinned memory, ranges of them, and their DMA addresses. */
#ifndef WEFT_REGION_H
#define WEFT_REGION_H

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "base/request.h"

#define WEFT_MODIFY	(WEFT_WRITE | WEFT_ATOMIC)
#define WEFT_RIGHTS	(WEFT_READ | WEFT_MODIFY)
/* Keeps the page lists of a region and of its DMA mappings within what kvmalloc() gives. */
#define WEFT_MAX_REGION	(512ULL << 30)

struct dma_buf;
struct dma_buf_attachment;
struct ib_device;
struct sg_table;
struct weft_charge;
struct weft_dma_map;

/* A dma-buf, pinned and mapped for one device. */
struct weft_attachment {
	struct dma_buf_attachment *attachment;
	struct sg_table *table;
};

/* Pinned memory. The object type says of which kind. Only @maps changes after creation. */
struct weft_region {
	struct weft_object object;
	struct weft_dma_map *maps;
	u64 len;
	u32 head;		/* the offset in the first page */
	u32 rights;
	bool is_pin;		/* a temporary pin of a plain pointer; see pin.c */
	bool rndv;		/* a pin that a peer fills in a rendezvous */
	bool counted;		/* in its context's nr_regions */
	bool no_cpu;		/* only a device may access the memory */

	struct dma_buf *dmabuf;
	unsigned long first_page;	/* within @dmabuf */
	struct weft_attachment own;	/* to the dummy device, if @pages are known */
	struct weft_charge *charge;	/* of a kernel region, except for scratch */

	unsigned long nr_pages;
	struct page *pages[];
};

/* Bytes of a region. */
struct weft_range {
	struct weft_region *region;
	u64 offset;
	u32 len;
};

/* A range, as one device sees it. */
struct weft_dma_range {
	const u64 *pages;	/* DMA addresses, from the first page on */
	u32 head;
	u32 len;
};

static inline struct weft_region *to_region(struct weft_object *object)
{
	return container_of(object, struct weft_region, object);
}

static inline void weft_region_put(struct weft_region *region)
{
	if (region)
		weft_object_put(&region->object);
}

static inline bool weft_region_writable(const struct weft_region *region)
{
	return region->rights & WEFT_MODIFY;
}

static inline bool weft_range_fits(u64 offset, u64 len, u64 size)
{
	return offset <= size && len <= size - offset;
}

static inline int weft_region_check(const struct weft_region *region, u64 offset, u64 len,
				    u32 rights, struct weft_status *status)
{
	if (!weft_range_fits(offset, len, region->len))
		return weft_fail(status, WEFT_R_REGION_RANGE, offset, len, region->len);
	if (rights & ~region->rights)
		return weft_fail(status, WEFT_R_REGION_RIGHTS, rights, region->rights);
	return 0;
}

static inline bool weft_pointer_in_range(u64 addr, u64 len)
{
	return weft_range_fits(addr, len, ULONG_MAX) && access_ok(u64_to_user_ptr(addr), len);
}

/* A request holds its regions throughout, but a pin only briefly. So only pins need a reference. */
static inline void weft_range_hold(const struct weft_range *range)
{
	if (range->region->is_pin)
		weft_object_get(&range->region->object);
}

static inline void weft_range_drop(const struct weft_range *range)
{
	if (range->region->is_pin)
		weft_object_put(&range->region->object);
}

static inline u32 weft_dma_range_pages(const struct weft_dma_range *dma_range)
{
	return PFN_UP(dma_range->head + dma_range->len);
}

/* Returns the length of the part of @dma_range in page @i, and that part's address in *@dma. */
static inline u32 weft_dma_range_page(const struct weft_dma_range *dma_range, u32 i, u64 *dma)
{
	u32 skip = i ? 0 : dma_range->head;

	*dma = dma_range->pages[i] + skip;
	return min_t(u32, PAGE_SIZE, dma_range->head + dma_range->len - i * PAGE_SIZE) - skip;
}

/* region.c */
void weft_memlock_note(struct weft_context *ctx);
int weft_memlock_charge(struct weft_context *ctx, unsigned long pages, struct weft_status *status);
int weft_region_check_args(u64 len, u32 rights, struct weft_status *status);
struct weft_region *weft_region_alloc(u32 head, u64 len, u32 rights);
int weft_region_busy(struct weft_object *object, struct weft_status *status);
void weft_region_count(struct weft_region *region);
void weft_region_free(struct weft_region *region);
int weft_region_publish(struct weft_region *region, u32 *handle, struct weft_status *status);
void *weft_region_kmap(const struct weft_region *region, u64 offset);
void weft_region_copy(const struct weft_region *region, u64 offset, void *data, size_t len,
		      bool into_region);
void weft_range_copy(const struct weft_range *to, const struct weft_range *from);

/* user.c */
struct weft_region *weft_pointer_pin(struct weft_context *ctx, u64 addr, u64 len, u32 rights,
				     struct weft_status *status);
void weft_region_unpin(struct weft_region *region);
int weft_fail_pin(struct weft_status *status, int err, u64 addr, u64 len);
int weft_register_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* kernel_region.c */
struct weft_region *weft_kregion_create(struct weft_context *ctx, u64 len, const bool *stop);
struct weft_region *weft_scratch_create(struct weft_context *ctx, u32 len);
int weft_kregion_mmap(struct weft_context *ctx, struct vm_area_struct *vma);

/* dmabuf.c */
int weft_dmabuf_init(void);
void weft_dmabuf_exit(void);
int weft_dmabuf_attach(const struct weft_region *region, struct device *device,
		       struct weft_attachment *to, u64 *pages);
void weft_dmabuf_detach(struct weft_attachment *from);
int weft_fail_exporter(struct weft_status *status, int err);
int weft_dmabuf_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* dma_map.c */
int weft_range_dma_map(const struct weft_range *range, struct ib_device *device, bool fill,
		       struct weft_dma_range *dma_range, struct weft_status *status);
void weft_region_unmap(struct weft_region *region);
void weft_dma_maps_drop_device(struct ib_device *device);

#endif
