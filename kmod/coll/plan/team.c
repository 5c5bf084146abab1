// SPDX-License-Identifier: GPL-2.0
/* The layout of ranks on nodes, and the steps of trees, recursive doubling and rings. */
#include <linux/log2.h>
#include <linux/minmax.h>

#include "team.h"

static const struct weft_buf_ref weft_accum = { WEFT_ACCUM }, weft_recvbuf = { WEFT_RECVBUF };

/* @words has room for WEFT_LAYOUT_WORDS(@size). */
void weft_layout_init(struct weft_layout *layout, u16 *words, const struct weft_member *members,
		      u32 size)
{
	u32 placed = 0;

	*layout = (struct weft_layout){
		size, 0, words, words + size, words + 2 * size, words + 3 * size,
	};
	for (u32 rank = 0; rank < size; rank++)
		layout->place[rank] = size;

	for (u32 first = 0; first < size; first++) {
		if (layout->place[first] < size)
			continue;
		layout->start[layout->nodes] = placed;
		for (u32 rank = first; rank < size; rank++) {
			if (members[rank].node != members[first].node)
				continue;
			layout->node[rank] = layout->nodes;
			layout->place[rank] = placed;
			layout->order[placed++] = rank;
		}
		layout->nodes++;
	}
	layout->start[layout->nodes] = size;
}

static u32 weft_node_size(const struct weft_layout *layout, u32 node)
{
	return layout->start[node + 1] - layout->start[node];
}

/* Which of the node's ranks leads it. */
static u32 weft_node_lead(const struct weft_team *team, u32 node)
{
	const struct weft_plan *plan = team->plan;
	const struct weft_layout *layout = plan->layout;

	if ((plan->kind == WEFT_OP_BROADCAST || plan->kind == WEFT_OP_REDUCE) &&
	    node == layout->node[plan->root])
		return layout->place[plan->root] - layout->start[node];
	return team->turn % weft_node_size(layout, node);
}

struct weft_team weft_team(const struct weft_plan *plan, enum weft_team_kind kind, u32 turn)
{
	const struct weft_layout *layout = plan->layout;
	struct weft_team team = { plan, kind, turn, layout->size, layout->place[plan->rank] };
	u32 node = layout->node[plan->rank];

	if (kind == WEFT_TEAM_ALL)
		return team;
	team.size = weft_node_size(layout, node);
	team.me = (team.me - layout->start[node] + team.size - weft_node_lead(&team, node)) %
		  team.size;
	if (kind == WEFT_TEAM_LEADERS) {
		team.size = layout->nodes;
		team.me = team.me ? team.size :
				    (node + team.size - layout->node[plan->root]) % team.size;
	}
	return team;
}

/* @i wraps around. */
u32 weft_team_rank(const struct weft_team *team, u32 i)
{
	const struct weft_layout *layout = team->plan->layout;
	u32 node = layout->node[team->plan->rank];

	if (team->kind == WEFT_TEAM_ALL)
		return layout->order[i % team->size];
	if (team->kind == WEFT_TEAM_LEADERS) {
		node = (i + layout->node[team->plan->root]) % team->size;
		i = 0;
	}
	return layout->order[layout->start[node] +
			     (i + weft_node_lead(team, node)) % weft_node_size(layout, node)];
}

/* How many ranks the @count members from @first on stand for. Member numbers wrap around. */
static u32 weft_team_weight(const struct weft_team *team, u32 first, u32 count)
{
	const struct weft_layout *layout = team->plan->layout;
	u32 node, end;

	if (team->kind != WEFT_TEAM_LEADERS)
		return count;
	node = (first + layout->node[team->plan->root]) % team->size;
	end = node + count;
	if (end > team->size)
		return layout->size - layout->start[node] + layout->start[end - team->size];
	return layout->start[end] - layout->start[node];
}

/* As weft_team_weight(), but stops at the end of the team. */
static u32 weft_span_weight(const struct weft_team *team, u32 first, u32 count)
{
	if (first >= team->size)
		return 0;
	return weft_team_weight(team, first, min(count, team->size - first));
}

static u32 weft_subtree_weight(const struct weft_team *team, u32 top)
{
	u32 weight = 0;

	for (u32 first = top, count = 1; first < team->size; first = 2 * first + 1, count *= 2)
		weight += weft_span_weight(team, first, count);
	return weight;
}

