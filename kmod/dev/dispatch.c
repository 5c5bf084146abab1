// SPDX-License-Identifier: GPL-2.0
/*
 * A link's callbacks into the operations: received frames, room to transmit, connections that
 * come up or go down, and the link's failure.
 */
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
	bool after_close;	/* handled even after this side has sent CLOSE */
	bool reply;	/* a reply to a connect: the only kind valid before the accept */
} weft_frames[WEFT_NR_FRAME_TYPES] = {
	[WEFT_FRAME_ACCEPT]		= { weft_on_accept, .reply = true },
	[WEFT_FRAME_REFUSE]		= { weft_on_refuse, .reply = true },
	[WEFT_FRAME_CLOSE]		= { weft_on_close, .after_close = true },
	[WEFT_FRAME_CREDIT]		= { weft_on_credit },
	[WEFT_FRAME_MESSAGE]		= { weft_on_message },
	[WEFT_FRAME_IMMEDIATE]		= { weft_on_immediate },
	[WEFT_FRAME_RTS]		= { weft_on_rts },
	[WEFT_FRAME_CTS]		= { weft_on_cts, .after_close = true },
	[WEFT_FRAME_FIN]		= { weft_on_fin },
	[WEFT_FRAME_STOP]		= { weft_on_stop, .after_close = true },
	[WEFT_FRAME_ABORT]		= { weft_on_abort },
	[WEFT_FRAME_ABORTED]		= { weft_on_aborted },
	[WEFT_FRAME_IMPORT]		= { weft_on_import },
	[WEFT_FRAME_RKEYS]		= { weft_on_rkeys },
	[WEFT_FRAME_REVOKE]		= { weft_on_revoke },
	[WEFT_FRAME_RELEASE]		= { weft_on_release },
	[WEFT_FRAME_ATOMIC]		= { weft_on_atomic },
	[WEFT_FRAME_RPC_REPLY]		= { weft_on_rpc_reply },
	[WEFT_FRAME_TRUNCATE]		= { weft_on_truncate, .after_close = true },
	[WEFT_FRAME_LOOKUP]		= { weft_on_lookup },
	[WEFT_FRAME_ALLOC]		= { weft_on_alloc },
	[WEFT_FRAME_DENY]		= { weft_on_deny },
	[WEFT_FRAME_RENEW]		= { weft_on_renew },
	[WEFT_FRAME_RETURN]		= { weft_on_return },
	[WEFT_FRAME_STREAM]		= { weft_on_stream },
	[WEFT_FRAME_STREAM_CREDIT]	= { weft_on_stream_credit },
	[WEFT_FRAME_SHUTDOWN]		= { weft_on_shutdown },
	[WEFT_FRAME_PROGRESS_QUERY]	= { weft_on_progress_query },
	[WEFT_FRAME_PROGRESS]		= { weft_on_progress },
	[WEFT_FRAME_LEAVE]		= { weft_on_leave },
	[WEFT_FRAME_CHALLENGE]		= { weft_on_challenge, .reply = true },
	[WEFT_FRAME_ADMIT]		= { weft_on_admit, .reply = true },
	[WEFT_FRAME_FIRST_BURST]	= { weft_on_first_burst },
	[WEFT_FRAME_DEFER]		= { weft_on_defer },
	[WEFT_FRAME_FETCH]		= { weft_on_fetch },
	[WEFT_FRAME_DATA]		= { weft_on_data },
};

static struct weft_endpoint *weft_link_find_endpoint(struct weft_ep_link *elink, u32 id)
{
	if (!elink->recent || elink->recent->id != id)
		elink->recent = xa_load(&elink->endpoints, id);
	return elink->recent;
}

static int weft_endpoint_dispatch(struct weft_endpoint *ep, const struct weft_frame *frame)
{
	const struct weft_frame_def *def;
	int err;

	if (!ep || ep->peer_gone)
		return -EPROTO;
	def = &weft_frames[array_index_nospec(frame->type, WEFT_NR_FRAME_TYPES)];
	if (ep->peer_id ? def->reply : !ep->sent_connect || !def->reply)
		return -EPROTO;
	/* Drop frames that crossed our CLOSE. The peer's CLOSE will finish what they concern. */
	if (ep->ended.reason && !def->after_close && !def->reply)
		return 0;

	err = def->handler(ep, frame->body, le16_to_cpu(frame->len));
	if (err != -ENOMEM)
		return err;
	weft_endpoint_end(ep, weft_local_status(WEFT_R_NO_MEMORY));
	return 0;
}

static int weft_dispatch_frame(struct weft_link *link, const struct weft_frame *frame)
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
	case WEFT_FRAME_AUTH_INIT:
		return weft_on_auth_init(link, body);
	case WEFT_FRAME_PROOF:
		return weft_on_proof(link, body);
	default:
		return weft_endpoint_dispatch(weft_link_find_endpoint(to_ep_link(link), id), frame);
	}
}

static void weft_dispatch_tx_run(struct weft_link *link)
{
	if (to_ep_link(link)->bufs_without_mr)
		weft_rndv_bufs_renew(to_ep_link(link));
	weft_sched_run(link);
}

static void weft_dispatch_conn(struct weft_conn *conn)
{
	struct weft_endpoint *ep;
	unsigned long id;

	if (weft_conn_is_down(conn))
		weft_rndv_bufs_lose_conn(conn);
	xa_for_each(&to_ep_link(conn->link)->endpoints, id, ep) {
		weft_exports_conn_changed(ep, conn);
		if (weft_conn_is_down(conn))
			weft_imports_lose_conn(ep, conn);
		else
			weft_sched_wake_transfers(ep);
		cond_resched();
	}
}

static void weft_dispatch_down(struct weft_link *link)
{
	struct weft_status failure;
	struct weft_endpoint *ep;
	unsigned long id;

	xa_for_each(&to_ep_link(link)->endpoints, id, ep) {
		failure = link->failure;
		if (!weft_connect_retry(ep, &failure))
			weft_endpoint_lose_peer(ep, failure);
		cond_resched();
	}
}

static void weft_ep_link_init(struct weft_link *link)
{
	struct weft_ep_link *elink = to_ep_link(link);

	xa_init_flags(&elink->endpoints, XA_FLAGS_ALLOC1);
	weft_counters_init(&elink->counters);
	xa_init(&elink->link_users);
	INIT_LIST_HEAD(&elink->rndv_bufs);
	for (int i = 0; i < WEFT_NR_RESOURCES; i++)
		weft_rq_init(&elink->runqueues[i]);
}

const struct weft_link_handlers weft_dispatch_handlers = {
	.size	= sizeof(struct weft_ep_link),
	.init	= weft_ep_link_init,
	.frame	= weft_dispatch_frame,
	.tx_run	= weft_dispatch_tx_run,
	.conn	= weft_dispatch_conn,
	.down	= weft_dispatch_down,
};
