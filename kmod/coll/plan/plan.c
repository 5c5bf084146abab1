// SPDX-License-Identifier: GPL-2.0
/* Which pattern each collective takes, and over which bytes. */
#include <linux/math64.h>
#include <linux/minmax.h>

#include "team.h"

/* Elements of a block. */
struct weft_run {
	u64 first;
	u64 count;
};

/* Part @i of @parts, which differ by one element at most. */
static struct weft_run weft_run_part(struct weft_run run, u64 parts, u64 i)
{
	u64 rest, each = div64_u64_rem(run.count, parts, &rest);

	return (struct weft_run){ run.first + i * each + min(i, rest), each + (i < rest) };
}

/* Describe @run, read from block @from of "in" and written to block @to of "out". */
static struct weft_data_desc weft_data_desc(const struct weft_plan *plan, struct weft_run run,
					    u32 from, u32 to)
{
	return (struct weft_data_desc){
		{ WEFT_IN, (from * plan->count + run.first) * plan->width },
		{ WEFT_OUT, (to * plan->count + run.first) * plan->width },
		run.count * plan->width,
	};
}

static void weft_copy(const struct weft_plan *plan, struct weft_data_desc data,
		      struct weft_step *step)
{
	if (!plan->in_place)
		step->reduce = (struct weft_reduce){ .to = data.to, .left = data.from,
						     .len = data.len };
}

/* An all-reduce keeps each node's partial result in "out", where wide sums would not fit. */
static bool weft_reduces_by_node(const struct weft_plan *plan)
{
	return plan->layout->nodes > 1 && !plan->widen;
}

/* The team that reduces: the nodes' leaders, each with its node as @tree, or else all ranks. */
static struct weft_team weft_reducers(const struct weft_plan *plan, u32 turn,
				      struct weft_tree *tree)
{
	struct weft_team node = weft_team(plan, WEFT_TEAM_NODE, turn);

	*tree = (struct weft_tree){ .top = true };
	if (!weft_reduces_by_node(plan))
		return weft_team(plan, WEFT_TEAM_ALL, 0);
	weft_tree_grow(tree, &node);
	return weft_team(plan, WEFT_TEAM_LEADERS, turn);
}

/* Apart from @len, the agreement's xfers depend on nothing that the ranks could disagree about. */
bool weft_plan_agree(const struct weft_plan *plan, u32 len, u32 at, struct weft_step *step)
{
	const struct weft_plan common = { .layout = plan->layout, .rank = plan->rank };
	const struct weft_data_desc data = { { WEFT_ACCUM }, { WEFT_ACCUM }, len };
	struct weft_tree tree;
	struct weft_team team = weft_reducers(&common, 0, &tree);
	u32 up = tree.nr_children + !tree.top, down = up + weft_doubling_steps(&team);

	*step = (struct weft_step){};
	if (at < up)
		weft_tree_up(&tree, data, at, step);
	else if (at < down)
		weft_doubling(&team, len, at - up, step);
	else
		weft_tree_down(&tree, data, at - down, step);
	for (int i = 0; i < WEFT_OPERANDS; i++)
		step->reduce.weights.widen[i] = plan->widen;
	return at <= down + tree.nr_children;
}

static void weft_all_reduce_ring(const struct weft_plan *plan, const struct weft_team *ring,
				 struct weft_run run, bool gathered, u32 at,
				 struct weft_step *step)
{
	struct weft_data_desc data[2];

	if (ring->me >= ring->size)
		return;
	for (int i = 0; i < 2; i++) {
		data[i] = weft_data_desc(plan, weft_run_part(run, ring->size,
							     weft_ring_block(ring, at + i)), 0, 0);
		if (gathered || at >= ring->size - 1)
			data[i].from = data[i].to;
	}
	if (at < ring->size - 1)
		weft_ring_reduce(ring, data[0], data[1], at, step);
	else
		weft_ring_pass(ring, data[0], data[1], step);
}

