// SPDX-License-Identifier: MIT
/* In place of kmod/base/status.c, which needs a kernel. All reasons have one errno here. */
#include <errno.h>

#include "wire/wire.h"

int weft_status_set(struct weft_status *status, u16 reason, const u64 detail[3])
{
	*status = (struct weft_status){
		.error = -EINVAL,
		.reason = reason,
		.detail = { detail[0], detail[1], detail[2] },
	};
	return status->error;
}
