// SPDX-License-Identifier: MIT
/* Which key reaches the module, from the key file or from a call, against the fake device. */
#include <fcntl.h>
#include <malloc.h>

#include "fake.h"
#include "scratch.h"

#define LONGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static char why[WEFT_ERROR_SIZE];
static struct weft_listen_arg listened;
static enum weft_reason refusal;
static unsigned int connects;

static int note_listen(unsigned long request, void *arg)
{
	if (request == WEFT_IOC_LISTEN)
		listened = *(struct weft_listen_arg *)arg;
	return 0;
}

static void refuse_connect(void)
{
	connects++;
	fake_fail(0, EKEYREJECTED, refusal);
}

static int open_with_key(struct weft **ctx, const char *text, const struct weft_options *options)
{
	put_file("key", text);
	setenv("WEFT_KEY_FILE", "key", 1);
	fake.on_ioctl = note_listen;
	return weft_open_why(ctx, options, why, sizeof(why));
}

static bool listens_with(struct weft *ctx, const char *key)
{
	return !weft_listen(ctx, "s", NULL) && listened.key_len == strlen(key) &&
	       !memcmp(listened.key, key, strlen(key));
}

static bool carries(const struct weft_sqe *sqe, const char *key)
{
	return sqe->out_len == strlen(key) &&
	       !memcmp((const void *)(uintptr_t)sqe->out_addr, key, sqe->out_len);
}

struct bytes {
	const void *data;
	size_t len;
};

/* clang-format off */
#define BYTES(literal) { literal, sizeof(literal) - sizeof((literal)[0]) }
/* clang-format on */

static bool reads_as(struct bytes file, struct bytes key)
{
	struct weft *ctx;
	bool same;

	put_bytes("key", file.data, file.len);
	setenv("WEFT_KEY_FILE", "key", 1);
	fake.on_ioctl = note_listen;
	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		return false;
	same = !weft_listen(ctx, "s", NULL) && listened.key_len == key.len &&
	       !memcmp(listened.key, key.data, key.len);
	weft_exit(ctx);
	return same;
}

