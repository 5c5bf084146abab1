// SPDX-License-Identifier: GPL-2.0
/*
 * Exports: the owner's record of one import of a grant, with its MRs on each connection.
 *
 * An export ends with the importer's RELEASE or CLOSE, or when the link fails, as it does if
 * the importer falls silent. Only then are the MRs on working connections destroyed.
 */
#include "ep/tx_sched.h"
#include "grant.h"

static void weft_export_free(struct weft_export *export)
{
	struct weft_grant *grant = export->grant;

	spin_lock(&grant->lock);
	list_del(&export->grant_node);
	spin_unlock(&grant->lock);

	weft_grant_drop_user(grant);
	weft_object_put(&grant->object);
	weft_object_put(&export->ep->object);
	kvfree(export);
}

static void weft_export_mr_gone(struct weft_mr *mr)
{
	struct weft_export *export = mr->priv;

	if (!--export->live_mrs && export->ended)
		weft_export_free(export);
}

/* The importer no longer uses the rkeys. */
static void weft_export_end(struct weft_export *export)
{
	const struct weft_grant_type *type = weft_grant_type(export->grant);
	struct weft_mr *mr, *next;

	if (type->released)
		type->released(export->grant);
	export->ended = true;
	export->ep->link_user->mrs -= export->nr_mrs;
	xa_erase(&export->ep->exports, export->id);
	weft_sched_remove(&export->item);
	weft_watchdog_disarm(&export->watchdog);
	list_for_each_entry_safe(mr, next, &export->mrs, node)
		weft_mr_retire(mr);
	if (!export->live_mrs)
		weft_export_free(export);
}

void weft_exports_drop(struct weft_endpoint *ep)
{
	struct weft_export *export;
	unsigned long id;

	xa_for_each(&ep->exports, id, export)
		weft_export_end(export);
}

int weft_on_release(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_export *export = xa_load(&ep->exports, weft_pair_first(body));

	if (export)
		weft_export_end(export);
	return 0;
}

void weft_export_revoke(struct weft_export *export, u16 reason)
{
	struct weft_endpoint *ep = export->ep;

	weft_sched_remove(&export->item);
	/* If the endpoint has ended, its CLOSE has the same effect as a REVOKE. */
	if (!export->revoked && !ep->ended.reason) {
		weft_send_pair(ep, WEFT_FRAME_REVOKE, export->id, reason);
		weft_watchdog_arm(ep->link, &export->watchdog);
	}
	export->revoked = export->revoked ?: reason;
}

/* Register the grant's next MR and describe it in @wire. Returns a failure reason, or zero. */
static u16 weft_export_add_mr(struct weft_export *export, struct weft_wire_rkey *wire)
{
	const struct weft_grant *grant = export->grant;
	u32 room = export->mr_size - (export->covered ? 0 : grant->head);
	struct weft_range range = {
		.region	= grant->region,
		.offset	= grant->offset + export->covered,
		.len	= min_t(u64, room, grant->len - export->covered),
	};
	struct weft_status status;
	struct weft_mr *mr;

	mr = weft_mr_reg_grant(export->conn, &range, grant->rights, &status);
	if (!mr)
		return status.reason == WEFT_R_NO_CPU ? WEFT_R_NO_CPU : WEFT_R_PEER_RESOURCES;

	mr->priv = export;
	mr->gone = weft_export_mr_gone;
	list_add_tail(&mr->node, &export->mrs);
	export->live_mrs++;
	export->covered += range.len;
	*wire = (struct weft_wire_rkey){
		.iova = cpu_to_le64(mr->iova),
		.rkey = cpu_to_le32(mr->rkey),
	};
	return 0;
}

static u64 weft_export_mrs_left(const struct weft_export *export)
{
	const struct weft_grant *grant = export->grant;
	u64 bytes = grant->len - export->covered + (export->covered ? 0 : grant->head);

	return DIV_ROUND_UP_ULL(bytes, export->mr_size);
}

static void weft_export_send(struct weft_export *export, const struct weft_wire_rkey *rkeys,
			     u32 count)
{
	const struct weft_grant *grant = export->grant;
	struct weft_wire_rkeys *frame;

	frame = weft_endpoint_frame(export->ep, WEFT_FRAME_RKEYS, struct_size(frame, rkeys, count));
	*frame = (struct weft_wire_rkeys){
		.id		= cpu_to_le32(export->id),
		.rights		= cpu_to_le32(grant->rights),
		.len		= cpu_to_le64(grant->len),
		.head		= cpu_to_le32(grant->head),
		.mr_size	= cpu_to_le32(export->mr_size),
		.conn		= cpu_to_le32(export->conn->id),
	};
	memcpy(frame->rkeys, rkeys, flex_array_size(frame, rkeys, count));
}

