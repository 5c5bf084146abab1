// SPDX-License-Identifier: GPL-2.0
/* Reports the state and counters of endpoints, links and rails to user space. */
#include "endpoint.h"
#include "link/cm/cm.h"

static void weft_link_describe(const struct weft_link *link, u32 *path, char *device)
{
	*path = link->loopback ? WEFT_PATH_LOCAL : WEFT_PATH_RDMA;
	strscpy_pad(device,
		    weft_link_is_up(link) && link->primary ? link->primary->rail->device : "",
		    WEFT_NAME_SIZE);
}

int weft_endpoint_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_endpoint_arg *info = container_of(arg, struct weft_endpoint_arg, arg);
	struct weft_object *object;
	struct weft_endpoint *ep;

	object = weft_handle_get(ctx, info->handle, WEFT_KIND_ENDPOINT, &arg->status);
	if (!object)
		return arg->status.error;
	ep = to_endpoint(object);

	weft_link_lock(ep->link);
	info->ended = ep->ended;
	info->peer = ep->address;
	weft_link_describe(ep->link, &info->path, info->device);
	weft_link_unlock(ep->link);
	weft_object_put(object);
	return 0;
}

/* No lock is needed: the uid and the pid do not change once the endpoint has a handle. */
int weft_credentials_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_credentials_arg *info = container_of(arg, struct weft_credentials_arg, arg);
	struct weft_object *object;

	if (info->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*info), reserved));
	object = weft_handle_get(ctx, info->handle, WEFT_KIND_ENDPOINT, &arg->status);
	if (!object)
		return arg->status.error;
	info->uid = from_kuid_munged(current_user_ns(), to_endpoint(object)->peer_uid);
	info->pid = pid_vnr(to_endpoint(object)->peer_pid);
	weft_object_put(object);
	return 0;
}

void weft_endpoint_stats(struct weft_object *object, struct weft_stats_arg *info)
{
	struct weft_endpoint *ep = to_endpoint(object);

	weft_link_lock(ep->link);
	info->link = ep->link->loopback ? 0 : ep->link->number;
	info->peer = ep->address;
	weft_link_describe(ep->link, &info->path, info->device);
	weft_counters_read(&ep->counters, &info->stats);
	weft_link_unlock(ep->link);
}

static void weft_link_stats(struct weft_link *link, struct weft_stats_arg *info)
{
	memcpy(info->peer.ip, &link->address.ip, sizeof(info->peer.ip));
	info->peer.scope_id = link->address.scope_id;
	weft_link_describe(link, &info->path, info->device);
	weft_counters_read(&to_ep_link(link)->counters, &info->stats);
	info->stats.retries = link->connects - (link->connects && READ_ONCE(link->initiator));
	info->stats.cpu_time = link->cpu_time;
}

/* Describe a link or a rail. Takes the link's lock. Returns false if it does not exist. */
bool weft_links_stats(struct weft_stats_arg *info, bool next)
{
	bool rail = info->scope == WEFT_SCOPE_RAIL, next_link = next && !rail, found = true;
	struct weft_link *link;

	link = weft_link_by_number(info->link + (u64)next_link, next_link ? U32_MAX : info->link);
	if (!link)
		return false;
	info->context = 0;
	info->endpoint = 0;
	info->link = link->number;
	info->path = WEFT_PATH_RDMA;

	weft_link_lock(link);
	if (rail)
		found = weft_rail_describe(link, info, next);
	else
		weft_link_stats(link, info);
	weft_link_unlock(link);
	weft_link_put(link);
	return found;
}