TEST_F(scratch, text_is_the_same_key_from_any_editor)
{
	static const struct bytes cases[][2] = {
		{ BYTES("k"), BYTES("k") },
		{ BYTES("k\n"), BYTES("k") },
		{ BYTES("k\r"), BYTES("k") },
		{ BYTES(LONGEST "\n"), BYTES(LONGEST) },
		{ BYTES(LONGEST "\r\n"), BYTES(LONGEST) },
		{ BYTES("\ufeff" LONGEST), BYTES(LONGEST) },
		{ BYTES(LONGEST " \t\u00a0\n\n  \n"), BYTES(LONGEST) },
		{ BYTES("\ufeff \r\n\r\n" LONGEST " \r\n\r\n"), BYTES(LONGEST) },
		{ BYTES("two words \r\n"), BYTES("two words") },
		{ BYTES("two\r\nlines\r\n"), BYTES("two\nlines") },
		{ BYTES("clé €\U0001f511\r\n"), BYTES("clé €\U0001f511") },
		{ BYTES(" padded \n"), BYTES(" padded ") },
		{ BYTES("\ufeff padded \r\n\r\n"), BYTES(" padded ") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(reads_as(cases[i][0], cases[i][1]));
}

TEST_F(scratch, utf16_is_the_same_key)
{
	static const struct bytes cases[][2] = {
		{ BYTES(u"\ufeff" LONGEST "\r\n"), BYTES(LONGEST) },
		{ BYTES(u"\ufeff" LONGEST), BYTES(LONGEST) },
		{ BYTES(u"\ufeffclé"), BYTES("clé") },
		{ BYTES(u"\ufeff€\U0001f511 \r\n"), BYTES("€\U0001f511") },
	};
	char swapped[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		swab(cases[i][0].data, swapped, cases[i][0].len);
		EXPECT_TRUE(reads_as(cases[i][0], cases[i][1]));
		EXPECT_TRUE(reads_as((struct bytes){ swapped, cases[i][0].len }, cases[i][1]));
	}
}

TEST_F(scratch, what_only_resembles_text_is_left_alone)
{
	static const struct bytes keys[] = {
		BYTES("\x01key "),     BYTES("key\0\r"),	BYTES("\x7fkey\r"),
		BYTES("\xe9key\r"),    BYTES("\xc0\xafz "),	BYTES("\xed\xa0\x80 "),
		BYTES("\xc2\x85 "),    BYTES("\ufeff\x02 "),	BYTES("\xff\xfewxyz"),
		BYTES("\xff\xfek\0y"), BYTES("\xfe\xff\0\x01"), BYTES("k\0y\0 \0"),
		BYTES("\xff\xfe"),     BYTES("\ufeff"),		BYTES(" "),
		BYTES("\r"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		EXPECT_TRUE(reads_as(keys[i], keys[i]));
}

TEST_F(scratch, random_keys_lose_only_one_newline_however_they_start_and_end)
{
	static const char *const starts[] = { "", "\ufeff", "\xff\xfe", "\xfe\xff", "\n" };
	static const char *const ends[] = { " ", "\r", "\t", "\r\n", " \n" };
	uint8_t key[WEFT_MAX_KEY_SIZE + 1];
	unsigned int seed = 1;

	for (int round = 0; round < 1000; round++) {
		const char *start = starts[round % 5], *end = ends[round / 5 % 5];
		size_t len = 24 + rand_r(&seed) % 41;

		for (size_t i = 0; i < len; i++)
			key[i] = rand_r(&seed);
		memcpy(key, start, strnlen(start, len));
		memcpy(key + len - strlen(end), end, strnlen(end, len));
		key[len] = '\n';
		ASSERT_TRUE(reads_as((struct bytes){ key, len + 1 }, (struct bytes){ key, len }));
	}
}

/* glibc's own, which the one below hides */
void __libc_free(void *ptr);

static const struct bytes *secrets;
static bool leaked;

void free(void *ptr)
{
	for (const struct bytes *secret = secrets; ptr && secret && secret->len; secret++)
		leaked |= !!memmem(ptr, malloc_usable_size(ptr), secret->data, secret->len);
	__libc_free(ptr);
}

TEST_F(scratch, freed_memory_holds_no_copy_of_the_key)
{
	static const struct bytes spellings[] = {
		BYTES("hush"), BYTES(u"hush"), BYTES(U"hush"), {}
	};
	static const struct bytes files[] = {
		BYTES("hush\r\n"),
		BYTES(u"\ufeffhush\r\n"),
		BYTES("hush" LONGEST),
	};
	struct weft *ctx;

	setenv("WEFT_KEY_FILE", "key", 1);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		/* Without stdio, whose buffer could come back to the library uncleared */
		int fd = creat("key", 0600);

		ASSERT_EQ(files[i].len, write(fd, files[i].data, files[i].len));
		close(fd);
		secrets = spellings;
		EXPECT_EQ(i < 2 ? 0 : -EINVAL, weft_open(&ctx, NULL));
		weft_exit(ctx);
		secrets = NULL;
	}
	EXPECT_FALSE(leaked);
}

TEST_F(scratch, listener_with_a_backlog_has_the_key_too)
{
	struct weft *ctx;

	ASSERT_EQ(0, open_with_key(&ctx, "file", NULL));
	ASSERT_EQ(0, weft_listen_backlog(ctx, "many", 4096, NULL));
	EXPECT_STREQ("many", listened.service);
	EXPECT_EQ(4096, listened.backlog);
	EXPECT_EQ(4, listened.key_len);
	EXPECT_STREQ("file", (const char *)listened.key);
}

TEST_F(scratch, bad_key_file_fails_the_open)
{
	static const char *const cases[][2] = {
		{ "", "key_file key is empty" },
		{ "\n", "key_file key is empty" },
		{ LONGEST "x", "key_file key is too long" },
		{ "\ufeff" LONGEST "x\r\n", "is too long: 65 bytes of text" },
		{ "\x01" LONGEST "\n", "is too long: 65 bytes, which are not plain text" },
		{ "\xff\xfe" LONGEST "x", "is damaged UTF-16" },
	};
	char large[5000] = {};
	struct weft *ctx;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, open_with_key(&ctx, cases[i][0], NULL));
		EXPECT_HAS(why, cases[i][1]);
	}
	memset(large, ' ', 100);
	EXPECT_EQ(-EINVAL, open_with_key(&ctx, large, NULL));
	EXPECT_HAS(why, "key_file key is empty");
	memset(large, 'k', sizeof(large) - 1);
	EXPECT_EQ(-EINVAL, open_with_key(&ctx, large, NULL));
	EXPECT_HAS(why, "key_file key is too long");
	setenv("WEFT_KEY_FILE", "absent", 1);
	EXPECT_EQ(-ENOENT, weft_open_why(&ctx, NULL, why, sizeof(why)));
	EXPECT_HAS(why, "cannot read the key_file absent: No such file");
	setenv("WEFT_KEY_FILE", ".", 1);
	EXPECT_EQ(-EISDIR, weft_open(&ctx, NULL));
	setenv("WEFT_KEY_FILE", LONGEST LONGEST LONGEST LONGEST, 1);
	EXPECT_EQ(-EINVAL, weft_open_why(&ctx, NULL, why, sizeof(why)));
	EXPECT_HAS(why, "WEFT_KEY_FILE: key_file takes");
}

TEST_F(scratch, code_can_do_without_the_key_file)
{
	struct weft_options options = { .size = sizeof(options), .key_file = "none" };
	struct weft *ctx;

	ASSERT_EQ(0, open_with_key(&ctx, "file", &options));
	EXPECT_TRUE(listens_with(ctx, ""));
	memset(options.key_file, 'x', sizeof(options.key_file));
	EXPECT_EQ(-EINVAL, weft_open(&ctx, &options));
}

TEST_F(scratch, options_without_the_field_are_refused)
{
	struct weft_options options = { .size = offsetof(struct weft_options, key_file) };
	struct weft *ctx;

	EXPECT_EQ(-EINVAL, open_with_key(&ctx, "file", &options));
	EXPECT_HAS(why, "struct weft_options: size is");
	EXPECT_EQ(-EINVAL, weft_load_options(&options, NULL, 0));
}

TEST_F(scratch, prepared_connects_get_the_key_unless_they_have_one)
{
	const struct weft_address address = {};
	const struct weft_blob blob = {};
	struct weft *ctx;

	ASSERT_EQ(0, open_with_key(&ctx, "file", NULL));
	weft_prep_connect(weft_get_sqe(ctx), &address);
	weft_prep_connect_key(weft_get_sqe(ctx), &address, "own", 3);
	weft_prep_connect_key(weft_get_sqe(ctx), &address, NULL, 0);
	weft_prep_connect_blob(weft_get_sqe(ctx), &blob);
	ASSERT_EQ(4, weft_submit(ctx));
	EXPECT_TRUE(carries(&fake.requests[0], "file"));
	EXPECT_TRUE(carries(&fake.requests[1], "own"));
	EXPECT_TRUE(fake.requests[2].out_addr && !fake.requests[2].out_len);
	EXPECT_EQ(0, fake.requests[3].out_addr | fake.requests[3].out_len);
}

TEST_F(scratch, guest_that_is_refused_does_not_try_again)
{
	struct weft *ctx;

	ASSERT_EQ(0, open_with_key(&ctx, "file", NULL));
	weft_set_timeout(ctx, 2000);
	fake.on_sleep = refuse_connect;
	for (refusal = WEFT_R_KEY_NEEDED; refusal <= WEFT_R_KEY_UNPROVEN; refusal++) {
		connects = 0;
		EXPECT_FAILS(ctx, weft_join_at(ctx, "[::1]:s", 1, 2, NULL), EKEYREJECTED, refusal);
		EXPECT_TRUE(carries(&fake.last, "file"));
		EXPECT_FAILS(ctx, weft_join_at_key(ctx, "[::1]:s", "own", 3, 1, 2, NULL),
			     EKEYREJECTED, refusal);
		EXPECT_TRUE(carries(&fake.last, "own"));
		EXPECT_EQ(2, connects);
	}
}

TEST_F(scratch, key_of_a_call_is_checked_and_wins)
{
	struct weft *ctx;

	ASSERT_EQ(0, open_with_key(&ctx, "file", NULL));
	EXPECT_EQ(0, weft_listen_key(ctx, "s", "own", 3, NULL));
	EXPECT_STREQ("own", (const char *)listened.key);
	EXPECT_FAILS(ctx, weft_listen_key(ctx, "s", NULL, 0, NULL), EINVAL, WEFT_R_VALUE);
	EXPECT_FAILS(ctx, weft_listen_key(ctx, "s", NULL, 1, NULL), EFAULT, WEFT_R_FAULT);
	EXPECT_FAILS(ctx, weft_connect_key(ctx, "[::1]:s", LONGEST, sizeof(LONGEST), NULL), EINVAL,
		     WEFT_R_VALUE);
	EXPECT_FAILS(ctx, weft_join_at_key(ctx, "[::1]:s", "", 0, 0, 1, NULL), EINVAL,
		     WEFT_R_VALUE);
}

TEST_HARNESS_MAIN
