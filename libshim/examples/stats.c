// SPDX-License-Identifier: MIT
/* Send some messages, and read what their endpoint has counted. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

int main(void)
{
	struct weft_stats_arg info = { .scope = WEFT_SCOPE_ENDPOINT };
	const struct weft_stats *stats = &info.stats;
	weft_handle listener, to_client;
	struct weft *server, *client;
	char got[4], why[WEFT_ERROR_SIZE];

	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_listen(server, "example-stats", &listener))
		errx(1, "%s", weft_error(server));
	if (weft_connect(client, "localhost:example-stats", &info.endpoint))
		errx(1, "%s", weft_error(client));
	if (weft_accept(server, listener, &to_client))
		errx(1, "%s", weft_error(server));
	for (int i = 0; i < 100; i++) {
		if (weft_send(client, info.endpoint, weft_ptr("ping", 4)))
			errx(1, "%s", weft_error(client));
		if (weft_recv(server, to_client, weft_ptr(got, sizeof(got)), NULL))
			errx(1, "%s", weft_error(server));
	}

	if (weft_query_stats(client, &info))
		errx(1, "%s", weft_error(client));
	if (stats->ops[WEFT_STAT_SEND] != 100 || stats->bytes[WEFT_STAT_SEND] != 400)
		errx(1, "the counts are wrong");
	printf("%llu sends on the %s path: median %llu ns, slowest %llu ns\n",
	       stats->ops[WEFT_STAT_SEND], info.path == WEFT_PATH_LOCAL ? "same-node" : "RDMA",
	       stats->latency_p50, stats->latency_max);
	weft_exit(client);
	weft_exit(server);
	return 0;
}
