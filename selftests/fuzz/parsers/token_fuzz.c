// SPDX-License-Identifier: MIT
/* Tokens, from a process or in an IMPORT. */
#include "sealed.h"

static int check(const void *data, struct weft_status *status)
{
	return weft_token_check(data, status);
}

static const struct sealed token = {
	.size = 64,
	.magic = 0x6b746677,
	.damaged = WEFT_R_TOKEN_DAMAGED,
	.other_version = WEFT_R_TOKEN_VERSION,
	.check = check,
};

bool try_input(const uint8_t *data, size_t len)
{
	return try_sealed(&token, data, len);
}

void make_seeds(void)
{
	seed_sealed(&token, 0);
}
