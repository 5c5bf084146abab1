// SPDX-License-Identifier: MIT
/* Take messages out of order by their tags, probe for one, and truncate it. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

#define KIND 0xff00 /* the rest of a tag is a serial number */
#define BULK 0x0100
#define URGENT 0x0200

int main(void)
{
	char first[16] = "", second[16] = "", why[WEFT_ERROR_SIZE];
	struct weft_message urgent, next, cut;
	weft_handle listener, endpoint;
	struct weft *server, *client;

	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_listen(server, "example-tags", &listener))
		errx(1, "%s", weft_error(server));
	if (weft_connect(client, "localhost:example-tags", &endpoint) ||
	    weft_send_tag(client, endpoint, weft_ptr("bulk data", 9), BULK | 1, 0) ||
	    weft_send_tag(client, endpoint, weft_ptr("urgent", 6), URGENT | 2, 0))
		errx(1, "%s", weft_error(client));

	if (weft_accept(server, listener, NULL) ||
	    weft_recv_tag(server, WEFT_ANY, weft_ptr(first, 15), URGENT, KIND, 0, &urgent) ||
	    weft_probe_tag(server, WEFT_ANY, 0, 0, WEFT_SQE_NOWAIT, &next) ||
	    weft_recv_tag(server, next.source, weft_ptr(second, 4), next.tag, UINT64_MAX,
			  WEFT_SQE_TRUNCATE, &cut))
		errx(1, "%s", weft_error(server));
	if (strcmp(first, "urgent") != 0 || urgent.tag != (URGENT | 2) || next.len != 9 ||
	    strcmp(second, "bulk") != 0 || cut.len != 4 || cut.full_len != 9)
		errx(1, "the messages came wrong");
	printf("first \"%s\", then \"%s\"\n", first, second);
	weft_exit(client);
	weft_exit(server);
	return 0;
}
