// SPDX-License-Identifier: MIT
/* A progress bar on standard error. */
#include <stdio.h>
#include <unistd.h>

#include "common/cli.h"

#define REDRAW_NS (100 * NSEC_PER_MSEC)
#define ERASE_LINE "\r\033[K"

static const char bar[] = "##############################";

static struct {
	bool active;
	uint64_t total;
	uint64_t started;
	uint64_t redraw;
} progress;

void progress_start(uint64_t total)
{
	progress.active = isatty(STDERR_FILENO);
	progress.total = total;
	progress.started = now_ns();
	progress_update(0);
}

static void draw_bar(double part)
{
	int width = sizeof(bar) - 1;

	fprintf(stderr, "[%-*.*s] %3d%%  ", width, (int)(part * width), bar, (int)(part * 100));
}

void progress_update(uint64_t done)
{
	uint64_t now;

	if (!progress.active)
		return;
	now = now_ns();
	if (now < progress.redraw)
		return;
	progress.redraw = now + REDRAW_NS;
	fputs(ERASE_LINE, stderr);
	/* A file may grow while it is read. */
	if (progress.total && done <= progress.total)
		draw_bar((double)done / (double)progress.total);
	fprintf(stderr, "%.1f MiB  %.1f MiB/s", (double)done / MIB,
		mib_per_second(done, now - progress.started));
	fflush(stderr);
}

void progress_clear(void)
{
	if (!progress.active)
		return;
	fputs(ERASE_LINE, stderr);
	fflush(stderr);
	progress.active = false;
}
