/* SPDX-License-Identifier: MIT */
/**
 * DOC: Connecting
 *
 * An endpoint is one end of a reliable connection between two contexts. A peer is
 * found by a host and the name of a service, or by a blob that it has handed out.
 * An address of this node takes the same-node path, which needs no RDMA device.
 *
 * A fault in the network is only a pause, unless it outlasts the peer timeout,
 * which is 30 s by default.
 */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/**
 * weft_listen() - take one of the user's service names on this node
 * @ctx: the context
 * @service: 1 to 63 letters, digits, '.', '_' and '-'
 * @listener: receives the listener
 *
 * It admits only that user, unless the context has a key or %WEFT_SETUP_ANYONE.
 *
 * Up to 128 connections wait in its backlog for an accept. Meanwhile their peers
 * can use grants and leases, but nothing that they send is received.
 *
 * Return: zero, -EADDRINUSE if the name is taken, or another negative errno.
 */
int weft_listen(struct weft *ctx, const char *service, weft_handle *listener);

/**
 * weft_listen_backlog() - take a service name, and size its backlog
 * @ctx: the context, whose key file holds here too
 * @service: as for weft_listen()
 * @backlog: how many connections may wait for an accept: up to 4,096, or zero for 128
 * @listener: receives the listener
 *
 * For a server that only grants or lends, and never accepts, this is the most
 * clients at a time. A further one fails to connect with %WEFT_R_BACKLOG.
 *
 * Return: as weft_listen(), or -EINVAL if @backlog is too large.
 */
int weft_listen_backlog(struct weft *ctx, const char *service, unsigned int backlog,
			weft_handle *listener);

/**
 * weft_listen_key() - take a service name, for callers that have a key
 * @ctx: the context
 * @service: as for weft_listen()
 * @key: any bytes, in place of those of the context's key file
 * @len: 1 to %WEFT_MAX_KEY_SIZE
 * @listener: receives the listener, which never sees a caller without that key
 *
 * Return: as weft_listen().
 */
int weft_listen_key(struct weft *ctx, const char *service, const void *key, size_t len,
		    weft_handle *listener);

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
 * weft_connect_key() - connect to a service that requires a key
 * @ctx: the context
 * @host_service: as for weft_resolve()
 * @key: any bytes, in place of those of the context's key file; they do not travel
 * @len: 1 to %WEFT_MAX_KEY_SIZE
 * @endpoint: receives the endpoint
 *
 * Return: as weft_connect(), -EKEYREJECTED if the listener has another key, or
 * -EBADE if it has none or cannot prove this one.
 */
int weft_connect_key(struct weft *ctx, const char *host_service, const void *key, size_t len,
		     weft_handle *endpoint);

/**
 * weft_get_blob() - get an address to hand to a peer by any means
 * @ctx: the context
 * @blob: receives it; whoever holds it can connect to this context
 * @listener: receives the listener for peers that connect when this side does
 *	not. Closing it makes the blob useless.
 *
 * Return: zero or a negative errno.
 */
int weft_get_blob(struct weft *ctx, struct weft_blob *blob, weft_handle *listener);

/**
 * weft_connect_blob() - connect to the context that made a blob
 * @ctx: the context
 * @blob: from that context's weft_get_blob()
 * @endpoint: receives the endpoint
 *
 * Two contexts share one connection by blobs, so both may call this, in any
 * order. A second call gives the same handle while the connection works.
 *
 * Return: zero, -EBADMSG for a damaged blob, or another negative errno.
 */
int weft_connect_blob(struct weft *ctx, const struct weft_blob *blob, weft_handle *endpoint);

/**
 * weft_find() - find an endpoint that weft_connect() made
 * @ctx: the context
 * @host_service: as for weft_resolve()
 * @endpoint: receives the newest working endpoint to the first of the host's
 *	addresses that has one
 *
 * Return: zero, -ENOENT if there is none, or another negative errno.
 */
int weft_find(struct weft *ctx, const char *host_service, weft_handle *endpoint);

/**
 * weft_find_blob() - find the endpoint to the context that made a blob
 * @ctx: the context
 * @blob: from that context's weft_get_blob()
 * @endpoint: receives the endpoint, whichever side connected
 *
 * Return: zero, -ENOENT if none works, or another negative errno.
 */
int weft_find_blob(struct weft *ctx, const struct weft_blob *blob, weft_handle *endpoint);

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
 * weft_query_endpoint() - get an endpoint's peer, device and state
 * @ctx: the context
 * @endpoint: the endpoint
 * @info: receives the description
 *
 * Return: zero or a negative errno.
 */
int weft_query_endpoint(struct weft *ctx, weft_handle endpoint, struct weft_endpoint_arg *info);

/**
 * weft_peer_credentials() - find out who is at the other end of an endpoint
 * @ctx: the context
 * @endpoint: the endpoint, which may have ended
 * @uid: receives the effective user that opened the peer's context
 * @pid: receives the peer's process on the same-node path, and otherwise zero
 *
 * The peer's module vouches for the user. Both numbers are as this process's
 * namespaces see them, like those of SO_PEERCRED.
 *
 * Return: zero or a negative errno.
 */
int weft_peer_credentials(struct weft *ctx, weft_handle endpoint, uint32_t *uid, uint32_t *pid);

#endif /* WEFT_CONNECT_H */
