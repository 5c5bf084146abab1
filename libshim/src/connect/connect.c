// SPDX-License-Identifier: MIT
/* Listening, connecting by name or by blob, and finding the endpoint again. */
#include <string.h>

#include "connect/address.h"
#include "connect/connect.h"
#include "connect/key.h"
#include "core/call.h"
#include "core/context.h"

int weft_listen_with(struct weft *ctx, struct weft_listen_arg *cmd, const char *service,
		     const struct weft_buf *key, weft_handle *listener)
{
	struct weft_buf chosen = key ? *key : weft_ptr(ctx->ring->key.bytes, ctx->ring->key.len);
	int err = weft_key_check(ctx, key) ?: weft_copy_service(ctx, cmd->service, service);

	if (err)
		return err;
	cmd->arg.size = sizeof(*cmd);
	cmd->key_len = chosen.len;
	memcpy(cmd->key, (const void *)(uintptr_t)chosen.addr, chosen.len);
	err = weft_ioctl(ctx, WEFT_IOC_LISTEN, &cmd->arg);
	explicit_bzero(cmd->key, sizeof(cmd->key));
	if (!err)
		put_result(listener, cmd->handle);
	return err;
}

int weft_listen(struct weft *ctx, const char *service, weft_handle *listener)
{
	return weft_listen_with(ctx, &(struct weft_listen_arg){}, service, NULL, listener);
}

int weft_listen_backlog(struct weft *ctx, const char *service, unsigned int backlog,
			weft_handle *listener)
{
	struct weft_listen_arg cmd = { .backlog = backlog };

	return weft_listen_with(ctx, &cmd, service, NULL, listener);
}

int weft_listen_key(struct weft *ctx, const char *service, const void *key, size_t len,
		    weft_handle *listener)
{
	struct weft_buf given = weft_ptr(key, len);

	return weft_listen_with(ctx, &(struct weft_listen_arg){}, service, &given, listener);
}

/* The nearer of the two timeouts */
static uint64_t connect_deadline(const struct weft *ctx)
{
	int timeout_ms = ctx->timeout_ms;

	if (ctx->connect_timeout_ms > 0 && (timeout_ms < 0 || ctx->connect_timeout_ms < timeout_ms))
		timeout_ms = ctx->connect_timeout_ms;
	return weft_deadline(timeout_ms);
}

/* An equal share of the time left, so that a silent address cannot use it all. */
static uint64_t share_deadline(uint64_t deadline, int shares)
{
	uint64_t now;

	if (!deadline || shares == 1)
		return deadline;
	now = weft_deadline(0);
	return now < deadline ? now + (deadline - now) / shares : deadline;
}

/* How far a failed connect came. Of several failures, the furthest is reported. */
static int progress(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_ADDRESS:
	case WEFT_R_NO_DEVICE:
		return 0;
	case WEFT_R_UNREACHABLE:
	case WEFT_R_CONNECT_TIMEOUT:
		return (int)status->detail[2];
	default:
		return WEFT_STAGE_SERVICE + 1 + refused_by_other_user(status);
	}
}

/* Our own user's service refused the key. Another address of the host would do the same. */
static bool keys_differ(const struct weft_status *status)
{
	if (refused_by_other_user(status))
		return false;
	return status->reason == WEFT_R_KEY_NEEDED || status->reason == WEFT_R_WRONG_KEY ||
	       status->reason == WEFT_R_KEY_UNPROVEN;
}

int weft_connect_any(struct weft *ctx, const struct weft_address *addresses, int count,
		     const struct weft_buf *key, unsigned int flags, uint64_t deadline,
		     weft_handle *endpoint)
{
	struct weft_status best = {};

	for (int i = 0; i < count; i++) {
		struct weft_sqe sqe = {
			.flags = flags,
			.deadline = share_deadline(deadline, count - i),
		};
		int err;

		if (key)
			weft_prep_connect_key(&sqe, &addresses[i],
					      (const void *)(uintptr_t)key->addr, key->len);
		else
			weft_prep_connect(&sqe, &addresses[i]);
		err = weft_call(ctx, &sqe);
		if (!err)
			put_result(endpoint, ctx->cqe.value);
		if (!err || err == -EINTR || keys_differ(&ctx->status))
			return err;
		if (!i || progress(&ctx->status) > progress(&best))
			best = ctx->status;
	}
	ctx->cqe.status = best;
	return weft_fail_status(ctx, &best);
}

static int connect_with(struct weft *ctx, const char *host_service, const struct weft_buf *key,
			weft_handle *endpoint)
{
	uint64_t deadline = connect_deadline(ctx);
	struct weft_address addresses[MAX_ADDRESSES];
	int count = weft_key_check(ctx, key) ?:
			    weft_resolve_all(ctx, host_service, addresses, MAX_ADDRESSES);

	if (count < 0)
		return weft_fail_call(ctx);
	return weft_connect_any(ctx, addresses, count, key, 0, deadline, endpoint);
}

int weft_connect(struct weft *ctx, const char *host_service, weft_handle *endpoint)
{
	return connect_with(ctx, host_service, NULL, endpoint);
}

int weft_connect_key(struct weft *ctx, const char *host_service, const void *key, size_t len,
		     weft_handle *endpoint)
{
	struct weft_buf given = weft_ptr(key, len);

	return connect_with(ctx, host_service, &given, endpoint);
}

int weft_get_blob(struct weft *ctx, struct weft_blob *blob, weft_handle *listener)
{
	struct weft_blob_arg cmd = { .arg.size = sizeof(cmd) };
	int err = weft_ioctl(ctx, WEFT_IOC_BLOB, &cmd.arg);

	if (err)
		return err;
	put_result(blob, cmd.blob);
	put_result(listener, cmd.handle);
	return 0;
}

int weft_connect_blob(struct weft *ctx, const struct weft_blob *blob, weft_handle *endpoint)
{
	struct weft_sqe sqe = { .deadline = connect_deadline(ctx) };
	int err;

	weft_prep_connect_blob(&sqe, blob);
	err = weft_call(ctx, &sqe);
	if (!err)
		put_result(endpoint, ctx->cqe.value);
	return err;
}

static int find(struct weft *ctx, struct weft_find_arg *cmd, const char *what,
		weft_handle *endpoint)
{
	int err = weft_ioctl(ctx, WEFT_IOC_FIND, &cmd->arg);

	if (err == -ENOENT)
		return weft_fail_text(ctx, err, WEFT_R_NOT_FOUND,
				      "no working endpoint leads to %.150s (connect first)", what);
	if (!err)
		put_result(endpoint, cmd->handle);
	return err;
}

int weft_find(struct weft *ctx, const char *host_service, weft_handle *endpoint)
{
	struct weft_address addresses[MAX_ADDRESSES];
	int count, err = -ENOENT;

	count = weft_resolve_all(ctx, host_service, addresses, MAX_ADDRESSES);
	if (count < 0)
		return count;
	for (int i = 0; i < count && err == -ENOENT; i++) {
		struct weft_find_arg cmd = { .arg.size = sizeof(cmd), .address = addresses[i] };

		err = find(ctx, &cmd, host_service, endpoint);
	}
	return err;
}

int weft_find_blob(struct weft *ctx, const struct weft_blob *blob, weft_handle *endpoint)
{
	struct weft_find_arg cmd = {
		.arg.size = sizeof(cmd),
		.arg.flags = WEFT_FIND_BLOB,
		.blob = *blob,
	};

	return find(ctx, &cmd, "the context that made this blob", endpoint);
}
