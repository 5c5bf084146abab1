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

/* A run of block number @from in "in", which is bound for block number @to in "out". */
static struct weft_cargo weft_cargo(const struct weft_plan *plan, struct weft_run run, u32 from,
				    u32 to)
{
	return (struct weft_cargo){
		{ WEFT_IN, (from * plan->count + run.first) * plan->width },
		{ WEFT_OUT, (to * plan->count + run.first) * plan->width },
		run.count * plan->width,
	};
}

static void weft_copy(const struct weft_plan *plan, struct weft_cargo cargo,
		      struct weft_round *round)
{
	if (!plan->in_place)
		round->fold = (struct weft_fold){ .to = cargo.to, .left = cargo.from,
						  .len = cargo.len };
}

/* An all-reduce keeps each node's partial result in "out", where wide sums would not fit. */
static bool weft_reduces_by_node(const struct weft_plan *plan)
{
	return plan->layout->nodes > 1 && !plan->widen;
}

/* Those who reduce across nodes, each for its own; or else everybody. */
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

/* Its moves depend on nothing that the ranks could disagree about, but for @len. */
bool weft_plan_vote(const struct weft_plan *plan, u32 len, u32 at, struct weft_round *round)
{
	const struct weft_plan common = { .layout = plan->layout, .rank = plan->rank };
	const struct weft_cargo cargo = { { WEFT_WORK }, { WEFT_WORK }, len };
	struct weft_tree tree;
	struct weft_team team = weft_reducers(&common, 0, &tree);
	u32 up = tree.nr_children + !tree.top, down = up + weft_doubling_rounds(&team);

	*round = (struct weft_round){};
	if (at < up)
		weft_tree_up(&tree, cargo, at, round);
	else if (at < down)
		weft_doubling(&team, len, at - up, round);
	else
		weft_tree_down(&tree, cargo, at - down, round);
	for (int i = 0; i < WEFT_OPERANDS; i++)
		round->fold.weights.widen[i] = plan->widen;
	return at <= down + tree.nr_children;
}

static void weft_all_reduce_ring(const struct weft_plan *plan, const struct weft_team *ring,
				 struct weft_run run, bool gathered, u32 at,
				 struct weft_round *round)
{
	struct weft_cargo cargo[2];

	if (ring->me >= ring->size)
		return;
	for (int i = 0; i < 2; i++) {
		cargo[i] = weft_cargo(plan, weft_run_part(run, ring->size,
							  weft_ring_block(ring, at + i)), 0, 0);
		if (gathered || at >= ring->size - 1)
			cargo[i].from = cargo[i].to;
	}
	if (at < ring->size - 1)
		weft_ring_reduce(ring, cargo[0], cargo[1], at, round);
	else
		weft_ring_pass(ring, cargo[0], cargo[1], round);
}

/* Each block up the node's tree, all of them twice round the ring, and each down again. */
static bool weft_all_reduce(const struct weft_plan *plan, u32 turn, struct weft_run run, u32 at,
			    struct weft_round *round)
{
	struct weft_tree tree;
	struct weft_team ring = weft_reducers(plan, turn, &tree);
	u32 each = tree.top && !tree.nr_children ? 0 : tree.nr_children + 1;
	u32 up = each * ring.size, down = up + 2 * (ring.size - 1);
	struct weft_cargo cargo;

	if (at >= down + up)
		return false;
	if (at >= up && at < down) {
		weft_all_reduce_ring(plan, &ring, run, each, at - up, round);
		return true;
	}

	cargo = weft_cargo(plan, weft_run_part(run, ring.size, at % down / each), 0, 0);
	if (at < up) {
		weft_tree_up(&tree, cargo, at % each, round);
	} else {
		cargo.from = cargo.to;
		weft_tree_down(&tree, cargo, (at - down) % each, round);
	}
	return true;
}

/* The ring goes node by node, so a block enters and leaves each node only once. */
static bool weft_block_ring(const struct weft_plan *plan, struct weft_run run, u32 at,
			    struct weft_round *round)
{
	struct weft_team ring = weft_team(plan, WEFT_TEAM_ALL, 0);
	bool reduces = plan->kind == WEFT_OP_REDUCE_SCATTER;
	struct weft_cargo cargo[2];
	u32 block;

