// SPDX-License-Identifier: GPL-2.0
/*
 * The gate: a bound on the bulk that all links together have on one device, and
 * the order in which they get its room.
 *
 * Each rail waits with one ticket, for the job that is first on its link. No
 * link can post for another, so the one whose turn has come is fired, and asks
 * again. The keeper sees to it that a link that is stuck holds up no other.
 */
#include "qos.h"

#define WEFT_KEEPER_PERIOD	DIV_ROUND_UP(HZ, 20)
#define WEFT_STALL		(HZ / 4)

static struct weft_rail *weft_turn_rail(const struct weft_turn *turn)
{
	return container_of(turn->ticket, struct weft_rail, pass.ticket);
}

/* The rail whose turn it is, if there is room for it. */
static struct weft_rail *weft_gate_next(struct weft_gate *gate, struct weft_turn *turn)
{
	lockdep_assert_held(&gate->lock);

	if (!weft_line_next(&gate->line, turn) ||
	    !weft_window_open(&gate->full, gate->gauge.bytes, gate->pace.gate, &gate->pace,
			      turn->ticket->urgency.priority >= WEFT_PRIORITY_HIGH))
		return NULL;
	return weft_turn_rail(turn);
}

static void weft_gate_call(struct weft_gate *gate)
{
	struct weft_turn turn;
	struct weft_rail *next = weft_gate_next(gate, &turn);

	if (next)
		weft_link_fire(next->link);
}

static void weft_gate_write_off(struct weft_gate *gate, struct weft_pass *pass)
{
	if (pass->bytes)
		weft_gauge_end(&gate->gauge, pass->bytes, false, ktime_get_ns());
	pass->bytes = 0;
	list_del_init(&pass->node);
	weft_line_leave(&pass->ticket);
}

static void weft_gate_keep(struct work_struct *work)
{
	struct weft_gate *gate = container_of(work, struct weft_gate, keeper.work);
	struct weft_pass *pass, *next;
	struct weft_rail *absent;
	struct weft_turn turn;

	spin_lock(&gate->lock);
	/* It has been called, and can ask again when it comes. */
	absent = gate->moved ? NULL : weft_gate_next(gate, &turn);
	if (absent) {
		weft_line_leave(&absent->pass.ticket);
		weft_link_fire(absent->link);
	}
	list_for_each_entry_safe(pass, next, &gate->passes, node) {
		pass->stalled = time_after(jiffies, pass->moved_at + WEFT_STALL);
		if (pass->stalled)
			weft_gate_write_off(gate, pass);
	}
	gate->moved = false;
	weft_gate_call(gate);
	if (!weft_line_empty(&gate->line))
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &gate->keeper, WEFT_KEEPER_PERIOD);
	spin_unlock(&gate->lock);
}

void weft_gate_init(struct weft_gate *gate)
{
	gate->urgent_until = jiffies;
	spin_lock_init(&gate->lock);
	INIT_LIST_HEAD(&gate->passes);
	INIT_DELAYED_WORK(&gate->keeper, weft_gate_keep);
	weft_line_init(&gate->line);
	for (int i = 0; i < WEFT_GATE_SHARES; i++)
		weft_share_init(&gate->shares[i]);
}

void weft_gate_exit(struct weft_gate *gate)
{
	cancel_delayed_work_sync(&gate->keeper);
}

/* Returns whether the rail may post a piece now. If not, it has a place in line. */
bool weft_gate_ask(struct weft_rail *rail, const struct weft_pace *pace,
		   const struct weft_urgency *urgency, u32 context)
{
	struct weft_gate *gate = &rail->device->gate;
	struct weft_share *share = &gate->shares[context % WEFT_GATE_SHARES];
	struct weft_pass *pass = &rail->pass;
	struct weft_ticket *ticket = &pass->ticket;
	bool open = false;

	spin_lock(&gate->lock);
	if (pass->stalled)
		goto unlock;
	if (ticket->share != share || ticket->urgency.priority != urgency->priority ||
	    ticket->urgency.deadline != urgency->deadline) {
		weft_line_leave(ticket);
		ticket->urgency = *urgency;
		weft_line_join(&gate->line, share, ticket);
	}
	gate->pace = *pace;
	open = weft_gate_next(gate, &pass->turn) == rail;
	/* A rail that waits only for its own pieces needs no keeper. */
	if (!open && (gate->gauge.bytes != pass->bytes || pass->turn.ticket != ticket))
		queue_delayed_work(weft_wqs[WEFT_WQ_POLL], &gate->keeper, WEFT_KEEPER_PERIOD);
	pass->asked = true;
	pass->refused = !open;
unlock:
	spin_unlock(&gate->lock);
	return open;
}

/* It has posted the piece that it asked for. */
void weft_gate_pass(struct weft_rail *rail, u32 len, u64 now)
{
	struct weft_gate *gate = &rail->device->gate;
	struct weft_pass *pass = &rail->pass;

	spin_lock(&gate->lock);
	weft_line_leave(&pass->ticket);
	weft_line_charge(&gate->line, &pass->turn, len);
	weft_gauge_begin(&gate->gauge, len, now);
	if (!pass->bytes) {
		list_add_tail(&pass->node, &gate->passes);
		pass->moved_at = jiffies;
	}
	pass->bytes += len;
	gate->moved = true;
	spin_unlock(&gate->lock);
}

/* A piece has arrived. The gate may have written it off. */
void weft_gate_return(struct weft_rail *rail, u32 len, u64 now)
{
	struct weft_gate *gate = &rail->device->gate;
	struct weft_pass *pass = &rail->pass;

	spin_lock(&gate->lock);
	len = min(len, pass->bytes);
	if (len)
		weft_gauge_end(&gate->gauge, len, true, now);
	pass->bytes -= len;
	if (!pass->bytes)
		list_del_init(&pass->node);
	pass->moved_at = jiffies;
	pass->stalled = false;
	pass->asked = true;
	spin_unlock(&gate->lock);
}

/* The link has been pumped. Unless it was refused in that, it wants nothing more. */
void weft_gate_step_back(struct weft_rail *rail)
{
	struct weft_gate *gate = &rail->device->gate;
	struct weft_pass *pass = &rail->pass;

	if (!pass->asked)
		return;
	spin_lock(&gate->lock);
	if (!pass->refused)
		weft_line_leave(&pass->ticket);
	weft_gate_call(gate);
	spin_unlock(&gate->lock);
	pass->asked = pass->refused;
	pass->refused = false;
}

/* The rail is down. */
void weft_gate_leave(struct weft_rail *rail)
{
	struct weft_gate *gate = &rail->device->gate;

	spin_lock(&gate->lock);
	weft_gate_write_off(gate, &rail->pass);
	weft_gate_call(gate);
	spin_unlock(&gate->lock);
}
