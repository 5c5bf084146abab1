// SPDX-License-Identifier: GPL-2.0
#include "kernel_ep.h"
#include "ops/connect/connect.h"
#include "ops/msg/msg.h"
#include "ring/ring.h"

static struct weft_endpoint *weft_tenant_lock(struct weft_tenant *tenant)
{
	weft_link_lock(tenant->link);
	return to_endpoint(tenant->endpoint);
}

/* The handle stays, for the caller to remove. */
int weft_tenant_enter(struct weft_tenant *tenant, struct weft_context *ctx, u32 handle,
		      struct weft_status *status)
{
	struct weft_object *object = weft_handle_get(ctx, handle, WEFT_KIND_ENDPOINT, status);
	struct weft_endpoint *ep;
	bool vacant;

	if (!object)
		return status->error;
	ep = to_endpoint(object);
	weft_link_lock(ep->link);
	vacant = ep->private && !ep->tenant;
	if (vacant) {
		tenant->endpoint = object;
		tenant->link = ep->link;
		ep->tenant = tenant;
		weft_tenant_notify(ep);
	}
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	if (vacant)
		return 0;
	weft_object_put(object);
	return weft_fail(status, WEFT_R_NOT_PRIVATE, handle);
}

/* The endpoint is the process's again. */
void weft_tenant_back_out(struct weft_tenant *tenant)
{
	weft_tenant_lock(tenant)->tenant = NULL;
	weft_link_post(tenant->link);
	weft_link_unlock(tenant->link);
}

/* Close the endpoint, and tell the peer's tenant how far this one came. */
void weft_tenant_leave(struct weft_tenant *tenant, u64 finished, const struct weft_status *cause,
		       bool exiting)
{
	struct weft_endpoint *ep = weft_tenant_lock(tenant);
	struct weft_wire_farewell *farewell;

	ep->tenant = NULL;
	if (!ep->ended.reason) {
		farewell = weft_endpoint_frame(ep, WEFT_FRAME_FAREWELL, sizeof(*farewell));
		*farewell = (struct weft_wire_farewell){
			.finished	= cpu_to_le64(finished),
			.reason		= cpu_to_le32(cause->reason),
		};
		for (int i = 0; i < ARRAY_SIZE(cause->detail); i++)
			farewell->detail[i] = cpu_to_le64(cause->detail[i]);
	}
	weft_endpoint_quit(ep, exiting);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
}

int weft_on_farewell(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_farewell *farewell = body;
	u32 reason = le32_to_cpu(farewell->reason);

	if (reason && reason != WEFT_R_RANK_FAILED && reason != WEFT_R_RANKS_LATE)
		return -EPROTO;
	ep->farewell = le64_to_cpu(farewell->finished);
	weft_fail(&ep->parting, reason, le64_to_cpu(farewell->detail[0]),
		  le64_to_cpu(farewell->detail[1]), le64_to_cpu(farewell->detail[2]));
	return 0;
}

/* Returns whether an answer can come. The peer's module gives it, whatever its process does. */
bool weft_tenant_ask(struct weft_tenant *tenant)
{
	struct weft_endpoint *ep = weft_tenant_lock(tenant);
	bool works = !ep->ended.reason;

	if (works)
		weft_endpoint_frame(ep, WEFT_FRAME_ROLL, 0);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	return works;
}

int weft_on_roll(struct weft_endpoint *ep, const void *body, u32 len)
{
	weft_send_note(ep, WEFT_FRAME_PRESENT, 0, 0,
		       ep->tenant ? ep->tenant->type->progress(ep->tenant) : 0);
	return 0;
}

int weft_on_present(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *note = body;

	if (ep->tenant)
		ep->tenant->type->heard(ep->tenant, le64_to_cpu(note->value));
	return 0;
}

/* Start a SEND or a RECV whose request is filled in. Only the endpoint's end cancels it. */
void weft_tenant_post(struct weft_tenant *tenant, struct weft_op *op)
{
	const struct weft_op_type *type = &weft_recv_type;
	struct weft_request *req = &op->req;
	struct weft_endpoint *ep;

	req->began = ktime_get_ns();
	req->stat = WEFT_STAT_RECV;
	if (req->sqe.opcode == WEFT_OP_SEND) {
		req->stat = WEFT_STAT_SEND;
		req->len = req->buffer.len;
		type = req->len > WEFT_MAX_EAGER ? &weft_long_send_type : &weft_eager_type;
	}
	ep = weft_tenant_lock(tenant);
	if (weft_op_start(weft_op_init(req, type, ep)))
		weft_request_complete(req);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
}
