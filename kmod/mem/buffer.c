// SPDX-License-Identifier: GPL-2.0
/* A request's local buffer: regions and plain pointers, one or a list of them. */
#include <linux/highmem.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/mm_work.h"
#include "buffer.h"

/* Fill in @iov from @buf. @iov may hold a region even after a failure, but not if it is empty. */
int weft_iov_take(struct weft_request *req, const struct weft_buf *buf, u32 rights,
		  struct weft_iov *iov)
{
	struct weft_object *object;

	*iov = (struct weft_iov){ NULL, buf->addr, buf->len };
	if (!buf->len)
		return 0;
	if (buf->region) {
		object = weft_handle_get_locked(req->ctx, buf->region, WEFT_KIND_REGION,
						&req->status);
		if (!object)
			return req->status.error;
		iov->region = to_region(object);
		return weft_region_check(iov->region, buf->addr, buf->len, rights,
					 &req->status);
	}
	/* The first test keeps the total length of a list from wrapping. */
	if (buf->len > U64_MAX / WEFT_MAX_VECTOR || !weft_pointer_in_range(buf->addr, buf->len))
		return weft_fail(&req->status, WEFT_R_FAULT, buf->addr, buf->len);
	return 0;
}

static int weft_buffer_append(struct weft_request *req, const struct weft_buf *buf, u32 rights)
{
	struct weft_buffer *buffer = &req->buffer;
	struct weft_iov *iov;
	int err;

	if (buf->flags)
		return weft_fail(&req->status, WEFT_R_FLAGS, buf->flags);
	if (!buf->len)
		return 0;
	iov = &buffer->iovs[buffer->count++];
	err = weft_iov_take(req, buf, rights, iov);
	buffer->len += buf->len;
	buffer->plain |= !iov->region;
	buffer->no_cpu |= iov->region && iov->region->no_cpu;
	return err;
}

static int weft_buffer_take_list(struct weft_request *req, u32 rights)
{
	const struct weft_buf __user *list = u64_to_user_ptr(req->sqe.addr);
	u64 count = req->sqe.len;
	struct weft_buf buf;

	if (req->sqe.region)
		return weft_fail(&req->status, WEFT_R_RESERVED, offsetof(struct weft_sqe, region));
	if (count > WEFT_MAX_VECTOR)
		return weft_fail(&req->status, WEFT_R_VALUE, count, 0, WEFT_MAX_VECTOR);
	req->buffer.iovs = kvmalloc_array(count, sizeof(struct weft_iov),
					  GFP_KERNEL_ACCOUNT);
	if (!req->buffer.iovs)
		return weft_fail(&req->status, WEFT_R_NO_MEMORY);

	for (u32 i = 0; i < count; i++) {
		if (copy_from_user(&buf, &list[i], sizeof(buf)))
			return weft_fail(&req->status, WEFT_R_FAULT, req->sqe.addr,
					 count * sizeof(buf));
		if (weft_buffer_append(req, &buf, rights))
			return req->status.error;
	}
	return 0;
}

/* Take the buffer that the entry names, and hold its regions. @rights is WEFT_WRITE to fill it. */
int weft_buffer_take(struct weft_request *req, u32 rights)
{
	const struct weft_sqe *sqe = &req->sqe;
	struct weft_buf buf = { sqe->addr, sqe->len, sqe->region, sqe->buf_flags };

	if (buf.flags == WEFT_BUF_VECTOR)
		return weft_buffer_take_list(req, rights);
	buf.flags &= ~WEFT_BUF_VECTOR;
	req->buffer.iovs = &req->buffer.only;
	return weft_buffer_append(req, &buf, rights);
}

static bool weft_iov_mapped(const struct weft_iov *iov, vm_flags_t flags)
{
	unsigned long at = untagged_addr(iov->addr), end = at + iov->len;
	struct vm_area_struct *vma;

	for (; at < end; at = vma->vm_end) {
		vma = vma_lookup(current->mm, at);
		if (!vma || !(vma->vm_flags & flags))
			return false;
	}
	return true;
}

