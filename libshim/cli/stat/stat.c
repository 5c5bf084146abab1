// SPDX-License-Identifier: MIT
/* weft stat */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "stat/stat.h"

#define CLEAR_SCREEN "\033[H\033[J"

struct settings {
	bool json;
	bool redraw;
	uint64_t interval_ns;
	uint64_t count;
};

/* As much of @text as the terminal holds, so that the headings stay in view */
static void print_clipped(char *text)
{
	struct winsize screen = {};
	unsigned int lines = 0;
	char *line;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || screen.ws_row < 3 || !screen.ws_col) {
		fputs(text, stdout);
		return;
	}
	while ((line = strsep(&text, "\n")) && *line)
		if (++lines <= screen.ws_row - 2U)
			printf("%.*s\n", screen.ws_col, line);
	if (lines > screen.ws_row - 2U)
		printf("(%u more lines)\n", lines - (screen.ws_row - 2U));
}

static void redraw(const struct snapshot *snapshot)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		die("out of memory");
	stat_print_table(out, snapshot);
	if (fclose(out))
		die("out of memory");
	fputs(CLEAR_SCREEN, stdout);
	print_clipped(text);
	free(text);
}

static void report(struct weft *ctx, const struct settings *settings)
{
	struct snapshot snapshot;

	snapshot_take(ctx, &snapshot);
	if (settings->json)
		stat_print_json(&snapshot);
	else if (settings->redraw)
		redraw(&snapshot);
	else
		stat_print_table(stdout, &snapshot);
	snapshot_free(&snapshot);
}

static void parse_options(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	bool watched;
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'j')
			settings->json = true;
		else if (option == 'i')
			settings->interval_ns = parse_seconds("--interval", optarg);
		else
			settings->count = parse_number("--count", optarg, 1, UINT32_MAX);
	}
	operands(argc, argv, 0, "");
	watched = !settings->json && isatty(STDOUT_FILENO);
	if (!settings->count)
		settings->count = watched || settings->interval_ns ? UINT64_MAX : 1;
	if (!settings->interval_ns)
		settings->interval_ns = NSEC_PER_SEC;
	settings->redraw = watched && settings->count > 1;
}

static void pause_for(uint64_t ns)
{
	const struct timespec time = { .tv_sec = ns / NSEC_PER_SEC, .tv_nsec = ns % NSEC_PER_SEC };

	nanosleep(&time, NULL);
}

static int stat_main(int argc, char **argv)
{
	struct settings settings = {};
	char why[WEFT_ERROR_SIZE];
	struct weft *ctx;

	parse_options(&settings, argc, argv);
	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		die("%s", why);
	report(ctx, &settings);
	/* main() reports a failure to write. */
	while (--settings.count && !fflush(stdout)) {
		pause_for(settings.interval_ns);
		report(ctx, &settings);
	}
	weft_exit(ctx);
	return EXIT_SUCCESS;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "show what each process is doing, live",
	.help = "usage: weft stat [--json] [--interval SECONDS] [--count N]\n"
		"\n"
		"Show each process's contexts and their endpoints. With CAP_NET_ADMIN, show those\n"
		"of all users, and the links and their rails. On a terminal the table refreshes\n"
		"until it is interrupted. Otherwise there is one report.\n"
		"\n"
		"  --json              print every counter, as one JSON object a line\n"
		"  --interval SECONDS  report again and again, this far apart (1)\n"
		"  --count N           stop after N reports\n",
	.run = stat_main,
};
