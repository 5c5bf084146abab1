// SPDX-License-Identifier: GPL-2.0
/*
 * Leases, at the owner. A lease is a grant with no handle and one export, on memory that a
 * worker allocates. A lease that is handed back is matched at once, like a message, so that a
 * CLOSE cannot overtake it. Its receive then waits until the MRs are gone.
 */
#include "grant.h"

#define WEFT_DEFAULT_LEASE_MS	60000U

static_assert(WEFT_MAX_LEASE == WEFT_MAX_REGION);

/* Under the lock of the endpoint's link. Each queued work item holds a reference. */
struct weft_lease {
	struct weft_grant grant;
	struct weft_endpoint *ep;
	u32 id;
	u32 ms;
	u64 alignment;
	struct delayed_work fill;
	bool on_quota;
	bool released;
	bool returned;			/* its envelope, or later its receive, holds a reference */
	struct weft_op *receive;
};

static struct weft_lease *to_lease(struct weft_grant *grant)
{
	return container_of(grant, struct weft_lease, grant);
}

int weft_lend_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_lend_arg *lend = container_of(arg, struct weft_lend_arg, arg);
	struct weft_ep_context *ectx = to_ep_context(ctx);

	if (lend->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*lend), reserved));
	if (weft_rdmacg_set(&ectx->rdmacg, lend->quota, &arg->status)) {
		weft_rdmacg_set(&ectx->rdmacg, ectx->quota, &(struct weft_status){});
		return arg->status.error;
	}
	weft_memlock_note(ctx);
	spin_lock(&ectx->lock);
	ectx->quota = lend->quota;
	WRITE_ONCE(ectx->lease_ms, lend->max_ms ?: WEFT_DEFAULT_LEASE_MS);
	lend->in_use = ectx->on_lease;
	spin_unlock(&ectx->lock);
	return 0;
}

/* Returns zero, or the reason for refusing with its status detail in @detail. */
static u16 weft_quota_take(struct weft_ep_context *ectx, u64 len, u32 *ms, u64 *detail)
{
	u16 reason = 0;

	spin_lock(&ectx->lock);
	*ms = *ms ?: ectx->lease_ms;
	*detail = ectx->quota - min(ectx->quota, ectx->on_lease);
	if (!ectx->quota) {
		reason = WEFT_R_NO_LEASES;
	} else if (*ms > ectx->lease_ms) {
		reason = WEFT_R_LEASE_TIME;
		*detail = ectx->lease_ms;
	} else if (PAGE_ALIGN(len) > *detail) {
		reason = WEFT_R_QUOTA;
	} else {
		ectx->on_lease += PAGE_ALIGN(len);
	}
	spin_unlock(&ectx->lock);
	return reason;
}

static void weft_quota_return(struct weft_lease *lease)
{
	struct weft_ep_context *ectx = to_ep_context(lease->grant.object.ctx);

	if (!lease->on_quota)
		return;
	lease->on_quota = false;
	spin_lock(&ectx->lock);
	ectx->on_lease -= PAGE_ALIGN(lease->grant.len);
	spin_unlock(&ectx->lock);
}

static void weft_lease_arm_timer(struct weft_grant *grant)
{
	weft_object_get(&grant->object);
	if (mod_delayed_work(weft_wq, &grant->expiry, weft_delay_until(grant->expires)))
		weft_object_put(&grant->object);
}

static void weft_lease_extend(struct weft_grant *grant, u32 ms)
{
	grant->expires = ktime_get_ns() + (u64)ms * NSEC_PER_MSEC;
	weft_lease_arm_timer(grant);
}

static void weft_lease_expire(struct work_struct *work)
{
	struct weft_grant *grant = container_of(work, struct weft_grant, expiry.work);
	struct weft_lease *lease = to_lease(grant);
	struct weft_export *export;

	weft_link_lock(lease->ep->link);
	export = weft_export_find(lease->ep, lease->id, grant);
	if (export && grant->expires > ktime_get_ns())
		weft_lease_arm_timer(grant);
	else if (export)
		weft_export_revoke(export, WEFT_R_EXPIRED);
	weft_link_post(lease->ep->link);
	weft_link_unlock(lease->ep->link);
	weft_object_put(&grant->object);
}

