// SPDX-License-Identifier: MIT
/*
 * The keys of services: one that a call is given, and the one in the context's key file.
 *
 * A key file may hold any bytes, so only what is plainly text is tidied. It is decoded
 * here, because iconv() would leave copies of the key in the buffers that it frees.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connect/key.h"
#include "core/context.h"

#define MAX_FILE 4096
#define BOM 0xfeff
#define NO_BREAK_SPACE 0xa0
#define MALFORMED UINT32_MAX

/* Holds every intermediate copy of the key, so that one call wipes them all. */
struct key_file {
	uint8_t bytes[MAX_FILE + 1];
	size_t len;
	size_t next; /* the first byte that is not decoded yet */
	uint32_t chars[MAX_FILE];
	size_t count;
	bool damaged_utf16;
	uint8_t text[WEFT_MAX_KEY_SIZE];
	size_t text_len; /* also counts what did not fit */
};

int weft_key_check(struct weft *ctx, const struct weft_buf *key)
{
	if (!key)
		return 0;
	if (!key->len || key->len > WEFT_MAX_KEY_SIZE)
		return weft_fail(ctx, -EINVAL, WEFT_R_VALUE, key->len, 1, WEFT_MAX_KEY_SIZE);
	return key->addr ? 0 : weft_fail(ctx, -EFAULT, WEFT_R_FAULT, 0, key->len, 0);
}

static bool is_surrogate(uint32_t c)
{
	return c >= 0xd800 && c <= 0xdfff;
}

static uint32_t next_utf8(struct key_file *file)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	uint32_t c = file->bytes[file->next++];
	unsigned int more = c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : 1;

	if (c < 0x80)
		return c;
	if (c < 0xc0 || c >= 0xf8)
		return MALFORMED;
	c &= 0x3f >> more;
	for (unsigned int i = 0; i < more; i++) {
		if (file->next == file->len || (file->bytes[file->next] & 0xc0) != 0x80)
			return MALFORMED;
		c = c << 6 | (file->bytes[file->next++] & 0x3f);
	}
	return c < least[more] || c > 0x10ffff || is_surrogate(c) ? MALFORMED : c;
}

static uint32_t next_unit(struct key_file *file)
{
	const uint8_t *unit = &file->bytes[file->next];
	bool big_endian = file->bytes[0] == 0xfe;

	if (file->len - file->next < 2)
		return MALFORMED;
	file->next += 2;
	return unit[!big_endian] << 8 | unit[big_endian];
}

