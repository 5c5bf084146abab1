/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <linux/miscdevice.h>

#include "account.h"
#include "context.h"

/* How the module handles one opcode. */
struct weft_opdef {
	u32 fields;		/* the entry's 32-bit words that may be set */
	u16 flags;
	bool has_target;
	bool any_target;	/* WEFT_ANY will do */
	u8 stat;		/* enum weft_stat_type */
	enum weft_kind kind;	/* of the target */
	/* Either fails, with the request's status set, or will complete it. */
	int (*issue)(struct weft_request *req);
	/* The request may have completed since; its target is still held. */
	void (*cancel)(struct weft_request *req, u16 reason);
};

extern struct miscdevice weft_chardev;
extern struct workqueue_struct *weft_chore_wq;

struct weft_context *weft_context_open(void);
void weft_context_note_clock(struct weft_context *ctx);
void weft_context_quit(struct weft_context *ctx);
void weft_context_release(struct weft_context *ctx);
void weft_contexts_wait(void);

bool weft_context_borrow(struct weft_context *ctx);
void weft_context_give_back(struct weft_context *ctx);
void weft_chores_run(struct weft_context *ctx);
void weft_chores_leave(struct weft_context *ctx);
void weft_chores_await(struct weft_context *ctx);
void weft_chores_work(struct work_struct *work);

/* Until it leaves, the caller does not sleep for long while chores are due. */
static inline void weft_chores_attend(struct weft_context *ctx)
{
	atomic_inc(&ctx->attendants);
}

static inline bool weft_chores_due(const struct weft_context *ctx)
{
	return !list_empty(&ctx->chores) && !READ_ONCE(ctx->doing_chores);
}

void weft_handles_init(void);
int weft_close_issue(struct weft_request *req);
void weft_handles_seal(struct weft_context *ctx);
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

int weft_sqpoll_create(struct weft_context *ctx, u32 idle_us, struct weft_status *status);
void weft_sqpoll_wake(struct weft_context *ctx);
void weft_sqpoll_interrupt(struct weft_context *ctx);
void weft_sqpoll_stop(struct weft_context *ctx);

int weft_context_enlist(struct weft_context *ctx);
void weft_context_delist(struct weft_context *ctx);
int weft_stats_ioctl(struct weft_context *ctx, struct weft_arg *arg);

#endif
