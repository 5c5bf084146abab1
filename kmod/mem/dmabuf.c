// SPDX-License-Identifier: GPL-2.0
/*
 * Regions of a dma-buf. A NIC attaches as a pinned importer with peer-to-peer allowed.
 *
 * rxe, siw and weft's own copies need struct pages, which a dma-buf does not expose. If the
 * exporter is known to hold ordinary memory, weft maps the buffer for a dummy device that is
 * behind no IOMMU, and derives the pages from the DMA addresses.
 */
#include <linux/dma-buf.h>
#include <linux/dma-direct.h>
#include <linux/dma-resv.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "region.h"

#define WEFT_RESV_TIMEOUT	(10 * HZ)

WEFT_IMPORT_DMA_BUF;

static const char *const weft_plain_exporters[] = { "udmabuf", "system" };

static struct device *weft_dma_device;

int weft_dmabuf_init(void)
{
	static struct device_dma_parameters parameters = { .max_segment_size = UINT_MAX };

	weft_dma_device = root_device_register("weft");
	if (IS_ERR(weft_dma_device))
		return PTR_ERR(weft_dma_device);
	weft_dma_device->dma_parms = &parameters;
	weft_dma_device->coherent_dma_mask = DMA_BIT_MASK(64);
	weft_dma_device->dma_mask = &weft_dma_device->coherent_dma_mask;
#ifdef CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU
	/* The dummy device stands for the CPU, so the DMA API must not invalidate caches for it. */
	dev_set_dma_coherent(weft_dma_device);
#endif
	return 0;
}

void weft_dmabuf_exit(void)
{
	root_device_unregister(weft_dma_device);
}

static const struct dma_buf_attach_ops weft_attach_ops = {
	.allow_peer2peer	= true,
	WEFT_PINNED_IMPORTER
};

static int weft_attachment_map(struct weft_attachment *to)
{
	struct dma_resv *resv = to->attachment->dmabuf->resv;
	int err;

	dma_resv_lock(resv, NULL);
	err = dma_buf_pin(to->attachment);
	if (!err) {
		to->table = dma_buf_map_attachment(to->attachment, DMA_BIDIRECTIONAL);
		err = PTR_ERR_OR_ZERO(to->table);
		if (err)
			dma_buf_unpin(to->attachment);
	}
	dma_resv_unlock(resv);
	return err;
}

static int weft_attachment_list(const struct weft_region *region, struct sg_table *table,
				u64 *pages)
{
	unsigned long skip = region->first_page, done = 0;
	struct scatterlist *sg;
	int i;

	/* The exporter may still be moving the buffer to its pinned location. */
	if (dma_resv_wait_timeout(region->dmabuf->resv, DMA_RESV_USAGE_KERNEL, false,
				  WEFT_RESV_TIMEOUT) <= 0)
		return -ETIMEDOUT;
	/* Not with the page iterator, which miscounts entries that start within a huge page. */
	for_each_sgtable_dma_sg(table, sg, i) {
		unsigned long count = PFN_DOWN(sg_dma_len(sg));

		if (!PAGE_ALIGNED(sg_dma_address(sg) | sg_dma_len(sg)))
			break;
		for (unsigned long page = skip; page < count && done < region->nr_pages; page++)
			pages[done++] = sg_dma_address(sg) + page * PAGE_SIZE;
		skip -= min(skip, count);
	}
	return done == region->nr_pages ? 0 : -EINVAL;
}

/* Attach, pin and map for @device. @pages receives the DMA address of each page of the region. */
int weft_dmabuf_attach(const struct weft_region *region, struct device *device,
		       struct weft_attachment *to, u64 *pages)
{
	int err;

	to->attachment = dma_buf_dynamic_attach(region->dmabuf, device, &weft_attach_ops, NULL);
	if (IS_ERR(to->attachment))
		return PTR_ERR(to->attachment);
	err = weft_attachment_map(to);
	if (err) {
		dma_buf_detach(region->dmabuf, to->attachment);
		return err;
	}
	err = weft_attachment_list(region, to->table, pages);
	if (err)
		weft_dmabuf_detach(to);
	return err;
}

