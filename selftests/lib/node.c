// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "node.h"
#include "pair.h"

#define COMMAND_SIZE 1024
#define PARAMETERS "/sys/module/weft/parameters/"

#define FORMAT(text, format)                                                     \
	do {                                                                     \
		va_list args;                                                    \
		va_start(args, format);                                          \
		if (vsnprintf(text, sizeof(text), format, args) >= sizeof(text)) \
			FAIL("too long: %s", text);                              \
		va_end(args);                                                    \
	} while (0)

static struct undo_log *undo_log;

pid_t spawn(void)
{
	pid_t pid = fork();

	MUST(pid >= 0);
	if (!pid)
		MUST(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

int child_status(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	MUST(!waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT));
	return info.si_pid;
}

void await_stop(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, WUNTRACED) == pid);
	if (!WIFSTOPPED(status))
		FAIL("the child has ended with status %#x", status);
}

void drop_privileges(size_t memlock)
{
	struct rlimit limit = { memlock, memlock };

	MUST(!setrlimit(RLIMIT_MEMLOCK, &limit));
	MUST(!setgroups(0, NULL));
	MUST(!setgid(NOBODY));
	MUST(!setuid(NOBODY));
}

static pid_t start(const char *command, int output)
{
	pid_t pid = spawn();

	if (pid)
		return pid;
	MUST(dup2(output, STDOUT_FILENO) >= 0);
	execl("/bin/sh", "sh", "-c", command, NULL);
	FAIL("/bin/sh: %s", strerror(errno));
}

pid_t shell_start(const char *format, ...)
{
	char command[COMMAND_SIZE];

	FORMAT(command, format);
	return start(command, STDERR_FILENO);
}

int shell_status(const char *format, ...)
{
	char command[COMMAND_SIZE];

	FORMAT(command, format);
	return child_status(start(command, STDERR_FILENO));
}

/* Reads to the end and closes @fd. The text lasts until the next call. */
static const char *slurp(int fd)
{
	static char text[16 * KIB];
	size_t len = 0;
	ssize_t n;

	while ((n = read(fd, text + len, sizeof(text) - 1 - len)) > 0)
		len += n;
	MUST(!n);
	close(fd);
	text[len] = '\0';
	return text;
}

const char *shell(const char *format, ...)
{
	char command[COMMAND_SIZE];
	const char *output;
	int ends[2], status;
	pid_t pid;

	FORMAT(command, format);
	MUST(!pipe2(ends, O_CLOEXEC));
	pid = start(command, ends[1]);
	close(ends[1]);
	output = slurp(ends[0]);
	status = child_status(pid);
	if (status)
		FAIL("\"%s\" ended with %d after: %s", command, status, output);
	return output;
}

void undo_use(struct undo_log *log)
{
	undo_log = log;
}

static bool try_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = fd >= 0 && dprintf(fd, "%s\n", text) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

static struct undo_step *undo_add(const char *path)
{
	struct undo_step *step = &undo_log->steps[undo_log->count];

	MUST(undo_log->count < sizeof(undo_log->steps) / sizeof(*step) &&
	     strlen(path) < sizeof(step->path));
	undo_log->count++;
	snprintf(step->path, sizeof(step->path), "%s", path);
	return step;
}

void undo_later(const char *format, ...)
{
	struct undo_step *step = undo_add("");

	FORMAT(step->text, format);
}

static bool undo_one(void)
{
	const struct undo_step *step = &undo_log->steps[--undo_log->count];

	return *step->path ? try_write(step->path, step->text) : !shell_status("%s", step->text);
}

void undo_last(void)
{
	if (!undo_one())
		FAIL("cannot undo with \"%s\"", undo_log->steps[undo_log->count].text);
}

void undo_all(void)
{
	unsigned int failures = 0;

	while (undo_log->count)
		failures += !undo_one();
	if (failures)
		FAIL("the node is not as it was: %u steps failed", failures);
}

int64_t text_number(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	if (!at)
		FAIL("no \"%s\" in: %s", key, text);
	return strtoll(at + strlen(key), NULL, 10);
}

static const char *file_text(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		FAIL("%s: %s", path, strerror(errno));
	return slurp(fd);
}

int64_t file_number(const char *path, const char *key)
{
	return text_number(file_text(path), key);
}

static void write_text(const char *path, const char *text)
{
	if (!try_write(path, text))
		FAIL("%s: %s", path, strerror(errno));
}

static const char *decimal(unsigned int value)
{
	static char text[16];

	snprintf(text, sizeof(text), "%u", value);
	return text;
}

void write_number(const char *path, unsigned int value)
{
	write_text(path, decimal(value));
}

void set_file_text(const char *path, const char *value)
{
	const char *old = file_text(path);
	struct undo_step *step = undo_add(path);

	snprintf(step->text, sizeof(step->text), "%.*s", (int)strcspn(old, "\n"), old);
	write_text(path, value);
}

