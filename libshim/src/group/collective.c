// SPDX-License-Identifier: MIT
/* The blocking collectives. */
#include "core/call.h"
#include "group/group.h"

int weft_barrier(struct weft_group *group)
{
	struct weft_sqe sqe = {};

	weft_prep_barrier(&sqe, group->handle);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_all_reduce(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type, enum weft_reduction reduction)
{
	struct weft_sqe sqe = {};

	weft_prep_all_reduce(&sqe, group->handle, in, out, type, reduction);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_all_gather(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type)
{
	struct weft_sqe sqe = {};

	weft_prep_all_gather(&sqe, group->handle, in, out, type);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_reduce_scatter(struct weft_group *group, struct weft_buf in, struct weft_buf out,
			enum weft_type type, enum weft_reduction reduction)
{
	struct weft_sqe sqe = {};

	weft_prep_reduce_scatter(&sqe, group->handle, in, out, type, reduction);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_broadcast(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		   enum weft_type type, unsigned int root)
{
	struct weft_sqe sqe = {};

	weft_prep_broadcast(&sqe, group->handle, in, out, type, root);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_reduce(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		enum weft_type type, enum weft_reduction reduction, unsigned int root)
{
	struct weft_sqe sqe = {};

	weft_prep_reduce(&sqe, group->handle, in, out, type, reduction, root);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_gather(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		enum weft_type type, unsigned int root)
{
	struct weft_sqe sqe = {};

	weft_prep_gather(&sqe, group->handle, in, out, type, root);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_scatter(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		 enum weft_type type, unsigned int root)
{
	struct weft_sqe sqe = {};

	weft_prep_scatter(&sqe, group->handle, in, out, type, root);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_all_to_all(struct weft_group *group, struct weft_buf in, struct weft_buf out,
		    enum weft_type type)
{
	struct weft_sqe sqe = {};

	weft_prep_all_to_all(&sqe, group->handle, in, out, type);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}

int weft_all_to_all_v(struct weft_group *group, struct weft_buf in, const uint64_t *send_counts,
		      struct weft_buf out, const uint64_t *receive_counts, enum weft_type type)
{
	struct weft_sqe sqe = {};

	weft_prep_all_to_all_v(&sqe, group->handle, in, send_counts, out, receive_counts, type);
	return weft_run(group->ctx, &sqe, NULL, NULL);
}
