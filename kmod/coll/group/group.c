// SPDX-License-Identifier: GPL-2.0
/* A group's lifetime: creating it from endpoints, breaking it on a failure, and leaving it. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "group.h"

/* Whether @status names the ranks at fault, and so means the same on every rank. */
static bool weft_names_ranks(const struct weft_status *status)
{
	return status->reason == WEFT_R_RANK_FAILED || status->reason == WEFT_R_RANKS_LATE;
}

/* An exiting process loses its memory first. Peers should see the exit, not the resulting fault. */
static bool weft_context_going(const struct weft_context *ctx)
{
	return READ_ONCE(ctx->dead) || !atomic_read(&ctx->mm->mm_users) ||
	       (weft_context_is_current(ctx) && fatal_signal_pending(current));
}

/* No collective from @number on can finish. For a given number, the first cause is kept. */
void weft_group_break(struct weft_group *group, u64 number, const struct weft_status *cause)
{
	struct weft_status failure = *cause;

	if (!weft_names_ranks(cause))
		weft_fail(&failure, WEFT_R_RANK_FAILED, group->rank,
			  weft_context_going(group->object.ctx) ? WEFT_R_PEER_EXITED :
								  cause->reason);
	spin_lock(&group->lock);
	if (number < group->first_failed) {
		group->first_failed = number;
		group->failure = failure;
		group->cause = *cause;
	}
	spin_unlock(&group->lock);
	weft_group_kick(group);
}

/* Takes the links' locks. */
void weft_group_leave(struct weft_group *group, bool exiting)
{
	struct weft_status failure = {};
	u64 finished;

	mutex_lock(&group->leave_lock);
	spin_lock(&group->lock);
	finished = group->finished;
	if (group->first_failed <= finished)
		failure = group->failure;
	spin_unlock(&group->lock);

	if (!group->left) {
		WRITE_ONCE(group->left, true);
		wake_up(&group->answers);
		weft_for_each_member(member, group)
			weft_kernel_ep_leave(&member->kep, finished, &failure, exiting);
	}
	mutex_unlock(&group->leave_lock);
}

static void weft_member_ended(struct weft_kernel_ep *kep, u64 finished,
			      const struct weft_status *cause)
{
	struct weft_group_member *member = to_member(kep);
	struct weft_status status = *cause;

	if (weft_blames_peer(cause) && !weft_names_ranks(cause))
		weft_fail(&status, WEFT_R_RANK_FAILED, member - member->group->members,
			  cause->reason);
	weft_group_break(member->group, finished, &status);
	weft_progress_heard(kep, finished);
}

static const struct weft_kernel_ep_type weft_member_type = {
	.ended		= weft_member_ended,
	.progress	= weft_progress_answer,
	.on_progress	= weft_progress_heard,
};

static bool weft_group_close(struct weft_object *object, struct weft_request *req)
{
	struct weft_group *group = to_group(object);

	spin_lock(&group->lock);
	group->closed = true;
	spin_unlock(&group->lock);
	weft_group_leave(group, !req);
	weft_group_kick(group);
	return false;
}

static void weft_group_free(struct weft_object *object)
{
	struct weft_group *group = to_group(object);

	weft_engine_free(&group->engine);
	weft_for_each_member(member, group)
		weft_object_put(member->kep.endpoint);
	kvfree(group);
}

static const struct weft_object_type weft_group_type = {
	.kind	= WEFT_KIND_GROUP,
	.close	= weft_group_close,
	.free	= weft_group_free,
};

static struct weft_group *weft_group_alloc(struct weft_context *ctx,
					   const struct weft_member *members, u32 rank, u32 size)
{
	struct weft_group *group;
	size_t head = struct_size(group, members, size);

	group = weft_context_zalloc(ctx, head + WEFT_LAYOUT_WORDS(size) * sizeof(u16));
	if (!group)
		return NULL;
	weft_object_init(&group->object, &weft_group_type, ctx);
	weft_layout_init(&group->layout, (void *)group + head, members, size);
	group->rank = rank;
	group->mm_work.run = weft_group_serve;
	mutex_init(&group->leave_lock);
	spin_lock_init(&group->lock);
	INIT_LIST_HEAD(&group->queue);
	group->first_failed = U64_MAX;
	init_waitqueue_head(&group->answers);
	return group;
}

