// SPDX-License-Identifier: MIT
/* What each collective must leave in "out". */
#include "world.h"

/* @count elements of @rank's result from @at on are those of @source's input from @first on. */
static void expect(const struct rank *rank, u64 at, const struct rank *source, u64 first, u64 count)
{
	const struct sim_job *job = world.job;
	u32 ranks = sim_reduces(job->call.kind) ? job->size : 1;
	bool repeats = job->call.kind == WEFT_OP_ALL_REDUCE && rank != world.ranks;

	for (u64 i = 0; i < count; i++) {
		const struct cell *cell = &rank->out.cells[at + i];

		REQUIRE(cell->written && cell->ranks == ranks, "ranks are missing from a result");
		if (repeats)
			REQUIRE(cell->value == world.ranks->out.cells[i].value &&
					cell->bits == world.ranks->out.cells[i].bits,
				"bits differ");
		else if (sim_averages())
			sim_check_average(first + i, cell->value);
		else
			REQUIRE(cell->value == sim_input(source, first + i).value, "wrong result");
		world.result->bits += cell->bits;
	}
}

static void expect_block(const struct rank *rank, const struct rank *source)
{
	const struct weft_plan *plan = &rank->plan;
	u32 me = plan->rank, from = source->plan.rank;

	if (plan->kind == WEFT_OP_ALL_TO_ALL_V)
		expect(rank, plan->receives[from] >> world.shift, source,
		       source->plan.sends[me] >> world.shift,
		       (plan->receives[from + 1] - plan->receives[from]) >> world.shift);
	else
		expect(rank, from * plan->count, source,
		       plan->kind == WEFT_OP_ALL_TO_ALL ? me * plan->count : 0, plan->count);
}

static void check_rank(const struct rank *rank, const struct rank *sum)
{
	const struct weft_plan *plan = &rank->plan;
	const struct rank *source = sim_reduces(plan->kind) ? sum : &world.ranks[plan->root];

	switch (plan->kind) {
	case WEFT_OP_ALL_REDUCE:
	case WEFT_OP_REDUCE:
	case WEFT_OP_BROADCAST:
		expect(rank, 0, source, 0, plan->count);
		break;
	case WEFT_OP_REDUCE_SCATTER:
	case WEFT_OP_SCATTER:
		expect(rank, 0, source, plan->rank * plan->count, plan->count);
		break;
	default:
		for (u32 from = 0; from < world.job->size; from++)
			expect_block(rank, &world.ranks[from]);
	}
}

void sim_check_results(void)
{
	/* Input is linear in the key, so this one's is the sum of all. */
	struct rank sum = {};

	for (u32 i = 0; i < world.job->size; i++)
		sum.key += world.ranks[i].key;
	for (u32 i = 0; i < world.job->size; i++)
		if (world.ranks[i].out.len)
			check_rank(&world.ranks[i], &sum);
}
