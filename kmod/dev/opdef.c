// SPDX-License-Identifier: GPL-2.0
/* The table of opcodes, and the checks that all of them share. */
#include <linux/nospec.h>

#include "coll/group/coll.h"
#include "dev.h"
#include "ep/fence.h"
#include "ops/connect/connect.h"
#include "ops/msg/msg.h"
#include "ops/rma/rma.h"
#include "ring/ring.h"

#define FIELD(name)									\
	GENMASK(offsetofend(struct weft_sqe, name) / 4 - 1, offsetof(struct weft_sqe, name) / 4)

#define F_ALWAYS	(BIT(0) | FIELD(user_data) | FIELD(deadline))
#define F_POINTER	(FIELD(addr) | FIELD(len))
#define F_BUFFER	(F_POINTER | FIELD(region) | FIELD(buf_flags))
#define F_RW		(F_BUFFER | FIELD(offset))
#define F_ATOMIC	(FIELD(len) | FIELD(offset) | FIELD(value))
#define F_MATCH		(FIELD(tag) | FIELD(tag_mask))
#define F_OUT		(FIELD(out_addr) | FIELD(out_len) | FIELD(out_region))
#define F_TENSORS	(F_POINTER | FIELD(region) | F_OUT | FIELD(type))

#define TARGET(type, used, issue_)							\
	.has_target = true, .kind = WEFT_KIND_##type,					\
	.fields = FIELD(handle) | (used), .issue = issue_

/* An operation on an endpoint, or on one of its remotes. */
#define OP(type, used, issue_, allowed, counted) {					\
	TARGET(type, used, issue_), .cancel = weft_op_cancel, .flags = allowed,		\
	.stat = WEFT_STAT_##counted }

/* An operation that waits for a message, an immediate or a lease from a peer. */
#define RECV(used, allowed, counted) {							\
	TARGET(ENDPOINT, used, weft_recv_issue), .any_target = true,			\
	.cancel = weft_recv_cancel, .flags = WEFT_SQE_NOWAIT | (allowed),		\
	.stat = WEFT_STAT_##counted }

#define CONNECT(issue_, used) {								\
	.fields = F_POINTER | (used), .issue = issue_,					\
	.cancel = weft_connect_cancel, .flags = WEFT_SQE_PRIVATE }

#define COLLECTIVE(used) {								\
	TARGET(GROUP, used, weft_collective_issue), .cancel = weft_collective_cancel,	\
	.stat = WEFT_STAT_COLLECTIVE }

#define FENCE		WEFT_SQE_FENCE

static int weft_nop_issue(struct weft_request *req)
{
	weft_request_complete(req);
	return 0;
}

static const struct weft_opdef weft_opdefs[] = {
	[WEFT_OP_NOP]		= { .issue = weft_nop_issue },
	[WEFT_OP_CLOSE]		= { TARGET(ANY, 0, weft_close_issue) },
	[WEFT_OP_CONNECT]	= CONNECT(weft_connect_issue, FIELD(out_addr) | FIELD(out_len)),
	[WEFT_OP_ACCEPT]	= { TARGET(LISTENER, 0, weft_accept_issue),
				    .cancel = weft_accept_cancel },
	[WEFT_OP_WATCH]		= OP(ENDPOINT, 0, weft_watch_issue, 0, OTHER),
	[WEFT_OP_IMPORT]	= OP(ENDPOINT, F_POINTER, weft_import_issue, 0, OTHER),
	[WEFT_OP_READ]		= OP(REMOTE, F_RW, weft_rw_issue, FENCE, READ),
	[WEFT_OP_WRITE]		= OP(REMOTE, F_RW, weft_rw_issue, FENCE, WRITE),
	[WEFT_OP_WRITE_IMM]	= OP(REMOTE, F_RW | FIELD(value), weft_rw_issue, FENCE, WRITE),
	[WEFT_OP_RECV_IMM]	= RECV(0, 0, OTHER),
	[WEFT_OP_SEND]		= OP(ENDPOINT, F_BUFFER | FIELD(tag), weft_send_issue,
				     FENCE | WEFT_SQE_SYNC, SEND),
	[WEFT_OP_RECV]		= RECV(F_BUFFER | F_MATCH, WEFT_SQE_TRUNCATE, RECV),
	[WEFT_OP_FETCH_ADD]	= OP(REMOTE, F_ATOMIC, weft_atomic_issue, FENCE, ATOMIC),
	[WEFT_OP_SWAP]		= OP(REMOTE, F_ATOMIC, weft_atomic_issue, FENCE, ATOMIC),
	[WEFT_OP_CAS]		= OP(REMOTE, F_ATOMIC | FIELD(compare), weft_atomic_issue,
				     FENCE, ATOMIC),
	[WEFT_OP_PROBE]		= RECV(F_MATCH, 0, OTHER),
	[WEFT_OP_LOOKUP]	= OP(ENDPOINT, F_POINTER, weft_lookup_issue, 0, OTHER),
	[WEFT_OP_SLICE]		= { TARGET(REMOTE, F_ATOMIC, weft_slice_issue) },
	[WEFT_OP_ALLOC]		= OP(ENDPOINT, F_ATOMIC, weft_alloc_issue, 0, OTHER),
	[WEFT_OP_RENEW]		= OP(REMOTE, FIELD(value), weft_renew_issue, 0, OTHER),
	[WEFT_OP_HAND_BACK]	= OP(REMOTE, FIELD(tag), weft_hand_back_issue, FENCE, OTHER),
	[WEFT_OP_RECV_LEASE]	= RECV(0, 0, OTHER),
	[WEFT_OP_STREAM_SEND]	= OP(ENDPOINT, F_BUFFER, weft_stream_send_issue, FENCE, SEND),
	[WEFT_OP_STREAM_RECV]	= OP(ENDPOINT, F_BUFFER, weft_stream_recv_issue,
				     WEFT_SQE_NOWAIT | WEFT_SQE_WAITALL, RECV),
	[WEFT_OP_SHUTDOWN]	= OP(ENDPOINT, 0, weft_shutdown_issue, FENCE, OTHER),
	[WEFT_OP_CONNECT_BLOB]	= CONNECT(weft_connect_blob_issue, 0),
	[WEFT_OP_BARRIER]	= COLLECTIVE(0),
	[WEFT_OP_ALL_REDUCE]	= COLLECTIVE(F_TENSORS | FIELD(reduction)),
	[WEFT_OP_ALL_GATHER]	= COLLECTIVE(F_TENSORS),
	[WEFT_OP_REDUCE_SCATTER] = COLLECTIVE(F_TENSORS | FIELD(reduction)),
	[WEFT_OP_BROADCAST]	= COLLECTIVE(F_TENSORS | FIELD(root)),
	[WEFT_OP_REDUCE]	= COLLECTIVE(F_TENSORS | FIELD(reduction) | FIELD(root)),
	[WEFT_OP_GATHER]	= COLLECTIVE(F_TENSORS | FIELD(root)),
	[WEFT_OP_SCATTER]	= COLLECTIVE(F_TENSORS | FIELD(root)),
	[WEFT_OP_ALL_TO_ALL]	= COLLECTIVE(F_TENSORS),
	[WEFT_OP_ALL_TO_ALL_V]	= COLLECTIVE(F_TENSORS | FIELD(value) | FIELD(compare)),
};

