// SPDX-License-Identifier: GPL-2.0
#include "blobs.h"

const uint8_t some_secret[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
struct blob module_blob;

void module_gives_blob(void)
{
	struct weft_blob blob;

	OK(weft_get_blob(ctx, &blob, &listener));
	pair_send(&blob, sizeof(blob));
}

void peer_takes_blob(void)
{
	pair_recv(&module_blob, sizeof(module_blob));
	blob_check(&module_blob, MODULE_IP);
}

struct blob peer_gives_blob(const uint8_t secret[16])
{
	struct blob blob = blob_create(peer, PEER_IP, secret);

	pair_send(&blob, sizeof(blob));
	return blob;
}

void peer_says_again(struct endpoint *endpoint)
{
	PUT(endpoint, REFUSE, .refuse = { WEFT_R_NO_SERVICE, true });
}
