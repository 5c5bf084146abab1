// SPDX-License-Identifier: MIT
/* The steps and bytes that each algorithm is known to take. */
#include <linux/log2.h>

#include "world.h"

static u64 block_bytes(void)
{
	return world.job->call.count * world.width;
}

/* How often all channels must fill up, at @chunks each, to move a block. */
static u64 waves(u32 chunks)
{
	u64 wave = (u64)WEFT_CHANNELS * chunks * world.job->chunk;

	return (block_bytes() + wave - 1) / wave;
}

/* Ranks on one node reduce as equals; otherwise one of each node does. */
static u32 reducers(void)
{
	return world.nodes > 1 ? world.nodes : world.job->size;
}

/* One way through a binary tree, whose parents serve their two children in turn. */
static u32 tree_steps(u32 size)
{
	return 2 * ilog2(size);
}

static u32 local_steps(void)
{
	return world.nodes > 1 ? tree_steps(world.crowd) : 0;
}

void sim_check_agree_bounds(const struct traffic *traffic)
{
	u32 levels = ilog2(reducers()), core = 1U << levels;
	u32 doubling = levels + (reducers() > core ? 2 : 0);

	REQUIRE(traffic->steps >= doubling && traffic->steps <= doubling + 2 * local_steps(),
		"steps of the agreement");
	REQUIRE(traffic->messages == core * levels + 2 * (world.job->size - core),
		"messages of the agreement");
}

static void check_all_reduce(const struct traffic *traffic)
{
	const u64 *sent = world.nodes > 1 ? traffic->exports : traffic->sent;
	u64 ring = reducers(), bytes = block_bytes();
	/* Each of the ring's blocks costs a rank in the tree three steps, each way. */
	u64 local = local_steps() ? local_steps() + 3 * (ring - 1) : 0;
	/* A segment's blocks differ by one element, and each sender leaves out two of them. */
	u64 rounding = 2 * WEFT_CHANNELS * waves(ring) * world.width;

	REQUIRE(traffic->total == 2 * (world.job->size - 1) * bytes, "bytes in all");
	REQUIRE(traffic->across == 2 * (world.nodes - 1) * bytes, "bytes between nodes");
	for (u32 i = 0; i < world.job->size; i++)
		REQUIRE(sent[i] <= 2 * (ring - 1) * bytes / ring + rounding, "bytes of one sender");
	REQUIRE(traffic->steps <= waves(ring) * 2 * (ring - 1 + local), "steps");
}

static void check_ring(const struct traffic *traffic)
{
	u64 others = world.job->size - 1, bytes = others * block_bytes();

	for (u32 i = 0; i < world.job->size; i++) {
		REQUIRE(traffic->sent[i] == bytes, "bytes of one rank");
		REQUIRE(traffic->exports[world.node[i]] == (world.nodes > 1 ? bytes : 0),
			"bytes of one node");
	}
	REQUIRE(traffic->steps == waves(1) * others, "steps");
}

static void check_tree(const struct traffic *traffic)
{
	u64 bytes = block_bytes();

	REQUIRE(traffic->total == (world.job->size - 1) * bytes, "bytes in all");
	REQUIRE(traffic->across == (world.nodes - 1) * bytes, "bytes between nodes");
	for (u32 i = 0; i < world.job->size; i++)
		REQUIRE(max(traffic->exports[i], traffic->imports[i]) <= 2 * bytes,
			"bytes of one node");
	REQUIRE(traffic->steps <= waves(1) * (tree_steps(world.nodes) + tree_steps(world.crowd)),
		"steps");
}

/* Of "in", a rank sends all but the block for itself. */
static void check_pairs(const struct traffic *traffic)
{
	for (u32 i = 0; i < world.job->size; i++) {
		const struct rank *rank = &world.ranks[i];
		const u64 *sends = rank->plan.sends;
		u64 kept = rank->in.len && rank->out.len ? block_bytes() : 0;

		if (sends)
			kept = sends[i + 1] - sends[i];
		REQUIRE(traffic->sent[i] == rank->in.len - kept, "bytes of one rank");
	}
	REQUIRE(traffic->steps <= waves(1) * world.job->size, "steps");
}

/* An element's first hop is narrow, and so are those of its result. */
static void check_widened(const struct traffic *traffic)
{
	u64 size = world.job->size, bytes = block_bytes();
	u64 ring = size > 1 ? bytes + ((size - 2) * bytes << world.widen) : 0;

	if (world.job->call.kind == WEFT_OP_ALL_REDUCE)
		REQUIRE(traffic->total == ring + (size - 1) * bytes, "bytes in all");
	else if (world.job->call.kind == WEFT_OP_REDUCE_SCATTER)
		REQUIRE(traffic->total == size * ring, "bytes in all");
	else
		REQUIRE(traffic->total <= ring, "bytes in all");
}

void sim_check_bounds(const struct traffic *traffic)
{
	if (world.widen) {
		check_widened(traffic);
		return;
	}
	switch (world.job->call.kind) {
	case WEFT_OP_ALL_REDUCE:
		check_all_reduce(traffic);
		break;
	case WEFT_OP_ALL_GATHER:
	case WEFT_OP_REDUCE_SCATTER:
		check_ring(traffic);
		break;
	case WEFT_OP_BROADCAST:
	case WEFT_OP_REDUCE:
		check_tree(traffic);
		break;
	default:
		check_pairs(traffic);
	}
}
