// SPDX-License-Identifier: MIT
/* Address blobs. */
#include "sealed.h"

static int check(const void *data, struct weft_status *status)
{
	return weft_blob_check(data, status);
}

static bool addresses_fit(const uint8_t *data)
{
	return get(data + 6, 2) <= 12;
}

static const struct sealed blob = {
	.size = 256,
	.magic = 0x62746677,
	.damaged = WEFT_R_BLOB_DAMAGED,
	.other_version = WEFT_R_BLOB_VERSION,
	.check = check,
	.allows = addresses_fit,
};

bool try_input(const uint8_t *data, size_t len)
{
	return try_sealed(&blob, data, len);
}

void make_seeds(void)
{
	seed_sealed(&blob, 0);
	seed_sealed(&blob, 12);
	seed_sealed(&blob, 13);
}