/* Allocate the lease's memory. This work holds the first count in grant->users. */
static void weft_lease_fill(struct work_struct *work)
{
	struct weft_lease *lease = container_of(work, struct weft_lease, fill.work);
	struct weft_grant *grant = &lease->grant;
	struct weft_ep_context *ectx = to_ep_context(grant->object.ctx);
	struct weft_link *link = lease->ep->link;
	struct weft_region *region = NULL;
	struct weft_export *export;

	/* Taking the lock also waits until leases released before this ALLOC are uncharged. */
	weft_link_lock(link);
	export = weft_export_find(lease->ep, lease->id, grant);
	weft_link_post(link);
	weft_link_unlock(link);
	if (export) {
		/* Sleeping here would tie up a worker that other contexts' deadlines need. */
		if (!mutex_trylock(&ectx->fill_lock)) {
			queue_delayed_work(weft_wq, &lease->fill, 1);
			return;
		}
		region = weft_kregion_create(&ectx->ctx, grant->len, &lease->released);
		mutex_unlock(&ectx->fill_lock);
	}

	weft_link_lock(link);
	grant->region = region;
	export = weft_export_find(lease->ep, lease->id, grant);
	if (export && region) {
		weft_export_start(export);
		weft_lease_extend(grant, lease->ms);
	} else if (export) {
		weft_quota_return(lease);
		weft_export_revoke(export, WEFT_R_PEER_RESOURCES);
	}
	weft_grant_drop_user(grant);
	weft_link_post(link);
	weft_link_unlock(link);
	weft_object_put(&grant->object);
}

static void weft_lease_hand_over(struct weft_lease *lease)
{
	struct weft_op *op = lease->receive;
	struct weft_status status;
	u32 handle;

	weft_quota_return(lease);
	if (weft_region_publish(lease->grant.region, &handle, &status)) {
		weft_op_abort(op, status);
	} else {
		op->req.value = handle;
		op->req.len = lease->grant.len;
		op->req.extra = lease->alignment;
		op->finished = true;
	}
	lease->grant.region = NULL;
	weft_object_put(&lease->grant.object);
	op->pending--;
	weft_op_try_complete(op);
}

/* The receive takes over the envelope's reference, and can no longer be cancelled. */
void weft_lease_deliver(struct weft_lease *lease, struct weft_op *op)
{
	lease->receive = op;
	op->took_effect = true;
	op->pending++;
	if (!refcount_read(&lease->grant.users))
		weft_lease_hand_over(lease);
}

/* The lease's envelope is being dropped. @lease may be NULL. */
void weft_lease_discard(struct weft_lease *lease)
{
	if (!lease)
		return;
	weft_quota_return(lease);
	weft_object_put(&lease->grant.object);
}

/* Return the quota at once, since the frame after the RELEASE may be an ALLOC. */
static void weft_lease_released(struct weft_grant *grant)
{
	WRITE_ONCE(to_lease(grant)->released, true);
	if (!to_lease(grant)->returned)
		weft_quota_return(to_lease(grant));
}

static void weft_lease_unused(struct weft_grant *grant)
{
	if (cancel_delayed_work(&grant->expiry))
		weft_object_put(&grant->object);
	if (to_lease(grant)->receive)
		weft_lease_hand_over(to_lease(grant));
}

static void weft_lease_free(struct weft_object *object)
{
	struct weft_lease *lease = container_of(object, struct weft_lease, grant.object);

	if (lease->grant.region)
		weft_object_put(&lease->grant.region->object);
	weft_quota_return(lease);
	weft_object_put(&lease->ep->object);
	kvfree(lease);
}

