// SPDX-License-Identifier: GPL-2.0
/*
 * Every collective, by weft and by Open MPI on the same input: compare VERDICTS
 *
 * Open MPI has no 16-bit floats and no average. The first rank of each node
 * writes the verdicts, as TAP.
 */
#include <openmpi/mpi.h>
#include <weft.h>

#include "lib/util.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_RANKS 4
/* Primes: a count that rides with the vote, and one that takes several slices */
#define FEW 7
#define MANY 100003
/* The unequal counts reach twice the count. */
#define ROOM (2 * MAX_RANKS * MANY * sizeof(uint64_t))

struct type {
	const char *name;
	enum weft_type weft;
	MPI_Datatype mpi;
	size_t size;
};

struct reduction {
	const char *name;
	enum weft_reduction weft;
	MPI_Op mpi;
};

/* The same ranks, in both libraries */
struct team {
	struct weft_group *group;
	MPI_Comm comm;
	int rank;
	int size;
};

struct call {
	const struct team *team;
	const struct type *type;
	const struct reduction *reduction;
	int count;
	int root;
};

static const struct type types[] = {
	{ "float32", WEFT_F32, MPI_FLOAT, 4 }, { "float64", WEFT_F64, MPI_DOUBLE, 8 },
	{ "int8", WEFT_I8, MPI_INT8_T, 1 },    { "uint8", WEFT_U8, MPI_UINT8_T, 1 },
	{ "int32", WEFT_I32, MPI_INT32_T, 4 }, { "uint32", WEFT_U32, MPI_UINT32_T, 4 },
	{ "int64", WEFT_I64, MPI_INT64_T, 8 }, { "uint64", WEFT_U64, MPI_UINT64_T, 8 },
};

static const struct reduction reductions[] = {
	{ "sum", WEFT_SUM, MPI_SUM },  { "product", WEFT_PRODUCT, MPI_PROD },
	{ "min", WEFT_MIN, MPI_MIN },  { "max", WEFT_MAX, MPI_MAX },
	{ "and", WEFT_AND, MPI_BAND }, { "or", WEFT_OR, MPI_BOR },
	{ "xor", WEFT_XOR, MPI_BXOR },
};

static struct weft *ctx;
static FILE *verdicts;
static _Alignas(uint64_t) uint8_t in[ROOM], ours[ROOM], theirs[ROOM];

static void check(int err)
{
	if (err)
		FAIL("%s", weft_error(ctx));
}

static struct weft_buf block(const struct call *call, void *data)
{
	return weft_ptr(data, call->count * call->type->size);
}

static struct weft_buf blocks(const struct call *call, void *data)
{
	return weft_ptr(data, call->team->size * call->count * call->type->size);
}

static void all_reduce(const struct call *call)
{
	MPI_Allreduce(in, theirs, call->count, call->type->mpi, call->reduction->mpi,
		      call->team->comm);
	check(weft_all_reduce(call->team->group, block(call, in), block(call, ours),
			      call->type->weft, call->reduction->weft));
}

static void reduce_scatter(const struct call *call)
{
	MPI_Reduce_scatter_block(in, theirs, call->count, call->type->mpi, call->reduction->mpi,
				 call->team->comm);
	check(weft_reduce_scatter(call->team->group, blocks(call, in), block(call, ours),
				  call->type->weft, call->reduction->weft));
}

static void reduce(const struct call *call)
{
	MPI_Reduce(in, call->team->rank == call->root ? theirs : NULL, call->count, call->type->mpi,
		   call->reduction->mpi, call->root, call->team->comm);
	check(weft_reduce(call->team->group, block(call, in), block(call, ours), call->type->weft,
			  call->reduction->weft, call->root));
}

static void all_gather(const struct call *call)
{
	MPI_Allgather(in, call->count, call->type->mpi, theirs, call->count, call->type->mpi,
		      call->team->comm);
	check(weft_all_gather(call->team->group, block(call, in), blocks(call, ours),
			      call->type->weft));
}

