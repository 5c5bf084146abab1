// SPDX-License-Identifier: GPL-2.0
/*
 * DMA mappings of regions. A mapping is made when a device first needs the region, and lasts
 * until the region is freed or the device is removed.
 */
#include <linux/dma-map-ops.h>
#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

#include "region.h"

struct weft_dma_map {
	struct weft_dma_map *next;	/* in the region's list, which only grows */
	struct list_head node;
	struct ib_device *device;	/* NULL once unmapped */
	enum dma_data_direction direction;
	struct sg_table table;
	struct weft_attachment attached;	/* replaces @table for a dma-buf on hardware */
	u64 pages[];
};

/* Guards the list of live mappings, and changes to every region's own list. */
static DEFINE_MUTEX(weft_dma_maps_lock);
static LIST_HEAD(weft_dma_maps);

/* CPU and NIC share a region without syncing, which rules out bounce buffers. */
static bool weft_device_shares_memory(struct ib_device *device)
{
	return ib_uses_virt_dma(device) || (dev_is_dma_coherent(device->dma_device) &&
					    dma_max_mapping_size(device->dma_device) == SIZE_MAX);
}

static int weft_dma_map_pages(struct weft_dma_map *map, struct weft_region *region)
{
	struct sg_dma_page_iter iter;
	unsigned long i = 0;
	int err;

	map->direction = weft_region_writable(region) ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	err = sg_alloc_table_from_pages_segment(&map->table, region->pages, region->nr_pages, 0,
						region->nr_pages << PAGE_SHIFT,
						ib_dma_max_seg_size(map->device), GFP_KERNEL);
	if (err)
		return err;
	err = ib_dma_map_sgtable_attrs(map->device, &map->table, map->direction, 0);
	if (err) {
		sg_free_table(&map->table);
		return err;
	}
	for_each_sgtable_dma_page(&map->table, &iter, 0)
		map->pages[i++] = sg_page_iter_dma_address(&iter);
	return 0;
}

static int weft_dma_map_fill(struct weft_dma_map *map, struct weft_region *region,
			     struct weft_status *status)
{
	int err;

	if (!weft_device_shares_memory(map->device))
		return weft_fail(status, WEFT_R_DMA);
	if (region->dmabuf && !ib_uses_virt_dma(map->device)) {
		err = weft_dmabuf_attach(region, map->device->dma_device, &map->attached,
					 map->pages);
		return err ? weft_fail_exporter(status, err) : 0;
	}
	/* A software device copies with the CPU, and so needs the pages. */
	if (region->dmabuf && !region->own.attachment)
		return weft_fail(status, WEFT_R_NO_CPU);
	err = weft_dma_map_pages(map, region);
	return err ? weft_fail_errno(status, err) : 0;
}

static struct weft_dma_map *weft_dma_map_create(struct weft_region *region,
						struct ib_device *device,
						struct weft_status *status)
{
	struct weft_dma_map *map;

	/* Not charged: a cgroup could throttle so large an allocation under a link's lock. */
	map = kvmalloc(struct_size(map, pages, region->nr_pages), GFP_KERNEL | __GFP_NOWARN);
	if (!map) {
		weft_fail(status, WEFT_R_NO_MEMORY);
		return NULL;
	}
	*map = (struct weft_dma_map){ .device = device };
	if (weft_dma_map_fill(map, region, status)) {
		kvfree(map);
		return NULL;
	}

	mutex_lock(&weft_dma_maps_lock);
	list_add(&map->node, &weft_dma_maps);
	map->next = region->maps;
	/* Pairs with the acquire in weft_range_dma_map(). */
	smp_store_release(&region->maps, map);
	mutex_unlock(&weft_dma_maps_lock);
	return map;
}

static void weft_dma_map_undo(struct weft_dma_map *map)
{
	lockdep_assert_held(&weft_dma_maps_lock);

	if (map->attached.attachment) {
		weft_dmabuf_detach(&map->attached);
	} else {
		ib_dma_unmap_sgtable_attrs(map->device, &map->table, map->direction, 0);
		sg_free_table(&map->table);
	}
	list_del(&map->node);
	WRITE_ONCE(map->device, NULL);
}

/*
 * @dma_range is valid while the caller holds both the region and the device. @fill says that
 * the device will write to the range.
 */
int weft_range_dma_map(const struct weft_range *range, struct ib_device *device, bool fill,
		       struct weft_dma_range *dma_range, struct weft_status *status)
{
	struct weft_region *region = range->region;
	u64 offset = region->head + range->offset;
	/* Pairs with the release in weft_dma_map_create(). */
	struct weft_dma_map *map = smp_load_acquire(&region->maps);

	while (map && READ_ONCE(map->device) != device)
		map = map->next;
	map = map ?: weft_dma_map_create(region, device, status);
	if (!map)
		return status->error;
	/* A software device ignores the direction, so catch here what hardware would refuse. */
	if (weft_strict && WARN_ON_ONCE(fill && map->direction == DMA_TO_DEVICE))
		return weft_fail(status, WEFT_R_DMA);

	dma_range->pages = &map->pages[offset >> PAGE_SHIFT];
	dma_range->head = offset_in_page(offset);
	dma_range->len = range->len;
	return 0;
}

void weft_region_unmap(struct weft_region *region)
{
	struct weft_dma_map *map;

	if (!region->maps)
		return;
	mutex_lock(&weft_dma_maps_lock);
	while ((map = region->maps)) {
		region->maps = map->next;
		if (map->device)
			weft_dma_map_undo(map);
		kvfree(map);
	}
	mutex_unlock(&weft_dma_maps_lock);
}

/* The device has no links left, so nothing uses or makes a mapping for it. */
void weft_dma_maps_drop_device(struct ib_device *device)
{
	struct weft_dma_map *map, *next;

	mutex_lock(&weft_dma_maps_lock);
	list_for_each_entry_safe(map, next, &weft_dma_maps, node) {
		if (map->device == device)
			weft_dma_map_undo(map);
	}
	mutex_unlock(&weft_dma_maps_lock);
}