static uint32_t next_utf16(struct key_file *file)
{
	uint32_t high = next_unit(file), low;

	if (!is_surrogate(high))
		return high;
	low = next_unit(file);
	if (high >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
		return MALFORMED;
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static bool is_line_end(uint32_t c)
{
	return c == '\n' || c == '\r';
}

static bool is_blank(uint32_t c)
{
	return c == ' ' || c == '\t' || c == NO_BREAK_SPACE;
}

static bool is_text(uint32_t c)
{
	if (c < NO_BREAK_SPACE)
		return (c >= ' ' && c <= '~') || is_blank(c) || is_line_end(c);
	return c != MALFORMED;
}

/* The length of the key if the file is binary */
static size_t binary_len(const struct key_file *file)
{
	return file->len - (file->len && file->bytes[file->len - 1] == '\n');
}

/* Almost any bytes are valid UTF-16, so what could be a binary key needs a further sign. */
static bool is_plainly_utf16(const struct key_file *file)
{
	if (binary_len(file) > WEFT_MAX_KEY_SIZE || file->chars[file->count - 1] == '\n')
		return true;
	for (size_t i = 1; i < file->count; i++)
		if (file->chars[i] > 0xff)
			return false;
	return true;
}

/* False if the file is not text. */
static bool decode(struct key_file *file)
{
	bool utf16 = !memcmp(file->bytes, "\xff\xfe", 2) || !memcmp(file->bytes, "\xfe\xff", 2);

	while (file->next < file->len) {
		file->chars[file->count] = utf16 ? next_utf16(file) : next_utf8(file);
		if (!is_text(file->chars[file->count++])) {
			file->damaged_utf16 = utf16;
			return false;
		}
	}
	return file->count && (!utf16 || is_plainly_utf16(file));
}

static void put_byte(struct key_file *file, uint8_t byte)
{
	if (file->text_len < sizeof(file->text))
		file->text[file->text_len] = byte;
	file->text_len++;
}

static void put_utf8(struct key_file *file, uint32_t c)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	put_byte(file, leads[more] | c >> 6 * more);
	while (more--)
		put_byte(file, 0x80 | (c >> 6 * more & 0x3f));
}

/* Drop a BOM, the blank lines around the key, the blanks after it, and the CR of a CRLF. */
static void tidy(struct key_file *file)
{
	const uint32_t *start = file->chars + (file->chars[0] == BOM);
	const uint32_t *limit = file->chars + file->count, *end = limit;

	while (end > start && (is_blank(end[-1]) || is_line_end(end[-1])))
		end--;
	for (const uint32_t *at = start; at < end && (is_blank(*at) || is_line_end(*at)); at++)
		if (is_line_end(*at))
			start = at + 1;
	/* A key that starts with a blank shows that its blanks are meant. */
	if (start < end && is_blank(*start))
		while (end < limit && is_blank(*end))
			end++;
	for (const uint32_t *at = start; at < end; at++)
		if (at[0] != '\r' || at[1] != '\n')
			put_utf8(file, *at);
}

static bool set_key(struct key *key, const uint8_t *bytes, size_t len)
{
	if (!len || len > WEFT_MAX_KEY_SIZE)
		return false;
	memcpy(key->bytes, bytes, len);
	key->len = len;
	return true;
}

static int fail_key(struct weft *ctx, const char *path, const char *cause)
{
	return weft_fail_text(ctx, -EINVAL, WEFT_OK,
			      "the key_file %.120s is %s (a key has 1 to %d bytes)", path, cause,
			      WEFT_MAX_KEY_SIZE);
}

static int take_key(struct weft *ctx, const char *path, struct key_file *file)
{
	char cause[64];
	bool text;

	if (file->len > MAX_FILE)
		return fail_key(ctx, path, "too long");
	text = decode(file);
	if (text)
		tidy(file);
	/* Whatever is a valid binary key opens, even if it is nothing but blanks. */
	if (set_key(&ctx->ring->key, file->text, file->text_len) ||
	    set_key(&ctx->ring->key, file->bytes, binary_len(file)))
		return 0;
	if (!binary_len(file) || (text && !file->text_len))
		return fail_key(ctx, path, "empty");
	if (file->damaged_utf16)
		return fail_key(ctx, path, "damaged UTF-16, or too long");
	snprintf(cause, sizeof(cause), "too long: %zu bytes%s",
		 text ? file->text_len : binary_len(file),
		 text ? " of text" : ", which are not plain text in UTF-8");
	return fail_key(ctx, path, cause);
}

static int fail_reading(struct weft *ctx, const char *path)
{
	return weft_fail_text(ctx, -errno, WEFT_OK, "cannot read the key_file %.120s: %m", path);
}

int weft_key_load(struct weft *ctx, const char *path)
{
	FILE *stream = fopen(path, "re");
	struct key_file *file;
	int err;

	if (!stream)
		return fail_reading(ctx, path);
	file = calloc(1, sizeof(*file));
	if (!file) {
		fclose(stream);
		return weft_fail(ctx, -ENOMEM, WEFT_R_NO_MEMORY, 0, 0, 0);
	}
	/* A stdio buffer would keep a copy of the key. */
	setvbuf(stream, NULL, _IONBF, 0);
	file->len = fread(file->bytes, 1, sizeof(file->bytes), stream);
	err = ferror(stream) ? fail_reading(ctx, path) : take_key(ctx, path, file);
	explicit_bzero(file, sizeof(*file));
	free(file);
	fclose(stream);
	return err;
}
