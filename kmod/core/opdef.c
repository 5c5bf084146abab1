// SPDX-License-Identifier: GPL-2.0
/* The table of opcodes, and the checks that all of them share. */
#include <linux/nospec.h>

#include "core.h"
#include "ops/ops.h"

#define FIELD(name) \
	GENMASK(offsetofend(struct weft_sqe, name) / 4 - 1, offsetof(struct weft_sqe, name) / 4)

#define F_ALWAYS	(BIT(0) | FIELD(user_data) | FIELD(deadline))
#define F_POINTER	(FIELD(addr) | FIELD(len))
#define F_BUFFER	(F_POINTER | FIELD(region))
#define F_RW		(F_BUFFER | FIELD(offset))
#define F_ATOMIC	(FIELD(len) | FIELD(offset) | FIELD(value))

#define ON(type, used, issue_fn, cancel_fn, allowed) {					\
	.has_target = true, .kind = WEFT_KIND_##type, .fields = FIELD(handle) | (used),	\
	.issue = issue_fn, .cancel = cancel_fn, .flags = allowed }

/* Those that the fence orders. */
#define ORDERED(type, used, issue_fn) ON(type, used, issue_fn, weft_op_cancel, WEFT_SQE_FENCE)

static int weft_nop_issue(struct weft_request *req)
{
	weft_request_complete(req);
	return 0;
}

static const struct weft_opdef weft_opdefs[] = {
	[WEFT_OP_NOP]		= { .issue = weft_nop_issue },
	[WEFT_OP_CLOSE]		= ON(ANY, 0, weft_close_issue, NULL, 0),
	[WEFT_OP_CONNECT]	= { .fields = F_POINTER, .issue = weft_connect_issue,
				    .cancel = weft_connect_cancel },
	[WEFT_OP_ACCEPT]	= ON(LISTENER, 0, weft_accept_issue, weft_accept_cancel, 0),
	[WEFT_OP_WATCH]		= ON(ENDPOINT, 0, weft_watch_issue, weft_op_cancel, 0),
	[WEFT_OP_IMPORT]	= ON(ENDPOINT, F_POINTER, weft_import_issue, weft_op_cancel, 0),
	[WEFT_OP_READ]		= ORDERED(REMOTE, F_RW, weft_rw_issue),
	[WEFT_OP_WRITE]		= ORDERED(REMOTE, F_RW, weft_rw_issue),
	[WEFT_OP_WRITE_IMM]	= ORDERED(REMOTE, F_RW | FIELD(value), weft_rw_issue),
	[WEFT_OP_RECV_IMM]	= ON(ENDPOINT, 0, weft_recv_issue, weft_op_cancel, 0),
	[WEFT_OP_SEND]		= ORDERED(ENDPOINT, F_BUFFER | FIELD(tag), weft_send_issue),
	[WEFT_OP_RECV]		= ON(ENDPOINT, F_BUFFER, weft_recv_issue, weft_op_cancel, 0),
	[WEFT_OP_FETCH_ADD]	= ORDERED(REMOTE, F_ATOMIC, weft_atomic_issue),
	[WEFT_OP_SWAP]		= ORDERED(REMOTE, F_ATOMIC, weft_atomic_issue),
	[WEFT_OP_CAS]		= ORDERED(REMOTE, F_ATOMIC | FIELD(compare), weft_atomic_issue),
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

static int weft_request_check(struct weft_request *req, const struct weft_opdef *def)
{
	const struct weft_sqe *sqe = &req->sqe;
	struct weft_status *status = &req->status;
	const u32 *words = (const u32 *)sqe;

	if (!def)
		return weft_fail(status, WEFT_R_OPCODE, sqe->opcode);
	if (sqe->flags & ~def->flags)
		return weft_fail(status, WEFT_R_FLAGS, sqe->flags & ~def->flags);
	if (sqe->priority)
		return weft_fail(status, WEFT_R_RESERVED, offsetof(struct weft_sqe, priority));
	for (u32 unused = ~(u32)(def->fields | F_ALWAYS); unused; unused &= unused - 1) {
		if (words[__ffs(unused)])
			return weft_fail(status, WEFT_R_RESERVED, __ffs(unused) * sizeof(u32));
	}
	if (def->has_target) {
		req->target = weft_handle_get(req->ctx, sqe->handle, def->kind, status);
		if (!req->target)
			return status->error;
	}
	if (sqe->deadline && sqe->deadline <= ktime_get_ns())
		return weft_fail(status, WEFT_R_DEADLINE);
	return 0;
}

void weft_request_issue(struct weft_request *req)
{
	const struct weft_opdef *def = weft_opdef(req);

	if (weft_request_check(req, def) || def->issue(req))
		weft_request_complete(req);
}