/* Reduce each block up the node's tree, pass all twice round the ring, and send each down again. */
static bool weft_all_reduce(const struct weft_plan *plan, u32 turn, struct weft_run run, u32 at,
			    struct weft_step *step)
{
	struct weft_tree tree;
	struct weft_team ring = weft_reducers(plan, turn, &tree);
	u32 each = tree.top && !tree.nr_children ? 0 : tree.nr_children + 1;
	u32 up = each * ring.size, down = up + 2 * (ring.size - 1);
	struct weft_data_desc data;

	if (at >= down + up)
		return false;
	if (at >= up && at < down) {
		weft_all_reduce_ring(plan, &ring, run, each, at - up, step);
		return true;
	}

	data = weft_data_desc(plan, weft_run_part(run, ring.size, at % down / each), 0, 0);
	if (at < up) {
		weft_tree_up(&tree, data, at % each, step);
	} else {
		data.from = data.to;
		weft_tree_down(&tree, data, (at - down) % each, step);
	}
	return true;
}

/* The ring goes node by node, so a block enters and leaves each node only once. */
static bool weft_block_ring(const struct weft_plan *plan, struct weft_run run, u32 at,
			    struct weft_step *step)
{
	struct weft_team ring = weft_team(plan, WEFT_TEAM_ALL, 0);
	bool reduces = plan->kind == WEFT_OP_REDUCE_SCATTER;
	struct weft_data_desc data[2];
	u32 block;

	if (at >= ring.size - 1)
		return false;
	for (int i = 0; i < 2; i++) {
		block = weft_team_rank(&ring, weft_ring_block(&ring, at + i) + !reduces);
		data[i] = weft_data_desc(plan, run, reduces ? block : 0, reduces ? 0 : block);
	}
	if (reduces) {
		weft_ring_reduce(&ring, data[0], data[1], at, step);
		return true;
	}
	if (at)
		data[0].from = data[0].to;
	else
		weft_copy(plan, data[0], step);
	weft_ring_pass(&ring, data[0], data[1], step);
	return true;
}

static bool weft_rooted_tree(const struct weft_plan *plan, u32 turn, struct weft_run run, u32 at,
			     struct weft_step *step)
{
	struct weft_team node = weft_team(plan, WEFT_TEAM_NODE, turn);
	struct weft_team leaders = weft_team(plan, WEFT_TEAM_LEADERS, turn);
	struct weft_data_desc data = weft_data_desc(plan, run, 0, 0);
	struct weft_tree tree = {};

	weft_tree_grow(&tree, &node);
	weft_tree_grow(&tree, &leaders);
	if (plan->kind == WEFT_OP_REDUCE)
		weft_tree_up(&tree, data, at, step);
	else if (tree.top && at == tree.nr_children + 1)
		weft_copy(plan, data, step);
	else
		weft_tree_down(&tree, data, at, step);
	return at <= tree.nr_children + 1;
}

/* All that this rank sends to @peer, or receives from it, as a range of bytes. */
static struct weft_run weft_pair_bytes(const struct weft_plan *plan, u32 peer, bool sent)
{
	const u64 *starts = sent ? plan->sends : plan->receives;
	u64 block = plan->count * plan->width;

	if (plan->kind == WEFT_OP_ALL_TO_ALL_V)
		return (struct weft_run){ starts[peer], starts[peer + 1] - starts[peer] };
	if (plan->kind == WEFT_OP_ALL_TO_ALL)
		return (struct weft_run){ peer * block, block };
	if (plan->kind == (sent ? WEFT_OP_GATHER : WEFT_OP_SCATTER))
		return (struct weft_run){ 0, peer == plan->root ? block : 0 };
	return (struct weft_run){ peer * block, plan->rank == plan->root ? block : 0 };
}

