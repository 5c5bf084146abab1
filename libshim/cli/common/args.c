// SPDX-License-Identifier: MIT
/* Options and operands. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"

/* In milliseconds, this still fits an int. */
#define MAX_SECONDS 1000000

const struct command *current_command;

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	if (current_command)
		fprintf(stderr, "Try 'weft %s --help' for the usage.\n", current_command->name);
	else
		fputs("Try 'weft --help' for the usage.\n", stderr);
	exit(EXIT_USAGE);
}

/* getopt_long(), which also deals with errors and with the option whose value is 'h'. */
int next_option(int argc, char **argv, const struct option *options)
{
	int option = getopt_long(argc, argv, ":h", options, NULL);

	switch (option) {
	case 'h':
		fputs(current_command->help, stdout);
		exit(EXIT_SUCCESS);
	case ':':
		usage_error("%s needs a value", argv[optind - 1]);
	case '?':
		if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			usage_error("unknown option '-%c'", optopt);
		usage_error("unknown option '%s'", argv[optind - 1]);
	default:
		return option;
	}
}

/* Exactly @count must follow the options. */
char **operands(int argc, char **argv, int count, const char *names)
{
	if (argc - optind < count)
		usage_error("expected %s", names);
	if (argc - optind > count)
		usage_error("unexpected argument '%s'", argv[optind + count]);
	return argv + optind;
}

/* Decimal, then perhaps K, M or G for a power of 1024. */
uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	static const char suffixes[] = "KMG";
	const char *suffix;
	uint64_t value;
	int shift = 0;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || errno || value > most >> shift ||
	    value << shift < least)
		usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			    least, most, text);
	return value << shift;
}

/* Returns nanoseconds. */
uint64_t parse_seconds(const char *option, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
		usage_error("%s takes seconds from 0.001 to %d, not '%s'", option, MAX_SECONDS,
			    text);
	return (uint64_t)(seconds * NSEC_PER_SEC);
}
