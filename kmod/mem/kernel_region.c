// SPDX-License-Identifier: GPL-2.0
/* Kernel regions: regions whose pages the module allocates, and mapping them into a process. */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "region.h"

/*
 * A charge against RLIMIT_MEMLOCK. The region and each of its VMAs hold the charge, since
 * either keeps the pages from being swapped.
 */
struct weft_charge {
	refcount_t users;
	struct mm_struct *mm;
	unsigned long pages;
};

static void weft_charge_put(struct weft_charge *charge)
{
	if (!charge || !refcount_dec_and_test(&charge->users))
		return;
	atomic64_sub(charge->pages, &charge->mm->pinned_vm);
	kfree(charge);
}

static struct weft_charge *weft_charge_create(struct weft_context *ctx, unsigned long pages)
{
	struct weft_charge *charge = kmalloc(sizeof(*charge), GFP_KERNEL_ACCOUNT);
	struct weft_status status;

	if (!charge || weft_memlock_charge(ctx, pages, &status)) {
		kfree(charge);
		return NULL;
	}
	*charge = (struct weft_charge){ REFCOUNT_INIT(1), ctx->mm, pages };
	return charge;
}

static void weft_kregion_free(struct weft_object *object)
{
	struct weft_region *region = to_region(object);

	weft_region_unmap(region);
	for (unsigned long i = 0; i < region->nr_pages; i++) {
		put_page(region->pages[i]);
		cond_resched();
	}
	weft_charge_put(region->charge);
	weft_region_free(region);
}

static const struct weft_object_type weft_kregion_type = {
	.kind	= WEFT_KIND_REGION,
	.busy	= weft_region_busy,
	.free	= weft_kregion_free,
};

/* Takes over @charge, even on failure. */
static struct weft_region *weft_kregion_fill(struct weft_context *ctx, u64 len,
					     struct weft_charge *charge, const bool *stop)
{
	/* A peer's request must not invoke the OOM killer. */
	gfp_t gfp = GFP_HIGHUSER | __GFP_ZERO | WEFT_GFP_CHARGED;
	struct weft_region *region = weft_region_alloc(0, len, WEFT_RIGHTS);

	if (!region) {
		weft_charge_put(charge);
		return NULL;
	}
	region->charge = charge;
	weft_object_init(&region->object, &weft_kregion_type, ctx);

	for (region->nr_pages = 0; region->nr_pages < PFN_UP(len); region->nr_pages++) {
		region->pages[region->nr_pages] = READ_ONCE(*stop) ? NULL : alloc_page(gfp);
		if (!region->pages[region->nr_pages]) {
			weft_object_put(&region->object);
			return NULL;
		}
		cond_resched();
	}
	return region;
}

/* The region is zeroed, and charged to @ctx. This is slow, and gives up once *@stop is true. */
struct weft_region *weft_kregion_create(struct weft_context *ctx, u64 len, const bool *stop)
{
	struct weft_charge *charge = weft_charged_to(ctx, weft_charge_create(ctx, PFN_UP(len)));

	return charge ? weft_charged_to(ctx, weft_kregion_fill(ctx, len, charge, stop)) : NULL;
}

/* Called from mm work. Scratch has no handle, and is not charged against RLIMIT_MEMLOCK. */
struct weft_region *weft_scratch_create(struct weft_context *ctx, u32 len)
{
	return weft_kregion_fill(ctx, len, NULL, &ctx->dead);
}

static void weft_kregion_vm_open(struct vm_area_struct *vma)
{
	refcount_inc(&((struct weft_charge *)vma->vm_private_data)->users);
}

static void weft_kregion_vm_close(struct vm_area_struct *vma)
{
	weft_charge_put(vma->vm_private_data);
}

static const struct vm_operations_struct weft_kregion_vm_ops = {
	.open	= weft_kregion_vm_open,
	.close	= weft_kregion_vm_close,
};

static int weft_kregion_map(struct weft_region *region, struct vm_area_struct *vma)
{
	unsigned long count = region->nr_pages;
	int err;

	if (region->object.type != &weft_kregion_type || vma_pages(vma) != count)
		return -EINVAL;
	err = vm_insert_pages(vma, vma->vm_start, region->pages, &count);
	if (err)
		return err;
	vma->vm_ops = &weft_kregion_vm_ops;
	vma->vm_private_data = region->charge;
	weft_kregion_vm_open(vma);
	return 0;
}

/* The mmap offset, in pages, is the kernel region's handle. */
int weft_kregion_mmap(struct weft_context *ctx, struct vm_area_struct *vma)
{
	struct weft_object *object;
	struct weft_status status;
	int err;

	object = weft_handle_get(ctx, min_t(u64, vma->vm_pgoff, U32_MAX), WEFT_KIND_REGION,
				 &status);
	if (!object)
		return status.error;
	err = weft_kregion_map(to_region(object), vma);
	weft_object_put(object);
	return err;
}