static void broadcast(const struct call *call)
{
	if (call->team->rank == call->root)
		memcpy(theirs, in, call->count * call->type->size);
	MPI_Bcast(theirs, call->count, call->type->mpi, call->root, call->team->comm);
	check(weft_broadcast(call->team->group, block(call, in), block(call, ours),
			     call->type->weft, call->root));
}

static void gather(const struct call *call)
{
	MPI_Gather(in, call->count, call->type->mpi, theirs, call->count, call->type->mpi,
		   call->root, call->team->comm);
	check(weft_gather(call->team->group, block(call, in), blocks(call, ours), call->type->weft,
			  call->root));
}

static void scatter(const struct call *call)
{
	MPI_Scatter(in, call->count, call->type->mpi, theirs, call->count, call->type->mpi,
		    call->root, call->team->comm);
	check(weft_scatter(call->team->group, blocks(call, in), block(call, ours), call->type->weft,
			   call->root));
}

static void all_to_all(const struct call *call)
{
	MPI_Alltoall(in, call->count, call->type->mpi, theirs, call->count, call->type->mpi,
		     call->team->comm);
	check(weft_all_to_all(call->team->group, blocks(call, in), blocks(call, ours),
			      call->type->weft));
}

/* One direction of an all-to-all with counts, as each library wants it */
struct layout {
	uint64_t counts[MAX_RANKS];
	int mpi_counts[MAX_RANKS];
	int offsets[MAX_RANKS];
	int total;
};

static void add_block(struct layout *layout, int rank, int count)
{
	layout->counts[rank] = layout->mpi_counts[rank] = count;
	layout->offsets[rank] = layout->total;
	layout->total += count;
}

static void all_to_all_v(const struct call *call)
{
	const struct team *team = call->team;
	const struct type *type = call->type;
	struct layout to = {}, from = {};

	for (int rank = 0; rank < team->size; rank++) {
		add_block(&to, rank, (team->rank + 2 * rank) % 3 * call->count);
		add_block(&from, rank, (rank + 2 * team->rank) % 3 * call->count);
	}
	MPI_Alltoallv(in, to.mpi_counts, to.offsets, type->mpi, theirs, from.mpi_counts,
		      from.offsets, type->mpi, team->comm);
	check(weft_all_to_all_v(team->group, weft_ptr(in, to.total * type->size), to.counts,
				weft_ptr(ours, from.total * type->size), from.counts, type->weft));
}

static const struct collective {
	const char *name;
	void (*run)(const struct call *call);
	bool reduces;
} collectives[] = {
	{ "all_reduce", all_reduce, true },
	{ "reduce_scatter", reduce_scatter, true },
	{ "reduce", reduce, true },
	{ "all_gather", all_gather, false },
	{ "broadcast", broadcast, false },
	{ "gather", gather, false },
	{ "scatter", scatter, false },
	{ "all_to_all", all_to_all, false },
	{ "all_to_all_v", all_to_all_v, false },
};

/* Floats are odd numbers up to 31 in size, whose sums and products are exact in any order. */
static void fill(const struct type *type, size_t bytes, int rank)
{
	static uint64_t state;

	for (size_t i = 0; i < bytes / type->size; i++) {
		int small;

		state = state * 6364136223846793005ULL + 2ULL * rank + 1;
		small = (int)(state >> 59) * 2 - 31;
		if (type->weft == WEFT_F32)
			((float *)in)[i] = (float)small;
		else if (type->weft == WEFT_F64)
			((double *)in)[i] = small;
		else
			memcpy(in + i * type->size, &(uint64_t){ state ^ state >> 32 }, type->size);
	}
}

/* Also where neither should have written */
static bool agree(const struct collective *collective, const struct call *call)
{
	size_t bytes = 2 * call->type->size * call->team->size * call->count;

	fill(call->type, bytes, call->team->rank);
	memset(ours, 0xa5, bytes);
	memset(theirs, 0xa5, bytes);
	collective->run(call);
	if (!memcmp(ours, theirs, bytes))
		return true;
	fprintf(stderr, "# rank %d of %d differs: %s, %d of %s, root %d, %s\n", call->team->rank,
		call->team->size, collective->name, call->count, call->type->name, call->root,
		collective->reduces ? call->reduction->name : "no operator");
	return false;
}