static struct weft_xfer weft_pair_xfer(const struct weft_plan *plan, u32 peer, bool sent, u64 skip)
{
	struct weft_run bytes = weft_pair_bytes(plan, peer, sent);

	return (struct weft_xfer){
		{ sent ? WEFT_IN : WEFT_OUT, bytes.first + skip },
		skip < bytes.count ? min_t(u64, bytes.count - skip, WEFT_MAX_XFER) : 0, peer,
	};
}

/*
 * In each turn the ranks pair off. A pair's xfers cycle through the channels, starting at a
 * channel that varies with the turn.
 */
static bool weft_pairwise(const struct weft_plan *plan, u32 segment, u32 at, struct weft_step *step)
{
	u32 size = plan->layout->size, turn = segment / WEFT_CHANNELS;
	u32 peer = (turn + size - plan->rank) % size;
	u64 skip = ((u64)at * WEFT_CHANNELS + (segment + turn) % WEFT_CHANNELS) * WEFT_MAX_XFER;
	struct weft_xfer send = weft_pair_xfer(plan, peer, true, skip);
	struct weft_xfer receive = weft_pair_xfer(plan, peer, false, skip);

	if (peer == plan->rank) {
		weft_copy(plan, (struct weft_data_desc){ send.buf, receive.buf, send.len }, step);
		return step->reduce.len;
	}
	step->send = send;
	step->receive = receive;
	if (plan->in_place && send.len && receive.len) {
		step->receive.buf = (struct weft_buf_ref){ WEFT_RECVBUF };
		step->reduce = (struct weft_reduce){ .to = receive.buf, .left = step->receive.buf,
						     .len = receive.len };
	}
	return send.len || receive.len;
}

static bool weft_plan_is_pairwise(const struct weft_plan *plan)
{
	return plan->kind == WEFT_OP_GATHER || plan->kind == WEFT_OP_SCATTER ||
	       plan->kind == WEFT_OP_ALL_TO_ALL || plan->kind == WEFT_OP_ALL_TO_ALL_V;
}

u64 weft_plan_segments(const struct weft_plan *plan)
{
	const struct weft_layout *layout = plan->layout;
	u64 bytes = plan->count * plan->width << plan->widen;
	u32 blocks = 1;

	if (weft_plan_is_pairwise(plan))
		return layout->size * WEFT_CHANNELS;
	if (plan->kind == WEFT_OP_ALL_REDUCE)
		blocks = weft_reduces_by_node(plan) ? layout->nodes : layout->size;
	return max(DIV_ROUND_UP_ULL(bytes, blocks * WEFT_MAX_XFER),
		   min_t(u64, div_u64(bytes, blocks * WEFT_MIN_XFER), WEFT_CHANNELS));
}

static bool weft_pattern(const struct weft_plan *plan, u64 segment, u32 at, struct weft_step *step)
{
	struct weft_run run = { 0, plan->count };

	if (weft_plan_is_pairwise(plan))
		return weft_pairwise(plan, segment, at, step);

	run = weft_run_part(run, weft_plan_segments(plan), segment);
	if (plan->layout->size == 1) {
		weft_copy(plan, weft_data_desc(plan, run, 0, 0), step);
		return !at;
	}
	if (plan->kind == WEFT_OP_ALL_REDUCE)
		return weft_all_reduce(plan, segment, run, at, step);
	if (plan->kind == WEFT_OP_BROADCAST || plan->kind == WEFT_OP_REDUCE)
		return weft_rooted_tree(plan, segment, run, at, step);
	return weft_block_ring(plan, run, at, step);
}

/* Only a sum of several ranks is wide. One rank's input travels as it is. */
static u8 weft_buf_widen(const struct weft_plan *plan, const struct weft_reduce *reduce,
			 struct weft_buf_ref buf)
{
	u32 received = reduce->left.id == WEFT_RECVBUF ? reduce->weights.left :
							 reduce->weights.right;

