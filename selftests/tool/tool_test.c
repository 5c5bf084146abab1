// SPDX-License-Identifier: GPL-2.0
/* The weft tool and the examples, as a user runs them. Node 1 sends to node 0. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/fixture.h"

#define SCRATCH "/tmp/weft-tool-test"
#define SEND "weft send --timeout 600 file node0:" SERVICE
#define RECV "weft recv " SERVICE " file"
/* After a command: give all that it prints, and insist on this exit status */
#define EXITS(status) " 2>&1; test $? = " #status

/* More than the tool has in flight, so that a part has surely arrived */
#define MIDWAY (3 * MIB)

static void enter_scratch(const char *options)
{
	MUST(!mkdir(SCRATCH, 0755) || errno == EEXIST);
	MUST(!mount("scratch", SCRATCH, "tmpfs", 0, options));
	undo_later("umount -l " SCRATCH);
	MUST(!chdir(SCRATCH));
}

/* Gives the file, still open. */
static int write_file(size_t len)
{
	int fd = open("file", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	uint8_t *data = map_memory(len + 1);

	fill(data, len, len);
	MUST(fd >= 0 && write(fd, data, len) == len);
	return fd;
}

static void check_file(size_t len)
{
	int fd = open("file", O_RDONLY | O_CLOEXEC);
	uint8_t *data = map_memory(len + 1);

	MUST(fd >= 0);
	ASSERT_EQ(len, read(fd, data, len + 1));
	ASSERT_TRUE(has_pattern(data, len, len));
	close(fd);
}

static void move_file(size_t len)
{
	char checksum[sizeof("xxh128 ") + 32], size[32];
	const char *output;

	if (pair_rank())
		close(write_file(len));
	output = shell("%s 2>&1", pair_rank() ? SEND : RECV);
	check_file(len);

	/* Off a terminal there is no progress bar. */
	ASSERT_EQ(NULL, strchr(output, '\r'));
	snprintf(size, sizeof(size), " %zu bytes", len);
	CONTAINS(output, size);
	CONTAINS(output, "xxh128 ");
	snprintf(checksum, sizeof(checksum), "%s", strstr(output, "xxh128 "));
	pair_send(checksum, sizeof(checksum));
	pair_recv(checksum, sizeof(checksum));
	CONTAINS(output, checksum);
}

NODE_TEST(files_of_any_size_arrive_whole)
{
	const size_t sizes[] = { 0, 1, 12345, 256 * KIB, scaled(9 * MIB, 2 * MIB) + 7 };

	enter_scratch("");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		move_file(sizes[i]);
	ASSERT_STREQ("file\n", shell("ls -A"));
}

NODE_TEST(ordinary_user_moves_more_than_the_default_memlock_limit)
{
	enter_scratch("");
	drop_privileges(8 * MIB);
	move_file(scaled(9 * MIB, MIB) + 1);
}

NODE_TEST(ordinary_user_moves_a_file_at_64_kib_of_memlock)
{
	enter_scratch("");
	drop_privileges(64 * KIB);
	move_file(scaled(MIB, 200 * KIB) + 1);
}

/* Start @command with a terminal for its output, and give the other end. */
static int start_on_terminal(const char *command, pid_t *pid)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	MUST(terminal >= 0 && !unlockpt(terminal));
	/* Held open, so that the terminal does not hang up before or after the command */
	MUST(open(ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC) >= 0);
	*pid = shell_start("exec %s >%s 2>&1", command, ptsname(terminal));
	return terminal;
}

static void read_until(int terminal, const char *wanted)
{
	struct pollfd ready = { .fd = terminal, .events = POLLIN };
	char text[4096] = "";

	for (size_t len = 0; !strstr(text, wanted); len++)
		if (len == sizeof(text) - 1 || poll(&ready, 1, patience_ms()) != 1 ||
		    read(terminal, text + len, 1) != 1)
			FAIL("no \"%s\" in: %s", wanted, text);
}

NODE_TEST(sender_waits_for_the_receiver_and_a_terminal_shows_progress)
{
	const size_t len = 300 * KIB;
	int terminal;
	pid_t tool;

	enter_scratch("");
	if (pair_rank()) {
		close(write_file(len));
		terminal = start_on_terminal(SEND, &tool);
		read_until(terminal, "waiting for node0:" SERVICE);
		pair_barrier();
	} else {
		pair_barrier();
		terminal = start_on_terminal(RECV, &tool);
	}
	read_until(terminal, "\r\033[K[");
	read_until(terminal, "%");
	read_until(terminal, " bytes");
	ASSERT_EQ(0, child_status(tool));
	check_file(len);
}

