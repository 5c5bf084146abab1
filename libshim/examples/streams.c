// SPDX-License-Identifier: MIT
/* Send a request as a byte stream, shut that half down, and read the answer on the other. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

int main(void)
{
	char piece[5], answer[32] = "", why[WEFT_ERROR_SIZE];
	weft_handle listener, to_server, to_client;
	struct weft *server, *client;
	uint64_t len;

	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_listen(server, "example-streams", &listener))
		errx(1, "%s", weft_error(server));
	if (weft_connect(client, "localhost:example-streams", &to_server) ||
	    weft_stream_send(client, to_server, weft_ptr("hello, ", 7), NULL) ||
	    weft_stream_send(client, to_server, weft_ptr("stream", 6), NULL) ||
	    weft_shutdown(client, to_server))
		errx(1, "%s", weft_error(client));

	/* A stream keeps no boundaries. Echo it in small pieces, until length zero ends it. */
	if (weft_accept(server, listener, &to_client))
		errx(1, "%s", weft_error(server));
	do {
		if (weft_stream_recv(server, to_client, weft_ptr(piece, sizeof(piece)), 0, &len) ||
		    (len ? weft_stream_send(server, to_client, weft_ptr(piece, len), NULL) :
			   weft_shutdown(server, to_client)))
			errx(1, "%s", weft_error(server));
	} while (len);

	if (weft_stream_recv(client, to_server, weft_ptr(answer, 31), WEFT_SQE_WAITALL, &len))
		errx(1, "%s", weft_error(client));
	if (len != 13 || strcmp(answer, "hello, stream") != 0)
		errx(1, "the echo differs");
	puts(answer);
	weft_exit(client);
	weft_exit(server);
	return 0;
}
