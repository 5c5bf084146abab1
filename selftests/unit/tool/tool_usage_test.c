// SPDX-License-Identifier: MIT
/*
 * The tool's usage and exit codes, and how weft send reads its source. Every case ends
 * before it listens or connects.
 */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "transfer/source.c" /* NOLINT(bugprone-suspicious-include) */
#include "host.h"

#define MAX_ARGS 6
/* A control sequence, a new line, DEL, a C1 control in UTF-8, and a byte that is not UTF-8 */
#define ODD "\033[2J\n\177\302\233\377"
#define ODD_SHOWN "\\x1b[2J\\x0a\\x7f\\xc2\\x9b\\xff"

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
		{ "usage: weft config", { "config", "--help" } },
		{ "usage: weft setup", { "setup", "--help" } },
		{ "usage: weft stat", { "stat", "--help" } },
		{ "usage: weft send", { "send", "file", "--help" } },
		{ "usage: weft recv", { "recv", "-h" } },
		{ "usage: weft bench", { "bench", "--help" } },
		{ "usage: weft bench COLLECTIVE", { "bench", "alltoall", "--help" } },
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
		{ "unexpected argument 'file'", { "config", "file" } },
		{ "expected IFACE", { "setup" } },
		{ "expected PATH and HOST:SERVICE", { "send", "file" } },
		{ "--timeout needs a value", { "send", "--timeout" } },
		{ "not 'nan'", { "send", "--timeout", "nan" } },
		{ "expected SERVICE and PATH", { "recv" } },
		{ "--stall-timeout takes seconds", { "recv", "--stall-timeout", "0" } },
		{ "expected SERVICE and PATH", { "recv", "--let-others-replace", "files" } },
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

