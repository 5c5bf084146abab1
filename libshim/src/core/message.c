// SPDX-License-Identifier: MIT
/* The blocking calls for messages and streams. */
#include "core/call.h"
#include "core/context.h"

static int run_with_flags(struct weft *ctx, struct weft_sqe *sqe, unsigned int flags)
{
	sqe->flags = flags;
	/* The kernel cannot refuse bits that the entry has no room for. */
	if (sqe->flags != flags) {
		weft_fail(ctx, -EINVAL, WEFT_R_FLAGS, flags ^ sqe->flags, 0, 0);
		return weft_fail_call(ctx);
	}
	return weft_run(ctx, sqe, NULL, NULL);
}

static int run_for_message(struct weft *ctx, struct weft_sqe *sqe, unsigned int flags,
			   struct weft_message *message)
{
	int err = run_with_flags(ctx, sqe, flags);
	const struct weft_cqe *cqe = &ctx->cqe;
	struct weft_message found = {
		.source = cqe->source,
		.flags = cqe->flags,
		.tag = cqe->tag,
		.len = cqe->len,
		.full_len = message_len(cqe),
	};

	if (cqe->status.reason == WEFT_R_TOO_SMALL)
		found.full_len = cqe->status.detail[0];
	else if (err)
		return err;
	put_result(message, found);
	return err;
}

int weft_send_tag(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t tag,
		  unsigned int flags)
{
	struct weft_sqe sqe = {};

	weft_prep_send_tag(&sqe, endpoint, buf, tag);
	return run_with_flags(ctx, &sqe, flags);
}

int weft_recv_tag(struct weft *ctx, weft_handle source, struct weft_buf buf, uint64_t tag,
		  uint64_t mask, unsigned int flags, struct weft_message *message)
{
	struct weft_sqe sqe = {};

	weft_prep_recv_tag(&sqe, source, buf, tag, mask);
	return run_for_message(ctx, &sqe, flags, message);
}

int weft_probe_tag(struct weft *ctx, weft_handle source, uint64_t tag, uint64_t mask,
		   unsigned int flags, struct weft_message *message)
{
	struct weft_sqe sqe = {};

	weft_prep_probe_tag(&sqe, source, tag, mask);
	return run_for_message(ctx, &sqe, flags, message);
}

int weft_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf)
{
	return weft_send_tag(ctx, endpoint, buf, 0, 0);
}

int weft_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len)
{
	struct weft_message message = {};
	int err = weft_recv_tag(ctx, endpoint, buf, 0, 0, 0, &message);

	if (!err || ctx->status.reason == WEFT_R_TOO_SMALL)
		put_result(len, message.full_len);
	return err;
}

/* Bytes that moved before a failure have left the stream, so report their count too. */
static int run_stream(struct weft *ctx, struct weft_sqe *sqe, unsigned int flags, uint64_t *len)
{
	int err = run_with_flags(ctx, sqe, flags);

	put_result(len, ctx->cqe.len);
	return err;
}

int weft_stream_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_stream_send(&sqe, endpoint, buf);
	return run_stream(ctx, &sqe, 0, len);
}

int weft_stream_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf,
		     unsigned int flags, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_stream_recv(&sqe, endpoint, buf);
	return run_stream(ctx, &sqe, flags, len);
}

int weft_shutdown(struct weft *ctx, weft_handle endpoint)
{
	struct weft_sqe sqe = {};

	weft_prep_shutdown(&sqe, endpoint);
	return weft_run(ctx, &sqe, NULL, NULL);
}