/* Register one frame's worth of MRs, and send their rkeys. Returns a failure reason, or zero. */
static u16 weft_export_add_mrs(struct weft_export *export)
{
	struct weft_wire_rkey rkeys[WEFT_RKEYS_PER_FRAME];
	u64 left = weft_export_mrs_left(export);
	u32 count = min3(left, (u64)weft_mr_room(export->conn), (u64)WEFT_RKEYS_PER_FRAME);
	u16 reason = left > WEFT_MAX_MRS ? WEFT_R_PEER_RESOURCES : 0;

	for (u32 i = 0; !reason && i < count; i++)
		reason = weft_export_add_mr(export, &rkeys[i]);
	if (reason)
		return reason;
	weft_export_send(export, rkeys, count);
	if (count == left) {
		export->have_rkeys |= BIT(export->conn->slot);
		export->conn = NULL;
	}
	return 0;
}

static enum weft_xmit weft_export_xmit(struct weft_tx_item *item)
{
	struct weft_export *export = container_of(item, struct weft_export, item);
	struct weft_link *link = export->ep->link;
	u16 reason;

	if (!export->conn) {
		export->conn = weft_conn_prefer(link, link->conns_up & ~export->have_rkeys);
		export->mr_size = link->mr_size;
		export->covered = 0;
	}
	if (!export->conn || export->ep->ended.reason) {
		weft_sched_remove(item);
		return WEFT_XMIT_OK;
	}
	if (weft_conn_failed(export->conn) || !weft_mr_room(export->conn) ||
	    !weft_frame_room(link))
		return WEFT_XMIT_BUSY;
	reason = weft_export_add_mrs(export);
	if (reason)
		weft_export_revoke(export, reason);
	return WEFT_XMIT_OK;
}

/* Queue the work that registers MRs and sends rkeys for each connection that lacks them. */
void weft_export_start(struct weft_export *export)
{
	if (export->grant->region && !export->revoked && !export->item.flow)
		weft_sched_add(export->ep, WEFT_Q_RKEYS, &export->item, weft_export_xmit);
}

static void weft_export_lose_conn(struct weft_export *export, const struct weft_conn *conn)
{
	struct weft_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &export->mrs, node) {
		if (mr->conn == conn)
			weft_mr_retire(mr);
	}
	export->have_rkeys &= ~BIT(conn->slot);
	if (export->conn == conn)
		export->conn = NULL;
}

/* @conn has come up or gone down. */
void weft_exports_conn_changed(struct weft_endpoint *ep, const struct weft_conn *conn)
{
	struct weft_export *export;
	unsigned long id;

	xa_for_each(&ep->exports, id, export) {
		if (weft_conn_is_down(conn))
			weft_export_lose_conn(export, conn);
		else
			weft_export_start(export);
	}
}

/*
 * Returns a failure reason, or zero. If the grant has no region yet, the caller must call
 * weft_export_start() once it has.
 */
u16 weft_export_create(struct weft_endpoint *ep, struct weft_grant *grant, u32 id)
{
	struct weft_export *export = weft_context_zalloc(ep->object.ctx, sizeof(*export));
	u16 revoked;

	if (!export)
		return WEFT_R_PEER_RESOURCES;
	export->grant = grant;
	export->ep = ep;
	export->id = id;
	INIT_LIST_HEAD(&export->item.node);
	INIT_LIST_HEAD(&export->mrs);
	weft_watchdog_init(&export->watchdog);

	spin_lock(&grant->lock);
	revoked = grant->revoked;
	if (!revoked) {
		refcount_inc(&grant->users);
		list_add_tail(&export->grant_node, &grant->exports);
	}
	spin_unlock(&grant->lock);
	if (revoked) {
		kvfree(export);
		return revoked;
	}

	weft_object_get(&grant->object);
	weft_object_get(&ep->object);
	export->nr_mrs = DIV_ROUND_UP_ULL(grant->head + grant->len, ep->link->mr_size);
	if (ep->link_user->mrs + export->nr_mrs > WEFT_MAX_MRS ||
	    weft_charged_to(ep->object.ctx,
			    xa_insert(&ep->exports, id, export, WEFT_GFP_CHARGED))) {
		weft_export_free(export);
		return WEFT_R_PEER_RESOURCES;
	}
	ep->link_user->mrs += export->nr_mrs;
	weft_export_start(export);
	return 0;
}

/* Find export @id, if that still belongs to @grant. */
struct weft_export *weft_export_find(struct weft_endpoint *ep, u32 id,
				     const struct weft_grant *grant)
{
	struct weft_export *export = xa_load(&ep->exports, id);

	return export && export->grant == grant ? export : NULL;
}

/* Find the export that an RPC names. If it is gone or revoked, send the reply and return NULL. */
struct weft_export *weft_export_for_rpc(struct weft_endpoint *ep, u32 id)
{
	struct weft_export *export = xa_load(&ep->exports, id);

	if (export && !export->revoked)
		return export;
	weft_send_rpc_reply(ep, export ? export->revoked : WEFT_R_REVOKED, 0);
	return NULL;
}
