// SPDX-License-Identifier: GPL-2.0
/*
 * The grants that a process makes, and how a peer imports one by token or by name.
 *
 * Revoking a grant asks each importer to stop, and is complete when the last export has gone.
 * Expiry is a revoke that no request waits for.
 */
#include <crypto/algapi.h>

#include "grant.h"
#include "ring/ring.h"

struct weft_user_grant {
	struct weft_grant grant;
	u8 secret[WEFT_SECRET_SIZE];
	u32 endpoint;			/* the only endpoint that may import it, or zero */
	struct weft_request *revoke;
	struct hlist_head rdmacg;
	struct rb_node node;		/* in weft_ep_context.names, under its lock */
	char name[WEFT_NAME_SIZE];
};

static struct weft_user_grant *to_user_grant(struct weft_object *object)
{
	return container_of(object, struct weft_user_grant, grant.object);
}

void weft_grant_init(struct weft_grant *grant, const struct weft_grant_type *type,
		     struct weft_context *ctx, work_func_t expire)
{
	weft_object_init(&grant->object, &type->object, ctx);
	refcount_set(&grant->users, 1);
	INIT_DELAYED_WORK(&grant->expiry, expire);
	spin_lock_init(&grant->lock);
	INIT_LIST_HEAD(&grant->exports);
}

static bool weft_grant_expired(const struct weft_grant *grant)
{
	return grant->expires && grant->expires <= ktime_get_ns();
}

static int weft_name_compare(const void *name, const struct rb_node *node)
{
	return strcmp(name, rb_entry(node, struct weft_user_grant, node)->name);
}

static int weft_name_order(struct rb_node *new, const struct rb_node *node)
{
	return weft_name_compare(rb_entry(new, struct weft_user_grant, node)->name, node);
}

static void weft_name_unlink(struct weft_ep_context *ectx, struct rb_node *node)
{
	if (!RB_EMPTY_NODE(node))
		rb_erase(node, &ectx->names);
	RB_CLEAR_NODE(node);
}

/* An expired grant has lost its name, even if its expiry work has not run yet. */
static struct weft_user_grant *weft_name_find(struct weft_ep_context *ectx, const char *name)
{
	struct rb_node *node = rb_find(name, &ectx->names, weft_name_compare);
	struct weft_user_grant *user_grant = rb_entry_safe(node, struct weft_user_grant, node);

	lockdep_assert_held(&ectx->lock);

	if (!user_grant || !weft_grant_expired(&user_grant->grant))
		return user_grant;
	weft_name_unlink(ectx, node);
	return NULL;
}

/* Returns the reason for refusing, or zero. */
static u16 weft_user_grant_export(struct weft_user_grant *user_grant, struct weft_endpoint *ep,
				  u32 id)
{
	if (weft_grant_expired(&user_grant->grant))
		return WEFT_R_EXPIRED;
	if (user_grant->endpoint && user_grant->endpoint != READ_ONCE(ep->handle))
		return WEFT_R_GRANT_ENDPOINT;
	return weft_export_create(ep, &user_grant->grant, id);
}

static void weft_token_make(struct weft_token *token, u64 context, u32 grant, const u8 *secret)
{
	struct weft_wire_token wire = {
		.magic		= cpu_to_le32(WEFT_TOKEN_MAGIC),
		.version	= cpu_to_le16(WEFT_TOKEN_VERSION),
		.incarnation	= cpu_to_le64(weft_incarnation),
		.context	= cpu_to_le64(context),
		.grant		= cpu_to_le32(grant),
	};

	memcpy(wire.secret, secret, WEFT_SECRET_SIZE);
	wire.crc = weft_checksum(&wire, sizeof(wire));
	memcpy(token, &wire, sizeof(*token));
}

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
	if (object &&
	    !crypto_memneq(to_user_grant(object)->secret, token->secret, WEFT_SECRET_SIZE))
		reason = weft_user_grant_export(to_user_grant(object), ep, id);
	weft_object_put(object);
	return reason;
}

