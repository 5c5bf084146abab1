// SPDX-License-Identifier: GPL-2.0
/*
 * DMA mappings of regions. One is made when a device first needs it, and lasts
 * until the region or the device goes.
 */
#include <linux/dma-map-ops.h>
#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

#include "region.h"

struct weft_map {
	struct weft_map *next;		/* of the region, which only ever adds */
	struct list_head node;
	struct ib_device *device;	/* NULL once unmapped */
	enum dma_data_direction direction;
	struct sg_table table;
	u64 pages[];
};

/* Guards the list of live mappings, and changes to any region's. */
static DEFINE_MUTEX(weft_maps_lock);
static LIST_HEAD(weft_maps);

/* CPU and NIC share a region without syncing, which rules out bounce buffers. */
static bool weft_device_shares_memory(struct ib_device *device)
{
	return ib_uses_virt_dma(device) || (dev_is_dma_coherent(device->dma_device) &&
					    dma_max_mapping_size(device->dma_device) == SIZE_MAX);
}

static struct weft_map *weft_map_create(struct weft_region *region, struct ib_device *device)
{
	struct sg_dma_page_iter iter;
	struct weft_map *map;
	unsigned long i = 0;
	int err;

	map = kvmalloc(struct_size(map, pages, region->nr_pages), GFP_KERNEL | __GFP_NOWARN);
	if (!map)
		return ERR_PTR(-ENOMEM);
	map->device = device;
	map->direction = weft_region_writable(region) ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;

	err = sg_alloc_table_from_pages_segment(&map->table, region->pages, region->nr_pages, 0,
						region->nr_pages << PAGE_SHIFT,
						ib_dma_max_seg_size(device), GFP_KERNEL);
	if (err)
		goto free_map;
	err = ib_dma_map_sgtable_attrs(device, &map->table, map->direction, 0);
	if (err)
		goto free_table;
	for_each_sgtable_dma_page(&map->table, &iter, 0)
		map->pages[i++] = sg_page_iter_dma_address(&iter);

	mutex_lock(&weft_maps_lock);
	list_add(&map->node, &weft_maps);
	map->next = region->maps;
	/* Pairs with the acquire in weft_region_span(). */
	smp_store_release(&region->maps, map);
	mutex_unlock(&weft_maps_lock);
	return map;

free_table:
	sg_free_table(&map->table);
free_map:
	kvfree(map);
	return ERR_PTR(err);
}

static void weft_map_undo(struct weft_map *map)
{
	lockdep_assert_held(&weft_maps_lock);

	ib_dma_unmap_sgtable_attrs(map->device, &map->table, map->direction, 0);
	sg_free_table(&map->table);
	list_del(&map->node);
	WRITE_ONCE(map->device, NULL);
}

/* The span is good while the caller holds both the region and the device. */
int weft_region_span(struct weft_region *region, struct ib_device *device, u64 offset, u32 len,
		     struct weft_span *span, struct weft_status *status)
{
	/* Pairs with the release in weft_map_create(). */
	struct weft_map *map = smp_load_acquire(&region->maps);

	while (map && READ_ONCE(map->device) != device)
		map = map->next;
	if (!map) {
		if (!weft_device_shares_memory(device))
			return weft_fail(status, WEFT_R_DMA);
		map = weft_map_create(region, device);
		if (IS_ERR(map))
			return weft_fail_errno(status, PTR_ERR(map));
	}

	offset += region->head;
	span->pages = &map->pages[offset >> PAGE_SHIFT];
	span->head = offset_in_page(offset);
	span->len = len;
	return 0;
}

void weft_region_unmap(struct weft_region *region)
{
	struct weft_map *map;

	if (!region->maps)
		return;
	mutex_lock(&weft_maps_lock);
	while ((map = region->maps)) {
		region->maps = map->next;
		if (map->device)
			weft_map_undo(map);
		kvfree(map);
	}
	mutex_unlock(&weft_maps_lock);
}

/* The device has no links left, so nothing uses or makes a mapping on it. */
void weft_maps_drop_device(struct ib_device *device)
{
	struct weft_map *map, *next;

	mutex_lock(&weft_maps_lock);
	list_for_each_entry_safe(map, next, &weft_maps, node) {
		if (map->device == device)
			weft_map_undo(map);
	}
	mutex_unlock(&weft_maps_lock);
}