u64 weft_opcodes(void)
{
	return GENMASK_ULL(ARRAY_SIZE(weft_opdefs) - 1, 0);
}

const struct weft_opdef *weft_opdef(const struct weft_request *req)
{
	if (req->sqe.opcode >= ARRAY_SIZE(weft_opdefs))
		return NULL;
	return &weft_opdefs[array_index_nospec(req->sqe.opcode, ARRAY_SIZE(weft_opdefs))];
}

#define SET(field)	((field) ? (u32)BIT((const u32 *)&(field) - (const u32 *)sqe) : 0)

/* A mask of the entry's nonzero fields, with a bit for the first 32-bit word of each. */
static u32 weft_sqe_fields(const struct weft_sqe *sqe)
{
	return SET(sqe->handle) | SET(sqe->addr) | SET(sqe->len) | SET(sqe->region) |
	       SET(sqe->buf_flags) | SET(sqe->offset) | SET(sqe->value) | SET(sqe->compare) |
	       SET(sqe->tag) | SET(sqe->tag_mask) | SET(sqe->out_addr) | SET(sqe->out_len) |
	       SET(sqe->out_region) | SET(sqe->root) | SET(sqe->type) | SET(sqe->reduction) |
	       SET(sqe->reserved);
}

static const u8 weft_class_priorities[] = {
	[WEFT_CLASS_BEST_EFFORT]	= WEFT_PRIORITY_NORMAL,
	[WEFT_CLASS_LOW_LATENCY]	= WEFT_PRIORITY_HIGH,
	[WEFT_CLASS_HIGH_BANDWIDTH]	= WEFT_PRIORITY_NORMAL,
	[WEFT_CLASS_REAL_TIME]		= WEFT_PRIORITY_CRITICAL,
};

static int weft_request_check(struct weft_request *req, const struct weft_opdef *def)
{
	const struct weft_sqe *sqe = &req->sqe;
	struct weft_status *status = &req->status;
	u32 stray;

	if (!def)
		return weft_fail(status, WEFT_R_OPCODE, sqe->opcode);
	if (sqe->flags & ~def->flags)
		return weft_fail(status, WEFT_R_FLAGS, sqe->flags & ~def->flags);
	if (sqe->priority > WEFT_PRIORITY_CRITICAL)
		return weft_fail(status, WEFT_R_VALUE, sqe->priority, 0, WEFT_PRIORITY_CRITICAL);
	stray = weft_sqe_fields(sqe) & ~(def->fields | F_ALWAYS);
	if (stray)
		return weft_fail(status, WEFT_R_RESERVED, __ffs(stray) * sizeof(u32));
	req->sqe.priority = sqe->priority ?: weft_class_priorities[req->ctx->service_class];
	req->stat = def->stat;
	if (def->has_target && !(def->any_target && sqe->handle == WEFT_ANY)) {
		req->target = weft_handle_get_locked(req->ctx, sqe->handle, def->kind, status);
		if (!req->target)
			return status->error;
	}
	/* An overdue collective still takes its sequence number, to keep the ranks in step. */
	if (def->kind != WEFT_KIND_GROUP && weft_request_overdue(req))
		return weft_fail(status, WEFT_R_DEADLINE);
	return 0;
}

void weft_request_issue(struct weft_request *req)
{
	const struct weft_opdef *def = weft_opdef(req);

	trace_weft_submit(req);
	if (!weft_request_check(req, def) && !def->issue(req))
		return;
	if (def && def->flags & WEFT_SQE_FENCE)
		req->failed_on = weft_fence_endpoint(req->target);
	weft_request_complete(req);
}