static u16 weft_name_redeem(struct weft_endpoint *ep, const char *name, u32 id)
{
	struct weft_ep_context *ectx = to_ep_context(ep->object.ctx);
	struct weft_user_grant *user_grant;
	u16 reason;

	spin_lock(&ectx->lock);
	user_grant = weft_name_find(ectx, name);
	if (user_grant)
		weft_object_get(&user_grant->grant.object);
	spin_unlock(&ectx->lock);
	if (!user_grant)
		return WEFT_R_NO_NAME;

	reason = weft_user_grant_export(user_grant, ep, id);
	weft_object_put(&user_grant->grant.object);
	return reason;
}

static int weft_import_answered(struct weft_endpoint *ep, u32 id, u16 refusal)
{
	if (refusal)
		weft_send_pair(ep, WEFT_FRAME_REVOKE, id, refusal);
	return 0;
}

int weft_on_import(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_import *import = body;
	u32 id = le32_to_cpu(import->id);

	if (xa_load(&ep->exports, id))
		return -EPROTO;
	return weft_import_answered(ep, id, weft_token_redeem(ep, &import->token, id));
}

int weft_on_lookup(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_lookup *lookup = body;
	u32 id = le32_to_cpu(lookup->id);

	if (xa_load(&ep->exports, id))
		return -EPROTO;
	return weft_import_answered(ep, id, weft_name_redeem(ep, lookup->name, id));
}

/* Takes the lock of each export's link in turn. */
static void weft_user_grant_revoke(struct weft_user_grant *user_grant, u16 reason)
{
	struct weft_ep_context *ectx = to_ep_context(user_grant->grant.object.ctx);
	struct weft_grant *grant = &user_grant->grant;
	struct weft_export *export;
	struct weft_endpoint *ep;
	u32 id;

	spin_lock(&ectx->lock);
	weft_name_unlink(ectx, &user_grant->node);
	spin_unlock(&ectx->lock);

	spin_lock(&grant->lock);
	grant->revoked = reason;
	while ((export = list_first_entry_or_null(&grant->exports, typeof(*export), grant_node))) {
		list_del_init(&export->grant_node);
		ep = to_endpoint(weft_object_get(&export->ep->object));
		id = export->id;
		spin_unlock(&grant->lock);

		/* The export may have ended while we held neither lock, so look it up again. */
		weft_link_lock(ep->link);
		export = weft_export_find(ep, id, grant);
		if (export)
			weft_export_revoke(export, reason);
		weft_link_post(ep->link);
		weft_link_unlock(ep->link);
		weft_object_put(&ep->object);
		spin_lock(&grant->lock);
	}
	spin_unlock(&grant->lock);
}

static void weft_user_grant_expire(struct work_struct *work)
{
	struct weft_grant *grant = container_of(work, struct weft_grant, expiry.work);

	if (weft_grant_expired(grant))
		weft_user_grant_revoke(to_user_grant(&grant->object), WEFT_R_EXPIRED);
	else
		queue_delayed_work(weft_wq, &grant->expiry, weft_delay_until(grant->expires));
}

static bool weft_user_grant_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_user_grant *user_grant = to_user_grant(object);

	cancel_delayed_work_sync(&user_grant->grant.expiry);
	weft_user_grant_revoke(user_grant, WEFT_R_REVOKED);
	weft_rdmacg_release(&user_grant->rdmacg);
	user_grant->revoke = req;
	weft_grant_drop_user(&user_grant->grant);
	return true;
}

static void weft_user_grant_unused(struct weft_grant *grant)
{
	struct weft_request *revoke = to_user_grant(&grant->object)->revoke;

	weft_region_put(grant->region);
	if (revoke)
		weft_request_complete(revoke);
}

static void weft_user_grant_free(struct weft_object *object)
{
	kfree_sensitive(to_user_grant(object));
}

