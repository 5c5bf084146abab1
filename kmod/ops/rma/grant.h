/* SPDX-License-Identifier: GPL-2.0 */
/* Grants and exports: the owner's side of remote memory access. */
#ifndef WEFT_RMA_GRANT_H
#define WEFT_RMA_GRANT_H

#include "rma.h"

struct weft_grant;

struct weft_grant_type {
	struct weft_object_type object;
	/* Optional; under a link's lock. An importer is done, though its MRs may briefly remain. */
	void (*released)(struct weft_grant *grant);
	/* The last user has gone, so no peer can access the memory any more. */
	void (*unused)(struct weft_grant *grant);
};

/* Permission to access part of a region: what a token, a name or a lease stands for. */
struct weft_grant {
	struct weft_object object;
	struct weft_region *region;	/* held at least while there are users */
	u64 offset;
	u64 len;
	u32 head;			/* the grant's offset in its first page */
	u32 rights;
	refcount_t users;		/* the grant's creator and its exports */
	u64 expires;
	struct delayed_work expiry;

	/* Guards the fields below, since exports come and go under the locks of different links. */
	spinlock_t lock;
	u16 revoked;			/* the reason, or zero */
	struct list_head exports;	/* those not yet revoked by the grant */
};

/* An export holds its grant and its endpoint, and is under the lock of the endpoint's link. */
struct weft_export {
	struct weft_grant *grant;
	struct list_head grant_node;
	struct weft_endpoint *ep;
	u32 id;
	u16 revoked;			/* the reason, or zero */
	struct weft_tx_item item;
	struct weft_watchdog watchdog;
	struct list_head mrs;
	u32 nr_mrs;			/* its share of weft_link_user.mrs */
	u32 live_mrs;
	bool ended;
	unsigned long have_rkeys;	/* the connection slots whose rkeys have all been sent */

	/* The connection whose rkeys are being sent, and the progress on it. */
	struct weft_conn *conn;
	u32 mr_size;
	u64 covered;
};

static inline const struct weft_grant_type *weft_grant_type(const struct weft_grant *grant)
{
	return container_of(grant->object.type, struct weft_grant_type, object);
}

static inline void weft_grant_drop_user(struct weft_grant *grant)
{
	if (refcount_dec_and_test(&grant->users))
		weft_grant_type(grant)->unused(grant);
}

/* grant.c */
void weft_grant_init(struct weft_grant *grant, const struct weft_grant_type *type,
		     struct weft_context *ctx, work_func_t expire);

/* export.c; called with the link's lock held. */
u16 weft_export_create(struct weft_endpoint *ep, struct weft_grant *grant, u32 id);
struct weft_export *weft_export_find(struct weft_endpoint *ep, u32 id,
				     const struct weft_grant *grant);
struct weft_export *weft_export_for_rpc(struct weft_endpoint *ep, u32 id);
void weft_export_start(struct weft_export *export);
void weft_export_revoke(struct weft_export *export, u16 reason);

#endif
