/* SPDX-License-Identifier: MIT */
/**
 * DOC: Overview
 *
 * weft makes RDMA a service of the Linux kernel. The module owns the queue pairs,
 * memory registrations and completion queues, and all processes of a node share its
 * links to other nodes. libweft is the interface to the module's device, /dev/weft.
 * The same calls work between processes on one node, with no RDMA device.
 *
 * A program opens a context with weft_open(). It gets an endpoint to a peer with
 * weft_connect(), or with weft_listen() and weft_accept(), and can then send
 * messages from any memory. To let peers read and write its memory, it pins a
 * region with weft_register(), makes a grant of it with weft_grant(), and passes on
 * the grant's token, which weft_import() turns into a remote. For collectives, the
 * processes of a job form a group with weft_join().
 *
 * Each operation has a blocking call, and a weft_prep_*() twin that only prepares a
 * request. Requests go on while the process computes or sleeps.
 *
 * Calls return zero (or a count, where stated) or a negative errno, and leave the
 * cause of a failure for weft_error(). Pointers for results may be NULL.
 *
 * Traffic is not encrypted. A service admits its own user from every node, and
 * other users only by a pre-shared key or WEFT_SETUP_ANYONE.
 */
#ifndef WEFT_H
#define WEFT_H

#include <linux/weft.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports the inline helpers, for other languages. */
#ifndef WEFT_INLINE
#define WEFT_INLINE static inline
#endif

/* As a timeout: none. Any negative value means the same. */
#define WEFT_FOREVER (-1)
/* Holds any error text of weft_open_why(), weft_probe() or weft_strerror(). */
#define WEFT_ERROR_SIZE 256
/* Blocking calls use the user_data values from here up. */
#define WEFT_USER_DATA_RESERVED 0xffffffff00000000ULL

struct weft;

/* Names a region, grant, remote, listener, endpoint or group in its context. Never zero. */
typedef uint32_t weft_handle;

/* The options hold those of the pool. */
#include "weft_pool.h"

#include "weft_config.h"

/**
 * DOC: Contexts
 *
 * A context holds a ring for requests, a ring for completions, and handles that are
 * valid in no other. It serves one thread at a time; the library has no threads and
 * no global state. It belongs to the process that opened it, so a forked child must
 * open its own.
 */

/**
 * weft_probe() - find out whether weft can be used on this node
 * @why: receives an error text that says what is missing and what to do about it
 * @size: of @why
 *
 * Return: zero if the module is there and an RDMA port is up. Otherwise -ENOENT
 * (no module), -EACCES (no permission), -ENODEV (no RDMA device), -ENETDOWN
 * (every port is down) or another negative errno.
 */
int weft_probe(char *why, size_t size);

/**
 * weft_open() - open a context
 * @ctx: receives the context, or NULL after a failure
 * @options: or NULL for those of the variables, the file and the defaults
 *
 * The context is closed on exec. In a forked child, calls that need it fail
 * with %WEFT_R_NOT_OWNER.
 *
 * Return: zero, -EINVAL for bad options, -E2BIG for options that this library
 * does not know, or another negative errno, which weft_open_why() explains.
 */
int weft_open(struct weft **ctx, const struct weft_options *options);

/**
 * weft_exit() - end a context and everything in it
 * @ctx: the context, or NULL
 *
 * When it returns, nothing reads or writes the context's memory any more. For that
 * it waits for the peers that use the memory: a round trip, or the peer timeout if
 * a node is silent. In a forked child it frees the child's copy, and the parent's
 * context goes on.
 */
void weft_exit(struct weft *ctx);

/**
 * weft_fd() - get the descriptor to poll
 * @ctx: the context
 *
 * Polling does not submit, so call weft_submit() before each sleep. With EPOLLET,
 * call weft_reap() until it gives nothing.
 *
 * Return: a descriptor that is readable while weft_reap() has a completion to
 * give. It belongs to the context.
 */
int weft_fd(const struct weft *ctx);

/**
 * weft_set_eventfd() - have completions signal an eventfd
 * @ctx: the context
 * @fd: the eventfd, or -1 for none
 *
 * Return: zero or a negative errno.
 */
int weft_set_eventfd(struct weft *ctx, int fd);

/**
 * weft_set_timeout() - bound each later blocking call
 * @ctx: the context
 * @timeout_ms: in milliseconds, or %WEFT_FOREVER, which is the default
 *
 * The timeout becomes the deadline of the call's request, so with zero the
 * request fails without starting. weft_close() and weft_revoke() ignore it. An
 * entry from weft_get_sqe() has only its own &weft_sqe.deadline.
 */
