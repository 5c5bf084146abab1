// SPDX-License-Identifier: MIT
/* How weft recv stores a file, on file systems with and without O_TMPFILE. */
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "common/cli.h"
#include "transfer/dest.h"
#include "host.h"

#define USER 1001
#define GROUP 2000
#define ACCESS_ACL "system.posix_acl_access"

/* How store() ends if the file is refused before any data, or at the commit */
#define REFUSED_EARLY W_EXITCODE(2, 0)
#define REFUSED_LATE W_EXITCODE(1, 0)

int __real_openat64(int dir, const char *path, int flags, mode_t mode);

static bool have_tmpfile;
static bool trusted = true;
static uid_t receiver; /* zero: the test's own user */
static int directory_sync_errno, syncfs_errno;
/* What another process does while the data moves, and just before the rename */
static void (*meanwhile)(void), (*at_last_moment)(void);

int __wrap_openat64(int dir, const char *path, int flags, mode_t mode)
{
	if (have_tmpfile || (flags & O_TMPFILE) != O_TMPFILE)
		return __real_openat64(dir, path, flags, mode);
	errno = EOPNOTSUPP;
	return -1;
}

static int fail_with(int error)
{
	errno = error;
	return -1;
}

/* These take the place of the C library's. Like NFS, the variant "named" has no flags. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int renameat2(int from_dir, const char *from, int to_dir, const char *to, unsigned int flags)
{
	if (at_last_moment)
		at_last_moment();
	if (!have_tmpfile)
		return fail_with(EINVAL);
	return syscall(SYS_renameat2, from_dir, from, to_dir, to, flags);
}

int fsync(int fd)
{
	struct stat st;

	if (directory_sync_errno && !fstat(fd, &st) && S_ISDIR(st.st_mode))
		return fail_with(directory_sync_errno);
	return syscall(SYS_fsync, fd);
}

/* The real one would wait for all that other programs have written. */
int syncfs(int fd)
{
	return syncfs_errno ? fail_with(syncfs_errno) : 0;
}

/* In a process of its own, store "new" or else end early: by exit() or by a signal. */
enum {
	COMMIT = 0,
	GIVE_UP = -1
};

static int store(const char *path, const char *peer_name, int ending)
{
	struct dest dest;
	int status;

	fflush(NULL);
	if (fork()) {
		wait(&status);
		return status;
	}
	if (receiver && (setgroups(0, NULL) || setgid(receiver) || setuid(receiver)))
		exit(3);
	if (dest_open(&dest, path) || dest_begin(&dest, peer_name, 04777, trusted) ||
	    dest_write(&dest, "new", 3))
		exit(2);
	if (meanwhile)
		meanwhile();
	if (ending > 0)
		raise(ending);
	exit(ending || dest_commit(&dest));
}

/* Each file in the working directory, as "name=content " in order. */
static const char *listing(void)
{
	static char text[1024];
	struct dirent **entries;
	int count = scandir(".", &entries, NULL, alphasort), len = 0;

	text[0] = '\0';
	for (int i = 0; i < count; i++) {
		int fd = open(entries[i]->d_name, O_RDONLY | O_NONBLOCK);
		char content[8] = "";

		if (read(fd, content, sizeof(content) - 1) >= 0)
			len += sprintf(text + len, "%s=%s ", entries[i]->d_name, content);
		close(fd);
	}
	return text;
}

static mode_t mode_of(const char *path)
{
	struct stat st;

	return stat(path, &st) ? 0 : st.st_mode & ALLPERMS;
}

/* clang-format off */
FIXTURE(dir) { char path[32]; };
FIXTURE_VARIANT(dir) { bool have_tmpfile; };
FIXTURE_VARIANT_ADD(dir, tmpfile) { true };
FIXTURE_VARIANT_ADD(dir, named) { false };
/* clang-format on */

FIXTURE_SETUP(dir)
{
	int fd;

	have_tmpfile = variant->have_tmpfile;
	umask(022);
	snprintf(self->path, sizeof(self->path), "/tmp/weft-dest-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->path));
	ASSERT_EQ(0, chdir(self->path));
	fd = creat("old", 0640);
	ASSERT_EQ(3, write(fd, "old", 3));
	close(fd);
}

FIXTURE_TEARDOWN(dir)
{
	DIR *dir = opendir(self->path);
	struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir)))
		unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
	rmdir(self->path);
}

TEST_F(dir, new_file_takes_the_senders_mode_within_the_umask)
{
	EXPECT_EQ(0, store("file", "ignored", COMMIT));
	EXPECT_STREQ("file=new old=old ", listing());
	EXPECT_EQ(0755, mode_of("file"));
}

TEST_F(dir, replaced_file_keeps_its_mode_and_its_symbolic_link)
{
	ASSERT_EQ(0, symlink("old", "link"));
	EXPECT_EQ(0, store("link", "ignored", COMMIT));
	EXPECT_STREQ("link=new old=new ", listing());
	EXPECT_EQ(0640, mode_of("old"));
}

