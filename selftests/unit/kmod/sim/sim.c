// SPDX-License-Identifier: MIT
#include <linux/log2.h>
#include <setjmp.h>
#include <stdio.h>

#include "world.h"

struct world world;

static jmp_buf faulted;
static u64 arena[64 << 20];
static size_t arena_used;

void sim_fault(const char *rule, const char *condition)
{
	const struct sim_job *job = world.job;

	snprintf(
		world.result->fault, sizeof(world.result->fault),
		"%s (%s): size %u, placement %d, sharing %d, kind %u, type %u, root %u, count %llu, seed %#llx",
		rule, condition, job->size, job->placement, job->sharing, job->call.kind,
		job->call.type, job->call.root, job->call.count, job->seed);
	longjmp(faulted, 1);
}

void *sim_alloc(u64 count, size_t size)
{
	u64 *start = arena + arena_used;

	arena_used += (count * size + sizeof(*arena) - 1) / sizeof(*arena);
	REQUIRE(arena_used <= sizeof(arena) / sizeof(*arena), "too large, unless it is dry");
	return memset(start, 0, count * size);
}

u8 sim_width(u8 type)
{
	static const u8 widths[] = {
		[WEFT_I8] = 1,	[WEFT_U8] = 1,	[WEFT_I32] = 4,	 [WEFT_U32] = 4, [WEFT_I64] = 8,
		[WEFT_U64] = 8, [WEFT_F16] = 2, [WEFT_BF16] = 2, [WEFT_F32] = 4, [WEFT_F64] = 8,
	};

	return max(widths[type], 1);
}

struct sim_job sim_draw(u32 size, enum sim_placement placement, u8 kind, u32 chunk, u64 *seed)
{
	struct sim_job job = { .size = size, .placement = placement, .chunk = chunk };

	job.seed = sim_random(seed);
	job.sharing = sim_below(seed, SIM_SHARINGS);
	job.call.kind = kind;
	if (kind != WEFT_OP_BARRIER)
		job.call.type = WEFT_I8 + sim_below(seed, WEFT_F64);
	if (sim_reduces(kind))
		job.call.reduction = WEFT_SUM;
	if (kind >= WEFT_OP_BROADCAST && kind <= WEFT_OP_SCATTER)
		job.call.root = sim_below(seed, size);
	return job;
}

void sim_run(const struct sim_job *job, struct sim_result *result)
{
	*result = (struct sim_result){};
	world = (struct world){ .job = job, .result = result, .width = sim_width(job->call.type) };
	world.shift = ilog2(world.width);
	world.widen = weft_widening(job->call.type, job->call.reduction);
	arena_used = 0;
	if (setjmp(faulted))
		return;

	sim_place();
	sim_make_ranks();
	sim_agree();
	if (result->reason) {
		REQUIRE(job->odd_call || job->miscounts, "ranks that agree fail the agreement");
		return;
	}
	if (!result->piggybacked)
		sim_segments();
	if (!job->dry)
		sim_check_results();
}
