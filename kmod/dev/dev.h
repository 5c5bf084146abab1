/* SPDX-License-Identifier: GPL-2.0 */
/* The character device: the top of the module, which calls into every other folder. */
#ifndef WEFT_DEV_H
#define WEFT_DEV_H

#include <linux/hash.h>
#include <linux/miscdevice.h>

#include "base/request.h"

/* How the module handles one opcode. */
struct weft_opdef {
	u32 fields;		/* the entry's 32-bit words that may be set */
	u16 flags;
	bool has_target;
	bool any_target;	/* the handle may be WEFT_ANY */
	u8 stat;		/* enum weft_stat_type */
	enum weft_kind kind;	/* of the target */
	/* Returns an error with the request's status set, or else completes it now or later. */
	int (*issue)(struct weft_request *req);
	/* The request may have completed meanwhile, but its target is still held. */
	void (*cancel)(struct weft_request *req, u16 reason);
};

extern struct miscdevice weft_chardev;
extern const struct weft_link_handlers weft_dispatch_handlers;

/* context.c */
void weft_contexts_wait(void);
void weft_context_note_clock(struct weft_context *ctx);
struct weft_context *weft_context_open(void);
void weft_context_quit(struct weft_context *ctx);
void weft_context_release(struct weft_context *ctx);

/* setup.c */
int weft_setup_ioctl(struct weft_context *ctx, struct weft_arg *arg);
int weft_ring_mmap(struct weft_context *ctx, struct vm_area_struct *vma);
int weft_eventfd_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* submit.c */
int weft_ring_submit(struct weft_context *ctx, struct weft_status *status);
void weft_requests_free(struct weft_context *ctx);

/* opdef.c */
u64 weft_opcodes(void);
const struct weft_opdef *weft_opdef(const struct weft_request *req);
void weft_request_issue(struct weft_request *req);

/* wait.c */
int weft_enter_ioctl(struct weft_context *ctx, struct weft_arg *arg);

/* cancel.c */
void weft_requests_expire_by(struct weft_context *ctx, u64 deadline);
void weft_requests_cancel_all(struct weft_context *ctx);
int weft_cancel_ioctl(struct weft_context *ctx, struct weft_arg *arg);
void weft_requests_expire(struct work_struct *work);

/* close.c */
int weft_close_issue(struct weft_request *req);
void weft_handles_close(struct weft_context *ctx);

/* sqpoll.c */
int weft_sqpoll_create(struct weft_context *ctx, u32 idle_us, struct weft_status *status);
void weft_sqpoll_wake(struct weft_context *ctx);
void weft_sqpoll_interrupt(struct weft_context *ctx);
void weft_sqpoll_stop(struct weft_context *ctx);

/* stats.c */
int weft_contexts_add(struct weft_context *ctx);
void weft_contexts_del(struct weft_context *ctx);
int weft_stats_ioctl(struct weft_context *caller, struct weft_arg *arg);

static inline struct hlist_head *weft_request_bucket(struct weft_context *ctx, u64 user_data)
{
	return &ctx->by_user_data[hash_64(user_data, ctx->hash_bits)];
}

#endif
