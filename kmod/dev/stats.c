// SPDX-License-Identifier: GPL-2.0
/* WEFT_IOC_STATS: the list of contexts, and who may see which. */
#include <linux/cred.h>

#include "dev.h"
#include "ep/endpoint.h"

/* Contexts by number, from open to end. The xarray's lock keeps one alive for kref_get(). */
static DEFINE_XARRAY_ALLOC1(weft_contexts);

int weft_contexts_add(struct weft_context *ctx)
{
	static u32 next;

	return min(xa_alloc_cyclic(&weft_contexts, &ctx->number, ctx, xa_limit_31b, &next,
				   GFP_KERNEL), 0);
}

void weft_contexts_del(struct weft_context *ctx)
{
	xa_cmpxchg(&weft_contexts, ctx->number, ctx, NULL, 0);
}

static bool weft_sees_all(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

/* The first context in the range of numbers that the caller may see. */
static struct weft_context *weft_context_find(unsigned long first, unsigned long last)
{
	struct weft_context *ctx, *found = NULL;
	bool all = weft_sees_all();
	unsigned long number;

	xa_lock(&weft_contexts);
	xa_for_each_range(&weft_contexts, number, ctx, first, last) {
		if (all || uid_eq(ctx->uid, current_euid())) {
			kref_get(&ctx->ref);
			found = ctx;
			break;
		}
	}
	xa_unlock(&weft_contexts);
	return found;
}

static void weft_context_describe(struct weft_context *ctx, struct weft_stats_arg *info)
{
	info->context = ctx->number;
	info->pid = pid_vnr(ctx->pid);
	info->uid = from_kuid_munged(current_user_ns(), ctx->uid);
	memcpy(info->command, ctx->command, sizeof(info->command));
	/* Pairs with the release in weft_setup_publish(). */
	if (smp_load_acquire(&ctx->rings)) {
		info->service_class = ctx->service_class;
		memcpy(info->device, ctx->device, sizeof(info->device));
	}
}

static int weft_context_stats(struct weft_context *ctx, struct weft_stats_arg *info)
{
	info->endpoint = 0;
	spin_lock(&ctx->cq_lock);
	weft_counters_read(&ctx->counters, &info->stats);
	spin_unlock(&ctx->cq_lock);
	info->stats.cpu_time = atomic64_read(&ctx->cpu_time);
	return 0;
}

static int weft_handle_stats(struct weft_context *ctx, struct weft_stats_arg *info, bool next)
{
	u64 last = next ? U32_MAX : info->endpoint;
	struct weft_object *object = NULL;
	struct weft_status status;
	unsigned long handle;
	void *entry;

	xa_for_each_range(&ctx->handles, handle, entry, info->endpoint + (u64)next, last) {
		object = weft_handle_get(ctx, handle, WEFT_KIND_ENDPOINT, &status);
		if (object)
			break;
		cond_resched();
	}
	if (!object)
		return weft_fail(&info->arg.status, WEFT_R_NOT_FOUND, info->endpoint);
	info->endpoint = handle;
	weft_endpoint_stats(object, info);
	weft_object_put(object);
	return 0;
}

int weft_stats_ioctl(struct weft_context *caller, struct weft_arg *arg)
{
	struct weft_stats_arg *info = container_of(arg, struct weft_stats_arg, arg);
	bool next = arg->flags & WEFT_STATS_NEXT;
	u64 number = info->context ?: caller->number;
	struct weft_context *ctx;
	int err;

	if (info->scope < WEFT_SCOPE_CONTEXT || info->scope > WEFT_SCOPE_RAIL)
		return weft_fail(&arg->status, WEFT_R_VALUE, info->scope, WEFT_SCOPE_CONTEXT,
				 WEFT_SCOPE_RAIL);
	if (info->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*info), reserved));
	memset_after(info, 0, reserved);
	if (info->scope != WEFT_SCOPE_RAIL)
		info->rail = 0;
	if (info->scope >= WEFT_SCOPE_LINK)
		return weft_sees_all() && weft_links_stats(info, next) ? 0 :
		       weft_fail(&arg->status, WEFT_R_NOT_FOUND, info->rail ?: info->link);

	if (info->scope == WEFT_SCOPE_CONTEXT && next)
		ctx = weft_context_find(info->context + 1ULL, U32_MAX);
	else
		ctx = weft_context_find(number, number);
	if (!ctx)
		return weft_fail(&arg->status, WEFT_R_NOT_FOUND, info->context);

	info->link = 0;
	weft_context_describe(ctx, info);
	err = info->scope == WEFT_SCOPE_CONTEXT ? weft_context_stats(ctx, info) :
						  weft_handle_stats(ctx, info, next);
	weft_context_put(ctx);
	return err;
}