TEST(wrong_usage_of_a_collective_exits_with_2)
{
	static const struct invocation cases[] = {
		{ "allreduce comes before the options", { "bench", "--json", "allreduce" } },
		{ "unexpected argument 'gather'", { "bench", "allreduce", "gather" } },
		{ "unknown option '--depth'", { "bench", "allreduce", "--depth", "2" } },
		{ "unknown type 'int16'", { "bench", "allreduce", "--type", "int16" } },
		{ "unknown operator 'mean'", { "bench", "reduce", "--op", "mean" } },
		{ "xor needs an integer --type", { "bench", "reducescatter", "--op", "xor" } },
		{ "allgather has no operator", { "bench", "allgather", "--op", "sum" } },
		{ "alltoall has no root", { "bench", "alltoall", "--root", "0" } },
		{ "barrier takes only", { "bench", "barrier", "--size", "8" } },
		{ "not '4096'", { "bench", "scatter", "--root", "4096" } },
		{ "not '0'", { "bench", "gather", "--size", "0" } },
		{ "not '17G'", { "bench", "gather", "--max-size", "17G" } },
		{ "not '1'", { "bench", "broadcast", "--factor", "1" } },
		{ "not '0'", { "bench", "barrier", "--iters", "0" } },
		{ "above the --max-size of 1024",
		  { "bench", "allreduce", "--min-size", "2K", "--max-size", "1K" } },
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

TEST(setup_needs_an_interface)
{
	static const struct invocation cases[] = {
		{ "no network interface 'no/such'", { "setup", "no/such" } },
		{ "no network interface ''", { "setup", "" } },
		{ "no network interface", { "setup", "longer-than-any-name-can-be" } },
		{},
	};

	check(_metadata, cases, 1);
}

/* Print the configuration, leave it as the only source, and print it again. */
static void check_reads_back(struct __test_metadata *_metadata, const char *says)
{
	const char *args[MAX_ARGS] = { "config" };
	struct outcome first, second;
	int file = memfd_create("config", 0);
	char path[32];

	run(&first, args);
	EXPECT_EQ(0, first.status);
	EXPECT_HAS(first.out, says);
	dprintf(file, "%s", first.out);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	clearenv();
	setenv("WEFT_CONFIG", path, 1);
	run(&second, args);
	EXPECT_STREQ("", second.err);
	EXPECT_STREQ(first.out, second.out);
}

TEST(config_reads_back_the_same)
{
	char classes[512], *at = classes;

	clearenv();
	setenv("WEFT_CONFIG", "/dev/null", 1);
	check_reads_back(_metadata, "classes = 4 KiB, 64 KiB, 1 MiB, 16 MiB\n");
	setenv("WEFT_DEVICE", "CUDA: 01", 1);
	setenv("WEFT_MAX_MESSAGE", "18446744073709551615", 1);
	setenv("WEFT_SAME_NODE", "no", 1);
	setenv("WEFT_LINK_RETRY_COUNT", "0", 1);
	setenv("WEFT_CONNECT_TIMEOUT", "1.5 min", 1);
	check_reads_back(_metadata, "same_node = off\nconnect_timeout = 90 s\n");
	setenv("WEFT_KEY_FILE", "/etc/weft keys/Job", 1);
	check_reads_back(_metadata, "key_file = /etc/weft keys/Job\n");
	setenv("WEFT_LINK_STRATEGY", "Throughput", 1);
	setenv("WEFT_LINK_CLASS_TOS", "0, 104, 8, 255", 1);
	check_reads_back(_metadata, "strategy = throughput\nclass_tos = 0,104,8,255\n");
	for (int i = 0; i < WEFT_POOL_CLASSES; i++)
		at += sprintf(at, "107374180%d min 4294967294 max 4294967295, ", i);
	setenv("WEFT_POOL_CLASSES", classes, 1);
	check_reads_back(_metadata, "1073741807 min 4294967294 max 4294967295\n");
}

TEST(bad_configuration_is_explained_by_each_command)
{
	static const struct invocation cases[] = {
		{ "WEFT_POLL: poll takes on or off", { "config" } },
		{ "WEFT_POLL: poll takes on or off", { "send", "/dev/null", "" } },
		{},
	};

	setenv("WEFT_CONFIG", "/dev/null", 1);
	setenv("WEFT_POLL", "often", 1);
	check(_metadata, cases, 1);
}

TEST(arguments_are_escaped_in_errors)
{
	static const struct invocation usage[] = {
		{ "unknown command '" ODD_SHOWN "'\nTry", { ODD } },
		{ "unknown option '--" ODD_SHOWN "'", { "info", "--" ODD } },
		{ "unknown option '-\\x1b'", { "info", "-\033" } },
		{ "unexpected argument '" ODD_SHOWN "'", { "info", ODD } },
		{ "not '" ODD_SHOWN "'", { "bench", "--size", ODD } },
		{ "unknown type '" ODD_SHOWN "'", { "bench", "allreduce", "--type", ODD } },
		{},
	};
	static const struct invocation failures[] = {
		{ "cannot read /proc/" ODD_SHOWN ": No", { "send", "/proc/" ODD, "" } },
		{ "cannot write /proc/" ODD_SHOWN "/x: No", { "recv", "", "/proc/" ODD "/x" } },
		{ "no network interface '" ODD_SHOWN "'", { "setup", ODD } },
		{},
	};

	check(_metadata, usage, 2);
	check(_metadata, failures, 1);
}

TEST(configuration_is_escaped_once)
{
	static const struct invocation path[] = { { "/proc/" ODD_SHOWN ": ", { "config" } }, {} };
	static const struct invocation value[] = { { "not '" ODD_SHOWN "'", { "config" } }, {} };

	setenv("WEFT_CONFIG", "/proc/" ODD, 1);
	check(_metadata, path, 1);
	setenv("WEFT_CONFIG", "/dev/null", 1);
	setenv("WEFT_POLL", ODD, 1);
	check(_metadata, value, 1);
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

/* clang-format off */
FIXTURE(file) { char path[64]; };
FIXTURE_VARIANT(file) { const char *dir; size_t size; };
FIXTURE_VARIANT_ADD(file, small_on_disk) { "/var/tmp", MIB };
FIXTURE_VARIANT_ADD(file, large_on_disk) { "/var/tmp", SMALL_FILE + MIB };
FIXTURE_VARIANT_ADD(file, small_in_memory) { "/dev/shm", MIB };
FIXTURE_VARIANT_ADD(file, large_in_memory) { "/dev/shm", SMALL_FILE + MIB };
/* clang-format on */

FIXTURE_SETUP(file)
{
	int fd;

	snprintf(self->path, sizeof(self->path), "%s/weft-source-XXXXXX", variant->dir);
	fd = mkstemp(self->path);
	ASSERT_EQ(0, ftruncate(fd, variant->size));
	close(fd);
}

FIXTURE_TEARDOWN(file)
{
	unlink(self->path);
}

static struct source source;
static XXH3_state_t hash;

static const char *read_chunk(void)
{
	static uint8_t data[64 * KIB];
	size_t len;
	const char *problem = source_read(&source, data, sizeof(data), &len);

	XXH3_128bits_update(&hash, data, len);
	return problem;
}

/* As far as the first chunk */
static const char *start_reading(const char *path)
{
	XXH3_128bits_reset(&hash);
	return source_open(&source, path) ?: source_begin(&source) ?: read_chunk();
}

static void ignore_tick(void *arg)
{
}

static const char *finish_reading(void)
{
	const char *problem = NULL;

	while (!problem && !source.ended)
		problem = read_chunk();
	return problem ?: source_verify(&source, XXH3_128bits_digest(&hash), ignore_tick, NULL);
}

/* The first page, which only the mapping keeps open */
static volatile char *map_file(const char *path)
{
	int fd = open(path, O_RDWR);
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		abort();
	close(fd);
	return page;
}

TEST_F(file, source_that_is_cut_short_or_grows_fails)
{
	ASSERT_EQ(NULL, start_reading(self->path));
	ASSERT_EQ(0, truncate(self->path, variant->size + 1));
	EXPECT_EQ(changed, finish_reading());
	ASSERT_EQ(NULL, start_reading(self->path));
	ASSERT_EQ(0, truncate(self->path, 0));
	EXPECT_EQ(changed, finish_reading());
	/* Like a file of /proc, it now has neither a size nor blocks. */
	ASSERT_EQ(NULL, start_reading(self->path));
	ASSERT_EQ(0, truncate(self->path, 1));
	EXPECT_EQ(changed, finish_reading());
}

TEST_F(file, rewrite_fails_even_if_the_times_are_set_back)
{
	struct stat st;
	int fd;

	ASSERT_EQ(0, stat(self->path, &st));
	ASSERT_EQ(NULL, start_reading(self->path));
	fd = open(self->path, O_WRONLY);
	ASSERT_EQ(1, write(fd, "x", 1));
	ASSERT_EQ(0, futimens(fd, (struct timespec[]){ st.st_atim, st.st_mtim }));
	close(fd);
	EXPECT_EQ(changed, finish_reading());
}

TEST_F(file, store_to_a_page_that_was_already_dirty_fails)
{
	volatile char *page = map_file(self->path);

	*page = 1;
	ASSERT_EQ(NULL, start_reading(self->path));
	*page = 2;
	munmap((void *)page, 1);
	EXPECT_EQ(changed, finish_reading());
}

/* On tmpfs a load maps the page writable, so the store sets no time. */
TEST_F(file, store_through_a_new_mapping_fails)
{
	for (int unmap = 1; unmap >= 0; unmap--) {
		volatile char *page;

		ASSERT_EQ(NULL, start_reading(self->path));
		page = map_file(self->path);
		*page = (char)(*page + 1);
		if (unmap)
			munmap((void *)page, 1);
		EXPECT_EQ(changed, finish_reading());
	}
}

TEST_F(file, source_goes_if_only_its_name_or_mode_changes_or_a_writer_is_idle)
{
	ASSERT_EQ(NULL, start_reading(self->path));
	EXPECT_EQ(NULL, finish_reading());
	ASSERT_EQ(NULL, start_reading(self->path));
	map_file(self->path);
	ASSERT_EQ(0, chmod(self->path, 0400) || unlink(self->path));
	EXPECT_EQ(NULL, finish_reading());
	EXPECT_EQ(variant->size, source.done);
}

TEST_F(file, standard_input_is_checked_from_where_it_stands)
{
	ASSERT_EQ(STDIN_FILENO, dup2(open(self->path, O_RDONLY), STDIN_FILENO));
	lseek(STDIN_FILENO, 5, SEEK_SET);
	ASSERT_EQ(NULL, start_reading("-"));
	EXPECT_EQ(NULL, finish_reading());
	EXPECT_EQ(variant->size - 5, source.done);
	lseek(STDIN_FILENO, 5, SEEK_SET);
	ASSERT_EQ(NULL, start_reading("-"));
	map_file(self->path)[5] = 1;
	EXPECT_EQ(changed, finish_reading());
}

TEST(files_whose_size_says_nothing_go)
{
	static const char *const paths[] = { "/proc/uptime", "/sys/devices/system/cpu/online" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		ASSERT_EQ(NULL, start_reading(paths[i]));
		EXPECT_EQ(NULL, finish_reading());
		EXPECT_LT(0, source.done);
	}
}

TEST(slow_pipe_is_passed_on_before_a_chunk_is_full)
{
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	if (!fork()) {
		close(ends[0]);
		while (write(ends[1], "x", 1) == 1)
			usleep(10000);
		_exit(0);
	}
	ASSERT_EQ(STDIN_FILENO, dup2(ends[0], STDIN_FILENO));
	ASSERT_EQ(NULL, start_reading("-"));
	EXPECT_LT(0, source.done);
	EXPECT_FALSE(source.ended);
}

TEST_HARNESS_MAIN
