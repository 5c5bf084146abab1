// SPDX-License-Identifier: GPL-2.0
/* What a link tells the operations: frames, room for more, its rails, and its end. */
#include <linux/nospec.h>

#include "coll/group/kernel_ep.h"
#include "dev.h"
#include "ep/credit.h"
#include "ep/tx_sched.h"
#include "link/cm/cm.h"
#include "ops/connect/connect.h"
#include "ops/msg/msg.h"
#include "ops/rma/rma.h"

static const struct weft_frame_def {
	int (*handler)(struct weft_endpoint *ep, const void *body, u32 len);
	bool late;	/* it counts even after our CLOSE */
	bool answer;	/* to a connect, and so the only kind that comes before it is accepted */
} weft_frames[WEFT_NR_FRAME_TYPES] = {
	[WEFT_FRAME_ACCEPT]	= { weft_on_accept, .answer = true },
	[WEFT_FRAME_REFUSE]	= { weft_on_refuse, .answer = true },
	[WEFT_FRAME_CLOSE]	= { weft_on_close, .late = true },
	[WEFT_FRAME_CREDIT]	= { weft_on_credit },
	[WEFT_FRAME_MESSAGE]	= { weft_on_message },
	[WEFT_FRAME_IMMEDIATE]	= { weft_on_immediate },
	[WEFT_FRAME_ANNOUNCE]	= { weft_on_announce },
	[WEFT_FRAME_PULL]	= { weft_on_pull, .late = true },
	[WEFT_FRAME_PUSHED]	= { weft_on_pushed },
	[WEFT_FRAME_STOP]	= { weft_on_stop, .late = true },
	[WEFT_FRAME_ABORT]	= { weft_on_abort },
	[WEFT_FRAME_ABORTED]	= { weft_on_aborted },
	[WEFT_FRAME_IMPORT]	= { weft_on_import },
	[WEFT_FRAME_KEYS]	= { weft_on_keys },
	[WEFT_FRAME_REVOKE]	= { weft_on_revoke },
	[WEFT_FRAME_RELEASE]	= { weft_on_release },
	[WEFT_FRAME_ATOMIC]	= { weft_on_atomic },
	[WEFT_FRAME_RESULT]	= { weft_on_result },
	[WEFT_FRAME_TRIM]	= { weft_on_trim, .late = true },
	[WEFT_FRAME_LOOKUP]	= { weft_on_lookup },
	[WEFT_FRAME_ALLOC]	= { weft_on_alloc },
	[WEFT_FRAME_DENY]	= { weft_on_deny },
	[WEFT_FRAME_RENEW]	= { weft_on_renew },
	[WEFT_FRAME_RETURN]	= { weft_on_return },
	[WEFT_FRAME_STREAM]	= { weft_on_stream },
	[WEFT_FRAME_WINDOW]	= { weft_on_window },
	[WEFT_FRAME_SHUTDOWN]	= { weft_on_shutdown },
	[WEFT_FRAME_ROLL]	= { weft_on_roll },
	[WEFT_FRAME_PRESENT]	= { weft_on_present },
	[WEFT_FRAME_FAREWELL]	= { weft_on_farewell },
	[WEFT_FRAME_CHALLENGE]	= { weft_on_challenge, .answer = true },
	[WEFT_FRAME_ADMIT]	= { weft_on_admit, .answer = true },
	[WEFT_FRAME_PREVIEW]	= { weft_on_preview },
	[WEFT_FRAME_DEFER]	= { weft_on_defer },
	[WEFT_FRAME_FETCH]	= { weft_on_fetch },
	[WEFT_FRAME_DATA]	= { weft_on_data },
};

static struct weft_endpoint *weft_peer_endpoint(struct weft_peer *peer, u32 id)
{
	if (!peer->recent || peer->recent->id != id)
		peer->recent = xa_load(&peer->endpoints, id);
	return peer->recent;
}

static int weft_endpoint_dispatch(struct weft_endpoint *ep, const struct weft_frame *frame)
{
	const struct weft_frame_def *def;
	int err;

	if (!ep || ep->peer_gone)
		return -EPROTO;
	def = &weft_frames[array_index_nospec(frame->type, WEFT_NR_FRAME_TYPES)];
	if (ep->peer_id ? def->answer : !ep->asked || !def->answer)
		return -EPROTO;
	/* What crossed our CLOSE is dropped. The peer's own will settle it. */
	if (ep->ended.reason && !def->late && !def->answer)
		return 0;

	err = def->handler(ep, frame->body, le16_to_cpu(frame->len));
	if (err != -ENOMEM)
		return err;
	weft_endpoint_end(ep, weft_local_status(WEFT_R_NO_MEMORY));
	return 0;
}

static int weft_peer_frame(struct weft_link *link, const struct weft_frame *frame)
{
	const void *body = frame->body;
	u32 id = le32_to_cpu(frame->endpoint);

	switch (frame->type) {
	case WEFT_FRAME_DROPPED:
		return weft_on_dropped(link, body);
	case WEFT_FRAME_ADDRESSES:
		return weft_on_addresses(link, body, le16_to_cpu(frame->len));
	case WEFT_FRAME_CONNECT:
		return weft_on_connect(link, body);
	case WEFT_FRAME_JOIN:
		return weft_on_join(link, body);
	case WEFT_FRAME_HAIL:
		return weft_on_hail(link, body);
	case WEFT_FRAME_PROOF:
		return weft_on_proof(link, body);
	default:
		return weft_endpoint_dispatch(weft_peer_endpoint(to_peer(link), id), frame);
	}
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

	if (weft_rail_is_down(rail))
		weft_loans_lose_rail(rail);
	xa_for_each(&to_peer(rail->link)->endpoints, id, ep) {
		weft_exports_follow(ep, rail);
		if (weft_rail_is_down(rail))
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
