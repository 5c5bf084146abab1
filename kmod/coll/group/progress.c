// SPDX-License-Identifier: GPL-2.0
/*
 * Finding out who is late. A rank waits for its neighbours in a plan, who mostly
 * wait for somebody else; so at a deadline it asks every rank how far it is.
 */
#include "group.h"

#define WEFT_ROLL_TIMEOUT	(HZ / 4)
#define WEFT_RANKS_NAMED	8

u64 weft_roll_answer(struct weft_tenant *tenant)
{
	struct weft_group *group = to_mate(tenant)->group;
	u64 submitted;

	spin_lock(&group->lock);
	submitted = group->submitted;
	spin_unlock(&group->lock);
	return submitted;
}

void weft_roll_heard(struct weft_tenant *tenant, u64 submitted)
{
	struct weft_mate *mate = to_mate(tenant);
	struct weft_group *group = mate->group;
	bool last;

	spin_lock(&group->lock);
	last = mate->asked && !--group->unanswered;
	mate->asked = false;
	mate->submitted = max(mate->submitted, submitted);
	spin_unlock(&group->lock);
	if (last)
		wake_up(&group->answers);
}

static void weft_roll_ask(struct weft_group *group, struct weft_mate *mate)
{
	spin_lock(&group->lock);
	group->unanswered += !mate->asked;
	mate->asked = true;
	spin_unlock(&group->lock);
	if (!weft_tenant_ask(&mate->tenant))
		weft_roll_heard(&mate->tenant, 0);
}

static bool weft_mate_absent(struct weft_mate *mate, u64 number)
{
	return mate->asked || mate->submitted <= number;
}

static bool weft_transfer_awaits(const struct weft_transfer *transfer, u32 rank)
{
	return weft_transfer_under_way(transfer) && READ_ONCE(transfer->peer) == rank;
}

static bool weft_mate_awaited(struct weft_mate *mate, u64 number)
{
	const struct weft_track *tracks = mate->group->engine.tracks;
	u32 rank = mate - mate->group->mates;

	for (int i = 0; i < WEFT_TRACKS; i++) {
		if (weft_transfer_awaits(&tracks[i].send, rank) ||
		    weft_transfer_awaits(&tracks[i].receive, rank))
			return true;
	}
	return false;
}

/* Returns whether there are any. */
static bool weft_roll_name(struct weft_group *group, u64 number,
			   bool (*late)(struct weft_mate *mate, u64 number), u64 *detail)
{
	weft_for_each_mate(mate, group) {
		u64 i = detail[0], rank = mate - group->mates;

		if (late(mate, number) && detail[0]++ < WEFT_RANKS_NAMED)
			detail[1 + i / 4] |= rank << (i % 4 * 16);
	}
	return detail[0];
}

/* The context's lock keeps two of these apart. */
void weft_roll_call(struct weft_group *group, u64 number, struct weft_status *status)
{
	weft_for_each_mate(mate, group)
		weft_roll_ask(group, mate);
	wait_event_timeout(group->answers, !READ_ONCE(group->unanswered) || READ_ONCE(group->left),
			   WEFT_ROLL_TIMEOUT);

	weft_fail(status, WEFT_R_RANKS_LATE);
	spin_lock(&group->lock);
	if (!weft_roll_name(group, number, weft_mate_absent, status->detail))
		weft_roll_name(group, number, weft_mate_awaited, status->detail);
	spin_unlock(&group->lock);
}
