// SPDX-License-Identifier: MIT
/* Failing, and making text safe to print. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"

/* Each byte that is not printable ASCII, or is in @also, becomes @prefix and two hex digits. */
static void escape(FILE *out, const char *text, const char *prefix, const char *also)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || strchr(also, *c))
			fprintf(out, "%s%02x", prefix, *c);
		else
			fputc(*c, out);
	}
}

/* Nothing, if @name is empty */
void print_name(FILE *out, const char *before, const char *name)
{
	if (*name)
		fputs(before, out);
	escape(out, name, "\\x", "\\");
}

void print_json_string(const char *text)
{
	putchar('"');
	escape(stdout, text, "\\u00", "\\\"");
	putchar('"');
}

/* Without a @text, or with an empty one, the value is null. */
void print_json_text(const char *before, const char *text)
{
	fputs(before, stdout);
	if (text && *text)
		print_json_string(text);
	else
		fputs("null", stdout);
}

/* Backslashes stay, since the library's error texts have escapes of their own. */
static PRINTF(2, 0) void vprint_line(FILE *out, const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	escape(out, text ?: "out of memory", "\\x", "");
	fputc('\n', out);
	free(text);
}

void print_line(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vprint_line(out, format, args);
	va_end(args);
}

void complain(const char *format, va_list args)
{
	progress_clear();
	fputs("weft: ", stderr);
	vprint_line(stderr, format, args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

double mib_per_second(uint64_t bytes, uint64_t ns)
{
	return ns ? (double)bytes / MIB * NSEC_PER_SEC / (double)ns : 0;
}
