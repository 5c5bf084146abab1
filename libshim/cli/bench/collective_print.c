// SPDX-License-Identifier: MIT
/* A collective's figures, as nccl-tests defines them. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/collective.h"

static uint64_t total_bytes(const struct trial *trial)
{
	return most_blocks(trial) * block_bytes(trial);
}

/* In GB/s */
static double algorithm_bandwidth(const struct trial *trial, const struct measurement *measurement)
{
	return (double)total_bytes(trial) / measurement->ns;
}

/* nccl-tests' bus bandwidth: the least that each rank's link must carry */
static double bus_bandwidth(const struct trial *trial, const struct measurement *measurement)
{
	const struct collective *collective = trial->collective;
	double others = (double)(trial->ranks - 1) / trial->ranks;
	double bandwidth = algorithm_bandwidth(trial, measurement);

	if (collective->opcode == WEFT_OP_ALL_REDUCE)
		return 2 * others * bandwidth;
	return collective->wide_in || collective->wide_out ? others * bandwidth : bandwidth;
}

void trial_print_row(const struct trial *trial, const struct measurement *measurement, bool first)
{
	if (first)
		printf("%12s %12s %12s %12s %12s %8s%s\n", "size B", "count", "time us",
		       "algbw GB/s", "busbw GB/s", "wrong", trial->overlap ? "     alone us" : "");
	printf("%12" PRIu64 " %12" PRIu64 " %12.2f %12.4f %12.4f %8" PRIu64, total_bytes(trial),
	       trial->count, measurement->ns / 1000, algorithm_bandwidth(trial, measurement),
	       bus_bandwidth(trial, measurement), measurement->wrong);
	if (trial->overlap)
		printf(" %12.2f", measurement->alone_ns / 1000);
	putchar('\n');
	fflush(stdout);
}

/* The caller closes the list. */
void trial_print_json(const struct trial *trial, const struct measurement *measurement, bool first)
{
	printf("%s\n  {\"name\": \"%s\", \"unit\": \"us\", \"value\": %.3f, \"ranks\": %u, "
	       "\"size\": %" PRIu64 ", \"count\": %" PRIu64 ", \"algbw\": %.6g, \"busbw\": %.6g, "
	       "\"wrong\": %" PRIu64,
	       first ? "[" : ",", trial->collective->name, measurement->ns / 1000, trial->ranks,
	       total_bytes(trial), trial->count, algorithm_bandwidth(trial, measurement),
	       bus_bandwidth(trial, measurement), measurement->wrong);
	if (trial->overlap)
		printf(", \"alone\": %.3f", measurement->alone_ns / 1000);
	putchar('}');
}
