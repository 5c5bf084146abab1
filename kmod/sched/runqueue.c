// SPDX-License-Identifier: GPL-2.0
/* The scheduler's order. Finding a turn looks at each share that waits, but at no more. */
#include <linux/minmax.h>

#include "runqueue.h"

/* In a turn's bits, beside the line's floors: that within the share. */
#define WEFT_FLOOR_OWN	WEFT_NR_FLOORS

void weft_line_init(struct weft_line *line)
{
	*line = (struct weft_line){};
	INIT_LIST_HEAD(&line->shares);
}

void weft_share_init(struct weft_share *share)
{
	*share = (struct weft_share){};
	INIT_LIST_HEAD(&share->by_age);
}

static bool weft_urgency_above(const struct weft_urgency *a, const struct weft_urgency *b)
{
	if (a->priority != b->priority)
		return a->priority > b->priority;
	return a->deadline < b->deadline;
}

static bool weft_outranks(const struct weft_ticket *a, const struct weft_ticket *b)
{
	return weft_urgency_above(&a->urgency, &b->urgency);
}

static bool weft_ticket_less(struct rb_node *a, const struct rb_node *b)
{
	return weft_outranks(rb_entry(a, struct weft_ticket, by_urgency),
			     rb_entry(b, struct weft_ticket, by_urgency));
}

/*
 * A clock stands still while shares that start at it take turns, so an endless
 * supply of new ones would starve the rest. They start a little ahead.
 */
static void weft_share_enter(struct weft_line *line, struct weft_share *share)
{
	for (int i = 0; i < WEFT_NR_CLOCKS && !share->known; i++)
		share->served[i] = line->starts[i];
	share->known = true;
	share->passed = false;
	list_add_tail(&share->node, &line->shares);
}

void weft_line_join(struct weft_line *line, struct weft_share *share, struct weft_ticket *ticket)
{
	if (list_empty(&share->by_age))
		weft_share_enter(line, share);
	list_add_tail(&ticket->by_age, &share->by_age);
	rb_add_cached(&ticket->by_urgency, &share->by_urgency, weft_ticket_less);
	ticket->share = share;
}

void weft_line_leave(struct weft_ticket *ticket)
{
	struct weft_share *share = ticket->share;

	if (!share)
		return;
	ticket->share = NULL;
	rb_erase_cached(&ticket->by_urgency, &share->by_urgency);
	list_del(&ticket->by_age);
	if (list_empty(&share->by_age))
		list_del(&share->node);
}

static struct weft_ticket *weft_share_first(const struct weft_share *share)
{
	return rb_entry(rb_first_cached(&share->by_urgency), struct weft_ticket, by_urgency);
}

static u8 weft_ticket_clock(const struct weft_ticket *ticket)
{
	return WEFT_NR_FLOORS + ticket->urgency.priority - WEFT_PRIORITY_LOW;
}

/* Time that a share did not use is not saved up. */
static u64 weft_share_served(const struct weft_line *line, const struct weft_share *share, u8 clock)
{
	return max(share->served[clock], line->clocks[clock]);
}

static bool weft_had_less(const struct weft_line *line, const struct weft_ticket *a,
			  const struct weft_ticket *b, u8 clock)
{
	return weft_share_served(line, a->share, clock) < weft_share_served(line, b->share, clock);
}

static bool weft_goes_before(const struct weft_line *line, const struct weft_ticket *a,
			     const struct weft_ticket *b)
{
	if (weft_outranks(b, a))
		return false;
	return weft_outranks(a, b) || weft_had_less(line, a, b, weft_ticket_clock(a));
}

static struct weft_ticket *weft_line_best(const struct weft_line *line)
{
	struct weft_ticket *best = NULL, *first;
	const struct weft_share *share;

	list_for_each_entry(share, &line->shares, node) {
		first = weft_share_first(share);
		if (!best || weft_goes_before(line, first, best))
			best = first;
	}
	return best;
}