static size_t count_reductions(const struct collective *collective, const struct type *type)
{
	if (!collective->reduces)
		return 1;
	return type->weft == WEFT_F32 || type->weft == WEFT_F64 ? 4 : ARRAY_SIZE(reductions);
}

static bool always_agree(const struct team *team, const struct collective *collective)
{
	struct call call = { team, types, reductions, MANY, team->size - 1 };
	bool same = agree(collective, &call);

	call.count = FEW;
	for (call.type = types; call.type < types + ARRAY_SIZE(types); call.type++) {
		for (size_t i = 0; i < count_reductions(collective, call.type); i++) {
			call.reduction = &reductions[i];
			call.root = (call.root + 1) % team->size;
			same &= agree(collective, &call);
		}
	}
	return same;
}

/* All ranks of the job call it, and it passes if it did on all. */
static bool report(const char *prefix, const char *name, bool passed)
{
	static int number;

	MPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
	fprintf(verdicts, "%s %d %s.%s\n", passed ? "ok" : "not ok", ++number, prefix, name);
	fflush(verdicts);
	return passed;
}

static bool ranks_agree(const struct team *team)
{
	check(weft_barrier(team->group));
	return (int)weft_rank(team->group) == team->rank &&
	       (int)weft_size(team->group) == team->size;
}

/* A rank that is not in @team has no group. */
static bool compare(const char *prefix, const struct team *team)
{
	bool passed = report(prefix, "ranks", !team->group || ranks_agree(team));

	for (size_t i = 0; i < ARRAY_SIZE(collectives); i++)
		passed &= report(prefix, collectives[i].name,
				 !team->group || always_agree(team, &collectives[i]));
	weft_leave(team->group);
	return passed;
}

static struct team team_of(MPI_Comm comm)
{
	struct team team = { .comm = comm };

	MPI_Comm_rank(comm, &team.rank);
	MPI_Comm_size(comm, &team.size);
	return team;
}

static int gather_by_mpi(const void *mine, void *all, size_t size, void *arg)
{
	const struct team *team = arg;

	return MPI_Allgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, team->comm) ? -EIO : 0;
}

/* All but the first, and backwards, so that mpirun's variables would mislead. */
static struct team join_others(const struct team *world)
{
	struct team team;
	MPI_Comm comm;

	MPI_Comm_split(world->comm, !world->rank, -world->rank, &comm);
	team = team_of(comm);
	if (world->rank)
		check(weft_join_by(ctx, gather_by_mpi, &team, team.rank, team.size, &team.group));
	return team;
}

static void open_verdicts(const char *path)
{
	MPI_Comm node;

	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	verdicts = fopen(team_of(node).rank ? "/dev/null" : path, "w");
	MUST(verdicts);
	fprintf(verdicts, "KTAP version 1\n1..%zu\n", 2 * (1 + ARRAY_SIZE(collectives)));
}

int main(int argc, char **argv)
{
	struct team world, others;
	bool passed;
	int err;

	MPI_Init(NULL, NULL);
	world = team_of(MPI_COMM_WORLD);
	if (argc != 2 || world.size > MAX_RANKS)
		FAIL("usage: compare VERDICTS, with up to %d ranks", MAX_RANKS);
	open_verdicts(argv[1]);
	err = weft_open(&ctx, NULL);
	if (err)
		FAIL("weft_open: %s", strerror(-err));
	weft_set_timeout(ctx, patience_ms());

	check(weft_join(ctx, &world.group));
	passed = compare("join", &world);
	others = join_others(&world);
	passed &= compare("join_by", &others);

	weft_exit(ctx);
	MPI_Finalize();
	return !passed;
}
