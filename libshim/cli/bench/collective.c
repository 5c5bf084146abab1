// SPDX-License-Identifier: MIT
/* weft bench COLLECTIVE: its options, and the steps from size to size. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/collective.h"

#define DEFAULT_MIN_SIZE 8
/* Input and output as regions stay well within the default RLIMIT_MEMLOCK. */
#define DEFAULT_MAX_SIZE (2 * MIB)
#define MAX_SIZE (16 * GIB)

static const struct collective collectives[] = {
	{ "allreduce", WEFT_OP_ALL_REDUCE, .reduces = true },
	{ "allgather", WEFT_OP_ALL_GATHER, .wide_out = true },
	{ "reducescatter", WEFT_OP_REDUCE_SCATTER, .wide_in = true, .reduces = true },
	{ "broadcast", WEFT_OP_BROADCAST, .from_root = true },
	{ "reduce", WEFT_OP_REDUCE, .reduces = true, .to_root = true },
	{ "gather", WEFT_OP_GATHER, .wide_out = true, .to_root = true },
	{ "scatter", WEFT_OP_SCATTER, .wide_in = true, .from_root = true },
	{ "alltoall", WEFT_OP_ALL_TO_ALL, .wide_in = true, .wide_out = true },
	{ "barrier", .opcode = WEFT_OP_BARRIER },
};

static const struct element elements[] = {
	{ "int8", WEFT_I8, 1, .is_signed = true },
	{ "uint8", WEFT_U8, 1, .is_signed = false },
	{ "int32", WEFT_I32, 4, .is_signed = true },
	{ "uint32", WEFT_U32, 4, .is_signed = false },
	{ "int64", WEFT_I64, 8, .is_signed = true },
	{ "uint64", WEFT_U64, 8, .is_signed = false },
	{ "float16", WEFT_F16, 2, .is_signed = true, .is_float = true },
	{ "bfloat16", WEFT_BF16, 2, .is_signed = true, .is_float = true },
	{ "float32", WEFT_F32, 4, .is_signed = true, .is_float = true },
	{ "float64", WEFT_F64, 8, .is_signed = true, .is_float = true },
};

static const char *const reductions[] = {
	[WEFT_SUM] = "sum",	[WEFT_PRODUCT] = "prod", [WEFT_MIN] = "min", [WEFT_MAX] = "max",
	[WEFT_AVERAGE] = "avg", [WEFT_AND] = "and",	 [WEFT_OR] = "or",   [WEFT_XOR] = "xor",
};

static const struct option options[] = {
	{ "size", required_argument, NULL, 's' },
	{ "min-size", required_argument, NULL, 'b' },
	{ "max-size", required_argument, NULL, 'e' },
	{ "factor", required_argument, NULL, 'f' },
	{ "iters", required_argument, NULL, 'n' },
	{ "type", required_argument, NULL, 'd' },
	{ "op", required_argument, NULL, 'o' },
	{ "root", required_argument, NULL, 'r' },
	{ "in-place", no_argument, NULL, 'i' },
	{ "regions", no_argument, NULL, 'R' },
	{ "overlap", no_argument, NULL, 'O' },
	{ "json", no_argument, NULL, 'j' },
	{ "timeout", required_argument, NULL, 't' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const struct command collective_command = {
	.name = "bench allreduce",
	.help = "usage: weft bench COLLECTIVE [OPTION...]\n"
		"\n"
		"Run it on every rank, under torchrun, mpirun or srun, or with RANK, WORLD_SIZE,\n"
		"MASTER_ADDR and MASTER_PORT set. COLLECTIVE is allreduce, allgather,\n"
		"reducescatter, broadcast, reduce, gather, scatter, alltoall or barrier. Rank 0\n"
		"prints times and bandwidths as nccl-tests defines them, and counts wrong elements.\n"
		"\n"
		"  --min-size BYTES   of the larger buffer; may end in K, M or G (8)\n"
		"  --max-size BYTES   (2M)\n"
		"  --size BYTES       both of those\n"
		"  --factor N         from one size to the next (4)\n"
		"  --iters N          timed collectives at each size (20)\n"
		"  --type TYPE        int8, uint8, int32, uint32, int64, uint64, float16, bfloat16,\n"
		"                     float32 or float64 (float32)\n"
		"  --op OPERATOR      sum, prod, min, max, avg, and, or or xor (sum)\n"
		"  --root RANK        (0)\n"
		"  --in-place         use one buffer for input and output\n"
		"  --regions          use registered memory, not plain pointers\n"
		"  --overlap          start each, sleep as long as it takes alone, then wait\n"
		"  --json             print one JSON list, with an object for each size\n"
		"  --timeout SECONDS  for joining, and for each collective (60)\n",
};

struct sweep {
	uint64_t min_size;
	uint64_t max_size;
	uint64_t factor;
	bool json;
};

const struct collective *find_collective(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(collectives); i++)
		if (!strcmp(collectives[i].name, name))
			return &collectives[i];
	return NULL;
}

static const struct element *parse_type(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(elements); i++)
		if (!strcmp(elements[i].name, name))
			return &elements[i];
	usage_error("unknown type '%s'", name);
}

