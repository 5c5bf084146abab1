/* SPDX-License-Identifier: MIT */
/**
 * DOC: Asynchronous requests
 *
 * Take an entry with weft_get_sqe(), fill it with a weft_prep_*() helper, set its
 * user_data, and call weft_submit() or weft_wait(). Each request that the kernel
 * takes gets exactly one completion, a malformed or cancelled one too. After that,
 * neither the kernel nor the NIC touches its buffer.
 *
 * A &struct weft_cqe repeats the request's user_data and opcode, and has its handle
 * in source, also after a failure. So one pointer in user_data can serve all the
 * requests of a connection.
 *
 * Apart from messages, streams and collectives, requests are unordered unless they
 * have %WEFT_SQE_FENCE.
 */
#ifndef WEFT_ASYNC_H
#define WEFT_ASYNC_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/**
 * weft_get_sqe() - take the next submission entry
 * @ctx: the context
 *
 * Fill it with a weft_prep_*() helper. It goes to the kernel with the next
 * weft_submit(), weft_post(), weft_wait(), weft_wait_for() or blocking call.
 *
 * Return: a zeroed entry, or NULL with %WEFT_R_RING_FULL if the submission ring
 * is full, that is, if &weft_options.sq_entries entries are not yet submitted. The
 * helpers do not check for NULL.
 */
struct weft_sqe *weft_get_sqe(struct weft *ctx);

/**
 * weft_room() - count the requests that the kernel would still take
 * @ctx: the context
 *
 * Each request that is prepared, in flight, or completed and unread takes up one
 * entry of the completion ring.
 *
 * Return: how many entries are left, -EBUSY with %WEFT_R_RING_FULL if none is, or
 * -EPERM in a forked child.
 */
int weft_room(struct weft *ctx);

/**
 * weft_submit() - hand the prepared entries to the kernel
 * @ctx: the context
 *
 * Entries whose completions would have no room stay for a later call.
 *
 * Return: how many the kernel took, -EBUSY if some remain and it took none, or
 * another negative errno.
 */
int weft_submit(struct weft *ctx);

/**
 * weft_post() - hand the prepared entries to the polling thread
 * @ctx: a context opened with %WEFT_SETUP_POLL
 *
 * Makes no system call, nor do weft_get_sqe() and weft_reap(). The thread reads
 * the entries later. Until they complete or weft_submit() returns, what they point
 * to must last.
 *
 * Return: how many were new, -EBADFD if the context has no polling thread, or
 * -EPERM in a forked child.
 */
int weft_post(struct weft *ctx);

/**
 * weft_reap() - take the completions that are there, with no system call
 * @ctx: the context
 * @cqes: receives them, oldest first
 * @max: the most to take
 *
 * The one exception: if it takes a failure while a fenced request is prepared, it
 * submits first, so that the fence fails too.
 *
 * Return: how many it took, or -EPERM in a forked child.
 */
int weft_reap(struct weft *ctx, struct weft_cqe *cqes, unsigned int max);

/**
 * weft_wait() - submit, wait for completions, and take them
 * @ctx: the context
 * @cqes: receives them, oldest first
 * @min: how many to wait for, from zero to @max
 * @max: the most to take
 * @timeout_ms: or %WEFT_FOREVER; it bounds the wait, and the requests go on
 *
 * Makes one system call, or none if nothing is prepared and @min are there. A
 * request that failed counts as any other: see weft_check_cqe().
 *
 * Return: how many it took, which after a timeout or a signal may be fewer than
 * @min. If it has none to give, -ETIMEDOUT, -EINTR or another negative errno.
 */
int weft_wait(struct weft *ctx, struct weft_cqe *cqes, unsigned int min, unsigned int max,
	      int timeout_ms);

/**
 * weft_wait_for() - submit, and wait for a given set of requests
 * @ctx: the context
 * @user_data: names the requests; a value listed twice stands for two
 * @cqes: entry i receives the completion of @user_data[i]
 * @count: how many there are
 * @timeout_ms: or %WEFT_FOREVER; it bounds the wait, and the requests go on
 *
 * Takes all of the completions or none. Others stay on the ring, in order.
 *
 * Return: zero once all have completed, successfully or not. Otherwise
 * -ETIMEDOUT, -EINTR, -ENOENT if too few requests are left to complete the set,
 * -EBUSY if one cannot start before completions are read, or another negative
 * errno.
 */
int weft_wait_for(struct weft *ctx, const uint64_t *user_data, struct weft_cqe *cqes,
		  unsigned int count, int timeout_ms);

/**
 * weft_cancel() - ask submitted or posted requests to end
 * @ctx: the context
 * @user_data: of the requests
 *
 * Each still gets its completion, which says success if it was too late. The
 * buffer is in use until then.
 *
 * Return: zero, -ENOENT if no request in flight has @user_data, or another
 * negative errno.
 */
int weft_cancel(struct weft *ctx, uint64_t user_data);

/**
 * weft_cancel_all() - ask every submitted or posted request to end
 * @ctx: the context
 *
 * Return: zero, even if there was none, or a negative errno.
 */
int weft_cancel_all(struct weft *ctx);

/**
 * weft_deadline() - turn a timeout into a value for &weft_sqe.deadline
 * @timeout_ms: from now, or %WEFT_FOREVER
 *
 * Return: CLOCK_MONOTONIC in nanoseconds, or zero for %WEFT_FOREVER.
 */
uint64_t weft_deadline(int timeout_ms);

#endif /* WEFT_ASYNC_H */
