/* SPDX-License-Identifier: GPL-2.0 */
/* Remote memory access: reads, writes, atomics, grants and leases. */
#ifndef WEFT_RMA_H
#define WEFT_RMA_H

#include "ep/op.h"

struct weft_lease;

/* rw.c */
int weft_rw_issue(struct weft_request *req);

/* chunk.c */
void weft_op_next_chunk(struct weft_op *op, struct weft_chunk *next, u64 end);
enum weft_xmit weft_op_place_chunk(struct weft_op *op, struct weft_chunk *next,
				   unsigned long slots);
enum weft_xmit weft_op_post_chunk(struct weft_op *op, struct weft_chunk *next, u64 end);

/* atomic.c */
int weft_atomic_issue(struct weft_request *req);
int weft_on_atomic(struct weft_endpoint *ep, const void *body, u32 len);

/* rpc.c */
void *weft_rpc_call(struct weft_op *op, u8 type, size_t len);
void weft_rpc_forget(struct weft_op *op);
void weft_send_rpc_reply(struct weft_endpoint *ep, u16 reason, u64 value);
int weft_on_rpc_reply(struct weft_endpoint *ep, const void *body, u32 len);

/* remote.c */
struct weft_op *weft_remote_op(struct weft_request *req, const struct weft_op_type *type);
int weft_remote_resolve(struct weft_request *req, u64 len, u32 rights);
int weft_remote_create(struct weft_import *import, u64 offset, u64 len, u32 rights,
		       struct weft_request *req, struct weft_status *status);
int weft_slice_issue(struct weft_request *req);

/* import.c */
void weft_imports_lose_conn(struct weft_endpoint *ep, const struct weft_conn *conn);
void weft_import_advance(struct weft_import *import);
void weft_import_end(struct weft_import *import, struct weft_status status);
int weft_import_issue(struct weft_request *req);
int weft_lookup_issue(struct weft_request *req);
int weft_alloc_issue(struct weft_request *req);
int weft_on_rkeys(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_revoke(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_deny(struct weft_endpoint *ep, const void *body, u32 len);

/* lease_user.c */
int weft_renew_issue(struct weft_request *req);
int weft_hand_back_issue(struct weft_request *req);

/* grant.c */
int weft_on_import(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_lookup(struct weft_endpoint *ep, const void *body, u32 len);
int weft_grant_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* export.c */
void weft_exports_drop(struct weft_endpoint *ep);
int weft_on_release(struct weft_endpoint *ep, const void *body, u32 len);
void weft_exports_conn_changed(struct weft_endpoint *ep, const struct weft_conn *conn);

/* lease_owner.c */
int weft_lend_ioctl(struct weft_context *ctx, struct weft_arg *arg);
void weft_lease_deliver(struct weft_lease *lease, struct weft_op *op);
void weft_lease_discard(struct weft_lease *lease);
int weft_on_alloc(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_renew(struct weft_endpoint *ep, const void *body, u32 len);
struct weft_lease *weft_lease_take_back(struct weft_endpoint *ep, u32 id);

#endif
