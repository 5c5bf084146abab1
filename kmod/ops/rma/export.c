// SPDX-License-Identifier: GPL-2.0
/*
 * Exports: one for each import of a grant, with the keys that serve it on each rail.
 *
 * One ends with the importer's RELEASE, with its CLOSE, or with the link, which
 * silence brings down. Only then are its keys destroyed.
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

static void weft_export_key_gone(struct weft_key *key)
{
	struct weft_export *export = key->owner;

	if (!--export->live_keys && export->ended)
		weft_export_free(export);
}

/* The importer uses the keys no more. */
static void weft_export_end(struct weft_export *export)
{
	const struct weft_grant_type *type = weft_grant_type(export->grant);
	struct weft_key *key, *next;

	if (type->released)
		type->released(export->grant);
	export->ended = true;
	export->ep->stake->keys -= export->nr_keys;
	xa_erase(&export->ep->exports, export->id);
	weft_sched_remove(&export->job);
	weft_promise_kept(&export->promise);
	list_for_each_entry_safe(key, next, &export->keys, node)
		weft_key_retire(key);
	if (!export->live_keys)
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

	weft_sched_remove(&export->job);
	/* On an endpoint that has ended, CLOSE asks for the same. */
	if (!export->revoked && !ep->ended.reason) {
		weft_send_pair(ep, WEFT_FRAME_REVOKE, export->id, reason);
		weft_promise_expect(ep->link, &export->promise);
	}
	export->revoked = export->revoked ?: reason;
}

/* Returns why not, or zero. */
static u16 weft_export_add_key(struct weft_export *export, struct weft_wire_key *wire)
{
	const struct weft_grant *grant = export->grant;
	u32 room = export->key_size - (export->covered ? 0 : grant->head);
	struct weft_extent extent = {
		.region	= grant->region,
		.offset	= grant->offset + export->covered,
		.len	= min_t(u64, room, grant->len - export->covered),
	};
	struct weft_status status;
	struct weft_key *key;

	key = weft_key_grant(export->rail, &extent, grant->rights, &status);
	if (!key)
		return status.reason == WEFT_R_NO_CPU ? WEFT_R_NO_CPU : WEFT_R_PEER_RESOURCES;

	key->owner = export;
	key->gone = weft_export_key_gone;
	list_add_tail(&key->node, &export->keys);
	export->live_keys++;
	export->covered += extent.len;
	*wire = (struct weft_wire_key){
		.iova = cpu_to_le64(key->iova),
		.rkey = cpu_to_le32(key->rkey),
	};
	return 0;
}

static u64 weft_export_keys_left(const struct weft_export *export)
{
	const struct weft_grant *grant = export->grant;
	u64 bytes = grant->len - export->covered + (export->covered ? 0 : grant->head);

	return DIV_ROUND_UP_ULL(bytes, export->key_size);
}

static void weft_export_send(struct weft_export *export, const struct weft_wire_key *keys,
			     u32 count)
{
	const struct weft_grant *grant = export->grant;
	struct weft_wire_keys *frame;

	frame = weft_endpoint_frame(export->ep, WEFT_FRAME_KEYS, struct_size(frame, keys, count));
	*frame = (struct weft_wire_keys){
		.id		= cpu_to_le32(export->id),
		.rights		= cpu_to_le32(grant->rights),
		.len		= cpu_to_le64(grant->len),
		.head		= cpu_to_le32(grant->head),
		.key_size	= cpu_to_le32(export->key_size),
		.rail		= cpu_to_le32(export->rail->id),
	};
	memcpy(frame->keys, keys, flex_array_size(frame, keys, count));
}

/* Register one frame's worth of keys, and send them. Returns why not, or zero. */
static u16 weft_export_add_keys(struct weft_export *export)
{
	struct weft_wire_key keys[WEFT_KEYS_PER_FRAME];
	u64 left = weft_export_keys_left(export);
	u32 count = min3(left, (u64)weft_key_room(export->rail), (u64)WEFT_KEYS_PER_FRAME);
	u16 reason = left > WEFT_MAX_KEYS ? WEFT_R_PEER_RESOURCES : 0;

	for (u32 i = 0; !reason && i < count; i++)
		reason = weft_export_add_key(export, &keys[i]);
	if (reason)
		return reason;
	weft_export_send(export, keys, count);
	if (count == left) {
		export->keyed |= BIT(export->rail->slot);
		export->rail = NULL;
	}
	return 0;
}

