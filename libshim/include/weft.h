/* SPDX-License-Identifier: MIT */
/**
 * DOC: libweft
 *
 * A thin wrapper around /dev/weft.
 *
 * Calls return zero (or a count, where stated) or a negative errno, and leave
 * the cause of a failure for weft_error(). Pointers for results may be NULL.
 * A context serves one thread at a time; the library has no threads and no
 * global state.
 */
#ifndef WEFT_H
#define WEFT_H

#include <linux/weft.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports the inline helpers, for other languages. */
#ifndef WEFT_INLINE
#define WEFT_INLINE static inline
#endif

/* As a timeout: none. Any negative value means the same. */
#define WEFT_FOREVER (-1)
/* Holds any sentence of weft_probe() or weft_strerror(). */
#define WEFT_ERROR_SIZE 256
/* Blocking calls use the user_data values from here up. */
#define WEFT_USER_DATA_RESERVED 0xffffffff00000000ULL

struct weft;

/* Names a region, grant, remote, listener or endpoint in its context. Never zero. */
typedef uint32_t weft_handle;

/**
 * struct weft_options - how to open a context
 * @size: sizeof(struct weft_options)
 * @sq_entries: how many requests can be prepared between two submissions.
 *	Rounded up to a power of two; zero means 256.
 * @cq_entries: bounds the requests in flight plus the completions not yet read.
 *	Rounded up likewise; zero means four times @sq_entries.
 */
struct weft_options {
	uint32_t size;
	uint32_t sq_entries;
	uint32_t cq_entries;
};

/**
 * struct weft_buf - a local buffer, made by weft_ptr() or weft_in()
 * @addr: an offset in @region, or without one a pointer
 * @len: in bytes
 * @region: a region, or zero
 */
struct weft_buf {
	uint64_t addr;
	uint64_t len;
	weft_handle region;
};

/**
 * weft_probe() - find out whether weft can be used on this node
 * @why: receives a sentence that says what is missing and what to do about it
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
 * @options: or NULL for the defaults
 *
 * The context is closed on exec. In a forked child, calls that need it fail
 * with %WEFT_R_NOT_OWNER.
 *
 * Return: zero, -EINVAL for bad options, -E2BIG for options that this library
 * does not know, or another negative errno, which weft_probe() explains.
 */
int weft_open(struct weft **ctx, const struct weft_options *options);

/**
 * weft_exit() - end a context and everything in it
 * @ctx: the context, or NULL
 *
 * Does not wait for the network. In a forked child it frees the child's copy,
 * and the parent's context goes on.
 */
void weft_exit(struct weft *ctx);

/**
 * weft_fd() - get the descriptor to poll
 * @ctx: the context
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
 * request fails without starting. weft_close() and weft_revoke() ignore it.
 */
void weft_set_timeout(struct weft *ctx, int timeout_ms);

/**
 * weft_query() - get the module's versions, features and limits
 * @ctx: the context
 * @info: receives them
 *
 * Return: zero or a negative errno.
 */
int weft_query(struct weft *ctx, struct weft_query_arg *info);

/**
 * weft_query_device() - describe one port of an RDMA device
 * @ctx: the context
 * @index: counts ports over all devices, from zero
 * @info: receives the description
 *
 * Return: zero, -ENOENT past the last port, or another negative errno.
 */
int weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info);

/**
 * weft_query_endpoint() - get an endpoint's peer, device and state
 * @ctx: the context
 * @endpoint: the endpoint
 * @info: receives the description
 *
 * Return: zero or a negative errno.
 */
int weft_query_endpoint(struct weft *ctx, weft_handle endpoint, struct weft_endpoint_arg *info);

/**
 * weft_error() - explain the last call that failed
 * @ctx: the context
 *
 * A completion carries its own status: give that to weft_strerror().
 *
 * Return: a sentence, good until the next call on @ctx.
 */
