// SPDX-License-Identifier: MIT
/* Publish part of a region under a name, read a slice of it, and see it expire. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <weft.h>

int main(void)
{
	struct weft_window window = { .size = sizeof(window), .offset = 7, .len = 12 };
	char memory[] = "secret|hello, world|secret", word[6] = "", why[WEFT_ERROR_SIZE];
	weft_handle endpoint, remote, slice;
	struct weft *server, *client;

	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_listen(server, "example-windows", NULL))
		errx(1, "%s", weft_error(server));
	if (weft_connect(client, "localhost:example-windows", &endpoint))
		errx(1, "%s", weft_error(client));

	window.name = "greeting";
	window.rights = WEFT_READ;
	window.expires = weft_deadline(2000);
	if (weft_register(server, memory, sizeof(memory), WEFT_READ, &window.region) ||
	    weft_grant_window(server, &window, NULL, NULL))
		errx(1, "%s", weft_error(server));

	/* The server takes no further part. Offsets count from the window, then from the slice. */
	if (weft_lookup(client, endpoint, "greeting", &remote, NULL) ||
	    weft_slice(client, remote, strlen("hello, "), 5, 0, &slice) ||
	    weft_read(client, slice, 0, weft_ptr(word, 5)))
		errx(1, "%s", weft_error(client));
	if (strcmp(word, "world") != 0)
		errx(1, "the slice holds the wrong bytes");
	sleep(3);
	if (weft_read(client, slice, 0, weft_ptr(word, 5)) != -EKEYEXPIRED)
		errx(1, "the window did not expire: %s", weft_error(client));
	printf("read \"%s\"; later, %s\n", word, weft_error(client));
	weft_exit(client);
	weft_exit(server);
	return 0;
}
