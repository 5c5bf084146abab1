// SPDX-License-Identifier: MIT
/* Get a token from write_server, and write TEXT straight into its memory. */
#include <err.h>
#include <string.h>
#include <weft.h>

int main(int argc, char **argv)
{
	char why[WEFT_ERROR_SIZE];
	weft_handle endpoint, remote;
	struct weft_token token;
	struct weft *ctx;

	if (argc != 3)
		errx(2, "usage: write_client HOST:SERVICE TEXT");
	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_connect(ctx, argv[1], &endpoint) ||
	    weft_recv(ctx, endpoint, weft_ptr(&token, sizeof(token)), NULL) ||
	    weft_import(ctx, endpoint, &token, &remote, NULL) ||
	    weft_write_imm(ctx, remote, 0, weft_ptr(argv[2], strlen(argv[2])), 1))
		errx(1, "%s", weft_error(ctx));
	weft_exit(ctx);
	return 0;
}