	if (at >= ring.size - 1)
		return false;
	for (int i = 0; i < 2; i++) {
		block = weft_team_rank(&ring, weft_ring_block(&ring, at + i) + !reduces);
		cargo[i] = weft_cargo(plan, run, reduces ? block : 0, reduces ? 0 : block);
	}
	if (reduces) {
		weft_ring_reduce(&ring, cargo[0], cargo[1], at, round);
		return true;
	}
	if (at)
		cargo[0].from = cargo[0].to;
	else
		weft_copy(plan, cargo[0], round);
	weft_ring_pass(&ring, cargo[0], cargo[1], round);
	return true;
}

static bool weft_rooted_tree(const struct weft_plan *plan, u32 turn, struct weft_run run, u32 at,
			     struct weft_round *round)
{
	struct weft_team node = weft_team(plan, WEFT_TEAM_NODE, turn);
	struct weft_team leaders = weft_team(plan, WEFT_TEAM_LEADERS, turn);
	struct weft_cargo cargo = weft_cargo(plan, run, 0, 0);
	struct weft_tree tree = {};

	weft_tree_grow(&tree, &node);
	weft_tree_grow(&tree, &leaders);
	if (plan->kind == WEFT_OP_REDUCE)
		weft_tree_up(&tree, cargo, at, round);
	else if (tree.top && at == tree.nr_children + 1)
		weft_copy(plan, cargo, round);
	else
		weft_tree_down(&tree, cargo, at, round);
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

static struct weft_move weft_pair_move(const struct weft_plan *plan, u32 peer, bool sent, u64 skip)
{
	struct weft_run bytes = weft_pair_bytes(plan, peer, sent);

	return (struct weft_move){
		{ sent ? WEFT_IN : WEFT_OUT, bytes.first + skip },
		skip < bytes.count ? min_t(u64, bytes.count - skip, WEFT_CHUNK) : 0, peer,
	};
}

/* In each turn the ranks pair off. A pair's chunks go round the tracks, from one that varies. */
static bool weft_pairwise(const struct weft_plan *plan, u32 slice, u32 at, struct weft_round *round)
{
	u32 size = plan->layout->size, turn = slice / WEFT_TRACKS;
	u32 peer = (turn + size - plan->rank) % size;
	u64 skip = ((u64)at * WEFT_TRACKS + (slice + turn) % WEFT_TRACKS) * WEFT_CHUNK;
	struct weft_move send = weft_pair_move(plan, peer, true, skip);
	struct weft_move receive = weft_pair_move(plan, peer, false, skip);

	if (peer == plan->rank) {
		weft_copy(plan, (struct weft_cargo){ send.spot, receive.spot, send.len }, round);
		return round->fold.len;
	}
	round->send = send;
	round->receive = receive;
	if (plan->in_place && send.len && receive.len) {
		round->receive.spot = (struct weft_spot){ WEFT_INBOX };
		round->fold = (struct weft_fold){ .to = receive.spot, .left = round->receive.spot,
						  .len = receive.len };
	}
	return send.len || receive.len;
}

static bool weft_plan_is_pairwise(const struct weft_plan *plan)
{
	return plan->kind == WEFT_OP_GATHER || plan->kind == WEFT_OP_SCATTER ||
	       plan->kind == WEFT_OP_ALL_TO_ALL || plan->kind == WEFT_OP_ALL_TO_ALL_V;
}

u64 weft_plan_slices(const struct weft_plan *plan)
{
	const struct weft_layout *layout = plan->layout;
	u64 bytes = plan->count * plan->width << plan->widen;
	u32 blocks = 1;

	if (weft_plan_is_pairwise(plan))
		return layout->size * WEFT_TRACKS;
	if (plan->kind == WEFT_OP_ALL_REDUCE)
		blocks = weft_reduces_by_node(plan) ? layout->nodes : layout->size;
	return max(DIV_ROUND_UP_ULL(bytes, blocks * WEFT_CHUNK),
		   min_t(u64, div_u64(bytes, blocks * WEFT_LEAST_CHUNK), WEFT_TRACKS));
}

static bool weft_pattern(const struct weft_plan *plan, u64 slice, u32 at, struct weft_round *round)
{
	struct weft_run run = { 0, plan->count };

	if (weft_plan_is_pairwise(plan))
		return weft_pairwise(plan, slice, at, round);

	run = weft_run_part(run, weft_plan_slices(plan), slice);
	if (plan->layout->size == 1) {
		weft_copy(plan, weft_cargo(plan, run, 0, 0), round);
		return !at;
	}
	if (plan->kind == WEFT_OP_ALL_REDUCE)
		return weft_all_reduce(plan, slice, run, at, round);
	if (plan->kind == WEFT_OP_BROADCAST || plan->kind == WEFT_OP_REDUCE)
		return weft_rooted_tree(plan, slice, run, at, round);
	return weft_block_ring(plan, run, at, round);
}

/* Only a sum of several ranks is wide. One rank's input travels as it is. */
static u8 weft_spot_widen(const struct weft_plan *plan, const struct weft_fold *fold,
			  struct weft_spot spot)
{
	u32 received = fold->left.area == WEFT_INBOX ? fold->weights.left : fold->weights.right;

