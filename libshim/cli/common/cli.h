/* SPDX-License-Identifier: MIT */
#ifndef WEFT_CLI_H
#define WEFT_CLI_H

#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>
#include <weft.h>

#define EXIT_USAGE 2

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define DEFAULT_TIMEOUT_NS (60 * NSEC_PER_SEC)
/* A measurement is this many times as long as its warm-up. */
#define WARM_UP_SHARE 10

struct command {
	const char *name;
	const char *summary;
	const char *help;
	int (*run)(int argc, char **argv);
};

extern const struct command info_command, config_command, setup_command, stat_command;
extern const struct command send_command, recv_command, bench_command;

static inline uint64_t now_ns(void)
{
	return weft_deadline(0);
}

/* args.c: whatever is wrong ends the program with EXIT_USAGE. */
extern const struct command *current_command;
noreturn PRINTF(1, 2) void usage_error(const char *format, ...);
int next_option(int argc, char **argv, const struct option *options);
char **operands(int argc, char **argv, int count, const char *names);
uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most);
uint64_t parse_seconds(const char *option, const char *text);

/* output.c: whatever a user or a peer chose is printed through these, as printable ASCII. */
PRINTF(1, 0) void complain(const char *format, va_list args);
noreturn PRINTF(1, 2) void die(const char *format, ...);
PRINTF(2, 3) void print_line(FILE *out, const char *format, ...);
void print_name(FILE *out, const char *before, const char *name);
void print_json_string(const char *text);
void print_json_text(const char *before, const char *text);
double mib_per_second(uint64_t bytes, uint64_t ns);

/* progress.c: these draw only on a terminal. A @total of zero is unknown. */
void progress_start(uint64_t total);
void progress_update(uint64_t done);
void progress_clear(void);

#endif /* WEFT_CLI_H */