/* Check pointers that are accessed later, so that a bad pointer fails before any effect. */
int weft_iovs_check(struct weft_request *req, const struct weft_iov *iov, u32 count,
		    u32 rights)
{
	int err = 0;

	weft_memlock_note(req->ctx);
	if (mmap_read_lock_killable(current->mm))
		return weft_fail(&req->status, WEFT_R_INTERRUPTED);
	for (u32 i = 0; !err && i < count; i++, iov++) {
		if (!iov->region && !weft_iov_mapped(iov, rights ? VM_WRITE : VM_READ))
			err = weft_fail(&req->status, WEFT_R_FAULT, iov->addr, iov->len);
	}
	mmap_read_unlock(current->mm);
	return err;
}

void weft_buffer_release(struct weft_buffer *buffer)
{
	for (u32 i = 0; i < buffer->count; i++)
		weft_region_put(buffer->iovs[i].region);
	if (buffer->iovs && buffer->iovs != &buffer->only)
		kvfree(buffer->iovs);
}

/* The rest of the iov in which @offset lies. */
struct weft_iov weft_buffer_at(struct weft_buffer *buffer, u64 offset)
{
	struct weft_iov rest;

	while (offset < buffer->cursor_at)
		buffer->cursor_at -= buffer->iovs[--buffer->cursor].len;
	while (offset - buffer->cursor_at >= buffer->iovs[buffer->cursor].len)
		buffer->cursor_at += buffer->iovs[buffer->cursor++].len;

	rest = buffer->iovs[buffer->cursor];
	rest.addr += offset - buffer->cursor_at;
	rest.len -= offset - buffer->cursor_at;
	return rest;
}

static bool weft_pointer_copy(struct weft_context *ctx, u64 addr, void *data, size_t len,
			      bool into_user)
{
	void __user *user = u64_to_user_ptr(addr);

	return weft_pointers_valid(ctx) &&
	       !(into_user ? copy_to_user(user, data, len) : copy_from_user(data, user, len));
}

/* Called from mm work. Copies all of @range to or from the user pointer @addr. */
int weft_range_copy_user(struct weft_context *ctx, const struct weft_range *range, u64 addr,
			 bool into_user, struct weft_status *status)
{
	bool ok = true;
	void *data;
	u32 part;

	for (u32 done = 0; ok && done < range->len; done += part) {
		data = weft_region_kmap(range->region, range->offset + done);
		part = min_t(u32, range->len - done, PAGE_SIZE - offset_in_page(data));
		ok = weft_pointer_copy(ctx, addr + done, data, part, into_user);
		kunmap_local(data);
	}
	return ok ? 0 : weft_fail(status, WEFT_R_FAULT, addr, range->len);
}

/* Can fail or fault only if the buffer has plain pointers. */
int weft_buffer_copy(struct weft_request *req, u64 offset, void *data, size_t len,
		     bool into_buffer, struct weft_status *status)
{
	struct weft_iov at;
	size_t part;

	for (; len; offset += part, data += part, len -= part) {
		at = weft_buffer_at(&req->buffer, offset);
		part = min_t(u64, len, at.len);
		if (at.region)
			weft_region_copy(at.region, at.addr, data, part, into_buffer);
		else if (!weft_pointer_copy(req->ctx, at.addr, data, part, into_buffer))
			return weft_fail(status, WEFT_R_FAULT, at.addr, part);
	}
	return 0;
}

static bool weft_buffer_try_copy(struct weft_request *req, u64 offset, void *data, size_t len,
				 bool into_buffer)
{
	struct weft_status status;
	int err;

	pagefault_disable();
	err = weft_buffer_copy(req, offset, data, len, into_buffer, &status);
	pagefault_enable();
	return !err;
}

/* Never faults. Returns false if the copy must be left to mm work. */
bool weft_buffer_try_read(struct weft_request *req, u64 offset, void *data, size_t len)
{
	return weft_buffer_try_copy(req, offset, data, len, false);
}

/* Never faults. Returns false if the copy must be left to mm work, or would overtake mm work. */
bool weft_buffer_try_fill(struct weft_request *req, u64 offset, const void *data, size_t len)
{
	return (!req->buffer.plain || weft_mm_work_idle(req->ctx)) &&
	       weft_buffer_try_copy(req, offset, (void *)data, len, true);
}
