/* SPDX-License-Identifier: GPL-2.0 */
/* The module's tracepoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weft

#if !defined(WEFT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEFT_TRACE_H

#include <linux/in6.h>
#include <linux/tracepoint.h>

#include "request.h"

TRACE_EVENT(weft_submit,
	    TP_PROTO(const struct weft_request *req),
	    TP_ARGS(req),
	    TP_STRUCT__entry(__field(u64, user_data)
			     __field(u64, len)
			     __field(u32, ctx)
			     __field(u32, handle)
			     __field(u8, opcode)),
	    TP_fast_assign(__entry->user_data = req->sqe.user_data;
			   __entry->len = req->sqe.len;
			   __entry->ctx = req->ctx->number;
			   __entry->handle = req->sqe.handle;
			   __entry->opcode = req->sqe.opcode;),
	    TP_printk("ctx=%u user_data=%llu opcode=%u handle=%u len=%llu", __entry->ctx,
		      __entry->user_data, __entry->opcode, __entry->handle, __entry->len));

/* A frame or a chunk of the request has been handed to its link. */
TRACE_EVENT(weft_post,
	    TP_PROTO(const struct weft_request *req, u32 link, u32 len),
	    TP_ARGS(req, link, len),
	    TP_STRUCT__entry(__field(u64, user_data)
			     __field(u32, ctx)
			     __field(u32, link)
			     __field(u32, len)),
	    TP_fast_assign(__entry->user_data = req->sqe.user_data;
			   __entry->ctx = req->ctx->number;
			   __entry->link = link;
			   __entry->len = len;),
	    TP_printk("ctx=%u user_data=%llu link=%u len=%u", __entry->ctx, __entry->user_data,
		      __entry->link, __entry->len));

TRACE_EVENT(weft_complete,
	    TP_PROTO(const struct weft_request *req),
	    TP_ARGS(req),
	    TP_STRUCT__entry(__field(u64, user_data)
			     __field(u64, len)
			     __field(u32, ctx)
			     __field(u16, reason)
			     __field(u8, opcode)),
	    TP_fast_assign(__entry->user_data = req->sqe.user_data;
			   __entry->len = weft_request_moved(req);
			   __entry->ctx = req->ctx->number;
			   __entry->reason = req->status.reason;
			   __entry->opcode = req->sqe.opcode;),
	    TP_printk("ctx=%u user_data=%llu opcode=%u len=%llu reason=%u", __entry->ctx,
		      __entry->user_data, __entry->opcode, __entry->len, __entry->reason));

TRACE_EVENT(weft_link_state,
	    TP_PROTO(u32 link, const struct in6_addr *peer, const char *state, u16 reason),
	    TP_ARGS(link, peer, state, reason),
	    TP_STRUCT__entry(__array(u8, peer, sizeof(struct in6_addr))
			     __array(char, state, 12)
			     __field(u32, link)
			     __field(u16, reason)),
	    TP_fast_assign(memcpy(__entry->peer, peer, sizeof(__entry->peer));
			   strscpy_pad(__entry->state, state, sizeof(__entry->state));
			   __entry->link = link;
			   __entry->reason = reason;),
	    TP_printk("link=%u peer=%pI6c state=%s reason=%u", __entry->link, __entry->peer,
		      __entry->state, __entry->reason));

TRACE_EVENT(weft_rail_state,
	    TP_PROTO(u32 link, u32 rail, const char *state, u16 reason),
	    TP_ARGS(link, rail, state, reason),
	    TP_STRUCT__entry(__array(char, state, 12)
			     __field(u32, link)
			     __field(u32, rail)
			     __field(u16, reason)),
	    TP_fast_assign(strscpy_pad(__entry->state, state, sizeof(__entry->state));
			   __entry->link = link;
			   __entry->rail = rail;
			   __entry->reason = reason;),
	    TP_printk("link=%u rail=%u state=%s reason=%u", __entry->link, __entry->rail,
		      __entry->state, __entry->reason));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH base
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
