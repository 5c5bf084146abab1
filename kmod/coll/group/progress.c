// SPDX-License-Identifier: GPL-2.0
/*
 * The progress query, which finds the late ranks. A rank waits for its neighbours in a plan,
 * but those are mostly waiting for other ranks. So at a deadline it asks every rank how many
 * collectives that rank has submitted.
 */
#include "group.h"

#define WEFT_PROGRESS_TIMEOUT	(HZ / 4)
#define WEFT_RANKS_NAMED	8

u64 weft_progress_answer(struct weft_kernel_ep *kep)
{
	struct weft_group *group = to_member(kep)->group;
	u64 submitted;

	spin_lock(&group->lock);
	submitted = group->submitted;
	spin_unlock(&group->lock);
	return submitted;
}

void weft_progress_heard(struct weft_kernel_ep *kep, u64 submitted)
{
	struct weft_group_member *member = to_member(kep);
	struct weft_group *group = member->group;
	bool last;

	spin_lock(&group->lock);
	last = member->asked && !--group->unanswered;
	member->asked = false;
	member->submitted = max(member->submitted, submitted);
	spin_unlock(&group->lock);
	if (last)
		wake_up(&group->answers);
}

static void weft_progress_ask(struct weft_group *group, struct weft_group_member *member)
{
	spin_lock(&group->lock);
	group->unanswered += !member->asked;
	member->asked = true;
	spin_unlock(&group->lock);
	if (!weft_kernel_ep_query(&member->kep))
		weft_progress_heard(&member->kep, 0);
}

static bool weft_member_absent(struct weft_group_member *member, u64 number)
{
	return member->asked || member->submitted <= number;
}

static bool weft_xfer_req_awaits(const struct weft_xfer_req *xreq, u32 rank)
{
	return weft_xfer_req_in_flight(xreq) && READ_ONCE(xreq->peer) == rank;
}

static bool weft_member_awaited(struct weft_group_member *member, u64 number)
{
	const struct weft_channel *channels = member->group->engine.channels;
	u32 rank = member - member->group->members;

	for (int i = 0; i < WEFT_CHANNELS; i++) {
		if (weft_xfer_req_awaits(&channels[i].send, rank) ||
		    weft_xfer_req_awaits(&channels[i].receive, rank))
			return true;
	}
	return false;
}

/* Record in @detail the ranks for which @late is true. Returns whether there are any. */
static bool weft_progress_name_late(struct weft_group *group, u64 number,
				    bool (*late)(struct weft_group_member *member, u64 number),
				    u64 *detail)
{
	weft_for_each_member(member, group) {
		u64 i = detail[0], rank = member - group->members;

		if (late(member, number) && detail[0]++ < WEFT_RANKS_NAMED)
			detail[1 + i / 4] |= rank << (i % 4 * 16);
	}
	return detail[0];
}

/* The context's lock serializes queries. */
void weft_progress_query(struct weft_group *group, u64 number, struct weft_status *status)
{
	weft_for_each_member(member, group)
		weft_progress_ask(group, member);
	wait_event_timeout(group->answers, !READ_ONCE(group->unanswered) || READ_ONCE(group->left),
			   WEFT_PROGRESS_TIMEOUT);

	weft_fail(status, WEFT_R_RANKS_LATE);
	spin_lock(&group->lock);
	if (!weft_progress_name_late(group, number, weft_member_absent, status->detail))
		weft_progress_name_late(group, number, weft_member_awaited, status->detail);
	spin_unlock(&group->lock);
}
