// SPDX-License-Identifier: GPL-2.0
/* Regions of the process's own memory. */
#include <linux/backing-dev.h>
#include <linux/slab.h>

#include "region.h"

#define WEFT_PIN_BATCH		4096UL

/* Fill in the pages, from the current address space. @flags are FOLL_*. */
static int weft_region_pin(struct weft_region *region, u64 addr, unsigned int flags)
{
	unsigned long done = 0;
	int got;

	while (done < region->nr_pages) {
		got = pin_user_pages_fast((addr & PAGE_MASK) + done * PAGE_SIZE,
					  min(region->nr_pages - done, WEFT_PIN_BATCH), flags,
					  region->pages + done);
		if (got <= 0) {
			unpin_user_pages(region->pages, done);
			return got ?: -EFAULT;
		}
		done += got;
		cond_resched();
	}
	return 0;
}

void weft_region_unpin(struct weft_region *region)
{
	weft_region_unmap(region);
	for (unsigned long i = 0; i < region->nr_pages; i += WEFT_PIN_BATCH) {
		unpin_user_pages_dirty_lock(region->pages + i,
					    min(region->nr_pages - i, WEFT_PIN_BATCH),
					    weft_region_writable(region));
		cond_resched();
	}
}

int weft_fail_pin(struct weft_status *status, int err, u64 addr, u64 len)
{
	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return weft_fail(status, WEFT_R_FAULT, addr, len);
}

/*
 * A short-term pin, as for direct I/O, which works on any mapping. The caller does the
 * charging. The region is not an object yet, so undo with weft_region_unpin() and kvfree().
 */
struct weft_region *weft_pointer_pin(struct weft_context *ctx, u64 addr, u64 len, u32 rights,
				     struct weft_status *status)
{
	struct weft_region *region = weft_region_alloc(offset_in_page(addr), len, rights);
	int err = -ENOMEM;

	if (!weft_pointers_valid(ctx))
		err = -EFAULT;
	else if (region)
		err = weft_region_pin(region, addr, rights ? FOLL_WRITE : 0);
	if (!err)
		return region;
	kvfree(region);
	weft_fail_pin(status, err, addr, len);
	return NULL;
}

static void weft_user_region_free(struct weft_object *object)
{
	struct weft_region *region = to_region(object);

	weft_region_unpin(region);
	atomic64_sub(region->nr_pages, &object->ctx->mm->pinned_vm);
	weft_region_free(region);
}

static const struct weft_object_type weft_user_region_type = {
	.kind	= WEFT_KIND_REGION,
	.busy	= weft_region_busy,
	.free	= weft_user_region_free,
};

/*
 * A file system learns of a write from a page fault, and marks the page clean at writeback. It
 * would miss later writes through a pin. Linux itself refuses such a pin since 6.5.
 */
static bool weft_vma_tracks_writes(const struct vm_area_struct *vma)
{
	if (!vma->vm_file || (vma->vm_flags & (VM_SHARED | VM_WRITE)) != (VM_SHARED | VM_WRITE))
		return false;
	return (vma->vm_ops && vma->vm_ops->page_mkwrite) ||
	       mapping_can_writeback(vma->vm_file->f_mapping);
}

static int weft_register_check_files(u64 addr, u64 len, struct weft_status *status)
{
	VMA_ITERATOR(vmi, current->mm, untagged_addr(addr));
	unsigned long end = untagged_addr(addr) + len;
	struct vm_area_struct *vma;
	bool tracked = false;

	if (mmap_read_lock_killable(current->mm))
		return weft_fail(status, WEFT_R_INTERRUPTED);
	for_each_vma_range(vmi, vma, end)
		tracked |= weft_vma_tracks_writes(vma);
	mmap_read_unlock(current->mm);
	return tracked ? weft_fail(status, WEFT_R_FILE_MAPPING, addr, len) : 0;
}

/*
 * Pin for writing where the mapping allows it, even if nobody will write: on
 * older kernels a read pin can land on a page that the process's next store
 * replaces.
 */
static int weft_region_pin_for_long(struct weft_region *region, u64 addr)
{
	int err = weft_region_pin(region, addr, FOLL_LONGTERM | FOLL_WRITE);

	if (err == -EFAULT && !weft_region_writable(region))
		err = weft_region_pin(region, addr, FOLL_LONGTERM);
	return err;
}

int weft_register_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_register_arg *reg = container_of(arg, struct weft_register_arg, arg);
	unsigned long pages = PFN_UP(offset_in_page(reg->addr) + reg->len);
	struct weft_status *status = &arg->status;
	struct weft_region *region;
	int err;

	if (weft_region_check_args(reg->len, reg->rights, status))
		return status->error;
	if (!weft_pointer_in_range(reg->addr, reg->len))
		return weft_fail(status, WEFT_R_FAULT, reg->addr, reg->len);
	if (reg->rights & WEFT_MODIFY && weft_register_check_files(reg->addr, reg->len, status))
		return status->error;
	weft_memlock_note(ctx);
	if (weft_memlock_charge(ctx, pages, status))
		return status->error;

	region = weft_region_alloc(offset_in_page(reg->addr), reg->len, reg->rights);
	err = region ? weft_region_pin_for_long(region, reg->addr) : -ENOMEM;
	if (err) {
		kvfree(region);
		atomic64_sub(pages, &ctx->mm->pinned_vm);
		return weft_fail_pin(status, err, reg->addr, reg->len);
	}
	weft_object_init(&region->object, &weft_user_region_type, ctx);
	return weft_region_publish(region, &reg->handle, status);
}
