/* SPDX-License-Identifier: GPL-2.0 */
/* Teams: the ranks that take part in one stage of a plan, and the patterns they talk in. */
#ifndef WEFT_TEAM_H
#define WEFT_TEAM_H

#include "plan.h"

enum weft_team_kind {
	WEFT_TEAM_ALL,		/* node by node */
	WEFT_TEAM_NODE,		/* this rank's node, starting at its leader */
	WEFT_TEAM_LEADERS,	/* each node's leader, starting at the root's node */
};

struct weft_team {
	const struct weft_plan *plan;
	enum weft_team_kind kind;
	u32 turn;		/* ranks take turns to lead their node, unless the root is there */
	u32 size;
	u32 me;			/* this rank's index; @size or more if it is not a member */
};

/* One rank's part in binary trees: within its node, and among the leaders. */
struct weft_tree {
	u32 children[4];
	u32 weights[4];		/* the ranks in each child's subtree */
	u32 nr_children;
	u32 parent;
	bool top;
};

/* Data for a pattern: where it is at first, where the result goes, and its length. */
struct weft_data_desc {
	struct weft_buf_ref from, to;
	u32 len;
};

struct weft_team weft_team(const struct weft_plan *plan, enum weft_team_kind kind, u32 turn);
u32 weft_team_rank(const struct weft_team *team, u32 i);

void weft_tree_grow(struct weft_tree *tree, const struct weft_team *team);
void weft_tree_up(const struct weft_tree *tree, struct weft_data_desc data, u32 at,
		  struct weft_step *step);
void weft_tree_down(const struct weft_tree *tree, struct weft_data_desc data, u32 at,
		    struct weft_step *step);

u32 weft_doubling_steps(const struct weft_team *team);
void weft_doubling(const struct weft_team *team, u32 len, u32 at, struct weft_step *step);

/* The block that a rank sends in step @at of a ring. It receives the block of step @at + 1. */
static inline u32 weft_ring_block(const struct weft_team *team, u32 at)
{
	return (team->me + 2 * team->size - 1 - at) % team->size;
}

void weft_ring_reduce(const struct weft_team *team, struct weft_data_desc out,
		      struct weft_data_desc in, u32 at, struct weft_step *step);
void weft_ring_pass(const struct weft_team *team, struct weft_data_desc out,
		    struct weft_data_desc in, struct weft_step *step);

#endif
