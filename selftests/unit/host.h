/* SPDX-License-Identifier: MIT */
#ifndef HOST_H
#define HOST_H

#include <kselftest_harness.h>
#include <libgen.h>
#include <limits.h>
#include <weft.h>

#define EXPECT_HAS(text, part)                              \
	do {                                                \
		const char *whole = (text);                 \
		EXPECT_NE(NULL, strstr(whole, part))        \
		TH_LOG("no \"%s\" in \"%s\"", part, whole); \
	} while (0)

/* @call on @ctx fails with this errno and this reason. */
#define EXPECT_FAILS(ctx, call, error_number, why)             \
	do {                                                   \
		EXPECT_EQ(-(error_number), call);              \
		EXPECT_EQ(why, weft_last_status(ctx)->reason); \
	} while (0)

/* The path of @name in the build directory that this test is in. */
static inline const char *built(const char *name)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		abort();
	snprintf(path, sizeof(path), "%s/../%s", dirname(self), name);
	return path;
}

#endif /* HOST_H */