static enum weft_step weft_export_step(struct weft_job *job)
{
	struct weft_export *export = container_of(job, struct weft_export, job);
	struct weft_link *link = export->ep->link;
	u16 reason;

	if (!export->rail) {
		export->rail = weft_rail_prefer(link, link->rails_up & ~export->keyed);
		export->key_size = link->key_size;
		export->covered = 0;
	}
	if (!export->rail || export->ep->ended.reason) {
		weft_sched_remove(job);
		return WEFT_STEP_MADE;
	}
	if (weft_rail_failed(export->rail) || !weft_key_room(export->rail) ||
	    !weft_frame_room(link))
		return WEFT_STEP_NO_ROOM;
	reason = weft_export_add_keys(export);
	if (reason)
		weft_export_revoke(export, reason);
	return WEFT_STEP_MADE;
}

/* See to it that every rail gets its keys. */
void weft_export_start(struct weft_export *export)
{
	if (export->grant->region && !export->revoked && !export->job.flow)
		weft_sched_add(export->ep, WEFT_Q_KEYS, &export->job, weft_export_step);
}

static void weft_export_lose_rail(struct weft_export *export, const struct weft_rail *rail)
{
	struct weft_key *key, *next;

	list_for_each_entry_safe(key, next, &export->keys, node) {
		if (key->rail == rail)
			weft_key_retire(key);
	}
	export->keyed &= ~BIT(rail->slot);
	if (export->rail == rail)
		export->rail = NULL;
}

/* The rail has come up, or gone down. */
void weft_exports_follow(struct weft_endpoint *ep, const struct weft_rail *rail)
{
	struct weft_export *export;
	unsigned long id;

	xa_for_each(&ep->exports, id, export) {
		if (weft_rail_is_down(rail))
			weft_export_lose_rail(export, rail);
		else
			weft_export_start(export);
	}
}

/* Returns why not, or zero. If the grant has no region yet, the caller starts it again. */
u16 weft_export_create(struct weft_endpoint *ep, struct weft_grant *grant, u32 id)
{
	struct weft_export *export = weft_context_zalloc(ep->object.ctx, sizeof(*export));
	u16 revoked;

	if (!export)
		return WEFT_R_PEER_RESOURCES;
	export->grant = grant;
	export->ep = ep;
	export->id = id;
	INIT_LIST_HEAD(&export->job.node);
	INIT_LIST_HEAD(&export->keys);
	weft_promise_init(&export->promise);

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
	export->nr_keys = DIV_ROUND_UP_ULL(grant->head + grant->len, ep->link->key_size);
	if (ep->stake->keys + export->nr_keys > WEFT_MAX_KEYS ||
	    weft_charged_to(ep->object.ctx,
			    xa_insert(&ep->exports, id, export, WEFT_GFP_CHARGED))) {
		weft_export_free(export);
		return WEFT_R_PEER_RESOURCES;
	}
	ep->stake->keys += export->nr_keys;
	weft_export_start(export);
	return 0;
}

/* The one with that number, if it is still the grant's. */
struct weft_export *weft_export_find(struct weft_endpoint *ep, u32 id,
				     const struct weft_grant *grant)
{
	struct weft_export *export = xa_load(&ep->exports, id);

	return export && export->grant == grant ? export : NULL;
}

/* The one that a question is about. If it is revoked, this gives the answer and NULL. */
struct weft_export *weft_export_asked(struct weft_endpoint *ep, u32 id)
{
	struct weft_export *export = xa_load(&ep->exports, id);

	if (export && !export->revoked)
		return export;
	weft_send_result(ep, export ? export->revoked : WEFT_R_REVOKED, 0);
	return NULL;
}
