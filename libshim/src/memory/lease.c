// SPDX-License-Identifier: MIT
/* Leases: lending, borrowing, and mapping what comes back. */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/call.h"
#include "core/context.h"

int weft_lend(struct weft *ctx, uint64_t quota, unsigned int max_ms, uint64_t *in_use)
{
	struct weft_lend_arg cmd = { .arg.size = sizeof(cmd), .quota = quota, .max_ms = max_ms };
	int err = weft_ioctl(ctx, WEFT_IOC_LEND, &cmd.arg);

	if (!err)
		put_result(in_use, cmd.in_use);
	return err;
}

int weft_alloc(struct weft *ctx, weft_handle endpoint, uint64_t len, uint64_t alignment,
	       unsigned int ms, weft_handle *remote)
{
	struct weft_sqe sqe = {};

	weft_prep_alloc(&sqe, endpoint, len, alignment, ms);
	return weft_run_for_handle(ctx, &sqe, remote, NULL);
}

int weft_renew(struct weft *ctx, weft_handle remote, unsigned int ms)
{
	struct weft_sqe sqe = {};

	weft_prep_renew(&sqe, remote, ms);
	return weft_run(ctx, &sqe, NULL, NULL);
}

int weft_hand_back(struct weft *ctx, weft_handle remote, uint64_t tag)
{
	struct weft_sqe sqe = {};

	weft_prep_hand_back(&sqe, remote, tag);
	return weft_run(ctx, &sqe, NULL, NULL);
}

/* Reserve @len bytes, in whole pages, at a multiple of @alignment. NULL with errno on failure. */
static char *reserve(size_t len, size_t alignment)
{
	char *space = mmap(NULL, len + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t before = -(uintptr_t)space & (alignment - 1);

	if (space == MAP_FAILED)
		return NULL;
	if (before)
		munmap(space, before);
	munmap(space + before + len, alignment - before);
	return space + before;
}

static int map_aligned(int fd, struct weft_lease *lease, uint64_t alignment)
{
	size_t page = getpagesize(), len;
	char *data;
	int err;

	if (lease->len > SIZE_MAX / 2 || alignment > SIZE_MAX / 4 + 1)
		return -ENOMEM;
	len = roundup(lease->len, page);
	data = reserve(len, MAX(alignment, page));
	if (!data)
		return -errno;
	if (mmap(data, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
		 (off_t)lease->region * (off_t)page) == MAP_FAILED) {
		err = -errno;
		munmap(data, len);
		return err;
	}
	lease->data = data;
	return 0;
}

int weft_map_lease(struct weft *ctx, const struct weft_cqe *cqe, struct weft_lease *lease)
{
	int err;

	put_result(lease, (struct weft_lease){});
	if (cqe->status.error)
		return weft_fail_status(ctx, &cqe->status);
	if (cqe->opcode != WEFT_OP_RECV_LEASE || !powerof2(cqe->extra))
		return weft_fail_text(ctx, -EINVAL, WEFT_R_NOT_LEASE,
				      "the completion holds no lease "
				      "(give that of a weft_prep_recv_lease())");
	err = weft_check_owner(ctx);
	if (err || !lease)
		return err;
	lease->source = cqe->source;
	lease->region = cqe->value;
	lease->len = cqe->len;
	lease->tag = cqe->tag;
	err = map_aligned(ctx->fd, lease, cqe->extra);
	if (err)
		return weft_fail_text(ctx, err, WEFT_OK,
				      "cannot map the %llu bytes of the lease in region %u: %s "
				      "(check ulimit -v, and that the region is still open)",
				      cqe->len, lease->region, strerror(-err));
	return 0;
}

int weft_recv_lease(struct weft *ctx, weft_handle source, struct weft_lease *lease)
{
	struct weft_sqe sqe = {};

	weft_prep_recv_lease(&sqe, source);
	/* weft_map_lease() reports any failure, from the completion. */
	weft_run(ctx, &sqe, NULL, NULL);
	return weft_map_lease(ctx, &ctx->cqe, lease);
}

/* Close before unmapping, so that the data is still mapped if the close fails. */
int weft_free_lease(struct weft *ctx, struct weft_lease *lease)
{
	int err = lease->region ? weft_close(ctx, lease->region) : 0;

	if (err)
		return err;
	if (lease->data)
		munmap(lease->data, lease->len);
	*lease = (struct weft_lease){};
	return 0;
}
