/* SPDX-License-Identifier: GPL-2.0 */
/* Messages and streams. */
#ifndef WEFT_OPS_MSG_H
#define WEFT_OPS_MSG_H

#include "match.h"

extern const struct weft_op_type weft_eager_type, weft_long_send_type, weft_recv_type;

/* recv.c */
struct weft_arrival *weft_announced_find(struct weft_endpoint *ep, u32 id);
int weft_channel_arrive(struct weft_arrival *arrival, const void *data, u32 size);
int weft_channel_fill(struct weft_arrival *deferred, const void *data, u32 cost);
void weft_channels_reveal(struct weft_endpoint *ep);
bool weft_channels_empty(const struct weft_endpoint *ep);
void weft_channels_drop(struct weft_endpoint *ep);
void weft_channel_withdraw(struct weft_arrival *arrival);
void weft_channels_drop_announced(struct weft_endpoint *ep);
int weft_recv_issue(struct weft_request *req);
void weft_recv_cancel(struct weft_request *req, u16 reason);

/* message.c */
int weft_on_message(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_announce(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_defer(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_immediate(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_return(struct weft_endpoint *ep, const void *body, u32 len);
bool weft_message_deliver(struct weft_op *op, const struct weft_arrival *arrival, const void *data);
bool weft_announce(struct weft_op *op, u8 type);
struct weft_op *weft_send_find(struct weft_endpoint *ep, u32 id, const struct weft_op_type *type);

/* eager.c */
int weft_eager_deliver(struct weft_op *op, const void *data, struct weft_status *status);
int weft_send_issue(struct weft_request *req);

/* defer.c */
void weft_deferrals_init(struct weft_deferrals *deferrals);
enum weft_step weft_defer_step(struct weft_op *op);
void weft_defer_abort(struct weft_op *op);
int weft_on_fetch(struct weft_endpoint *ep, const void *body, u32 len);
void weft_fetch_start(struct weft_op *op, const struct weft_arrival *arrival);
int weft_on_data(struct weft_endpoint *ep, const void *body, u32 len);
bool weft_fetch_withdraw(struct weft_endpoint *ep, u32 id);

/* rndv_send.c */
int weft_on_pull(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_trim(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_aborted(struct weft_endpoint *ep, const void *body, u32 len);

/* rndv_recv.c */
void weft_loans_lose_rail(const struct weft_rail *rail);
void weft_loans_renew(struct weft_peer *peer);
void weft_long_recv_pull(struct weft_op *op);
void weft_long_recv_start(struct weft_op *op, const struct weft_arrival *arrival);
int weft_on_pushed(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_abort(struct weft_endpoint *ep, const void *body, u32 len);

/* first_burst.c */
bool weft_preview_possible(const struct weft_op *op);
void weft_preview_send(struct weft_op *op);
void weft_preview_expect(struct weft_op *op);
void weft_preview_end(struct weft_op *op);
int weft_on_preview(struct weft_endpoint *ep, const void *body, u32 len);

/* stream.c */
void weft_stream_init(struct weft_stream *stream);
int weft_stream_send_issue(struct weft_request *req);
int weft_shutdown_issue(struct weft_request *req);
int weft_on_window(struct weft_endpoint *ep, const void *body, u32 len);
void weft_stream_advance(struct weft_endpoint *ep);
void weft_stream_close(struct weft_endpoint *ep);
int weft_on_stream(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_shutdown(struct weft_endpoint *ep, const void *body, u32 len);
int weft_stream_recv_issue(struct weft_request *req);

#endif