void weft_set_timeout(struct weft *ctx, int timeout_ms);

/**
 * weft_set_priority() - give each later blocking call a priority
 * @ctx: the context
 * @priority: or %WEFT_PRIORITY_DEFAULT for that of the context's service class
 *
 * It holds for collectives too, but not for connecting, closing, or making a
 * group. An entry from weft_get_sqe() has its own, in &weft_sqe.priority.
 *
 * Return: zero, or -EINVAL if there is no such priority.
 */
int weft_set_priority(struct weft *ctx, enum weft_priority priority);

/**
 * weft_query() - get the module's versions, features and limits
 * @ctx: the context
 * @info: receives them
 *
 * Return: zero or a negative errno.
 */
int weft_query(struct weft *ctx, struct weft_query_arg *info);

/**
 * weft_query_stats() - read the statistics of a context, an endpoint, a link or a rail
 * @ctx: the context
 * @info: in: arg.flags, scope, and the numbers that the scope uses; out: the rest
 *
 * With %WEFT_STATS_NEXT, each call moves @info on to the next one.
 *
 * Return: zero, -ENOENT if there is none, with @info untouched, or another
 * negative errno.
 */
int weft_query_stats(struct weft *ctx, struct weft_stats_arg *info);

/**
 * DOC: Errors
 *
 * A failure is a &struct weft_status: an errno, a reason that is more exact,
 * numbers that go with the reason, and an outcome. With %WEFT_NO_EFFECT nothing has
 * happened. With %WEFT_MAYBE_EFFECT the request may have taken effect, in whole or
 * in part.
 *
 * An endpoint, remote or group that has failed answers each request with the cause,
 * until it is closed.
 */

/**
 * weft_error() - explain the last call that failed
 * @ctx: the context
 *
 * A call that takes the completion of a failed request does not itself fail. To
 * explain the request, pass its completion to weft_check_cqe() first.
 *
 * Return: the error text, valid until the next call on @ctx.
 */
const char *weft_error(struct weft *ctx);

/**
 * weft_last_status() - get the cause of the last call that failed
 * @ctx: the context
 *
 * The reason is zero if a system call failed for a cause outside weft.
 *
 * Return: the status, valid until the next call on @ctx.
 */
const struct weft_status *weft_last_status(const struct weft *ctx);

/**
 * weft_check_cqe() - report a request's failure as that of a call
 * @ctx: the context
 * @cqe: the request's completion
 *
 * If the request failed, weft_error() and weft_last_status() now explain that.
 *
 * Return: zero, or the request's negative errno.
 */
int weft_check_cqe(struct weft *ctx, const struct weft_cqe *cqe);

/**
 * weft_strerror() - turn a status into an error text
 * @status: from a completion, an ioctl or weft_last_status()
 * @text: receives the text, cut short if need be
 * @size: of @text; %WEFT_ERROR_SIZE is enough
 *
 * Return: @text.
 */
const char *weft_strerror(const struct weft_status *status, char *text, size_t size);

/**
 * DOC: Blocking calls
 *
 * A blocking call submits whatever is prepared, then its own request, and waits
 * for that one. Other completions stay on the ring, in order. It fails with
 * %WEFT_R_RING_FULL if the completion ring has no room for one more request.
 *
 * It goes on after a signal handler that has SA_RESTART. After any other it cancels
 * its request and waits until the buffer is free. It then returns -EINTR, unless
 * the request had succeeded.
 */

/**
 * weft_last_cqe() - get the completion of the last blocking call
 * @ctx: the context
 *
 * It holds what the call has no argument for, such as the source of a
 * weft_recv() from %WEFT_ANY. If the call failed before it made a request, all
 * but the status is zero.
 *
 * Return: the completion, valid until the next blocking call on @ctx.
 */
const struct weft_cqe *weft_last_cqe(const struct weft *ctx);

/**
 * weft_close() - end a handle of any kind
 * @ctx: the context
 * @handle: the handle
 *
 * Requests on it complete with %WEFT_R_CLOSED.
 *
 * Return: zero, -EBUSY for a region that a grant or a request still uses, or
 * another negative errno.
 */
int weft_close(struct weft *ctx, weft_handle handle);

#include "weft_async.h"
#include "weft_connect.h"
#include "weft_group.h"
#include "weft_group_inline.h"
#include "weft_inline.h"
#include "weft_lease.h"
#include "weft_memory.h"
#include "weft_message.h"

#ifdef __cplusplus
}
#endif

#endif /* WEFT_H */