/* Add @team's binary tree above the levels that @tree has. @tree starts as all zeros. */
void weft_tree_grow(struct weft_tree *tree, const struct weft_team *team)
{
	if (team->me >= team->size)
		return;
	for (u32 i = 2 * team->me + 1; i <= 2 * team->me + 2 && i < team->size; i++) {
		tree->weights[tree->nr_children] = weft_subtree_weight(team, i);
		tree->children[tree->nr_children++] = weft_team_rank(team, i);
	}
	tree->top = !team->me;
	if (team->me)
		tree->parent = weft_team_rank(team, (team->me - 1) / 2);
}

/* A top with no children leaves its data in place. */
void weft_tree_up(const struct weft_tree *tree, struct weft_data_desc data, u32 at,
		  struct weft_step *step)
{
	struct weft_buf_ref held = at ? weft_accum : data.from;
	bool last = tree->top && at + 1 == tree->nr_children;

	if (at < tree->nr_children) {
		step->receive = (struct weft_xfer){ weft_recvbuf, data.len, tree->children[at] };
		step->reduce = (struct weft_reduce){
			last ? data.to : weft_accum, held, weft_recvbuf, data.len,
			{ 1, tree->weights[at] },
		};
		for (u32 i = 0; i < at; i++)
			step->reduce.weights.left += tree->weights[i];
	} else if (at == tree->nr_children && !tree->top) {
		step->send = (struct weft_xfer){ held, data.len, tree->parent };
	}
}

/* Children on other nodes come first, since their data has further to go. */
void weft_tree_down(const struct weft_tree *tree, struct weft_data_desc data, u32 at,
		    struct weft_step *step)
{
	if (!at && !tree->top)
		step->receive = (struct weft_xfer){ data.to, data.len, tree->parent };
	else if (at && at <= tree->nr_children)
		step->send = (struct weft_xfer){
			tree->top ? data.from : data.to, data.len,
			tree->children[tree->nr_children - at],
		};
}

u32 weft_doubling_steps(const struct weft_team *team)
{
	return ilog2(team->size) + 2;
}

/* How many ranks' inputs @member's accumulator holds when step @at of recursive doubling begins. */
static u32 weft_doubling_weight(const struct weft_team *team, u32 member, u32 at)
{
	u32 core = 1U << ilog2(team->size), count, first;

	if (!at)
		return weft_team_weight(team, member, 1);
	count = 1U << (at - 1);
	first = member & ~(count - 1);
	return weft_span_weight(team, first, count) + weft_span_weight(team, first + core, count);
}

/*
 * Reduce the accumulators of all members by recursive doubling. Members beyond the largest
 * power of two send their data in the first step, and receive the result in the last. Partners
 * reduce in the same order, and so get the same bits.
 */
void weft_doubling(const struct weft_team *team, u32 len, u32 at, struct weft_step *step)
{
	u32 levels = ilog2(team->size), core = 1U << levels;
	bool edge = !at || at > levels;
	u32 other = team->me ^ (edge ? core : 1U << (at - 1));
	struct weft_xfer xfer = { weft_accum, len, weft_team_rank(team, other) };
	bool lower = team->me < other;

	if (team->me >= (edge ? team->size : core) || other >= team->size)
		return;
	if (!edge || lower == !!at)
		step->send = xfer;
	else
		step->receive = xfer;
	if (edge && (at || !lower))
		return;
	step->receive = (struct weft_xfer){ weft_recvbuf, len, xfer.peer };
	step->reduce = (struct weft_reduce){
		weft_accum, lower ? weft_accum : weft_recvbuf,
		lower ? weft_recvbuf : weft_accum, len,
		{ weft_doubling_weight(team, min(team->me, other), at),
		  weft_doubling_weight(team, max(team->me, other), at) },
	};
}

/* After size - 1 steps each member has reduced the block of its own number. */
void weft_ring_reduce(const struct weft_team *team, struct weft_data_desc out,
		      struct weft_data_desc in, u32 at, struct weft_step *step)
{
	bool last = at == team->size - 2;

	out.from = at ? weft_accum : out.from;
	weft_ring_pass(team, out, in, step);
	step->receive.buf = weft_recvbuf;
	step->reduce = (struct weft_reduce){
		last ? in.to : weft_accum, weft_recvbuf, in.from, in.len,
		{ weft_team_weight(team, team->me + team->size - 1 - at, at + 1),
		  weft_team_weight(team, team->me, 1) },
	};
}

void weft_ring_pass(const struct weft_team *team, struct weft_data_desc out,
		    struct weft_data_desc in, struct weft_step *step)
{
	step->send = (struct weft_xfer){ out.from, out.len, weft_team_rank(team, team->me + 1) };
	step->receive = (struct weft_xfer){
		in.to, in.len, weft_team_rank(team, team->me + team->size - 1),
	};
}