static enum weft_reduction parse_reduction(const char *name)
{
	for (size_t i = WEFT_SUM; i < ARRAY_SIZE(reductions); i++)
		if (!strcmp(reductions[i], name))
			return i;
	usage_error("unknown operator '%s'", name);
}

static void check_applies(const struct collective *collective, int option)
{
	if (option == 'o' && !collective->reduces)
		usage_error("%s has no operator", collective->name);
	if (option == 'r' && !collective->from_root && !collective->to_root)
		usage_error("%s has no root", collective->name);
	if (collective->opcode == WEFT_OP_BARRIER && !strchr("nOjt", option))
		usage_error("barrier takes only --iters, --overlap, --json and --timeout");
}

static void set_option(struct trial *trial, struct sweep *sweep, int option)
{
	switch (option) {
	case 's':
		sweep->min_size = sweep->max_size = parse_number("--size", optarg, 1, MAX_SIZE);
		break;
	case 'b':
		sweep->min_size = parse_number("--min-size", optarg, 1, MAX_SIZE);
		break;
	case 'e':
		sweep->max_size = parse_number("--max-size", optarg, 1, MAX_SIZE);
		break;
	case 'f':
		sweep->factor = parse_number("--factor", optarg, 2, MIB);
		break;
	case 'j':
		sweep->json = true;
		break;
	case 'n':
		trial->iters = parse_number("--iters", optarg, 1, UINT32_MAX);
		break;
	case 'd':
		trial->element = parse_type(optarg);
		break;
	case 'o':
		trial->reduction = parse_reduction(optarg);
		break;
	case 'r':
		trial->root = parse_number("--root", optarg, 0, WEFT_MAX_RANKS - 1);
		break;
	case 'i':
		trial->in_place = true;
		break;
	case 'R':
		trial->regions = true;
		break;
	case 'O':
		trial->overlap = true;
		break;
	case 't':
		trial->timeout_ms = parse_seconds("--timeout", optarg) / NSEC_PER_MSEC;
		break;
	}
}

static void parse_options(struct trial *trial, struct sweep *sweep, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		check_applies(trial->collective, option);
		set_option(trial, sweep, option);
	}
	operands(argc, argv, 0, "");
	if (sweep->min_size > sweep->max_size)
		usage_error("--min-size is %" PRIu64 ", above the --max-size of %" PRIu64,
			    sweep->min_size, sweep->max_size);
	if (trial->element->is_float && trial->reduction >= WEFT_AND)
		usage_error("--op %s needs an integer --type, not %s", reductions[trial->reduction],
			    trial->element->name);
}

static void join(struct trial *trial)
{
	struct session *session = &trial->session;

	session_open(session);
	weft_set_timeout(session->ctx, trial->timeout_ms);
	if (weft_join(session->ctx, &trial->group))
		die("cannot join the group: %s", weft_error(session->ctx));
	trial->rank = weft_rank(trial->group);
	trial->ranks = weft_size(trial->group);
	if (trial->root >= trial->ranks)
		usage_error("--root is %u, but the last rank is %u", trial->root, trial->ranks - 1);
}

/* A block has whole elements, and at least one. */
static uint64_t count_for(const struct trial *trial, uint64_t size)
{
	if (trial->collective->opcode == WEFT_OP_BARRIER)
		return 0;
	return size / trial->element->size / most_blocks(trial) ?: 1;
}

/* Returns the count of wrong elements. */
static uint64_t run_sweep(struct trial *trial, const struct sweep *sweep)
{
	uint64_t wrong = 0;

	for (uint64_t size = sweep->min_size; size <= sweep->max_size; size *= sweep->factor) {
		bool first = size == sweep->min_size;
		struct measurement measurement;

		if (!first && trial->count == count_for(trial, size))
			continue;
		trial->count = count_for(trial, size);
		measurement = trial_measure(trial);
		wrong += measurement.wrong;
		if (!trial->rank)
			(sweep->json ? trial_print_json : trial_print_row)(trial, &measurement,
									   first);
	}
	if (!trial->rank && sweep->json)
		puts("\n]");
	return wrong;
}

int collective_main(const struct collective *collective, int argc, char **argv)
{
	struct sweep sweep = { DEFAULT_MIN_SIZE, DEFAULT_MAX_SIZE, .factor = 4 };
	struct trial trial = {
		.collective = collective,
		.element = parse_type("float32"),
		.reduction = WEFT_SUM,
		.iters = 20,
		.timeout_ms = DEFAULT_TIMEOUT_NS / NSEC_PER_MSEC,
	};
	uint64_t wrong;

	current_command = &collective_command;
	parse_options(&trial, &sweep, argc, argv);
	join(&trial);
	wrong = run_sweep(&trial, &sweep);
	weft_leave(trial.group);
	session_end(&trial.session);
	if (wrong)
		die("%s gave %" PRIu64 " wrong elements", collective->name, wrong);
	return EXIT_SUCCESS;
}