static const struct weft_grant_type weft_lease_type = {
	.object.free	= weft_lease_free,
	.released	= weft_lease_released,
	.unused		= weft_lease_unused,
};

static struct weft_lease *weft_lease_alloc(struct weft_endpoint *ep,
					   const struct weft_wire_alloc *alloc)
{
	struct weft_lease *lease = weft_context_zalloc(ep->object.ctx, sizeof(*lease));

	if (!lease)
		return NULL;
	weft_grant_init(&lease->grant, &weft_lease_type, ep->object.ctx, weft_lease_expire);
	lease->grant.len = le64_to_cpu(alloc->len);
	lease->grant.rights = WEFT_RIGHTS;
	lease->ep = to_endpoint(weft_object_get(&ep->object));
	lease->id = le32_to_cpu(alloc->id);
	lease->ms = le32_to_cpu(alloc->ms);
	lease->alignment = le64_to_cpu(alloc->alignment);
	INIT_DELAYED_WORK(&lease->fill, weft_lease_fill);
	return lease;
}

/* Returns whether the fill work has taken over the caller's reference. */
static bool weft_lease_begin(struct weft_lease *lease)
{
	struct weft_endpoint *ep = lease->ep;
	u64 detail;
	u16 reason;

	reason = weft_quota_take(to_ep_context(ep->object.ctx), lease->grant.len, &lease->ms,
				 &detail);
	if (reason) {
		weft_send_note(ep, WEFT_FRAME_DENY, lease->id, reason, detail);
		return false;
	}
	lease->on_quota = true;
	reason = weft_export_create(ep, &lease->grant, lease->id);
	if (reason) {
		weft_send_pair(ep, WEFT_FRAME_REVOKE, lease->id, reason);
		return false;
	}
	return queue_delayed_work(weft_wq, &lease->fill, 0);
}

int weft_on_alloc(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_alloc *alloc = body;
	u32 id = le32_to_cpu(alloc->id);
	struct weft_lease *lease;

	if (xa_load(&ep->exports, id))
		return -EPROTO;
	lease = weft_lease_alloc(ep, alloc);
	if (!lease)
		weft_send_pair(ep, WEFT_FRAME_REVOKE, id, WEFT_R_PEER_RESOURCES);
	else if (!weft_lease_begin(lease))
		weft_object_put(&lease->grant.object);
	return 0;
}

static bool weft_export_is_lease(const struct weft_export *export)
{
	return weft_grant_type(export->grant) == &weft_lease_type && export->grant->region;
}

int weft_on_renew(struct weft_endpoint *ep, const void *body, u32 len)
{
	struct weft_export *export = weft_export_for_rpc(ep, weft_pair_first(body));
	u32 most = READ_ONCE(to_ep_context(ep->object.ctx)->lease_ms);
	u32 ms = weft_pair_second(body) ?: most;

	if (!export)
		return 0;
	if (!weft_export_is_lease(export))
		return -EPROTO;
	if (ms > most) {
		weft_send_rpc_reply(ep, WEFT_R_LEASE_TIME, most);
	} else {
		weft_lease_extend(export->grant, ms);
		weft_send_rpc_reply(ep, WEFT_OK, 0);
	}
	return 0;
}

/* Handle a RETURN. Returns the lease with a reference, NULL if it has ended, or -EPROTO. */
struct weft_lease *weft_lease_take_back(struct weft_endpoint *ep, u32 id)
{
	struct weft_export *export = weft_export_for_rpc(ep, id);
	struct weft_lease *lease;

	if (!export)
		return NULL;
	if (!weft_export_is_lease(export))
		return ERR_PTR(-EPROTO);

	weft_send_rpc_reply(ep, WEFT_OK, 0);
	weft_export_revoke(export, WEFT_R_HANDED_BACK);
	lease = to_lease(export->grant);
	lease->returned = true;
	weft_object_get(&lease->grant.object);
	return lease;
}
