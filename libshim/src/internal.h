/* SPDX-License-Identifier: MIT */
#ifndef WEFT_INTERNAL_H
#define WEFT_INTERNAL_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <weft.h>

#include "ring.h"

#define WEFT_DEVICE_PATH "/dev/weft"
#define MAX_ADDRESSES 16 /* that are tried, of one host */
#define RANKS_NAMED 8 /* by a status */

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Every pointer for a result may be NULL. */
#define put_result(ptr, value)            \
	do {                              \
		if (ptr)                  \
			*(ptr) = (value); \
	} while (0)

struct weft {
	struct ring *ring;
	struct weft_pool *pool;
	int fd;
	bool polled; /* opened with WEFT_SETUP_POLL */
	uint8_t priority; /* of blocking calls */
	int timeout_ms;
	int connect_timeout_ms; /* none unless positive */
	uint32_t calls; /* numbers the requests of blocking calls */
	struct weft_cqe cqe; /* of the last blocking call */
	struct weft_status status;
	char text[WEFT_ERROR_SIZE]; /* explains @status; empty until someone asks */
};

#pragma GCC visibility push(hidden)

/* error.c: each records a failure and returns its negative errno. */
int weft_fail_status(struct weft *ctx, const struct weft_status *status);
int weft_fail(struct weft *ctx, int error, enum weft_reason reason, uint64_t detail0,
	      uint64_t detail1, uint64_t detail2);
int weft_fail_text(struct weft *ctx, int error, enum weft_reason reason, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
/* Cleaning up must not hide the failure that @before, a copy of the context, has. */
void weft_restore_failure(struct weft *ctx, const struct weft *before);

/* context.c */
int weft_ioctl(struct weft *ctx, unsigned long request, struct weft_arg *arg);

/* key.c */
int weft_key_load(struct weft *ctx, const char *path);
int weft_key_check(struct weft *ctx, const struct weft_buf *key);

/* ring.c */
int weft_fail_ring_full(struct weft *ctx, uint32_t entries);
int weft_enter(struct weft *ctx, uint32_t min_complete, uint64_t deadline);

/* call.c */
int weft_make_room(struct weft *ctx);
/* Each of these leaves its completion in @ctx->cqe. */
int weft_refuse(struct weft *ctx);
int weft_call(struct weft *ctx, const struct weft_sqe *request);
int weft_run(struct weft *ctx, struct weft_sqe *sqe, uint64_t *value, uint64_t *len);
int weft_run_for_handle(struct weft *ctx, struct weft_sqe *sqe, weft_handle *handle, uint64_t *len);

/* connect.c */
/* Complete @cmd and run it. Here and below, a NULL @key is that of the context, if any. */
int weft_listen_with(struct weft *ctx, struct weft_listen_arg *cmd, const char *service,
		     const struct weft_buf *key, weft_handle *listener);
int weft_connect_any(struct weft *ctx, const struct weft_address *addresses, int count,
		     const struct weft_buf *key, unsigned int flags, uint64_t deadline,
		     weft_handle *endpoint);

/* address.c */
int weft_copy_service(struct weft *ctx, char to[WEFT_NAME_SIZE], const char *service);
int weft_resolve_all(struct weft *ctx, const char *host_service, struct weft_address *addresses,
		     int max);

#pragma GCC visibility pop

/* Comes before any use of the rings, which a forked child does not have. */
static inline int weft_check_owner(struct weft *ctx)
{
	if (__builtin_expect(!!ctx->ring->shared, 1))
		return 0;
	weft_fail(ctx, -EPERM, WEFT_R_NOT_OWNER, 0, 0, 0);
	return -EPERM;
}

/* Fill @to, if given, which starts with its own size in 32 bits. A longer one ends in zeros. */
static inline int weft_give_sized(struct weft *ctx, void *to, const void *from, size_t size)
{
	uint32_t room;

	if (!to)
		return 0;
	memcpy(&room, to, sizeof(room));
	if (room < size)
		return weft_fail(ctx, -EINVAL, WEFT_R_ARG_SIZE, room, size, 0);
	memset(to, 0, room);
	memcpy(to, from, size);
	memcpy(to, &room, sizeof(room));
	return 0;
}

/* Whether another user's service refused a connect. The caller's own may yet appear. */
static inline bool refused_by_other_user(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_OTHER_USER:
	case WEFT_R_KEY_NEEDED:
	case WEFT_R_WRONG_KEY:
	case WEFT_R_KEY_UNPROVEN:
		return status->detail[2] & WEFT_OWNER_OTHER;
	default:
		return false;
	}
}

/* The length that a received message had before it was cut to fit */
static inline uint64_t message_len(const struct weft_cqe *cqe)
{
	return cqe->flags & WEFT_CQE_TRUNCATED ? cqe->extra : cqe->len;
}

#endif /* WEFT_INTERNAL_H */
