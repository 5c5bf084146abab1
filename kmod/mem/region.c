// SPDX-License-Identifier: GPL-2.0
/* What all kinds of region share: allocation, charging, and access by the CPU. */
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "region.h"

/* Record RLIMIT_MEMLOCK for the workers, which pin for the process but cannot read its limit. */
void weft_memlock_note(struct weft_context *ctx)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK);

	if (current->flags & PF_KTHREAD)
		return;
	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		limit = ULONG_MAX;
	WRITE_ONCE(ctx->memlock, limit >> PAGE_SHIFT);
}

int weft_memlock_charge(struct weft_context *ctx, unsigned long pages, struct weft_status *status)
{
	s64 used = atomic64_read(&ctx->mm->pinned_vm);
	u64 limit = READ_ONCE(ctx->memlock);

	do {
		if (used + pages > limit)
			return weft_fail(status, WEFT_R_MEMLOCK, (u64)pages << PAGE_SHIFT,
					 limit << PAGE_SHIFT, used << PAGE_SHIFT);
	} while (!atomic64_try_cmpxchg(&ctx->mm->pinned_vm, &used, used + pages));
	return 0;
}

int weft_region_check_args(u64 len, u32 rights, struct weft_status *status)
{
	if (rights & ~WEFT_RIGHTS)
		return weft_fail(status, WEFT_R_FLAGS, rights & ~WEFT_RIGHTS);
	if (!len || len > WEFT_MAX_REGION)
		return weft_fail(status, WEFT_R_VALUE, len, 1, WEFT_MAX_REGION);
	return 0;
}

/* Has room for the page list. The region is not an object yet, so undo with kvfree(). */
struct weft_region *weft_region_alloc(u32 head, u64 len, u32 rights)
{
	unsigned long pages = PFN_UP(head + len);
	struct weft_region *region;

	region = kvmalloc(struct_size(region, pages, pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (region)
		*region = (struct weft_region){
			.len = len, .head = head, .rights = rights, .nr_pages = pages,
		};
	return region;
}

/*
 * References are only added under the context's lock, and requests drop theirs before
 * completing.
 */
int weft_region_busy(struct weft_object *object, struct weft_status *status)
{
	/* Two references are the handle's and the closing request's. */
	unsigned int users = kref_read(&object->ref) - 2;

	return users ? weft_fail(status, WEFT_R_REGION_BUSY, users) : 0;
}

/* From now on, weft_context_quit() waits for this region to be freed. */
void weft_region_count(struct weft_region *region)
{
	region->counted = true;
	atomic_inc(&region->object.ctx->nr_regions);
}

/* The last step of freeing a region object. No MR or device refers to its pages any more. */
void weft_region_free(struct weft_region *region)
{
	struct weft_context *ctx = region->object.ctx;

	if (region->counted && atomic_dec_and_test(&ctx->nr_regions) && READ_ONCE(ctx->dead))
		wake_up_all(&ctx->waiters);
	kvfree(region);
}

/* Trade the caller's reference for a handle. */
int weft_region_publish(struct weft_region *region, u32 *handle, struct weft_status *status)
{
	int err;

	weft_region_count(region);
	err = weft_handle_install(&region->object, handle, status);
	weft_object_put(&region->object);
	return err;
}

/* The mapping is valid to the end of the page. Undo with kunmap_local(). */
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

/* Both ranges have the same length. */
void weft_range_copy(const struct weft_range *to, const struct weft_range *from)
{
	void *source;
	u32 part;

	for (u32 done = 0; done < from->len; done += part) {
		source = weft_region_kmap(from->region, from->offset + done);
		part = min_t(u32, from->len - done, PAGE_SIZE - offset_in_page(source));
		weft_region_copy(to->region, to->offset + done, source, part, true);
		kunmap_local(source);
	}
}