void set_file_number(const char *path, unsigned int value)
{
	set_file_text(path, decimal(value));
}

void set_parameter_text(const char *name, const char *value)
{
	char path[96];

	snprintf(path, sizeof(path), PARAMETERS "%s", name);
	set_file_text(path, value);
}

void set_parameter(const char *name, unsigned int value)
{
	set_parameter_text(name, decimal(value));
}

bool strict_mode(void)
{
	return *file_text(PARAMETERS "strict") == 'Y';
}

bool on_siw(void)
{
	const char *transport = getenv("WEFT_TRANSPORT");

	return transport && !strcmp(transport, "siw");
}

const char *device_on(unsigned int port)
{
	static const char *const names[][2] = { { "rxe0", "rxe1" }, { "siw0", "siw1" } };

	return names[on_siw()][port];
}

const char *rdma_device(void)
{
	return device_on(0);
}

static long count_in(const char *summary, const char *kind)
{
	/* The RDMA core keeps one of each for the management packets of a RoCE port. */
	bool core_has_one = !on_siw() && strstr("pd cq qp", kind);
	char key[16];

	/* With no device there is no summary. */
	if (!*summary)
		return 0;
	snprintf(key, sizeof(key), " %s ", kind);
	return text_number(summary, key) - core_has_one;
}

long ids_with_queue_pairs(void)
{
	const char *rest = shell("exec rdma res show cm_id");
	long count = 0;

	for (; (rest = strstr(rest, " lqpn ")); rest++)
		count++;
	return count;
}

long device_objects(const char *kind)
{
	long tracked = count_in(shell("exec rdma res show"), kind);
	long ids;

	if (!on_siw() || strcmp(kind, "qp") != 0)
		return tracked;
	/*
	 * siw frees a queue pair's number before the core forgets it. One that takes
	 * the number in between is never tracked, but its rdma_cm id is.
	 */
	ids = ids_with_queue_pairs();
	return ids > tracked ? ids : tracked;
}

static bool holds_nothing(const char *summary)
{
	static const char *const kinds[] = { "pd", "cq", "qp", "cm_id", "mr", NULL };

	for (const char *const *kind = kinds; *kind; kind++)
		if (count_in(summary, *kind))
			return false;
	return true;
}

void await_no_link(void)
{
	set_parameter("linger_ms", 0);
	EVENTUALLY(!device_objects("qp"));
	undo_last();
}

void drop_links(void)
{
	const char *summary;
	uint64_t end;

	pair_barrier();
	set_parameter("linger_ms", 0);
	end = now_ms() + patience_ms();
	while (!holds_nothing(summary = shell("exec rdma res show"))) {
		if (now_ms() > end)
			FAIL("objects remain on the device: %s", summary);
		sleep_ms(50);
	}
	undo_last();
	pair_barrier();
}

size_t pinned_bytes(void)
{
	return file_number("/proc/self/status", "VmPin:") * KIB;
}

long pinned_pages(void)
{
	const char *counters;

	/* Each CPU holds back some of its counts until asked. */
	write_number("/proc/sys/vm/stat_refresh", 1);
	counters = file_text("/proc/vmstat");
	return text_number(counters, "nr_foll_pin_acquired") -
	       text_number(counters, "nr_foll_pin_released");
}

uint8_t *map_memory(size_t len)
{
	void *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(data != MAP_FAILED);
	return data;
}

/* No byte is zero, so even one byte of pattern stands out in fresh memory. */
static uint64_t pattern(size_t offset, uint64_t seed)
{
	uint64_t word = (offset + 1 + (seed << 32)) * 0x9e3779b97f4a7c15;

	return (word ^ word >> 32) | 0x8080808080808080;
}

void fill(void *data, size_t len, uint64_t seed)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + sizeof(word) <= len; at += sizeof(word)) {
		word = pattern(at, seed);
		memcpy(data + at, &word, sizeof(word));
	}
	word = pattern(at, seed);
	memcpy(data + at, &word, len - at);
}

bool has_pattern(const void *data, size_t len, uint64_t seed)
{
	uint64_t word = pattern(0, seed);
	size_t at = 0;

	while (len - at > sizeof(word) && !memcmp(data + at, &word, sizeof(word))) {
		at += sizeof(word);
		word = pattern(at, seed);
	}
	if (len - at <= sizeof(word) && !memcmp(data + at, &word, len - at))
		return true;
	dprintf(STDERR_FILENO, "# the pattern breaks in the word at %zu of %zu\n", at, len);
	return false;
}

bool all_bytes(const void *data, size_t len, uint8_t value)
{
	return !len || (*(const uint8_t *)data == value && !memcmp(data, data + 1, len - 1));
}
