/* SPDX-License-Identifier: MIT */
/* A directory for each test's made-up files, and an environment without WEFT_* variables. */
#ifndef SCRATCH_H
#define SCRATCH_H

#include <ftw.h>
#include <sys/stat.h>

#include "host.h"

FIXTURE(scratch)
{
	char path[32];
};

FIXTURE_SETUP(scratch)
{
	snprintf(self->path, sizeof(self->path), "/tmp/weft-test-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->path));
	ASSERT_EQ(0, chdir(self->path));
	clearenv();
	setenv("WEFT_CONFIG", "/dev/null", 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

FIXTURE_TEARDOWN(scratch)
{
	EXPECT_EQ(0, nftw(self->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
}

static inline void make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0700);
	}
}

static inline void put_bytes(const char *path, const void *data, size_t len)
{
	FILE *file;

	make_parents(path);
	file = fopen(path, "we");
	if (!file || fwrite(data, 1, len, file) != len || fclose(file))
		abort();
}

static inline void put_file(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

#endif /* SCRATCH_H */