TEST_F(dir, early_end_leaves_all_as_it_was)
{
	static const int signals[] = { SIGINT, SIGTERM };

	EXPECT_EQ(W_EXITCODE(1, 0), store("old", "", GIVE_UP));
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		EXPECT_EQ(signals[i], store("old", "", signals[i]));
	EXPECT_STREQ("old=old ", listing());
}

TEST_F(dir, senders_name_is_made_harmless)
{
	static const char *const names[] = { "../up", "..", "", ".rc", "-f", "a\033b\n" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(0, store(".", names[i], COMMIT));
	EXPECT_STREQ("_=new _.=new _f=new _rc=new a_b_=new old=old up=new ", listing());
}

TEST_F(dir, senders_name_is_escaped_in_a_line_a_table_and_json)
{
	int out = memfd_create("out", 0), status;
	char text[256] = "";
	struct dest dest;

	fflush(NULL);
	if (!fork()) {
		dup2(out, STDOUT_FILENO);
		if (dest_open(&dest, ".") || dest_begin(&dest, "a\"\\\302\233\377", 0600, true))
			exit(2);
		print_line(stdout, "%s", dest.label);
		print_name(stdout, "name ", dest.name);
		print_name(stdout, "no name ", "");
		print_json_string(dest.name);
		exit(0);
	}
	wait(&status);
	EXPECT_EQ(0, status);
	ASSERT_LT(0, pread(out, text, sizeof(text) - 1, 0));
	EXPECT_STREQ("./a\"\\\\xc2\\x9b\\xff\n"
		     "name a\"\\x5c\\xc2\\x9b\\xff"
		     "\"a\\u0022\\u005c\\u00c2\\u009b\\u00ff\"",
		     text);
}

TEST_F(dir, only_a_regular_file_is_replaced)
{
	ASSERT_EQ(0, mkfifo("fifo", 0600));
	ASSERT_EQ(0, symlink("old", "link"));
	EXPECT_EQ(REFUSED_EARLY, store("fifo", "", COMMIT));
	EXPECT_EQ(REFUSED_EARLY, store(".", "link", COMMIT));
	EXPECT_EQ(REFUSED_EARLY, store("missing/", "", COMMIT));
	EXPECT_STREQ("fifo= link=old old=old ", listing());
}

#define NEED_ROOT()                                         \
	do {                                                \
		if (geteuid())                              \
			SKIP(return, "it takes two users"); \
	} while (0)

TEST_F(dir, replaced_file_keeps_its_owner_and_group)
{
	struct stat st;

	NEED_ROOT();
	ASSERT_EQ(0, chown("old", USER, GROUP));
	EXPECT_EQ(0, store(".", "old", COMMIT));
	EXPECT_STREQ("old=new ", listing());
	ASSERT_EQ(0, stat("old", &st));
	EXPECT_EQ(USER, st.st_uid);
	EXPECT_EQ(GROUP, st.st_gid);
	EXPECT_EQ(0640, mode_of("old"));
}

TEST_F(dir, file_whose_owner_or_group_cannot_be_kept_is_refused)
{
	NEED_ROOT();
	receiver = USER;
	ASSERT_EQ(0, chmod(".", 0777) || chmod("old", 0666) || chown("old", 0, USER));
	EXPECT_EQ(REFUSED_EARLY, store("old", "", COMMIT));
	ASSERT_EQ(0, chown("old", USER, GROUP));
	EXPECT_EQ(REFUSED_EARLY, store(".", "old", COMMIT));
	EXPECT_STREQ("old=old ", listing());
	ASSERT_EQ(0, chown("old", USER, USER));
	EXPECT_EQ(0, store(".", "old", COMMIT));
}

TEST_F(dir, another_users_file_in_a_sticky_directory_is_refused)
{
	NEED_ROOT();
	ASSERT_EQ(0, chmod(".", 01777) || chown("old", USER, USER));
	EXPECT_EQ(REFUSED_EARLY, store(".", "old", COMMIT));
	EXPECT_STREQ("old=old ", listing());
}

/* An ACL that lets USER read */
static int set_acl(const char *path, const char *name)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = {
		{ htole32(POSIX_ACL_XATTR_VERSION) },
		{
			{ htole16(ACL_USER_OBJ), htole16(ACL_READ | ACL_WRITE), 0 },
			{ htole16(ACL_USER), htole16(ACL_READ), htole32(USER) },
			{ htole16(ACL_GROUP_OBJ), 0, 0 },
			{ htole16(ACL_MASK), htole16(ACL_READ), 0 },
			{ htole16(ACL_OTHER), 0, 0 },
		},
	};

	return setxattr(path, name, &acl, sizeof(acl), 0);
}