const char *weft_error(struct weft *ctx);

/**
 * weft_last_status() - get the cause of the last call that failed
 * @ctx: the context
 *
 * The reason is zero if a system call failed for a cause outside weft.
 *
 * Return: the status, good until the next call on @ctx.
 */
const struct weft_status *weft_last_status(const struct weft *ctx);

/**
 * weft_strerror() - turn a status into a sentence
 * @status: from a completion, an ioctl or weft_last_status()
 * @text: receives the sentence, cut short if need be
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
 * On a signal it cancels its request and waits until the buffer is free. It
 * then returns -EINTR, unless the request had succeeded.
 */

/**
 * weft_listen() - take a service name on this node
 * @ctx: the context
 * @service: 1 to 63 letters, digits, '.', '_' and '-'
 * @listener: receives the listener
 *
 * Return: zero, -EADDRINUSE if the name is taken, or another negative errno.
 */
int weft_listen(struct weft *ctx, const char *service, weft_handle *listener);

/**
 * weft_accept() - wait for a connection
 * @ctx: the context
 * @listener: from weft_listen()
 * @endpoint: receives the endpoint
 *
 * Return: zero or a negative errno.
 */
int weft_accept(struct weft *ctx, weft_handle listener, weft_handle *endpoint);

/**
 * weft_resolve() - look up an address for weft_prep_connect()
 * @ctx: the context
 * @host_service: "host:service", "[fd00::1]:service" or "[fe80::1%eth0]:service"
 * @address: receives the first address that the host has
 *
 * Return: zero, -EINVAL if @host_service is malformed, or -EHOSTUNREACH if the
 * host's name does not resolve.
 */
int weft_resolve(struct weft *ctx, const char *host_service, struct weft_address *address);

/**
 * weft_connect() - connect to a service
 * @ctx: the context
 * @host_service: as for weft_resolve()
 * @endpoint: receives the endpoint
 *
 * Tries each of the host's addresses in turn; they share the timeout. Returns
 * once the other node has queued the connection, which may be before an accept.
 *
 * Return: zero, -ECONNREFUSED if nothing listens under that name, or another
 * negative errno.
 */
int weft_connect(struct weft *ctx, const char *host_service, weft_handle *endpoint);

/**
 * weft_watch() - wait for an endpoint to end
 * @ctx: the context
 * @endpoint: the endpoint
 *
 * Return: always a negative errno: the cause, such as -EPIPE if the peer closed
 * it, or why the wait ended first.
 */
int weft_watch(struct weft *ctx, weft_handle endpoint);

/**
 * weft_register() - pin memory as a region
 * @ctx: the context
 * @addr: its start, at any alignment
 * @len: its length, not zero; it counts against RLIMIT_MEMLOCK
 * @rights: the most that its grants may give: %WEFT_READ, %WEFT_WRITE and
 *	%WEFT_ATOMIC. Local reads and receives need %WEFT_WRITE to fill it.
 * @region: receives the region
 *
 * Return: zero or a negative errno.
 */
int weft_register(struct weft *ctx, void *addr, size_t len, unsigned int rights,
		  weft_handle *region);

/**
 * weft_grant() - let peers reach part of a region
 * @ctx: the context
 * @region: the region
 * @offset: where the part starts
 * @len: its length, not zero
 * @rights: what peers may do, within the region's rights
 * @grant: receives the grant
 * @token: receives the token, which any peer of this context can import
 *
 * Return: zero or a negative errno.
 */
int weft_grant(struct weft *ctx, weft_handle region, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *grant, struct weft_token *token);

/**
 * weft_revoke() - end a grant
 * @ctx: the context
 * @grant: the grant
 *
 * The same as weft_close(). Once it returns, nothing more lands in the memory.
 *
 * Return: zero or a negative errno.
 */
int weft_revoke(struct weft *ctx, weft_handle grant);

