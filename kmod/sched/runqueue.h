/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A line: the order in which tickets are served. It knows no locks and no
 * clock, and also compiles on the host.
 *
 * The higher priority goes first, and then the earlier deadline. Shares that
 * tie in those get equal bytes, and a share's own tickets go as they came. Two
 * floors overrule that:
 *
 * - Those who are passed over get one byte for every WEFT_FLOOR that pass them.
 * - If it is another user's ticket that passes them, and that is not trusted,
 *   they get one for one, unless their own priority is low.
 *
 * Neither begins before WEFT_BURST bytes have passed. Shares get equal bytes of
 * a floor. Within a share, the first floor is for its oldest ticket alone.
 */
#ifndef WEFT_LINE_H
#define WEFT_LINE_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/types.h>
#include <linux/weft.h>

#define WEFT_PRIORITIES	WEFT_PRIORITY_CRITICAL
#define WEFT_FLOOR	8
#define WEFT_BURST	SZ_1M

/* What a ticket is ordered by. */
struct weft_urgency {
	u64 deadline;		/* U64_MAX for none */
	u32 user;
	u8 priority;		/* WEFT_PRIORITY_LOW to WEFT_PRIORITY_CRITICAL */
	bool trusted;
};

struct weft_ticket {
	struct weft_urgency urgency;	/* fixed while it waits */
	struct weft_share *share;	/* NULL unless it waits */
	struct rb_node by_urgency;
	struct list_head by_age;
};

enum weft_floor {
	WEFT_FLOOR_ALL,
	WEFT_FLOOR_USERS,
	WEFT_NR_FLOORS,
};

/* Bytes are counted apart for each floor, and then for each priority. */
#define WEFT_NR_CLOCKS	(WEFT_NR_FLOORS + WEFT_PRIORITIES)

/* One context's part in one line. */
struct weft_share {
	struct list_head node;		/* while it has tickets */
	struct rb_root_cached by_urgency;
	struct list_head by_age;
	u64 served[WEFT_NR_CLOCKS];	/* on the line's clocks */
	s32 owed;			/* to its own oldest ticket */
	bool known;			/* it has waited before */
	bool passed;			/* over, since its last turn */
};

struct weft_line {
	struct list_head shares;	/* the one served longest ago first */
	u64 clocks[WEFT_NR_CLOCKS];
	u64 starts[WEFT_NR_CLOCKS];	/* for a new share */
	s32 owed[WEFT_NR_FLOORS];
};

/* Whose turn it is, and at whose cost. */
struct weft_turn {
	struct weft_ticket *ticket;
	struct weft_share *share;
	struct weft_urgency best;	/* the highest that waits */
	u8 clock;
	u8 passes;			/* bits: the floors that it runs up a debt to */
	u8 repays;			/* and those that it is the due of */
};

void weft_line_init(struct weft_line *line);
void weft_share_init(struct weft_share *share);
void weft_line_join(struct weft_line *line, struct weft_share *share, struct weft_ticket *ticket);
void weft_line_leave(struct weft_ticket *ticket);
/* Changes nothing. Returns false if nobody waits. */
bool weft_line_next(const struct weft_line *line, struct weft_turn *turn);
/* The turn used @cost bytes, WEFT_BURST at most. Its ticket may have gone, but not its share. */
void weft_line_charge(struct weft_line *line, const struct weft_turn *turn, u32 cost);

static inline bool weft_line_empty(const struct weft_line *line)
{
	return list_empty(&line->shares);
}

#endif
