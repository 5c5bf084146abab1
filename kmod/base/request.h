/* SPDX-License-Identifier: GPL-2.0 */
/* A request: one entry of the submission ring, until it completes. */
#ifndef WEFT_REQUEST_H
#define WEFT_REQUEST_H

#include "object.h"

struct weft_region;

/* Part of a local buffer: an offset in @region, which the iov holds, or else a plain pointer. */
struct weft_iov {
	struct weft_region *region;
	u64 addr;
	u64 len;
};

/* A request's local buffer. No iov is empty. */
struct weft_buffer {
	struct weft_iov *iovs;
	struct weft_iov only;
	u64 len;
	u64 cursor_at;			/* the offset at which iovs[cursor] starts */
	u16 cursor;
	u16 count;
	bool plain;			/* some iov is a plain pointer */
	bool no_cpu;			/* some iov is accessible only to a device */
};

struct weft_request {
	struct weft_sqe sqe;		/* our copy, which the process cannot change */
	struct weft_context *ctx;
	struct weft_object *target;
	struct weft_buffer buffer;
	void *copy;			/* a copy of an argument, or of data in transit */
	u64 began;
	u8 stat;			/* enum weft_stat_type */
	/*
	 * Set in the module's own requests, and called in place of posting a completion. The
	 * caller may hold any link's lock.
	 */
	void (*done)(struct weft_request *req);

	/* What the completion will say. */
	struct weft_status status;
	u64 len;
	u64 value;
	u64 tag;
	u64 extra;
	u64 ended;
	u32 failed_on;			/* the endpoint, if the failure also fails its fences */
	u16 flags;
	bool partial;			/* len counts even after a failure */

	/* Under cq_lock. */
	struct hlist_node hash;
	struct timerqueue_node deadline;
	bool cancelled;
};

static inline bool weft_request_overdue(const struct weft_request *req)
{
	return req->sqe.deadline && req->sqe.deadline <= ktime_get_ns();
}

static inline u64 weft_request_moved(const struct weft_request *req)
{
	return req->status.error && !req->partial ? 0 : req->len;
}

#endif
