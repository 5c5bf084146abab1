/* SPDX-License-Identifier: MIT */
/*
 * A file that appears under its name only when it is whole. However the program
 * ends before dest_commit(), nothing is left and an existing file is untouched.
 * A program has one at most.
 */
#ifndef WEFT_CLI_DEST_H
#define WEFT_CLI_DEST_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct dest {
	const char *path;
	bool is_directory; /* @path is, so the peer chooses the name */
	int dir;
	int fd;
	mode_t mode; /* for a new file */
	const char *no_replace; /* why an existing file has to stay; NULL if it need not */
	char name[NAME_MAX + 1]; /* in @dir; empty until the sender gives one */
	char *label; /* the path, which may hold a name that the peer chose */
};

/* Each returns NULL, or what went wrong. */
const char *dest_open(struct dest *dest, const char *path);
/* Discards what an earlier peer wrote. Only a @trusted peer's name can replace a file. */
const char *dest_begin(struct dest *dest, const char *peer_name, mode_t peer_mode, bool trusted);
const char *dest_write(struct dest *dest, const void *data, size_t len);
/* Success means that the file and its name are durable. */
const char *dest_commit(struct dest *dest);

#endif /* WEFT_CLI_DEST_H */
