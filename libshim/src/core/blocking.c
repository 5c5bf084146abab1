// SPDX-License-Identifier: MIT
/* The blocking calls on handles and remote memory. */
#include "core/call.h"
#include "core/context.h"

int weft_accept(struct weft *ctx, weft_handle listener, weft_handle *endpoint)
{
	struct weft_sqe sqe = {};

	weft_prep_accept(&sqe, listener);
	return weft_run_for_handle(ctx, &sqe, endpoint, NULL);
}

int weft_watch(struct weft *ctx, weft_handle endpoint)
{
	struct weft_sqe sqe = {};

	weft_prep_watch(&sqe, endpoint);
	return weft_run(ctx, &sqe, NULL, NULL);
}

int weft_import(struct weft *ctx, weft_handle endpoint, const struct weft_token *token,
		weft_handle *remote, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_import(&sqe, endpoint, token);
	return weft_run_for_handle(ctx, &sqe, remote, len);
}

int weft_lookup(struct weft *ctx, weft_handle endpoint, const char *name, weft_handle *remote,
		uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_lookup(&sqe, endpoint, name);
	return weft_run_for_handle(ctx, &sqe, remote, len);
}

int weft_slice(struct weft *ctx, weft_handle remote, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *slice)
{
	struct weft_sqe sqe = {};

	weft_prep_slice(&sqe, remote, offset, len, rights);
	return weft_run_for_handle(ctx, &sqe, slice, NULL);
}

/* A close cannot be cancelled: a deadline could only keep it from starting. */
int weft_close(struct weft *ctx, weft_handle handle)
{
	struct weft_sqe sqe = {};

	weft_prep_close(&sqe, handle);
	return weft_call(ctx, &sqe);
}

int weft_revoke(struct weft *ctx, weft_handle grant)
{
	return weft_close(ctx, grant);
}

int weft_read(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf)
{
	struct weft_sqe sqe = {};

	weft_prep_read(&sqe, remote, offset, buf);
	return weft_run(ctx, &sqe, NULL, NULL);
}

int weft_write(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf)
{
	struct weft_sqe sqe = {};

	weft_prep_write(&sqe, remote, offset, buf);
	return weft_run(ctx, &sqe, NULL, NULL);
}

int weft_write_imm(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf,
		   uint64_t imm)
{
	struct weft_sqe sqe = {};

	weft_prep_write_imm(&sqe, remote, offset, buf, imm);
	return weft_run(ctx, &sqe, NULL, NULL);
}

int weft_recv_imm(struct weft *ctx, weft_handle endpoint, uint64_t *imm, uint64_t *len)
{
	struct weft_sqe sqe = {};

	weft_prep_recv_imm(&sqe, endpoint);
	return weft_run(ctx, &sqe, imm, len);
}

int weft_fetch_add(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
		   uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_fetch_add(&sqe, remote, offset, width, value);
	return weft_run(ctx, &sqe, old, NULL);
}

int weft_swap(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	      uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_swap(&sqe, remote, offset, width, value);
	return weft_run(ctx, &sqe, old, NULL);
}

int weft_cas(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	     uint64_t compare, uint64_t value, uint64_t *old)
{
	struct weft_sqe sqe = {};

	weft_prep_cas(&sqe, remote, offset, width, compare, value);
	return weft_run(ctx, &sqe, old, NULL);
}
