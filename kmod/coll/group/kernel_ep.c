// SPDX-License-Identifier: GPL-2.0
/* Kernel endpoints: attaching and leaving them, their messages, and progress frames. */
#include "kernel_ep.h"
#include "ops/connect/connect.h"
#include "ops/msg/msg.h"
#include "ring/ring.h"

static struct weft_endpoint *weft_kernel_ep_lock(struct weft_kernel_ep *kep)
{
	weft_link_lock(kep->link);
	return to_endpoint(kep->endpoint);
}

/* The handle stays, for the caller to remove. */
int weft_kernel_ep_attach(struct weft_kernel_ep *kep, struct weft_context *ctx, u32 handle,
			  struct weft_status *status)
{
	struct weft_object *object = weft_handle_get(ctx, handle, WEFT_KIND_ENDPOINT, status);
	struct weft_endpoint *ep;
	bool unused;

	if (!object)
		return status->error;
	ep = to_endpoint(object);
	weft_link_lock(ep->link);
	unused = ep->private && !ep->kep;
	if (unused) {
		kep->endpoint = object;
		kep->link = ep->link;
		ep->kep = kep;
		weft_kernel_ep_notify(ep);
	}
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	if (unused)
		return 0;
	weft_object_put(object);
	return weft_fail(status, WEFT_R_NOT_PRIVATE, handle);
}

/* Give the endpoint back to the process. */
void weft_kernel_ep_detach(struct weft_kernel_ep *kep)
{
	weft_kernel_ep_lock(kep)->kep = NULL;
	weft_link_post(kep->link);
	weft_link_unlock(kep->link);
}

/* Close the endpoint, and tell the peer how many collectives this rank has finished. */
void weft_kernel_ep_leave(struct weft_kernel_ep *kep, u64 finished, const struct weft_status *cause,
			  bool exiting)
{
	struct weft_endpoint *ep = weft_kernel_ep_lock(kep);
	struct weft_wire_leave *leave;

	ep->kep = NULL;
	if (!ep->ended.reason) {
		leave = weft_endpoint_frame(ep, WEFT_FRAME_LEAVE, sizeof(*leave));
		*leave = (struct weft_wire_leave){
			.finished	= cpu_to_le64(finished),
			.reason		= cpu_to_le32(cause->reason),
		};
		for (int i = 0; i < ARRAY_SIZE(cause->detail); i++)
			leave->detail[i] = cpu_to_le64(cause->detail[i]);
	}
	weft_endpoint_quit(ep, exiting);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
}

int weft_on_leave(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_leave *leave = body;
	u32 reason = le32_to_cpu(leave->reason);

	if (reason && reason != WEFT_R_RANK_FAILED && reason != WEFT_R_RANKS_LATE)
		return -EPROTO;
	ep->peer_finished = le64_to_cpu(leave->finished);
	weft_fail(&ep->leave_status, reason, le64_to_cpu(leave->detail[0]),
		  le64_to_cpu(leave->detail[1]), le64_to_cpu(leave->detail[2]));
	return 0;
}

/* Returns whether a reply can come. The peer's module replies, whatever its process is doing. */
bool weft_kernel_ep_query(struct weft_kernel_ep *kep)
{
	struct weft_endpoint *ep = weft_kernel_ep_lock(kep);
	bool works = !ep->ended.reason;

	if (works)
		weft_endpoint_frame(ep, WEFT_FRAME_PROGRESS_QUERY, 0);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
	return works;
}

int weft_on_progress_query(struct weft_endpoint *ep, const void *body, u32 len)
{
	weft_send_note(ep, WEFT_FRAME_PROGRESS, 0, 0,
		       ep->kep ? ep->kep->type->progress(ep->kep) : 0);
	return 0;
}

int weft_on_progress(struct weft_endpoint *ep, const void *body, u32 len)
{
	const struct weft_wire_note *note = body;

	if (ep->kep)
		ep->kep->type->on_progress(ep->kep, le64_to_cpu(note->value));
	return 0;
}

/* Start a SEND or a RECV whose request is filled in. Only the end of the endpoint cancels it. */
void weft_kernel_ep_post(struct weft_kernel_ep *kep, struct weft_op *op)
{
	const struct weft_op_type *type = &weft_recv_type;
	struct weft_request *req = &op->req;
	struct weft_endpoint *ep;

	req->began = ktime_get_ns();
	req->stat = WEFT_STAT_RECV;
	if (req->sqe.opcode == WEFT_OP_SEND) {
		req->stat = WEFT_STAT_SEND;
		req->len = req->buffer.len;
		type = req->len > WEFT_MAX_EAGER ? &weft_rndv_send_type : &weft_eager_type;
	}
	ep = weft_kernel_ep_lock(kep);
	if (weft_op_start(weft_op_init(req, type, ep)))
		weft_request_complete(req);
	weft_link_post(ep->link);
	weft_link_unlock(ep->link);
}
