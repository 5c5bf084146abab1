// SPDX-License-Identifier: GPL-2.0
/* The one errno that goes with each reason. */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "status.h"

static const u8 weft_errnos[] = {
	[WEFT_R_OPCODE] = EOPNOTSUPP,
	[WEFT_R_FLAGS] = EINVAL,
	[WEFT_R_RESERVED] = EINVAL,
	[WEFT_R_ARG_SIZE] = EINVAL,
	[WEFT_R_VALUE] = EINVAL,
	[WEFT_R_FAULT] = EFAULT,
	[WEFT_R_HANDLE] = EBADF,
	[WEFT_R_HANDLE_KIND] = EBADF,
	[WEFT_R_REGION_RANGE] = ERANGE,
	[WEFT_R_GRANT_RANGE] = ERANGE,
	[WEFT_R_REGION_RIGHTS] = EACCES,
	[WEFT_R_GRANT_RIGHTS] = EACCES,
	[WEFT_R_ATOMIC_WIDTH] = EINVAL,
	[WEFT_R_ATOMIC_ALIGN] = EINVAL,
	[WEFT_R_TOO_SMALL] = EMSGSIZE,
	[WEFT_R_NAME] = EINVAL,
	[WEFT_R_ADDRESS] = EINVAL,
	[WEFT_R_NOT_SET_UP] = EBADFD,
	[WEFT_R_ALREADY_SET_UP] = EBADFD,
	[WEFT_R_NOT_OWNER] = EPERM,
	[WEFT_R_RING_FULL] = EBUSY,
	[WEFT_R_RING_INDEX] = EINVAL,
	[WEFT_R_NO_MEMORY] = ENOMEM,
	[WEFT_R_MEMLOCK] = ENOMEM,
	[WEFT_R_LIMIT] = EMFILE,
	[WEFT_R_REGION_BUSY] = EBUSY,
	[WEFT_R_NOT_FOUND] = ENOENT,
	[WEFT_R_EVENTFD] = EBADF,
	[WEFT_R_NAMESPACE] = EPERM,
	[WEFT_R_DEVICE] = EIO,
	[WEFT_R_DMA] = EOPNOTSUPP,
	[WEFT_R_CANCELLED] = ECANCELED,
	[WEFT_R_DEADLINE] = ETIMEDOUT,
	[WEFT_R_INTERRUPTED] = EINTR,
	[WEFT_R_CLOSED] = ECANCELED,
	[WEFT_R_TOKEN_DAMAGED] = EBADMSG,
	[WEFT_R_TOKEN_VERSION] = EPROTONOSUPPORT,
	[WEFT_R_TOKEN_OWNER] = EXDEV,
	[WEFT_R_REVOKED] = EKEYREVOKED,
	[WEFT_R_PEER_RESOURCES] = ENOBUFS,
	[WEFT_R_NO_DEVICE] = ENODEV,
	[WEFT_R_SERVICE_IN_USE] = EADDRINUSE,
	[WEFT_R_PORT] = EADDRINUSE,
	[WEFT_R_UNREACHABLE] = EHOSTUNREACH,
	[WEFT_R_CONNECT_TIMEOUT] = ETIMEDOUT,
	[WEFT_R_NO_LISTENER] = ECONNREFUSED,
	[WEFT_R_NO_SERVICE] = ECONNREFUSED,
	[WEFT_R_BACKLOG] = EAGAIN,
	[WEFT_R_PEER_VERSION] = EPROTONOSUPPORT,
	[WEFT_R_PEER_CLOSED] = EPIPE,
	[WEFT_R_PEER_EXITED] = ECONNRESET,
	[WEFT_R_PEER_CANCELLED] = ECONNABORTED,
	[WEFT_R_PEER_TIMEOUT] = EHOSTDOWN,
	[WEFT_R_DISCONNECTED] = ECONNRESET,
	[WEFT_R_PROTOCOL] = EPROTO,
	[WEFT_R_DEVICE_REMOVED] = ENODEV,
	[WEFT_R_QP_ERROR] = EIO,
};

int weft_status_set(struct weft_status *status, u16 reason, const u64 detail[3])
{
	status->error = reason < ARRAY_SIZE(weft_errnos) ? -weft_errnos[reason] : -EIO;
	status->reason = reason;
	status->outcome = WEFT_NO_EFFECT;
	status->reserved = 0;
	memcpy(status->detail, detail, sizeof(status->detail));
	return status->error;
}

/* For an errno from a driver, or from the core on its behalf. */
int weft_fail_errno(struct weft_status *status, int err)
{
	if (err == -ENOMEM)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	return weft_fail(status, WEFT_R_DEVICE, -err);
}
