// SPDX-License-Identifier: MIT
/*
 * The data goes into a file with no name or, where the file system cannot do
 * that, one with a temporary name. A rename puts it in place. If that replaces
 * a file, the new one first takes on its owner, group, mode and attributes.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/xattr.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/cli.h"
#include "transfer/dest.h"

/* Set before anything has the name, and random, so it is always safe to unlink. */
static char temp_name[32];
static int temp_dir;

/* "@what: the cause in errno". It lasts until the next call. */
static const char *failure(const char *what)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s: %s", what, strerror(errno));
	return text;
}

static void remove_temp(void)
{
	unlinkat(temp_dir, temp_name, 0);
}

/* Not SA_RESETHAND: a second signal could then kill us before this runs. */
static void remove_temp_and_die(int sig)
{
	remove_temp();
	signal(sig, SIG_DFL);
	raise(sig);
}

static int choose_temp(int dir)
{
	struct sigaction action = { .sa_handler = remove_temp_and_die };
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return -1;
	snprintf(temp_name, sizeof(temp_name), ".weft-%016" PRIx64, number);
	temp_dir = dir;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGQUIT, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup */
		sigaction(SIGHUP, &action, NULL);
	/* These become errors, which end the program through exit(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return atexit(remove_temp);
}

/* Create an empty temporary file, in place of any earlier one. */
static const char *create_temp(struct dest *dest)
{
	if (dest->fd >= 0) {
		close(dest->fd);
		remove_temp();
		dest->fd = -1;
	}
	/* Without privilege, only /proc can give a name to a file that has none. */
	if (!access("/proc/self/fd", X_OK))
		dest->fd = openat(dest->dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (dest->fd < 0)
		dest->fd = openat(dest->dir, temp_name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
				  0600);
	return dest->fd < 0 ? strerror(errno) : NULL;
}

static int name_temp(const struct dest *dest)
{
	char path[32];

	if (!faccessat(dest->dir, temp_name, F_OK, 0))
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", dest->fd);
	return linkat(AT_FDCWD, path, dest->dir, temp_name, AT_SYMLINK_FOLLOW);
}

/* Setting an attribute, such as a security label, can take a right that having it does not. */
static int copy_xattr(int from, int to, const char *name)
{
	static char value[XATTR_SIZE_MAX], present[XATTR_SIZE_MAX];
	ssize_t len = fgetxattr(from, name, value, sizeof(value));

	if (len < 0)
		return -1;
	if (fgetxattr(to, name, present, sizeof(present)) == len && !memcmp(value, present, len))
		return 0;
	return fsetxattr(to, name, value, len, 0);
}

static const char *copy_xattrs(int from, int to)
{
	static char names[XATTR_LIST_MAX];
	ssize_t len = flistxattr(from, names, sizeof(names));

	if (len < 0)
		return errno == ENOTSUP ? NULL : failure("its attributes cannot be listed");
	/* The directory's default ACL may admit users that the old file did not. */
	if (fgetxattr(to, XATTR_NAME_POSIX_ACL_ACCESS, NULL, 0) > 0 &&
	    fremovexattr(to, XATTR_NAME_POSIX_ACL_ACCESS))
		return failure("its ACL cannot be kept");
	for (const char *name = names; name < names + len; name += strlen(name) + 1) {
		if (!strcmp(name, XATTR_NAME_CAPS))
			return "it has capabilities, which new contents must not inherit";
		/* These two are digests of the old file. */
		if (!strcmp(name, XATTR_NAME_IMA) || !strcmp(name, XATTR_NAME_EVM))
			continue;
		if (copy_xattr(from, to, name))
			return failure("its ACL or extended attributes cannot be kept");
	}
	return NULL;
}

/* In this order, the new file never admits anyone whom the old one did not. */
static const char *copy_metadata(int from, int to)
{
	struct stat old, new;
	const char *problem;

	if (fstat(from, &old) || fstat(to, &new))
		return strerror(errno);
	if (old.st_mode & (S_ISUID | S_ISGID))
		return "it is set-user-ID or set-group-ID, which new contents must not inherit";
	if ((old.st_uid != new.st_uid || old.st_gid != new.st_gid) &&
	    fchown(to, old.st_uid, old.st_gid))
		return failure("its owner and group cannot be kept");
	problem = copy_xattrs(from, to);
	if (problem)
		return problem;
	/* On NFS a chmod rewrites the ACL, even if the mode stays the same. */
	if (fstat(to, &new) || (old.st_mode != new.st_mode &&fchmod(to, old.st_mode & ALLPERMS)) ||
	    fstat(to, &new))
		return failure("its mode cannot be kept");
	/* Some file systems ignore these changes, and report success. */
	if (old.st_uid != new.st_uid || old.st_gid != new.st_gid || old.st_mode != new.st_mode)
		return "its owner, group and mode cannot be kept";
	return NULL;
}

/* In a directory like /tmp, anybody can make a file in order to own what replaces it. */
static bool may_be_squatted(int dir, uid_t owner)
{
	struct stat st;

	if (owner == geteuid())
		return false;
	return fstat(dir, &st) || (st.st_mode & S_ISVTX && owner != st.st_uid);
}

/* A rename would replace most of these without a word, and refuse the rest too late. */
static const char *check_replaceable(const struct dest *dest, const struct statx *old)
{
	if (!S_ISREG(old->stx_mode))
		return "it exists and is not a regular file";
	if (dest->no_replace)
		return dest->no_replace;
	if (faccessat(dest->dir, dest->name, W_OK, 0))
		return strerror(errno);
	if (old->stx_nlink > 1)
		return "it has other hard links, which would keep the old contents";
	if (old->stx_attributes & (STATX_ATTR_APPEND | STATX_ATTR_MOUNT_ROOT))
		return "it is append-only, or a mount point";
	if (may_be_squatted(dest->dir, old->stx_uid))
		return "it is another user's file in a sticky directory";
	return NULL;
}

/* If a file has the name, make the temporary one fit to replace it. */
static const char *inherit(const struct dest *dest, bool *exists)
{
	const int flags = O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
	const char *problem;
	struct statx st;
	int old;

	*exists = !statx(dest->dir, dest->name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &st);
	if (!*exists)
		return errno == ENOENT ? NULL : strerror(errno);
	problem = check_replaceable(dest, &st);
	if (problem)
		return problem;
	old = openat(dest->dir, dest->name, O_RDONLY | flags, 0);
	if (old < 0 && errno == EACCES)
		old = openat(dest->dir, dest->name, O_WRONLY | flags, 0);
	if (old < 0)
		return strerror(errno);
	problem = copy_metadata(old, dest->fd);
	close(old);
	return problem;
}

/* Fail now if the commit would fail. The data then goes into a fresh, private file. */
static const char *dry_run(struct dest *dest)
{
	bool exists = false;
	const char *problem = create_temp(dest) ?: inherit(dest, &exists);

	return problem || !exists ? problem : create_temp(dest);
}

/* Open the directory, and keep the name unless @path is the directory itself. */
static int locate(struct dest *dest, const char *path)
{
	char full[PATH_MAX];
	const char *name;

	dest->dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dest->dir >= 0 || (errno != ENOENT && errno != ENOTDIR))
		return dest->dir;
	if (!*path || path[strlen(path) - 1] == '/')
		return -1;
	/* Write through a symbolic link, not over it. */
	if (!realpath(path, full))
		snprintf(full, sizeof(full), "%s", path);
	name = basename(full);
	if (strlen(name) >= sizeof(dest->name)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(dest->name, name, strlen(name) + 1);
	dest->dir = open(dirname(full), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return dest->dir;
}

const char *dest_open(struct dest *dest, const char *path)
{
	*dest = (struct dest){ .path = path, .fd = -1, .label = strdup(path) };
	if (!dest->label || locate(dest, path) < 0 || choose_temp(dest->dir))
		return strerror(errno);
	dest->is_directory = !dest->name[0];
	return dest->is_directory ? create_temp(dest) : dry_run(dest);
}

/* A peer's name stays in the directory, is not hidden, and cannot pass for an option. */
static void sanitize(char name[NAME_MAX + 1], const char *peer_name)
{
	const char *slash = strrchr(peer_name, '/');

	if (slash)
		peer_name = slash + 1;
	snprintf(name, NAME_MAX + 1, "%s", *peer_name ? peer_name : "_");
	if (*name == '.' || *name == '-')
		*name = '_';
	for (; *name; name++)
		if (iscntrl((unsigned char)*name))
			*name = '_';
}

static void take_name(struct dest *dest, const char *peer_name, bool trusted)
{
	const char *slash = dest->path[strlen(dest->path) - 1] == '/' ? "" : "/";

	sanitize(dest->name, peer_name);
	free(dest->label);
	if (asprintf(&dest->label, "%s%s%s", dest->path, slash, dest->name) < 0)
		die("out of memory");
	if (strcmp(dest->name, peer_name) != 0)
		dest->no_replace = "it exists, and the sender's file has another name";
	else if (!trusted)
		dest->no_replace = "it exists, and the sender is another user "
				   "(weft recv --let-others-replace allows that)";
	else
		dest->no_replace = NULL;
}

const char *dest_begin(struct dest *dest, const char *peer_name, mode_t peer_mode, bool trusted)
{
	mode_t mask = umask(0);

	umask(mask);
	dest->mode = peer_mode & ACCESSPERMS & ~mask;
	if (dest->is_directory)
		take_name(dest, peer_name, trusted);
	return dry_run(dest);
}

const char *dest_write(struct dest *dest, const void *data, size_t len)
{
	while (len) {
		ssize_t done = write(dest->fd, data, len);

		if (done < 0)
			return strerror(errno);
		data += done;
		len -= done;
	}
	return NULL;
}

/* Fails with EEXIST if a file has taken the name since it was last looked at. */
static int rename_new(const struct dest *dest)
{
	if (!renameat2(dest->dir, temp_name, dest->dir, dest->name, RENAME_NOREPLACE))
		return 0;
	if (errno != EINVAL && errno != ENOSYS)
		return -1;
	/* NFS does not have that flag, but a link never replaces either. */
	if (!linkat(dest->dir, temp_name, dest->dir, dest->name, 0)) {
		remove_temp();
		return 0;
	}
	if (errno == EEXIST || dest->no_replace)
		return -1;
	return renameat(dest->dir, temp_name, dest->dir, dest->name);
}

static int rename_temp(const struct dest *dest, bool replace)
{
	return replace ? renameat(dest->dir, temp_name, dest->dir, dest->name) : rename_new(dest);
}

/* Where the directory cannot be read, or not be synced by itself, its file system is synced. */
static const char *rename_durably(const struct dest *dest, bool replace)
{
	int dir = openat(dest->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	int fd = dir < 0 ? dup(dest->fd) : dir;
	const char *problem = NULL;

	if (fd < 0)
		return strerror(errno);
	if (close(dest->fd) || rename_temp(dest, replace))
		problem = strerror(errno);
	else if (dir < 0 ? syncfs(fd) : fsync(fd) && (errno != EINVAL || syncfs(fd)))
		problem = failure("it is in place, but may not survive a crash");
	close(fd);
	return problem;
}

const char *dest_commit(struct dest *dest)
{
	const char *problem;
	bool exists;

	/* This can take long, so it comes before the last look at the old file. */
	if (fdatasync(dest->fd))
		return strerror(errno);
	problem = inherit(dest, &exists);
	if (problem)
		return problem;
	/* Where this fails, the file system has no modes. */
	if (!exists)
		fchmod(dest->fd, dest->mode);
	if (name_temp(dest) || fsync(dest->fd))
		return strerror(errno);
	return rename_durably(dest, exists);
}
