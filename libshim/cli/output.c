// SPDX-License-Identifier: MIT
/* Failing, and making text safe to print. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

void die(const char *format, ...)
{
	va_list args;

	progress_clear();
	fputs("weft: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

/* An allocated copy in printable ASCII, for text that a peer chose. */
char *escape(const char *text)
{
	char *copy = malloc(4 * strlen(text) + 1), *at = copy;

	if (!copy)
		die("out of memory");
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '\\')
			at += sprintf(at, "\\x%02x", *c);
		else
			*at++ = *c;
	}
	*at = '\0';
	return copy;
}

void print_json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '\\' || *c == '"')
			printf("\\u%04x", *c);
		else
			putchar(*c);
	}
	putchar('"');
}

double mib_per_second(uint64_t bytes, uint64_t ns)
{
	return ns ? (double)bytes / MIB * NSEC_PER_SEC / (double)ns : 0;
}
