// SPDX-License-Identifier: GPL-2.0
/* KCOV. The parent maps a trace for each thread, and every program uses the same ones. */
#include <fcntl.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fuzz.h"

#define KCOV "/sys/kernel/debug/kcov"
#define TRACE_WORDS (64 * KIB)

static struct trace {
	int fd;
	/* The first counts the others. */
	uint64_t *words;
} traces[MAX_THREADS];

static _Thread_local struct trace *own;

bool coverage_open(void)
{
	if (access(KCOV, F_OK))
		return false;
	for (struct trace *trace = traces; trace < traces + MAX_THREADS; trace++) {
		trace->fd = open(KCOV, O_RDWR | O_CLOEXEC);
		MUST(trace->fd >= 0 && !ioctl(trace->fd, KCOV_INIT_TRACE, TRACE_WORDS));
		trace->words = mmap(NULL, TRACE_WORDS * sizeof(uint64_t), PROT_READ | PROT_WRITE,
				    MAP_SHARED, trace->fd, 0);
		MUST(trace->words != MAP_FAILED);
	}
	return true;
}

/* The thread's exit ends it. */
void coverage_start(unsigned int thread)
{
	if (!traces[thread].words)
		return;
	own = &traces[thread];
	MUST(!ioctl(own->fd, KCOV_ENABLE, KCOV_TRACE_PC));
}

static void mark(uint64_t from, uint64_t to)
{
	uint64_t edge = (from << 32 ^ to) * 0x9e3779b97f4a7c15 >> (64 - EDGE_BITS);
	atomic_uchar *byte = &board->seen[edge / 8];
	unsigned char bit = 1 << edge % 8;

	if (!(*byte & bit) && !(atomic_fetch_or(byte, bit) & bit))
		board->edges++;
}

static void collect(struct trace *trace)
{
	uint64_t *words = trace->words;

	for (uint64_t i = 1; i < words[0]; i++)
		mark(words[i], words[i + 1]);
	words[0] = 0;
}

void coverage_collect(void)
{
	if (own)
		collect(own);
}

void coverage_collect_all(void)
{
	for (unsigned int thread = 0; thread < MAX_THREADS && traces[thread].words; thread++)
		collect(&traces[thread]);
}
