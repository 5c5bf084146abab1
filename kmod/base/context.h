/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A context: one open file of the device, with its rings and its handles.
 *
 * Lock order, outermost first:
 *
 *	weft_context.lock
 *	  weft_rdmacg_lock
 *	  weft_port_lock
 *	  weft_ep_context.fill_lock
 *	  weft_group.leave_lock		taken before weft_link.lock
 *	  weft_link.lock		never two at once, never across a page fault
 *	    weft_services_lock
 *	    weft_matcher.lock
 *	    weft_links_lock
 *	      weft_devices_lock		also under the RTNL
 *	    weft_dma_maps_lock
 *	    weft_ucounts_lock
 *	      the spinlocks, which do not nest, except:
 *	      weft_pin_budget.lock, then weft_context.mm_work_lock
 *	      weft_arbiter.lock or the xa_lock of weft_device.mrs, then weft_link.event_lock
 */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <linux/kref.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/sched/mm.h>
#include <linux/timerqueue.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "counters.h"
#include "status.h"

#define WEFT_MAX_ENTRIES	65536U
#define WEFT_MAX_HANDLES	BIT(20)

struct weft_link;
struct weft_object;
struct weft_pin_budget;
struct weft_sqpoll;

/* The last handle of one kind that was looked up. */
struct weft_handle_cache {
	u32 handle;
	struct weft_object *object;
};

struct weft_context {
	struct kref ref;
	void (*release)(struct kref *ref);
	struct mm_struct *mm;
	struct mem_cgroup *memcg;
	struct mmu_notifier notifier;
	struct work_struct last_put;
	struct weft_pin_budget *budget;
	u64 id;				/* random; identifies the owner in a token */
	unsigned long memlock;		/* RLIMIT_MEMLOCK in pages, as of the last request to pin */
	s64 clock_offset;		/* of the time namespace, as of the last ioctl */
	bool trusted;			/* has CAP_SYS_NICE: may keep other users waiting */
	bool foreign;			/* opened outside the initial network namespace */

	/* Who opened the context, for the statistics. */
	u32 number;
	kuid_t uid;
	struct pid *pid;
	char command[TASK_COMM_LEN];
	atomic64_t cpu_time;

	/* Constant once @rings is set. */
	struct weft_rings *rings;
	struct weft_sqe *sqes;
	struct weft_cqe *cqes;
	size_t map_size;
	u32 sq_entries;
	u32 cq_entries;
	u64 max_message;
	enum weft_class service_class;
	bool no_local;
	bool anyone;
	char device[WEFT_NAME_SIZE];
	struct weft_sqpoll *sqpoll;

	/*
	 * Serializes submitting, cancelling and closing. While this lock is held, no request is
	 * reused and no handle goes away.
	 */
	struct mutex lock;
	u32 sq_head;
	u64 submitted;			/* sq_head, but without wrapping */
	u64 batch_end;			/* @submitted, once all published entries are taken */
	struct weft_handle_cache recent[WEFT_KIND_GROUP + 1];	/* by kind */
	struct weft_link *link;		/* used last, and polled by waiters */
	bool link_dirty;		/* @link has work that is not posted yet */
	u64 next_expiry;
	struct delayed_work expiry;

	/* The xarray's own lock guards the three fields after it. */
	struct xarray handles;
	u32 next_handle;
	u32 nr_handles;
	bool dead;

	/* Guards the completion ring, and which requests are in flight. */
	spinlock_t cq_lock;
	u32 cq_tail;
	u32 in_flight;
	struct hlist_head *by_user_data;
	u32 hash_bits;
	struct hlist_head spare;
	struct timerqueue_head deadlines;
	struct eventfd_ctx *eventfd;
	struct weft_counters counters;

	/* Guards the list and the two flags. */
	spinlock_t mm_work_lock;
	struct list_head mm_works;
	bool mm_work_running;
	bool mm_worker_queued;
	struct work_struct mm_worker;
	atomic_t mm_runners;

	atomic_t nr_regions;		/* regions that the process can reach, including pins */
	wait_queue_head_t waiters;
};

/*
 * Runs contexts' deferred work. No work on this queue waits for a context's lock, which can be
 * held across a page fault.
 */
extern struct workqueue_struct *weft_wq;
extern bool weft_strict;

/* A task that serves a link serves other contexts too, so fail and do not invoke the OOM killer. */
#define WEFT_GFP_CHARGED	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Exceeds a full cgroup's limit, and kills no process. */
#define WEFT_GFP_OVERDRAW	(WEFT_GFP_CHARGED | __GFP_NOFAIL)

/* Charge @ctx for what @call allocates with the flags above, whichever task runs @call. */
#define weft_charged_to(ctx, call) ({					\
	struct mem_cgroup *old_ = set_active_memcg((ctx)->memcg);	\
	typeof(call) result_ = (call);					\
									\
	set_active_memcg(old_);						\
	result_;							\
})

void *weft_context_zalloc(struct weft_context *ctx, size_t size);
void *weft_context_alloc_credited(struct weft_context *ctx, size_t size, u16 *overdraft);
void weft_overdraft_return(struct weft_context *ctx, u16 overdraft);
int weft_context_xa_alloc(struct weft_context *ctx, struct xarray *xa, u32 *id, void *entry,
			  u32 *next);
void weft_context_put(struct weft_context *ctx);
void weft_context_count_retry(struct weft_context *ctx);
unsigned long weft_delay_until(u64 deadline);

static inline bool weft_context_is_current(const struct weft_context *ctx)
{
	return current->mm == ctx->mm;
}

/* Whether the current task may dereference the context's user pointers. */
static inline bool weft_pointers_valid(const struct weft_context *ctx)
{
	return weft_context_is_current(ctx) && !READ_ONCE(ctx->dead);
}

/* From the process's CLOCK_MONOTONIC to the kernel's. Zero means never, and stays zero. */
static inline u64 weft_time_from_user(const struct weft_context *ctx, u64 time)
{
	s64 offset = READ_ONCE(ctx->clock_offset), result;

	if (!time)
		return 0;
	if (time > KTIME_MAX || check_sub_overflow((s64)time, offset, &result))
		return KTIME_MAX;
	return max_t(s64, result, 1);
}

#endif