NODE_TEST(sender_gives_up_when_no_receiver_appears)
{
	CONTAINS(shell("weft send --timeout 0.3 /dev/null %s" EXITS(1), peer_service("absent")),
		 peer_service("absent"));
}

/* Reading a pipe that never ends, the sender cannot finish first. */
static void kill_sender_midway(void)
{
	pid_t sender;
	int pipe;

	MUST(!mkfifo("file", 0600));
	sender = shell_start("exec " SEND);
	pipe = write_file(MIDWAY);
	pair_barrier();
	pair_barrier();
	kill(sender, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, child_status(sender));
	close(pipe);
}

/* The directory shows @listing all the way through. */
static void lose_sender_midway(const char *listing)
{
	pid_t receiver = shell_start("exec " RECV " 2>/dev/null");

	pair_barrier();
	ASSERT_STREQ(listing, shell("ls"));
	pair_barrier();
	ASSERT_EQ(1, child_status(receiver));
	ASSERT_STREQ(listing, shell("ls -A"));
}

NODE_TEST(killed_sender_leaves_no_destination)
{
	enter_scratch("");
	if (pair_rank())
		kill_sender_midway();
	else
		lose_sender_midway("");
}

NODE_TEST(killed_sender_leaves_an_existing_destination_as_it_was)
{
	enter_scratch("");
	if (pair_rank()) {
		kill_sender_midway();
		return;
	}
	close(write_file(1000));
	lose_sender_midway("file\n");
	check_file(1000);
}

NODE_TEST(full_destination_is_reported_on_both_sides)
{
	enter_scratch(pair_rank() ? "" : "size=300k");
	if (pair_rank())
		close(write_file(MIDWAY));
	CONTAINS(shell("%s" EXITS(1), pair_rank() ? SEND : RECV), strerror(ENOSPC));
	ASSERT_STREQ(pair_rank() ? "file\n" : "", shell("ls -A"));
}

/* In a SOLO_TEST(), one node runs both ends. */
#define TO_SELF " localhost:" SERVICE " "
#define SEND_SOON "weft send --timeout 600 "
#define RECV_IN "weft recv " SERVICE " in"
#define AS(uid) "setpriv --reuid " #uid " --regid " #uid " --clear-groups "
#define ANYONE "env WEFT_ACCESS=anyone "

/* With a directory "in" to receive into, where "file" is old. */
static void prepare_both_ends(void)
{
	enter_scratch("");
	shell("mkdir -m 777 in && echo old >in/file && echo new >file");
}

/* Returns once the receiver listens, with a connection to it that has said nothing. */
static weft_handle connect_to_self(void)
{
	weft_handle endpoint;

	EVENTUALLY(!weft_connect(ctx, "localhost:" SERVICE, &endpoint));
	return endpoint;
}

static int64_t scratch_used(void)
{
	struct statvfs fs;

	MUST(!statvfs(".", &fs));
	return (fs.f_blocks - fs.f_bfree) * fs.f_frsize;
}

/* Both ends fail with @cause, and the old file stays. */
static void check_both_failed(pid_t receiver, pid_t sender, const char *cause)
{
	ASSERT_EQ(1, child_status(sender));
	ASSERT_EQ(1, child_status(receiver));
	CONTAINS(shell("cat sender.log"), cause);
	CONTAINS(shell("cat receiver.log"), cause);
	ASSERT_STREQ("old\n", shell("cat in/*"));
}

static void change_source_midway(const char *source, const char *change)
{
	pid_t receiver, sender;
	int64_t used;

	shell("rm -f file *.log && truncate -s 64M file");
	used = scratch_used();
	receiver = shell_start("exec " RECV_IN "/file 2>receiver.log");
	sender = shell_start("exec " SEND_SOON "%s" TO_SELF "2>sender.log", source);
	/* With no sleep, in which the whole file could go */
	while (scratch_used() == used)
		ASSERT_FALSE(has_exited(sender));
	MUST(!kill(sender, SIGSTOP));
	await_stop(sender);
	shell("%s", change);
	MUST(!kill(sender, SIGCONT));
	check_both_failed(receiver, sender, "changed while it was being sent");
}

SOLO_TEST(source_that_changes_fails_both_ends)
{
	prepare_both_ends();
	change_source_midway("file", "truncate -s 0 file");
	change_source_midway("file", "echo more >>file");
	change_source_midway("- <file", "echo other 1<>file");
}

SOLO_TEST(files_whose_size_says_nothing_arrive)
{
	static const char *const paths[] = { "/proc/version", "/sys/devices/system/cpu/online" };

	prepare_both_ends();
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		shell(RECV_IN "/file & " SEND_SOON "%s" TO_SELF
			      "&& wait $! && cat %s | cmp - in/file",
		      paths[i], paths[i]);
}

