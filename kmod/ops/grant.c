// SPDX-License-Identifier: GPL-2.0
/*
 * Grants, and their exports: one for each import, with the keys that serve it.
 *
 * Revoking asks each importer to stop. An export ends with the importer's
 * RELEASE, with its CLOSE, or with the link, which silence brings down. Then its
 * keys are destroyed, and the last export to go completes the revoke.
 */
#include <crypto/algapi.h>

#include "internal.h"

struct weft_grant {
	struct weft_object object;
	struct weft_region *region;	/* held while there are users */
	u64 offset;
	u64 len;
	u32 rights;
	u8 secret[WEFT_SECRET_SIZE];
	refcount_t users;		/* the handle and the exports */
	struct weft_request *revoke;

	/* Guards the rest. Exports come and go under the locks of different links. */
	spinlock_t lock;
	bool revoked;
	struct list_head exports;	/* not yet asked to stop */
};

/* Holds its grant and its endpoint, and is under the lock of that one's link. */
struct weft_export {
	struct weft_grant *grant;
	struct list_head grant_node;
	struct weft_endpoint *ep;
	u32 id;
	bool revoked;
	struct weft_job job;
	struct weft_promise promise;
	struct list_head keys;
	u32 nr_keys;			/* once all are made */
	u32 live_keys;
	u64 covered;			/* by the keys made so far */
};

static struct weft_grant *to_grant(struct weft_object *object)
{
	return container_of(object, struct weft_grant, object);
}

static u32 weft_grant_head(const struct weft_grant *grant)
{
	return offset_in_page(grant->region->head + grant->offset);
}

static u32 weft_key_size(const struct weft_link *link)
{
	return link->device->key_pages << PAGE_SHIFT;
}

static void weft_grant_drop_user(struct weft_grant *grant)
{
	if (!refcount_dec_and_test(&grant->users))
		return;
	weft_object_put(&grant->region->object);
	if (grant->revoke)
		weft_request_complete(grant->revoke);
}

static void weft_export_free(struct weft_export *export)
{
	struct weft_grant *grant = export->grant;

	spin_lock(&grant->lock);
	list_del(&export->grant_node);
	spin_unlock(&grant->lock);

	to_peer(export->ep->link)->keys -= export->nr_keys;
	weft_grant_drop_user(grant);
	weft_object_put(&grant->object);
	weft_object_put(&export->ep->object);
	kfree(export);
}

static void weft_export_key_gone(void *owner)
{
	struct weft_export *export = owner;

	if (!--export->live_keys)
		weft_export_free(export);
}

