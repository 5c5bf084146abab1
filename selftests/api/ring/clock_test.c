// SPDX-License-Identifier: GPL-2.0
/* Times are the caller's, in a container whose monotonic clock is not the host's. */
#include <sched.h>

#include "lib/fixture.h"
#include "lib/steps.h"

#define SHORT_MS 300

/* A deadline that is misread by the clock's offset comes at once, or not in time. */
#define TAKES_ITS_TIME(step)                           \
	do {                                           \
		uint64_t began = now_ms();             \
		step;                                  \
		ASSERT_LE(began + SHORT_MS, now_ms()); \
	} while (0)

static void grant_expires(struct ends ends)
{
	struct area area = new_area(PAGE);
	struct weft_window window = {
		.size = sizeof(window),
		.region = area.region,
		.len = PAGE,
		.rights = WEFT_WRITE,
		.expires = weft_deadline(SHORT_MS),
	};

	OK(weft_grant_window(ctx, &window, NULL, &area.token));
	EVENTUALLY(weft_import(ctx, ends.dialled, &area.token, NULL, NULL) == -EKEYEXPIRED);
}

static void keep_time(unsigned int flags)
{
	struct weft_cqe cqe;
	struct ends ends;
	uint64_t before;

	REOPEN_WITH(.flags = flags);
	ends = connect_self("[::1]");
	TAKES_ITS_TIME(FAILS(weft_wait(ctx, &cqe, 1, 1, SHORT_MS), WEFT_R_DEADLINE));
	TAKES_ITS_TIME(grant_expires(ends));
	TAKES_ITS_TIME({
		before = weft_deadline(SHORT_MS);
		QUEUE(1, recv, ends.dialled, NOTHING)->deadline = before;
		if (flags)
			OK(weft_post(ctx));
		cqe = ENDS(1, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
	});
	ASSERT_LE(before, cqe.time);
	ASSERT_LE(cqe.time, now_ns());

	QUEUE(1, nop)->deadline = UINT64_MAX;
	SUCCEEDS(1);
	QUEUE(1, nop)->deadline = 1;
	ENDS(1, WEFT_R_DEADLINE, WEFT_NO_EFFECT);
}

static void with_clock_off_by(long seconds)
{
	FILE *offsets;
	pid_t child;

	if (access("/proc/self/timens_offsets", F_OK))
		SKIP(return, "this kernel has no time namespaces");
	MUST(!unshare(CLONE_NEWTIME));
	MUST(offsets = fopen("/proc/self/timens_offsets", "we"));
	MUST(fprintf(offsets, "monotonic %ld 500000000\n", seconds) > 0 && !fclose(offsets));
	child = spawn();
	if (!child) {
		keep_time(0);
		keep_time(WEFT_SETUP_POLL);
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));
}

SOLO_TEST(clock_that_is_ahead_of_the_hosts)
{
	with_clock_off_by(86400);
}

SOLO_TEST(clock_that_is_behind_the_hosts)
{
	with_clock_off_by(-3);
}

TEST_HARNESS_MAIN
