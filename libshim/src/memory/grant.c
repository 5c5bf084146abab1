// SPDX-License-Identifier: MIT
/* Grants: plain ones, and windows with a name, an expiry or a single peer. */
#include "connect/address.h"
#include "core/context.h"

static int check_size(struct weft *ctx, const struct weft_window *window)
{
	const uint8_t *bytes = (const uint8_t *)window;

	if (window->size < sizeof(*window))
		return weft_fail_text(ctx, -EINVAL, WEFT_R_ARG_SIZE,
				      "the window's size is %u "
				      "(set it to sizeof(struct weft_window), which is %zu)",
				      window->size, sizeof(*window));
	for (size_t at = sizeof(*window); at < window->size; at++)
		if (bytes[at])
			return weft_fail_text(ctx, -E2BIG, WEFT_R_ARG_SIZE,
					      "byte %zu of the window is set, and this libweft "
					      "knows only %zu (use a newer one)",
					      at, sizeof(*window));
	return 0;
}

int weft_grant_window(struct weft *ctx, const struct weft_window *window, weft_handle *grant,
		      struct weft_token *token)
{
	struct weft_grant_arg cmd = { .arg.size = sizeof(cmd) };
	int err = check_size(ctx, window);

	if (!err && window->name)
		err = weft_copy_service(ctx, cmd.name, window->name);
	if (err)
		return err;
	cmd.region = window->region;
	cmd.rights = window->rights;
	cmd.offset = window->offset;
	cmd.len = window->len;
	cmd.endpoint = window->endpoint;
	cmd.expires = window->expires;
	err = weft_ioctl(ctx, WEFT_IOC_GRANT, &cmd.arg);
	if (err)
		return err;
	put_result(grant, cmd.handle);
	put_result(token, cmd.token);
	return 0;
}

int weft_grant(struct weft *ctx, weft_handle region, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *grant, struct weft_token *token)
{
	const struct weft_window window = {
		.size = sizeof(window),
		.region = region,
		.offset = offset,
		.len = len,
		.rights = rights,
	};

	return weft_grant_window(ctx, &window, grant, token);
}
