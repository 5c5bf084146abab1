// SPDX-License-Identifier: GPL-2.0
/*
 * An endpoint's credits, which limit how much its peer has to buffer for it.
 *
 * A credit guarantees memory, so whatever it paid for is kept even if the receiver's cgroup is
 * full. Credits for bytes and immediates are returned on delivery. The credit for an RTS is
 * returned as soon as the RTS is stored within the cgroup's limit.
 */
#include "credit.h"
#include "tx_sched.h"

#define WEFT_MAX_EAGER_COST	(WEFT_MESSAGE_COST + WEFT_MAX_EAGER)
#define WEFT_MEMORY_RETRY	(HZ / 10)

static const u32 weft_credit_limit[WEFT_NR_CREDITS] = {
	[WEFT_CREDIT_BYTES]		= WEFT_MESSAGE_CREDITS,
	[WEFT_CREDIT_IMMEDIATES]	= WEFT_IMMEDIATE_CREDITS,
	[WEFT_CREDIT_RTS]		= WEFT_RTS_CREDITS,
};

/*
 * The fewest credits with which a send may go. When several priorities are waiting, credits are
 * saved up until the longest eager message fits. Otherwise short messages would take each
 * credit as it came and starve a longer one, whatever its priority.
 */
static u32 weft_credit_min(const struct weft_endpoint *ep, enum weft_credit kind)
{
	int waiting = 0;

	for (int i = 0; kind == WEFT_CREDIT_BYTES && i < WEFT_PRIORITIES; i++)
		waiting += !list_empty(&ep->flows[WEFT_Q_MESSAGES][i]) ||
			   !list_empty(&ep->flows[WEFT_Q_DEFERRED][i]);
	return waiting > 1 ? WEFT_MAX_EAGER_COST : 0;
}

/* Spend credits on a frame, which the caller sends if this returns WEFT_XMIT_OK. */
enum weft_xmit weft_credit_spend(struct weft_endpoint *ep, enum weft_credit kind, u32 cost)
{
	u32 left = ep->credits[kind].left;

	if (left < WEFT_MAX_EAGER_COST && left < max(cost, weft_credit_min(ep, kind)))
		return WEFT_XMIT_WAIT;
	if (!weft_frame_room(ep->link))
		return WEFT_XMIT_BUSY;
	ep->credits[kind].left -= cost;
	return WEFT_XMIT_OK;
}

/* Account for credits that the peer has spent. Returns false if it exceeded its limit. */
bool weft_credit_take(struct weft_endpoint *ep, enum weft_credit kind, u32 cost)
{
	ep->credits[kind].spent += cost;
	return ep->credits[kind].spent <= weft_credit_limit[kind];
}

/*
 * Credits are returned in batches. But a message that no receive matches keeps its credits, so
 * a batch may never fill. Hence a peer that has nearly run out is repaid at once.
 */
void weft_credit_return(struct weft_endpoint *ep, enum weft_credit kind, u32 cost)
{
	struct weft_credits *all = ep->credits, *these = &all[kind];
	u32 batch = weft_credit_limit[kind] / 4;
	struct weft_wire_credit *credit;

	these->owed += cost;
	if (!these->owed || ep->ended.reason ||
	    (these->owed < batch && these->spent < weft_credit_limit[kind] - batch / 8))
		return;
	credit = weft_endpoint_frame(ep, WEFT_FRAME_CREDIT, sizeof(*credit));
	credit->reserved = 0;
	for (int i = 0; i < WEFT_NR_CREDITS; i++) {
		credit->counts[i] = cpu_to_le32(all[i].owed);
		all[i].spent -= all[i].owed;
		all[i].owed = 0;
	}
}

/* This ensures that a sender that is short of credits is repaid all that it is owed. */
static_assert(WEFT_MESSAGE_CREDITS / 32 >= WEFT_MAX_EAGER_COST);

int weft_on_credit(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_credit *credit = body;
	u32 count;

	for (int i = 0; i < WEFT_NR_CREDITS; i++) {
		count = le32_to_cpu(credit->counts[i]);
		if (count > weft_credit_limit[i] - ep->credits[i].left)
			return -EPROTO;
		ep->credits[i].left += count;
	}
	if (credit->counts[WEFT_CREDIT_BYTES])
		ep->deferrals.starved = false;
	weft_sched_wake_sends(ep);
	weft_sched_wake(ep, WEFT_Q_IMMEDIATES);
	return 0;
}

/*
 * An unexpected RTS has been stored. Return its credit, unless that overdrew the cgroup.
 * Cgroups are charged by whole pages, so the RTSs after an overdraft only seem to fit, and
 * their credits are withheld too.
 */
void weft_credit_stored(struct weft_endpoint *ep, bool overdrawn)
{
	bool withhold = overdrawn || ep->withheld;

	if (withhold) {
		ep->withheld++;
		weft_endpoint_queue_work(ep, &ep->memory_work, WEFT_MEMORY_RETRY);
	}
	weft_credit_return(ep, WEFT_CREDIT_RTS, !withhold);
}

/* A stored RTS has been delivered or withdrawn, which makes room for another. */
void weft_credit_release(struct weft_endpoint *ep)
{
	if (!ep->withheld)
		return;
	ep->withheld--;
	weft_credit_return(ep, WEFT_CREDIT_RTS, 1);
}

/*
 * A cgroup does not signal when it has room again. So poll, by allocating as much memory as a
 * full set of RTS credits could need.
 */
static void weft_credit_retry(struct work_struct *work)
{
	struct weft_endpoint *ep = container_of(work, struct weft_endpoint, memory_work.work);
	void *room = weft_context_zalloc(ep->object.ctx, WEFT_RTS_CREDITS * SZ_256);

	weft_link_lock(ep->link);
	if (room) {
		weft_credit_return(ep, WEFT_CREDIT_RTS, ep->withheld);
		ep->withheld = 0;
	} else if (ep->withheld && !ep->ended.reason) {
		weft_endpoint_queue_work(ep, &ep->memory_work, WEFT_MEMORY_RETRY);
	}
	kvfree(room);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	weft_object_put(&ep->object);
}

void weft_credits_init(struct weft_endpoint *ep)
{
	for (int i = 0; i < WEFT_NR_CREDITS; i++)
		ep->credits[i].left = weft_credit_limit[i];
	INIT_DELAYED_WORK(&ep->memory_work, weft_credit_retry);
}
