// SPDX-License-Identifier: MIT
/* The calls that are a single ioctl. */
#include <sys/ioctl.h>

#include "core/context.h"
#include "device/device.h"
#include "pool/pool.h"

int weft_ioctl(struct weft *ctx, unsigned long request, struct weft_arg *arg)
{
	if (ioctl(ctx->fd, request, arg) >= 0)
		return 0;
	/* The status stays empty if the call never reached the module. */
	arg->status.error = -errno;
	return weft_fail_status(ctx, &arg->status);
}

int weft_fd(const struct weft *ctx)
{
	return ctx->fd;
}

void weft_set_timeout(struct weft *ctx, int timeout_ms)
{
	ctx->timeout_ms = timeout_ms;
}

int weft_set_priority(struct weft *ctx, enum weft_priority priority)
{
	if ((unsigned int)priority > WEFT_PRIORITY_CRITICAL)
		return weft_fail(ctx, -EINVAL, WEFT_R_VALUE, priority, WEFT_PRIORITY_DEFAULT,
				 WEFT_PRIORITY_CRITICAL);
	ctx->priority = priority;
	return 0;
}

int weft_set_eventfd(struct weft *ctx, int fd)
{
	struct weft_eventfd_arg cmd = { .arg.size = sizeof(cmd), .fd = fd };

	return weft_ioctl(ctx, WEFT_IOC_EVENTFD, &cmd.arg);
}

int weft_query(struct weft *ctx, struct weft_query_arg *info)
{
	struct weft_query_arg cmd = { .arg.size = sizeof(cmd) };
	int err = weft_ioctl(ctx, WEFT_IOC_QUERY, &cmd.arg);

	if (!err)
		put_result(info, cmd);
	return err;
}

int weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info)
{
	struct weft_device_arg cmd = { .arg.size = sizeof(cmd), .index = index };
	int err = weft_ioctl(ctx, WEFT_IOC_DEVICE, &cmd.arg);

	if (!err)
		put_result(info, cmd);
	return err;
}

int weft_query_endpoint(struct weft *ctx, weft_handle endpoint, struct weft_endpoint_arg *info)
{
	struct weft_endpoint_arg cmd = { .arg.size = sizeof(cmd), .handle = endpoint };
	int err = weft_ioctl(ctx, WEFT_IOC_ENDPOINT, &cmd.arg);

	if (!err)
		put_result(info, cmd);
	return err;
}

int weft_peer_credentials(struct weft *ctx, weft_handle endpoint, uint32_t *uid, uint32_t *pid)
{
	struct weft_credentials_arg cmd = { .arg.size = sizeof(cmd), .handle = endpoint };
	int err = weft_ioctl(ctx, WEFT_IOC_CREDENTIALS, &cmd.arg);

	if (err)
		return err;
	put_result(uid, cmd.uid);
	put_result(pid, cmd.pid);
	return 0;
}

int weft_pin(struct weft *ctx, void *addr, size_t len, unsigned int rights, weft_handle *region)
{
	struct weft_register_arg cmd = {
		.arg.size = sizeof(cmd),
		.addr = (uintptr_t)addr,
		.len = len,
		.rights = rights,
	};
	int err = weft_ioctl(ctx, WEFT_IOC_REGISTER, &cmd.arg);

	if (!err)
		put_result(region, cmd.handle);
	return err;
}

int weft_register(struct weft *ctx, void *addr, size_t len, unsigned int rights,
		  weft_handle *region)
{
	const struct weft before = *ctx;
	int err;

	do
		err = weft_pin(ctx, addr, len, rights, region);
	while (err && weft_pool_make_room(ctx));
	if (err)
		return err;
	weft_restore_failure(ctx, &before);
	weft_pool_leave_room(ctx);
	return 0;
}

int weft_cancel(struct weft *ctx, uint64_t user_data)
{
	struct weft_cancel_arg cmd = { .arg.size = sizeof(cmd), .user_data = user_data };

	return weft_ioctl(ctx, WEFT_IOC_CANCEL, &cmd.arg);
}

int weft_cancel_all(struct weft *ctx)
{
	struct weft_cancel_arg cmd = { .arg.size = sizeof(cmd), .arg.flags = WEFT_CANCEL_ALL };
	int err = weft_ioctl(ctx, WEFT_IOC_CANCEL, &cmd.arg);

	return err == -ENOENT ? 0 : err;
}