static int weft_group_add_members(struct weft_group *group, const struct weft_member *members,
				  struct weft_status *status)
{
	for (u32 rank = 0; rank < group->layout.size; rank++) {
		struct weft_group_member *member = &group->members[rank];

		if (members[rank].reserved)
			return weft_fail(status, WEFT_R_RESERVED,
					 offsetof(struct weft_member, reserved));
		if (rank == group->rank && members[rank].endpoint)
			return weft_fail(status, WEFT_R_RESERVED,
					 offsetof(struct weft_member, endpoint));
		member->kep.type = &weft_member_type;
		member->group = group;
		if (rank != group->rank &&
		    weft_kernel_ep_attach(&member->kep, group->object.ctx, members[rank].endpoint,
					  status))
			return status->error;
	}
	return 0;
}

/* A link that every agreement uses. A device's link gains more from polling than loopback does. */
static struct weft_link *weft_group_busiest_link(struct weft_group *group)
{
	const struct weft_plan plan = { .layout = &group->layout, .rank = group->rank };
	struct weft_link *link = NULL;
	struct weft_step step;

	for (u32 at = 0; weft_plan_agree(&plan, 1, at, &step); at++) {
		if (step.receive.len && (!link || link->loopback))
			link = group->members[step.receive.peer].kep.link;
	}
	return link;
}

static int weft_group_create(struct weft_context *ctx, const struct weft_member *members,
			     struct weft_group_arg *in)
{
	struct weft_group *group = weft_group_alloc(ctx, members, in->rank, in->size);
	struct weft_status *status = &in->arg.status;
	int err;

	if (!group)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	err = weft_group_add_members(group, members, status) ?:
	      weft_handle_install(&group->object, &in->handle, status);

	weft_for_each_member(member, group) {
		if (err) {
			weft_kernel_ep_detach(&member->kep);
			continue;
		}
		weft_handle_remove(member->kep.endpoint, members[member - group->members].endpoint);
		weft_object_put(member->kep.endpoint);
	}
	if (!err)
		group->link = weft_group_busiest_link(group);
	weft_object_put(&group->object);
	return err;
}

int weft_group_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_group_arg *in = container_of(arg, struct weft_group_arg, arg);
	size_t len = in->size * sizeof(struct weft_member);
	struct weft_member *members;
	int err;

	if (in->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*in), reserved));
	if (!in->size || in->size > WEFT_MAX_RANKS)
		return weft_fail(&arg->status, WEFT_R_VALUE, in->size, 1, WEFT_MAX_RANKS);
	if (in->rank >= in->size)
		return weft_fail(&arg->status, WEFT_R_VALUE, in->rank, 0, in->size - 1);
	members = vmemdup_user(u64_to_user_ptr(in->members), len);
	if (IS_ERR(members))
		return weft_fail_pin(&arg->status, PTR_ERR(members), in->members, len);
	err = weft_group_create(ctx, members, in);
	kvfree(members);
	return err;
}

int weft_group_state_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_group_state_arg *info = container_of(arg, struct weft_group_state_arg, arg);
	struct weft_object *object;

	if (info->reserved)
		return weft_fail(&arg->status, WEFT_R_RESERVED, offsetof(typeof(*info), reserved));
	object = weft_handle_get(ctx, info->handle, WEFT_KIND_GROUP, &arg->status);
	if (!object)
		return arg->status.error;
	spin_lock(&to_group(object)->lock);
	info->broken = to_group(object)->failure;
	spin_unlock(&to_group(object)->lock);
	weft_object_put(object);
	return 0;
}
