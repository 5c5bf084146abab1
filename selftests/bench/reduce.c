// SPDX-License-Identifier: GPL-2.0
/*
 * The reduce row: the float32 sum of two tensors of 1 MiB into a third. Prints MiB of result a
 * second.
 *
 *	reduce weft	with the module's loop, a section's worth at a time
 *	reduce plain	with a plain loop, and the best that the compiler makes of it for this CPU
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../unit/kmod/best_kernels.h"

#define COUNT ((1 << 20) / sizeof(float))
#define SECTION (4096 / sizeof(float))
#define SECONDS 0.3

static _Alignas(4096) float left[COUNT], right[COUNT], sum[COUNT];
static weft_combine_fn combine;

static void sum_weft(void)
{
	for (size_t i = 0; i < COUNT; i += SECTION)
		combine(sum + i, left + i, right + i, SECTION);
}

static void sum_plain(void)
{
	for (size_t i = 0; i < COUNT; i++)
		sum[i] = left[i] + right[i];
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* The pointer is volatile so that no round is optimized away. */
static double steps_per_second(void (*volatile step)(void))
{
	double start = now(), elapsed;
	unsigned long steps = 0;

	do {
		step();
		steps++;
		elapsed = now() - start;
	} while (elapsed < SECONDS);
	return steps / elapsed;
}

int main(int argc, char **argv)
{
	bool weft = argc == 2 && !strcmp(argv[1], "weft");
	double rate;

	if (!weft && (argc != 2 || strcmp(argv[1], "plain") != 0))
		errx(2, "usage: reduce weft|plain");
	combine = best_kernels()->combine[WEFT_F32][WEFT_SUM];
	for (size_t i = 0; i < COUNT; i++) {
		left[i] = i;
		right[i] = 2 * i + 1;
		sum[i] = -1;
	}
	rate = steps_per_second(weft ? sum_weft : sum_plain);
	for (size_t i = 0; i < COUNT; i++)
		if (sum[i] != 3 * i + 1)
			errx(EXIT_FAILURE, "element %zu is %.1f, not %zu", i, sum[i], 3 * i + 1);
	printf("%.0f\n", rate);
	return EXIT_SUCCESS;
}
