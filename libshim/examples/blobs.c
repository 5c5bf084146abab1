// SPDX-License-Identifier: MIT
/* Connect two equal peers by their address blobs, with no names and no server. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

int main(void)
{
	char got[8] = "", why[WEFT_ERROR_SIZE];
	weft_handle endpoint[2], found;
	struct weft_blob blob[2];
	struct weft *peer[2];

	for (int i = 0; i < 2; i++) {
		if (weft_open_why(&peer[i], NULL, why, sizeof(why)))
			errx(1, "%s", why);
		if (weft_get_blob(peer[i], &blob[i], NULL))
			errx(1, "%s", weft_error(peer[i]));
	}

	/* Real peers swap blobs by any means. Both connect, and get the ends of one connection. */
	for (int i = 0; i < 2; i++)
		if (weft_connect_blob(peer[i], &blob[!i], &endpoint[i]))
			errx(1, "%s", weft_error(peer[i]));

	/* The blob also finds the endpoint again. */
	if (weft_find_blob(peer[0], &blob[1], &found) ||
	    weft_send(peer[0], found, weft_ptr("hello", 5)))
		errx(1, "%s", weft_error(peer[0]));
	if (weft_recv(peer[1], endpoint[1], weft_ptr(got, sizeof(got) - 1), NULL))
		errx(1, "%s", weft_error(peer[1]));
	if (found != endpoint[0] || strcmp(got, "hello") != 0)
		errx(1, "the peers do not share one connection");
	puts(got);
	weft_exit(peer[0]);
	weft_exit(peer[1]);
	return 0;
}