	if (spot.area == WEFT_WORK || (spot.area == WEFT_INBOX && received > 1))
		return plan->widen;
	return 0;
}

static void weft_round_widen(const struct weft_plan *plan, struct weft_round *round)
{
	struct weft_fold *fold = &round->fold;

	round->send.len <<= weft_spot_widen(plan, fold, round->send.spot);
	round->receive.len <<= weft_spot_widen(plan, fold, round->receive.spot);
	fold->weights.widen[0] = weft_spot_widen(plan, fold, fold->to);
	fold->weights.widen[1] = weft_spot_widen(plan, fold, fold->left);
	fold->weights.widen[2] = weft_spot_widen(plan, fold, fold->right);
}

bool weft_plan_round(const struct weft_plan *plan, u64 slice, u32 at, struct weft_round *round)
{
	*round = (struct weft_round){};
	if (!weft_pattern(plan, slice, at, round))
		return false;
	if (plan->widen)
		weft_round_widen(plan, round);
	return true;
}

/* In how many blocks the ranks' inputs lie side by side. */
static u32 weft_ride_blocks(const struct weft_plan *plan)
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

static bool weft_ride_pays(const struct weft_plan *plan, u64 len)
{
	u32 size = plan->layout->size;

	if (len <= WEFT_SMALL_RIDE)
		return true;
	/* Between two ranks it moves no more than the ring does. */
	return len <= WEFT_LARGE_RIDE &&
	       (len <= size * WEFT_LEAST_BLOCK || (size == 2 && plan->kind == WEFT_OP_ALL_REDUCE));
}

/* Returns whether the vote is all that it takes. */
bool weft_plan_ride(const struct weft_plan *plan, struct weft_ride *ride)
{
	u32 size = plan->layout->size, rank = plan->rank;
	u64 block = plan->count * plan->width << plan->widen;
	u64 len = block * weft_ride_blocks(plan);

	*ride = (struct weft_ride){};
	/* With a larger block, len may have wrapped around. */
	if (plan->kind == WEFT_OP_ALL_TO_ALL_V || block > WEFT_LARGE_RIDE ||
	    !weft_ride_pays(plan, len))
		return false;
	*ride = (struct weft_ride){ .len = len, .load_len = len, .store_len = len, .parts = 1 };

	switch (plan->kind) {
	case WEFT_OP_ALL_GATHER:
	case WEFT_OP_GATHER:
		ride->load_at = rank * block;
		ride->load_len = block;
		break;
	case WEFT_OP_ALL_TO_ALL:
		ride->stride = size * block;
		ride->parts = size;
		ride->load_at = rank * ride->stride;
		ride->load_len = ride->stride;
		fallthrough;
	case WEFT_OP_REDUCE_SCATTER:
	case WEFT_OP_SCATTER:
		ride->store_at = rank * block;
		ride->store_len = block;
		break;
	}
	if (plan->kind == WEFT_OP_BROADCAST || plan->kind == WEFT_OP_SCATTER) {
		if (rank != plan->root)
			ride->load_len = 0;
		else if (plan->in_place)
			ride->parts = 0;
	}
	if (rank != plan->root && (plan->kind == WEFT_OP_REDUCE || plan->kind == WEFT_OP_GATHER))
		ride->parts = 0;
	return true;
}
