// SPDX-License-Identifier: GPL-2.0
/*
 * The work of "weft bench allreduce", on Open MPI: allreduce PATH
 *
 * Starting a job is slow, so it stays up. Each rank sleeps until a line comes by
 * the FIFO PATH.RANK.request, and answers with microseconds by PATH.RANK.reply:
 *
 *	BYTES ITERATIONS ALGORITHM OVERLAP
 *
 * ALGORITHM is Open MPI's number for one, or zero to leave it the choice.
 */
#include <limits.h>
#include <openmpi/mpi.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "lib/util.h"

#define MAX_COUNT (4 * MIB / sizeof(float))
#define PERIOD 1021
#define WARM_UP_SHARE 10

struct request {
	size_t count;
	long iters;
	int algorithm;
	bool overlap;
	MPI_Comm comm;
};

static float in[MAX_COUNT], out[MAX_COUNT], sums[MAX_COUNT];
static int rank, ranks;

static void fill(void)
{
	int of_ranks = ranks * (ranks + 1) / 2;

	for (size_t i = 0; i < MAX_COUNT; i++) {
		in[i] = (float)(i % PERIOD + rank + 1);
		sums[i] = (float)(i % PERIOD * ranks + of_ranks);
	}
}

/* A communicator takes its algorithm when it is made. */
static void make_communicator(struct request *request)
{
	const char *name = request->overlap ? "coll_libnbc_iallreduce_algorithm" :
					      "coll_tuned_allreduce_algorithm";
	MPI_T_cvar_handle handle;
	int index, count;

	if (MPI_T_cvar_get_index(name, &index) ||
	    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) ||
	    MPI_T_cvar_write(handle, &request->algorithm))
		FAIL("cannot set %s to %d", name, request->algorithm);
	MPI_T_cvar_handle_free(&handle);
	MPI_Comm_dup(MPI_COMM_WORLD, &request->comm);
}

static void run_once(const struct request *request, double sleep_us)
{
	MPI_Request pending;

	if (!request->overlap) {
		MPI_Allreduce(in, out, request->count, MPI_FLOAT, MPI_SUM, request->comm);
		return;
	}
	MPI_Iallreduce(in, out, request->count, MPI_FLOAT, MPI_SUM, request->comm, &pending);
	if (sleep_us > 0)
		usleep((useconds_t)sleep_us);
	MPI_Wait(&pending, MPI_STATUS_IGNORE);
}

/* Returns the mean time on the slowest rank. */
static double run_round(const struct request *request, long iters, double sleep_us)
{
	size_t bytes = request->count * sizeof(float);
	uint64_t start, ns;

	memset(out, 0, bytes);
	MPI_Barrier(request->comm);
	start = now_ns();
	for (long i = 0; i < iters; i++)
		run_once(request, sleep_us);
	ns = now_ns() - start;
	MPI_Allreduce(MPI_IN_PLACE, &ns, 1, MPI_UINT64_T, MPI_MAX, request->comm);
	if (memcmp((void *)out, (void *)sums, bytes) != 0)
		FAIL("rank %d has wrong sums", rank);
	return (double)ns / 1000 / (double)iters;
}

static double measure(struct request *request)
{
	double us;

	make_communicator(request);
	run_round(request, 1 + request->iters / WARM_UP_SHARE, 0);
	us = run_round(request, request->iters, 0);
	if (request->overlap)
		us = run_round(request, request->iters, us);
	MPI_Comm_free(&request->comm);
	return us;
}

static struct request await_request(const char *path)
{
	FILE *fifo = fopen(path, "r");
	struct request request = {};
	char line[128], *at;

	MUST(fifo && fgets(line, sizeof(line), fifo));
	fclose(fifo);
	request.count = strtoul(line, &at, 10) / sizeof(float);
	request.iters = strtol(at, &at, 10);
	request.algorithm = strtol(at, &at, 10);
	request.overlap = strtol(at, &at, 10);
	if (request.count > MAX_COUNT || request.iters < 1 || *at != '\n')
		FAIL("bad request: %s", line);
	return request;
}

static void reply(const char *path, double us)
{
	FILE *fifo = fopen(path, "w");

	MUST(fifo);
	fprintf(fifo, "%.3f\n", us);
	fclose(fifo);
}

static void make_fifo(char path[PATH_MAX], const char *stem, const char *use)
{
	snprintf(path, PATH_MAX, "%s.%d.%s", stem, rank, use);
	MUST(!mkfifo(path, 0600) || errno == EEXIST);
}

int main(int argc, char **argv)
{
	char requests[PATH_MAX], replies[PATH_MAX];
	int level;

	if (argc != 2)
		FAIL("usage: allreduce PATH");
	MPI_Init(NULL, NULL);
	MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	make_fifo(requests, argv[1], "request");
	make_fifo(replies, argv[1], "reply");
	fill();
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		dprintf(STDOUT_FILENO, "awaiting requests\n");
	for (;;) {
		struct request request = await_request(requests);

		reply(replies, measure(&request));
	}
}