/* The importer uses the keys no more. */
static void weft_export_end(struct weft_export *export)
{
	struct weft_key *key, *next;

	xa_erase(&export->ep->exports, export->id);
	weft_sched_remove(&export->job);
	weft_promise_kept(&export->promise);
	list_for_each_entry_safe(key, next, &export->keys, node)
		weft_key_retire(export->ep->link, key);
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

bool weft_on_release(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_export *export = xa_load(&ep->exports, weft_pair_first(body));

	if (export)
		weft_export_end(export);
	return true;
}

static void weft_export_revoke(struct weft_export *export, u16 reason)
{
	struct weft_endpoint *ep = export->ep;

	weft_sched_remove(&export->job);
	/* On an endpoint that has ended, CLOSE asks for the same. */
	if (!export->revoked && !ep->ended.reason) {
		weft_send_pair(ep, WEFT_FRAME_REVOKE, export->id, reason);
		weft_promise_expect(ep->link, &export->promise);
	}
	export->revoked = true;
}

static int weft_export_add_key(struct weft_export *export, struct weft_wire_key *wire)
{
	const struct weft_grant *grant = export->grant;
	struct weft_link *link = export->ep->link;
	u32 room = weft_key_size(link) - (export->covered ? 0 : weft_grant_head(grant));
	struct weft_status status;
	struct weft_span span;
	struct weft_key *key;

	if (weft_region_span(grant->region, link->device->ib, grant->offset + export->covered,
			     min_t(u64, room, grant->len - export->covered), &span, &status))
		return status.error;
	key = weft_key_grant(link, &span, grant->rights);
	if (IS_ERR(key))
		return PTR_ERR(key);

	key->owner = export;
	key->gone = weft_export_key_gone;
	list_add_tail(&key->node, &export->keys);
	export->live_keys++;
	export->covered += span.len;
	*wire = (struct weft_wire_key){
		.iova = cpu_to_le64(key->mr->iova),
		.rkey = cpu_to_le32(key->mr->rkey),
	};
	return 0;
}

/* Register one frame's worth of keys, and send them. */
static enum weft_step weft_export_step(struct weft_job *job)
{
	struct weft_export *export = container_of(job, struct weft_export, job);
	u32 count = min_t(u32, export->nr_keys - export->live_keys, WEFT_KEYS_PER_FRAME);
	struct weft_wire_key keys[WEFT_KEYS_PER_FRAME];
	const struct weft_grant *grant = export->grant;
	struct weft_endpoint *ep = export->ep;
	struct weft_wire_keys *frame;

	if (ep->ended.reason)
		return WEFT_STEP_NO_CREDIT;
	count = min(count, weft_key_room(ep->link));
	if (!count || !weft_frame_room(ep->link))
		return WEFT_STEP_NO_ROOM;
	for (u32 i = 0; i < count; i++) {
		if (weft_export_add_key(export, &keys[i])) {
			weft_export_revoke(export, WEFT_R_PEER_RESOURCES);
			return WEFT_STEP_MADE;
		}
	}

	frame = weft_endpoint_frame(ep, WEFT_FRAME_KEYS, struct_size(frame, keys, count));
	frame->id = cpu_to_le32(export->id);
	frame->rights = cpu_to_le32(grant->rights);
	frame->len = cpu_to_le64(grant->len);
	frame->head = cpu_to_le32(weft_grant_head(grant));
	frame->key_size = cpu_to_le32(weft_key_size(ep->link));
	memcpy(frame->keys, keys, flex_array_size(frame, keys, count));
	if (export->live_keys == export->nr_keys)
		weft_sched_remove(job);
	return WEFT_STEP_MADE;
}

/* Returns why not, or zero. */
static u16 weft_export_create(struct weft_endpoint *ep, struct weft_grant *grant, u32 id)
{
	struct weft_export *export = kzalloc(sizeof(*export), GFP_KERNEL);
	struct weft_peer *peer = to_peer(ep->link);
	bool revoked;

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
		kfree(export);
		return WEFT_R_REVOKED;
	}

	weft_object_get(&grant->object);
	weft_object_get(&ep->object);
	export->nr_keys = DIV_ROUND_UP_ULL(weft_grant_head(grant) + grant->len,
					   weft_key_size(ep->link));
	peer->keys += export->nr_keys;
	if (peer->keys > WEFT_MAX_KEYS || xa_insert(&ep->exports, id, export, GFP_KERNEL)) {
		weft_export_free(export);
		return WEFT_R_PEER_RESOURCES;
	}
	weft_sched_add(ep, WEFT_Q_KEYS, &export->job, weft_export_step);
	return 0;
}

/* Returns why not, or zero. */
static u16 weft_token_redeem(struct weft_endpoint *ep, const struct weft_wire_token *token, u32 id)
{
	struct weft_context *ctx = ep->object.ctx;
	u16 reason = WEFT_R_REVOKED;
	struct weft_object *object;
	struct weft_status status;

	if (weft_token_check(token, &status))
		return WEFT_R_TOKEN_DAMAGED;
	if (le64_to_cpu(token->incarnation) != weft_incarnation ||
	    le64_to_cpu(token->context) != ctx->id)
		return WEFT_R_TOKEN_OWNER;

	object = weft_handle_get(ctx, le32_to_cpu(token->grant), WEFT_KIND_GRANT, &status);
	if (object && !crypto_memneq(to_grant(object)->secret, token->secret, WEFT_SECRET_SIZE))
		reason = weft_export_create(ep, to_grant(object), id);
	weft_object_put(object);
	return reason;
}

