// SPDX-License-Identifier: MIT
/* The weft tool: find the command and run it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"

/* clang-format off */
static const struct command *const commands[] = {
	&info_command,
	&config_command,
	&setup_command,
	&send_command,
	&recv_command,
	&bench_command,
	&stat_command,
};
/* clang-format on */

static int help(FILE *to, int status)
{
	fputs("usage: weft COMMAND [ARGUMENT...]\n"
	      "       weft --help | --version\n\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-7s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nEach command takes --help. The exit status is 0 for success, 1 for a failure\n"
	      "and 2 for wrong usage.\n",
	      to);
	return status;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1)
		return help(stderr, EXIT_USAGE);
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		return help(stdout, EXIT_SUCCESS);
	if (!strcmp(argv[0], "--version")) {
		puts("weft " WEFT_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i]->name)) {
			current_command = commands[i];
			return current_command->run(argc, argv);
		}
	}
	usage_error("unknown %s '%s'", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	/* Whole lines, for when two tools share a log. */
	setlinebuf(stderr);
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %s", strerror(errno));
	return status;
}
