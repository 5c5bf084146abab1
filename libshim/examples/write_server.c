// SPDX-License-Identifier: MIT
/* Grant a buffer to one write_client, and print what it writes there. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

int main(int argc, char **argv)
{
	weft_handle listener, endpoint, region;
	char why[WEFT_ERROR_SIZE];
	static char text[4096];
	struct weft_token token;
	struct weft *ctx;

	if (argc != 2)
		errx(2, "usage: write_server SERVICE");
	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	/* The grant leaves out the last byte, so the text always ends in a NUL. */
	if (weft_listen(ctx, argv[1], &listener) || weft_accept(ctx, listener, &endpoint) ||
	    weft_register(ctx, text, sizeof(text), WEFT_WRITE, &region) ||
	    weft_grant(ctx, region, 0, sizeof(text) - 1, WEFT_WRITE, NULL, &token) ||
	    weft_send(ctx, endpoint, weft_ptr(&token, sizeof(token))) ||
	    weft_recv_imm(ctx, endpoint, NULL, NULL))
		errx(1, "%s", weft_error(ctx));
	puts(text);
	/* Leaving first could fail the client's write before it sees the acknowledgement. */
	weft_watch(ctx, endpoint);
	weft_exit(ctx);
	return 0;
}
