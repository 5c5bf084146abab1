/* SPDX-License-Identifier: GPL-2.0 */
/* Creating and ending endpoints: the interface for the layers above. */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#include "ep/op.h"

/* connect.c */
int weft_connect_issue(struct weft_request *req);
int weft_connect_blob_issue(struct weft_request *req);
void weft_connect_cancel(struct weft_request *req, u16 reason);
bool weft_connect_retry(struct weft_endpoint *ep, struct weft_status *failure);
int weft_on_accept(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_challenge(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_admit(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_refuse(struct weft_endpoint *ep, const void *body, u32 len);

/* listener.c */
int weft_accept_issue(struct weft_request *req);
void weft_accept_cancel(struct weft_request *req, u16 reason);
int weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect);
int weft_on_auth_init(struct weft_link *link, const struct weft_wire_auth_init *auth_init);
int weft_on_proof(struct weft_link *link, const struct weft_wire_proof *proof);
int weft_on_join(struct weft_link *link, const struct weft_wire_join *join);
int weft_listen_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* blob.c */
int weft_blob_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* ep_cache.c */
int weft_find_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* lifetime.c */
void weft_endpoint_end(struct weft_endpoint *ep, struct weft_status status);
void weft_endpoint_lose_peer(struct weft_endpoint *ep, struct weft_status status);
int weft_on_close(struct weft_endpoint *ep, const void *body, u32 len);
void weft_endpoint_quit(struct weft_endpoint *ep, bool exiting);

#endif
