// SPDX-License-Identifier: GPL-2.0
/* What a link tells the operations: frames, room for more, its rails, and its end. */
#include <linux/nospec.h>

#include "service.h"

#define FIXED(handler, body)		{ handler, sizeof(struct body), sizeof(struct body) }
#define LATE(handler, body)		{ handler, sizeof(struct body), sizeof(struct body), true }
#define VARIABLE(handler, body, extra) \
	{ handler, sizeof(struct body), sizeof(struct body) + (extra) }

static const struct weft_frame_def {
	weft_frame_fn *handler;
	u16 least;
	u16 most;
	bool late;	/* it counts even after our CLOSE */
} weft_frames[] = {
	[WEFT_FRAME_CONNECT]	= FIXED(NULL, weft_wire_connect),
	[WEFT_FRAME_ACCEPT]	= FIXED(weft_on_accept, weft_wire_pair),
	[WEFT_FRAME_REFUSE]	= FIXED(weft_on_refuse, weft_wire_pair),
	[WEFT_FRAME_CLOSE]	= LATE(weft_on_close, weft_wire_pair),
	[WEFT_FRAME_CREDIT]	= FIXED(weft_on_credit, weft_wire_pair),
	[WEFT_FRAME_MESSAGE]	= VARIABLE(weft_on_message, weft_wire_message, WEFT_MAX_EAGER),
	[WEFT_FRAME_IMMEDIATE]	= FIXED(weft_on_immediate, weft_wire_immediate),
	[WEFT_FRAME_ANNOUNCE]	= FIXED(weft_on_announce, weft_wire_announce),
	[WEFT_FRAME_PULL]	= LATE(weft_on_pull, weft_wire_pull),
	[WEFT_FRAME_PUSHED]	= FIXED(weft_on_pushed, weft_wire_note),
	[WEFT_FRAME_STOP]	= LATE(weft_on_stop, weft_wire_pair),
	[WEFT_FRAME_ABORT]	= FIXED(weft_on_abort, weft_wire_pair),
	[WEFT_FRAME_ABORTED]	= FIXED(weft_on_aborted, weft_wire_pair),
	[WEFT_FRAME_IMPORT]	= FIXED(weft_on_import, weft_wire_import),
	[WEFT_FRAME_KEYS]	= VARIABLE(weft_on_keys, weft_wire_keys,
					   WEFT_KEYS_PER_FRAME * sizeof(struct weft_wire_key)),
	[WEFT_FRAME_REVOKE]	= FIXED(weft_on_revoke, weft_wire_pair),
	[WEFT_FRAME_RELEASE]	= FIXED(weft_on_release, weft_wire_pair),
	[WEFT_FRAME_ATOMIC]	= FIXED(weft_on_atomic, weft_wire_atomic),
	[WEFT_FRAME_RESULT]	= FIXED(weft_on_result, weft_wire_result),
	[WEFT_FRAME_JOIN]	= FIXED(NULL, weft_wire_join),
	[WEFT_FRAME_TRIM]	= LATE(weft_on_trim, weft_wire_note),
	[WEFT_FRAME_LOOKUP]	= FIXED(weft_on_lookup, weft_wire_lookup),
	[WEFT_FRAME_ALLOC]	= FIXED(weft_on_alloc, weft_wire_alloc),
	[WEFT_FRAME_DENY]	= FIXED(weft_on_deny, weft_wire_note),
	[WEFT_FRAME_RENEW]	= FIXED(weft_on_renew, weft_wire_pair),
	[WEFT_FRAME_RETURN]	= FIXED(weft_on_return, weft_wire_note),
	[WEFT_FRAME_STREAM]	= { weft_on_stream, 1, WEFT_MAX_EAGER },
	[WEFT_FRAME_WINDOW]	= FIXED(weft_on_window, weft_wire_pair),
	[WEFT_FRAME_SHUTDOWN]	= { weft_on_shutdown, 0, 0 },
	[WEFT_FRAME_ROLL]	= { weft_on_roll, 0, 0 },
	[WEFT_FRAME_PRESENT]	= FIXED(weft_on_present, weft_wire_note),
	[WEFT_FRAME_FAREWELL]	= FIXED(weft_on_farewell, weft_wire_farewell),
};