/**
 * weft_import() - turn a token into a remote
 * @ctx: the context
 * @endpoint: leads to the context that made the grant
 * @token: from that context's weft_grant()
 * @remote: receives the remote
 * @len: receives the length of the grant
 *
 * Return: zero or a negative errno.
 */
int weft_import(struct weft *ctx, weft_handle endpoint, const struct weft_token *token,
		weft_handle *remote, uint64_t *len);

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

/**
 * weft_read() - read a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the buffer to fill
 *
 * Return: zero or a negative errno.
 */
int weft_read(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);

/**
 * weft_write() - write a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the data
 *
 * Return: zero once the data is in the peer's memory, or a negative errno.
 */
int weft_write(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);

/**
 * weft_write_imm() - write a peer's memory, and tell the peer
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: from the start of the grant
 * @buf: the data
 * @imm: reaches the peer's weft_recv_imm() after the data is visible
 *
 * Return: zero or a negative errno.
 */
int weft_write_imm(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf,
		   uint64_t imm);

/**
 * weft_recv_imm() - wait for a peer's weft_write_imm()
 * @ctx: the context
 * @endpoint: leads to the writer
 * @imm: receives the immediate data
 * @len: receives the length of the write
 *
 * Return: zero or a negative errno.
 */
int weft_recv_imm(struct weft *ctx, weft_handle endpoint, uint64_t *imm, uint64_t *len);

/**
 * weft_send() - send a message
 * @ctx: the context
 * @endpoint: the endpoint
 * @buf: the message, which may be empty
 *
 * A message longer than &weft_query_arg.max_eager waits for its receive.
 *
 * Return: zero or a negative errno.
 */
int weft_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf);

/**
 * weft_recv() - receive a message
 * @ctx: the context
 * @endpoint: the endpoint
 * @buf: the buffer to fill
 * @len: receives the length of the message, also with -EMSGSIZE
 *
 * Return: zero, -EMSGSIZE if @buf is too short (the message stays for the next
 * receive), or another negative errno.
 */
int weft_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len);

/**
 * weft_fetch_add() - add to a word of a peer's memory, atomically
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @value: what to add
 * @old: receives what the word held
 *
 * Return: zero or a negative errno.
 */
int weft_fetch_add(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
		   uint64_t value, uint64_t *old);

/**
 * weft_swap() - replace a word of a peer's memory, atomically
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @value: what to store
 * @old: receives what the word held
 *
 * Return: zero or a negative errno.
 */
int weft_swap(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	      uint64_t value, uint64_t *old);

/**
 * weft_cas() - compare and swap a word of a peer's memory
 * @ctx: the context
 * @remote: from weft_import()
 * @offset: of the word, whose address must be a multiple of @width
 * @width: 4 or 8 bytes
 * @compare: what the word must hold
 * @value: what to store if it does
 * @old: receives what the word held
 *
 * Return: zero, whether or not the word matched, or a negative errno.
 */
int weft_cas(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	     uint64_t compare, uint64_t value, uint64_t *old);

/**
 * weft_get_sqe() - take the next submission entry
 * @ctx: the context
 *
 * Fill it with a weft_prep_*() helper. It goes to the kernel with the next
 * weft_submit(), weft_wait(), weft_wait_for() or blocking call.
 *
 * Return: a zeroed entry, or NULL with %WEFT_R_RING_FULL if the submission ring
 * is full.
 */
struct weft_sqe *weft_get_sqe(struct weft *ctx);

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
 * weft_reap() - take the completions that are there, with no system call
 * @ctx: the context
 * @cqes: receives them, oldest first
 * @max: the most to take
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
 * Makes one system call, or none if nothing is prepared and @min are there.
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
 * weft_cancel() - ask submitted requests to end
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
 * weft_cancel_all() - ask every submitted request to end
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

#include "weft_inline.h"

#ifdef __cplusplus
}
#endif

#endif /* WEFT_H */