static bool weft_floor_covers(enum weft_floor floor, const struct weft_ticket *best,
			      const struct weft_ticket *other)
{
	if (!weft_outranks(best, other))
		return false;
	return floor == WEFT_FLOOR_ALL ||
	       (!best->urgency.trusted && best->urgency.user != other->urgency.user &&
		other->urgency.priority != WEFT_PRIORITY_LOW);
}

/*
 * Of those that @best passes over, the one that has had least of the floor. A
 * share that was passed over earlier keeps its claim, or it could starve by
 * being the best just whenever the floor is due.
 */
static struct weft_ticket *weft_floor_first(const struct weft_line *line, enum weft_floor floor,
					    const struct weft_ticket *best)
{
	bool claims = floor == WEFT_FLOOR_ALL && line->owed[floor] >= WEFT_BURST;
	struct weft_ticket *least = NULL, *first;
	const struct weft_share *share;

	list_for_each_entry(share, &line->shares, node) {
		first = weft_share_first(share);
		if (!weft_floor_covers(floor, best, first) && !(claims && share->passed))
			continue;
		if (!least || weft_had_less(line, first, least, floor))
			least = first;
	}
	return least;
}

/* @other, if there is one, either has the turn or is owed for it. */
static void weft_turn_weigh(struct weft_turn *turn, unsigned int floor, s32 owed,
			    struct weft_ticket *other)
{
	if (other && owed >= WEFT_BURST) {
		turn->ticket = other;
		turn->repays |= 1U << floor;
	} else if (other) {
		turn->passes |= 1U << floor;
	}
}

static void weft_turn_floors(struct weft_turn *turn, const struct weft_line *line,
			     const struct weft_ticket *best)
{
	for (int i = 0; i < WEFT_NR_FLOORS; i++) {
		weft_turn_weigh(turn, i, line->owed[i], weft_floor_first(line, i, best));
		if (turn->repays) {
			turn->passes = 0;
			turn->clock = i;
			return;
		}
	}
}

bool weft_line_next(const struct weft_line *line, struct weft_turn *turn)
{
	struct weft_ticket *best = weft_line_best(line), *oldest;

	if (!best)
		return false;
	*turn = (struct weft_turn){
		.ticket	= best,
		.best	= best->urgency,
		.clock	= weft_ticket_clock(best),
	};
	if (!list_is_singular(&line->shares))
		weft_turn_floors(turn, line, best);

	turn->share = turn->ticket->share;
	oldest = list_first_entry(&turn->share->by_age, struct weft_ticket, by_age);
	weft_turn_weigh(turn, WEFT_FLOOR_OWN, turn->share->owed,
			weft_outranks(turn->ticket, oldest) ? oldest : NULL);
	return true;
}

static void weft_floor_charge(s32 *owed, const struct weft_turn *turn, unsigned int floor, u32 cost,
			      u32 rate)
{
	if (turn->passes & 1U << floor)
		*owed += cost;
	else if (turn->repays & 1U << floor)
		*owed -= cost * rate;
}

static void weft_line_pass(struct weft_line *line, const struct weft_urgency *best)
{
	struct weft_share *share;

	list_for_each_entry(share, &line->shares, node)
		share->passed |= weft_urgency_above(best, &weft_share_first(share)->urgency);
}

void weft_line_charge(struct weft_line *line, const struct weft_turn *turn, u32 cost)
{
	struct weft_share *share = turn->share;
	u64 began = weft_share_served(line, share, turn->clock);

	line->clocks[turn->clock] = began;
	line->starts[turn->clock] = began + (cost + 1) / 2;
	share->served[turn->clock] = began + cost;
	weft_floor_charge(&line->owed[WEFT_FLOOR_ALL], turn, WEFT_FLOOR_ALL, cost, WEFT_FLOOR);
	weft_floor_charge(&line->owed[WEFT_FLOOR_USERS], turn, WEFT_FLOOR_USERS, cost, 1);
	weft_floor_charge(&share->owed, turn, WEFT_FLOOR_OWN, cost, WEFT_FLOOR);

	if (turn->passes & 1U << WEFT_FLOOR_ALL)
		weft_line_pass(line, &turn->best);
	share->passed = false;
	if (!list_empty(&share->by_age))
		list_move_tail(&share->node, &line->shares);
}
