// SPDX-License-Identifier: MIT
/* A blocking call for each operation. */
#include "internal.h"

/* Run @sqe under the context's timeout, and pass on the completion's @value and @len. */
static int run(struct weft *ctx, struct weft_sqe *sqe, uint64_t *value, uint64_t *len)
{
	struct weft_cqe cqe;
	int err;

	sqe->deadline = weft_deadline(ctx->timeout_ms);
	err = weft_call(ctx, sqe, &cqe);
	if (err)
		return err;
	put_result(value, cqe.value);
	put_result(len, cqe.len);
	return 0;
}

static int run_for_handle(struct weft *ctx, struct weft_sqe *sqe, weft_handle *handle,
			  uint64_t *len)
{
	uint64_t value;
	int err = run(ctx, sqe, &value, len);

	if (!err)
		put_result(handle, value);
	return err;
}

int weft_accept(struct weft *ctx, weft_handle listener, weft_handle *endpoint)
{
	struct weft_sqe sqe = {};

	weft_prep_accept(&sqe, listener);
	return run_for_handle(ctx, &sqe, endpoint, NULL);
}

int weft_watch(struct weft *ctx, weft_handle endpoint)
{
	struct weft_sqe sqe = {};

	weft_prep_watch(&sqe, endpoint);
	return run(ctx, &sqe, NULL, NULL);
}

int weft_import(struct weft *ctx, weft_handle endpoint, const struct weft_token *token,
		weft_handle *remote, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_import(&sqe, endpoint, token);
	return run_for_handle(ctx, &sqe, remote, len);
}

/* A close cannot be cancelled: a deadline could only keep it from starting. */
int weft_close(struct weft *ctx, weft_handle handle)
{
	struct weft_sqe sqe = {};
	struct weft_cqe cqe;

	weft_prep_close(&sqe, handle);
	return weft_call(ctx, &sqe, &cqe);
}

int weft_revoke(struct weft *ctx, weft_handle grant)
{
	return weft_close(ctx, grant);
}

int weft_read(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf)
{
	struct weft_sqe sqe = {};

	weft_prep_read(&sqe, remote, offset, buf);
	return run(ctx, &sqe, NULL, NULL);
}

int weft_write(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf)
{
	struct weft_sqe sqe = {};

	weft_prep_write(&sqe, remote, offset, buf);
	return run(ctx, &sqe, NULL, NULL);
}

int weft_write_imm(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf,
		   uint64_t imm)
{
	struct weft_sqe sqe = {};

	weft_prep_write_imm(&sqe, remote, offset, buf, imm);
	return run(ctx, &sqe, NULL, NULL);
}

int weft_recv_imm(struct weft *ctx, weft_handle endpoint, uint64_t *imm, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_recv_imm(&sqe, endpoint);
	return run(ctx, &sqe, imm, len);
}

int weft_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf)
{
	struct weft_sqe sqe = {};

	weft_prep_send(&sqe, endpoint, buf);
	return run(ctx, &sqe, NULL, NULL);
}

int weft_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len)
{
	struct weft_sqe sqe = {};
	int err;

	weft_prep_recv(&sqe, endpoint, buf);
	err = run(ctx, &sqe, NULL, len);
	if (err && ctx->status.reason == WEFT_R_TOO_SMALL)
		put_result(len, ctx->status.detail[0]);
	return err;
}

int weft_fetch_add(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
		   uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_fetch_add(&sqe, remote, offset, width, value);
	return run(ctx, &sqe, old, NULL);
}

int weft_swap(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	      uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_swap(&sqe, remote, offset, width, value);
	return run(ctx, &sqe, old, NULL);
}

int weft_cas(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	     uint64_t compare, uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_cas(&sqe, remote, offset, width, compare, value);
	return run(ctx, &sqe, old, NULL);
}
