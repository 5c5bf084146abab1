/* SPDX-License-Identifier: MIT */
/* What weft send reads: a stream, or a file that must stay the same until it has been read. */
#ifndef WEFT_CLI_SOURCE_H
#define WEFT_CLI_SOURCE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <xxhash.h>

struct source {
	const char *label;
	int fd;
	mode_t mode; /* for the copy */
	uint64_t size; /* to be read; zero for a stream */
	uint64_t done;
	bool ended;

	/* For a file that is checked for changes */
	bool checked;
	off_t start; /* standard input need not stand at zero */
	struct statx before;
	bool times_suffice; /* any write from now on changes its timestamps */
	int watch; /* inotify, which sees each writer since a moment with none; or -1 */
};

/* Each returns NULL, or what went wrong. A @path of "-" is standard input. */
const char *source_open(struct source *source, const char *path);
/* From here on the file must not change. */
const char *source_begin(struct source *source);
/* Gives less than @size at the end, and when the input is slow. */
const char *source_read(struct source *source, uint8_t *data, size_t size, size_t *len);
/* Once it has ended, with the @checksum of what was read. Calls @tick while that takes long. */
const char *source_verify(struct source *source, XXH128_hash_t checksum, void (*tick)(void *arg),
			  void *arg);

#endif /* WEFT_CLI_SOURCE_H */