SOLO_TEST(replaced_file_keeps_its_owner_group_and_mode)
{
	prepare_both_ends();
	shell("chown 1001:2000 in/file && chmod 640 in/file");
	shell(RECV_IN " & " SEND_SOON "file" TO_SELF "&& wait $!");
	ASSERT_STREQ("1001:2000 640\nnew\n", shell("stat -c '%%u:%%g %%a' in/file; cat in/file"));
}

SOLO_TEST(changed_name_replaces_nothing)
{
	pid_t receiver, sender;

	prepare_both_ends();
	shell("mv in/file in/_profile && mv file .profile");
	receiver = shell_start("exec " RECV_IN " 2>receiver.log");
	sender = shell_start("exec " SEND_SOON ".profile" TO_SELF "2>sender.log");
	check_both_failed(receiver, sender, "another name");
}

SOLO_TEST(another_user_replaces_a_file_only_if_the_receiver_asks)
{
	const char *send = "exec " AS(1001) ANYONE SEND_SOON "file" TO_SELF "2>sender.log";
	pid_t receiver;

	prepare_both_ends();
	receiver = shell_start("exec " ANYONE RECV_IN " 2>receiver.log");
	check_both_failed(receiver, shell_start("%s", send), "--let-others-replace");
	receiver = shell_start("exec " ANYONE RECV_IN " --let-others-replace");
	shell("%s", send);
	ASSERT_EQ(0, child_status(receiver));
	ASSERT_STREQ("new\n", shell("cat in/file"));
}

SOLO_TEST(sender_waits_past_another_users_receiver_for_its_own)
{
	pid_t other, sender;

	prepare_both_ends();
	other = shell_start("exec " AS(1002) RECV_IN "/wrong");
	EVENTUALLY(strstr(shell(AS(1001) "weft send --timeout 0.5 file" TO_SELF EXITS(1)),
			  "of user 1002"));
	sender = shell_start("exec " AS(1001) SEND_SOON "file" TO_SELF);
	sleep_ms(1000);
	ASSERT_FALSE(has_exited(sender));
	shell(AS(1001) RECV_IN "/right");
	ASSERT_EQ(0, child_status(sender));
	ASSERT_STREQ("file\nright\n", shell("ls in"));
	ASSERT_FALSE(has_exited(other));
}

/* The senders read pipes, so any that lost input while it waited would show. */
NODE_TEST(senders_that_come_together_each_get_a_turn)
{
	pid_t tools[4];

	enter_scratch("");
	if (pair_rank()) {
		pair_barrier();
		for (int i = 0; i < 4; i++)
			tools[i] = shell_start("echo %d | " SEND_SOON "- node0:" SERVICE, i);
		sleep_ms(1000);
		pair_barrier();
		for (int i = 0; i < 4; i++)
			ASSERT_EQ(0, child_status(tools[i]));
		return;
	}
	tools[0] = shell_start("exec weft recv " SERVICE " first");
	connect_to_self();
	MUST(!kill(tools[0], SIGSTOP));
	pair_barrier();
	pair_barrier();
	MUST(!kill(tools[0], SIGCONT));
	ASSERT_EQ(0, child_status(tools[0]));
	for (int i = 1; i < 4; i++)
		shell("weft recv " SERVICE " next%d", i);
	ASSERT_STREQ("0\n1\n2\n3\n", shell("cat first next* | sort"));
}

SOLO_TEST(clients_that_are_silent_gone_or_foreign_take_no_turn)
{
	pid_t receiver;

	prepare_both_ends();
	receiver = shell_start("exec " RECV_IN);
	/* More than the receiver keeps */
	for (int i = 0; i < 100; i++)
		connect_to_self();
	OK(weft_close(ctx, connect_to_self()));
	OK(weft_send(ctx, connect_to_self(), weft_ptr("hello", 5)));
	CONTAINS(shell("weft bench" TO_SELF EXITS(1)), "send goes with recv");
	MUST(!kill(receiver, SIGSTOP));
	await_stop(receiver);
	CONTAINS(shell("weft send --timeout 1 /dev/null" TO_SELF EXITS(1)), "does not answer");
	MUST(!kill(receiver, SIGCONT));
	shell(SEND_SOON "file" TO_SELF);
	ASSERT_EQ(0, child_status(receiver));
	ASSERT_STREQ("new\n", shell("cat in/*"));
}

