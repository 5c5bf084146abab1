// SPDX-License-Identifier: MIT
/* Where the ranks are, and the buffers that docs/guide/collectives.md gives each. */
#include "world.h"

static u32 draw_node(u32 rank, u32 limit, u64 *seed)
{
	if (world.job->placement == SIM_UNEVEN)
		return sim_below(seed, 1 + sim_below(seed, limit));
	return world.job->placement == SIM_ONE_EACH ? rank : 0;
}

void sim_place(void)
{
	u32 size = world.job->size, *crowds = sim_alloc(size, sizeof(*crowds));
	struct weft_member *members = sim_alloc(size, sizeof(*members));
	u64 seed = world.job->seed;
	u32 limit = min(2 + size / 2, size);

	limit -= sim_below(&seed, limit - (size > 1));
	world.node = sim_alloc(size, sizeof(*world.node));
	for (u32 rank = 0; rank < size; rank++) {
		u32 node = draw_node(rank, limit, &seed);

		world.node[rank] = node;
		members[rank].node = sim_mix(node);
		world.nodes += !crowds[node]++;
		world.crowd = max(world.crowd, crowds[node]);
	}
	weft_layout_init(&world.layout, sim_alloc(WEFT_LAYOUT_WORDS(size), sizeof(u16)), members,
			 size);
}

static bool wants_in_place(u32 rank)
{
	if (world.job->sharing == SIM_MIXED)
		return sim_mix(world.job->seed + rank) & 1;
	return world.job->sharing == SIM_IN_PLACE;
}

/* A quarter are zero. A rank that works in place sends each as much as it receives. */
static u64 pair_count(u32 from, u32 to)
{
	bool mirror = from > to && (wants_in_place(from) || wants_in_place(to));
	u64 draw = sim_mix(world.job->seed ^ (mirror ? to << 16 | from : from << 16 | to));

	return draw & 3 ? (draw >> 2) % (world.job->call.count + 1) : 0;
}

static void draw_counts(struct weft_plan *plan)
{
	const struct sim_job *job = world.job;
	u64 *sends = sim_alloc(job->size + 1, sizeof(u64));
	u64 *receives = sim_alloc(job->size + 1, sizeof(u64));

	for (u32 peer = 0; peer < job->size; peer++) {
		bool wrong = job->miscounts && plan->rank == job->odd_rank &&
			     peer == job->odd_sender;

		sends[peer + 1] = sends[peer] + pair_count(plan->rank, peer) * plan->width;
		receives[peer + 1] = receives[peer] +
				     (pair_count(peer, plan->rank) + wrong) * plan->width;
	}
	plan->sends = sends;
	plan->receives = receives;
}

static void size_buffers(struct rank *rank)
{
	struct weft_plan *plan = &rank->plan;
	u32 size = world.job->size;
	u64 one = plan->count * plan->width, all = one * size;
	bool root = plan->rank == plan->root;
	const u64 lens[][2] = {
		[WEFT_OP_ALL_REDUCE] = { one, one },
		[WEFT_OP_ALL_GATHER] = { one, all },
		[WEFT_OP_REDUCE_SCATTER] = { all, one },
		[WEFT_OP_BROADCAST] = { root * one, one },
		[WEFT_OP_REDUCE] = { one, root * one },
		[WEFT_OP_GATHER] = { one, root * all },
		[WEFT_OP_SCATTER] = { root * all, one },
		[WEFT_OP_ALL_TO_ALL] = { all, all },
		[WEFT_OP_ALL_TO_ALL_V] = { plan->sends ? plan->sends[size] : 0,
					   plan->receives ? plan->receives[size] : 0 },
	};

	rank->in.len = lens[plan->kind][0];
	rank->out.len = lens[plan->kind][1];
	plan->in_place = rank->in.len && rank->out.len && wants_in_place(plan->rank);
}

static void fill_buffers(struct rank *rank)
{
	struct buffer *large = rank->in.len > rank->out.len ? &rank->in : &rank->out;
	struct buffer *small = large == &rank->in ? &rank->out : &rank->in;

	large->cells = sim_alloc(large->len >> world.shift, sizeof(struct cell));
	if (!rank->plan.in_place)
		small->cells = sim_alloc(small->len >> world.shift, sizeof(struct cell));
	else if (small->len == large->len)
		small->cells = large->cells;
	else
		small->cells = sim_locate(large, rank->plan.rank * small->len, small->len);
	for (u64 i = 0; i < rank->in.len >> world.shift; i++)
		rank->in.cells[i] = sim_input(rank, i);
}

static void make_rank(struct rank *rank, u32 number, const struct weft_signature *call)
{
	bool unequal = call->kind == WEFT_OP_ALL_TO_ALL_V;

	rank->key = sim_mix(~world.job->seed + number) | 1;
	rank->signature = *call;
	rank->signature.count = unequal ? 0 : call->count;
	rank->plan = (struct weft_plan){
		.layout = &world.layout,
		.rank = number,
		.root = call->root,
		.kind = call->kind,
		.width = sim_width(call->type),
		.widen = weft_widening(call->type, call->reduction),
		.count = rank->signature.count,
	};
	if (unequal)
		draw_counts(&rank->plan);
	size_buffers(rank);
	if (!world.job->dry)
		fill_buffers(rank);
}

void sim_make_ranks(void)
{
	const struct sim_job *job = world.job;

	world.ranks = sim_alloc(job->size, sizeof(*world.ranks));
	for (u32 i = 0; i < job->size; i++)
		make_rank(&world.ranks[i], i,
			  job->odd_call && i == job->odd_rank ? job->odd_call : &job->call);
}
