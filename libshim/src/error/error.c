// SPDX-License-Identifier: MIT
/* A context's last failure. Its text is formatted only when someone asks for it. */
#include <stdarg.h>
#include <stdio.h>

#include "core/context.h"
#include "util/parse.h"

int weft_fail_status(struct weft *ctx, const struct weft_status *status)
{
	ctx->status = *status;
	ctx->text[0] = '\0';
	return status->error;
}

int weft_check_cqe(struct weft *ctx, const struct weft_cqe *cqe)
{
	return cqe->status.error ? weft_fail_status(ctx, &cqe->status) : 0;
}

int weft_fail(struct weft *ctx, int error, enum weft_reason reason, uint64_t detail0,
	      uint64_t detail1, uint64_t detail2)
{
	struct weft_status status = {
		.error = error,
		.reason = reason,
		.outcome = WEFT_NO_EFFECT,
		.detail = { detail0, detail1, detail2 },
	};

	return weft_fail_status(ctx, &status);
}

/* For failures that a status cannot describe. The arguments are untrusted, and are escaped. */
int weft_fail_text(struct weft *ctx, int error, enum weft_reason reason, const char *format, ...)
{
	char raw[sizeof(ctx->text)];
	va_list args;

	weft_fail(ctx, error, reason, 0, 0, 0);
	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	weft_escape(ctx->text, sizeof(ctx->text), raw);
	return error;
}

void weft_restore_failure(struct weft *ctx, const struct weft *before)
{
	ctx->status = before->status;
	memcpy(ctx->text, before->text, sizeof(ctx->text));
}

const char *weft_error(struct weft *ctx)
{
	if (!ctx)
		return "no context is open (weft_open_why() says why)";
	if (!ctx->text[0])
		weft_strerror(&ctx->status, ctx->text, sizeof(ctx->text));
	return ctx->text;
}

const struct weft_status *weft_last_status(const struct weft *ctx)
{
	return &ctx->status;
}