static const struct weft_grant_type weft_user_grant_type = {
	.object = {
		.kind	= WEFT_KIND_GRANT,
		.close	= weft_user_grant_close,
		.free	= weft_user_grant_free,
	},
	.unused	= weft_user_grant_unused,
};

/* Names are added only under the context's mutex, so a name found free here stays free. */
static int weft_user_grant_publish(struct weft_user_grant *user_grant, struct weft_grant_arg *in)
{
	struct weft_grant *grant = &user_grant->grant;
	struct weft_ep_context *ectx = to_ep_context(grant->object.ctx);
	bool taken;

	spin_lock(&ectx->lock);
	taken = weft_name_find(ectx, user_grant->name);
	spin_unlock(&ectx->lock);
	if (taken)
		return weft_fail(&in->arg.status, WEFT_R_NAME_IN_USE);
	if (weft_handle_install(&grant->object, &in->handle, &in->arg.status))
		return in->arg.status.error;

	weft_object_get(&grant->region->object);
	weft_token_make(&in->token, ectx->ctx.id, in->handle, user_grant->secret);
	spin_lock(&ectx->lock);
	if (user_grant->name[0])
		rb_find_add(&user_grant->node, &ectx->names, weft_name_order);
	spin_unlock(&ectx->lock);
	if (grant->expires)
		queue_delayed_work(weft_wq, &grant->expiry, weft_delay_until(grant->expires));
	return 0;
}

static int weft_user_grant_create(struct weft_region *region, struct weft_grant_arg *in)
{
	struct weft_user_grant *user_grant = kzalloc(sizeof(*user_grant), GFP_KERNEL_ACCOUNT);
	struct weft_grant *grant;
	int err;

	if (!user_grant)
		return weft_fail(&in->arg.status, WEFT_R_NO_MEMORY);
	grant = &user_grant->grant;
	weft_grant_init(grant, &weft_user_grant_type, region->object.ctx, weft_user_grant_expire);
	grant->region = region;
	grant->offset = in->offset;
	grant->len = in->len;
	grant->head = offset_in_page(region->head + in->offset);
	grant->rights = in->rights;
	grant->expires = weft_time_from_user(region->object.ctx, in->expires);
	user_grant->endpoint = in->endpoint;
	get_random_bytes(user_grant->secret, sizeof(user_grant->secret));
	RB_CLEAR_NODE(&user_grant->node);
	strscpy(user_grant->name, in->name, sizeof(user_grant->name));

	err = weft_rdmacg_set(&user_grant->rdmacg, grant->head + grant->len, &in->arg.status) ?:
	      weft_user_grant_publish(user_grant, in);
	if (err)
		weft_rdmacg_release(&user_grant->rdmacg);
	weft_object_put(&grant->object);
	return err;
}

static int weft_grant_check(struct weft_context *ctx, struct weft_grant_arg *in)
{
	struct weft_status *status = &in->arg.status;

	if (in->rights & ~WEFT_RIGHTS)
		return weft_fail(status, WEFT_R_FLAGS, in->rights & ~WEFT_RIGHTS);
	if (in->name[0] && !weft_name_valid(in->name))
		return weft_fail(status, WEFT_R_NAME);
	if (in->endpoint)
		weft_object_put(weft_handle_get(ctx, in->endpoint, WEFT_KIND_ENDPOINT, status));
	return status->error;
}

int weft_grant_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_grant_arg *in = container_of(arg, struct weft_grant_arg, arg);
	struct weft_object *object;
	struct weft_region *region;
	int err;

	if (weft_grant_check(ctx, in))
		return arg->status.error;
	object = weft_handle_get(ctx, in->region, WEFT_KIND_REGION, &arg->status);
	if (!object)
		return arg->status.error;
	region = to_region(object);

	if (!in->len)
		err = weft_fail(&arg->status, WEFT_R_VALUE, 0, 1, region->len);
	else
		err = weft_region_check(region, in->offset, in->len, in->rights, &arg->status) ?:
		      weft_user_grant_create(region, in);
	weft_object_put(object);
	return err;
}
