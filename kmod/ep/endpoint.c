// SPDX-License-Identifier: GPL-2.0
/* Attaching an endpoint to its link, and detaching it once both sides have closed. */
#include "link/cm/cm.h"
#include "tx_sched.h"

/* Sets ep->link to @link even on failure. */
int weft_endpoint_attach(struct weft_endpoint *ep, struct weft_link *link,
			 struct weft_status *status)
{
	struct weft_ep_link *elink = to_ep_link(link);
	u32 id;

	weft_link_put(ep->link);
	ep->link = weft_link_get(link);

	if (weft_sched_attach(ep))
		return weft_fail(status, WEFT_R_NO_MEMORY);
	if (ep->link_user->endpoints > WEFT_MAX_ENDPOINTS) {
		weft_sched_detach(ep);
		return weft_fail(status, WEFT_R_LIMIT, WEFT_LIMIT_ENDPOINTS, WEFT_MAX_ENDPOINTS);
	}
	if (xa_alloc_cyclic(&elink->endpoints, &id, ep, xa_limit_32b, &elink->next_endpoint,
			    GFP_KERNEL) < 0) {
		weft_sched_detach(ep);
		return weft_fail(status, WEFT_R_NO_MEMORY);
	}
	ep->id = id;
	weft_object_get(&ep->object);
	weft_link_add_endpoint(link);
	return 0;
}

/* Give the endpoint a handle, as the result of @req. The caller must still enable matching. */
int weft_endpoint_publish(struct weft_endpoint *ep, struct weft_request *req,
			  struct weft_status *status)
{
	u32 handle;

	if (weft_handle_install(&ep->object, &handle, status))
		return status->error;
	WRITE_ONCE(ep->handle, handle);
	req->value = handle;
	return 0;
}

/* Takes a reference to the endpoint, which the work function must put. */
void weft_endpoint_queue_work(struct weft_endpoint *ep, struct delayed_work *work,
			      unsigned long delay)
{
	weft_object_get(&ep->object);
	if (!queue_delayed_work(weft_wq, work, delay))
		weft_object_put(&ep->object);
}

void weft_endpoint_detach(struct weft_endpoint *ep)
{
	xa_erase(&to_ep_link(ep->link)->endpoints, ep->id);
	to_ep_link(ep->link)->recent = NULL;
	ep->id = 0;
	weft_sched_detach(ep);
	weft_watchdog_disarm(&ep->watchdog);
	weft_link_drop_endpoint(ep->link);
	weft_object_put(&ep->object);
}

/* Continue the shutdown of an endpoint that has ended. This may free the endpoint. */
void weft_endpoint_advance(struct weft_endpoint *ep)
{
	if (!ep->ended.reason || !ep->id || ep->chunks)
		return;
	if (ep->peer_id && !ep->sent_close) {
		ep->sent_close = true;
		weft_send_pair(ep, WEFT_FRAME_CLOSE,
			       ep->exiting ? WEFT_R_PEER_EXITED : WEFT_R_PEER_CLOSED, 0);
		weft_watchdog_arm(ep->link, &ep->watchdog);
	}
	if (ep->peer_gone || !(ep->peer_id || ep->sent_connect))
		weft_endpoint_detach(ep);
}

void weft_kernel_ep_notify(struct weft_endpoint *ep)
{
	if (ep->kep && ep->ended.reason)
		ep->kep->type->ended(ep->kep, ep->peer_finished,
				     ep->leave_status.reason ? &ep->leave_status : &ep->ended);
}
