/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <linux/miscdevice.h>

#include "context.h"

/* How the module handles one opcode. */
struct weft_opdef {
	u32 fields;		/* the entry's 32-bit words that may be set */
	u16 flags;
	bool has_target;
	enum weft_kind kind;	/* of the target */
	/* Either fails, with the request's status set, or will complete it. */
	int (*issue)(struct weft_request *req);
	/* The request may have completed since; its target is still held. */
	void (*cancel)(struct weft_request *req, u16 reason);
};

extern struct miscdevice weft_chardev;

struct weft_context *weft_context_open(void);
void weft_context_release(struct weft_context *ctx);
void weft_contexts_wait(void);

int weft_close_issue(struct weft_request *req);
void weft_handles_close(struct weft_context *ctx);

u64 weft_opcodes(void);
const struct weft_opdef *weft_opdef(const struct weft_request *req);
void weft_request_issue(struct weft_request *req);

struct weft_request *weft_request_accept(struct weft_context *ctx, const struct weft_sqe *sqe,
					 struct weft_status *status);
void weft_requests_cancel_all(struct weft_context *ctx);
void weft_requests_expire(struct work_struct *work);
void weft_requests_free(struct weft_context *ctx);
int weft_cancel_ioctl(struct weft_context *ctx, struct weft_arg *arg);

u32 weft_ring_unread(struct weft_context *ctx);
int weft_ring_check_room(struct weft_context *ctx, struct weft_status *status);
int weft_ring_submit(struct weft_context *ctx, struct weft_status *status);
void weft_ring_post(struct weft_context *ctx, const struct weft_request *req);
int weft_ring_mmap(struct weft_context *ctx, struct vm_area_struct *vma);
int weft_setup_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_eventfd_ioctl(struct weft_context *ctx, struct weft_arg *arg);

int weft_enter_ioctl(struct weft_context *ctx, struct weft_arg *arg);

#endif
