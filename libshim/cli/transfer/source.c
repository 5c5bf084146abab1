// SPDX-License-Identifier: MIT
/*
 * A new size or modification time shows most changes to a file. It does not show a write
 * in the same clock tick as the one before, a write() that had already begun, or a store
 * to a page that a shared mapping already has writable. Reading the file a second time
 * shows all of these, but is slow. So a large file is spared that if it has been at rest
 * for long, or if no process can have had it open for writing.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "common/cli.h"
#include "transfer/source.h"

/* Up to here, a second read takes less time than closing an inotify descriptor. */
#define SMALL_FILE (8 * MIB)
/* Writeback makes a mapped page read-only within 35 s, and the next store sets the times. */
#define AT_REST_SECONDS 60
#define REREAD_SIZE (256 * KIB)
/* A slow sender sends this often, to show that it has not stalled. */
#define TICK_NS (100 * NSEC_PER_MSEC)

static const char *const changed = "it changed while it was being sent";

/* Bypass NFS's attribute cache. */
static int stat_afresh(int fd, struct statx *st)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, st);
}

const char *source_open(struct source *source, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat st;

	*source = (struct source){ .label = is_stdin ? "stdin" : path, .watch = -1 };
	source->fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (source->fd < 0 || fstat(source->fd, &st))
		return strerror(errno);
	if (S_ISDIR(st.st_mode))
		return "Is a directory (send an archive of it)";
	posix_fadvise(source->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	return NULL;
}

/* These have no writeback, so stores through a mapping may never set the times. */
static bool is_in_memory(uint32_t fs_type)
{
	return fs_type == TMPFS_MAGIC || fs_type == RAMFS_MAGIC || fs_type == HUGETLBFS_MAGIC;
}

/* Elsewhere a writer can be on another node, or hold a file that lies underneath. */
static bool knows_all_writers(uint32_t fs_type)
{
	return fs_type == TMPFS_MAGIC || fs_type == EXT4_SUPER_MAGIC ||
	       fs_type == XFS_SUPER_MAGIC || fs_type == BTRFS_SUPER_MAGIC;
}

/* Generated files, as in /proc and /sys, have no meaningful size or times. */
static bool is_generated(const struct statx *st, const struct statfs *fs)
{
	return !st->stx_blocks && !fs->f_blocks && !is_in_memory(fs->f_type);
}

/* The file's owner gets a read lease only while nobody has it open or mapped for writing. */
static bool has_no_writer(int fd)
{
	/* A writer that comes before the unlock sends this signal. */
	signal(SIGIO, SIG_IGN);
	if (fcntl(fd, F_SETLEASE, F_RDLCK))
		return false;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return true;
}

static int watch_writers(int fd)
{
	int watch = inotify_init1(IN_CLOEXEC);
	char path[32];

	if (watch < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (inotify_add_watch(watch, path, IN_MODIFY | IN_CLOSE_WRITE) >= 0 && has_no_writer(fd))
		return watch;
	close(watch);
	return -1;
}

/* A writer either still has the file, or has closed it and left an event. */
static bool had_no_writer(const struct source *source)
{
	struct pollfd events = { .fd = source->watch, .events = POLLIN };

	return source->watch >= 0 && has_no_writer(source->fd) && !poll(&events, 1, 0);
}

static void avoid_second_read(struct source *source, uint32_t fs_type)
{
	const struct statx *st = &source->before;

	source->times_suffice = !is_in_memory(fs_type) &&
				time(NULL) - st->stx_ctime.tv_sec > AT_REST_SECONDS;
	/* A lease does not see the writers of a memfd, which has no links. */
	if (!source->times_suffice && knows_all_writers(fs_type) && st->stx_nlink)
		source->watch = watch_writers(source->fd);
}

const char *source_begin(struct source *source)
{
	struct statx *st = &source->before;
	struct statfs fs;

	if (stat_afresh(source->fd, st))
		return strerror(errno);
	source->mode = S_ISREG(st->stx_mode) ? st->stx_mode & ACCESSPERMS : DEFFILEMODE;
	if (!S_ISREG(st->stx_mode))
		return NULL;
	if (fstatfs(source->fd, &fs))
		return strerror(errno);
	source->start = lseek(source->fd, 0, SEEK_CUR);
	source->checked = source->start >= 0 && !is_generated(st, &fs);
	if (source->checked && st->stx_size > (uint64_t)source->start)
		source->size = st->stx_size - source->start;
	if (source->size > SMALL_FILE)
		avoid_second_read(source, fs.f_type);
	return NULL;
}

const char *source_read(struct source *source, uint8_t *data, size_t size, size_t *len)
{
	uint64_t start = now_ns();

	*len = 0;
	do {
		ssize_t got = read(source->fd, data + *len, size - *len);

		if (got < 0)
			return strerror(errno);
		source->ended = !got;
		*len += got;
	} while (!source->ended && *len < size && now_ns() - start < TICK_NS);
	source->done += *len;
	/* A file that keeps growing might never end. */
	return source->checked && source->done > source->size ? changed : NULL;
}

static bool same_time(struct statx_timestamp a, struct statx_timestamp b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static const char *hash_again(const struct source *source, XXH3_state_t *hash,
			      void (*tick)(void *arg), void *arg)
{
	static uint8_t data[REREAD_SIZE];
	uint64_t done = 0, ticked = now_ns();

	XXH3_128bits_reset(hash);
	while (done < source->size) {
		ssize_t got = pread(source->fd, data, sizeof(data), source->start + done);

		if (got <= 0)
			return got ? strerror(errno) : changed;
		XXH3_128bits_update(hash, data, got);
		done += got;
		if (now_ns() - ticked >= TICK_NS) {
			tick(arg);
			ticked = now_ns();
		}
	}
	return NULL;
}

static const char *compare_contents(const struct source *source, XXH128_hash_t checksum,
				    void (*tick)(void *arg), void *arg)
{
	XXH3_state_t *hash = XXH3_createState();
	const char *problem;

	if (!hash)
		return strerror(ENOMEM);
	problem = hash_again(source, hash, tick, arg);
	if (!problem && !XXH128_isEqual(checksum, XXH3_128bits_digest(hash)))
		problem = changed;
	XXH3_freeState(hash);
	return problem;
}

const char *source_verify(struct source *source, XXH128_hash_t checksum, void (*tick)(void *arg),
			  void *arg)
{
	const struct statx *before = &source->before;
	struct statx after;

	if (!source->checked)
		return NULL;
	if (stat_afresh(source->fd, &after))
		return strerror(errno);
	if (source->done != source->size || after.stx_size != before->stx_size ||
	    !same_time(after.stx_mtime, before->stx_mtime))
		return changed;
	/* A new ctime alone may be a rename or a chmod, or a writer that set the mtime back. */
	if (same_time(after.stx_ctime, before->stx_ctime) &&
	    (source->times_suffice || had_no_writer(source)))
		return NULL;
	return compare_contents(source, checksum, tick, arg);
}
