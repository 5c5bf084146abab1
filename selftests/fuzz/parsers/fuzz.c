// SPDX-License-Identifier: MIT
/* libFuzzer's entry points, and what the targets share. */
#include <err.h>
#include <limits.h>
#include <stdarg.h>

#include "fuzz.h"

static const char *seed_directory;
static unsigned long accepted, refused;

void broken(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
	abort();
}

void seed(const void *data, size_t len)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%04u", seed_directory, count++);
	file = fopen(path, "w");
	if (!file || fwrite(data, 1, len, file) != len || fclose(file))
		err(EXIT_FAILURE, "cannot write %s", path);
}

void *copy_of(const void *data, size_t len, size_t size)
{
	void *copy = calloc(1, size);

	REQUIRE(copy);
	return memcpy(copy, data, len < size ? len : size);
}

uint64_t get(const uint8_t *at, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | at[width];
	return value;
}

void put(uint8_t *at, size_t width, uint64_t value)
{
	for (; width--; value >>= 8)
		*at++ = value;
}

bool is_plain_name(const void *name)
{
	static const char plain[] = "-._0123456789"
				    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	const char *end = memchr(name, '\0', 64);

	return end && end != name && !((const char *)name)[strspn(name, plain)];
}

bool is_printable(const char *text, size_t size)
{
	size_t len = 0;

	while (len < size && text[len] >= ' ' && text[len] <= '~')
		len++;
	return len && len < size && !text[len];
}

static void print_verdicts(void)
{
	fprintf(stderr, "%lu accepted, %lu refused\n", accepted, refused);
}

/* With WEFT_WRITE_SEEDS=DIRECTORY, that is all that the program does. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	seed_directory = getenv("WEFT_WRITE_SEEDS");
	if (seed_directory) {
		make_seeds();
		exit(EXIT_SUCCESS);
	}
	return atexit(print_verdicts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	if (try_input(data, len))
		accepted++;
	else
		refused++;
	return 0;
}