	if (buf.id == WEFT_ACCUM || (buf.id == WEFT_RECVBUF && received > 1))
		return plan->widen;
	return 0;
}

static void weft_step_widen(const struct weft_plan *plan, struct weft_step *step)
{
	struct weft_reduce *reduce = &step->reduce;

	step->send.len <<= weft_buf_widen(plan, reduce, step->send.buf);
	step->receive.len <<= weft_buf_widen(plan, reduce, step->receive.buf);
	reduce->weights.widen[0] = weft_buf_widen(plan, reduce, reduce->to);
	reduce->weights.widen[1] = weft_buf_widen(plan, reduce, reduce->left);
	reduce->weights.widen[2] = weft_buf_widen(plan, reduce, reduce->right);
}

bool weft_plan_step(const struct weft_plan *plan, u64 segment, u32 at, struct weft_step *step)
{
	*step = (struct weft_step){};
	if (!weft_pattern(plan, segment, at, step))
		return false;
	if (plan->widen)
		weft_step_widen(plan, step);
	return true;
}

/* How many blocks the payload needs to hold the ranks' inputs side by side. */
static u32 weft_piggyback_blocks(const struct weft_plan *plan)
{
	u32 size = plan->layout->size;

	switch (plan->kind) {
	case WEFT_OP_ALL_REDUCE:
	case WEFT_OP_BROADCAST:
	case WEFT_OP_REDUCE:
		return 1;
	case WEFT_OP_ALL_TO_ALL:
		return size * size;
	default:
		return size;
	}
}

static bool weft_piggyback_pays(const struct weft_plan *plan, u64 len)
{
	u32 size = plan->layout->size;

	if (len <= WEFT_SMALL_PIGGYBACK)
		return true;
	/* Between two ranks, a piggybacked all-reduce moves no more bytes than the ring does. */
	return len <= WEFT_LARGE_PIGGYBACK &&
	       (len <= size * WEFT_LEAST_BLOCK || (size == 2 && plan->kind == WEFT_OP_ALL_REDUCE));
}

/* Returns whether the collective is piggybacked, so that the agreement is its only stage. */
bool weft_plan_piggyback(const struct weft_plan *plan, struct weft_piggyback *piggyback)
{
	u32 size = plan->layout->size, rank = plan->rank;
	u64 block = plan->count * plan->width << plan->widen;
	u64 len = block * weft_piggyback_blocks(plan);

	*piggyback = (struct weft_piggyback){};
	/* With a larger block, len may have wrapped around. */
	if (plan->kind == WEFT_OP_ALL_TO_ALL_V || block > WEFT_LARGE_PIGGYBACK ||
	    !weft_piggyback_pays(plan, len))
		return false;
	*piggyback = (struct weft_piggyback){
		.len = len, .load_len = len, .store_len = len, .parts = 1
	};

	switch (plan->kind) {
	case WEFT_OP_ALL_GATHER:
	case WEFT_OP_GATHER:
		piggyback->load_at = rank * block;
		piggyback->load_len = block;
		break;
	case WEFT_OP_ALL_TO_ALL:
		piggyback->stride = size * block;
		piggyback->parts = size;
		piggyback->load_at = rank * piggyback->stride;
		piggyback->load_len = piggyback->stride;
		fallthrough;
	case WEFT_OP_REDUCE_SCATTER:
	case WEFT_OP_SCATTER:
		piggyback->store_at = rank * block;
		piggyback->store_len = block;
		break;
	}
	if (plan->kind == WEFT_OP_BROADCAST || plan->kind == WEFT_OP_SCATTER) {
		if (rank != plan->root)
			piggyback->load_len = 0;
		else if (plan->in_place)
			piggyback->parts = 0;
	}
	if (rank != plan->root && (plan->kind == WEFT_OP_REDUCE || plan->kind == WEFT_OP_GATHER))
		piggyback->parts = 0;
	return true;
}
