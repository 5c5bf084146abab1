// SPDX-License-Identifier: MIT
/* Regions in memory that a driver exports. */
#include "core/context.h"

int weft_register_dmabuf(struct weft *ctx, int fd, uint64_t offset, uint64_t len,
			 unsigned int rights, weft_handle *region)
{
	struct weft_dmabuf_arg cmd = {
		.arg.size = sizeof(cmd),
		.offset = offset,
		.len = len,
		.fd = fd,
		.rights = rights,
	};
	int err = weft_ioctl(ctx, WEFT_IOC_DMABUF, &cmd.arg);

	if (!err)
		put_result(region, cmd.handle);
	return err;
}
