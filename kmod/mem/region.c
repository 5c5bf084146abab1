// SPDX-License-Identifier: GPL-2.0
/* Regions: pinning user memory, charging for it, and reaching it with the CPU. */
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "region.h"

/* Keeps the page list, and a mapping's, within what kvmalloc() gives. */
#define WEFT_MAX_REGION		(512ULL << 30)
#define WEFT_PIN_BATCH		4096UL

static int weft_memlock_charge(struct mm_struct *mm, unsigned long pages,
			       struct weft_status *status)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK);
	s64 used = atomic64_read(&mm->pinned_vm);

	do {
		if (used + pages > limit >> PAGE_SHIFT && !capable(CAP_IPC_LOCK))
			return weft_fail(status, WEFT_R_MEMLOCK, (u64)pages << PAGE_SHIFT, limit,
					 used << PAGE_SHIFT);
	} while (!atomic64_try_cmpxchg(&mm->pinned_vm, &used, used + pages));
	return 0;
}

static void weft_region_free(struct weft_object *object)
{
	struct weft_region *region = to_region(object);

	weft_region_unmap(region);
	for (unsigned long i = 0; i < region->nr_pages; i += WEFT_PIN_BATCH) {
		unpin_user_pages_dirty_lock(region->pages + i,
					    min(region->nr_pages - i, WEFT_PIN_BATCH),
					    weft_region_writable(region));
		cond_resched();
	}
	atomic64_sub(region->nr_pages, &object->ctx->mm->pinned_vm);
	kvfree(region);
}

/* Users are only added under the context's lock, and leave before they complete. */
static int weft_region_busy(struct weft_object *object, struct weft_status *status)
{
	/* Two references are the handle's and the closing request's. */
	unsigned int users = kref_read(&object->ref) - 2;

	return users ? weft_fail(status, WEFT_R_REGION_BUSY, users) : 0;
}

static const struct weft_object_type weft_region_type = {
	.kind	= WEFT_KIND_REGION,
	.busy	= weft_region_busy,
	.free	= weft_region_free,
};

static int weft_pin_pages(unsigned long start, unsigned long count, unsigned int flags,
			  struct page **pages)
{
	unsigned long done = 0;
	int got;

	while (done < count) {
		got = pin_user_pages_fast(start + done * PAGE_SIZE,
					  min(count - done, WEFT_PIN_BATCH),
					  flags | FOLL_LONGTERM, pages + done);
		if (got <= 0) {
			unpin_user_pages(pages, done);
			return got ?: -EFAULT;
		}
		done += got;
		cond_resched();
	}
	return 0;
}

/*
 * Pin for writing where the mapping allows it, even if nobody will write: on
 * older kernels a read pin can land on a page that the process's next store
 * replaces. Without any rights the region is the source of a single request,
 * which the process leaves alone anyway.
 */
static int weft_region_pin_pages(struct weft_region *region, unsigned long start)
{
	int err = -EFAULT;

	if (region->rights)
		err = weft_pin_pages(start, region->nr_pages, FOLL_WRITE, region->pages);
	if (err == -EFAULT && !weft_region_writable(region))
		err = weft_pin_pages(start, region->nr_pages, 0, region->pages);
	return err;
}

struct weft_region *weft_region_pin(struct weft_context *ctx, u64 addr, u64 len, u32 rights,
				    struct weft_status *status)
{
	struct weft_region *region;
	unsigned long pages;
	int err = -ENOMEM;

	if (!len || len > WEFT_MAX_REGION) {
		weft_fail(status, WEFT_R_VALUE, len, 1, WEFT_MAX_REGION);
		return NULL;
	}
	if (!weft_range_fits(addr, len, ULONG_MAX) || !access_ok(u64_to_user_ptr(addr), len)) {
		weft_fail(status, WEFT_R_FAULT, addr, len);
		return NULL;
	}
	pages = PFN_UP(offset_in_page(addr) + len);
	if (weft_memlock_charge(ctx->mm, pages, status))
		return NULL;

	region = kvmalloc(struct_size(region, pages, pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!region)
		goto uncharge;
	region->maps = NULL;
	region->len = len;
	region->head = offset_in_page(addr);
	region->rights = rights;
	region->nr_pages = pages;
	err = weft_region_pin_pages(region, addr & PAGE_MASK);
	if (err)
		goto free;
	weft_object_init(&region->object, &weft_region_type, ctx);
	return region;

free:
	kvfree(region);
uncharge:
	atomic64_sub(pages, &ctx->mm->pinned_vm);
	if (err == -ENOMEM)
		weft_fail(status, WEFT_R_NO_MEMORY);
	else
		weft_fail(status, WEFT_R_FAULT, addr, len);
	return NULL;
}

int weft_region_check(const struct weft_region *region, u64 offset, u64 len, u32 rights,
		      struct weft_status *status)
{
	if (!weft_range_fits(offset, len, region->len))
		return weft_fail(status, WEFT_R_REGION_RANGE, offset, len, region->len);
	if (rights & ~region->rights)
		return weft_fail(status, WEFT_R_REGION_RIGHTS, rights, region->rights);
	return 0;
}

/* Good to the end of the page. Undo with kunmap_local(). */
void *weft_region_kmap(const struct weft_region *region, u64 offset)
{
	offset += region->head;
	return kmap_local_page(region->pages[offset >> PAGE_SHIFT]) + offset_in_page(offset);
}

void weft_region_copy(const struct weft_region *region, u64 offset, void *data, size_t len,
		      bool into_region)
{
	struct page *page;
	size_t part;

	for (offset += region->head; len; offset += part, data += part, len -= part) {
		page = region->pages[offset >> PAGE_SHIFT];
		part = min_t(size_t, len, PAGE_SIZE - offset_in_page(offset));
		if (into_region)
			memcpy_to_page(page, offset_in_page(offset), data, part);
		else
			memcpy_from_page(data, page, offset_in_page(offset), part);
	}
}

int weft_register_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_register_arg *reg = container_of(arg, struct weft_register_arg, arg);
	struct weft_region *region;
	int err;

	if (reg->rights & ~WEFT_RIGHTS)
		return weft_fail(&arg->status, WEFT_R_FLAGS, reg->rights & ~WEFT_RIGHTS);
	/* Some right, so that it is pinned as memory that may yet change. */
	region = weft_region_pin(ctx, reg->addr, reg->len, reg->rights | WEFT_READ, &arg->status);
	if (!region)
		return arg->status.error;

	region->rights = reg->rights;
	err = weft_handle_install(&region->object, &reg->handle, &arg->status);
	weft_object_put(&region->object);
	return err;
}
