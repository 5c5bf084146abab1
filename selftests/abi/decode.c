// SPDX-License-Identifier: GPL-2.0
/*
 * Each line of input is a kind and hexadecimal bytes. Those go through the real parser, and
 * come out as a line of the fields that the module would read.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wire/wire.h"

#define MAX_SAMPLE 1024

static void print_number(const char *label, const uint8_t *bytes, size_t size)
{
	unsigned long long value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	printf(" %s=%#llx", label, value);
}

static void print_bytes(const char *label, const uint8_t *bytes, size_t size)
{
	printf(" %s=", label);
	while (size--)
		printf("%02x", *bytes++);
}

/* These print a member of *@at. */
#define NUMBER(member) print_number(#member, (const void *)&at->member, sizeof(at->member))
#define BYTES(member) print_bytes(#member, (const void *)&at->member, sizeof(at->member))

static bool decode_token(const void *data, size_t len)
{
	const struct weft_wire_token *at = data;

	if (len != sizeof(*at) || weft_token_check(at, &(struct weft_status){}))
		return false;
	NUMBER(incarnation), NUMBER(context), NUMBER(grant), BYTES(secret);
	return true;
}

static bool decode_blob(const void *data, size_t len)
{
	const struct weft_wire_blob *at = data;

	if (len != sizeof(*at) || weft_blob_check(at, &(struct weft_status){}))
		return false;
	NUMBER(incarnation), BYTES(secret);
	for (size_t i = 0; i < le16toh(at->count); i++)
		print_bytes("address", at->addresses[i].s6_addr, sizeof(at->addresses[i]));
	return true;
}

static bool decode(const char *kind, const void *data, size_t len)
{
	if (!strcmp(kind, "token"))
		return decode_token(data, len);
	if (!strcmp(kind, "blob"))
		return decode_blob(data, len);
	errx(1, "there is no kind of sample called '%s'", kind);
}

int main(void)
{
	static char kind[16], hex[2 * MAX_SAMPLE + 1];
	static _Alignas(8) uint8_t bytes[MAX_SAMPLE];

	while (scanf("%15s %2048s", kind, hex) == 2) {
		size_t len = strlen(hex) / 2;

		for (size_t i = 0; i < len; i++)
			bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
		puts(decode(kind, bytes, len) ? "" : " refused");
	}
	return 0;
}