bool weft_on_import(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_import *import = body;
	u32 id = le32_to_cpu(import->id);
	u16 reason;

	if (xa_load(&ep->exports, id))
		return false;
	reason = weft_token_redeem(ep, &import->token, id);
	if (reason)
		weft_send_pair(ep, WEFT_FRAME_REVOKE, id, reason);
	return true;
}

/*
 * Where the CPU finds bytes that an importer names, with @offset made relative
 * to that region. NULL if revoked; an error if the grant never allowed it.
 */
struct weft_region *weft_export_reach(struct weft_endpoint *ep, u32 id, u64 *offset, u64 len,
				      u32 rights)
{
	struct weft_export *export = xa_load(&ep->exports, id);

	if (!export || export->revoked)
		return NULL;
	if ((rights & ~export->grant->rights) || !weft_range_fits(*offset, len, export->grant->len))
		return ERR_PTR(-EACCES);
	*offset += export->grant->offset;
	return export->grant->region;
}

static bool weft_grant_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_grant *grant = to_grant(object);
	struct weft_export *export;
	struct weft_endpoint *ep;
	u32 id;

	spin_lock(&grant->lock);
	grant->revoked = true;
	while ((export = list_first_entry_or_null(&grant->exports, typeof(*export), grant_node))) {
		list_del_init(&export->grant_node);
		ep = to_endpoint(weft_object_get(&export->ep->object));
		id = export->id;
		spin_unlock(&grant->lock);

		/* It may have ended while we held neither lock, so look it up again. */
		weft_link_lock(ep->link);
		export = xa_load(&ep->exports, id);
		if (export && export->grant == grant)
			weft_export_revoke(export, WEFT_R_REVOKED);
		weft_link_unlock(ep->link);
		weft_object_put(&ep->object);
		spin_lock(&grant->lock);
	}
	spin_unlock(&grant->lock);

	grant->revoke = req;
	weft_grant_drop_user(grant);
	return true;
}

static void weft_grant_free(struct weft_object *object)
{
	kfree_sensitive(to_grant(object));
}

static const struct weft_object_type weft_grant_type = {
	.kind	= WEFT_KIND_GRANT,
	.close	= weft_grant_close,
	.free	= weft_grant_free,
};

static int weft_grant_create(struct weft_region *region, struct weft_grant_arg *in)
{
	struct weft_grant *grant = kzalloc(sizeof(*grant), GFP_KERNEL_ACCOUNT);
	struct weft_context *ctx = region->object.ctx;
	int err;

	if (!grant)
		return weft_fail(&in->arg.status, WEFT_R_NO_MEMORY);
	weft_object_init(&grant->object, &weft_grant_type, ctx);
	grant->region = region;
	grant->offset = in->offset;
	grant->len = in->len;
	grant->rights = in->rights;
	get_random_bytes(grant->secret, sizeof(grant->secret));
	refcount_set(&grant->users, 1);
	spin_lock_init(&grant->lock);
	INIT_LIST_HEAD(&grant->exports);

	err = weft_handle_install(&grant->object, &in->handle, &in->arg.status);
	if (!err) {
		weft_object_get(&region->object);
		weft_token_make(&in->token, ctx->id, in->handle, grant->secret);
	}
	weft_object_put(&grant->object);
	return err;
}

int weft_grant_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_grant_arg *in = container_of(arg, struct weft_grant_arg, arg);
	struct weft_object *object;
	struct weft_region *region;
	int err;

	if (in->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*in), reserved));
	if (in->rights & ~WEFT_RIGHTS)
		return weft_fail(&arg->status, WEFT_R_FLAGS, in->rights & ~WEFT_RIGHTS);
	object = weft_handle_get(ctx, in->region, WEFT_KIND_REGION, &arg->status);
	if (!object)
		return arg->status.error;
	region = to_region(object);

	if (!in->len)
		err = weft_fail(&arg->status, WEFT_R_VALUE, 0, 1, region->len);
	else
		err = weft_region_check(region, in->offset, in->len, in->rights, &arg->status) ?:
		      weft_grant_create(region, in);
	weft_object_put(object);
	return err;
}