static bool weft_peer_frame(struct weft_link *link, const struct weft_frame *frame)
{
	bool is_answer = frame->type == WEFT_FRAME_ACCEPT || frame->type == WEFT_FRAME_REFUSE;
	u32 len = le16_to_cpu(frame->len);
	const struct weft_frame_def *def;
	struct weft_endpoint *ep;

	if (!frame->type || frame->type >= ARRAY_SIZE(weft_frames))
		return false;
	def = &weft_frames[array_index_nospec(frame->type, ARRAY_SIZE(weft_frames))];
	if (len < def->least || len > def->most)
		return false;
	if (frame->type == WEFT_FRAME_CONNECT)
		return !frame->endpoint && weft_on_connect(link, (const void *)frame->body);
	if (frame->type == WEFT_FRAME_JOIN)
		return !frame->endpoint && weft_on_join(link, (const void *)frame->body);

	ep = xa_load(&to_peer(link)->endpoints, le32_to_cpu(frame->endpoint));
	if (!def->handler || !ep || ep->peer_gone)
		return false;
	if (!ep->peer_id || is_answer)
		return !ep->peer_id && ep->asked && is_answer && def->handler(ep, frame->body, len);
	/* What crossed our CLOSE is dropped. The peer's own will settle it. */
	if (ep->ended.reason && !def->late)
		return true;
	return def->handler(ep, frame->body, len);
}

static void weft_peer_pump(struct weft_link *link)
{
	if (to_peer(link)->keyless)
		weft_loans_renew(to_peer(link));
	weft_sched_run(link);
}

static void weft_peer_rail(struct weft_rail *rail)
{
	struct weft_endpoint *ep;
	unsigned long id;

	if (rail->down)
		weft_loans_lose_rail(rail);
	xa_for_each(&to_peer(rail->link)->endpoints, id, ep) {
		weft_exports_follow(ep, rail);
		if (rail->down)
			weft_imports_lose_rail(ep, rail);
		else
			weft_sched_wake_transfers(ep);
		cond_resched();
	}
}

static void weft_peer_down(struct weft_link *link)
{
	struct weft_status failure;
	struct weft_endpoint *ep;
	unsigned long id;

	xa_for_each(&to_peer(link)->endpoints, id, ep) {
		failure = link->failure;
		if (!weft_connect_retry(ep, &failure))
			weft_endpoint_lose_peer(ep, failure);
		cond_resched();
	}
}

static void weft_peer_init(struct weft_link *link)
{
	struct weft_peer *peer = to_peer(link);

	xa_init_flags(&peer->endpoints, XA_FLAGS_ALLOC1);
	weft_meter_init(&peer->meter);
	xa_init(&peer->stakes);
	INIT_LIST_HEAD(&peer->loans);
	for (int i = 0; i < WEFT_NR_NEEDS; i++)
		weft_line_init(&peer->lines[i]);
}

const struct weft_link_handlers weft_peer_handlers = {
	.size	= sizeof(struct weft_peer),
	.init	= weft_peer_init,
	.frame	= weft_peer_frame,
	.pump	= weft_peer_pump,
	.rail	= weft_peer_rail,
	.down	= weft_peer_down,
};

void weft_link_describe(const struct weft_link *link, u32 *path, char *device)
{
	*path = link->loop ? WEFT_PATH_LOCAL : WEFT_PATH_RDMA;
	strscpy_pad(device, link->up && link->lead ? link->lead->way->device : "", WEFT_NAME_SIZE);
}

static void weft_link_stats(struct weft_link *link, struct weft_stats_arg *info)
{
	memcpy(info->peer.ip, &link->address.ip, sizeof(info->peer.ip));
	info->peer.scope_id = link->address.scope_id;
	weft_link_describe(link, &info->path, info->device);
	weft_meter_read(&to_peer(link)->meter, &info->stats);
	info->stats.retries = link->dials - (link->dials && READ_ONCE(link->founder));
	info->stats.cpu_time = link->cpu_time;
}

/* For a link or a rail. Takes the lock. Returns whether there is such a thing. */
bool weft_peer_stats(struct weft_stats_arg *info, bool next)
{
	bool rail = info->scope == WEFT_SCOPE_RAIL, next_link = next && !rail, found = true;
	struct weft_link *link;

	link = weft_link_by_number(info->link + (u64)next_link, next_link ? U32_MAX : info->link);
	if (!link)
		return false;
	info->context = 0;
	info->endpoint = 0;
	info->link = link->number;
	info->path = WEFT_PATH_RDMA;

	weft_link_lock(link);
	if (rail)
		found = weft_way_stats(link, info, next);
	else
		weft_link_stats(link, info);
	weft_link_unlock(link);
	weft_link_put(link);
	return found;
}
