/* SPDX-License-Identifier: GPL-2.0 */
/* Messages and streams. */
#ifndef WEFT_MSG_H
#define WEFT_MSG_H

#include "match.h"

extern const struct weft_op_type weft_eager_type, weft_rndv_send_type, weft_recv_type;

/* recv.c */
struct weft_envelope *weft_rts_find(struct weft_endpoint *ep, u32 id);
int weft_envelope_arrive(struct weft_envelope *envelope, const void *data, u32 size);
int weft_envelope_fill(struct weft_envelope *deferred, const void *data, u32 cost);
void weft_matching_enable(struct weft_endpoint *ep);
bool weft_unexpected_empty(const struct weft_endpoint *ep);
void weft_unexpected_drop(struct weft_endpoint *ep);
void weft_envelope_withdraw(struct weft_envelope *envelope);
void weft_unexpected_drop_rts(struct weft_endpoint *ep);
int weft_recv_issue(struct weft_request *req);
void weft_recv_cancel(struct weft_request *req, u16 reason);

/* message.c */
int weft_on_message(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_rts(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_defer(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_immediate(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_return(struct weft_endpoint *ep, const void *body, u32 len);
bool weft_message_deliver(struct weft_op *op, const struct weft_envelope *envelope,
			  const void *data);
bool weft_rts_send(struct weft_op *op, u8 type);
struct weft_op *weft_send_find(struct weft_endpoint *ep, u32 id, const struct weft_op_type *type);

/* eager.c */
int weft_eager_deliver(struct weft_op *op, const void *data, struct weft_status *status);
int weft_send_issue(struct weft_request *req);

/* defer.c */
void weft_deferrals_init(struct weft_deferrals *deferrals);
enum weft_xmit weft_defer_xmit(struct weft_op *op);
void weft_defer_abort(struct weft_op *op);
int weft_on_fetch(struct weft_endpoint *ep, const void *body, u32 len);
void weft_fetch_start(struct weft_op *op, const struct weft_envelope *envelope);
int weft_on_data(struct weft_endpoint *ep, const void *body, u32 len);
bool weft_fetch_withdraw(struct weft_endpoint *ep, u32 id);

/* rndv_send.c */
int weft_on_cts(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_truncate(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_stop(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_aborted(struct weft_endpoint *ep, const void *body, u32 len);

/* rndv_recv.c */
void weft_rndv_bufs_lose_conn(const struct weft_conn *conn);
void weft_rndv_bufs_renew(struct weft_ep_link *elink);
void weft_rndv_recv_queue_cts(struct weft_op *op);
void weft_rndv_recv_start(struct weft_op *op, const struct weft_envelope *envelope);
int weft_on_fin(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_abort(struct weft_endpoint *ep, const void *body, u32 len);

/* first_burst.c */
bool weft_first_burst_possible(const struct weft_op *op);
void weft_first_burst_send(struct weft_op *op);
void weft_first_burst_expect(struct weft_op *op);
void weft_first_burst_end(struct weft_op *op);
int weft_on_first_burst(struct weft_endpoint *ep, const void *body, u32 len);

/* stream.c */
void weft_stream_init(struct weft_stream *stream);
int weft_stream_send_issue(struct weft_request *req);
int weft_shutdown_issue(struct weft_request *req);
int weft_on_stream_credit(struct weft_endpoint *ep, const void *body, u32 len);
void weft_stream_advance(struct weft_endpoint *ep);
void weft_stream_close(struct weft_endpoint *ep);
int weft_on_stream(struct weft_endpoint *ep, const void *body, u32 len);
int weft_on_shutdown(struct weft_endpoint *ep, const void *body, u32 len);
int weft_stream_recv_issue(struct weft_request *req);

#endif
