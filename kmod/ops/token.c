// SPDX-License-Identifier: GPL-2.0
/* Names and tokens. A checksum tells damage from revocation; the secret is what protects. */
#include <linux/crc32.h>
#include <linux/ctype.h>

#include "internal.h"

/* Names reach logs and terminals, so they are plain. */
bool weft_name_valid(const char *name)
{
	size_t len = strnlen(name, WEFT_NAME_SIZE);

	for (size_t i = 0; i < len; i++) {
		if (!isascii(name[i]) || !(isalnum(name[i]) || strchr("._-", name[i])))
			return false;
	}
	return len && len < WEFT_NAME_SIZE;
}

__le32 weft_checksum(const void *data, size_t len)
{
	return cpu_to_le32(~crc32_le(~0, data, len));
}

static __le32 weft_token_crc(const struct weft_wire_token *token)
{
	return weft_checksum(token, offsetof(typeof(*token), crc));
}

void weft_token_make(struct weft_token *token, u64 context, u32 grant, const u8 *secret)
{
	struct weft_wire_token wire = {
		.magic		= cpu_to_le32(WEFT_TOKEN_MAGIC),
		.version	= cpu_to_le16(WEFT_TOKEN_VERSION),
		.incarnation	= cpu_to_le64(weft_incarnation),
		.context	= cpu_to_le64(context),
		.grant		= cpu_to_le32(grant),
	};

	memcpy(wire.secret, secret, WEFT_SECRET_SIZE);
	wire.crc = weft_token_crc(&wire);
	memcpy(token, &wire, sizeof(*token));
}

int weft_token_check(const struct weft_wire_token *token, struct weft_status *status)
{
	u16 version = le16_to_cpu(token->version);

	if (le32_to_cpu(token->magic) != WEFT_TOKEN_MAGIC || token->crc != weft_token_crc(token))
		return weft_fail(status, WEFT_R_TOKEN_DAMAGED);
	if (version != WEFT_TOKEN_VERSION)
		return weft_fail(status, WEFT_R_TOKEN_VERSION, version, WEFT_TOKEN_VERSION);
	return 0;
}
