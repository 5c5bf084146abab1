// SPDX-License-Identifier: MIT
/* Allocate memory in a peer, fill it, and hand it back to that peer. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

#define ALIGNMENT (2 << 20)

int main(void)
{
	const char text[] = "written into a lease";
	weft_handle listener, endpoint, remote;
	struct weft *server, *client;
	char why[WEFT_ERROR_SIZE];
	struct weft_lease lease;

	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_lend(server, 1 << 20, 0, NULL) || weft_listen(server, "example-leases", &listener))
		errx(1, "%s", weft_error(server));

	/* 64 KiB for ten seconds, then for thirty. The server need not run meanwhile. */
	if (weft_connect(client, "localhost:example-leases", &endpoint) ||
	    weft_alloc(client, endpoint, 64 << 10, ALIGNMENT, 10000, &remote) ||
	    weft_renew(client, remote, 30000) ||
	    weft_write(client, remote, 0, weft_ptr(text, sizeof(text))) ||
	    weft_hand_back(client, remote, 7) || weft_close(client, remote))
		errx(1, "%s", weft_error(client));

	if (weft_accept(server, listener, NULL) || weft_recv_lease(server, WEFT_ANY, &lease))
		errx(1, "%s", weft_error(server));
	if (lease.tag != 7 || (uintptr_t)lease.data % ALIGNMENT || strcmp(lease.data, text) != 0)
		errx(1, "the lease came back wrong");
	puts(lease.data);
	if (weft_free_lease(server, &lease))
		errx(1, "%s", weft_error(server));
	weft_exit(client);
	weft_exit(server);
	return 0;
}
