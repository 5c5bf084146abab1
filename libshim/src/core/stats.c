// SPDX-License-Identifier: MIT
/* Statistics of contexts, endpoints, links and rails. */
#include "core/context.h"

int weft_query_stats(struct weft *ctx, struct weft_stats_arg *info)
{
	/* Only the inputs: in a walk, the rest of @info is the last answer. */
	struct weft_stats_arg cmd = {
		.arg.size = sizeof(cmd),
		.arg.flags = info->arg.flags,
		.scope = info->scope,
		.context = info->context,
		.endpoint = info->endpoint,
		.link = info->link,
		.rail = info->rail,
	};
	int err = weft_ioctl(ctx, WEFT_IOC_STATS, &cmd.arg);

	if (err == -ENOENT)
		return weft_fail_text(
			ctx, err, WEFT_R_NOT_FOUND,
			"there is no such context, endpoint, link or rail "
			"(without CAP_NET_ADMIN, a user sees only their own contexts)");
	if (!err)
		*info = cmd;
	return err;
}