/* Start a sender that reads "pipe", and give the other end. */
static int start_pipe_sender(pid_t *sender)
{
	int pipe;

	MUST(!mkfifo("pipe", 0600));
	*sender = shell_start("exec " SEND_SOON "pipe" TO_SELF "2>sender.log");
	pipe = open("pipe", O_WRONLY | O_CLOEXEC);
	MUST(pipe >= 0);
	return pipe;
}

SOLO_TEST(sender_with_no_input_yet_lets_others_pass)
{
	pid_t receiver, sender;
	int pipe;

	prepare_both_ends();
	receiver = shell_start("exec " RECV_IN " --stall-timeout 600");
	connect_to_self();
	pipe = start_pipe_sender(&sender);
	sleep_ms(1000);
	shell(SEND_SOON "file" TO_SELF);
	ASSERT_EQ(0, child_status(receiver));
	MUST(write(pipe, "late\n", 5) == 5 && !close(pipe));
	shell(RECV_IN);
	ASSERT_EQ(0, child_status(sender));
	ASSERT_STREQ("new\nlate\n", shell("cat in/file in/pipe"));
}

/* Once this returns, the sender has had its turn for longer than its receiver's stall timeout. */
static int stall_sender(pid_t *receiver, pid_t *sender)
{
	int pipe = start_pipe_sender(sender);

	*receiver = shell_start("exec " RECV_IN " --stall-timeout 0.2");
	MUST(write(pipe, map_memory(MIDWAY), MIDWAY) == MIDWAY);
	connect_to_self();
	return pipe;
}

SOLO_TEST(stalled_sender_gives_way_to_another)
{
	pid_t receiver, sender;
	int pipe;

	prepare_both_ends();
	pipe = stall_sender(&receiver, &sender);
	shell(SEND_SOON "file" TO_SELF);
	ASSERT_EQ(0, child_status(receiver));
	close(pipe);
	ASSERT_EQ(1, child_status(sender));
	CONTAINS(shell("cat sender.log"), "the turn went to another client");
	ASSERT_STREQ("file\nnew\n", shell("ls -A in; cat in/file"));
}

SOLO_TEST(stalled_sender_keeps_its_turn_if_nobody_claims_it)
{
	pid_t receiver, sender;

	prepare_both_ends();
	close(stall_sender(&receiver, &sender));
	ASSERT_EQ(0, child_status(sender));
	ASSERT_EQ(0, child_status(receiver));
	ASSERT_EQ(MIDWAY, text_number(shell("stat -c %%s in/pipe"), ""));
}

NODE_TEST(help_succeeds_and_mistakes_have_their_exit_codes)
{
	CONTAINS(shell("weft --help"), "recv");
	CONTAINS(shell("weft send --help"), "HOST:SERVICE");
	CONTAINS(shell("weft frobnicate" EXITS(2)), "frobnicate");
	CONTAINS(shell("weft send file" EXITS(2)), "HOST:SERVICE");
	CONTAINS(shell("weft send /no/such/file node0:" SERVICE EXITS(1)), strerror(ENOENT));
}

NODE_TEST(info_names_the_device)
{
	const char *output = shell("weft info");

	CONTAINS(output, rdma_device());
	CONTAINS(output, "ready");
	shell("weft info --json | python3 -IS -c 'import json, sys; info = json.load(sys.stdin); "
	      "assert info[\"usable\"] and info[\"devices\"][0][\"name\"] == \"%s\"'",
	      rdma_device());
}

NODE_TEST(bench_gives_a_figure_for_everything)
{
	static const char *const names[] = {
		"write_bw", "read_bw",	  "read_lat",	 "msg_lat",
		"msg_rate", "atomic_lat", "atomic_rate", "connect",
	};
	const char *output;

	if (!pair_rank()) {
		shell("weft bench --listen " SERVICE);
		return;
	}
	output = shell("weft bench --iters 20 --size 16K node0:" SERVICE);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CONTAINS(output, names[i]);
		ASSERT_TRUE(strtod(strstr(output, names[i]) + strlen(names[i]), NULL) > 0);
	}
}

NODE_TEST(example_client_writes_into_the_example_server)
{
	/* The client does not wait for the server to listen. */
	if (pair_rank())
		EVENTUALLY(!shell_status("\"$WEFT_BUILD\"/examples/write_client node0:" SERVICE
					 " 'over the wire' 2>/dev/null"));
	else
		ASSERT_STREQ("over the wire\n",
			     shell("\"$WEFT_BUILD\"/examples/write_server " SERVICE));
}

NODE_TEST(pkg_config_finds_the_library)
{
	CONTAINS(shell("pkg-config --libs weft"), "-lweft");
}

TEST_HARNESS_MAIN
