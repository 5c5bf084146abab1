/* SPDX-License-Identifier: MIT */
/**
 * DOC: Messages and streams
 *
 * A message takes the oldest receive that matches its tag, or waits for one. The
 * messages of one endpoint and priority match in the order sent. A short send
 * completes once it is copied, and a long one when the data is in the receiver's
 * buffer.
 *
 * Each endpoint also carries a byte stream in each direction, apart from its
 * messages.
 */
#ifndef WEFT_MESSAGE_H
#define WEFT_MESSAGE_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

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
 * @endpoint: the endpoint, or %WEFT_ANY
 * @buf: the buffer to fill
 * @len: receives the length of the message, also with -EMSGSIZE
 *
 * It takes a message with any tag. %WEFT_ANY leaves out connections that are not
 * accepted yet, and does not notice a peer that goes: use weft_prep_watch().
 *
 * Return: zero, -EMSGSIZE if @buf is too short (the message stays for the next
 * receive), or another negative errno. Once no message is left, that is -EPIPE if
 * the peer has closed the endpoint, and -ECONNRESET if its context has ended.
 */
int weft_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len);

/**
 * struct weft_message - what a receive or a probe found
 * @source: the endpoint that it came over
 * @flags: WEFT_CQE_*
 * @tag: from the sender
 * @len: the bytes now in the buffer; for a probe, the message's length
 * @full_len: the message's length, which exceeds @len if it did not fit
 */
struct weft_message {
	weft_handle source;
	uint32_t flags;
	uint64_t tag;
	uint64_t len;
	uint64_t full_len;
};

/**
 * weft_send_tag() - send a message with a tag
 * @ctx: the context
 * @endpoint: the endpoint
 * @buf: the message, which may be empty
 * @tag: what receives match against; weft_send() uses zero
 * @flags: %WEFT_SQE_SYNC, %WEFT_SQE_FENCE
 *
 * Return: zero or a negative errno.
 */
int weft_send_tag(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t tag,
		  unsigned int flags);

/**
 * weft_recv_tag() - receive the oldest message that matches a tag
 * @ctx: the context
 * @source: an endpoint, or %WEFT_ANY
 * @buf: the buffer to fill
 * @tag: the tag wanted
 * @mask: the bits in which the tags must agree; zero takes any message
 * @flags: %WEFT_SQE_TRUNCATE, %WEFT_SQE_NOWAIT
 * @message: receives the description, also if @buf is too short
 *
 * Return: zero, -EMSGSIZE if @buf is too short and %WEFT_SQE_TRUNCATE is not set
 * (the message stays), -EAGAIN if %WEFT_SQE_NOWAIT found nothing, or another
 * negative errno.
 */
int weft_recv_tag(struct weft *ctx, weft_handle source, struct weft_buf buf, uint64_t tag,
		  uint64_t mask, unsigned int flags, struct weft_message *message);

/**
 * weft_probe_tag() - describe the message that a receive would take, and leave it
 * @ctx: the context
 * @source: an endpoint, or %WEFT_ANY
 * @tag: the tag wanted
 * @mask: as for weft_recv_tag()
 * @flags: %WEFT_SQE_NOWAIT
 * @message: receives the description
 *
 * Return: zero, -EAGAIN if %WEFT_SQE_NOWAIT found nothing, or another negative
 * errno.
 */
int weft_probe_tag(struct weft *ctx, weft_handle source, uint64_t tag, uint64_t mask,
		   unsigned int flags, struct weft_message *message);

/**
 * weft_stream_send() - append bytes to an endpoint's stream
 * @ctx: the context
 * @endpoint: the endpoint
 * @buf: the bytes
 * @len: receives how many were sent: all of them, unless the call fails
 *
 * Return: zero, -EPIPE after weft_shutdown(), or another negative errno.
 */
int weft_stream_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len);

/**
 * weft_stream_recv() - take bytes from an endpoint's stream
 * @ctx: the context
 * @endpoint: the endpoint
 * @buf: the buffer to fill
 * @flags: %WEFT_SQE_WAITALL, %WEFT_SQE_NOWAIT
 * @len: receives how many it took, also when the call fails. Zero after a
 *	success means that the peer has shut down, unless @buf is empty.
 *
 * Return: zero, -EAGAIN if %WEFT_SQE_NOWAIT found nothing, or another negative
 * errno.
 */
int weft_stream_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf,
		     unsigned int flags, uint64_t *len);

/**
 * weft_shutdown() - end this side's stream, behind what it has sent
 * @ctx: the context
 * @endpoint: the endpoint; the peer's stream, and all else on it, go on
 *
 * Return: zero or a negative errno.
 */
int weft_shutdown(struct weft *ctx, weft_handle endpoint);

#endif /* WEFT_MESSAGE_H */
