// SPDX-License-Identifier: GPL-2.0
/* The kernel thread that watches a submission ring */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/fixture.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define BATCH 16
#define PIECE 1001
#define SAMPLES 40

/* The state letter of the task @pid, or zero unless it polls for the process @owner */
static char poller_state(pid_t pid, pid_t owner)
{
	char path[32], name[32], text[80] = "";
	const char *at;
	FILE *stat;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	snprintf(name, sizeof(name), " (weft-poll/%d) ", owner);
	stat = fopen(path, "r");
	if (!stat)
		return 0;
	at = fgets(text, sizeof(text), stat) ? strstr(text, name) : NULL;
	fclose(stat);
	return at ? at[strlen(name)] : 0;
}

/* A thread that polls for @owner, or zero */
static pid_t poller_of(pid_t owner)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	pid_t found = 0;

	MUST(proc);
	while (!found && (entry = readdir(proc))) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid && poller_state(pid, owner))
			found = pid;
	}
	closedir(proc);
	return found;
}

struct drive {
	struct area local;
	weft_handle remote;
	size_t count, succeeded;
	bool filtered, finished, survived;
};

/* Only in this thread, which the first one kills */
static bool forbid_system_calls(void)
{
	struct sock_filter deny = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD);
	struct sock_fprog program = { 1, &deny };

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void write_batch(struct drive *drive, size_t first)
{
	struct weft_cqe cqe;

	for (size_t i = first; i < first + BATCH; i++)
		QUEUE(i, write, drive->remote, i * PIECE,
		      area_part(&drive->local, i * PIECE, PIECE, i % 2));
	weft_post(ctx);
	for (int i = 0; i < BATCH; i++) {
		while (weft_reap(ctx, &cqe, 1) != 1)
			;
		drive->succeeded += !cqe.status.error && cqe.len == PIECE;
	}
}

static void *drive_writes(void *arg)
{
	struct drive *drive = arg;

	drive->filtered = forbid_system_calls();
	for (size_t first = 0; first < drive->count; first += BATCH)
		write_batch(drive, first);
	drive->finished = true;
	/* The only way out, and the proof that the filter was there */
	syscall(SYS_getpid);
	drive->survived = true;
	return NULL;
}

NODE_TEST(thread_without_system_calls_drives_writes)
{
	struct drive drive = { .count = BATCH * scaled(16, 3) };
	struct timespec end = { time(NULL) + patience_ms() / 1000, 0 };
	struct area shared;
	pthread_t thread;

	if (pair_rank())
		REOPEN_WITH(.flags = WEFT_SETUP_POLL);
	ep = connect_pair();
	shared = share(drive.count * PIECE, WEFT_WRITE);
	if (!pair_rank()) {
		pair_barrier();
		ASSERT_TRUE(has_pattern(shared.data, shared.len, 1));
		return;
	}
	drive.remote = shared.remote;
	drive.local = new_area(shared.len);
	fill(drive.local.data, shared.len, 1);
	ASSERT_EQ(0, pthread_create(&thread, NULL, drive_writes, &drive));
	ASSERT_EQ(0, pthread_timedjoin_np(thread, NULL, &end));
	ASSERT_TRUE(drive.filtered);
	ASSERT_TRUE(drive.finished);
	ASSERT_FALSE(drive.survived);
	ASSERT_EQ(drive.count, drive.succeeded);
	pair_barrier();
}

static void post_and_reap(uint64_t id)
{
	struct weft_cqe cqe;

	QUEUE(id, nop);
	ASSERT_EQ(1, weft_post(ctx));
	EVENTUALLY(OK(weft_reap(ctx, &cqe, 1)));
	ASSERT_EQ(id, cqe.user_data);
	STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
}

/* By sampling its state, which a stall of the host does not distort */
SOLO_TEST(unused_thread_sleeps_and_still_takes_entries)
{
	const pid_t self = getpid();
	int running = 0;
	pid_t poller;

	ASSERT_EQ(0, poller_of(self));
	REOPEN_WITH(.flags = WEFT_SETUP_POLL);
	post_and_reap(1);
	poller = poller_of(self);
	ASSERT_NE(0, poller);
	EVENTUALLY(poller_state(poller, self) != 'R');
	for (int i = 0; i < SAMPLES; i++) {
		sleep_ms(13);
		running += poller_state(poller, self) == 'R';
	}
	ASSERT_GT(SAMPLES / 2, running);
	post_and_reap(2);
}

SOLO_TEST(cancel_finds_an_entry_that_the_thread_has_yet_to_take)
{
	weft_handle listener;

	REOPEN_WITH(.flags = WEFT_SETUP_POLL, .poll_idle_us = 1);
	OK(weft_listen(ctx, SERVICE, &listener));
	for (int id = 0; id < 8; id++) {
		/* Lets the thread's naps grow. */
		sleep_ms(50);
		QUEUE(id, accept, listener);
		ASSERT_EQ(1, weft_post(ctx));
		OK(weft_cancel(ctx, id));
		ENDS(id, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	}
}

SOLO_TEST(thread_goes_with_its_context_or_its_process)
{
	pid_t child;

	REOPEN_WITH(.flags = WEFT_SETUP_POLL, .poll_idle_us = 1000000);
	post_and_reap(1);
	ASSERT_NE(0, poller_of(getpid()));
	renew_context();
	EVENTUALLY(!poller_of(getpid()));

	child = spawn();
	if (!child) {
		REOPEN_WITH(.flags = WEFT_SETUP_POLL);
		post_and_reap(1);
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(child);
	ASSERT_NE(0, poller_of(child));
	kill(child, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(child));
	EVENTUALLY(!poller_of(child));
}

#define POLLED (&ARG(weft_setup_arg, .arg.flags = WEFT_SETUP_POLL))

static void take_threads(long count)
{
	while (count--)
		ACCEPTED(open_device(), WEFT_IOC_SETUP, POLLED);
}

SOLO_TEST(threads_are_limited_for_each_user)
{
	const long limit = file_number("/sys/module/weft/parameters/poll_threads", "");
	pid_t holder;
	int fd;

	ASSERT_EQ(4, limit);
	/* Root's do not count for the user, and those of the user's other process do. */
	take_threads(1);
	drop_privileges(8 * MIB);
	holder = spawn();
	if (!holder) {
		take_threads(limit - 1);
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(holder);
	take_threads(1);
	fd = open_device();
	DETAILS_OF(REFUSED(fd, WEFT_IOC_SETUP, POLLED, WEFT_R_LIMIT), WEFT_LIMIT_POLL_THREADS,
		   limit);
	renew_context();

	kill(holder, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(holder));
	EVENTUALLY(!ioctl(fd, WEFT_IOC_SETUP, POLLED));
}

TEST_HARNESS_MAIN