TEST_F(dir, replaced_file_keeps_its_acl_and_attributes)
{
	char before[64] = "", after[64] = "";

	if (set_acl("old", ACCESS_ACL) || setxattr("old", "user.origin", "here", 4, 0))
		SKIP(return, "/tmp has no ACLs or attributes");
	ASSERT_LT(0, getxattr("old", ACCESS_ACL, before, sizeof(before)));
	EXPECT_EQ(0, store("old", "", COMMIT));
	EXPECT_STREQ("old=new ", listing());
	EXPECT_EQ(4, getxattr("old", "user.origin", after, sizeof(after)));
	EXPECT_STREQ("here", after);
	EXPECT_LT(0, getxattr("old", ACCESS_ACL, after, sizeof(after)));
	EXPECT_EQ(0, memcmp(before, after, sizeof(after)));
}

TEST_F(dir, replaced_file_gains_no_acl_from_its_directory)
{
	if (set_acl(".", "system.posix_acl_default"))
		SKIP(return, "/tmp has no ACLs");
	EXPECT_EQ(0, store("old", "", COMMIT));
	EXPECT_EQ(-1, getxattr("old", ACCESS_ACL, NULL, 0));
	EXPECT_EQ(0640, mode_of("old"));
}

TEST_F(dir, file_with_hard_links_or_privileges_is_refused)
{
	ASSERT_EQ(0, chmod("old", 04755));
	EXPECT_EQ(REFUSED_EARLY, store("old", "", COMMIT));
	ASSERT_EQ(0, chmod("old", 02755));
	EXPECT_EQ(REFUSED_EARLY, store(".", "old", COMMIT));
	ASSERT_EQ(0, chmod("old", 0644) || link("old", "twin"));
	EXPECT_EQ(REFUSED_EARLY, store("old", "", COMMIT));
	EXPECT_STREQ("old=old twin=old ", listing());
}

static void make_old_private(void)
{
	chmod("old", 0600);
}

TEST_F(dir, mode_set_during_the_transfer_is_kept)
{
	meanwhile = make_old_private;
	EXPECT_EQ(0, store("old", "", COMMIT));
	EXPECT_EQ(0600, mode_of("old"));
}

static void make_rival(void)
{
	rename("old", "_rc");
}

TEST_F(dir, changed_name_replaces_nothing)
{
	EXPECT_EQ(REFUSED_EARLY, store(".", "../old", COMMIT));
	make_rival();
	EXPECT_EQ(REFUSED_EARLY, store(".", ".rc", COMMIT));
	EXPECT_STREQ("_rc=old ", listing());
}

TEST_F(dir, changed_name_does_not_replace_a_file_that_appears_meanwhile)
{
	meanwhile = make_rival;
	EXPECT_EQ(REFUSED_LATE, store(".", ".rc", COMMIT));
	EXPECT_STREQ("_rc=old ", listing());
}

TEST_F(dir, changed_name_does_not_replace_a_file_that_appears_at_the_last_moment)
{
	at_last_moment = make_rival;
	EXPECT_EQ(REFUSED_LATE, store(".", ".rc", COMMIT));
	EXPECT_STREQ("_rc=old ", listing());
}

TEST_F(dir, another_user_replaces_only_a_file_that_the_receiver_named)
{
	trusted = false;
	EXPECT_EQ(REFUSED_EARLY, store(".", "old", COMMIT));
	EXPECT_EQ(0, store(".", "fresh", COMMIT));
	EXPECT_STREQ("fresh=new old=old ", listing());
	EXPECT_EQ(0, store("old", "fresh", COMMIT));
	EXPECT_STREQ("fresh=new old=new ", listing());
}

TEST_F(dir, next_sender_inherits_nothing_from_one_that_was_dropped)
{
	struct dest dest;

	ASSERT_EQ(NULL, dest_open(&dest, "."));
	ASSERT_EQ(NULL, dest_begin(&dest, ".first", 0666, false));
	ASSERT_EQ(NULL, dest_write(&dest, "stalled", 7));
	ASSERT_EQ(NULL, dest_begin(&dest, "old", 0600, true));
	ASSERT_EQ(NULL, dest_write(&dest, "new", 3));
	EXPECT_EQ(NULL, dest_commit(&dest));
	EXPECT_STREQ("./old", dest.label);
	EXPECT_STREQ("old=new ", listing());
}

TEST_F(dir, name_that_is_not_durable_is_a_failure)
{
	directory_sync_errno = EIO;
	EXPECT_EQ(REFUSED_LATE, store("file", "", COMMIT));
	directory_sync_errno = EINVAL;
	EXPECT_EQ(0, store("file", "", COMMIT));
	syncfs_errno = EIO;
	EXPECT_EQ(REFUSED_LATE, store("file", "", COMMIT));
}

TEST_F(dir, unreadable_directory_is_synced_with_its_file_system)
{
	receiver = geteuid() ? 0 : USER;
	ASSERT_EQ(0, chmod(".", 0333));
	EXPECT_EQ(0, store("file", "", COMMIT));
	syncfs_errno = EIO;
	EXPECT_EQ(REFUSED_LATE, store("file", "", COMMIT));
	ASSERT_EQ(0, chmod(".", 0700));
}

TEST_HARNESS_MAIN
