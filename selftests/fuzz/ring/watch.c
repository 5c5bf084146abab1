// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/clean.h"
#include "lib/pair.h"
#include "lib/steps.h"
#include "fuzz.h"
#include "watch.h"

#define LOCKDEP "/proc/lockdep_stats"
#define LOOK_MS 250

static long first_taint, first_lockdep, first_users;

static long taint(void)
{
	return file_number("/proc/sys/kernel/tainted", "");
}

/* Its reports taint nothing, but it switches itself off. */
static long lockdep_on(void)
{
	return access(LOCKDEP, R_OK) ? 0 : file_number(LOCKDEP, "debug_locks:");
}

static long module_users(void)
{
	return file_number("/sys/module/weft/refcnt", "");
}

void watch_start(void)
{
	first_taint = taint();
	first_lockdep = lockdep_on();
	first_users = module_users();
	clean_pages = pinned_pages();
	/* What programs fork becomes ours. */
	MUST(!prctl(PR_SET_CHILD_SUBREAPER, 1));
}

static bool kernel_is_quiet(bool ask_lockdep)
{
	long gained = taint() & ~first_taint;

	if (gained)
		SAY("the kernel has gained the taint %#lx", gained);
	else if (ask_lockdep && lockdep_on() != first_lockdep)
		SAY("lockdep has switched itself off");
	else
		return true;
	return false;
}

/* Returns whether all children have gone in time, each with success or by SIGKILL. */
static bool reap_children(int bound_ms)
{
	uint64_t end = now_ms() + bound_ms;
	bool well = true;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) >= 0) {
		if (pid && status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)) {
			SAY("a process has ended with status %#x", status);
			well = false;
		}
		if (!pid && now_ms() > end) {
			SAY("a process that should have ended is still there after %d ms",
			    bound_ms);
			return false;
		}
		if (!pid)
			sleep_ms(2);
	}
	return well;
}

enum news {
	NO_NEWS,
	WANTS_KILL,
	COMPLAINED,
	HUNG_UP,
};

static enum news listen_to(int fd, int wait_ms)
{
	enum news news = WANTS_KILL;
	char text[PAGE];
	ssize_t len;

	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, wait_ms) <= 0)
		return NO_NEWS;
	len = read(fd, text, sizeof(text) - 1);
	if (len <= 0)
		return HUNG_UP;
	text[len] = KILL_ME;
	for (const char *part = text; part < text + len; part += strlen(part) + 1) {
		if (*part) {
			dprintf(STDERR_FILENO, "%s", part);
			news = COMPLAINED;
		}
	}
	return news;
}

/* Until it has ended or is to be killed. Returns whether all is well so far. */
static bool follow(int fd)
{
	uint64_t steps = board->steps, last_step = now_ms();
	enum news news;

	while ((news = listen_to(fd, LOOK_MS)) == NO_NEWS) {
		if (!kernel_is_quiet(false))
			return false;
		if (steps != board->steps) {
			steps = board->steps;
			last_step = now_ms();
		} else if (now_ms() - last_step > 2 * patience_ms()) {
			SAY("the program is stuck in a call");
			return false;
		}
	}
	if (news == WANTS_KILL)
		usleep(below(scaled(10000, 200000)));
	return news != COMPLAINED;
}

bool watch_program(const struct program *program)
{
	int ends[2];
	pid_t pid;
	bool well;

	MUST(!pipe(ends));
	pid = spawn();
	if (!pid) {
		MUST(dup2(ends[1], STDERR_FILENO) >= 0);
		execute(program);
	}
	close(ends[1]);
	well = follow(ends[0]);
	MUST(!kill(pid, SIGKILL));
	/* After a complaint of the kernel's it may never go, and the program must be printed. */
	well &= reap_children(well ? patience_ms() : 8 * LOOK_MS);
	well &= listen_to(ends[0], 0) != COMPLAINED;
	close(ends[0]);

	MUST(dprintf(files.break_again, "0\n") > 0 && dprintf(files.break_after, "0\n") > 0);
	coverage_collect_all();
	return well && kernel_is_quiet(true);
}

static bool programs_have_contexts(int fd)
{
	struct weft_stats_arg info = ARG(weft_stats_arg, .arg.flags = WEFT_STATS_NEXT,
					 .scope = WEFT_SCOPE_CONTEXT);

	while (!ioctl(fd, WEFT_IOC_STATS, &info))
		if (info.uid == NOBODY)
			return true;
	MUST(errno == ENOENT);
	return false;
}

static void check_device_works(void)
{
	struct ends ends;
	char host[64];

	MUST(!gethostname(host, sizeof(host)));
	REOPEN_WITH(.flags = WEFT_SETUP_NO_LOCAL);
	ends = connect_self(host);
	START(1, send, ends.dialled, patterned(64 * KIB, 1));
	expect_message(ends.accepted, 64 * KIB, 1);
	SUCCEEDS(1);
}

static _Noreturn void check_node(void)
{
	struct undo_log undo = { 0 };
	int fd;

	EVENTUALLY(module_users() <= first_users);
	fd = open_device();
	EVENTUALLY(!programs_have_contexts(fd));
	close(fd);

	/* Both sides set it and put it back, which must come to the same. */
	undo_use(&undo);
	set_parameter("linger_ms", 0);
	pair_fork();
	ctx = new_context();
	end_clean();
	pair_close();
	undo_all();
	if (query().devices)
		check_device_works();
	_exit(EXIT_SUCCESS);
}

bool node_is_clean(void)
{
	if (!spawn())
		check_node();
	return reap_children(5 * patience_ms()) && kernel_is_quiet(true);
}