void weft_dmabuf_detach(struct weft_attachment *from)
{
	struct dma_buf *dmabuf = from->attachment->dmabuf;

	dma_resv_lock(dmabuf->resv, NULL);
	dma_buf_unmap_attachment(from->attachment, from->table, DMA_BIDIRECTIONAL);
	dma_buf_unpin(from->attachment);
	dma_resv_unlock(dmabuf->resv);
	dma_buf_detach(dmabuf, from->attachment);
}

int weft_fail_exporter(struct weft_status *status, int err)
{
	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return weft_fail(status, WEFT_R_EXPORTER, -err);
}

static bool weft_dmabuf_is_plain(const struct dma_buf *dmabuf)
{
	/* A bounced mapping would lead to a copy of the pages. */
	return match_string(weft_plain_exporters, ARRAY_SIZE(weft_plain_exporters),
			    dmabuf->exp_name) >= 0 &&
	       dma_max_mapping_size(weft_dma_device) == SIZE_MAX;
}

static int weft_dmabuf_find_pages(struct weft_region *region)
{
	u64 *dma = kvmalloc_array(region->nr_pages, sizeof(*dma), GFP_KERNEL_ACCOUNT);
	int err = dma ? weft_dmabuf_attach(region, weft_dma_device, &region->own, dma) : -ENOMEM;

	for (unsigned long i = 0; !err && i < region->nr_pages; i++)
		region->pages[i] = pfn_to_page(PHYS_PFN(dma_to_phys(weft_dma_device, dma[i])));
	kvfree(dma);
	return err;
}

static void weft_dmabuf_region_free(struct weft_object *object)
{
	struct weft_region *region = to_region(object);

	weft_region_unmap(region);
	if (region->own.attachment)
		weft_dmabuf_detach(&region->own);
	dma_buf_put(region->dmabuf);
	weft_region_free(region);
}

static const struct weft_object_type weft_dmabuf_region_type = {
	.kind	= WEFT_KIND_REGION,
	.busy	= weft_region_busy,
	.free	= weft_dmabuf_region_free,
};

static int weft_dmabuf_register(struct weft_context *ctx, struct dma_buf *dmabuf,
				struct weft_dmabuf_arg *in)
{
	u32 held = dmabuf->file->f_mode & FMODE_WRITE ? WEFT_RIGHTS : WEFT_READ;
	struct weft_status *status = &in->arg.status;
	bool plain = weft_dmabuf_is_plain(dmabuf);
	struct weft_region *region;
	int err;

	if (!weft_range_fits(in->offset, in->len, dmabuf->size))
		return weft_fail(status, WEFT_R_REGION_RANGE, in->offset, in->len, dmabuf->size);
	if (in->rights & ~held)
		return weft_fail(status, WEFT_R_REGION_RIGHTS, in->rights, held);
	region = weft_region_alloc(offset_in_page(in->offset), in->len, in->rights);
	if (!region)
		return weft_fail(status, WEFT_R_NO_MEMORY);

	region->dmabuf = dmabuf;
	region->first_page = PFN_DOWN(in->offset);
	region->no_cpu = !plain || weft_strict;
	if (region->no_cpu)
		region->rights &= ~WEFT_ATOMIC;
	err = plain ? weft_dmabuf_find_pages(region) : 0;
	if (err) {
		kvfree(region);
		return weft_fail_exporter(status, err);
	}
	get_dma_buf(dmabuf);
	weft_object_init(&region->object, &weft_dmabuf_region_type, ctx);
	return weft_region_publish(region, &in->handle, status);
}

int weft_dmabuf_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_dmabuf_arg *in = container_of(arg, struct weft_dmabuf_arg, arg);
	struct dma_buf *dmabuf;
	int err;

	if (in->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*in), reserved));
	if (weft_region_check_args(in->len, in->rights, &arg->status))
		return arg->status.error;
	dmabuf = dma_buf_get(in->fd);
	if (IS_ERR(dmabuf))
		return weft_fail(&arg->status, WEFT_R_DMABUF, in->fd);
	err = weft_dmabuf_register(ctx, dmabuf, in);
	dma_buf_put(dmabuf);
	return err;
}
