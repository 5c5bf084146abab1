// SPDX-License-Identifier: MIT
/* The tool's usage and exit codes. Every case ends before it listens or connects. */
#include "host.h"

#define MAX_ARGS 6

struct outcome {
	int status;
	char out[4096];
	char err[4096];
};

struct invocation {
	const char *says;
	const char *args[MAX_ARGS];
};

static void read_back(int fd, char *text, size_t size)
{
	ssize_t len = pread(fd, text, size - 1, 0);

	text[len > 0 ? len : 0] = '\0';
	close(fd);
}

static void run(struct outcome *outcome, const char *const args[MAX_ARGS])
{
	int out = memfd_create("out", 0), err = memfd_create("err", 0), status;
	const char *argv[MAX_ARGS + 2] = { built("bin/weft") };

	memcpy(argv + 1, args, MAX_ARGS * sizeof(*args));
	if (!fork()) {
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		execv(argv[0], (char **)argv);
		_exit(127);
	}
	wait(&status);
	outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	read_back(out, outcome->out, sizeof(outcome->out));
	read_back(err, outcome->err, sizeof(outcome->err));
}

/* Success speaks only on standard output, and failure only on standard error. */
static void check(struct __test_metadata *_metadata, const struct invocation *cases, int status)
{
	struct outcome outcome;

	for (; cases->says; cases++) {
		run(&outcome, cases->args);
		EXPECT_EQ(status, outcome.status);
		EXPECT_HAS(status ? outcome.err : outcome.out, cases->says);
		EXPECT_STREQ("", status ? outcome.out : outcome.err);
	}
}

TEST(help_and_version_exit_with_0)
{
	static const struct invocation cases[] = {
		{ "usage: weft COMMAND", { "--help" } },
		{ "weft " WEFT_VERSION "\n", { "--version" } },
		{ "usage: weft info", { "info", "--help" } },
		{ "usage: weft send", { "send", "file", "--help" } },
		{ "usage: weft recv", { "recv", "-h" } },
		{ "usage: weft bench", { "bench", "--help" } },
		{},
	};

	check(_metadata, cases, 0);
}

TEST(wrong_usage_exits_with_2)
{
	static const struct invocation cases[] = {
		{ "usage: weft COMMAND", {} },
		{ "unknown command 'sned'", { "sned" } },
		{ "unknown option '--yaml'", { "info", "--yaml" } },
		{ "unknown option '-x'", { "info", "-xy" } },
		{ "unexpected argument 'more'", { "info", "more" } },
		{ "expected PATH and HOST:SERVICE", { "send", "file" } },
		{ "--timeout needs a value", { "send", "--timeout" } },
		{ "not 'nan'", { "send", "--timeout", "nan" } },
		{ "expected SERVICE and PATH", { "recv" } },
		{ "PATH cannot be -", { "recv", "", "-" } },
		{ "expected HOST:SERVICE", { "bench" } },
		{ "unknown benchmark 'fast'", { "bench", "", "msg_lat", "fast" } },
		{ "no other option", { "bench", "--listen", "", "--json" } },
		{ "not '7'", { "bench", "--size", "7" } },
		{ "not '2G'", { "bench", "--size", "2G" } },
		{ "not '17179869185G'", { "bench", "--size", "17179869185G" } },
		{ "not '1KB'", { "bench", "--size", "1KB" } },
		{ "not '-1'", { "bench", "--iters", "-1" } },
		{ "not '1025'", { "bench", "--depth", "1025" } },
		{},
	};

	check(_metadata, cases, 2);
}

TEST(bad_paths_exit_with_1_before_any_wait)
{
	static const struct invocation cases[] = {
		{ "cannot read /proc/none: No such file", { "send", "/proc/none", "" } },
		{ "Is a directory", { "send", "/", "" } },
		{ "cannot write /proc/none/file: No such file", { "recv", "", "/proc/none/file" } },
		{ "cannot write /proc/file", { "recv", "", "/proc/file" } },
		{},
	};

	check(_metadata, cases, 1);
}

TEST(info_agrees_with_the_probe)
{
	const char *text[MAX_ARGS] = { "info" }, *json[MAX_ARGS] = { "info", "--json" };
	char why[WEFT_ERROR_SIZE];
	bool unusable = weft_probe(why, sizeof(why));
	struct outcome outcome;

	run(&outcome, text);
	EXPECT_EQ(unusable, outcome.status);
	EXPECT_HAS(outcome.out, unusable ? why : "ready");
	run(&outcome, json);
	EXPECT_EQ(unusable, outcome.status);
	EXPECT_HAS(outcome.out, unusable ? "\"usable\": false" : "\"usable\": true");
}

TEST_HARNESS_MAIN
