// SPDX-License-Identifier: GPL-2.0
/*
 * Pins: temporary regions over the part of a plain pointer that is being transferred.
 *
 * The pins of an address space share a budget: what its regions leave of RLIMIT_MEMLOCK. A
 * rendezvous pin, which a peer fills, is released only after the sending peer has got a pin of
 * its own. If both kinds competed, two processes that send to each other could each spend the
 * whole budget on rendezvous pins, and deadlock. So each kind gets one half.
 */
#include <linux/slab.h>

#include "pin.h"

#define WEFT_MAX_PIN_PAGES	(PFN_UP(SZ_1M) + 1)
#define WEFT_MAX_PASSED		8

/* One per address space. The notifier has no event callbacks, and serves to look the budget up. */
struct weft_pin_budget {
	struct mmu_notifier notifier;
	spinlock_t lock;		/* guards the arrays, which are indexed by "rndv" */
	unsigned long pages[2];
	struct list_head waiters[2];
};

static struct weft_pin_budget *to_budget(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct weft_pin_budget, notifier);
}

static struct mmu_notifier *weft_pin_budget_alloc(struct mm_struct *mm)
{
	struct weft_pin_budget *budget = kzalloc(sizeof(*budget), GFP_KERNEL_ACCOUNT);

	if (!budget)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&budget->lock);
	INIT_LIST_HEAD(&budget->waiters[false]);
	INIT_LIST_HEAD(&budget->waiters[true]);
	return &budget->notifier;
}

static void weft_pin_budget_free(struct mmu_notifier *notifier)
{
	kfree(to_budget(notifier));
}

static const struct mmu_notifier_ops weft_pin_budget_ops = {
	.alloc_notifier	= weft_pin_budget_alloc,
	.free_notifier	= weft_pin_budget_free,
};

int weft_pin_budget_get(struct weft_context *ctx)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&weft_pin_budget_ops, ctx->mm);

	if (!IS_ERR(notifier))
		ctx->budget = to_budget(notifier);
	return PTR_ERR_OR_ZERO(notifier);
}

void weft_pin_budget_put(struct weft_pin_budget *budget)
{
	if (budget)
		mmu_notifier_put(&budget->notifier);
}

/* Charge the budget for @waiter's pin. Returns false if @waiter must keep waiting. */
static bool weft_pin_waiter_serve(struct weft_pin_budget *budget, struct weft_pin_waiter *waiter)
{
	atomic64_t *pinned = &waiter->ctx->mm->pinned_vm;
	s64 fixed = atomic64_read(pinned) - budget->pages[false] - budget->pages[true];
	s64 half = max_t(s64, READ_ONCE(waiter->ctx->memlock) - fixed, 0) / 2;
	u32 head = offset_in_page(waiter->addr);
	/* Leave room for two pins, so that one is set up while the other is transferred. */
	u32 most = min_t(s64, DIV_ROUND_UP_ULL(half, 2), WEFT_MAX_PIN_PAGES);
	u64 len = most ? min3(waiter->len, (u64)SZ_1M, (u64)most * PAGE_SIZE - head) : 0;

	waiter->pages = len ? PFN_UP(head + len) : 0;
	if (len && budget->pages[waiter->rndv] + waiter->pages > half)
		return false;
	waiter->len = len;
	budget->pages[waiter->rndv] += waiter->pages;
	atomic64_add(waiter->pages, pinned);
	return true;
}

static void weft_pin_waiters_serve(struct weft_pin_budget *budget, bool rndv)
{
	struct weft_pin_waiter *waiter, *next;

	lockdep_assert_held(&budget->lock);

	list_for_each_entry_safe(waiter, next, &budget->waiters[rndv], node) {
		if (!weft_pin_waiter_serve(budget, waiter))
			break;
		list_del_init(&waiter->node);
		weft_mm_work_add(waiter->ctx, waiter->mm_work);
	}
}

/* Queue @waiter ahead of lower priorities. WEFT_MAX_PASSED keeps those from starving. */
void weft_pin_wait(struct weft_pin_waiter *waiter)
{
	struct weft_pin_budget *budget = waiter->ctx->budget;
	struct list_head *behind = &budget->waiters[waiter->rndv];
	struct weft_pin_waiter *ahead;

	spin_lock(&budget->lock);
	list_for_each_entry_reverse(ahead, &budget->waiters[waiter->rndv], node) {
		if (ahead->priority >= waiter->priority || ahead->passed == WEFT_MAX_PASSED)
			break;
		ahead->passed++;
		behind = &ahead->node;
	}
	list_add_tail(&waiter->node, behind);
	weft_pin_waiters_serve(budget, waiter->rndv);
	spin_unlock(&budget->lock);
}

/* Returns false if the waiter was already served, in which case its mm work will run. */
bool weft_pin_cancel(struct weft_pin_waiter *waiter)
{
	struct weft_pin_budget *budget = waiter->ctx->budget;
	bool waiting;

	spin_lock(&budget->lock);
	waiting = !list_empty(&waiter->node);
	list_del_init(&waiter->node);
	weft_pin_waiters_serve(budget, waiter->rndv);
	spin_unlock(&budget->lock);
	return waiting;
}

static void weft_pin_budget_refund(struct weft_context *ctx, bool rndv, unsigned long pages)
{
	struct weft_pin_budget *budget = ctx->budget;

	spin_lock(&budget->lock);
	budget->pages[rndv] -= pages;
	atomic64_sub(pages, &ctx->mm->pinned_vm);
	weft_pin_waiters_serve(budget, rndv);
	spin_unlock(&budget->lock);
}

static void weft_pin_free(struct weft_object *object)
{
	struct weft_region *pin = to_region(object);

	weft_region_unpin(pin);
	weft_pin_budget_refund(object->ctx, pin->rndv, pin->nr_pages);
	weft_region_free(pin);
}

static const struct weft_object_type weft_pin_type = { .free = weft_pin_free };

/* Called from the waiter's mm work. */
struct weft_region *weft_pin_create(struct weft_pin_waiter *waiter, u32 rights,
				    struct weft_status *status)
{
	struct weft_context *ctx = waiter->ctx;
	struct weft_region *pin;

	if (!waiter->pages) {
		weft_fail(status, WEFT_R_MEMLOCK, 2 * PAGE_SIZE,
			  (u64)READ_ONCE(ctx->memlock) << PAGE_SHIFT,
			  atomic64_read(&ctx->mm->pinned_vm) << PAGE_SHIFT);
		return NULL;
	}
	pin = weft_pointer_pin(ctx, waiter->addr, waiter->len, rights, status);
	if (!pin) {
		weft_pin_budget_refund(ctx, waiter->rndv, waiter->pages);
		return NULL;
	}
	pin->is_pin = true;
	pin->rndv = waiter->rndv;
	weft_object_init(&pin->object, &weft_pin_type, ctx);
	weft_region_count(pin);
	return pin;
}
